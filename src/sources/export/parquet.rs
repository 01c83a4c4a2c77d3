//! Writes Parquet: dates and times in their own types, and a missing value as null.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::Type;

use super::{class_name, shared_names};
use crate::table::time::DAY;
use crate::table::{Cell, Clock, Panel, ResultTable};

type Group<'a> = SerializedRowGroupWriter<'a, File>;

#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Time(Clock),
    Number,
    Text,
}

pub fn write_parquet(panel: &Panel, file: File) -> Result<()> {
    shared_names(panel)?;
    let frames = &panel.frames;
    let clock = frames.first().map_or(Clock::Date, |f| f.index.clock);
    // A timestamp column holds neither offsets nor a mixture of clocks.
    let mut indexes = frames.iter().map(|frame| &frame.index);
    let time = match indexes.all(|index| index.clock == clock && index.offsets.is_none()) {
        true => Stored::Time(clock),
        false => Stored::Text,
    };
    let mut fields = vec![("time", time), ("symbol", Stored::Text)];
    for column in frames.iter().take(1).flat_map(|frame| frame.shown()) {
        let stored = column.classes().map_or(Stored::Number, |_| Stored::Text);
        fields.push((&column.name, stored));
    }
    let mut writer = open(&fields, file)?;
    for frame in frames.iter().filter(|frame| !frame.is_empty()) {
        let mut group = writer.next_row_group()?;
        let (stamps, rows) = (frame.index.time.iter(), 0..frame.len());
        match time {
            Stored::Time(Clock::Date) => {
                put::<Int32Type>(&mut group, stamps.map(|time| Some((time / DAY) as i32)))?
            }
            Stored::Time(_) => put::<Int64Type>(&mut group, stamps.map(|&time| Some(time)))?,
            _ => {
                let texts = rows.clone().map(|row| text(&frame.index.format(row)));
                put::<ByteArrayType>(&mut group, texts)?
            }
        }
        let symbol = text(&frame.symbol);
        put::<ByteArrayType>(&mut group, rows.map(|_| symbol.clone()))?;
        for column in frame.shown() {
            let values = column.values.iter().copied();
            match column.classes() {
                Some(classes) => {
                    let names = values.map(|value| class_name(classes, value).and_then(text));
                    put::<ByteArrayType>(&mut group, names)?
                }
                None => put::<DoubleType>(&mut group, values.map(present))?,
            }
        }
        group.close()?;
    }
    writer.close()?;
    Ok(())
}

/// A column that holds any text is a column of text.
pub fn write_table_parquet(table: &ResultTable, file: File) -> Result<()> {
    let cells = |column: usize| table.rows.iter().map(move |row| &row[column]);
    let stored = |column| match cells(column).all(|cell| matches!(cell, Cell::Number(_))) {
        true => Stored::Number,
        false => Stored::Text,
    };
    let names = table.columns.iter().map(String::as_str);
    let fields: Vec<_> = names.zip((0..table.columns.len()).map(stored)).collect();
    let mut writer = open(&fields, file)?;
    let mut group = writer.next_row_group()?;
    for (column, &(_, stored)) in fields.iter().enumerate() {
        if stored == Stored::Number {
            let numbers = cells(column).map(|cell| match cell {
                Cell::Number(number) => present(*number),
                _ => None,
            });
            put::<DoubleType>(&mut group, numbers)?;
        } else {
            let texts = cells(column).map(|cell| match cell {
                Cell::Number(number) => text(&present(*number)?.to_string()),
                Cell::Text(written) => text(written),
                Cell::Time {
                    time,
                    clock,
                    offset,
                } => text(&clock.format(*time, *offset)),
            });
            put::<ByteArrayType>(&mut group, texts)?;
        }
    }
    group.close()?;
    writer.close()?;
    Ok(())
}

fn open(fields: &[(&str, Stored)], file: File) -> Result<SerializedFileWriter<File>> {
    let field = |&(name, stored): &(&str, Stored)| {
        let (physical, logical) = match stored {
            Stored::Time(Clock::Date) => (Physical::INT32, Some(LogicalType::Date)),
            Stored::Time(clock) => {
                let stamp = LogicalType::timestamp(clock == Clock::Zoned, TimeUnit::MICROS);
                (Physical::INT64, Some(stamp))
            }
            Stored::Number => (Physical::DOUBLE, None),
            Stored::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
        Ok(Arc::new(
            field.with_repetition(Repetition::OPTIONAL).build()?,
        ))
    };
    let fields = fields.iter().map(field).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("schema").with_fields(fields);
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
    let (schema, properties) = (Arc::new(schema.build()?), Arc::new(properties.build()));
    Ok(SerializedFileWriter::new(file, schema, properties)?)
}

fn put<T: DataType>(group: &mut Group, cells: impl Iterator<Item = Option<T::T>>) -> Result<()> {
    let (mut values, mut present) = (Vec::new(), Vec::new());
    for cell in cells {
        present.push(i16::from(cell.is_some()));
        values.extend(cell);
    }
    let mut column = group.next_column()?.context("a column too many")?;
    let writer = column.typed::<T>();
    writer.write_batch(&values, Some(&present), None)?;
    Ok(column.close()?)
}

fn present(number: f64) -> Option<f64> {
    (!number.is_nan()).then_some(number)
}

fn text(text: &str) -> Option<ByteArray> {
    Some(text.into())
}
