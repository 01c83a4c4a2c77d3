//! A Parquet file's flat columns as rows, decoded a batch at a time.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;
use serde_json::Value as Json;

use super::blocks::{Block, Record, Table, Visit};
use super::stream::{TOO_PACKED, is_too_packed};
use crate::sources::cells::{self, Cell, Stamp, Value};
use crate::table::time::DAY;

const BATCH_CELLS: usize = 16_384;

pub struct Parquet {
    reader: SerializedFileReader<File>,
    fields: Vec<Field>,
}

struct Field {
    position: usize,
    column: ColumnDescPtr,
    /// Parquet holds instants in UTC; pandas notes the zone beside them.
    zone: Option<TimeZone>,
}

impl Parquet {
    pub fn open(file: File) -> Result<Self> {
        let size = file.metadata()?.len();
        let reader = SerializedFileReader::new(file)?;
        let mut unpacked = 0_u64;
        for group in reader.metadata().row_groups() {
            for chunk in group.columns() {
                let (start, length) = (chunk.data_page_offset(), chunk.compressed_size());
                let start = chunk.dictionary_page_offset().unwrap_or(start);
                ensure!(start >= 0 && length >= 0, "the Parquet file is damaged");
                let values = group.num_rows().saturating_mul(8);
                unpacked = unpacked.saturating_add(chunk.uncompressed_size().max(values) as u64);
            }
        }
        ensure!(!is_too_packed(size, unpacked), TOO_PACKED);
        let about = reader.metadata().file_metadata();
        let mut notes = about.key_value_metadata().into_iter().flatten();
        let pandas = notes.find(|note| note.key == "pandas");
        let pandas = pandas.and_then(|note| serde_json::from_str(note.value.as_ref()?).ok());
        let pandas: Json = pandas.unwrap_or_default();
        let zone = |name: &str| {
            let mut columns = pandas["columns"].as_array()?.iter();
            let column = columns.find(|column| column["field_name"] == name)?;
            cells::zone(column["metadata"]["timezone"].as_str()?).ok()
        };
        let columns = about.schema_descr().columns().iter().enumerate();
        let flat = columns.filter(|(_, column)| column.max_rep_level() == 0);
        let field = |(position, column): (usize, &ColumnDescPtr)| Field {
            position,
            column: column.clone(),
            zone: zone(column.name()),
        };
        let fields = flat.map(field).collect();
        Ok(Self { reader, fields })
    }
}

impl Table for Parquet {
    fn has_typed_columns(&self) -> bool {
        true
    }

    fn blocks(&mut self, each: Visit<Box<dyn Block>>) -> Result<()> {
        let names = self.fields.iter().map(|field| match field.column.name() {
            name if name.starts_with("__index_level_") => "",
            name => name,
        });
        if !each(Box::new(Arc::new(vec![Record::header(names)])))? {
            return Ok(());
        }
        let batch = (BATCH_CELLS / self.fields.len().max(1)).max(16);
        let mut done = 0;
        for group in 0..self.reader.num_row_groups() {
            let group = self.reader.get_row_group(group)?;
            let open = |field: &Field| group.get_column_reader(field.position);
            let mut readers: Vec<_> = self.fields.iter().map(open).collect::<Result<_, _>>()?;
            let end = done + usize::try_from(group.metadata().num_rows())?;
            while done < end && !readers.is_empty() {
                let record = |row| Record {
                    line: row + 1,
                    values: Vec::with_capacity(readers.len()),
                };
                let mut records: Vec<_> = (done..end.min(done + batch)).map(record).collect();
                for (field, reader) in self.fields.iter().zip(&mut readers) {
                    field.append(reader, &mut records)?;
                }
                done += records.len();
                if !each(Box::new(Arc::new(records)))? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

impl Field {
    fn append(&self, reader: &mut ColumnReader, to: &mut [Record]) -> Result<()> {
        use ColumnReader::*;
        match reader {
            BoolColumnReader(r) => self.decode(r, to, |&truth| Value::Integer(truth.into())),
            Int32ColumnReader(r) => self.decode(r, to, |&whole| self.integer(whole.into())),
            Int64ColumnReader(r) => self.decode(r, to, |&whole| self.integer(whole)),
            Int96ColumnReader(r) => self.decode(r, to, |t| self.stamp(t.to_micros(), false)),
            FloatColumnReader(r) => self.decode(r, to, |&number| Value::Number(number.into())),
            DoubleColumnReader(r) => self.decode(r, to, |&number| Value::Number(number)),
            ByteArrayColumnReader(r) => self.decode(r, to, |bytes| self.bytes(bytes.data())),
            FixedLenByteArrayColumnReader(r) => self.decode(r, to, |b| self.bytes(b.data())),
        }
    }

    fn decode<T: DataType>(
        &self,
        reader: &mut ColumnReaderImpl<T>,
        records: &mut [Record],
        convert: impl Fn(&T::T) -> Value,
    ) -> Result<()> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        let read = reader.read_records(records.len(), Some(&mut levels), None, &mut values)?;
        if read.0 != records.len() {
            bail!("column `{}` ends before the others", self.column.name());
        }
        let mut values = values.iter();
        for (row, record) in records.iter_mut().enumerate() {
            let null = levels
                .get(row)
                .is_some_and(|&level| level < self.column.max_def_level());
            let value = if null { None } else { values.next() };
            record.values.push(value.map_or(Value::Empty, &convert));
        }
        Ok(())
    }

    fn integer(&self, whole: i64) -> Value {
        let micros = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => whole.saturating_mul(1000),
            TimeUnit::MICROS => whole,
            TimeUnit::NANOS => whole.div_euclid(1000),
        };
        match (self.column.logical_type_ref(), self.column.converted_type()) {
            (Some(LogicalType::Timestamp(t)), _) => {
                self.stamp(micros(&t.unit), t.is_adjusted_to_u_t_c)
            }
            (Some(LogicalType::Time(t)), _) => Value::Number(micros(&t.unit) as f64 / DAY as f64),
            (_, ConvertedType::TIMESTAMP_MILLIS) => self.stamp(micros(&TimeUnit::MILLIS), true),
            (_, ConvertedType::TIMESTAMP_MICROS) => self.stamp(whole, true),
            (_, ConvertedType::DATE) => self.stamp(whole.saturating_mul(DAY), false),
            (_, ConvertedType::DECIMAL) => self.decimal(whole.into()),
            (_, ConvertedType::UINT_32) => Value::Integer((whole as u32).into()),
            _ => Value::Integer(whole),
        }
    }

    fn bytes(&self, bytes: &[u8]) -> Value {
        match (self.column.converted_type(), bytes) {
            (ConvertedType::DECIMAL, [first, rest @ ..]) if rest.len() < 16 => {
                let append = |whole: i128, &byte| whole << 8 | i128::from(byte);
                self.decimal(rest.iter().fold((*first as i8).into(), append))
            }
            _ => Cell::from_text(bytes).to_value(),
        }
    }

    fn decimal(&self, digits: i128) -> Value {
        let exact = format!("{digits}e{}", -self.column.type_scale());
        exact.parse().map_or(Value::Empty, Value::Number)
    }

    fn stamp(&self, micros: i64, is_instant: bool) -> Value {
        match (Stamp::new(micros, is_instant.then_some(0)), &self.zone) {
            (Some(stamp), Some(zone)) if is_instant => Value::Stamp(stamp.seen_in(zone)),
            (Some(stamp), _) => Value::Stamp(stamp),
            (None, _) => "a time out of range".into(),
        }
    }
}
