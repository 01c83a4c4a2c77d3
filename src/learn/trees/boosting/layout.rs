//! Where each feature lies in a row of cells, and in a tree's histograms.
//!
//! A row holds a byte for each single feature's cell, and then two for each
//! [bundle](super::bundles)'s code. A histogram has the same order, with each bundle's members.

use rayon::prelude::*;

use super::bundles::Bundle;

pub struct Layout {
    bundles: Vec<Bundle>,
    /// The features that are in no bundle, rising.
    singles: Vec<usize>,
    first_code: usize,
}

/// What one tree sums and searches.
#[derive(Default)]
pub struct Selection {
    /// The offsets in a row of the single features that are summed.
    pub singles: Vec<usize>,
    /// And those of the bundles' codes.
    pub codes: Vec<usize>,
    /// The feature at each position of a histogram, if the tree may use it.
    pub searched: Vec<Option<u16>>,
}

impl Selection {
    /// The features in a histogram.
    pub fn summed(&self) -> usize {
        self.searched.len()
    }

    /// Where a feature lies in a histogram, if the tree may use it.
    pub fn position(&self, feature: u16) -> Option<usize> {
        self.searched.iter().position(|&own| own == Some(feature))
    }
}

impl Layout {
    /// Rewrites `rows`, which hold a cell for each feature in order.
    pub fn new(bundles: Vec<Bundle>, features: usize, rows: &mut [u8], stride: usize) -> Self {
        let mut is_single = vec![true; features];
        for &member in bundles.iter().flat_map(|own| &own.features) {
            is_single[member] = false;
        }
        let singles = Vec::from_iter((0..features).filter(|&own| is_single[own]));
        // Codes are read fastest from the start of a word.
        let first_code = singles
            .len()
            .next_multiple_of(8)
            .min(stride - 2 * bundles.len());
        if !bundles.is_empty() {
            let rows = rows.par_chunks_exact_mut(stride).with_min_len(1 << 10);
            rows.for_each_with(vec![0; stride], |old, row| {
                old.copy_from_slice(row);
                let (cells, codes) = row.split_at_mut(first_code);
                for (code, bundle) in codes.as_chunks_mut().0.iter_mut().zip(&bundles) {
                    *code = bundle.code(old).to_le_bytes();
                }
                for (cell, &feature) in cells.iter_mut().zip(&singles) {
                    *cell = old[feature];
                }
            });
        }
        Self {
            bundles,
            singles,
            first_code,
        }
    }

    /// The bytes of a row that are in use.
    pub fn width(&self) -> usize {
        self.first_code + 2 * self.bundles.len()
    }

    /// The bundle whose code has this offset.
    pub fn bundle_at(&self, offset: usize) -> &Bundle {
        &self.bundles[(offset - self.first_code) / 2]
    }

    /// `searched` rises. The others are summed too if `sums_all`, or if their bundle is.
    pub fn select(&self, searched: &[usize], sums_all: bool) -> Selection {
        let is_searched = |feature: &usize| searched.binary_search(feature).is_ok();
        let is_summed = |feature: &usize| sums_all || is_searched(feature);
        let (mut selection, mut summed) = (Selection::default(), Vec::new());
        for (offset, &feature) in self.singles.iter().enumerate() {
            if is_summed(&feature) {
                selection.singles.push(offset);
                summed.push(feature);
            }
        }
        for (at, bundle) in self.bundles.iter().enumerate() {
            if bundle.features.iter().any(is_summed) {
                selection.codes.push(self.first_code + 2 * at);
                summed.extend(&bundle.features);
            }
        }
        let if_searched = |feature| is_searched(&feature).then_some(feature as u16);
        selection.searched = summed.into_iter().map(if_searched).collect();
        selection
    }

    /// A feature's offset in a row, and if that holds a code, the feature's cell for each code.
    pub fn find(&self, feature: usize) -> (usize, Option<impl Iterator<Item = u8>>) {
        for (at, bundle) in self.bundles.iter().enumerate() {
            if let Some(member) = bundle.features.iter().position(|&own| own == feature) {
                return (self.first_code + 2 * at, Some(bundle.cells_of(member)));
            }
        }
        (self.singles.partition_point(|&own| own < feature), None)
    }
}
