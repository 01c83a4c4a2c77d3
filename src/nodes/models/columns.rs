//! Hands a learner the picked rows of a panel one symbol at a time.

use crate::learn::columns::{Columns, Reader, narrow};
use crate::signal::series::finite;
use crate::table::{Frame, Values};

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
        let (frame, rows) = &self.0[part];
        let needed = frame
            .slice(0..rows.last().map_or(0, |&last| last as usize + 1))
            .loaded();
        let columns: Vec<Values> = needed.shown().map(|column| column.values.clone()).collect();
        Box::new(
            move |feature, wanted, out| match columns[feature].as_single() {
                Some(values) => read(values, &rows[wanted], out, |value| {
                    if value.is_finite() { value } else { f32::NAN }
                }),
                None => read(&columns[feature], &rows[wanted], out, |value| {
                    narrow(finite(value))
                }),
            },
        )
    }
}

#[inline(always)]
fn read<T: Copy>(values: &[T], rows: &[u32], out: &mut [f32], convert: impl Fn(T) -> f32) {
    match *rows {
        [first, .., last] if (last - first) as usize + 1 == rows.len() => {
            let values = &values[first as usize..=last as usize];
            out.iter_mut()
                .zip(values)
                .for_each(|(out, &value)| *out = convert(value));
        }
        _ => out
            .iter_mut()
            .zip(rows)
            .for_each(|(out, &row)| *out = convert(values[row as usize])),
    }
}
