//! How columns write their times: spelled out, as packed digits, or counted from some start.

use jiff::civil::Date;
use jiff::tz::Offset;

use super::cell::Cell;
use super::number::{Decimal, number};
use super::spelling::{self, Spelled};
use super::stamp::Stamp;
use crate::table::Time;
use crate::table::time::{self, HOUR, MINUTE, SECOND};

/// Spreadsheets count days from 1899-12-30.
const SERIAL_OF_1970: f64 = 25_569.0;

/// How a column writes its times.
#[derive(Clone, Debug, PartialEq)]
pub enum Dates {
    /// In words and digits. `day_first` settles `01/02/2024`.
    Spelled { day_first: bool },
    /// `2024`, `202403`, `20240308`, `202403080930` or `20240308093000`.
    Packed,
    /// `1990.08`, with October as `1990.1`.
    DecimalMonths,
    /// A spreadsheet's count of days.
    Serial,
    /// Counted from 1970 in units of so many nanoseconds. With none, each value's size tells.
    Epoch(Option<i64>),
    /// A `strptime` pattern.
    Pattern(String),
}

impl Dates {
    pub const ISO: Dates = Dates::Spelled { day_first: false };

    /// The meaning of the parameter `date_format`.
    pub fn named(format: &str) -> Option<Self> {
        Some(match format {
            "day_first" => Dates::Spelled { day_first: true },
            "month_first" => Dates::Spelled { day_first: false },
            "serial" => Dates::Serial,
            "epoch_s" => Dates::Epoch(Some(1_000_000_000)),
            "epoch_ms" => Dates::Epoch(Some(1_000_000)),
            "epoch_us" => Dates::Epoch(Some(1000)),
            "epoch_ns" => Dates::Epoch(Some(1)),
            _ if format.contains('%') => Dates::Pattern(format.to_owned()),
            _ => return None,
        })
    }

    /// The months that a cell stands for, if it names a whole month, quarter or year.
    pub fn named_months(&self, cell: Cell) -> Option<i64> {
        let has_day = |pattern: &str| {
            ["%d", "%-d", "%e", "%j", "%F", "%D", "%s", "%V", "%W", "%U"]
                .iter()
                .any(|day| pattern.contains(day))
        };
        match (self, cell) {
            (Dates::Spelled { .. }, Cell::Text(text)) => spelling::named_months(text),
            (Dates::Packed, _) => match count(cell)?.0 {
                ..10_000 => Some(12),
                10_000..1_000_000 => Some(1),
                _ => None,
            },
            (Dates::DecimalMonths, _) => Some(1),
            (Dates::Pattern(pattern), _) if pattern == "%Y" => Some(12),
            (Dates::Pattern(pattern), _) if !has_day(pattern) => Some(1),
            _ => None,
        }
    }

    /// What [`Self::read`] gives, if the text is in ISO's form.
    #[inline(always)]
    pub fn read_iso(&self, text: &[u8]) -> Option<Stamp> {
        match self {
            Dates::Spelled { day_first } => settle(spelling::iso(text)?, *day_first),
            _ => None,
        }
    }

    /// What [`Self::read`] gives for each text, if each is a time that `is_wanted`.
    pub fn read_all<'a>(
        &self,
        texts: impl ExactSizeIterator<Item = &'a [u8]>,
        is_wanted: impl Fn(Stamp) -> bool,
    ) -> Option<Vec<Stamp>> {
        let mut stamps = Vec::with_capacity(texts.len());
        // Intraday bars, and the symbols of one day, repeat the date of the row before.
        let (mut date, mut midnight) = (None::<&[u8; 10]>, 0);
        for text in texts {
            let stamp = if let Some((own, rest)) = text.split_first_chunk()
                && Some(own) == date
                && let Some((within, offset)) = spelling::iso_time(rest)
            {
                // The calendar holds whole days.
                let wall = midnight + within;
                Stamp { wall, offset }
            } else if let Some(stamp) = self.read_iso(text) {
                (date, midnight) = (text.first_chunk(), time::start_of_day(stamp.wall));
                stamp
            } else {
                self.read(Cell::from_text(text))?
            };
            if !is_wanted(stamp) {
                return None;
            }
            stamps.push(stamp);
        }
        Some(stamps)
    }

    #[inline]
    pub fn read(&self, cell: Cell) -> Option<Stamp> {
        match (self, cell) {
            (_, Cell::Stamp(stamp)) => Some(stamp),
            (Dates::Spelled { day_first }, Cell::Text(text)) => {
                settle(spelling::date(text)?, *day_first)
            }
            (Dates::Spelled { .. }, _) => None,
            (Dates::Packed, _) => packed(count(cell).filter(|count| count.1 == 0.0)?.0),
            (Dates::DecimalMonths, _) => packed(decimal_month(cell)?),
            (Dates::Serial, _) => {
                let (days, share) = count(cell)?;
                let seconds = ((days as f64 - SERIAL_OF_1970 + share) * 86_400.0).round();
                Stamp::new((seconds * 1e6) as Time, None)
            }
            (Dates::Epoch(unit), _) => {
                let (whole, fraction) = count(cell)?;
                epoch(whole, fraction, unit.unwrap_or_else(|| epoch_unit(whole)))
            }
            (Dates::Pattern(pattern), _) => by_pattern(pattern, &cell.to_string()),
        }
    }
}

#[inline(always)]
pub(super) fn settle(spelled: Spelled, day_first: bool) -> Option<Stamp> {
    let [mut month, mut day] = spelled.pair;
    if spelled.either_order && day_first {
        (month, day) = (day, month);
    }
    let midnight = midnight(spelled.year, month, day)?;
    Stamp::new(midnight + spelled.time_of_day, spelled.offset)
}

#[inline(always)]
fn midnight(year: i64, month: i64, day: i64) -> Option<Time> {
    let date = Date::new(
        year.try_into().ok()?,
        month.try_into().ok()?,
        day.try_into().ok()?,
    );
    let since_1970 = date.ok()?.duration_since(Date::constant(1970, 1, 1));
    Some(since_1970.as_secs() * SECOND)
}

/// A plain number, as its whole part and its fraction.
pub(super) fn count(cell: Cell) -> Option<(i64, f64)> {
    let number = match cell {
        Cell::Integer(whole) => return Some((whole, 0.0)),
        Cell::Number(number) => number,
        Cell::Text(text) => match str::from_utf8(text).ok()?.parse() {
            Ok(whole) => return Some((whole, 0.0)),
            Err(_) => fast_float2::parse(text).ok()?,
        },
        _ => return None,
    };
    (number.abs() < 9e18).then(|| (number as i64, number.fract()))
}

pub(super) fn packed(digits: i64) -> Option<Stamp> {
    let full = match digits.checked_ilog10()? + 1 {
        4 => (digits * 10_000 + 101) * 1_000_000,
        6 => (digits * 100 + 1) * 1_000_000,
        8 => digits * 1_000_000,
        12 => digits * 100,
        14 => digits,
        _ => return None,
    };
    let (date, clock) = (full / 1_000_000, full % 1_000_000);
    let year = Some(date / 10_000).filter(|year| (1600..2200).contains(year))?;
    let midnight = midnight(year, date / 100 % 100, date % 100)?;
    Stamp::new(midnight + packed_time(clock)?, None)
}

/// `199008` of `1990.08`.
pub(super) fn decimal_month(cell: Cell) -> Option<i64> {
    if matches!(cell, Cell::Text(text) if !matches!(text.get(4), Some(b'.' | b','))) {
        return None;
    }
    let hundredths = 100.0 * number(cell, Decimal::Point).or(number(cell, Decimal::Comma))?;
    // Single precision is this far off.
    let digits = Some(hundredths.round() as i64)
        .filter(|&whole| (hundredths - whole as f64).abs() < 0.02)?;
    ((160_000..220_000).contains(&digits) && (1..=12).contains(&(digits % 100))).then_some(digits)
}

fn packed_time(hhmmss: i64) -> Option<Time> {
    let (hour, minute, second) = (hhmmss / 10_000, hhmmss / 100 % 100, hhmmss % 100);
    let valid = hhmmss >= 0 && hour < 24 && minute < 60 && second < 60;
    valid.then(|| hour * HOUR + minute * MINUTE + second * SECOND)
}

/// The coarsest unit, in nanoseconds, that puts a count before the year 2286.
pub(super) fn epoch_unit(count: i64) -> i64 {
    match count.unsigned_abs() {
        ..10_000_000_000 => 1_000_000_000,
        10_000_000_000..10_000_000_000_000 => 1_000_000,
        10_000_000_000_000..10_000_000_000_000_000 => 1000,
        _ => 1,
    }
}

pub(super) fn epoch(whole: i64, fraction: f64, unit: i64) -> Option<Stamp> {
    let micros = match unit {
        1 => whole.div_euclid(1000),
        _ => whole.checked_mul(unit / 1000)?,
    };
    let rest = (fraction * unit as f64 / 1000.0).round() as Time;
    Stamp::new(micros.checked_add(rest)?, Some(0))
}

fn by_pattern(pattern: &str, text: &str) -> Option<Stamp> {
    let mut parts = jiff::fmt::strtime::parse(pattern, text).ok()?;
    if let Some(instant) = parts.timestamp() {
        return Stamp::new(instant.as_microsecond(), Some(0));
    }
    if parts.to_date().is_err() {
        parts.set_month(parts.month().or(Some(1))).ok()?;
        parts.set_day(parts.day().or(Some(1))).ok()?;
    }
    let offset = match parts.iana_time_zone() {
        Some(_) => Some(parts.to_zoned_datetime().ok()?.offset()),
        None => parts.offset(),
    };
    let wall = time::from_civil(parts.to_datetime().ok()?);
    Stamp::new(wall, offset.map(Offset::seconds))
}

/// Whether a cell is a date under some convention. A number is not enough.
pub fn looks_like_stamp(cell: Cell) -> bool {
    let reads = |day_first| Dates::Spelled { day_first }.read(cell).is_some();
    count(cell).is_none() && (reads(true) || reads(false))
}

/// Whether a number may be a year or a month: `1990`, `199008` or `1990.08`.
pub fn looks_like_period(cell: Cell) -> bool {
    Dates::Packed
        .read(cell)
        .or(Dates::DecimalMonths.read(cell))
        .is_some()
}

pub fn looks_like_time_of_day(cell: Cell) -> bool {
    match (count(cell), cell) {
        (Some((whole, _)), _) => (0..240_000).contains(&whole),
        (None, Cell::Text(text)) => spelling::time_of_day(text).is_some(),
        _ => false,
    }
}

/// How a column of its own writes the time of day. The factor makes `hhmmss` of its numbers.
#[derive(Clone, Copy, Debug)]
pub struct TimesOfDay(pub(super) i64);

impl TimesOfDay {
    /// `date` at the time in `cell`.
    pub fn set(self, date: Stamp, cell: Cell) -> Option<Stamp> {
        let (within, offset) = match (count(cell), cell) {
            (Some((0, share @ 0.0..)), _) => ((share * 86_400.0).round() as Time * SECOND, None),
            (Some((digits, 0.0)), _) => (packed_time(digits.checked_mul(self.0)?)?, None),
            (None, Cell::Text(text)) => spelling::time_of_day(text)?,
            _ => return None,
        };
        Stamp::new(time::start_of_day(date.wall) + within, offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(dates: &Dates, text: &str) -> Option<String> {
        let stamp = dates.read(Cell::from_text(text.as_bytes()));
        stamp.map(|stamp| stamp.to_string())
    }

    #[test]
    fn the_usual_spellings_are_read() {
        let day_first = Dates::Spelled { day_first: true };
        for text in [
            "2024-03-08",
            "2024/3/8",
            "2024.03.08 00:00",
            "08.03.2024",
            "8/3/24",
            "8-Mar-24",
            "08Mar2024",
            "Mar 08, 2024",
            "Friday, March 8th, 2024",
            "8. März 2024",
            "2024年3月8日",
            "20240308",
            "2024-03-07 24:00:00",
        ] {
            assert_eq!(
                read(&day_first, text).as_deref(),
                Some("2024-03-08"),
                "{text}"
            );
        }
        for (text, expected) in [
            ("27-Jun-88", "1988-06-27"),
            ("2024Q2", "2024-04-01"),
            ("2024-02", "2024-02-01"),
            ("2019-10-17 12-AM", "2019-10-17"),
            ("2019-10-17 09-PM", "2019-10-17T21:00:00"),
            ("3/8/2024 12:05 PM", "2024-03-08T12:05:00"),
            ("20240308 093000", "2024-03-08T09:30:00"),
            ("2024-03-08T09:30:00.25Z", "2024-03-08T09:30:00.25+00:00"),
            ("2024-03-08 09:30:00-05:00", "2024-03-08T09:30:00-05:00"),
            ("2024-03-08 09:30 GMT+0530", "2024-03-08T09:30:00+05:30"),
        ] {
            assert_eq!(read(&Dates::ISO, text).as_deref(), Some(expected), "{text}");
        }
        for text in [
            "2023-02-29",
            "2024-03-08 25:00",
            "2024-03-08 x",
            "Total",
            "12.5",
            "1/2",
        ] {
            assert_eq!(read(&Dates::ISO, text), None, "{text}");
        }
    }

    #[test]
    fn counts_and_patterns_are_read() {
        for zeros in ["", "000", "000000", "000000000"] {
            let found = read(&Dates::Epoch(None), &format!("1709890200{zeros}"));
            assert_eq!(found.unwrap(), "2024-03-08T09:30:00+00:00");
        }
        assert_eq!(
            read(&Dates::Serial, "45359.3958333").unwrap(),
            "2024-03-08T09:30:00"
        );
        assert_eq!(
            read(&Dates::Packed, "202403080930").unwrap(),
            "2024-03-08T09:30:00"
        );
        let pattern = Dates::named("%y/%m/%d").unwrap();
        assert_eq!(read(&pattern, "24/03/08").unwrap(), "2024-03-08");
    }
}
