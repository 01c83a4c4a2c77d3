//! A node's running totals: for each feature and bin, the sums of `g` and `h` up to that bin.
//!
//! Running totals subtract as plain sums do, so a sibling's come from the parent's, and the scan
//! for a split is a loop with no dependence between bins.
//!
//! To add them up with vectors, a feature's bins are dealt into eight lanes of consecutive bins.
//! A bin's place in that order is its cell. With 32 bins:
//!
//! ```text
//! line 0    0  4  8 12 16 20 24 28
//! line 1    1  5  9 13 17 21 25 29    and so on
//! ```

use std::mem::take;

use pulp::{Simd, WithSimd};

use super::gradients::{Pair, pack};
use crate::learn::trees::bins::MAX_BINS;

const LANES: usize = 8;

type Line = [Pair; LANES];

/// One feature's sum of pairs for each cell.
pub type Sums = [Pair; MAX_BINS];

/// `bins` is a power of two, and at least [`LANES`].
#[inline(always)]
pub fn cell(bin: u8, bins: usize) -> u8 {
    let lines = (bins / LANES) as u8;
    (bin & (lines - 1)) * LANES as u8 + (bin >> lines.trailing_zeros())
}

/// The inverse of [`cell`].
#[inline(always)]
pub fn bin(cell: u8, bins: usize) -> u8 {
    ((cell % LANES as u8) << (bins / LANES).trailing_zeros()) | (cell / LANES as u8)
}

/// A bin's place among the running totals. The middle lanes trade places on the way there, which
/// spares the shuffle that parts `g` from `h` from crossing between a vector's halves.
#[inline(always)]
pub fn place(bin: u8, bins: usize) -> usize {
    let cell = usize::from(cell(bin, bins));
    cell - cell % LANES + [0, 1, 4, 5, 2, 3, 6, 7][cell % LANES]
}

#[derive(Default)]
pub struct Histogram {
    bins: usize,
    /// Feature by feature: every `g`, then every `h`.
    totals: Vec<i32>,
}

/// One feature's running totals, by [`place`].
#[derive(Clone, Copy)]
pub struct Totals<'a> {
    pub g: &'a [i32],
    pub h: &'a [i32],
}

impl Totals<'_> {
    #[inline(always)]
    pub fn up_to(self, bin: u8) -> Pair {
        let place = place(bin, self.g.len());
        pack(self.g[place], self.h[place])
    }
}

impl Histogram {
    pub fn new(features: usize, bins: usize) -> Self {
        let totals = vec![0; features * 2 * bins];
        Self { bins, totals }
    }

    #[inline(always)]
    pub fn feature(&self, feature: usize) -> Totals<'_> {
        let (g, h) = self.totals[feature * 2 * self.bins..][..2 * self.bins].split_at(self.bins);
        Totals { g, h }
    }

    pub fn total(&self) -> Pair {
        self.feature(0).up_to((self.bins - 1) as u8)
    }

    /// Becomes the running totals of `sums`, which it clears, and takes itself from `parent`.
    pub fn fill(&mut self, sums: &mut [Sums], parent: Option<&mut Self>) {
        crate::numeric::simd::arch().dispatch(Fill {
            histogram: self,
            sums,
            parent,
        });
    }
}

struct Fill<'a> {
    histogram: &'a mut Histogram,
    sums: &'a mut [Sums],
    parent: Option<&'a mut Histogram>,
}

impl WithSimd for Fill<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let bins = self.histogram.bins;
        for (feature, sums) in self.sums.iter_mut().enumerate() {
            let span = feature * 2 * bins..(feature + 1) * 2 * bins;
            let totals = &mut self.histogram.totals[span.clone()];
            let (g, h) = totals.split_at_mut(bins);
            accumulate(
                simd,
                sums[..bins].as_chunks_mut().0,
                g.as_chunks_mut().0,
                h.as_chunks_mut().0,
            );
            if let Some(parent) = &mut self.parent {
                for (whole, part) in parent.totals[span].iter_mut().zip(totals) {
                    *whole -= *part;
                }
            }
        }
    }
}

/// Sums each lane, starts each from the sum of those before it, and runs down all eight at once.
#[inline(always)]
fn accumulate(simd: impl Simd, lines: &mut [Line], g: &mut [[i32; LANES]], h: &mut [[i32; LANES]]) {
    let lanes = lines.iter().fold(
        [0; LANES],
        #[inline(always)]
        |lanes, line| add(simd, lanes, line),
    );
    let mut running = [0; LANES];
    for lane in 1..LANES {
        running[lane] = running[lane - 1] + lanes[lane - 1];
    }
    for ((line, g), h) in lines.iter_mut().zip(g).zip(h) {
        running = add(simd, running, &take(line));
        let halves: [i32; 2 * LANES] = bytemuck::cast(running);
        *g = [1, 3, 9, 11, 5, 7, 13, 15].map(|half| halves[half]);
        *h = [0, 2, 8, 10, 4, 6, 12, 14].map(|half| halves[half]);
    }
}

/// Left to itself, the compiler adds these lane by lane.
#[inline(always)]
fn add<S: Simd>(simd: S, mut sums: Line, line: &Line) -> Line {
    let terms = S::as_simd_i64s(line).0;
    for (sum, &term) in S::as_mut_simd_i64s(&mut sums).0.iter_mut().zip(terms) {
        *sum = simd.add_i64s(*sum, term);
    }
    sums
}
