//! Takes out the rows on which an input of a window is missing, and puts the results back on theirs.

use std::borrow::Cow;

use crate::signal::series::all_finite;

/// Where a column's missing values are.
#[derive(Clone, Copy)]
pub enum Gaps {
    /// On this many first rows, and nowhere else.
    Leading(usize),
    Scattered,
}

impl Gaps {
    pub fn of(values: &[f64]) -> Self {
        let leading = values.iter().take_while(|value| value.is_nan()).count();
        match all_finite(&values[leading..]) {
            true => Gaps::Leading(leading),
            false => Gaps::Scattered,
        }
    }
}

/// The inputs without the rows on which any is missing, so that a window steps over those.
pub struct CompleteRows<'a> {
    inputs: Vec<Cow<'a, [f64]>>,
    /// The missing values that a result starts with. If no other row was taken out, which is usual,
    /// the result then stands on its rows, and nothing is copied.
    pub leading: usize,
    /// The rows that were kept, if gaps are scattered.
    rows: Option<Vec<usize>>,
    length: usize,
}

impl<'a> CompleteRows<'a> {
    pub fn of(columns: &[&'a [f64]], mut gaps: impl Iterator<Item = Gaps>) -> Self {
        let length = columns[0].len();
        let leading = gaps.try_fold(0, |most, gaps| match gaps {
            Gaps::Leading(rows) => Some(rows.max(most)),
            Gaps::Scattered => None,
        });
        let is_complete = |&row: &usize| columns.iter().all(|column| !column[row].is_nan());
        let rows: Option<Vec<usize>> = leading
            .is_none()
            .then(|| (0..length).filter(is_complete).collect());
        let leading = leading.unwrap_or(0);
        let input = |&column: &&'a [f64]| match &rows {
            Some(rows) => rows.iter().map(|&row| column[row]).collect(),
            None => Cow::Borrowed(&column[leading..]),
        };
        Self {
            inputs: columns.iter().map(input).collect(),
            leading,
            rows,
            length,
        }
    }

    pub fn inputs(&self) -> Vec<&[f64]> {
        self.inputs.iter().map(|input| &**input).collect()
    }

    /// The row on which a position in the inputs stood.
    pub fn row(&self, position: usize) -> usize {
        match &self.rows {
            Some(rows) => rows[position],
            None => self.leading + position,
        }
    }

    /// The row after the last that was taken out.
    pub fn after_last_gap(&self) -> usize {
        let Some(rows) = &self.rows else {
            return self.leading;
        };
        let last = rows.iter().rev().zip((0..self.length).rev());
        self.length - last.take_while(|&(&kept, row)| kept == row).count()
    }

    /// Puts each result back on its row.
    pub fn spread(&self, results: Vec<f64>) -> Vec<f64> {
        let Some(rows) = &self.rows else {
            return results;
        };
        let mut values = vec![f64::NAN; self.length];
        for (&row, result) in rows.iter().zip(results) {
            values[row] = result;
        }
        values
    }
}
