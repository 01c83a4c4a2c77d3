//! Keeps a node's best threshold while its features pass by.

use pulp::Simd;

use super::cells::Cells;
use super::gradients::{Pair, unpack};
use super::histogram::{Histogram, Totals};
use super::scan::{Candidate, LANES, Scan, last_left};
use crate::learn::trees::rule::{Rule, Test, Threshold};

pub struct Search {
    /// `None` if the node may not split.
    scan: Option<Scan>,
    /// For each lane, its best candidate and where that came from.
    best: [Candidate; LANES],
    sources: [i32; LANES],
}

impl Search {
    pub fn new(scan: Option<Scan>) -> Self {
        Self {
            scan,
            best: [0; _],
            sources: [0; _],
        }
    }

    pub fn may_split(&self) -> bool {
        self.scan.is_some()
    }

    /// Tries the feature at a position of the histogram. Ties go to the lower bin, then to the
    /// lower feature, so bundles change no tree.
    #[inline(always)]
    pub fn visit<S: Simd>(&mut self, simd: S, cells: &Cells, position: usize, totals: Totals) {
        let (Some(scan), Some(feature)) = (&self.scan, cells.selection.searched[position]) else {
            return;
        };
        let best = &mut S::as_mut_simd_i32s(&mut self.best).0[0];
        let sources = &mut S::as_mut_simd_i32s(&mut self.sources).0[0];
        let mut offer = |own, missing_right: bool| {
            let source = simd.splat_i32s(2 * i32::from(feature) + i32::from(missing_right));
            let is_tied = simd.equal_i32s(own, *best);
            let kept = simd.select_i32s(is_tied, simd.min_i32s(source, *sources), *sources);
            *sources = simd.select_i32s(simd.greater_than_i32s(own, *best), source, kept);
            *best = simd.max_i32s(*best, own);
        };
        offer(scan.best(simd, totals, &cells.bins, 0), false);
        if totals.has_missing() {
            offer(scan.best(simd, totals, &cells.bins, totals.up_to(0)), true);
        }
    }

    /// The best rule and its left child's total.
    pub fn best(&self, cells: &Cells, histogram: &Histogram) -> Option<(Rule, Pair)> {
        let lanes = self.best.iter().zip(self.sources);
        let best = lanes
            .map(|(&own, source)| i64::from(own) << 32 | i64::from(source))
            .max()?;
        let (feature, missing_right) = ((best as u32 / 2) as u16, best % 2 == 1);
        let last_left = last_left((best >> 32) as i32)?;
        let totals = histogram.feature(cells.selection.position(feature)?);
        let missing = totals.up_to(0);
        let left = totals.up_to(last_left) - if missing_right { missing } else { 0 };
        // Where training shows no missing values, later ones follow the majority.
        let right_is_heavier = unpack(histogram.total() - left).1 > unpack(left).1;
        let test = Test::Threshold(Threshold {
            last_left,
            missing_right: missing_right | !totals.has_missing() & right_is_heavier,
        });
        Some((Rule { feature, test }, left))
    }
}
