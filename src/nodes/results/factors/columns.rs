//! Reads the input's columns by [`Place`], without holding more of a deferred input than need be.

use indexmap::IndexSet;
use rayon::prelude::*;

use super::sections::{Market, Place};
use crate::table::{Frame, Panel, Values};

/// A deferred input is computed anew for each batch of columns, so a batch is large.
const BATCH_BYTES: usize = 1 << 30;
pub const LEAST_BATCH: usize = 32;

/// Some columns: for each symbol, the values of each on its span.
pub struct Batch(Vec<Vec<Option<Values>>>);

/// One column of every symbol.
pub struct Reader<'a>(Vec<Slice<'a>>);

enum Slice<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

impl Batch {
    /// How many columns to read at once.
    pub fn size(input: &Panel, market: &Market) -> usize {
        let Some(first) = input.frames.iter().find(|frame| frame.is_deferred()) else {
            return usize::MAX;
        };
        let sample = first.loaded();
        let is_single = sample.shown().all(|c| c.values.as_single().is_some());
        let rows: usize = market.spans.iter().map(|span| span.len()).sum();
        (BATCH_BYTES / (rows.max(1) * if is_single { 4 } else { 8 })).max(LEAST_BATCH)
    }

    pub fn read(input: &Panel, market: &Market, names: &[&str]) -> Self {
        let names = IndexSet::<&str>::from_iter(names.iter().copied());
        let read = |(frame, span): (&Frame, &std::ops::Range<usize>)| {
            let mut wanted = frame.slice(span.clone());
            wanted.columns.retain(|c| names.contains(&*c.name));
            // Computed values are copied, so that the rest of what was computed is freed.
            let copied = (wanted.is_deferred()).then(|| Vec::from_iter(0..span.len()));
            let mut all = vec![None; names.len()];
            for column in wanted.loaded().shown() {
                let position = names.get_index_of(&*column.name).expect("it was kept");
                all[position] = Some(match &copied {
                    Some(rows) => column.values.take(rows),
                    None => column.values.clone(),
                });
            }
            all
        };
        let frames = input.frames.par_iter().zip(&market.spans);
        Self(frames.map(read).collect())
    }

    pub fn reader(&self, column: usize) -> Reader<'_> {
        let slices = self.0.iter().map(|columns| match &columns[column] {
            None => Slice::Double(&[]),
            Some(values) => match values.as_single() {
                Some(values) => Slice::Single(values),
                None => Slice::Double(values),
            },
        });
        Reader(slices.collect())
    }
}

impl Reader<'_> {
    /// NaN if it is missing or infinite.
    #[inline]
    pub fn at(&self, Place { symbol, row }: Place) -> f64 {
        let value = match self.0[symbol as usize] {
            Slice::Single(values) => values.get(row as usize).map(|&value| f64::from(value)),
            Slice::Double(values) => values.get(row as usize).copied(),
        };
        value.filter(|value| value.is_finite()).unwrap_or(f64::NAN)
    }
}
