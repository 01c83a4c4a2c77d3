//! Arrow record batches as a table: those of a Parquet or Feather file, or ones held in memory.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{ArrayRef, RecordBatch, new_empty_array};
use arrow_buffer::ScalarBuffer;
use arrow_schema::{DataType, Field, Fields, Schema};
use rayon::prelude::*;
use serde_json::Value as Json;

use super::arrow_column::{self, ArrowColumn, Calendar};
use super::blocks::{Block, ByColumn, Record, Row, Table, Visit};
use super::periods::Period;
use crate::numeric::simd::any;
use crate::sources::cells;
use crate::sources::partitions::Folder;
use crate::table::Values;

const BLOCK_CELLS: usize = 32_768;

pub type Stream<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

pub struct Batches<'a> {
    open: Box<dyn Fn() -> Result<Stream<'a>> + 'a>,
    /// The first batch is read several times, to find the layout, so it is kept with the stream
    /// that follows it.
    first: Option<RecordBatch>,
    rest: Option<Stream<'a>>,
    in_memory: &'a [RecordBatch],
    fields: Fields,
    columns: Vec<Leaf>,
    /// Columns that the file's folders stand for.
    folders: Vec<Folder>,
}

/// A column that holds one value in each row.
#[derive(Clone)]
struct Leaf {
    name: String,
    /// Its place in the batch, then in each struct that holds it.
    path: Vec<usize>,
    calendar: Calendar,
}

/// How many rows make a block of a table with so many columns.
pub fn block_rows(columns: usize) -> usize {
    (BLOCK_CELLS / columns.max(1)).max(256)
}

impl<'a> Batches<'a> {
    /// `written` is the schema as the file's writer had it, where the file's own types say less.
    pub fn new(
        schema: &Schema,
        written: Option<&Schema>,
        open: impl Fn() -> Result<Stream<'a>> + 'a,
    ) -> Result<Self> {
        let pandas = schema.metadata().get("pandas");
        let pandas: Json = pandas
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default();
        let described = pandas["columns"].as_array().into_iter().flatten();
        let described: std::collections::HashMap<_, _> = described
            .filter_map(|column| Some((column["field_name"].as_str()?, column)))
            .collect();
        let mut columns = Vec::new();
        for (path, field) in leaves(schema.fields()) {
            let name = field.name();
            let written = written.and_then(|schema| schema.fields().get(path[0]));
            let in_pandas = described.get(name.as_str()).copied().unwrap_or(&Json::Null);
            let calendar = calendar(field, written.map(|field| &**field), in_pandas);
            let calendar = calendar.with_context(|| format!("column `{name}`"))?;
            if arrow_column::column(&new_empty_array(field.data_type()), &calendar).is_some() {
                let is_unnamed = name.starts_with("__index_level_");
                let name = if is_unnamed { "" } else { name }.to_owned();
                columns.push(Leaf {
                    name,
                    path,
                    calendar,
                });
            }
        }
        Ok(Self {
            open: Box::new(open),
            first: None,
            rest: None,
            in_memory: &[],
            fields: schema.fields().clone(),
            columns,
            folders: Vec::new(),
        })
    }

    pub fn in_memory(batches: &'a [RecordBatch]) -> Result<Self> {
        let schema = batches.first().context("it has no rows of data")?.schema();
        let open = move || Ok(Box::new(batches.iter().cloned().map(Ok)) as Stream);
        Ok(Self {
            in_memory: batches,
            ..Self::new(&schema, None, open)?
        })
    }

    /// Adds a column for each folder that gives a date which the file itself leaves out.
    pub fn with_dates_of(self, mut folders: Vec<Folder>) -> Self {
        let is_column = |folder: &Folder| self.columns.iter().any(|c| c.name == folder.key);
        folders.retain(|folder| folder.is_date() && !is_column(folder));
        Self { folders, ..self }
    }

    /// Whether `each` wants more. `done` counts the rows.
    fn hand_over(
        &self,
        batch: &RecordBatch,
        done: &mut usize,
        each: Visit<Box<dyn Block>>,
    ) -> Result<bool> {
        let describe = |field: &Arc<Field>| (field.name().clone(), field.data_type().clone());
        let fields = batch.schema_ref().fields();
        ensure!(
            fields
                .iter()
                .map(describe)
                .eq(self.fields.iter().map(describe)),
            "the columns change at row {}",
            *done + 1
        );
        let step = block_rows(self.columns.len());
        for start in (0..batch.num_rows()).step_by(step) {
            let rows = step.min(batch.num_rows() - start);
            let column =
                |leaf: &Leaf| (leaf.array(batch).slice(start, rows), leaf.calendar.clone());
            let block = Rows {
                columns: self.columns.iter().map(column).collect(),
                constants: self.folders.iter().map(|f| f.value.clone()).collect(),
                first_line: *done + 1,
                rows,
            };
            *done += rows;
            if !each(Box::new(block))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Table for Batches<'_> {
    fn has_typed_columns(&self) -> bool {
        true
    }

    fn blocks(&mut self, each: Visit<Box<dyn Block>>) -> Result<()> {
        let names = self.columns.iter().map(|column| column.name.as_str());
        let names = names.chain(self.folders.iter().map(|folder| folder.key.as_str()));
        if !each(Box::new(Arc::new(vec![Record::header(names)])))? {
            return Ok(());
        }
        if self.rest.is_none() {
            let mut stream = (self.open)()?;
            self.first = stream.next().transpose()?;
            self.rest = Some(stream);
        }
        let (Some(first), mut done) = (&self.first, 0) else {
            return Ok(());
        };
        if self.hand_over(first, &mut done, each)? {
            for batch in self.rest.take().into_iter().flatten() {
                if !self.hand_over(&batch?, &mut done, each)? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn expected_blocks(&self) -> Option<usize> {
        let rows: usize = self.in_memory.iter().map(RecordBatch::num_rows).sum();
        (rows > 0).then(|| rows / block_rows(self.columns.len()))
    }

    fn named_months(&self, column: usize) -> Option<i64> {
        match self.columns.get(column)?.calendar.period? {
            Period::Months { length, .. } => Some(length),
            _ => None,
        }
    }

    fn numbers(&self, column: usize) -> Option<Vec<ScalarBuffer<f64>>> {
        let leaf = self
            .columns
            .get(column)
            .filter(|_| !self.in_memory.is_empty())?;
        let chunk = |batch: &RecordBatch| numbers(batch.columns().get(leaf.path[0])?);
        // Whole numbers may count periods.
        let batches = Some(self.in_memory).filter(|_| leaf.calendar.period.is_none())?;
        batches.iter().map(chunk).collect()
    }
}

impl Leaf {
    fn array<'a>(&self, batch: &'a RecordBatch) -> &'a ArrayRef {
        let inner = |array: &'a ArrayRef, &place: &usize| array.as_struct().column(place);
        self.path[1..]
            .iter()
            .fold(batch.column(self.path[0]), inner)
    }
}

/// An array of the usual types, if it has no infinite value. Doubles keep their memory.
fn numbers(array: &ArrayRef) -> Option<ScalarBuffer<f64>> {
    let values = match array.as_primitive_opt::<Int64Type>() {
        Some(wholes) => Values::from_arrow(&wholes.unary::<_, Float64Type>(|n| n as f64)),
        None => Values::from_arrow(array),
    };
    let values: ScalarBuffer<f64> = values?.double().clone().into();
    let has_infinite = |part: &[f64]| any(part, f64::is_infinite);
    (!values.par_chunks(BLOCK_CELLS).any(has_infinite)).then_some(values)
}

/// Each field that is not a struct, with its path.
fn leaves(fields: &Fields) -> Vec<(Vec<usize>, &Field)> {
    let mut found = Vec::new();
    for (place, field) in fields.iter().enumerate() {
        let inside = match field.data_type() {
            DataType::Struct(inner) => leaves(inner),
            _ => vec![(Vec::new(), &**field)],
        };
        found.extend(
            inside
                .into_iter()
                .map(|(path, leaf)| ([vec![place], path].concat(), leaf)),
        );
    }
    found
}

/// Writers note a zone or a period in the column's type, beside it, or in pandas' description.
fn calendar(field: &Field, written: Option<&Field>, pandas: &Json) -> Result<Calendar> {
    fn zone_of(data_type: &DataType) -> Option<&str> {
        match data_type {
            DataType::Timestamp(_, zone) => zone.as_deref(),
            DataType::Dictionary(_, values) => zone_of(values),
            _ => None,
        }
    }
    let typed = written
        .and_then(|field| zone_of(field.data_type()))
        .or(zone_of(field.data_type()));
    let described = pandas["metadata"]["timezone"]
        .as_str()
        .and_then(|name| cells::zone(name).ok());
    let extension = field
        .extension_type_metadata()
        .filter(|_| field.extension_type_name() == Some("pandas.period"));
    let extension: Json = extension
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default();
    let numpy_type = pandas["numpy_type"].as_str().unwrap_or_default();
    let frequency = extension["freq"]
        .as_str()
        .or_else(|| numpy_type.strip_prefix("period[")?.strip_suffix(']'));
    Ok(Calendar {
        zone: match described {
            Some(zone) => Some(zone),
            None => typed.map(cells::zone).transpose()?,
        },
        period: frequency.map(Period::named).transpose()?,
    })
}

struct Rows {
    columns: Vec<(ArrayRef, Calendar)>,
    constants: Vec<String>,
    first_line: usize,
    rows: usize,
}

impl Rows {
    fn converted(&self) -> ByColumn {
        let columns = self.columns.iter();
        let columns = columns.filter_map(|(array, calendar)| arrow_column::column(array, calendar));
        let constants = self
            .constants
            .iter()
            .map(|text| Box::new(text.clone()) as Box<dyn ArrowColumn>);
        ByColumn {
            lines: self.first_line..self.first_line + self.rows,
            columns: columns.chain(constants).collect(),
        }
    }
}

impl Block for Rows {
    fn rows_at_most(&self) -> usize {
        self.rows
    }

    fn rows(&self, each: &mut dyn FnMut(Row) -> Result<bool>) -> Result<bool> {
        let block = self.converted();
        for row in 0..self.rows {
            if !each(block.row(row))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn by_column(&self) -> Option<ByColumn> {
        Some(self.converted())
    }
}
