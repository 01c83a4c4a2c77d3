//! Gives each price series a number that outlasts its name, its new bars and its revisions.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

/// The numbers of some series, rising.
pub type SeriesSet = Vec<u32>;

pub fn set_of(numbers: impl Iterator<Item = u32>) -> SeriesSet {
    let mut set = Vec::from_iter(numbers);
    set.sort_unstable();
    set.dedup();
    set
}

/// A line of the log. A later one with the same number adds a name or landmarks.
#[derive(Serialize, Deserialize)]
pub struct Series {
    number: u32,
    symbol: String,
    landmarks: Vec<u64>,
}

#[derive(Default)]
pub struct Catalog {
    by_landmark: HashMap<u64, u32>,
    by_symbol: HashMap<String, BTreeSet<u32>>,
    /// The series that have landmarks.
    marked: HashSet<u32>,
    highest: u32,
}

impl Catalog {
    pub fn insert(&mut self, series: &Series) {
        self.reserve(series.number);
        let named = self.by_symbol.entry(series.symbol.clone()).or_default();
        named.insert(series.number);
        for &landmark in &series.landmarks {
            self.by_landmark.entry(landmark).or_insert(series.number);
        }
        if !series.landmarks.is_empty() {
            self.marked.insert(series.number);
        }
    }

    pub fn reserve(&mut self, number: u32) {
        self.highest = self.highest.max(number);
    }

    /// The series that share a landmark with this one. The name decides only where one of the two
    /// has no landmarks.
    pub fn find(&self, symbol: &str, landmarks: &[u64]) -> SeriesSet {
        let marked = landmarks.iter().filter_map(|at| self.by_landmark.get(at));
        let named = self.by_symbol.get(symbol).into_iter().flatten();
        let named = named.filter(|number| landmarks.is_empty() || !self.marked.contains(number));
        set_of(marked.chain(named).copied())
    }

    /// The number of a series, and a line if the log needs one to recognise it later on.
    pub fn admit(&mut self, symbol: &str, landmarks: &[u64]) -> (u32, Option<Series>) {
        let found = self.find(symbol, landmarks);
        let number = *found.first().unwrap_or(&self.highest.saturating_add(1));
        let mut unknown = landmarks.to_vec();
        unknown.retain(|landmark| !self.by_landmark.contains_key(landmark));
        let has_moved_on = 3 * unknown.len() > 2 * landmarks.len();
        let named = self.by_symbol.get(symbol);
        let is_named = named.is_some_and(|named| named.contains(&number));
        let line = (has_moved_on || !is_named).then(|| Series {
            number,
            symbol: symbol.to_owned(),
            landmarks: unknown,
        });
        line.iter().for_each(|series| self.insert(series));
        (number, line)
    }

    /// Every name that a `wanted` series has had.
    pub fn symbols(&self, wanted: impl Fn(u32) -> bool) -> impl Iterator<Item = &str> {
        let named = self.by_symbol.iter();
        named
            .filter(move |(_, numbers)| numbers.iter().any(|&number| wanted(number)))
            .map(|(symbol, _)| symbol.as_str())
    }

    /// Every series that has had one of these names.
    pub fn numbers(&self, symbols: &BTreeSet<&str>) -> HashSet<u32> {
        let named = symbols.iter().filter_map(|&name| self.by_symbol.get(name));
        named.flatten().copied().collect()
    }
}
