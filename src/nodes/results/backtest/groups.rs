//! The stratified plot: what the symbols in each quantile of the score went on to earn.

use super::Backtest;
use super::ledger::{self, Ledger};
use super::settings::Positions;
use crate::nodes::Context;
use crate::numeric::stats::ranks;
use crate::table::{Axis, Cell, Index, Plot, Series, Time, clock};
use crate::trading::LONGEST_GAP;
use crate::trading::strategy::LONGEST_CLOSURE;

/// One symbol, as the timeline passes over it.
struct Member<'a> {
    time: &'a [Time],
    score: &'a [f64],
    close: &'a [f64],
    seen: usize,
    /// The latest close, and its stamp.
    latest: Option<(f64, Time)>,
    group: Option<usize>,
    /// How many of it its group holds.
    shares: f64,
}

impl Backtest {
    pub(super) fn stratify(&self, ledgers: &[Ledger], context: &mut Context) {
        let ledgers = Vec::from_iter(ledgers.iter().filter(|own| !own.index.is_empty()));
        if ledgers.len() < 2 || self.positions == Positions::Weights {
            return;
        }
        let timeline = clock::timeline(&Vec::from_iter(ledgers.iter().map(|own| &own.index)));
        let groups = self.groups.min(ledgers.len());
        let earned = cumulative_returns(&ledgers, &timeline, self.rebalances(&timeline), groups);
        let names: Vec<String> = (1..=groups).map(|group| format!("group_{group}")).collect();

        let row = |(step, values): (usize, &[f64])| {
            let values = values.iter().map(|&value| Cell::from(value));
            [Cell::time(&timeline, step)]
                .into_iter()
                .chain(values)
                .collect()
        };
        let columns = ["time"].into_iter().chain(names.iter().map(String::as_str));
        context.table(
            "groups",
            columns,
            earned.chunks(groups).enumerate().map(row),
        );

        let line = |(group, name): (usize, &String)| {
            let point = |step: usize| [timeline.time[step] as f64, earned[step * groups + group]];
            Series::new(
                name.replace('_', " "),
                Plot::thinned(timeline.len()).map(point),
            )
        };
        let plot = Plot::Lines {
            x: Axis::Time(timeline.clock),
            y: "cumulative return before costs".to_owned(),
            series: names.iter().enumerate().map(line).collect(),
        };
        context
            .findings
            .figure("Return by score group (group 1 scores lowest)", plot);
    }
}

/// A row of `groups` values for each stamp: close to close, before costs. Each group is divided
/// equally at a decision, and then held.
fn cumulative_returns(
    ledgers: &[&Ledger],
    timeline: &Index,
    rebalances: Option<Vec<bool>>,
    groups: usize,
) -> Vec<f64> {
    let members = ledgers.iter().map(|own| Member {
        time: &own.index.time,
        score: &own.series[ledger::Series::Score],
        close: &own.series[ledger::Series::Close],
        seen: 0,
        latest: None,
        group: None,
        shares: 0.0,
    });
    let mut members = Vec::from_iter(members);
    let (mut values, mut earned) = (vec![1.0; groups], Vec::new());
    for (step, &now) in timeline.time.iter().enumerate() {
        for member in &mut members {
            let change = member.advance(now);
            if let Some(group) = member.group {
                values[group] += member.shares * change;
            }
        }
        earned.extend(values.iter().map(|value: &f64| value.max(0.0) - 1.0));
        if rebalances.as_ref().is_none_or(|due| due[step]) {
            regroup(&mut members, now, &values);
        }
    }
    earned
}

impl Member<'_> {
    /// Moves on to `now`, and gives the change in price since the last close.
    fn advance(&mut self, now: Time) -> f64 {
        if self.time.get(self.seen) != Some(&now) {
            return 0.0;
        }
        let close = self.close[self.seen];
        self.seen += 1;
        if close.is_nan() {
            return 0.0;
        }
        match self.latest.replace((close, now)) {
            Some((before, then)) if now - then <= LONGEST_GAP => close - before,
            _ => 0.0,
        }
    }

    /// Its score and its price, if it is being traded.
    fn quote(&self, now: Time) -> Option<(f64, f64)> {
        let (close, then) = self.latest?;
        let score = self.score[self.seen - 1];
        (now - then <= LONGEST_CLOSURE && !score.is_nan()).then_some((score, close))
    }
}

/// Equal scores share a group, so that the order of symbols plays no part.
fn regroup(members: &mut [Member], now: Time, values: &[f64]) {
    let scores = members
        .iter()
        .filter_map(|member| Some(member.quote(now)?.0));
    let ranks = ranks(&scores.collect::<Vec<_>>());
    let scale = values.len() as f64 / ranks.len() as f64;
    let (mut ranks, mut counts) = (ranks.into_iter(), vec![0.0; values.len()]);
    for member in members.iter_mut() {
        let rank = member.quote(now).and_then(|_| ranks.next());
        member.group = rank.map(|rank| ((rank - 0.5) * scale) as usize);
        member.group.inspect(|&group| counts[group] += 1.0);
    }
    for member in members {
        if let Some((group, (close, _))) = member.group.zip(member.latest) {
            member.shares = values[group].max(0.0) / counts[group] / close.abs();
        }
    }
}
