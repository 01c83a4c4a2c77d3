//! What a run passed over, so that one symbol's junk does not stop the rest.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LeftOut {
    pub node: String,
    /// The file or the symbol. Absent for a fold of all symbols.
    pub name: Option<String>,
    #[serde(flatten)]
    pub reason: Omission,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "reason", content = "detail", rename_all = "snake_case")]
pub enum Omission {
    /// A file that cannot be read, with the cause.
    Unreadable(String),
    /// A symbol with no rows between `start` and `end`.
    NoRows,
    /// A symbol with too few bars for one fold, and how many it has.
    TooShort(usize),
    /// A fold, by its number, in which there was nothing to learn from.
    Fold(usize),
}
