//! Cuts a period out of a panel, and purges labels.

use serde::Serialize;

use crate::table::clock::{place_of, purge};
use crate::table::{Buffer, Clock, Frame, Panel, Time};

/// The rows known in `(after, until]`, with up to `history` before them. A symbol with none in
/// the period is left out, so that one listed later changes no earlier fold.
#[derive(Clone, Debug, Serialize)]
pub struct Cut {
    pub after: Time,
    pub until: Time,
    pub history: usize,
    /// Keeps only the rows known at these times.
    pub only: Option<Buffer<Time>>,
    /// Hides the rows known at these times from fits, and blanks their labels.
    pub hide: Option<Buffer<Time>>,
    /// Blanks the labels that resolve later.
    pub purge_after: Option<Time>,
    /// Copies the rows, so that they do not keep the whole panel in memory.
    pub compact: bool,
}

impl Cut {
    pub fn period(after: Time, until: Time, history: usize) -> Self {
        let history = if after == Time::MIN { 0 } else { history };
        Self {
            after,
            until,
            history,
            only: None,
            hide: None,
            purge_after: None,
            compact: false,
        }
    }

    pub fn apply(&self, panel: &Panel) -> Panel {
        let frames = panel.frames.iter().filter_map(|frame| self.cut(frame));
        let cut = Panel {
            frames: frames.collect(),
        };
        match self.purge_after {
            Some(_) => cut.share_equal_columns(),
            None => cut,
        }
    }

    fn cut(&self, frame: &Frame) -> Option<Frame> {
        if frame.index.clock == Clock::Undated {
            return Some(frame.clone());
        }
        let period = frame.index.known_by(self.after)..frame.index.known_by(self.until);
        if period.is_empty() {
            return None;
        }
        let rows = period.start.saturating_sub(self.history)..period.end;
        let among = |times: &Buffer<Time>, known: Time| times.binary_search(&known).is_ok();
        let mut frame = match &self.only {
            Some(times) => frame.take(&Vec::from_iter(
                rows.filter(|&row| among(times, frame.index.known[row])),
            )),
            None if self.compact && !frame.is_deferred() => frame.take(&Vec::from_iter(rows)),
            None => frame.slice(rows),
        };
        if let Some(times) = &self.hide {
            let known = frame.index.known.clone();
            frame.hide(|row| among(times, known[row]));
        }
        Some(match self.purge_after {
            Some(limit) => purge(&frame, limit),
            None => frame,
        })
    }
}

/// The labels on exactly the rows of `input`, missing where there are none.
pub fn align_labels(labels: &Panel, input: &Panel) -> Panel {
    let Some(model) = labels.frames.first() else {
        return Panel::default();
    };
    let align = |frame: &Frame| {
        let is_known_alike = |own: &Frame| {
            let rows = place_of(&frame.index.time, &own.index.time);
            rows.is_some_and(|rows| own.index.known.slice(rows) == frame.index.known)
        };
        let on_rows = match labels.get(&frame.symbol) {
            Some(own) if own.index.known == frame.index.known || is_known_alike(own) => {
                own.on_rows(&frame.index)
            }
            Some(own) => {
                let mut rows = frame.index.matches(&own.index);
                // A label that starts before its features are known would be partly in their past.
                for (row, known) in rows.iter_mut().zip(frame.index.known.iter()) {
                    *row = row.filter(|&row| own.index.known[row] >= *known);
                }
                own.gather(&frame.index, &rows)
            }
            None => model.gather(&frame.index, &vec![None; frame.len()]),
        };
        Frame {
            symbol: frame.symbol.clone(),
            ..on_rows
        }
    };
    Panel {
        frames: input.frames.iter().map(align).collect(),
    }
}
