//! Which rows a task may see: folds, cuts, joins and purging, as pure functions of panels.
//!
//! Everything here goes by the time at which a row became known, never by its stamp.

mod cut;
mod folds;
mod gather;
mod join;
mod probes;

pub use cut::{Cut, align_labels};
pub use folds::{Fold, weight};
pub use gather::{concatenate, on_test_rows, overlay, qualified, unify};
pub use join::{Joined, join, warn_of_late_joins};
pub use probes::{LaterRows, outside_training_range, shuffle_column};
