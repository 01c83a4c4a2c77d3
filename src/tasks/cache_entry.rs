//! What the cache keeps of a task.

use std::cell::RefCell;
use std::collections::hash_map::{Entry, HashMap};
use std::mem::swap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::handle::Value;
use super::{Output, Role};
use crate::store::Hash;
use crate::store::results::Results;
use crate::table::{
    Buffer, Curve, Details, Diagnostics, Findings, Landmarks, Note, Scores, Shape, Time,
};

/// What the cache keeps under a task's key: all that a run with nothing to do needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CacheEntry {
    /// The hash of the value. Absent if the task had too few rows.
    pub output: Option<Hash>,
    pub rows: usize,
    pub columns: usize,
    /// For a read: each symbol in the value, with the hash of its frame and the count of its rows.
    pub symbols: Vec<(String, Hash, usize)>,
    pub notes: Vec<Note>,
    pub scores: Scores,
    pub diagnostics: Diagnostics,
    pub landmarks: Landmarks,
    pub shape: Option<Box<Shape>>,
    /// The figures and the curve.
    pub details: Option<Hash>,
    /// Apart from those, since they are bulky and only `show` reads them.
    pub tables: Option<Hash>,
    pub baselines: Option<Hash>,
    /// A backtest's holdings or trades in postcard's encoding, which are read only for the best few.
    pub trading: Option<Hash>,
}

/// The parts of a curve that most backtests of a sweep share, and so are stored and loaded once.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Baselines {
    time: Buffer<Time>,
    benchmark: Buffer<f64>,
    equal_weights: Option<Buffer<f64>>,
}

impl Baselines {
    fn swap_with(&mut self, curve: &mut Curve) {
        swap(&mut self.time, &mut curve.time);
        swap(&mut self.benchmark, &mut curve.benchmark);
        swap(&mut self.equal_weights, &mut curve.evidence.equal_weights);
    }
}

impl CacheEntry {
    /// Absent if any part is missing from the store.
    pub(super) fn load_details(
        &self,
        store: &Results,
        with_tables: bool,
        loaded: &RefCell<HashMap<Hash, Baselines>>,
    ) -> Option<Details> {
        let mut details =
            (self.details).map_or(Some(Details::default()), |hash| store.get(hash))?;
        if let Some(hash) = self.tables.filter(|_| with_tables) {
            details.tables = store.get(hash)?;
        }
        if let Some((hash, curve)) = self.baselines.zip(details.curve.as_mut()) {
            let mut baselines = match loaded.borrow_mut().entry(hash) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(place) => place.insert(store.get(hash)?).clone(),
            };
            baselines.swap_with(curve);
        }
        Some(details)
    }
}

/// Writes the objects before the entry that names them, so that a kill leaves no dangling entry.
pub(super) fn keep(
    store: Option<&Results>,
    key: Hash,
    role: Role,
    stored: bool,
    value: Option<&Value>,
    findings: Findings,
) -> Result<(CacheEntry, Details)> {
    let Findings {
        notes,
        scores,
        diagnostics,
        landmarks,
        shape,
        mut details,
    } = findings;
    let mut entry = CacheEntry {
        notes,
        scores,
        diagnostics,
        landmarks,
        shape,
        ..CacheEntry::default()
    };
    if let Some(Value {
        output,
        digest: Some(digest),
    }) = value
    {
        if let Some(store) = store.filter(|store| stored && !store.has(digest.hash)) {
            store.put(digest.hash, output)?;
        }
        entry.output = Some(digest.hash);
        if let Output::Panel(panel) = &**output {
            entry.rows = panel.rows();
            entry.columns = panel.frames.first().map_or(0, |frame| frame.columns.len());
            let frames = panel
                .frames
                .iter()
                .zip(&digest.frames)
                .filter(|_| role == Role::Read);
            entry.symbols = frames
                .map(|(frame, own)| (frame.symbol.clone(), own.hash, frame.len()))
                .collect();
        }
    }
    let tables = std::mem::take(&mut details.tables);
    if let Some(trading) = details.trading.take() {
        // Storing passes over a value three times, which is slow for its many small numbers.
        let encoded = Buffer::from(postcard::to_stdvec(&trading)?);
        entry.trading = Some(put_object(store, &encoded)?);
    }
    if details != Details::default() {
        let mut own = details.clone();
        if let Some(curve) = &mut own.curve {
            let mut baselines = Baselines::default();
            baselines.swap_with(curve);
            entry.baselines = Some(put_object(store, &baselines)?);
        }
        entry.details = Some(put_object(store, &own)?);
    }
    if !tables.is_empty() {
        entry.tables = Some(put_object(store, &tables)?);
    }
    details.tables = tables;
    let is_new = |store: &&Results| {
        store
            .get::<CacheEntry>(key)
            .is_none_or(|known| Hash::of(&known) != Hash::of(&entry))
    };
    if let Some(store) = store.filter(is_new) {
        store.put(key, &entry)?;
    }
    Ok((entry, details))
}

/// Stores a value under its own hash.
fn put_object(store: Option<&Results>, value: &impl Serialize) -> Result<Hash> {
    let hash = Hash::of_large(value);
    if let Some(store) = store.filter(|store| !store.has(hash)) {
        store.put(hash, value)?;
    }
    Ok(hash)
}
