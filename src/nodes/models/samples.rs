//! Which rows of features a model can read, and how its results go back onto the frames.

use anyhow::{Result, ensure};
use ndarray::{Array2, NdFloat};
use rayon::prelude::*;

use super::columns::PickedColumns;
use crate::learn::columns::pieces;
use crate::learn::{Columns, Needs, Samples, TooFewRows};
use crate::numeric::simd::vectorized;
use crate::table::{Buffer, Column, Findings, Frame, Panel, Time};

const SKIPPED: &str =
    "{n} training rows were skipped for a missing feature; an `impute` node can fill the gaps";
const UNPREDICTED: &str =
    "{n} rows have no prediction because a feature is missing; an `impute` node can fill the gaps";

pub fn columns(frame: &Frame) -> Vec<&[f64]> {
    frame.shown().map(|column| &*column.values).collect()
}

pub(super) fn require_columns(input: &Panel) -> Result<()> {
    let has_columns = input.frames.is_empty() || !input.names().is_empty();
    ensure!(has_columns, "the input has no columns to learn from");
    Ok(())
}

/// Counts in a note each frame's training rows that a gap in the features cost.
pub(super) fn note_skipped(input: &Panel, skipped: Vec<Vec<usize>>, findings: &mut Findings) {
    for (frame, rows) in input.frames.iter().zip(skipped) {
        findings.rows(frame, rows, SKIPPED);
    }
}

/// The first row that has `window` rows past the warm-up.
pub(super) fn first_row(frame: &Frame, window: usize) -> usize {
    (frame.warmup + window - 1).min(frame.len())
}

/// For each row, whether a model with these needs can read the sample that ends there.
pub(super) fn readable(frame: &Frame, needs: Needs) -> Vec<bool> {
    let mut readable = vec![true; frame.len()];
    readable[..frame.warmup].fill(false);
    let checked = (!needs.missing_values).then(|| frame.loaded());
    // A missing category is one more category.
    let numbers = checked.iter().flat_map(Frame::shown);
    for column in numbers.filter(|column| column.categories().is_none()) {
        let (readable, from) = (&mut readable[frame.warmup..], frame.warmup);
        vectorized(
            #[inline(always)]
            || match column.values.as_single() {
                Some(values) => keep_finite(readable, &values[from..]),
                None => keep_finite(readable, &column.values[from..]),
            },
        );
    }
    if let Some(window) = needs.window {
        let mut run = 0;
        for readable in &mut readable {
            run = if *readable { run + 1 } else { 0 };
            *readable = run >= window;
        }
    }
    readable
}

#[inline(always)]
fn keep_finite<T: NdFloat>(readable: &mut [bool], values: &[T]) {
    for (readable, value) in readable.iter_mut().zip(values) {
        *readable &= value.abs() < T::infinity();
    }
}

/// For each frame of a panel, rising rows. Each is a sample, or the last row of one.
#[derive(Clone, Debug, Default)]
pub struct Picked(pub Vec<Vec<usize>>);

impl Picked {
    /// Every row that a model with these needs can read.
    pub fn readable(input: &Panel, needs: Needs) -> Self {
        let rows = |frame: &Frame| {
            let readable = readable(frame, needs);
            (0..frame.len()).filter(|&row| readable[row]).collect()
        };
        Self(input.frames.par_iter().map(rows).collect())
    }

    /// The trainable rows with a finite value in every column. The others are counted in a note.
    pub fn trainable(input: &Panel, findings: &mut Findings) -> Result<Self> {
        require_columns(input)?;
        let rows = |frame: &Frame| {
            let (readable, mut rows) = (readable(frame, Needs::default()), frame.trainable_rows());
            (rows.extract_if(.., |row| !readable[*row]).collect(), rows)
        };
        let (skipped, rows): (_, _) = input.frames.par_iter().map(rows).unzip();
        note_skipped(input, skipped, findings);
        Ok(Self(rows))
    }

    /// Takes out the last `share` of the rows. Rows known at one time stay together. Returns them,
    /// and the time at which the first became known.
    pub fn split_off_last(
        &mut self,
        share: f64,
        input: &Panel,
    ) -> Result<(Self, Time), TooFewRows> {
        let known: Vec<_> = input.frames.iter().map(|f| &*f.index.known).collect();
        let mut times: Vec<_> = self.iter().map(|(f, row)| known[f][row]).collect();
        let held = ((share * times.len() as f64) as usize).max(1);
        let first = times.len().checked_sub(held).ok_or(TooFewRows)?;
        let cut = *times.select_nth_unstable(first).1;
        let split = |(rows, known): (&mut Vec<usize>, &[Time])| {
            rows.split_off(rows.partition_point(|&row| known[row] < cut))
        };
        Ok((Self(self.0.iter_mut().zip(known).map(split).collect()), cut))
    }

    /// Counts in a note the rows past the warm-up and in the universe that are not picked.
    pub(super) fn note_gaps(&self, input: &Panel, window: usize, findings: &mut Findings) {
        for (frame, picked) in input.frames.iter().zip(&self.0) {
            let due = first_row(frame, window)..frame.len();
            if picked.len() < due.len() {
                let is_gap =
                    |row: &usize| frame.index.is_member(*row) && picked.binary_search(row).is_err();
                findings.rows(frame, due.filter(is_gap), UNPREDICTED);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// `(frame, row)` of each sample.
    pub fn iter(&self) -> impl Iterator<Item = (usize, usize)> {
        let frames = self.0.iter().enumerate();
        frames.flat_map(|(frame, rows)| rows.iter().map(move |&row| (frame, row)))
    }

    pub(super) fn retain(&mut self, keep: impl Fn(usize, usize) -> bool) {
        for (frame, rows) in self.0.iter_mut().enumerate() {
            rows.retain(|&row| keep(frame, row));
        }
    }

    /// The rows where they lie, for a model that reads columns.
    pub fn columns(&self, input: &Panel) -> impl Columns + use<> {
        let part = |(frame, rows): (&Frame, &Vec<usize>)| {
            (frame.clone(), rows.iter().map(|&row| row as u32).collect())
        };
        PickedColumns(input.frames.iter().zip(&self.0).map(part).collect())
    }

    /// The samples, symbol after symbol. Windows that overlap share their rows.
    pub fn samples(&self, input: &Panel, window: Option<usize>) -> Samples {
        let Some(window) = window else {
            return self.matrix(input).into();
        };
        let (mut ends, mut before) = (Vec::new(), 0);
        let cover = |picked: &Vec<usize>| {
            let mut rows: Vec<usize> = Vec::new();
            for &end in picked {
                let copied = rows.last().map_or(0, |last| last + 1);
                rows.extend(copied.max(end + 1 - window)..=end);
                ends.push(before + rows.len() - 1);
            }
            before += rows.len();
            rows
        };
        let covered = Self(self.0.iter().map(cover).collect());
        Samples {
            x: covered.matrix(input),
            source: None,
            ends: Some(ends),
        }
    }

    /// The samples in the form that a model with these needs reads.
    pub fn samples_for(&self, input: &Panel, needs: Needs) -> Samples {
        if !needs.by_column {
            return self.samples(input, needs.window);
        }
        Samples {
            x: Array2::zeros((0, input.names().len())),
            ends: None,
            source: Some(Box::new(self.columns(input))),
        }
    }

    fn matrix(&self, input: &Panel) -> Array2<f64> {
        let width = input.names().len();
        let mut matrix = Array2::zeros((self.len(), width));
        let values = matrix.as_slice_mut().expect("a new matrix is contiguous");
        let parts = pieces(values, self.0.iter().map(|rows| rows.len() * width));
        (parts, &input.frames, &self.0)
            .into_par_iter()
            .filter(|(out, ..)| !out.is_empty())
            .for_each(|(out, frame, rows)| {
                super::rows::write(&columns(&frame.loaded()), rows, out)
            });
        matrix
    }

    /// For each frame, the columns of `results`, which has one row for each sample. Rows that are
    /// not picked are missing.
    pub fn scatter(&self, input: &Panel, results: &Array2<f64>) -> Vec<Vec<Buffer<f64>>> {
        let mut end = 0;
        let frame = |(frame, rows): (&Frame, &Vec<usize>)| {
            end += rows.len();
            let own = results.slice(ndarray::s![end - rows.len()..end, ..]);
            let column = |results: ndarray::ArrayView1<f64>| {
                let mut values = vec![f64::NAN; frame.len()];
                rows.iter().zip(results).for_each(|(&r, &v)| values[r] = v);
                Buffer::from(values)
            };
            own.columns().into_iter().map(column).collect()
        };
        input.frames.iter().zip(&self.0).map(frame).collect()
    }

    /// `results` as features, whose columns are named by their position.
    pub fn features(
        &self,
        input: &Panel,
        results: &Array2<f64>,
        name: impl Fn(usize) -> String,
    ) -> Panel {
        let frame = |(frame, columns): (_, Vec<_>)| {
            let column = |(position, values)| Column::new(name(position), values);
            derived(frame, columns.into_iter().enumerate().map(column), 1)
        };
        let frames = input.frames.iter().zip(self.scatter(input, results));
        frames.map(frame).collect()
    }
}

/// `frame`'s rows with columns that each row computes from `window` rows. A gap at the start of a
/// slice stays a gap, and is not taken for warm-up.
pub fn derived(frame: &Frame, columns: impl IntoIterator<Item = Column>, window: usize) -> Frame {
    Frame {
        warmup: first_row(frame, window),
        ..frame.with_columns(columns.into_iter().collect())
    }
}
