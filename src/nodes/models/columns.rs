//! Hands a learner the picked rows of a panel one symbol at a time.

use crate::learn::columns::{Columns, Reader, narrow};
use crate::numeric::simd::{prefetch_all, vectorized};
use crate::signal::series::finite;
use crate::table::{Frame, Time, Values};

const MOST_AHEAD: usize = 256;

/// Frames, each with its rising rows.
pub struct PickedColumns(pub Vec<(Frame, Vec<u32>)>);

impl Columns for PickedColumns {
    fn features(&self) -> usize {
        self.0.first().map_or(0, |(frame, _)| frame.shown().count())
    }

    fn parts(&self) -> Vec<usize> {
        self.0.iter().map(|(_, rows)| rows.len()).collect()
    }

    fn open(&self, part: usize) -> Reader<'_> {
        let single = |value: f32| if value.is_finite() { value } else { f32::NAN };
        self.reader(part, single, |value| narrow(finite(value)))
    }

    fn open_double(&self, part: usize) -> Reader<'_, f64> {
        self.reader(part, |value| finite(value.into()), finite)
    }

    fn is_category(&self, feature: usize) -> bool {
        let column = self
            .0
            .first()
            .and_then(|(frame, _)| frame.shown().nth(feature));
        column.is_some_and(|column| column.categories().is_some())
    }

    fn dates(&self) -> Option<Vec<Time>> {
        let mut dates = Vec::with_capacity(self.rows());
        for (frame, rows) in &self.0 {
            dates.extend(rows.iter().map(|&row| frame.index.time[row as usize]));
        }
        Some(dates)
    }
}

impl PickedColumns {
    fn reader<T>(
        &self,
        part: usize,
        single: impl Fn(f32) -> T + Sync + 'static,
        double: impl Fn(f64) -> T + Sync + 'static,
    ) -> Reader<'_, T> {
        let (frame, rows) = &self.0[part];
        let needed = frame
            .slice(0..rows.last().map_or(0, |&last| last as usize + 1))
            .loaded();
        let columns: Vec<Values> = needed.shown().map(|column| column.values.clone()).collect();
        Box::new(
            move |feature, wanted, out| match columns[feature].as_single() {
                Some(values) => read(values, &rows[wanted], out, &single),
                None => read(&columns[feature], &rows[wanted], out, &double),
            },
        )
    }
}

#[inline(always)]
fn read<T: Copy, U>(values: &[T], rows: &[u32], out: &mut [U], convert: impl Fn(T) -> U) {
    match *rows {
        [first, .., last] if (last - first) as usize + 1 == rows.len() => {
            let (values, later) = values[first as usize..].split_at(rows.len());
            // Short pieces of many columns are read in turn, which the processor does not foresee.
            prefetch_all(&later[..later.len().min(rows.len()).min(MOST_AHEAD)]);
            vectorized(
                #[inline(always)]
                || (out.iter_mut().zip(values)).for_each(|(out, &value)| *out = convert(value)),
            );
        }
        _ => out
            .iter_mut()
            .zip(rows)
            .for_each(|(out, &row)| *out = convert(values[row as usize])),
    }
}
