//! Purging: a label may be learnt from only once its outcome is known.

use crate::table::{Buffer, Frame, Target, Time, Tradable};

/// Whether the outcome of a row's label is known by `limit`.
pub fn is_settled(target: &Target, row: usize, limit: Time) -> bool {
    target.resolved[row] <= limit as f64
}

/// The labels, missing where a row is hidden or its outcome is known only after `limit`.
pub fn purge(labels: &Frame, limit: Time) -> Frame {
    let purged = |target: Target| {
        let kept = |row: usize| is_settled(&target, row, limit) && !labels.is_hidden(row);
        let kept = Vec::from_iter((0..labels.len()).map(kept));
        let blanked = |values: &[f64], kept: &[bool]| -> Buffer<f64> {
            let value = |(&value, &kept): (&f64, &bool)| if kept { value } else { f64::NAN };
            values.iter().zip(kept).map(value).collect()
        };
        let tradable = target.tradable.as_ref().map(|trade| {
            let ended = |row: usize| kept[row] && trade.resolved[row] <= limit as f64;
            let ended = Vec::from_iter((0..labels.len()).map(ended));
            Tradable {
                change: blanked(&trade.change, &ended),
                resolved: blanked(&trade.resolved, &ended),
            }
        });
        let purged = Target {
            label: blanked(&target.label, &kept),
            resolved: blanked(&target.resolved, &kept),
            forward_return: blanked(&target.forward_return, &kept),
            tradable,
            ..target
        };
        purged.into_columns()
    };
    // Built anew, so that no trace of a purged label is left, not even in the count of warm-up rows.
    labels.with_columns(Target::all(labels).into_iter().flat_map(purged).collect())
}
