//! A Parquet file as record batches.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow_schema::Schema;
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::ParquetMetaData;

use super::batches::{Batches, Stream, block_rows};
use super::stream::{TOO_PACKED, is_too_packed};

const DAMAGED: &str = "the Parquet file is damaged or cut short, or holds a type that is not read";

pub fn open(path: &Path) -> Result<Batches<'_>> {
    let file = File::open(path)?;
    let about = ArrowReaderMetadata::load(&file, Default::default()).context(DAMAGED)?;
    check_sizes(about.metadata(), file.metadata()?.len())?;
    let (schema, written) = (about.schema().clone(), written_schema(about.metadata()));
    let rows = block_rows(schema.fields().len());
    Batches::new(&schema, written.as_ref(), move || {
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.try_clone()?, about.clone());
        let batches = builder.with_batch_size(rows).build()?;
        Ok(Box::new(batches.map(|batch| batch.context(DAMAGED))) as Stream)
    })
}

fn check_sizes(metadata: &ParquetMetaData, size: u64) -> Result<()> {
    let mut unpacked = 0_u64;
    for group in metadata.row_groups() {
        for chunk in group.columns() {
            let (start, length) = (chunk.data_page_offset(), chunk.compressed_size());
            let start = chunk.dictionary_page_offset().unwrap_or(start);
            ensure!(start >= 0 && length >= 0, DAMAGED);
            let values = group.num_rows().saturating_mul(8);
            unpacked = unpacked.saturating_add(chunk.uncompressed_size().max(values) as u64);
        }
    }
    ensure!(!is_too_packed(size, unpacked), TOO_PACKED);
    Ok(())
}

/// The reader forgets the zone of a column that was stored in another unit than the writer's,
/// as one of seconds always is.
fn written_schema(metadata: &ParquetMetaData) -> Option<Schema> {
    let mut notes = metadata.file_metadata().key_value_metadata()?.iter();
    let note = notes.find(|note| note.key == ARROW_SCHEMA_META_KEY)?;
    let bytes = BASE64_STANDARD.decode(note.value.as_ref()?).ok()?;
    arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok()
}
