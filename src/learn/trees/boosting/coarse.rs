//! Columns of three bits a row, which divide most rows without their exact bins.
//!
//! A feature's bins fall into eight bands: the missing values, and seven runs of bins. A threshold
//! cuts at most one band, and only that band's rows are looked up. Each of a band's three bits is
//! kept as a mask over a stretch of rows.

use rayon::prelude::*;

use super::histogram::bin;
use super::masks::{self, Rows, STRETCH, Stretch};
use crate::learn::trees::bins::{Edges, MAX_BINS};
use crate::learn::trees::rule::Rule;
use crate::numeric::simd::{mask_of, prefetch, vectorized};

const BANDS: usize = 8;

/// How many stretches or rows ahead their masks or cells are fetched.
const AHEAD: usize = 48;

/// The stretches of one feature that lie together.
const RUN: usize = 256;

pub struct Coarse {
    /// Each feature's highest bin.
    last_bins: Vec<u8>,
    /// Run by run, then feature by feature.
    masks: Vec<[[u64; 3]; RUN]>,
}

fn band(bin: u8, last_bin: u8) -> u8 {
    (usize::from(bin.min(last_bin)) * (BANDS - 1)).div_ceil(last_bin.into()) as u8
}

impl Coarse {
    /// `cells` holds whole stretches of rows, with `stride` for each.
    pub fn new(cells: &[u8], stride: usize, features: usize, edges: &Edges) -> Self {
        let last_bins = Vec::from_iter((0..features).map(|own| edges.last_bin(own)));
        let by_cell =
            |&last: &u8| std::array::from_fn(|cell| band(bin(cell as u8, edges.bins()), last));
        let bands: Vec<[u8; MAX_BINS]> = last_bins.iter().map(by_cell).collect();
        let runs = cells.par_chunks(RUN * STRETCH * stride);
        let mut masks = vec![[[0; 3]; RUN]; runs.len() * features];
        runs.zip(masks.par_chunks_mut(features))
            .for_each(|(cells, masks)| {
                for (at, cells) in cells.chunks_exact(STRETCH * stride).enumerate() {
                    for (feature, (masks, bands)) in masks.iter_mut().zip(&bands).enumerate() {
                        let own = std::array::from_fn(|row| {
                            bands[usize::from(cells[row * stride + feature])]
                        });
                        masks[at] = [1, 2, 4].map(|bit| mask_of(&own, |band| band & bit != 0));
                    }
                }
            });
        Self { last_bins, masks }
    }

    /// The left child's rows and the right child's. `goes_right` judges a row in doubt by the
    /// start of its `cells`, which lie `stride` apart.
    pub fn divide(
        &self,
        rows: Rows,
        rule: &Rule,
        cells: &[u8],
        stride: usize,
        goes_right: impl Fn(&[u8]) -> bool,
    ) -> [Rows; 2] {
        let (feature, features) = (usize::from(rule.feature), self.last_bins.len());
        // For each side, all ones for the bands that have a bin on it.
        let mut sides = [[0; BANDS]; 2];
        for bin in 0..=self.last_bins[feature] {
            let band = band(bin, self.last_bins[feature]);
            sides[usize::from(rule.test.goes_right(bin))][usize::from(band)] = u64::MAX;
        }
        let (mut going_right, mut in_doubt) = (
            Vec::with_capacity(rows.stretches.len()),
            Vec::with_capacity(rows.stretches.len()),
        );
        let bits_of = |Stretch { first, .. }: Stretch| {
            let at = first as usize / STRETCH;
            &self.masks[at / RUN * features + feature][at % RUN]
        };
        for (position, &own) in rows.stretches.iter().enumerate() {
            if let Some(&later) = rows.stretches.get(position + AHEAD) {
                prefetch(bits_of(later));
            }
            let bits = *bits_of(own);
            let (left, right) = (choose(bits, sides[0]), choose(bits, sides[1]));
            going_right.push(right & !left);
            in_doubt.push(Stretch {
                first: (position * STRETCH) as u32,
                mask: own.mask & left & right,
            });
        }
        let mut places = Vec::new();
        let places = vectorized(
            #[inline(always)]
            || masks::list(&in_doubt, masks::count(&in_doubt), &mut places),
        );
        let place = |&place: &u32| (place as usize / STRETCH, place as usize % STRETCH);
        let offset = |(at, bit): (usize, usize)| (rows.stretches[at].first as usize + bit) * stride;
        let offsets = Vec::from_iter(places.iter().map(place).map(offset));
        for (number, ((at, bit), &offset)) in places.iter().map(place).zip(&offsets).enumerate() {
            prefetch(
                cells
                    .as_ptr()
                    .wrapping_add(offsets[(number + AHEAD).min(offsets.len() - 1)]),
            );
            going_right[at] |= u64::from(goes_right(&cells[offset..])) << bit;
        }
        rows.divide_by(|at, _| going_right[at])
    }
}

/// For each row, the bit that its band has in `by_band`.
#[inline(always)]
fn choose([low, middle, high]: [u64; 3], by_band: [u64; BANDS]) -> u64 {
    let either = |bit: u64, unset: u64, set: u64| unset ^ (bit & (unset ^ set));
    let pair = |first: usize| either(low, by_band[first], by_band[first + 1]);
    either(
        high,
        either(middle, pair(0), pair(2)),
        either(middle, pair(4), pair(6)),
    )
}
