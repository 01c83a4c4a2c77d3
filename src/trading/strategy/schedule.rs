//! The bars on which an account rebalances.

use crate::table::{Length, Time};

/// When equal parts are evened out.
#[derive(Clone, Copy, Debug)]
pub enum Schedule<'a> {
    /// Only as far as one that joins or leaves requires.
    OnChange,
    EveryBar,
    /// On the steps that are marked.
    Steps(&'a [bool]),
}

impl Schedule<'_> {
    #[inline]
    pub fn is_due(self, step: usize) -> bool {
        match self {
            Schedule::OnChange => false,
            Schedule::EveryBar => true,
            Schedule::Steps(due) => due[step],
        }
    }
}

/// For each wall-clock time, whether it starts a period. The first bar of a calendar period can be
/// recognised when it happens; the last cannot. `every` must not be zero.
pub fn rebalances(every: Length, times: impl Iterator<Item = Time>) -> Vec<bool> {
    let mut latest = i64::MIN;
    let starts = |(step, time): (usize, Time)| {
        let period = match every {
            Length::Bars(bars) => (step / bars) as i64,
            Length::Span(span) => span.period(time),
        };
        let starts = period > latest;
        latest = latest.max(period);
        starts
    };
    times.enumerate().map(starts).collect()
}
