//! Chooses the members of a universe on the first bar of each period, from the bars before it.

use std::ops::Range;

use crate::nodes::Spells;
use crate::table::spacing::LONG_WEEKEND;
use crate::table::{Frame, Length, Time, clock};
use crate::trading::strategy::rebalances;

/// The one column of a rated frame: what the symbol is ranked by, or missing if it cannot be chosen.
pub const SCORE: &str = "score";

/// A moment at which members are chosen.
#[derive(Clone, Copy)]
struct Decision {
    stamp: Time,
    wall: Time,
    /// When the first bar with that stamp is known.
    known: Time,
}

/// Only the rows that a decision can read or falls on, which for `1mo` is a tenth of daily bars.
pub fn thinned(frame: Frame, every: Option<Length>) -> Frame {
    let index = &frame.index;
    // In another zone, a period may begin in the middle of this symbol's day.
    let Some(Length::Span(span)) = every.filter(|_| index.offsets.is_none()) else {
        return frame;
    };
    let (mut rows, mut end) = (Vec::new(), Time::MIN);
    for row in 0..index.len() {
        let opens = index.time[row] >= end;
        if opens {
            end = span.period_start(span.period(index.time[row]) + 1);
        }
        let is_followed =
            row + 1 < index.len() && index.time[row + 1].max(index.known[row + 1]) < end;
        if opens || !is_followed {
            rows.push(row);
        }
    }
    frame.take(&rows)
}

/// The `top` scores at each decision, among the symbols that `is_listed` allows at that wall time.
/// Ties go to the first symbol.
pub fn members(
    frames: &[Frame],
    top: Option<usize>,
    every: Option<Length>,
    is_listed: impl Fn(&str, Time) -> bool,
) -> Spells {
    let columns = Vec::from_iter(frames.iter().map(|frame| {
        let index = &frame.index;
        (&*index.time, &*index.known, &*frame.columns[0].values)
    }));
    let (mut seen, mut spells) = (
        vec![0; frames.len()],
        vec![Vec::<Range<Time>>::new(); frames.len()],
    );
    let (mut members, mut candidates) = (Vec::<usize>::new(), Vec::new());
    for Decision { stamp, wall, known } in decisions(frames, every) {
        let mut newest = Time::MIN;
        candidates.clear();
        for (symbol, (&(times, knowns, scores), seen)) in columns.iter().zip(&mut seen).enumerate()
        {
            while times.get(*seen).is_some_and(|&time| time < stamp) && knowns[*seen] <= known {
                *seen += 1;
            }
            if let Some(row) = seen.checked_sub(1) {
                newest = newest.max(times[row]);
                candidates.extend((!scores[row].is_nan()).then_some((
                    scores[row],
                    symbol,
                    times[row],
                )));
            }
        }
        // A symbol that has stopped trading must not hold a place, but a holiday costs none.
        candidates.retain(|&(_, symbol, time)| {
            newest - time <= LONG_WEEKEND && is_listed(&frames[symbol].symbol, wall)
        });
        if let Some(top) = top.filter(|&top| top < candidates.len()) {
            let score = |candidate: &(f64, usize, Time)| candidate.0 + 0.0;
            candidates.select_nth_unstable_by(top, |a, b| {
                score(b).total_cmp(&score(a)).then(a.1.cmp(&b.1))
            });
            candidates.truncate(top);
        }
        // Every spell ends here, and those of the symbols that stay are opened again.
        for symbol in members.drain(..) {
            if let Some(spell) = spells[symbol].last_mut() {
                spell.end = stamp;
            }
        }
        for &(_, symbol, _) in &candidates {
            match spells[symbol].last_mut() {
                Some(spell) if spell.end == stamp => spell.end = Time::MAX,
                _ => spells[symbol].push(stamp..Time::MAX),
            }
            members.push(symbol);
        }
    }
    let symbols = frames.iter().map(|frame| frame.symbol.clone());
    symbols.zip(spells).collect()
}

fn decisions(frames: &[Frame], every: Option<Length>) -> Vec<Decision> {
    let stamps = clock::union(frames.iter().map(|frame| &*frame.index.time));
    let mut all = Vec::from_iter(stamps.iter().map(|&stamp| Decision {
        stamp,
        wall: Time::MIN,
        known: Time::MAX,
    }));
    for index in frames.iter().map(|frame| &frame.index) {
        for (row, step) in clock::steps(&index.time, &stamps).enumerate() {
            let decision = &mut all[step];
            decision.wall = decision.wall.max(index.local(row));
            decision.known = decision.known.min(index.known[row]);
        }
    }
    let every = every.unwrap_or(Length::Bars(1));
    let mut is_due = rebalances(every, all.iter().map(|decision| decision.wall)).into_iter();
    all.retain(|_| is_due.next() == Some(true));
    all
}
