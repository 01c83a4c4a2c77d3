//! What the cache keeps of a task.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Role;
use crate::nodes::lab::Product;
use crate::store::Hash;
use crate::store::results::Results;
use crate::table::{Details, Findings, Note, Scores};

const PARALLEL_ROWS: usize = 100_000;

/// What the cache keeps under a task's key: all that a run with nothing to do needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    /// The hash of the value. Absent if the task had too few rows.
    pub output: Option<Hash>,
    pub rows: usize,
    /// For a read: each symbol in the value, with the hash of its frame.
    pub symbols: Vec<(String, Hash)>,
    pub notes: Vec<Note>,
    pub scores: Scores,
    /// The figures and the curve.
    pub details: Option<Hash>,
    /// Apart from those, since they are bulky and only `show` reads them.
    pub tables: Option<Hash>,
}

type Yield = (Entry, Option<Arc<Product>>, Details);

/// Writes the objects before the entry that names them, so that a kill leaves no dangling entry.
pub(super) fn keep(
    store: &Results,
    key: Hash,
    role: Role,
    stored: bool,
    product: Option<Product>,
    findings: Findings,
) -> Result<Yield> {
    let Findings {
        notes,
        scores,
        mut details,
    } = findings;
    let mut entry = Entry {
        notes,
        scores,
        ..Entry::default()
    };
    if let Some(product) = &product {
        let hash = if stored {
            store.put_object(product)?
        } else {
            unstored_hash(product)
        };
        entry.output = Some(hash);
        if let Product::Panel(panel) = product {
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
        .get::<Entry>(key)
        .is_none_or(|known| Hash::of(&known) != Hash::of(&entry))
    {
        store.put(key, &entry)?;
    }
    Ok((entry, product.map(Arc::new), details))
}

/// A value that is not stored needs no single checksum, so a large one is hashed symbol by symbol.
fn unstored_hash(product: &Product) -> Hash {
    match product {
        Product::Panel(panel) if panel.frames.len() > 1 && panel.rows() > PARALLEL_ROWS => {
            Hash::of(
                &panel
                    .frames
                    .par_iter()
                    .map(Hash::of_large)
                    .collect::<Vec<_>>(),
            )
        }
        _ => Hash::of_large(product).0,
    }
}
