//! Lengths of time: calendar spans such as `1mo`, and counts of bars.

use std::fmt;
use std::str::FromStr;

use anyhow::Result;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::time::{self, DAY, HOUR, MINUTE, SECOND, Time, WEEK};
use super::{Index, spacing};

/// 1970-01-05, the first Monday.
const FIRST_MONDAY: Time = 4 * DAY;
const LONGEST_YEARS: i64 = 1000;
const FIXED_UNITS: [(&str, Time); 5] = [
    ("w", WEEK),
    ("d", DAY),
    ("h", HOUR),
    ("m", MINUTE),
    ("s", SECOND),
];

/// A calendar span: `5y`, `1mo`, `2w`, `30d`, `4h`, `15m` or `10s`. It may be zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Span {
    Months(i64),
    Fixed(Time),
}

impl Span {
    pub fn is_zero(self) -> bool {
        matches!(self, Span::Months(0) | Span::Fixed(0))
    }

    /// `time` moved on by `count` spans; `count` may be negative.
    #[inline]
    pub fn shift(self, time: Time, count: i64) -> Time {
        match self {
            Span::Fixed(length) => time.saturating_add(length.saturating_mul(count)),
            Span::Months(months) => Self::add_months(time, months * count),
        }
    }

    fn add_months(time: Time, months: i64) -> Time {
        match jiff::Span::new().try_months(months) {
            Ok(span) => time::from_civil(time::to_civil(time).saturating_add(span)),
            Err(_) => Time::MAX * months.signum(),
        }
    }

    /// The number of the calendar period that holds a wall-clock time. Weeks start on Monday.
    /// The span must not be zero.
    #[inline]
    pub fn period(self, time: Time) -> i64 {
        match self {
            Span::Fixed(length) => (time - Self::origin(length)).div_euclid(length),
            Span::Months(months) => {
                let civil = time::to_civil(time);
                (i64::from(civil.year()) * 12 + i64::from(civil.month()) - 1).div_euclid(months)
            }
        }
    }

    /// The wall-clock time at which a period starts.
    #[inline]
    pub fn period_start(self, period: i64) -> Time {
        match self {
            Span::Fixed(length) => period * length + Self::origin(length),
            Span::Months(_) => self.shift(time::from_date(Date::ZERO), period),
        }
    }

    /// The most time that it can cover.
    pub fn longest(self) -> Time {
        match self {
            Span::Months(months) => months * 31 * DAY,
            Span::Fixed(length) => length,
        }
    }

    /// Refuses a span that is shorter than the bars of `index`; zero passes. `parameter` is where
    /// the user wrote it. Bars that are too few or too uneven to have a length are not judged.
    pub fn ensure_covers_a_bar(self, parameter: &str, index: &Index) -> Result<()> {
        let Some(bar) = spacing::bar_length(index).filter(|_| !self.is_zero()) else {
            return Ok(());
        };
        // The clocks may go back during a bar of a day or more.
        let slack = if bar >= DAY { HOUR } else { 0 };
        if self.longest() + slack >= bar {
            return Ok(());
        }
        let (written, usual) = (self.to_string(), spacing::nominal(bar));
        let advice = match written.ends_with('m') && bar >= spacing::SHORTEST_DAY {
            true => format!("`m` is minutes; did you mean `{written}o`?"),
            false => format!("use {usual} or more"),
        };
        Err(ShorterThanABar(format!(
            "`{parameter}: {written}` is shorter than a bar ({usual}); {advice}"
        ))
        .into())
    }

    fn origin(length: Time) -> Time {
        if length % WEEK == 0 { FIRST_MONDAY } else { 0 }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ShorterThanABar(String);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is not a span such as 5y, 1mo, 2w, 30d, 4h or 15m");
        let trimmed = text.trim();
        let (count, unit) =
            trimmed.split_at(trimmed.bytes().take_while(u8::is_ascii_digit).count());
        let count = i64::from(count.parse::<u32>().map_err(|_| wrong())?);
        if unit.trim() == "M" {
            return Err(format!(
                "`{text}` is ambiguous: write {count}mo or {count}m"
            ));
        }
        let span = match unit.trim().to_lowercase().as_str() {
            "" if count == 0 => Span::Fixed(0),
            "y" => Span::Months(12 * count),
            "mo" => Span::Months(count),
            "min" => Span::Fixed(count * MINUTE),
            unit => {
                let (_, length) = FIXED_UNITS.iter().find(|u| u.0 == unit).ok_or_else(wrong)?;
                Span::Fixed(count.saturating_mul(*length))
            }
        };
        let years = match span {
            Span::Months(months) => months / 12,
            Span::Fixed(length) => length / (365 * DAY),
        };
        if years > LONGEST_YEARS {
            return Err(format!("`{text}` is over {LONGEST_YEARS} years"));
        }
        Ok(span)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Span::Months(0) | Span::Fixed(0) => f.write_str("0d"),
            Span::Months(months) if months % 12 == 0 => write!(f, "{}y", months / 12),
            Span::Months(months) => write!(f, "{months}mo"),
            Span::Fixed(length) => {
                let whole = FIXED_UNITS.into_iter().find(|unit| length % unit.1 == 0);
                let (name, unit) = whole.unwrap_or(("s", SECOND));
                write!(f, "{}{name}", length / unit)
            }
        }
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Span> for String {
    fn from(span: Span) -> String {
        span.to_string()
    }
}

/// A number of bars, or a calendar span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Length {
    Bars(usize),
    Span(Span),
}

impl Length {
    pub fn is_zero(self) -> bool {
        match self {
            Length::Bars(bars) => bars == 0,
            Length::Span(span) => span.is_zero(),
        }
    }

    /// See [`Span::ensure_covers_a_bar`]. A count of bars always passes.
    pub fn ensure_covers_a_bar(self, parameter: &str, index: &Index) -> Result<()> {
        match self {
            Length::Bars(_) => Ok(()),
            Length::Span(span) => span.ensure_covers_a_bar(parameter, index),
        }
    }
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Length::Bars(bars) => bars.fmt(f),
            Length::Span(span) => span.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn span(text: &str) -> Span {
        text.parse().unwrap()
    }

    #[test]
    fn equal_spans_have_one_spelling() {
        assert_eq!(span("14d").to_string(), "2w");
        assert_eq!(span("24 mo").to_string(), "2y");
        assert_eq!(span("60min").to_string(), "1h");
        assert!("1M".parse::<Span>().unwrap_err().contains("ambiguous"));
        assert!("4000000000w".parse::<Span>().is_err());
    }

    #[test]
    fn a_span_shorter_than_a_bar_is_refused() {
        use crate::table::Clock;
        let fault = |text: &str, clock, stamps: &[Time], unit: Time| {
            let index = Index::new(clock, stamps.iter().map(|n| n * unit).collect(), 0);
            let checked = span(text).ensure_covers_a_bar("every", &index);
            checked.err().map(|fault| fault.to_string())
        };
        let days = |text, stamps: &[Time]| fault(text, Clock::Date, stamps, DAY);
        assert_eq!(
            days("1m", &[0, 1, 4, 5]).unwrap(),
            "`every: 1m` is shorter than a bar (1d); `m` is minutes; did you mean `1mo`?"
        );
        assert!(days("5d", &[0, 7, 14, 20, 28]).unwrap().contains("(1w)"));
        assert!(days("2w", &[0, 31, 59, 90]).unwrap().contains("(1mo)"));
        assert_eq!(days("1mo", &[0, 31, 62, 90]), None);
        assert_eq!(days("0d", &[0, 1, 2]), None);
        // A listing that seldom traded is still daily.
        assert_eq!(days("1d", &[0, 9]), None);
        assert_eq!(days("1d", &[0, 3, 6]), None);
        assert_eq!(days("1d", &[0, 9, 40, 55, 200]), None);
        assert_eq!(days("1h", &[0]), None);
        let hours = |text| fault(text, Clock::Naive, &[9, 10, 11, 33, 34], HOUR);
        assert!(hours("15m").unwrap().ends_with("use 1h or more"));
        assert_eq!(hours("1h"), None);
    }

    #[test]
    fn periods_follow_the_calendar() {
        let friday = time::from_date(date(2024, 3, 8));
        let start =
            |text| time::to_civil(span(text).period_start(span(text).period(friday))).date();
        assert_eq!(start("1w"), date(2024, 3, 4));
        assert_eq!(start("1mo"), date(2024, 3, 1));
        assert_eq!(start("3mo"), date(2024, 1, 1));
    }
}
