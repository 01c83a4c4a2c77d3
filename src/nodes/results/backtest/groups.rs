//! The stratified plot: what the symbols in each quantile of the score went on to earn.

use super::track::{series, traded_rows};
use super::{Backtest, CLOSE, SCORE};
use crate::numeric::stats::ranks;
use crate::table::clock;
use crate::table::{
    Axis, Buffer, Cell, Findings, Frame, Index, Panel, Plot, ResultTable, Series, Time,
};
use crate::trading::performance::change;
use crate::trading::strategy::LONGEST_CLOSURE;

/// One symbol, as the timeline passes over it.
struct Member {
    time: Buffer<Time>,
    score: Buffer<f64>,
    close: Buffer<f64>,
    seen: usize,
    last_close: f64,
    group: Option<usize>,
}

impl Backtest {
    pub(super) fn stratify(&self, evaluated: &Panel, findings: &mut Findings) {
        let frames = evaluated.frames.iter().map(traded_rows);
        let frames: Vec<Frame> = frames.filter(|frame| !frame.is_empty()).collect();
        if frames.len() < 2 {
            return;
        }
        let timeline = clock::timeline(&frames.iter().map(|f| &f.index).collect::<Vec<_>>());
        let groups = self.groups.min(frames.len());
        let earned = cumulative_returns(&frames, &timeline, self.schedule(&timeline), groups);
        let names: Vec<String> = (1..=groups).map(|group| format!("group_{group}")).collect();

        let mut table = ResultTable::new("groups", ["time".to_owned()].iter().chain(&names));
        for (step, values) in earned.chunks(groups).enumerate() {
            let time = Cell::from(timeline.format(step));
            let values = values.iter().map(|&value| Cell::from(value));
            table.rows.push([time].into_iter().chain(values).collect());
        }
        findings.table(table);

        let line = |(group, name): (usize, &String)| {
            let point = |step: usize| [timeline.time[step] as f64, earned[step * groups + group]];
            Series::new(name, Plot::thinned(timeline.len()).map(point))
        };
        let plot = Plot::Lines {
            x: Axis::Time(timeline.clock),
            y: "cumulative return before costs".to_owned(),
            series: names.iter().enumerate().map(line).collect(),
        };
        findings.figure("Return by score group (group 1 scores lowest)", plot);
    }
}

/// A row of `groups` values for each stamp: close to close, in equal parts, before costs.
fn cumulative_returns(
    frames: &[Frame],
    timeline: &Index,
    rebalances: Option<Vec<bool>>,
    groups: usize,
) -> Vec<f64> {
    let member = |frame: &Frame| Member {
        time: frame.index.time.clone(),
        score: series(frame, SCORE),
        close: series(frame, CLOSE),
        seen: 0,
        last_close: f64::NAN,
        group: None,
    };
    let mut members: Vec<Member> = frames.iter().map(member).collect();
    let (mut growth, mut earned) = (vec![1.0; groups], Vec::new());
    for (step, &now) in timeline.time.iter().enumerate() {
        let mut totals = vec![(0.0, 0.0); groups];
        for member in &mut members {
            let change = member.advance(now);
            if let Some(group) = member.group {
                totals[group] = (totals[group].0 + change, totals[group].1 + 1.0);
            }
        }
        for (growth, (total, count)) in growth.iter_mut().zip(totals) {
            *growth *= 1.0 + total / f64::max(count, 1.0);
            earned.push(*growth - 1.0);
        }
        if rebalances.as_ref().is_none_or(|due| due[step]) {
            regroup(&mut members, now, groups);
        }
    }
    earned
}

impl Member {
    /// Moves on to `now`, and gives the return since the last close.
    fn advance(&mut self, now: Time) -> f64 {
        if self.time.get(self.seen) != Some(&now) {
            return 0.0;
        }
        let close = self.close[self.seen];
        self.seen += 1;
        if close > 0.0 {
            return change(std::mem::replace(&mut self.last_close, close), close);
        }
        0.0
    }

    fn current_score(&self, now: Time) -> Option<f64> {
        let row = self.seen.checked_sub(1)?;
        let fresh = now - self.time[row] <= LONGEST_CLOSURE;
        Some(self.score[row]).filter(|score| fresh && !score.is_nan())
    }
}

/// Equal scores share a group, so that the order of symbols plays no part.
fn regroup(members: &mut [Member], now: Time, groups: usize) {
    let scores = members.iter().filter_map(|m| m.current_score(now));
    let ranks = ranks(&scores.collect::<Vec<_>>());
    let scale = groups as f64 / ranks.len() as f64;
    let mut ranks = ranks.into_iter();
    for member in members {
        let rank = member.current_score(now).and_then(|_| ranks.next());
        member.group = rank.map(|rank| ((rank - 0.5) * scale) as usize);
    }
}
