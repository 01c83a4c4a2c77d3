//! Text as a column of numbers.
//!
//! A text's code is its hash, not its place in a list. Codes therefore agree between symbols and
//! files, and a category that appears later changes no earlier value.

use std::sync::Arc;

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
        Some(&self.names[self.position(code)?].1)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.names.iter().map(|(_, name)| &**name)
    }

    /// The names of any of `lists`.
    pub fn union<'a>(lists: impl IntoIterator<Item = &'a Arc<Self>>) -> Arc<Self> {
        let mut all = Vec::from_iter(lists.into_iter().flat_map(|list| &list.names));
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        all.dedup_by_key(|(code, _)| *code);
        let names = all.into_iter().cloned().collect();
        Arc::new(Self { names })
    }

    /// Only the names behind `codes`, so that a cut of a column tells nothing of its other rows.
    pub(super) fn among(self: &Arc<Self>, codes: &[f64]) -> Arc<Self> {
        let runs = codes.chunk_by(|a, b| a.to_bits() == b.to_bits());
        let mut used = Vec::from_iter(runs.filter_map(|run| self.position(run[0])));
        used.sort_unstable();
        used.dedup();
        if used.len() == self.names.len() {
            return self.clone();
        }
        let names = used.iter().map(|&at| self.names[at].clone()).collect();
        Arc::new(Self { names })
    }

    /// A code's place among the names.
    pub(super) fn position(&self, code: f64) -> Option<usize> {
        let found = self.names.binary_search_by(|(own, _)| own.total_cmp(&code));
        found.ok()
    }
}

impl<S: Into<String>> FromIterator<S> for Categories {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let coded = |name: String| (Self::code(&name), name);
        let mut names = Vec::from_iter(names.into_iter().map(Into::into).map(coded));
        names.sort_unstable_by_key(|(code, _)| code.to_bits());
        names.dedup_by_key(|(code, _)| *code);
        Self { names }
    }
}
