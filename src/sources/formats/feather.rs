//! A Feather or Arrow file as record batches, in its file form or its stream form.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow_array::{Array, RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};

use super::batches::{Batches, Stream};
use super::stream::{TOO_PACKED, is_too_packed};

const DAMAGED: &str = "the Arrow file is damaged or cut short";

#[derive(Clone, Copy)]
pub enum Form {
    File,
    Stream,
}

pub fn open(path: &Path, form: Form) -> Result<Batches<'_>> {
    let reader = move || -> Result<Box<dyn RecordBatchReader>> {
        let file = File::open(path)?;
        Ok(match form {
            Form::File => Box::new(FileReader::try_new_buffered(file, None).context(DAMAGED)?),
            Form::Stream => Box::new(StreamReader::try_new_buffered(file, None).context(DAMAGED)?),
        })
    };
    let size = path.metadata()?.len();
    Batches::new(&reader()?.schema(), None, move || {
        let mut unpacked = 0_u64;
        let limited = reader()?.map(move |batch| {
            let batch = batch.context(DAMAGED)?;
            unpacked = unpacked.saturating_add(cell_bytes(&batch));
            ensure!(!is_too_packed(size, unpacked), TOO_PACKED);
            Ok(batch)
        });
        Ok(Box::new(limited) as Stream)
    })
}

/// What a batch's cells take as numbers.
fn cell_bytes(batch: &RecordBatch) -> u64 {
    let cells = batch.columns().iter().map(|column| column.len() as u64);
    let cells = cells.fold(0, u64::saturating_add);
    cells.max(batch.num_rows() as u64).saturating_mul(8)
}
