//! Lets the symbols of a market share the memory of what they have in common. No value changes.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::{Buffer, Frame, Index, Panel, Role, Time, clock};

/// A market has few calendars, and each is searched for every symbol.
const MOST_CALENDARS: usize = 8;

/// The longest runs of times that a source's symbols have had.
#[derive(Default)]
pub struct Calendars(Mutex<Vec<Buffer<Time>>>);

impl Calendars {
    /// Replaces the index's times by a slice of an earlier symbol's, where they are equal.
    pub fn share(&self, index: &mut Index) {
        let mut calendars = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for times in [&mut index.time, &mut index.known] {
            let part = |own: &Buffer<Time>| Some(own.slice(clock::place_of(times, own)?));
            match calendars.iter().find_map(part) {
                Some(shared) => *times = shared,
                None => {
                    let place = calendars.partition_point(|own| own.len() > times.len());
                    calendars.insert(place, times.clone());
                    calendars.truncate(MOST_CALENDARS);
                }
            }
        }
    }
}

impl Panel {
    /// Holds once the internal columns that are equal for symbols with the same rows, such as the
    /// times at which labels resolve.
    pub(crate) fn share_equal_columns(mut self) -> Self {
        let mut firsts = HashMap::<_, Frame>::new();
        for frame in &mut self.frames {
            let rows = (frame.index.time.first().copied(), frame.len());
            let first = firsts.entry(rows).or_insert_with(|| frame.clone());
            for (own, other) in frame.columns.iter_mut().zip(&first.columns) {
                if own.role == Role::Internal && own.values == other.values {
                    own.values = other.values.clone();
                }
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Column;

    #[test]
    fn only_equal_times_are_shared() {
        let (calendars, mut whole) = (Calendars::default(), Index::days(10));
        calendars.share(&mut whole);
        for (rows, is_shared) in [(&[3, 4, 5], true), (&[3, 5, 6], false), (&[7, 8, 9], true)] {
            let mut own = whole.take(rows);
            calendars.share(&mut own);
            assert_eq!(own, whole.take(rows));
            let holds = |times: &[Time]| times.as_ptr_range().contains(&own.time.as_ptr());
            assert_eq!(holds(&whole.time) || holds(&whole.known), is_shared);
        }
    }

    #[test]
    fn only_equal_columns_are_shared() {
        let frame = |(symbol, last): (&str, f64)| {
            let column = Column::internal("resolved", vec![1.0, last]);
            Frame::new(symbol, Index::days(2), vec![column])
        };
        let panel = Panel::from_iter([("A", 2.0), ("B", 3.0), ("C", 2.0)].map(frame));
        let shared = panel.clone().share_equal_columns();
        assert_eq!(shared, panel);
        let place = |frame: usize| shared.frames[frame].columns[0].values.as_ptr();
        assert_eq!(place(0), place(2));
    }
}
