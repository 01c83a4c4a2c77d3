//! The yearly covariance of some assets, as `Σ = FᵀF + diag(specific)`.
//!
//! `F` has a column for each asset and a row for each factor. A sample covariance shrunk towards
//! the identity has this form exactly, with the window's bars as its factors, so the square matrix
//! of a whole market is never built.

use anyhow::{Result, anyhow};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Col, ColRef, Mat, MatRef, Par, Side};

use crate::numeric::stats::{mean, moments, present, sum_by};

/// Of the mean variance: what keeps the matrix definite when nothing is shrunk.
const LEAST_SPECIFIC: f64 = 1e-10;

/// How risk is estimated.
#[derive(Clone, Copy)]
pub struct Estimator {
    pub window: usize,
    pub min_history: usize,
    /// Ledoit and Wolf's unless given.
    pub shrinkage: Option<f64>,
    /// Keep only this many principal components, and the variances.
    pub factors: Option<usize>,
    pub periods_per_year: Option<f64>,
}

pub struct Risk {
    pub loadings: Mat<f64>,
    pub specific: Vec<f64>,
    pub variances: Vec<f64>,
    pub shrinkage: f64,
}

impl Estimator {
    /// `returns` has a column for each asset, with at least two values that differ.
    pub(super) fn estimate(&self, mut returns: Mat<f64>, periods_per_year: f64) -> Result<Risk> {
        centre_and_fill(&mut returns);
        let (bars, assets) = (returns.nrows() as f64, returns.ncols());
        let squares = column_squares(&returns);
        let usual = mean(&squares);
        let shrinkage = self.shrinkage.unwrap_or_else(|| ledoit_wolf(&returns));
        let mut loadings = match self.factors {
            Some(count) if count < returns.nrows().min(assets) => components(&returns, count)?,
            _ => returns,
        };
        let yearly = periods_per_year / bars;
        let specific = |(total, common): (&f64, f64)| {
            let own = (1.0 - shrinkage) * (total - common) + shrinkage * usual;
            own.max(LEAST_SPECIFIC * usual) * yearly
        };
        let specific = squares.iter().zip(column_squares(&loadings)).map(specific);
        let specific = Vec::from_iter(specific);
        loadings *= faer::Scale(((1.0 - shrinkage) * yearly).sqrt());
        Ok(Risk::new(loadings, specific, shrinkage))
    }
}

impl Risk {
    fn new(loadings: Mat<f64>, specific: Vec<f64>, shrinkage: f64) -> Self {
        let parts = column_squares(&loadings).into_iter().zip(&specific);
        Self {
            variances: parts.map(|(common, own)| common + own).collect(),
            loadings,
            specific,
            shrinkage,
        }
    }

    /// The risk of some of the assets.
    pub fn of(&self, assets: &[usize]) -> Self {
        let mut loadings = Mat::zeros(self.loadings.nrows(), assets.len());
        for (position, &asset) in assets.iter().enumerate() {
            (loadings.col_mut(position)).copy_from(self.loadings.col(asset));
        }
        let specific = assets.iter().map(|&asset| self.specific[asset]).collect();
        Self::new(loadings, specific, self.shrinkage)
    }

    /// `F w`.
    pub fn exposures(&self, weights: &[f64]) -> Col<f64> {
        &self.loadings * ColRef::from_slice(weights)
    }

    /// `Σ w`: each asset's covariance with a portfolio.
    pub fn covariances(&self, weights: &[f64]) -> Vec<f64> {
        let common = self.loadings.transpose() * self.exposures(weights);
        let covariance = |asset: usize| common[asset] + self.specific[asset] * weights[asset];
        (0..weights.len()).map(covariance).collect()
    }

    pub fn specific_variance(&self, weights: &[f64]) -> f64 {
        let pairs = weights.iter().zip(&self.specific);
        pairs.map(|(weight, own)| weight * weight * own).sum()
    }

    pub fn volatility(&self, weights: &[f64]) -> f64 {
        (self.exposures(weights).squared_norm_l2() + self.specific_variance(weights)).sqrt()
    }
}

fn column_squares(matrix: &Mat<f64>) -> Vec<f64> {
    let squares = |column| sum_by(matrix.col_as_slice(column), |value| value * value);
    (0..matrix.ncols()).map(squares).collect()
}

/// Measures each column from its mean. Where an asset has no return it moves with the market by its
/// beta, so that a new listing does not pass for a hedge. It keeps the variance that it has shown.
fn centre_and_fill(returns: &mut Mat<f64>) {
    let (bars, mut incomplete) = (returns.nrows(), Vec::new());
    let (mut sums, mut counts) = (vec![0.0; bars], vec![0.0_f64; bars]);
    for asset in 0..returns.ncols() {
        let column = returns.col_as_slice_mut(asset);
        let mut centre = mean(column);
        if centre.is_nan() {
            centre = mean(&present(column.iter().copied()));
            incomplete.push(asset);
        }
        for ((value, sum), count) in column.iter_mut().zip(&mut sums).zip(&mut counts) {
            *value -= centre;
            *sum += if value.is_nan() { 0.0 } else { *value };
            *count += f64::from(!value.is_nan());
        }
    }
    let market = Vec::from_iter(sums.iter().zip(counts).map(|(sum, n)| sum / n.max(1.0)));
    for asset in incomplete {
        let column = returns.col_as_slice_mut(asset);
        let seen = || column.iter().zip(&market).filter(|(own, _)| !own.is_nan());
        let count = seen().count() as f64;
        let variance = seen().map(|(own, _)| own * own).sum::<f64>() / count;
        let market_squares = seen().map(|(_, market)| market * market).sum::<f64>();
        let products = seen().map(|(own, market)| own * market).sum::<f64>();
        let beta = products / market_squares.max(f64::MIN_POSITIVE);
        let stretch = (bars as f64 / count).sqrt();
        for (value, market) in column.iter_mut().zip(&market) {
            let residual = *value - beta * market;
            *value = beta * market
                + if value.is_nan() {
                    0.0
                } else {
                    residual * stretch
                };
        }
        let (centre, filled) = moments(column);
        let scale = (variance / filled.max(f64::MIN_POSITIVE)).sqrt();
        column.iter_mut().for_each(|v| *v = (*v - centre) * scale);
    }
}

/// The lower triangle of the smaller of `XᵀX` and `XXᵀ`, which have the same eigenvalues.
fn smaller_gram(x: MatRef<f64>) -> Mat<f64> {
    let wide = if x.nrows() < x.ncols() {
        x
    } else {
        x.transpose()
    };
    let mut gram = Mat::zeros(wide.nrows(), wide.nrows());
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    matmul(
        &mut gram,
        lower,
        Accum::Replace,
        wide,
        full,
        wide.transpose(),
        full,
        1.0,
        Par::Seq,
    );
    gram
}

/// The weight of the scaled identity in Ledoit and Wolf (2004), for centred returns.
fn ledoit_wolf(returns: &Mat<f64>) -> f64 {
    let (bars, assets) = (returns.nrows() as f64, returns.ncols() as f64);
    let mut by_bar = vec![0.0; returns.nrows()];
    for asset in 0..returns.ncols() {
        let pairs = by_bar.iter_mut().zip(returns.col_as_slice(asset));
        pairs.for_each(|(squares, value)| *squares += value * value);
    }
    let gram = smaller_gram(returns.as_ref());
    let diagonal = gram.diagonal().column_vector().squared_norm_l2();
    let size = (2.0 * gram.squared_norm_l2() - diagonal) / (bars * bars);
    let distance = size - mean(&by_bar).powi(2) / assets;
    let noise = (sum_by(&by_bar, |squares| squares * squares) / bars - size) / bars;
    match assets > 1.0 && distance > 0.0 {
        true => (noise / distance).clamp(0.0, 1.0),
        false => 0.0,
    }
}

/// The `F` of `count` rows whose `FᵀF` is nearest to `XᵀX`.
fn components(returns: &Mat<f64>, count: usize) -> Result<Mat<f64>> {
    let gram = smaller_gram(returns.as_ref());
    let eigen = gram.self_adjoint_eigen(Side::Lower);
    let eigen = eigen.map_err(|_| anyhow!("the returns have no principal components"))?;
    // The eigenvalues rise.
    let first = gram.ncols() - count;
    let vectors = eigen.U().subcols(first, count);
    if returns.nrows() < returns.ncols() {
        return Ok(vectors.transpose() * returns);
    }
    let size = |factor: usize| eigen.S()[first + factor].max(0.0).sqrt();
    let loading = |factor, asset| size(factor) * vectors[(asset, factor)];
    Ok(Mat::from_fn(count, returns.ncols(), loading))
}
