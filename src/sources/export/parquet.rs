//! Writes Parquet: dates and times in their own types, and a missing value as null.

use std::fs::File;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef, Schema};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use crate::table::{Panel, ResultTable};

pub fn write_parquet(panel: &Panel, file: File) -> Result<()> {
    write(&super::batches(panel)?, file)
}

pub fn write_table_parquet(table: &ResultTable, file: File) -> Result<()> {
    write(&[table.to_arrow()?], file)
}

fn write(batches: &[RecordBatch], file: File) -> Result<()> {
    let schema = batches[0].schema();
    // Readers are told that a dictionary is plain text, which pandas and polars compare freely.
    let plain = |field: &FieldRef| match field.data_type() {
        DataType::Dictionary(..) => (**field).clone().with_data_type(DataType::Utf8),
        _ => (**field).clone(),
    };
    let stated = Schema::new(Vec::from_iter(schema.fields().iter().map(plain)));
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .build();
    add_encoded_arrow_schema_to_metadata(&stated, &mut properties);
    let options = ArrowWriterOptions::new()
        .with_properties(properties)
        .with_skip_arrow_metadata(true);
    let written =
        ArrowWriter::try_new_with_options(file, schema, options).and_then(|mut writer| {
            batches.iter().try_for_each(|batch| writer.write(batch))?;
            writer.close()
        });
    match written {
        // Its message would give the system's error twice.
        Err(ParquetError::External(cause)) => Err(anyhow::Error::from_boxed(cause)),
        written => Ok(written.map(drop)?),
    }
}
