//! An Arrow array as cells, each converted only when it is asked for.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_schema::{DataType, TimeUnit};
use jiff::tz::TimeZone;

use super::periods::Period;
use crate::sources::cells::{Cell, Stamp};
use crate::table::Time;
use crate::table::time::{DAY, SECOND};

pub trait ArrowColumn {
    fn get(&self, row: usize) -> Cell<'_>;

    /// The first `rows` cells, if each is a stamp.
    fn stamps(&self, rows: usize) -> Option<Vec<Stamp>> {
        let mut stamps = Vec::with_capacity(rows);
        for row in 0..rows {
            match self.get(row) {
                Cell::Stamp(stamp) => stamps.push(stamp),
                _ => return None,
            }
        }
        Some(stamps)
    }

    /// How many of `rows`, from the first on, are known to hold the same. It is at least one.
    fn run_length(&self, rows: Range<usize>) -> usize {
        let first = self.get(rows.start);
        1 + rows
            .skip(1)
            .take_while(|&row| self.get(row) == first)
            .count()
    }
}

/// What a column's values need beside them to be times.
#[derive(Clone, Default)]
pub struct Calendar {
    /// The values are instants, and are shown on this zone's clocks.
    pub zone: Option<TimeZone>,
    /// The values count periods.
    pub period: Option<Period>,
}

/// None for lists and other types that no cell can hold.
pub fn column(array: &ArrayRef, calendar: &Calendar) -> Option<Box<dyn ArrowColumn>> {
    use {DataType as D, TimeUnit::*};
    let zone = calendar.zone.clone();
    let instant = move |micros| stamp(micros, zone.as_ref());
    let share_of_day = |micros: i64| Cell::Number(micros as f64 / DAY as f64);
    Some(match array.data_type() {
        D::Null => cells(array.clone(), |_, _| Cell::Empty),
        D::Boolean => cells(array.as_boolean().clone(), |a, row| {
            Cell::Integer(a.value(row).into())
        }),
        D::Int8 => integers::<Int8Type>(array),
        D::Int16 => integers::<Int16Type>(array),
        D::Int32 => integers::<Int32Type>(array),
        D::Int64 => match calendar.period {
            Some(period) => values::<Int64Type>(array, move |count| match count {
                i64::MIN => Cell::Empty,
                _ => stamp(period.start(count), None),
            }),
            None => integers::<Int64Type>(array),
        },
        D::UInt8 => integers::<UInt8Type>(array),
        D::UInt16 => integers::<UInt16Type>(array),
        D::UInt32 => integers::<UInt32Type>(array),
        D::UInt64 => values::<UInt64Type>(array, |whole| {
            i64::try_from(whole).map_or(Cell::Number(whole as f64), Cell::Integer)
        }),
        D::Float16 => values::<Float16Type>(array, |number| Cell::Number(number.into())),
        D::Float32 => values::<Float32Type>(array, |number| Cell::Number(number.into())),
        D::Float64 => values::<Float64Type>(array, Cell::Number),
        &D::Decimal32(_, scale) => {
            values::<Decimal32Type>(array, move |d| decimal(d.into(), scale))
        }
        &D::Decimal64(_, scale) => {
            values::<Decimal64Type>(array, move |d| decimal(d.into(), scale))
        }
        &D::Decimal128(_, scale) => values::<Decimal128Type>(array, move |d| decimal(d, scale)),
        &D::Decimal256(_, scale) => {
            values::<Decimal256Type>(array, move |d| long_decimal(d, scale))
        }
        D::Date32 => values::<Date32Type>(array, |days| {
            stamp(i64::from(days).saturating_mul(DAY), None)
        }),
        D::Date64 => times::<Date64Type>(array, Millisecond, |micros| stamp(micros, None)),
        D::Timestamp(Second, _) => times::<TimestampSecondType>(array, Second, instant),
        D::Timestamp(Millisecond, _) => {
            times::<TimestampMillisecondType>(array, Millisecond, instant)
        }
        D::Timestamp(Microsecond, _) => {
            times::<TimestampMicrosecondType>(array, Microsecond, instant)
        }
        D::Timestamp(Nanosecond, _) => times::<TimestampNanosecondType>(array, Nanosecond, instant),
        D::Time32(Second) => times::<Time32SecondType>(array, Second, share_of_day),
        D::Time32(Millisecond) => times::<Time32MillisecondType>(array, Millisecond, share_of_day),
        D::Time64(Microsecond) => times::<Time64MicrosecondType>(array, Microsecond, share_of_day),
        D::Time64(Nanosecond) => times::<Time64NanosecondType>(array, Nanosecond, share_of_day),
        D::Duration(Second) => times::<DurationSecondType>(array, Second, share_of_day),
        D::Duration(Millisecond) => {
            times::<DurationMillisecondType>(array, Millisecond, share_of_day)
        }
        D::Duration(Microsecond) => {
            times::<DurationMicrosecondType>(array, Microsecond, share_of_day)
        }
        D::Duration(Nanosecond) => times::<DurationNanosecondType>(array, Nanosecond, share_of_day),
        D::Utf8 => texts(array.as_string::<i32>(), |a, row| a.value(row).as_bytes()),
        D::LargeUtf8 => texts(array.as_string::<i64>(), |a, row| a.value(row).as_bytes()),
        D::Utf8View => texts(array.as_string_view(), |a, row| a.value(row).as_bytes()),
        D::Binary => texts(array.as_binary::<i32>(), |a, row| a.value(row)),
        D::LargeBinary => texts(array.as_binary::<i64>(), |a, row| a.value(row)),
        D::BinaryView => texts(array.as_binary_view(), |a, row| a.value(row)),
        D::FixedSizeBinary(_) => texts(array.as_fixed_size_binary(), |a, row| a.value(row)),
        D::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let has_values = !dictionary.values().is_empty();
            Box::new(Dictionary {
                array: array.clone(),
                keys: if has_values {
                    dictionary.normalized_keys()
                } else {
                    Vec::new()
                },
                values: column(dictionary.values(), calendar)?,
            })
        }
        _ => return None,
    })
}

struct Converted<A, F> {
    array: A,
    convert: F,
}

impl<A: Array, F: Fn(&A, usize) -> Cell> ArrowColumn for Converted<A, F> {
    fn get(&self, row: usize) -> Cell<'_> {
        match self.array.is_null(row) {
            true => Cell::Empty,
            false => (self.convert)(&self.array, row),
        }
    }
}

struct Dictionary {
    array: ArrayRef,
    keys: Vec<usize>,
    values: Box<dyn ArrowColumn>,
}

impl ArrowColumn for Dictionary {
    fn get(&self, row: usize) -> Cell<'_> {
        let key = self.keys.get(row).filter(|_| self.array.is_valid(row));
        key.map_or(Cell::Empty, |&key| self.values.get(key))
    }

    fn run_length(&self, rows: Range<usize>) -> usize {
        match self.keys.get(rows).filter(|_| self.array.null_count() == 0) {
            Some(keys) => keys.iter().take_while(|&&key| key == keys[0]).count(),
            None => 1,
        }
    }
}

/// The same text in every row.
impl ArrowColumn for String {
    fn get(&self, _: usize) -> Cell<'_> {
        Cell::from_text(self.as_bytes())
    }
}

fn cells<A: Array + 'static>(
    array: A,
    convert: impl Fn(&A, usize) -> Cell + 'static,
) -> Box<dyn ArrowColumn> {
    Box::new(Converted { array, convert })
}

fn texts<A: Array + Clone + 'static>(
    array: &A,
    text: impl Fn(&A, usize) -> &[u8] + 'static,
) -> Box<dyn ArrowColumn> {
    cells(array.clone(), move |array, row| {
        Cell::from_text(text(array, row))
    })
}

fn values<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    convert: impl Fn(T::Native) -> Cell<'static> + 'static,
) -> Box<dyn ArrowColumn> {
    cells(array.as_primitive::<T>().clone(), move |array, row| {
        convert(array.value(row))
    })
}

fn integers<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &ArrayRef) -> Box<dyn ArrowColumn> {
    values::<T>(array, |whole| Cell::Integer(whole.into()))
}

/// `convert` is given microseconds.
fn times<T: ArrowPrimitiveType<Native: Into<i64>>>(
    array: &ArrayRef,
    unit: TimeUnit,
    convert: impl Fn(Time) -> Cell<'static> + 'static,
) -> Box<dyn ArrowColumn> {
    values::<T>(array, move |count| {
        let count: i64 = count.into();
        convert(match unit {
            TimeUnit::Second => count.saturating_mul(SECOND),
            TimeUnit::Millisecond => count.saturating_mul(1000),
            TimeUnit::Microsecond => count,
            TimeUnit::Nanosecond => count.div_euclid(1000),
        })
    })
}

fn stamp(micros: Time, zone: Option<&TimeZone>) -> Cell<'static> {
    match (Stamp::new(micros, zone.map(|_| 0)), zone) {
        (Some(stamp), Some(zone)) => Cell::Stamp(stamp.seen_in(zone)),
        (Some(stamp), None) => Cell::Stamp(stamp),
        (None, _) if micros > 0 => Cell::Text(Stamp::TOO_LATE.as_bytes()),
        (None, _) => Cell::Text(Stamp::TOO_EARLY.as_bytes()),
    }
}

/// Where the digits and the power of ten are both exact, their quotient is correctly rounded.
fn decimal(digits: i128, scale: i8) -> Cell<'static> {
    match digits.unsigned_abs() < 1 << 53 && (0..=18).contains(&scale) {
        true => Cell::Number(digits as i64 as f64 / 10_i64.pow(scale as u32) as f64),
        false => long_decimal(digits, scale),
    }
}

fn long_decimal(digits: impl std::fmt::Display, scale: i8) -> Cell<'static> {
    let exact = format!("{digits}e{}", -i32::from(scale));
    exact.parse().map_or(Cell::Empty, Cell::Number)
}
