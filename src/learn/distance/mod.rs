//! Squared Euclidean distances in blocks: the kernel under neighbours, support vectors and
//! silhouettes.
//!
//! A tile holds 64 points, feature after feature, so that one point's distances to all of them are
//! `Σ (tile[j] - point[j])²` lane by lane. The differences are taken directly, which loses nothing
//! to cancellation and so allows single precision. A lane's bits do not depend on its place.

mod nearest;
mod silhouette;

pub use nearest::{KdTree, Neighbor};
pub use silhouette::silhouettes;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::chunks;

pub const LANES: usize = 64;
/// Far enough to be beyond any data, and near enough that sums of its square are finite.
const FARTHEST: f64 = 1e16;

/// Moves rows to where single precision serves: about 0, and within 1 for the training rows.
/// Distances all shrink by one factor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Space {
    centre: Vec<f64>,
    /// A power of two, so that scaling rounds nothing.
    pub scale: f64,
}

impl Space {
    /// `x` has at least one row.
    pub fn of(x: &Array2<f64>) -> Self {
        // A median stays with the bulk of the rows whatever the outliers, and keeps whole numbers whole.
        let median = |column: ndarray::ArrayView1<f64>| {
            let spaced = column.iter().step_by(x.nrows().div_ceil(101));
            crate::numeric::stats::quantile(&mut spaced.copied().collect::<Vec<_>>(), 0.5)
        };
        let centre: Vec<f64> = x.columns().into_iter().map(median).collect();
        let mut reach = vec![0.0_f64; centre.len()];
        for row in chunks::rows_of(x, 0..x.nrows()).chunks_exact(centre.len()) {
            for ((reach, value), centre) in reach.iter_mut().zip(row).zip(&centre) {
                *reach = reach.max((value - centre).abs());
            }
        }
        let reach = reach.into_iter().fold(0.0, f64::max);
        let scale = (-reach.log2().ceil()).exp2();
        let scale = if scale.is_normal() { scale } else { 1.0 };
        Self { centre, scale }
    }

    pub fn width(&self) -> usize {
        self.centre.len()
    }

    /// Rows, one after another, as points.
    pub fn points(&self, rows: &[f64]) -> Vec<f32> {
        let mut points = Vec::with_capacity(rows.len());
        for row in rows.chunks_exact(self.width()) {
            let moved = row.iter().zip(&self.centre).map(|(value, c)| value - c);
            points.extend(moved.map(|v| (v * self.scale).clamp(-FARTHEST, FARTHEST) as f32));
        }
        points
    }
}

/// One feature of a tile's points.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes([f32; LANES]);

/// Points in tiles. The last tile is filled up with points that are infinitely far away.
pub struct Tiles {
    width: usize,
    lanes: Vec<Lanes>,
}

impl Tiles {
    pub fn new<'a>(width: usize, points: impl ExactSizeIterator<Item = &'a [f32]>) -> Self {
        let mut lanes = vec![Lanes([f32::INFINITY; LANES]); points.len().div_ceil(LANES) * width];
        for (position, point) in points.enumerate() {
            for (lanes, &value) in lanes[position / LANES * width..].iter_mut().zip(point) {
                lanes.0[position % LANES] = value;
            }
        }
        Self { width, lanes }
    }

    #[inline(always)]
    pub fn tile(&self, number: usize) -> &[Lanes] {
        &self.lanes[number * self.width..][..self.width]
    }
}

/// Call it inside [`vectorized`](crate::numeric::simd::vectorized).
#[inline(always)]
pub fn squared_distances(tile: &[Lanes], point: &[f32]) -> [f32; LANES] {
    let mut sums = [0.0; LANES];
    for (lanes, &value) in tile.iter().zip(point) {
        for (sum, lane) in sums.iter_mut().zip(&lanes.0) {
            let difference = value - lane;
            *sum = difference.mul_add(difference, *sum);
        }
    }
    sums
}

/// One of some points that lie one after another.
#[inline(always)]
pub fn point(points: &[f32], width: usize, position: usize) -> &[f32] {
    &points[position * width..][..width]
}
