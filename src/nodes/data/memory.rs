//! A table that a program hands to the engine, to stand in for a node's files.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use arrow_array::{Array, ArrayRef, RecordBatch, make_array};
use rayon::prelude::*;

use crate::store::Hash;

#[derive(Debug)]
pub struct MemoryTable {
    pub batches: Vec<RecordBatch>,
    pub hash: Hash,
}

impl MemoryTable {
    pub fn new(batches: Vec<RecordBatch>) -> Result<Self> {
        ensure!(!batches.is_empty(), "it has no batches");
        let schema = batches[0].schema();
        ensure!(
            batches
                .iter()
                .all(|batch| batch.schema().fields() == schema.fields()),
            "its batches have different columns"
        );
        // Sorted, since a map's own order varies. A writer's metadata can say what a column means.
        let fields = schema.fields().iter().map(|field| {
            let metadata = BTreeMap::from_iter(field.metadata().iter());
            (field.name(), field.data_type().to_string(), metadata)
        });
        let described = (
            Vec::from_iter(fields),
            BTreeMap::from_iter(schema.metadata().iter()),
        );
        let columns = batches.par_iter().flat_map(|batch| batch.columns());
        let hash = Hash::of(&(described, columns.map(content).collect::<Vec<_>>()));
        Ok(Self { batches, hash })
    }
}

/// Covers at least every value. A slice of text may also cover bytes beside it, which can only
/// cause a needless read.
fn content(array: &ArrayRef) -> Hash {
    let data = array.to_data();
    let nulls = array
        .nulls()
        .map(|nulls| (nulls.offset(), Hash::of_bytes(nulls.buffer())));
    let buffers = Vec::from_iter(data.buffers().iter().map(|buffer| Hash::of_bytes(buffer)));
    let children = data
        .child_data()
        .iter()
        .map(|child| content(&make_array(child.clone())));
    Hash::of(&(
        data.offset(),
        data.len(),
        nulls,
        buffers,
        Vec::from_iter(children),
    ))
}
