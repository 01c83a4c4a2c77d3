//! pandas' periods, which files hold as a count of days, weeks, months or the like from 1970.

use anyhow::{Context, Result};

use crate::table::time::{DAY, HOUR, MINUTE, SECOND};
use crate::table::{Span, Time};

const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const MONTHS: [&str; 12] = [
    "JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC",
];
/// Counts of months are held within this, which is past every calendar that is read.
const MOST_MONTHS: i64 = 8000 * 12;

#[derive(Clone, Copy)]
pub enum Period {
    /// Period 0 starts at `first`.
    Fixed {
        length: Time,
        first: Time,
    },
    /// Period 0 starts `first` months after January 1970.
    Months {
        length: i64,
        first: i64,
    },
    Weekdays,
    Nanoseconds,
}

impl Period {
    /// `frequency` is pandas' name, such as `D`, `5min`, `W-FRI` or `Q-MAR`. A multiple does not
    /// change what is counted, and the word after the dash is the period's last day or month.
    pub fn named(frequency: &str) -> Result<Self> {
        let bare = frequency.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let (unit, last) = bare
            .split_once('-')
            .map_or((bare, None), |(a, b)| (a, Some(b)));
        let place =
            |names: &[&str], usual| names.iter().position(|&name| name == last.unwrap_or(usual));
        let fixed = |length| Some(Period::Fixed { length, first: 0 });
        let months = |length| {
            Some(Period::Months {
                length,
                first: place(&MONTHS, "DEC")? as i64 - 11,
            })
        };
        let period = match unit {
            "Y" | "A" | "YE" => months(12),
            "Q" | "QE" => months(3),
            "M" | "ME" => months(1),
            "W" => place(&WEEKDAYS, "SUN").map(|day| Period::Fixed {
                length: 7 * DAY,
                first: (day as i64 - 10) * DAY,
            }),
            "B" => Some(Period::Weekdays),
            "D" => fixed(DAY),
            "h" | "H" => fixed(HOUR),
            "min" | "T" => fixed(MINUTE),
            "s" | "S" => fixed(SECOND),
            "ms" | "L" => fixed(1000),
            "us" | "U" => fixed(1),
            "ns" | "N" => Some(Period::Nanoseconds),
            _ => None,
        };
        period.with_context(|| format!("periods of `{frequency}` are not read; save them as dates"))
    }

    pub fn start(self, count: i64) -> Time {
        match self {
            Period::Fixed { length, first } => count.saturating_mul(length).saturating_add(first),
            Period::Months { length, first } => {
                let months = count.saturating_mul(length).saturating_add(first);
                Span::Months(1).shift(0, months.clamp(-MOST_MONTHS, MOST_MONTHS))
            }
            Period::Weekdays => {
                // 1970 began on a Thursday.
                let from_monday = count.saturating_add(3);
                let weeks = from_monday.div_euclid(5).saturating_mul(7 * DAY);
                weeks.saturating_add((from_monday.rem_euclid(5) - 3) * DAY)
            }
            Period::Nanoseconds => count.div_euclid(1000),
        }
    }
}
