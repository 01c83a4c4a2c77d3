//! The sheets of an xlsx workbook as rows.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use calamine::{DataRef, Dimensions, ExcelDateTime, Reader, Xlsx};

use super::blocks::{Record, Records};
use crate::sources::cells::{Stamp, Value};
use crate::table::time::{self, SECOND};

/// How many empty cells may lie between the filled ones: this many, and some for each filled.
const SPARE_CELLS: usize = 4_000_000;

pub struct Workbook(Xlsx<BufReader<File>>);

impl Workbook {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(calamine::open_workbook(path)?))
    }

    pub fn sheets(&self) -> Vec<String> {
        self.0.sheet_names()
    }

    pub fn sheet(&mut self, name: &str) -> Result<Records> {
        let mut cells = self.0.worksheet_cells_reader(name)?;
        let mut records = Vec::<Record>::new();
        let mut spare = SPARE_CELLS;
        while let Some(cell) = cells.next_cell()? {
            let value = value(cell.get_value());
            if value == Value::Empty {
                continue;
            }
            let (row, column) = cell.get_position();
            let (line, column) = (row as usize + 1, column as usize);
            if records.last().is_none_or(|record| record.line != line) {
                let values = Vec::new();
                records.push(Record { line, values });
            }
            let last = records.len() - 1;
            let values = &mut records[last].values;
            let gap = column.saturating_sub(values.len());
            ensure!(gap <= spare, "sheet `{name}` is nearly all empty cells");
            spare = spare - gap + 8;
            values.resize(values.len().max(column + 1), Value::Empty);
            values[column] = value;
        }
        drop(cells);
        // Finding the merged cells takes a second pass over the sheet.
        let widest = records
            .iter()
            .map(|record| record.values.len())
            .max()
            .unwrap_or(0);
        if records.iter().any(|record| record.row().filled() < widest) {
            for merged in self.0.merge_cells_by_sheet_name(name)? {
                let filled = fill_down(&mut records, merged);
                spare = spare
                    .checked_sub(filled)
                    .with_context(|| format!("sheet `{name}` is nearly all merged cells"))?;
            }
        }
        Ok(Records::new(records, "row"))
    }
}

/// Gives each row of a merged cell its value, and returns about how many cells that took. Across a
/// row it is left as it is, since a merged title must not pass for a row of names.
fn fill_down(records: &mut [Record], merged: Dimensions) -> usize {
    let (top, column) = (merged.start.0 as usize + 1, merged.start.1 as usize);
    let first = records.partition_point(|record| record.line < top);
    let mut rows = records[first..]
        .iter_mut()
        .take_while(|record| record.line <= merged.end.0 as usize + 1);
    let source = rows.next().filter(|record| record.line == top);
    let Some(value) = source.and_then(|record| record.values.get(column)) else {
        return 0;
    };
    let fill = |record: &mut Record| {
        let width = record.values.len();
        record.values.resize(width.max(column + 1), Value::Empty);
        record.values[column] = value.clone();
        1 + record.values.len() - width
    };
    rows.map(fill).sum()
}

fn value(data: &DataRef) -> Value {
    match data {
        DataRef::Empty => Value::Empty,
        DataRef::Int(integer) => Value::Integer(*integer),
        DataRef::Float(number) => Value::Number(*number),
        DataRef::Bool(truth) => Value::Integer(i64::from(*truth)),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.as_str().into()
        }
        DataRef::DateTime(serial) => {
            stamp(serial).map_or(Value::Number(serial.as_f64()), Value::Stamp)
        }
        DataRef::Error(error) => error.to_string().as_str().into(),
    }
}

/// None for a time of day, which stays a share of the day.
fn stamp(serial: &ExcelDateTime) -> Option<Stamp> {
    if !(1.0..2_900_000.0).contains(&serial.as_f64()) {
        return None;
    }
    let (year, month, day, hour, minute, second, milli) = serial.to_ymd_hms_milli();
    let date = jiff::civil::Date::new(year as i16, month as i8, day as i8).ok()?;
    let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    let within = seconds * SECOND + i64::from(milli) * 1000;
    Stamp::new(time::from_date(date) + within, None)
}
