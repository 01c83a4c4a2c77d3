//! Where a horizon ends, and which way the price went.

use std::cmp::Ordering;

use crate::table::time::DAY;
use crate::table::{Index, Length, Span};

/// For each row, the row one horizon later: that many bars on, or the first at least that span
/// later. It is `index.len()` where the bars end too soon.
pub fn settling_rows(index: &Index, horizon: Length) -> Vec<usize> {
    let rows = index.len();
    let span = match horizon {
        Length::Bars(bars) => return (0..rows).map(|row| (row + bars).min(rows)).collect(),
        Length::Span(span) => span,
    };
    // Days follow the wall clock, so that a change to summer time skips no bar.
    let elapsed = matches!(span, Span::Fixed(length) if length % DAY != 0);
    let time = |row: usize| {
        if elapsed {
            index.time[row]
        } else {
            index.local(row)
        }
    };
    let mut end = 0;
    let settle = |row: usize| {
        let due = span.shift(time(row), 1);
        end = end.max(row + 1);
        // The last days of a long month all fall due on one day, so the end can move back.
        while end > row + 1 && time(end - 1) >= due {
            end -= 1;
        }
        while end < rows && time(end) < due {
            end += 1;
        }
        end
    };
    (0..rows).map(settle).collect()
}

/// Whether a return is below, within or above ±`band`. Without a band, no change counts as a rise.
pub fn direction(change: f64, band: Option<f64>) -> Ordering {
    match band {
        Some(band) if !exceeds(change.abs(), band) => Ordering::Equal,
        _ if change < 0.0 => Ordering::Less,
        _ => Ordering::Greater,
    }
}

/// Whether one return is above another by more than rounding: 100 to 101 does not exceed 1%.
pub fn exceeds(change: f64, limit: f64) -> bool {
    change > limit + 1e-12
}
