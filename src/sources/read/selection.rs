//! The rows that were asked for. The others are neither judged nor kept.

use std::collections::HashSet;

use jiff::tz::TimeZone;

use crate::sources::cells::{self, Cell, Stamp};
use crate::sources::window::Window;

#[derive(Clone, Copy, Default)]
pub struct Selection<'a> {
    /// None is every symbol.
    pub symbols: Option<&'a [String]>,
    pub window: Window,
    /// The file is a part of a source. A few rows for each symbol then come as one
    /// [stack](crate::sources::stack), and one symbol's clash costs no other its rows.
    pub is_part: bool,
}

/// A selection, made ready to test rows.
pub struct Filter<'a> {
    symbols: Option<HashSet<&'a [u8]>>,
    window: Option<Window>,
    zone: Option<TimeZone>,
    pub is_part: bool,
}

impl<'a> Filter<'a> {
    pub fn new(selection: Selection<'a>, zone: Option<TimeZone>) -> Self {
        let window = selection.window;
        Self {
            symbols: selection
                .symbols
                .map(|all| all.iter().map(String::as_bytes).collect()),
            window: window.start.or(window.end).map(|_| window),
            zone,
            is_part: selection.is_part,
        }
    }

    pub fn takes_all(&self) -> bool {
        self.symbols.is_none() && self.window.is_none()
    }

    #[inline]
    pub fn has_symbol(&self, written: &[u8]) -> bool {
        self.symbols.as_ref().is_none_or(|symbols| match written {
            [b'\'' | b'=', ..] => {
                symbols.contains(cells::symbol(Cell::Text(written)).as_bytes())
                    || symbols.contains(written)
            }
            _ => symbols.contains(written),
        })
    }

    /// Only a symbol's other rows tell whether a midnight is a date, which no zone moves. So one
    /// is kept if either reading is inside, and the window is cut exactly once they are together.
    #[inline]
    pub fn has_time(&self, stamp: Stamp) -> bool {
        let Some(window) = self.window else {
            return true;
        };
        let local = match &self.zone {
            Some(zone) => stamp.in_zone(zone, crate::table::Time::MIN),
            None => stamp,
        };
        window.holds(local.wall, local.offset.map(|_| local.time()))
            || stamp.is_midnight() && window.holds(stamp.wall, None)
    }
}
