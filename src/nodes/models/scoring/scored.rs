//! The rows of several frames that can be scored, and their columns put end to end.

use std::ops::Range;

use super::intervals::Timing;
use crate::table::{Buffer, Element, Forecast, Index, Target};

/// One target's predictions and labels on some rows of a frame.
pub struct Piece<'a> {
    pub index: &'a Index,
    pub rows: Range<usize>,
    pub forecast: Forecast,
    pub target: Target,
}

pub struct Scored<'a> {
    /// Each piece with its runs of consecutive rows.
    runs: Vec<(&'a Piece<'a>, Vec<Range<usize>>)>,
    count: usize,
}

impl<'a> Scored<'a> {
    /// The rows that have a score and a return.
    pub fn with_returns(pieces: &'a [Piece]) -> Self {
        Self::new(pieces.iter(), |own| {
            vec![&own.forecast.score, &own.target.forward_return]
        })
    }

    /// The rows that have a prediction, and a label of the same kind.
    pub fn with_labels(pieces: &'a [Piece]) -> Self {
        let is_comparable = |own: &&Piece| own.forecast.role == own.target.role;
        Self::new(pieces.iter().filter(is_comparable), |own| {
            let mut needed: Vec<&[f64]> = vec![&own.forecast.prediction, &own.target.label];
            needed.extend(own.forecast.probabilities.iter().map(|column| &**column));
            needed
        })
    }

    /// The members' rows on which all `needed` columns are finite.
    fn new(
        pieces: impl Iterator<Item = &'a Piece<'a>>,
        needed: impl Fn(&'a Piece) -> Vec<&'a [f64]>,
    ) -> Self {
        let runs_of = |piece: &'a Piece| {
            let (needed, mut rows) = (needed(piece), piece.rows.clone());
            let counts = |row: usize| {
                piece.index.is_member(row) && needed.iter().all(|own| own[row].is_finite())
            };
            let next_run = || {
                let start = rows.find(|&row| counts(row))?;
                Some(start..rows.find(|&row| !counts(row)).unwrap_or(piece.rows.end))
            };
            (piece, Vec::from_iter(std::iter::from_fn(next_run)))
        };
        let runs = Vec::from_iter(pieces.map(runs_of));
        let count = runs.iter().flat_map(|own| &own.1).map(Range::len).sum();
        Self { runs, count }
    }

    /// A single run is not copied. A piece without the column gives `missing`.
    fn gather<T: Element>(
        &self,
        column: impl Fn(&'a Piece) -> Option<&'a Buffer<T>>,
        missing: T,
    ) -> Buffer<T> {
        if let [(piece, runs)] = &self.runs[..]
            && let (Some(column), [run]) = (column(piece), &runs[..])
        {
            return column.slice(run.clone());
        }
        let mut values = Vec::with_capacity(self.count);
        for (piece, runs) in &self.runs {
            for run in runs {
                match column(piece) {
                    Some(column) => values.extend_from_slice(&column[run.clone()]),
                    None => values.resize(values.len() + run.len(), missing),
                }
            }
        }
        values.into()
    }

    pub fn column(&self, column: impl Fn(&'a Piece) -> Option<&'a Buffer<f64>>) -> Buffer<f64> {
        self.gather(column, f64::NAN)
    }

    pub fn timing(&self) -> Timing {
        let mut spans = Vec::with_capacity(self.count);
        for (Piece { index, target, .. }, runs) in &self.runs {
            for run in runs {
                let ends = target.resolved[run.clone()].iter();
                let starts = &index.known[run.clone()];
                spans.extend(ends.zip(starts).map(|(end, &start)| end - start as f64));
            }
        }
        Timing::new(self.gather(|own| Some(&own.index.time), 0), spans.into())
    }

    pub fn has_rows_of(&self, other: &Self) -> bool {
        (self.runs.iter().map(|own| &own.1)).eq(other.runs.iter().map(|own| &own.1))
    }
}
