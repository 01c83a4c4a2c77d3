//! The symbols and files that `symbols` and `exclude` leave.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use glob::Pattern;

use crate::nodes::Part;
use crate::nodes::params::{Many, suggest};
use crate::sources::formats::{excerpt, stem};
use crate::table::Findings;

#[derive(Default)]
pub struct Choice<'a> {
    /// Absent if all are wanted.
    wanted: Option<HashSet<&'a str>>,
    excluded: Vec<Entry<'a>>,
}

/// One entry of `exclude`.
struct Entry<'a> {
    text: &'a str,
    glob: Option<Pattern>,
    has_matched: bool,
}

impl<'a> Choice<'a> {
    pub fn new(symbols: Option<&'a Many<String>>, exclude: Option<&'a Many<String>>) -> Self {
        let entry = |text: &'a String| {
            let text = text.trim_start_matches("./");
            Entry {
                text,
                glob: Pattern::new(text)
                    .ok()
                    .filter(|_| text.contains(['*', '?', '['])),
                has_matched: false,
            }
        };
        Self {
            wanted: symbols.map(|all| all.iter().map(String::as_str).collect()),
            excluded: exclude
                .into_iter()
                .flat_map(|all| all.iter().map(entry))
                .collect(),
        }
    }

    /// Whether only some symbols are wanted. Each part's are then listed first, so that the rest
    /// are neither judged nor stored, and a change of symbols reads only the parts that it concerns.
    pub fn is_partial(&self) -> bool {
        self.wanted.is_some() || !self.excluded.is_empty()
    }

    /// Whether symbols are chosen by naming the unwanted ones alone.
    pub fn only_excludes(&self) -> bool {
        self.wanted.is_none() && !self.excluded.is_empty()
    }

    pub fn takes(&self, symbol: &str) -> bool {
        !self.excludes(symbol) && self.wanted.as_ref().is_none_or(|all| all.contains(symbol))
    }

    fn excludes(&self, symbol: &str) -> bool {
        self.excluded.iter().any(|entry| entry.matches(symbol))
    }

    /// The parts that are left. The others are never opened.
    pub fn parts(&mut self, mut parts: Vec<Part>) -> Result<Vec<Part>> {
        parts.retain(|part| {
            let is_named =
                |entry: &Entry| part.file.as_ref().is_some_and(|f| entry.matches_file(f));
            !self.note_matches(is_named)
        });
        ensure!(!parts.is_empty(), "`exclude` leaves no file");
        Ok(parts)
    }

    /// Those of the symbols `found` that are left. It follows [`Self::parts`].
    pub fn symbols(
        &mut self,
        mut found: Vec<String>,
        findings: &mut Findings,
    ) -> Result<Vec<String>> {
        let had_some = !found.is_empty();
        found.retain(|symbol| !self.note_matches(|entry| entry.matches(symbol)));
        ensure!(
            !(had_some && found.is_empty()),
            "`exclude` leaves no symbol"
        );
        let similar = |name: &str| suggest(name, found.iter().map(String::as_str));
        let present: HashSet<&str> = found.iter().map(String::as_str).collect();
        let wanted = self.wanted.iter().flatten();
        if let Some(absent) = wanted
            .filter(|s| !present.contains(*s) && !self.excludes(s))
            .min()
        {
            let all = || format!("there are {}", excerpt(&found.join(", "), 200));
            bail!(
                "there is no symbol `{absent}`; {}",
                similar(absent).unwrap_or_else(all)
            );
        }
        let mut idle = self.excluded.iter().filter(|entry| !entry.has_matched);
        if let Some(first) = idle.next() {
            let names = idle.fold(first.text.to_owned(), |all, entry| {
                all + "`, `" + entry.text
            });
            let help = similar(first.text).map_or(String::new(), |help| format!("; {help}"));
            let names = excerpt(&names, 200);
            findings.warn(format!(
                "in `exclude`, no symbol or file matches `{names}`{help}"
            ));
        }
        found.retain(|symbol| self.takes(symbol));
        Ok(found)
    }

    /// Whether any entry of `exclude` matches.
    fn note_matches(&mut self, matches: impl Fn(&Entry) -> bool) -> bool {
        let matching = self.excluded.iter_mut().filter(|entry| matches(entry));
        matching.fold(false, |_, entry| {
            entry.has_matched = true;
            true
        })
    }
}

impl Entry<'_> {
    fn matches(&self, name: &str) -> bool {
        self.text == name || self.glob.as_ref().is_some_and(|glob| glob.matches(name))
    }

    /// A file goes by its stem, its name, or its name after any number of its folders. A glob with
    /// no dot or slash is for symbols alone, so `A*` does not take a file `ALL.csv` of many.
    fn matches_file(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let tail = || {
            let parts = file.iter().rev().take(1 + self.text.matches('/').count());
            let mut parts = Vec::from_iter(parts.map(|part| part.to_string_lossy()));
            parts.reverse();
            parts.join("/")
        };
        self.text == stem(&name) || self.text.contains(['.', '/']) && self.matches(&tail())
    }
}
