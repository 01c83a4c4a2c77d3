//! What the cache keeps of a task.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Output, Role};
use crate::store::Hash;
use crate::store::results::Results;
use crate::table::{Details, Diagnostics, Findings, Note, Scores};

const PARALLEL_ROWS: usize = 100_000;

/// What the cache keeps under a task's key: all that a run with nothing to do needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CacheEntry {
    /// The hash of the value. Absent if the task had too few rows.
    pub output: Option<Hash>,
    pub rows: usize,
    /// For a read: each symbol in the value, with the hash of its frame.
    pub symbols: Vec<(String, Hash)>,
    pub notes: Vec<Note>,
    pub scores: Scores,
    pub diagnostics: Diagnostics,
    /// The figures and the curve.
    pub details: Option<Hash>,
    /// Apart from those, since they are bulky and only `show` reads them.
    pub tables: Option<Hash>,
}

type Yield = (CacheEntry, Option<Arc<Output>>, Details);

/// Writes the objects before the entry that names them, so that a kill leaves no dangling entry.
pub(super) fn keep(
    store: &Results,
    key: Hash,
    role: Role,
    stored: bool,
    output: Option<Output>,
    findings: Findings,
) -> Result<Yield> {
    let Findings {
        notes,
        scores,
        diagnostics,
        mut details,
    } = findings;
    let mut entry = CacheEntry {
        notes,
        scores,
        diagnostics,
        ..CacheEntry::default()
    };
    if let Some(output) = &output {
        let hash = if stored {
            store.put_object(output)?
        } else {
            unstored_hash(output)
        };
        entry.output = Some(hash);
        if let Output::Panel(panel) = output {
            entry.rows = panel.rows();
            let own_hash = |frame| {
                if panel.frames.len() == 1 {
                    hash
                } else {
                    Hash::of_large(frame).0
                }
            };
            let read = panel.frames.iter().filter(|_| role == Role::Read);
            entry.symbols = read
                .map(|frame| (frame.symbol.clone(), own_hash(frame)))
                .collect();
        }
    }
    let tables = std::mem::take(&mut details.tables);
    if details != Details::default() {
        entry.details = Some(store.put_object(&details)?);
    }
    if !tables.is_empty() {
        entry.tables = Some(store.put_object(&tables)?);
    }
    details.tables = tables;
    if store
        .get::<CacheEntry>(key)
        .is_none_or(|known| Hash::of(&known) != Hash::of(&entry))
    {
        store.put(key, &entry)?;
    }
    Ok((entry, output.map(Arc::new), details))
}

/// A value that is not stored needs no single checksum, so a large one is hashed symbol by symbol.
fn unstored_hash(output: &Output) -> Hash {
    match output {
        Output::Panel(panel) if panel.frames.len() > 1 && panel.rows() > PARALLEL_ROWS => Hash::of(
            &panel
                .frames
                .par_iter()
                .map(Hash::of_large)
                .collect::<Vec<_>>(),
        ),
        _ => Hash::of_large(output).0,
    }
}
