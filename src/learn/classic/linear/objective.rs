//! The penalised loss of planes, `Σ weightᵢ · cost(W xᵢ + b, yᵢ) + ‖W‖² / 2c`, and its minimum.
//!
//! The parameters are each plane's weights followed by its bias. The rows are read in blocks that
//! stay in cache from the heights to the gradient.

use std::ops::Range;

use anyhow::{Result, ensure};
use ndarray::Array2;

use super::{CHUNK, Plane, descent, dot, fill_heights};
use crate::learn::algebra::{Cholesky, Scatter, TOO_LARGE};
use crate::learn::chunks;
use crate::numeric::simd::{exp, ln, vectorized};
use crate::numeric::stats::sum_by;

const BLOCK: usize = 32;
/// The rows for each feature that suffice to learn the features' scales and correlations.
const SKETCH: usize = 500;

#[derive(Clone, Copy)]
pub enum Cost {
    /// `ln(1 + eᶻ) - y·z`, with `y` from 0 to 1.
    Logistic,
    /// `ln Σ eᶻ - z_y`, over this many classes.
    Softmax(usize),
    /// `max(0, 1 - y·z)²`, with `y` ±1.
    SquaredHinge,
    /// `max(0, |z - y| - epsilon)²`.
    SquaredTube(f64),
}

pub struct Objective<'a> {
    pub x: &'a Array2<f64>,
    pub y: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub cost: Cost,
    pub c: f64,
}

impl Objective<'_> {
    pub fn minimize(&self) -> Result<Vec<Plane>> {
        let (count, width) = self.x.dim();
        let (planes, curvature) = match self.cost {
            Cost::Logistic => (1, 0.25),
            Cost::Softmax(classes) => (classes, 1.0 / classes as f64),
            Cost::SquaredHinge | Cost::SquaredTube(_) => (1, 2.0),
        };
        // The Hessian at the start, in centred features. It makes the descent blind to their units.
        let step = count.div_ceil(SKETCH * width.max(16));
        let sketched = count.div_ceil(step);
        let Scatter { mean, products } = Scatter::of_rows((sketched, width), &|rows, out| {
            for (row, out) in rows.zip(out.chunks_exact_mut(width)) {
                out.copy_from_slice(chunks::rows_of(self.x, row * step..row * step + 1));
            }
        })?;
        let whole = curvature * count as f64;
        let hessian = Cholesky::new(width, &|i, j| {
            whole / sketched as f64 * products[(i, j)] + f64::from(i == j) / self.c
        })?;
        let precondition = |gradient: &mut [f64]| {
            for plane in gradient.chunks_exact_mut(width + 1) {
                let (weights, bias) = plane.split_at_mut(width);
                (weights.iter_mut().zip(&mean)).for_each(|(w, m)| *w -= m * bias[0]);
                hessian.solve(weights);
                bias[0] = bias[0] / whole - dot(weights, &mean);
            }
        };
        let start = vec![0.0; planes * (width + 1)];
        let found = descent::minimize(start, |at| self.evaluate(at), &precondition);
        ensure!(found.iter().all(|value| value.is_finite()), TOO_LARGE);
        let plane = |plane: &[f64]| Plane {
            weights: plane[..width].to_vec(),
            bias: plane[width],
        };
        Ok(found.chunks_exact(width + 1).map(plane).collect())
    }

    /// The value and the gradient.
    fn evaluate(&self, parameters: &[f64]) -> (f64, Vec<f64>) {
        let (count, width) = self.x.dim();
        let mut gradient = chunks::total(chunks::map(count, CHUNK, |rows| {
            let mut gradient = vec![0.0; parameters.len()];
            let value = vectorized(
                #[inline(always)]
                || self.add_up(parameters, rows, &mut gradient),
            );
            gradient.push(value);
            gradient
        }));
        let mut value = gradient.pop().unwrap_or(0.0);
        for (position, (slope, weight)) in gradient.iter_mut().zip(parameters).enumerate() {
            if position % (width + 1) < width {
                value += weight * weight / (2.0 * self.c);
                *slope += weight / self.c;
            }
        }
        (value, gradient)
    }

    /// Returns the rows' weighted cost, and adds its gradient.
    #[inline(always)]
    fn add_up(&self, parameters: &[f64], rows: Range<usize>, gradient: &mut [f64]) -> f64 {
        let (width, mut value) = (self.x.ncols(), 0.0);
        let planes = parameters.chunks_exact(width + 1);
        let (all, mut heights) = (
            chunks::rows_of(self.x, 0..self.y.len()),
            vec![0.0; BLOCK * planes.len()],
        );
        for start in rows.clone().step_by(BLOCK) {
            let block = start..rows.end.min(start + BLOCK);
            let (size, x) = (block.len(), &all[block.start * width..block.end * width]);
            let heights = &mut heights[..size * planes.len()];
            for (plane, heights) in planes.clone().zip(heights.chunks_exact_mut(size)) {
                fill_heights(heights, x, &plane[..width], plane[width]);
            }
            value += self.replace_with_slopes(heights, block);
            for (sums, slopes) in gradient
                .chunks_exact_mut(width + 1)
                .zip(heights.chunks_exact(size))
            {
                add_rows(&mut sums[..width], x, slopes);
                sums[width] += sum_by(slopes, |slope| slope);
            }
        }
        value
    }

    /// Returns the rows' weighted cost, and leaves its derivatives in place of the heights.
    #[inline(always)]
    fn replace_with_slopes(&self, heights: &mut [f64], rows: Range<usize>) -> f64 {
        let (y, mut costs) = (&self.y[rows.clone()], [0.0; BLOCK]);
        let costs = &mut costs[..y.len()];
        let terms = heights.iter_mut().zip(y).zip(&mut *costs);
        match self.cost {
            Cost::Logistic => {
                for ((z, y), cost) in terms {
                    let odds = exp(-z.abs());
                    *cost = ln(1.0 + odds) + z.max(0.0) - y * *z;
                    *z = if *z >= 0.0 { 1.0 } else { odds } / (1.0 + odds) - y;
                }
            }
            Cost::SquaredHinge => {
                for ((z, y), cost) in terms {
                    let short = (1.0 - y * *z).max(0.0);
                    (*cost, *z) = (short * short, -2.0 * y * short);
                }
            }
            Cost::SquaredTube(epsilon) => {
                for ((z, y), cost) in terms {
                    let beyond = ((*z - y).abs() - epsilon).max(0.0).copysign(*z - y);
                    (*cost, *z) = (beyond * beyond, 2.0 * beyond);
                }
            }
            Cost::Softmax(_) => softmax_slopes(heights, y, costs),
        }
        if let Some(weights) = self.weights {
            for values in heights.chunks_exact_mut(y.len()).chain([&mut *costs]) {
                for (value, weight) in values.iter_mut().zip(&weights[rows.clone()]) {
                    *value *= weight;
                }
            }
        }
        sum_by(costs, |cost| cost)
    }
}

/// Adds each row times its factor. Four rows at once spare most loads and stores of the sums.
#[inline(always)]
fn add_rows(sums: &mut [f64], rows: &[f64], factors: &[f64]) {
    let (width, (fours, rest)) = (sums.len(), factors.as_chunks::<4>());
    for (rows, &[p, q, r, s]) in rows.chunks_exact(4 * width).zip(fours) {
        let row = |number: usize| &rows[number * width..][..width];
        let values = row(0).iter().zip(row(1)).zip(row(2).iter().zip(row(3)));
        for (sum, ((a, b), (c, d))) in sums.iter_mut().zip(values) {
            *sum += a.mul_add(p, b * q) + c.mul_add(r, d * s);
        }
    }
    for (row, &factor) in rows[4 * width * fours.len()..]
        .chunks_exact(width)
        .zip(rest)
    {
        for (sum, value) in sums.iter_mut().zip(row) {
            *sum = value.mul_add(factor, *sum);
        }
    }
}

#[inline(always)]
fn softmax_slopes(heights: &mut [f64], y: &[f64], costs: &mut [f64]) {
    let size = y.len();
    let (mut highest, mut totals) = ([f64::MIN; BLOCK], [0.0; BLOCK]);
    for heights in heights.chunks_exact(size) {
        for (highest, &z) in highest.iter_mut().zip(heights) {
            *highest = highest.max(z);
        }
    }
    for (row, &class) in y.iter().enumerate() {
        costs[row] = highest[row] - heights[class as usize * size + row];
    }
    for heights in heights.chunks_exact_mut(size) {
        for ((z, highest), total) in heights.iter_mut().zip(&highest).zip(&mut totals) {
            *z = exp(*z - highest);
            *total += *z;
        }
    }
    for (cost, total) in costs.iter_mut().zip(&mut totals) {
        (*cost, *total) = (*cost + ln(*total), 1.0 / *total);
    }
    for (class, heights) in heights.chunks_exact_mut(size).enumerate() {
        for ((z, share), &y) in heights.iter_mut().zip(&totals).zip(y) {
            *z = *z * share - if y == class as f64 { 1.0 } else { 0.0 };
        }
    }
}
