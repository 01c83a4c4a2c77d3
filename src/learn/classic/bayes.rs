//! Gaussian naive Bayes: `p(c | x) ∝ p(c) · Π N(xⱼ; mean_cj, variance_cj)`.
//!
//! Sums are measured from each class's first row, so one pass suffices.

use anyhow::{Result, bail, ensure};
use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::softmax;
use crate::learn::algebra::TOO_LARGE;
use crate::learn::{Dataset, Learner, Loss, Problem, Samples, Task, chunks};
use crate::numeric::simd::vectorized;

/// The share of the largest feature's variance that is added to every variance.
const SMOOTHING: f64 = 1e-9;
const CHUNK: usize = 8192;

/// Gaussian naive Bayes: within a class, each feature is normal and independent of the others.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NaiveBayes {}

#[derive(Serialize, Deserialize)]
pub struct Density {
    mean: Vec<f64>,
    /// `1 / (2 · variance)`.
    sharpness: Vec<f64>,
    /// The log of the prior and of the normalising factors.
    offset: f64,
}

struct Moments {
    weight: f64,
    mean: Vec<f64>,
    variance: Vec<f64>,
}

impl Learner for NaiveBayes {
    type Model = Vec<Density>;

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<Self::Model> {
        let Task::Classes(count) = problem.task else {
            bail!("naive Bayes needs classes");
        };
        let classes = moments(&problem.train, count);
        let weight: f64 = classes.iter().map(|class| class.weight).sum();
        let average = |of: &dyn Fn(&Moments) -> f64| {
            classes.iter().map(|c| c.weight * of(c)).sum::<f64>() / weight
        };
        let variances = (0..classes[0].mean.len()).map(|j| {
            let shift = |class: &Moments| class.mean[j] - classes[0].mean[j];
            average(&|c| c.variance[j] + shift(c).powi(2)) - average(&shift).powi(2)
        });
        let variances: Vec<f64> = variances.collect();
        ensure!(
            variances.iter().all(|variance| variance.is_finite()),
            TOO_LARGE
        );
        let floor = SMOOTHING * variances.into_iter().fold(0.0, f64::max);
        let floor = if floor.is_normal() { floor } else { 1.0 };
        let density = |class: Moments| {
            let variances = class.variance.iter().map(|v| v.max(0.0) + floor);
            Density {
                sharpness: variances.clone().map(|variance| 0.5 / variance).collect(),
                offset: class.weight.ln() - 0.5 * variances.map(f64::ln).sum::<f64>(),
                mean: class.mean,
            }
        };
        Ok(classes.into_iter().map(density).collect())
    }

    fn predict(&self, model: &Self::Model, samples: &Samples) -> Array2<f64> {
        chunks::matrix((samples.len(), model.len()), CHUNK, |rows, out| {
            let rows = chunks::rows_of(&samples.x, rows).chunks_exact(samples.x.ncols());
            for (row, out) in rows.zip(out.chunks_exact_mut(model.len())) {
                for (out, class) in out.iter_mut().zip(model) {
                    let terms = row.iter().zip(&class.mean).zip(&class.sharpness);
                    let distance = terms.map(|((x, mean), s)| (x - mean) * (x - mean) * s);
                    *out = class.offset - distance.sum::<f64>();
                }
                softmax(out);
            }
        })
    }
}

fn moments(data: &Dataset, classes: usize) -> Vec<Moments> {
    let (x, width) = (&data.samples.x, data.samples.x.ncols());
    let origin = |class| {
        let row = data.y.iter().position(|&y| y as usize == class);
        let row = row.expect("every class occurs");
        chunks::rows_of(x, row..row + 1)
    };
    let origins: Vec<&[f64]> = (0..classes).map(origin).collect();
    // For each class: its weight, the sums of the features, and those of their squares.
    let stride = 1 + 2 * width;
    let totals = chunks::total(chunks::map(x.nrows(), CHUNK, |rows| {
        let mut totals = vec![0.0; classes * stride];
        vectorized(
            #[inline(always)]
            || {
                for (row, values) in rows.clone().zip(chunks::rows_of(x, rows).chunks(width)) {
                    let class = data.y[row] as usize;
                    let weight = data.weights.as_ref().map_or(1.0, |weights| weights[row]);
                    let totals = &mut totals[class * stride..][..stride];
                    totals[0] += weight;
                    let (sums, squares) = totals[1..].split_at_mut(width);
                    let shifts = values.iter().zip(origins[class]).map(|(x, o)| x - o);
                    for ((shift, sum), square) in shifts.zip(sums).zip(squares) {
                        *sum += weight * shift;
                        *square += weight * shift * shift;
                    }
                }
            },
        );
        totals
    }));
    let class = |(totals, origin): (&[f64], &[f64])| {
        let (weight, (sums, squares)) = (totals[0], totals[1..].split_at(width));
        let shifts = sums.iter().map(|sum| sum / weight);
        let variance = shifts.clone().zip(squares).map(|(m, s)| s / weight - m * m);
        Moments {
            weight,
            variance: variance.collect(),
            mean: shifts.zip(origin).map(|(shift, o)| o + shift).collect(),
        }
    };
    totals.chunks(stride).zip(origins).map(class).collect()
}
