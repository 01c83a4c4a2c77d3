//! Columns to and from Arrow arrays. Numbers share their memory both ways.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, DictionaryArray, Int32Array, PrimitiveArray, RecordBatch,
    StringArray, new_empty_array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use rayon::prelude::*;

use super::time_type::TimeType;
use super::{Buffer, Cell, Clock, Column, Element, Frame, Panel, ResultTable, Values};
use crate::numeric::simd::any;

impl Panel {
    /// The symbol with the most rows, which shows best how long a bar is.
    pub fn longest(&self) -> Option<&Frame> {
        self.frames.iter().max_by_key(|frame| frame.len())
    }

    /// The zone of its times, if they are instants.
    pub fn zone(&self) -> Option<String> {
        time_type(&self.frames).zone
    }

    /// One batch for each symbol: `time`, `symbol`, then the columns that users see. A missing
    /// value is null, and a column of classes or categories is a dictionary of their names.
    pub fn to_arrow(&self) -> Result<Vec<RecordBatch>> {
        let time_type = time_type(&self.frames);
        self.frames
            .par_iter()
            .map(|frame| frame.batch(&time_type))
            .collect()
    }
}

impl Frame {
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        self.batch(&time_type(std::slice::from_ref(self)))
    }

    fn batch(&self, time_type: &TimeType) -> Result<RecordBatch> {
        let times = time_type.array(
            self.index.time.clone().into(),
            self.index.offsets.as_deref(),
            None,
        );
        let symbol = dictionary(vec![0; self.len()].into(), [&*self.symbol]);
        let times = (self.index.clock != Clock::Undated).then_some(("time", times));
        let leading = times.into_iter().chain([("symbol", symbol)]);
        let own = Vec::from_iter(self.shown()).into_par_iter();
        let own: Vec<_> = own.map(|c| (&*c.name, c.to_arrow())).collect();
        let nullable = |(name, array)| (name, array, true);
        Ok(RecordBatch::try_from_iter_with_nullable(
            leading.chain(own).map(nullable),
        )?)
    }
}

impl ResultTable {
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let column = |(place, name): (usize, &String)| {
            // With no cell to tell a column's type, it gets the one that joins to any other.
            let array = match (self.rows.is_empty(), name.as_str()) {
                (true, "symbol") => new_empty_array(&DataType::Utf8),
                (true, _) => new_empty_array(&DataType::Null),
                (false, _) => cells(self.rows.iter().map(|row| &row[place])),
            };
            (name.clone(), array, true)
        };
        Ok(RecordBatch::try_from_iter_with_nullable(
            self.columns.iter().enumerate().map(column),
        )?)
    }
}

impl Column {
    pub fn to_arrow(&self) -> ArrayRef {
        let values = &self.values;
        if let Some(categories) = self.categories() {
            let key = |&code: &f64| Some(categories.position(code)? as i32);
            return dictionary(values.iter().map(key).collect(), categories.names());
        }
        match (self.classes(), values.as_single()) {
            (Some(classes), _) => {
                let key = |&value: &f64| {
                    (0.0..classes.len() as f64)
                        .contains(&value)
                        .then_some(value as i32)
                };
                dictionary(
                    values.iter().map(key).collect(),
                    classes.iter().map(|class| &*class.name),
                )
            }
            (None, None) => numbers::<Float64Type>(values.double(), f64::is_nan),
            (None, Some(values)) => numbers::<Float32Type>(values, f32::is_nan),
        }
    }
}

impl Values {
    /// The values of a `Float64` or `Float32` array. They are copied only if a null hides a number.
    pub fn from_arrow(array: &dyn Array) -> Option<Self> {
        let double = array.as_primitive_opt::<Float64Type>();
        let single = array.as_primitive_opt::<Float32Type>();
        (double.map(|array| nulls_as_nan(array, f64::NAN, f64::is_nan).into())).or_else(|| {
            single.map(|array| Values::single(nulls_as_nan(array, f32::NAN, f32::is_nan)))
        })
    }
}

fn time_type(frames: &[Frame]) -> TimeType {
    let indexes = frames.iter().map(|frame| &frame.index);
    let times = indexes
        .clone()
        .flat_map(|index| (0..index.len()).map(|row| (index.time[row], index.offset(row))));
    TimeType::of(indexes.map(|index| index.clock), times)
}

/// Numbers or times, with empty cells among them. Any other mixture is text.
fn cells<'a>(cells: impl Iterator<Item = &'a Cell> + Clone) -> ArrayRef {
    let is_empty = |cell: &Cell| matches!(cell, Cell::Number(number) if number.is_nan());
    let number = |cell: &Cell| match *cell {
        Cell::Number(number) => Some(number),
        _ => None,
    };
    if let Some(values) = cells.clone().map(number).collect::<Option<Buffer<f64>>>() {
        return numbers::<Float64Type>(&values, f64::is_nan);
    }
    let times = cells.clone().map(|cell| match *cell {
        Cell::Time {
            time,
            clock,
            offset,
        } => Some((clock, (time, offset))),
        _ => None,
    });
    let is_blank =
        |cell: &Cell| is_empty(cell) || matches!(cell, Cell::Text(text) if text.is_empty());
    if times.clone().any(|time| time.is_some())
        && cells
            .clone()
            .zip(times.clone())
            .all(|(cell, time)| time.is_some() || is_blank(cell))
    {
        let present = times.clone().flatten();
        let time_type = TimeType::of(
            present.clone().map(|time| time.0),
            present.map(|time| time.1),
        );
        let nulls = times.clone().map(|time| time.is_some()).collect();
        let (times, offsets): (Vec<_>, Vec<_>) =
            times.map(|time| time.map_or((0, 0), |time| time.1)).unzip();
        return time_type.array(times.into(), Some(&offsets), Some(nulls));
    }
    let text = |cell: &Cell| match cell {
        Cell::Number(number) => (!number.is_nan()).then(|| number.to_string()),
        Cell::Text(text) => Some(text.clone()),
        Cell::Time {
            time,
            clock,
            offset,
        } => Some(clock.format(*time, *offset)),
    };
    Arc::new(StringArray::from_iter(cells.map(text)))
}

fn dictionary<'a>(keys: Int32Array, names: impl IntoIterator<Item = &'a str>) -> ArrayRef {
    Arc::new(DictionaryArray::<Int32Type>::new(
        keys,
        Arc::new(StringArray::from_iter_values(names)),
    ))
}

fn numbers<T: ArrowPrimitiveType<Native: Element>>(
    values: &Buffer<T::Native>,
    is_nan: impl Fn(T::Native) -> bool,
) -> ArrayRef {
    let present = || BooleanBuffer::collect_bool(values.len(), |row| !is_nan(values[row]));
    let nulls = any(values, &is_nan).then(|| NullBuffer::new(present()));
    Arc::new(PrimitiveArray::<T>::new(values.clone().into(), nulls))
}

fn nulls_as_nan<T: ArrowPrimitiveType<Native: Element>>(
    array: &PrimitiveArray<T>,
    nan: T::Native,
    is_nan: impl Fn(T::Native) -> bool,
) -> Buffer<T::Native> {
    let hides_number = |row: usize| array.is_null(row) && !is_nan(array.value(row));
    match array.null_count() > 0 && (0..array.len()).any(hides_number) {
        true => array.iter().map(|value| value.unwrap_or(nan)).collect(),
        false => array.values().clone().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Class, Index, Role};

    #[test]
    fn numbers_go_there_and_back_without_a_copy() {
        let columns = vec![
            Column::new("double", vec![1.5, f64::NAN, 3.0]),
            Column::new("single", Values::single(vec![f32::NAN, 2.5, 4.0])),
            Column::new("class", vec![1.0, 0.0, f64::NAN])
                .with_role(Role::Class(Class::list(&[("down", -1), ("up", 1)]))),
        ];
        let frame = Frame::new("A", Index::days(3), columns);
        let batch = frame.to_arrow().unwrap();
        for column in &frame.columns[..2] {
            let array = batch.column_by_name(&column.name).unwrap();
            assert_eq!(array.null_count(), 1);
            let back = Values::from_arrow(array).unwrap();
            assert!(std::ptr::eq(back.bytes(), column.values.bytes()));
        }
        assert_eq!(frame.columns[1].values[1..], [2.5, 4.0]);
        let classes = batch.column(4).as_dictionary::<Int32Type>();
        let names = classes.downcast_dict::<StringArray>().unwrap();
        assert_eq!(Vec::from_iter(names), [Some("up"), Some("down"), None]);
    }

    #[test]
    fn a_null_over_a_number_is_missing() {
        let array = PrimitiveArray::<Float64Type>::from(vec![Some(1.0), None]);
        let values = Values::from_arrow(&array).unwrap();
        assert!(values[0] == 1.0 && values[1].is_nan());
    }
}
