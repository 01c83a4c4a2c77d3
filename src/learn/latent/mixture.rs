//! A Gaussian mixture, fitted by expectation-maximisation.
//!
//! One pass over the rows does both steps: it finds each row's shares under the old Gaussians and
//! adds up the sums for the new ones.

use anyhow::Result;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::gaussian::{BLOCK, Covariance, Gaussian, Line, Sum, ZEROS, add_dot};
use crate::learn::chunks;
use crate::numeric::simd::{exp, ln, vectorized};

/// It stops when a step changes the mean log likelihood by less.
const TOLERANCE: f64 = 1e-3;
const MOST_STEPS: usize = 100;
const CHUNK: usize = 32 * BLOCK;
/// A share below `e` to this power is 0, so that no product of it is a slow subnormal.
const FAINTEST: f64 = -200.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mixture {
    /// In the order of their means' first coordinates.
    pub gaussians: Vec<Gaussian>,
}

/// Rows in blocks, each feature after feature. The last block is filled up with its last row.
pub(super) struct Blocks {
    pub rows: usize,
    width: usize,
    lines: Vec<Line>,
}

/// What a pass over the rows adds up.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// The sums, with each row wholly in its likeliest cluster.
    Hard(Covariance),
    Soft(Covariance),
    Likelihood,
}

impl Blocks {
    pub fn new(values: &[f64], width: usize) -> Self {
        let rows = values.len() / width;
        let mut lines = Vec::with_capacity(rows.div_ceil(BLOCK) * width);
        for block in values.chunks(BLOCK * width) {
            let last = block.len() / width - 1;
            let line = |j| Line(std::array::from_fn(|row| block[row.min(last) * width + j]));
            lines.extend((0..width).map(line));
        }
        Self { rows, width, lines }
    }

    fn block(&self, first_row: usize) -> &[Line] {
        &self.lines[first_row / BLOCK * self.width..][..self.width]
    }
}

impl Mixture {
    /// Starts from the rows nearest each of `centres`. Also returns the log likelihood, and whether
    /// it converged.
    pub(super) fn fit(
        data: &Blocks,
        centres: Vec<Vec<f64>>,
        covariance: Covariance,
    ) -> Result<(Self, f64, bool)> {
        let gaussians = centres.into_iter().map(Gaussian::around).collect();
        let mut mixture = Self { gaussians };
        mixture.step(data, Pass::Hard(covariance))?;
        let (mut before, mut converged) = (f64::NEG_INFINITY, false);
        for _ in 0..MOST_STEPS {
            let mean = mixture.step(data, Pass::Soft(covariance))? / data.rows as f64;
            (converged, before) = ((mean - before).abs() < TOLERANCE, mean);
            if converged {
                break;
            }
        }
        let order = |a: &Gaussian, b: &Gaussian| a.mean.partial_cmp(&b.mean);
        (mixture.gaussians).sort_by(|a, b| order(a, b).expect("the means are finite"));
        let likelihood = mixture.step(data, Pass::Likelihood)?;
        Ok((mixture, likelihood, converged))
    }

    /// Moves to the next estimate, and returns the log likelihood of the last.
    fn step(&mut self, data: &Blocks, pass: Pass) -> Result<f64> {
        let clusters = self.gaussians.len();
        let each = pass.covariance().map_or(0, |c| c.parameters(data.width));
        let size = CHUNK.max((8 * clusters * data.width).next_multiple_of(BLOCK));
        let totals = chunks::total(chunks::map(data.rows, size, |rows| {
            let mut totals = vec![Sum::default(); 1 + clusters * each];
            vectorized(
                #[inline(always)]
                || self.add_up(data, rows, pass, &mut totals),
            );
            totals.iter().map(|lanes| lanes.iter().sum()).collect()
        }));
        if let Some(covariance) = pass.covariance() {
            for (gaussian, sums) in self.gaussians.iter_mut().zip(totals[1..].chunks(each)) {
                *gaussian = gaussian.estimate(sums, covariance, data.rows)?;
            }
        }
        Ok(totals[0])
    }

    #[inline(always)]
    fn add_up(&self, data: &Blocks, rows: std::ops::Range<usize>, pass: Pass, totals: &mut [Sum]) {
        let mut shares = vec![ZEROS; self.gaussians.len()];
        let mut centred = vec![ZEROS; data.width];
        let each = (totals.len() - 1) / shares.len();
        for start in rows.clone().step_by(BLOCK) {
            let (block, mut counted) = (data.block(start), ZEROS);
            counted.0[..BLOCK.min(rows.end - start)].fill(1.0);
            self.log_densities(block, &mut centred, &mut shares);
            if let Pass::Hard(_) = pass {
                harden(&mut shares, counted);
            } else {
                add_dot(&mut totals[0], &soften(&mut shares, &counted), &counted);
            }
            let Some(covariance) = pass.covariance() else {
                continue;
            };
            let clusters = self.gaussians.iter().zip(&shares);
            for ((gaussian, shares), sums) in clusters.zip(totals[1..].chunks_exact_mut(each)) {
                gaussian.centre(block, &mut centred);
                Gaussian::add_sums(covariance, &centred, shares, sums);
            }
        }
    }

    #[inline(always)]
    fn log_densities(&self, block: &[Line], centred: &mut [Line], out: &mut [Line]) {
        for (gaussian, out) in self.gaussians.iter().zip(out) {
            gaussian.centre(block, centred);
            gaussian.log_density(centred, out);
        }
    }

    /// For each row, the probability of each cluster.
    pub fn probabilities(&self, x: &Array2<f64>) -> Array2<f64> {
        let clusters = self.gaussians.len();
        chunks::matrix((x.nrows(), clusters), CHUNK, |rows, out| {
            let data = Blocks::new(chunks::rows_of(x, rows), x.ncols());
            let (mut centred, mut shares) = (vec![ZEROS; x.ncols()], vec![ZEROS; clusters]);
            for (number, out) in out.chunks_mut(BLOCK * clusters).enumerate() {
                vectorized(
                    #[inline(always)]
                    || {
                        self.log_densities(data.block(number * BLOCK), &mut centred, &mut shares);
                        soften(&mut shares, &Line([1.0; BLOCK]));
                    },
                );
                for (row, out) in out.chunks_exact_mut(clusters).enumerate() {
                    (out.iter_mut().zip(&shares)).for_each(|(out, line)| *out = line.0[row]);
                }
            }
        })
    }

    /// For each row of `probabilities`, its likeliest cluster. Ties go to the first.
    pub fn likeliest(probabilities: &Array2<f64>) -> Vec<usize> {
        let likeliest = |row: ndarray::ArrayView1<f64>| {
            (1..row.len()).fold(
                0,
                |best, next| if row[next] > row[best] { next } else { best },
            )
        };
        probabilities.rows().into_iter().map(likeliest).collect()
    }
}

impl Pass {
    #[inline(always)]
    fn covariance(self) -> Option<Covariance> {
        match self {
            Self::Hard(covariance) | Self::Soft(covariance) => Some(covariance),
            Self::Likelihood => None,
        }
    }
}

#[inline(always)]
fn highest(lines: &[Line]) -> Line {
    let mut highest = lines[0];
    for line in &lines[1..] {
        for (highest, &value) in highest.0.iter_mut().zip(&line.0) {
            *highest = if value > *highest { value } else { *highest };
        }
    }
    highest
}

/// Turns log densities into shares that add up to `counted`, and returns the rows' log likelihoods.
#[inline(always)]
fn soften(lines: &mut [Line], counted: &Line) -> Line {
    let (mut highest, mut totals) = (highest(lines), ZEROS);
    for line in &mut *lines {
        for ((value, highest), total) in line.0.iter_mut().zip(&highest.0).zip(&mut totals.0) {
            let below = *value - highest;
            *value = if below < FAINTEST { 0.0 } else { exp(below) };
            *total += *value;
        }
    }
    for ((highest, total), counted) in highest.0.iter_mut().zip(&mut totals.0).zip(&counted.0) {
        (*highest, *total) = (*highest + ln(*total), counted / *total);
    }
    for line in lines {
        for (value, factor) in line.0.iter_mut().zip(&totals.0) {
            *value *= factor;
        }
    }
    highest
}

/// Gives all of `left` to the first of the highest log densities.
#[inline(always)]
fn harden(lines: &mut [Line], mut left: Line) {
    let highest = highest(lines);
    for line in lines {
        for ((value, highest), left) in line.0.iter_mut().zip(&highest.0).zip(&mut left.0) {
            *value = if *value == *highest { *left } else { 0.0 };
            *left -= *value;
        }
    }
}
