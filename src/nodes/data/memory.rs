//! A table that a program hands to the engine, to stand in for a node's files.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::{Array, ArrayRef, RecordBatch, make_array};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rayon::prelude::*;

use crate::nodes::Part;
use crate::sources::read::symbol_of_file;
use crate::store::Hash;

#[derive(Debug)]
pub struct MemoryTable {
    pub batches: Vec<RecordBatch>,
    pub hash: Hash,
}

impl MemoryTable {
    /// The one part of the node called `name`.
    pub fn whole(name: &str, batches: Vec<RecordBatch>) -> Result<Part> {
        Ok(Part {
            name: name.to_owned(),
            table: Some(Arc::new(Self::new(batches)?)),
            ..Part::default()
        })
    }

    /// A part for each symbol, in order. Like a file that a glob matches, one that cannot be read
    /// is left out.
    pub fn by_symbol(name: &str, mut tables: Vec<(String, Vec<RecordBatch>)>) -> Result<Vec<Part>> {
        ensure!(!tables.is_empty(), "it has no symbols");
        tables.sort_by(|a, b| a.0.cmp(&b.0));
        let part = |(symbol, batches): (String, _)| {
            // A symbol such as `BTC/USD` is no file's stem, but a partition folder can hold it.
            let file = match symbol_of_file(&symbol) == symbol {
                true => symbol.clone(),
                false => format!(
                    "symbol={}/{name}",
                    utf8_percent_encode(&symbol, NON_ALPHANUMERIC)
                ),
            };
            Ok(Part {
                is_optional: true,
                ..Self::whole(&file, batches).context(symbol)?
            })
        };
        tables.into_par_iter().map(part).collect()
    }

    fn new(batches: Vec<RecordBatch>) -> Result<Self> {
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
