//! Confidence intervals for Sharpe ratios, by the circular block bootstrap.
//!
//! A resample strings together blocks of consecutive bars with random starts. Its Sharpe ratio
//! needs only Σr and Σr², so each possible block is summed once, into one row of
//! `[Σr, Σr², Σb, Σb²]` (b is the benchmark), and added to every resample that drew it. The sums of
//! all resamples fit in the nearest cache, and curves of one length share the draws.

use rand::Rng as _;

use super::{CONFIDENCE, FEWEST_RETURNS, block_length};
use crate::numeric::simd::vectorized;
use crate::numeric::stats::quantile;
use crate::numeric::{Recent, rng};
use crate::trading::performance::{Year, sharpe};

const RESAMPLES: usize = 1000;
/// Long series get longer blocks, not more of them.
const MOST_BLOCKS: usize = 256;
/// The chance left out on each side. Only the lower end is tested, so it has the full confidence.
const TAIL: f64 = 1.0 - CONFIDENCE;

static DRAWN: Recent<Drawn> = Recent::new(4);

/// Which resamples drew the block that starts at each bar.
struct Drawn {
    seed: u64,
    /// For each bar, where its resamples end.
    ends: Vec<u32>,
    resamples: Vec<u16>,
}

impl Drawn {
    /// Each resample has `count` blocks.
    fn new(bars: usize, count: usize, seed: u64) -> Self {
        let mut random = rng(seed, 0);
        let draw = |_| ((u128::from(random.next_u64()) * bars as u128) >> 64) as usize;
        let starts = Vec::from_iter((0..RESAMPLES * count).map(draw));
        let mut ends = vec![0; bars];
        starts.iter().for_each(|&start| ends[start] += 1);
        ends.iter_mut()
            .fold(0, |sum, end| sum + std::mem::replace(end, sum));
        let mut resamples = vec![0; starts.len()];
        for (draw, &start) in starts.iter().enumerate() {
            resamples[ends[start] as usize] = (draw / count) as u16;
            ends[start] += 1;
        }
        Self {
            seed,
            ends,
            resamples,
        }
    }

    /// Adds up the `blocks` of each resample.
    fn sums(&self, blocks: &[[f64; 4]]) -> Vec<[f64; 4]> {
        #[repr(align(32))]
        struct Sums([[f64; 4]; RESAMPLES]);
        let (mut sums, mut from) = (Sums([[0.0; 4]; RESAMPLES]), 0);
        vectorized(
            #[inline(always)]
            || {
                for (&block, &end) in blocks.iter().zip(&self.ends) {
                    for &resample in &self.resamples[from..end as usize] {
                        let sum = &mut sums.0[usize::from(resample)];
                        *sum = [
                            sum[0] + block[0],
                            sum[1] + block[1],
                            sum[2] + block[2],
                            sum[3] + block[3],
                        ];
                    }
                    from = end as usize;
                }
            },
        );
        sums.0.to_vec()
    }
}

/// An estimate with its 90% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SharpeIntervals {
    pub sharpe: Interval,
    /// The Sharpe ratio less the benchmark's, both resampled on the same bars.
    pub difference: Interval,
}

/// `returns` and `benchmark` are on the same bars. Where a Sharpe ratio is undefined, so is its
/// interval.
pub fn sharpe_intervals(
    returns: &[f64],
    benchmark: &[f64],
    year: Year,
    seed: u64,
) -> SharpeIntervals {
    assert_eq!(returns.len(), benchmark.len());
    let (mut own, mut differences) = (Vec::new(), Vec::new());
    let bars = returns.len();
    if bars >= FEWEST_RETURNS {
        let length = block_length(bars).max(bars / MOST_BLOCKS);
        let (blocks, count) = (block_sums(returns, benchmark, length), bars / length);
        let drawn = (count * length) as f64;
        let sharpe = |sum: f64, squares: f64| {
            let variance = (squares - sum * sum / drawn) / (drawn - 1.0);
            // A resample of idle bars alone shows no edge either way.
            let sharpe = year.reward(sum / drawn, variance.sqrt());
            if sharpe.is_nan() { 0.0 } else { sharpe }
        };
        let fits = |other: &Drawn| other.ends.len() == bars && other.seed == seed;
        for sums in DRAWN
            .get(fits, 1, || Drawn::new(bars, count, seed))
            .sums(&blocks)
        {
            let resampled = sharpe(sums[0], sums[1]);
            own.push(resampled);
            differences.push(resampled - sharpe(sums[2], sums[3]));
        }
    }
    let estimate = sharpe(returns, year);
    SharpeIntervals {
        sharpe: interval(estimate, own),
        difference: interval(estimate - sharpe(benchmark, year), differences),
    }
}

/// The sums over `length` bars from each bar on, wrapping round the end.
fn block_sums(returns: &[f64], benchmark: &[f64], length: usize) -> Vec<[f64; 4]> {
    let bars = returns.iter().zip(benchmark);
    let mut sums = Vec::with_capacity(returns.len() + length + 1);
    let mut running = [0.0; 4];
    sums.push(running);
    for (&r, &b) in bars.clone().chain(bars.take(length)) {
        let terms = [r, r * r, b, b * b];
        running = std::array::from_fn(|lane| running[lane] + terms[lane]);
        sums.push(running);
    }
    for start in 0..returns.len() {
        sums[start] = std::array::from_fn(|lane| sums[start + length][lane] - sums[start][lane]);
    }
    sums.truncate(returns.len());
    sums
}

fn interval(estimate: f64, mut resampled: Vec<f64>) -> Interval {
    if estimate.is_nan() {
        resampled.clear();
    }
    Interval {
        estimate,
        low: quantile(&mut resampled, TAIL),
        high: quantile(&mut resampled, 1.0 - TAIL),
    }
}
