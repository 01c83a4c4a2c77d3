//! What the nodes that treat each column alone share: reading training values, and rewriting columns.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::learn::TooFewRows;
use crate::nodes::params::{Many, pick_columns};
use crate::signal::series::all_finite;
use crate::table::{Frame, Panel, Role};

/// With fewer values than this in a column, handing it to another thread costs more than it saves.
const PARALLEL_ROWS: usize = 30_000;

/// The positions of the columns of numbers that `patterns` pick. Categories are passed over, and
/// one that is picked by its own name is an error.
pub fn picked(panel: &Panel, patterns: Option<&Many<String>>) -> Result<Vec<usize>> {
    let mut picked = named(panel, patterns)?;
    for position in picked.extract_if(.., |&mut at| panel.frames[0].columns[at].is_category()) {
        let name = &panel.frames[0].columns[position].name;
        ensure!(
            patterns.is_none_or(|patterns| !patterns.contains(name)),
            "`{name}` is a category, and this node works on numbers; leave it out of `columns`, and it passes through"
        );
    }
    Ok(picked)
}

/// The positions among a frame's columns of those that `patterns` pick.
pub fn named(panel: &Panel, patterns: Option<&Many<String>>) -> Result<Vec<usize>> {
    let Some(frame) = panel.frames.first() else {
        return Ok(Vec::new());
    };
    let names = frame.names();
    ensure!(!names.is_empty(), "the input has no columns");
    pick_columns(patterns, &names)
}

/// `each` of `0..count`, in parallel if each deals with many rows.
pub fn each_column<T: Send>(
    count: usize,
    rows: usize,
    each: impl Fn(usize) -> T + Sync + Send,
) -> Vec<T> {
    if rows < PARALLEL_ROWS {
        (0..count).map(each).collect()
    } else {
        (0..count).into_par_iter().map(each).collect()
    }
}

/// The frame with new values in the picked columns. `values` is told a column's place in `picked`.
pub fn rewrite(
    frame: &Frame,
    picked: &[usize],
    values: &(dyn Fn(usize, &[f64]) -> Vec<f64> + Sync),
) -> Frame {
    let rewritten = each_column(picked.len(), frame.len(), |place| {
        values(place, &frame.columns[picked[place]].values)
    });
    with_values(frame, picked, rewritten)
}

/// The frame with these values in the picked columns, which are plain numbers from now on.
pub fn with_values(frame: &Frame, picked: &[usize], values: Vec<Vec<f64>>) -> Frame {
    let mut frame = frame.clone();
    for (&column, values) in picked.iter().zip(values) {
        let column = &mut frame.columns[column];
        *column = column
            .with_values(column.values.alike(values))
            .with_role(Role::Value);
    }
    frame
}

/// The frame with its warm-up measured anew. The limit keeps a gap at the start of a slice a gap.
pub fn with_warmup_at_most(limit: usize, frame: &Frame) -> Frame {
    let mut measured = frame.with_columns(frame.columns.to_vec());
    measured.warmup = measured.warmup.min(limit);
    measured
}

/// The rows of a panel that a fit may learn from.
pub struct Training<'a> {
    /// Each frame with its rows; without a list, all those after warm-up.
    frames: Vec<(&'a Frame, Option<Vec<usize>>)>,
    rows: usize,
}

impl<'a> Training<'a> {
    pub fn new(panel: &'a Panel) -> Result<Self, TooFewRows> {
        let mut count = 0;
        let with_rows = |frame: &'a Frame| {
            let filtered = frame.hidden.is_some() || frame.index.member.is_some();
            let rows = filtered.then(|| frame.trainable_rows());
            count += rows.as_ref().map_or(frame.len() - frame.warmup, Vec::len);
            (frame, rows)
        };
        let frames = panel.frames.iter().map(with_rows).collect();
        (count > 0)
            .then_some(Self {
                frames,
                rows: count,
            })
            .ok_or(TooFewRows)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// A column over all the rows, one symbol after another.
    pub fn column(&self, column: usize) -> Cow<'a, [f64]> {
        let values = || {
            self.frames
                .iter()
                .map(|(frame, _)| &frame.columns[column].values)
        };
        if values().all(|values| values.as_single().is_none()) {
            return self.gather(&Vec::from_iter(values().map(|values| &values[..])));
        }
        let slices = Vec::from_iter(values().map(|values| values.short_lived()));
        Cow::Owned(
            self.gather(&Vec::from_iter(slices.iter().map(|values| &values[..])))
                .into_owned(),
        )
    }

    /// `work` on all of the picked columns at once.
    pub fn with_columns<T>(&self, picked: &[usize], work: impl FnOnce(&[&[f64]]) -> T) -> T {
        let columns = each_column(picked.len(), self.rows, |place| self.column(picked[place]));
        work(&Vec::from_iter(columns.iter().map(|column| &**column)))
    }

    /// The same rows of other series, one for each frame.
    pub fn gather<'s>(&self, series: &[&'s [f64]]) -> Cow<'s, [f64]> {
        if let [(frame, None)] = self.frames[..] {
            return Cow::Borrowed(&series[0][frame.warmup..]);
        }
        let mut all = Vec::with_capacity(self.rows);
        for ((frame, rows), values) in self.frames.iter().zip(series) {
            match rows {
                Some(rows) => all.extend(rows.iter().map(|&row| values[row])),
                None => all.extend_from_slice(&values[frame.warmup..]),
            }
        }
        Cow::Owned(all)
    }

    /// `summary` of each picked column's values that are not missing. There may be none.
    pub fn summarise<T: Send>(
        &self,
        picked: &[usize],
        summary: impl Fn(Cow<[f64]>) -> T + Sync + Send,
    ) -> Vec<T> {
        each_column(picked.len(), self.rows, |place| {
            let mut values = self.column(picked[place]);
            if !all_finite(&values) {
                values.to_mut().retain(|value| value.is_finite());
            }
            summary(values)
        })
    }
}
