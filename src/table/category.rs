//! Text as a column of numbers.
//!
//! A text's code is its hash, not its place in a list. Codes therefore agree between symbols and
//! files, and a category that appears later changes no earlier value.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

/// The names behind one frame's codes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Categories {
    /// By rising code.
    names: Vec<(f64, String)>,
}

impl Categories {
    /// A whole number that a double holds exactly.
    pub fn code(name: &str) -> f64 {
        (XxHash3_64::oneshot(name.as_bytes()) >> 11) as f64
    }

    pub fn name(&self, code: f64) -> Option<&str> {
        let position = self.names.binary_search_by(|(own, _)| own.total_cmp(&code));
        Some(&self.names[position.ok()?].1)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|(_, name)| &**name)
    }
}

impl<S: Into<String>> FromIterator<S> for Categories {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let coded = |name: String| (Self::code(&name), name);
        let mut names = Vec::from_iter(names.into_iter().map(Into::into).map(coded));
        names.sort_by(|a, b| a.0.total_cmp(&b.0));
        names.dedup();
        Self { names }
    }
}
