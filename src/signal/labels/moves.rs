//! Where a horizon ends, and which way the price went.

use super::{Fills, Outcomes, exceeds};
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

/// The return from each row's fill to that of its row in `ends`.
pub fn forward_returns(fills: Fills, ends: &[usize]) -> Outcomes {
    let change = |(row, &end): (usize, &usize)| fills.change(row, end);
    let forward_return: Vec<f64> = ends.iter().enumerate().map(change).collect();
    Outcomes {
        label: forward_return.clone(),
        resolved: ends.iter().map(|&end| fills.known(end)).collect(),
        forward_return,
        ends: ends.to_vec(),
    }
}

/// The side of each return: 0 within ±`band`. Without a band, no change counts as a rise.
pub fn directions(fills: Fills, ends: &[usize], band: Option<f64>) -> Outcomes {
    let mut outcomes = forward_returns(fills, ends);
    for change in outcomes.label.iter_mut().filter(|change| !change.is_nan()) {
        *change = match band {
            Some(band) if !exceeds(change.abs(), band) => 0.0,
            _ if *change < 0.0 => -1.0,
            _ => 1.0,
        };
    }
    outcomes
}
