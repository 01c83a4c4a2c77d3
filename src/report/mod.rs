//! Views of results: terminal, HTML, CSV and JSON. Each is drawn from one [`Comparison`].

mod comparison;
mod difference;
pub mod export;
mod factors;
pub mod graph;
pub mod html;
pub mod json;
mod leaderboard;
mod scores;
pub mod spreadsheet;
pub mod terminal;
pub mod text;

pub use comparison::Edit;
pub use comparison::{
    Baseline, Choice, ComparedRun, Comparison, LeaderboardRow, Luck, Period, Replayed, Standing,
    Tests, Trials, Verdict,
};
pub(crate) use comparison::{best_first, edits};
pub use difference::{ChangedParameter, Difference, MovedScore};
