//! The probability of backtest overfitting, by combinatorially symmetric cross-validation (Bailey,
//! Borwein, López de Prado and Zhu, 2015).
//!
//! The bars are cut into 16 equal blocks. For each of the 12,870 ways to take half of them, the
//! configuration with the best Sharpe ratio on that half is ranked on the other half. On equally
//! many bars, Sharpe ratios are ordered as `Σr·|Σr| ÷ Σr²`, so sums are enough. They are tabled
//! for each subset of the first 8 blocks and of the last 8, one row of configurations a subset.

use super::FEWEST_RETURNS;
use crate::numeric::stats::sum_by;
use crate::trading::performance::Year;

const HALF: usize = 8;
const SUBSETS: usize = 1 << HALF;

/// How often the best configuration in sample falls below the median out of sample: about one
/// half if choosing is no better than chance, near 0 if the choice holds up. `returns` holds each
/// configuration's, all on the same bars. NaN for fewer than two configurations.
pub fn overfitting_probability(returns: &[&[f64]], year: Year) -> f64 {
    let bars = returns.first().map_or(0, |returns| returns.len());
    assert!(returns.iter().all(|returns| returns.len() == bars));
    if returns.len() < 2 || bars < FEWEST_RETURNS {
        return f64::NAN;
    }
    // The oldest bars that fill no block are left out.
    let (length, first) = (bars / (2 * HALF), bars % (2 * HALF));
    let table = |from| Table::new(returns, from, length, year.risk_free_per_bar());
    let (early, late) = (table(first), table(first + HALF * length));

    let (mut one, mut other) = (vec![0.0; returns.len()], vec![0.0; returns.len()]);
    let (mut failures, mut splits) = (0.0, 0.0);
    // The subsets without the eighth block; their complements are the rest.
    for a in 0..SUBSETS / 2 {
        for b in (0..SUBSETS).filter(|b| (a.count_ones() + b.count_ones()) as usize == HALF) {
            merits(early.row(a), late.row(b), &mut one);
            merits(early.row(!a % SUBSETS), late.row(!b % SUBSETS), &mut other);
            failures += failure(&one, &other) + failure(&other, &one);
            splits += 2.0;
        }
    }
    failures / splits
}

struct Table {
    configurations: usize,
    sums: Vec<f64>,
    squares: Vec<f64>,
}

impl Table {
    fn new(returns: &[&[f64]], from: usize, length: usize, risk_free: f64) -> Self {
        let configurations = returns.len();
        let tabled = |term: fn(f64) -> f64| {
            let mut table = vec![0.0; configurations];
            for block in 0..HALF {
                let bars = from + block * length..from + (block + 1) * length;
                let sum = |r: &&[f64]| sum_by(&r[bars.clone()], |r| term(r - risk_free));
                let sums: Vec<f64> = returns.iter().map(sum).collect();
                let with_block = table.iter().zip(sums.iter().cycle()).map(|(a, b)| a + b);
                table.extend(with_block.collect::<Vec<_>>());
            }
            table
        };
        Self {
            configurations,
            sums: tabled(|r| r),
            squares: tabled(|r| r * r),
        }
    }

    fn row(&self, subset: usize) -> (&[f64], &[f64]) {
        let row = subset * self.configurations..(subset + 1) * self.configurations;
        (&self.sums[row.clone()], &self.squares[row])
    }
}

fn merits(early: (&[f64], &[f64]), late: (&[f64], &[f64]), merits: &mut [f64]) {
    let sums = early.0.iter().zip(late.0).map(|(a, b)| a + b);
    let squares = early.1.iter().zip(late.1).map(|(a, b)| a + b);
    for ((merit, sum), squares) in merits.iter_mut().zip(sums).zip(squares) {
        *merit = sum * sum.abs() / (squares + f64::MIN_POSITIVE);
    }
}

/// 1 if the best in sample is below the median out of sample, 0 if above, and ½ if on it.
fn failure(in_sample: &[f64], out_of_sample: &[f64]) -> f64 {
    let mut best = (in_sample[0], out_of_sample[0]);
    for (&merit, &later) in in_sample.iter().zip(out_of_sample) {
        if merit > best.0 {
            best = (merit, later);
        }
    }
    let lead = |other: f64| f64::from(other < best.1) - f64::from(other > best.1);
    match sum_by(out_of_sample, lead) {
        0.0 => 0.5,
        lead => f64::from(lead < 0.0),
    }
}
