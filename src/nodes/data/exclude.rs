//! The symbols and files that `exclude` names.

use std::path::Path;

use anyhow::{Result, ensure};
use glob::Pattern;

use crate::nodes::Part;
use crate::nodes::params::Many;
use crate::sources::formats::stem;

/// Each entry as written, and as a glob if it is one.
pub struct Exclude<'a>(Vec<(&'a str, Option<Pattern>)>);

impl<'a> Exclude<'a> {
    pub fn new(entries: &'a Option<Many<String>>) -> Self {
        let entries = entries.as_deref().unwrap_or_default().iter();
        let entry = |text: &'a String| {
            let text = text.trim_start_matches("./");
            let glob = text
                .contains(['*', '?', '['])
                .then(|| Pattern::new(text).ok());
            (text, glob.flatten())
        };
        Self(entries.map(entry).collect())
    }

    pub fn has_symbol(&self, symbol: &str) -> bool {
        self.0.iter().any(|entry| matches(entry, symbol))
    }

    /// A file goes by its stem, its name, or its name after any number of its folders. A glob with
    /// no dot or slash is for symbols alone, so `A*` does not take a file `ALL.csv` of many.
    fn has_file(&self, file: &Path) -> bool {
        let parts = Vec::from_iter(file.iter().map(|part| part.to_string_lossy()));
        let tails = Vec::from_iter((0..parts.len()).rev().map(|first| parts[first..].join("/")));
        self.0.iter().any(|entry| {
            let is_path = entry.0.contains(['.', '/']);
            let depth = entry.0.matches('/').count();
            tails.first().is_some_and(|name| entry.0 == stem(name))
                || is_path && tails.get(depth).is_some_and(|tail| matches(entry, tail))
        })
    }

    pub fn symbols(&self, mut symbols: Vec<String>) -> Result<Vec<String>> {
        let had_some = !symbols.is_empty();
        symbols.retain(|symbol| !self.has_symbol(symbol));
        ensure!(
            !(had_some && symbols.is_empty()),
            "`exclude` leaves no symbol"
        );
        Ok(symbols)
    }

    /// The parts that are left. The others are never opened.
    pub fn parts(&self, mut parts: Vec<Part>) -> Result<Vec<Part>> {
        if !self.0.is_empty() {
            parts.retain(|part| !part.file.as_ref().is_some_and(|file| self.has_file(file)));
            ensure!(!parts.is_empty(), "`exclude` leaves no file");
        }
        Ok(parts)
    }
}

fn matches((text, glob): &(&str, Option<Pattern>), name: &str) -> bool {
    *text == name || glob.as_ref().is_some_and(|glob| glob.matches(name))
}
