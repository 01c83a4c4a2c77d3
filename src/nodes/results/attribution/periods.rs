//! Pairs a backtest's returns with the factor returns of the same days, weeks or months.
//!
//! A row describes the calendar period that holds its stamp, whenever it became known. The finer of
//! the two series is compounded to the periods of the coarser.

use std::ops::Range;

use anyhow::{Result, bail};

use crate::table::spacing::{LONG_WEEKEND, nominal};
use crate::table::time::{DAY, WEEK};
use crate::table::{Index, Span, Time};

/// From one date that both series close on to the next.
pub struct Period {
    /// The backtest's bars at its start and its end.
    pub bars: [usize; 2],
    /// The table's rows within it.
    pub rows: Range<usize>,
}

pub struct Periods {
    pub span: Span,
    pub all: Vec<Period>,
}

impl Periods {
    /// Each index has two rows or more. A period over a hole in the table is left out.
    pub fn new(bars: &Index, table: &Index) -> Result<Self> {
        let (own, theirs) = (spacing(bars), spacing(table));
        let [fine, span] = match own.longest() < theirs.longest() {
            true => [own, theirs],
            false => [theirs, own],
        };
        let divides = match (fine, span) {
            (Span::Months(fine), Span::Months(coarse)) => coarse % fine == 0,
            (Span::Fixed(fine), Span::Fixed(coarse)) => fine <= DAY || coarse % fine == 0,
            (fine, _) => fine.longest() <= DAY,
        };
        if !divides {
            bail!(
                "the backtest has bars of {own} and `factors` has rows of {theirs}, which do not end together; give daily factor returns"
            );
        }
        let closes = [(bars, own), (table, theirs)].map(|(index, own)| closes(index, own, span));
        let shared = |&(period, bar): &(i64, usize)| {
            let row = closes[1].binary_search_by_key(&period, |close| close.0);
            Some((bar, closes[1][row.ok()?].1))
        };
        let shared = Vec::from_iter(closes[0].iter().filter_map(shared));
        // Markets close for up to a week.
        let longest_gap = (theirs.longest() * 3 / 2).max(WEEK);
        let period = |pair: &[(usize, usize)]| {
            let [(start, before), (end, last)] = [pair[0], pair[1]];
            let mut steps = table.time[before..=last].windows(2);
            steps
                .all(|step| step[1] - step[0] <= longest_gap)
                .then_some(Period {
                    bars: [start, end],
                    rows: before + 1..last + 1,
                })
        };
        let all = shared.windows(2).filter_map(period).collect();
        Ok(Self { span, all })
    }
}

/// The usual time from one row to the next.
pub fn spacing(index: &Index) -> Span {
    let mut gaps = Vec::from_iter(index.time.windows(2).map(|pair| pair[1] - pair[0]));
    gaps.sort_unstable();
    nominal(gaps[(gaps.len() - 1) / 2])
}

/// Each period of `span` that the rows see out, with its last row.
fn closes(index: &Index, own: Span, span: Span) -> Vec<(i64, usize)> {
    let stamp = |row: usize| -> Time {
        match span.longest() < DAY {
            true => index.time[row],
            false => index.local(row),
        }
    };
    let ends = |&row: &usize| {
        let period = span.period(stamp(row));
        if row + 1 < index.len() {
            return span.period(stamp(row + 1)) != period;
        }
        let rest = span.period_start(period + 1) - own.shift(stamp(row), 1);
        own == span || rest < LONG_WEEKEND.min(span.longest() / 3)
    };
    let rows = (0..index.len()).filter(ends);
    rows.map(|row| (span.period(stamp(row)), row)).collect()
}
