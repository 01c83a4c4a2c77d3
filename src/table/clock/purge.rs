//! Purging: a label may be learnt from only once its outcome is known.

use crate::table::{Frame, Target, Time};

/// Whether the outcome of a row's label is known by `limit`.
pub fn is_settled(target: &Target, row: usize, limit: Time) -> bool {
    target.resolved[row] <= limit as f64
}

/// The labels, missing where a row is hidden or its outcome is known only after `limit`.
pub fn purge(labels: &Frame, limit: Time) -> Frame {
    let purged = |target: Target| {
        let kept = |&row: &usize| is_settled(&target, row, limit) && !labels.is_hidden(row);
        let rows = Vec::from_iter((0..labels.len()).map(|row| Some(row).filter(kept)));
        target.into_columns().map(|column| column.gather(&rows))
    };
    // Built anew, so that no trace of a purged label is left, not even in the count of warm-up rows.
    labels.with_columns(Target::all(labels).into_iter().flat_map(purged).collect())
}
