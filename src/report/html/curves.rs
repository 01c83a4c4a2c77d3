//! An equity curve as the page needs it: thinned for drawing, and compounded by month.

use serde::Serialize;

use crate::table::time::{DAY, to_civil};
use crate::table::{Clock, Time};
use crate::trading::performance::{drawdowns, monthly_returns};

/// A year, the return of each of its months, and its own.
type Year = (i16, [f64; 12], f64);

#[derive(Serialize)]
pub struct Drawn {
    clock: Clock,
    /// The milliseconds in a step.
    unit: Time,
    /// From each point to the next, starting at 1970.
    steps: Vec<Time>,
    equity: Vec<f64>,
    /// Of a thinned curve, whose points may lack the peak that they fell from.
    drawdown: Option<Vec<f64>>,
    years: Vec<Year>,
}

impl Drawn {
    /// Keeps up to four points in each of `buckets` stretches.
    pub fn new(clock: Clock, time: &[Time], equity: &[f64], buckets: usize) -> Self {
        let kept = thinned(equity, buckets);
        let unit = if clock == Clock::Date { DAY } else { 1000 };
        let mut before = 0;
        let step = |&bar: &usize| {
            let now = time[bar].div_euclid(unit);
            now - std::mem::replace(&mut before, now)
        };
        Self {
            clock,
            unit: unit / 1000,
            steps: kept.iter().map(step).collect(),
            equity: kept.iter().map(|&bar| equity[bar]).collect(),
            drawdown: (kept.len() < equity.len()).then(|| {
                let falls = Vec::from_iter(drawdowns(equity));
                kept.iter()
                    .map(|&bar| (falls[bar] * -1e4).round() / 1e4)
                    .collect()
            }),
            years: years(time, equity),
        }
    }
}

/// The ends, and of each stretch its highest and lowest bars and its deepest drawdown with the
/// peak that it fell from. So the points kept show every stretch's worst fall in full.
fn thinned(equity: &[f64], buckets: usize) -> Vec<usize> {
    let bars = equity.len();
    if bars <= 3 * buckets {
        return (0..bars).collect();
    }
    let mut kept = vec![0, bars - 1];
    let mut peak = 0;
    for bucket in 0..buckets {
        let (start, end) = (bucket * bars / buckets, (bucket + 1) * bars / buckets);
        let (mut high, mut low) = (start, start);
        let mut deepest = (f64::INFINITY, [start; 2]);
        for bar in start..end {
            peak = if equity[bar] > equity[peak] {
                bar
            } else {
                peak
            };
            high = if equity[bar] > equity[high] {
                bar
            } else {
                high
            };
            low = if equity[bar] < equity[low] { bar } else { low };
            if equity[bar] / equity[peak] < deepest.0 {
                deepest = (equity[bar] / equity[peak], [peak, bar]);
            }
        }
        kept.extend([high, low].into_iter().chain(deepest.1));
    }
    kept.sort_unstable();
    kept.dedup();
    kept
}

fn years(time: &[Time], equity: &[f64]) -> Vec<Year> {
    let mut years: Vec<Year> = Vec::new();
    for (start, earned) in monthly_returns(time, equity) {
        let start = to_civil(start);
        if years.last().is_none_or(|year| year.0 != start.year()) {
            years.push((start.year(), [f64::NAN; 12], 0.0));
        }
        let (_, months, total) = years.last_mut().expect("a year was just added");
        months[start.month() as usize - 1] = earned;
        *total = (1.0 + *total) * (1.0 + earned) - 1.0;
    }
    years
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use rand::RngExt;

    use super::*;
    use crate::table::time::from_date;

    #[test]
    fn thinning_hides_no_drawdown() {
        for seed in 0..50 {
            let (mut rng, mut level) = (crate::numeric::rng(seed, 0), 1.0);
            let step = |_| {
                level *= rng.random_range(0.9..1.11);
                level
            };
            let equity: Vec<f64> = (0..2000).map(step).collect();
            let kept = Vec::from_iter(thinned(&equity, 5).into_iter().map(|bar| equity[bar]));
            assert!(kept.len() <= 22);
            let worst = |equity| drawdowns(equity).fold(0.0, f64::max);
            assert_eq!(worst(&kept), worst(&equity));
        }
    }

    #[test]
    fn months_compound_from_the_close_before() {
        let days = [
            date(2023, 11, 30),
            date(2023, 12, 1),
            date(2023, 12, 29),
            date(2024, 1, 31),
            date(2024, 3, 1),
        ];
        let years = years(&days.map(from_date), &[1.0, 9.0, 2.0, 1.0, 1.5]);
        assert_eq!(
            Vec::from_iter(years.iter().map(|year| (year.0, year.2))),
            [(2023, 1.0), (2024, -0.25)]
        );
        assert_eq!(
            [years[0].1[11], years[1].1[0], years[1].1[2]],
            [1.0, -0.5, 0.5]
        );
        assert!(years[0].1[10].is_nan() && years[1].1[1].is_nan());
    }
}
