//! Rows that say when they were published, as the series that a reader of the time would have kept.

use crate::table::{Column, Findings, Frame, Time};

/// The rows in the order of publication, without those that a later period's row came before.
/// A restatement follows the row that it restates, and keeps that row's figures where it has none.
pub fn latest_figures(frame: &Frame, findings: &mut Findings) -> Frame {
    let (time, known) = (&frame.index.time, &frame.index.known);
    let mut rows = Vec::from_iter(0..frame.len());
    rows.sort_by_key(|&row| (known[row], time[row]));
    let mut newest = Time::MIN;
    rows.retain(|&row| {
        newest = newest.max(time[row]);
        time[row] == newest
    });
    findings.count(
        frame.len() - rows.len(),
        "rows published after those of a later period are never the latest, and are left out: {n}",
    );
    let restated = |column: &Column| {
        let mut values = column.values.take(&rows).to_vec();
        for place in 1..rows.len() {
            if values[place].is_nan() && time[rows[place]] == time[rows[place - 1]] {
                values[place] = values[place - 1];
            }
        }
        column.with_values(values)
    };
    let columns = frame.columns.iter().map(restated).collect();
    Frame::new(frame.symbol.clone(), frame.index.take(&rows), columns)
}
