//! What the cache keeps of a task.

use anyhow::Result;

use serde::{Deserialize, Serialize};

use super::handle::Value;
use super::{Output, Role};
use crate::store::Hash;
use crate::store::results::Results;
use crate::table::{Details, Diagnostics, Findings, Landmarks, Note, Scores, Shape};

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
    if details != Details::default() {
        entry.details = Some(put_object(store, &details)?);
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
