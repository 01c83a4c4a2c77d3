//! The ledgers of a backtest, read back as one record through time.

use super::Backtest;
use super::ledger::{Ledger, Series, SeriesSet};
use crate::table::{Buffer, Index, clock};
use crate::trading::pool::{Member, Pooled, pool};
use crate::trading::strategy::Schedule;
use crate::trading::{Fill, LONGEST_GAP};

/// The account that symbols share, or the sum of their accounts. Its first stamp is the base: only
/// what happens after it is counted.
pub struct Track {
    pub index: Index,
    /// The series of a whole account.
    pub series: SeriesSet,
    /// The share of the accounts that hold something.
    pub invested: Vec<f64>,
    /// Of each trade.
    pub profits: Vec<f64>,
}

impl Track {
    /// For each return, the value traded ÷ the equity a bar before.
    pub fn turnover(&self) -> Vec<f64> {
        let series = |kind| self.series.get(kind).map_or(&[][..], |values| values);
        let traded = series(Series::Traded).iter().skip(1);
        let share = |(&traded, &before): (&f64, &f64)| traded / before.max(f64::MIN_POSITIVE);
        traded.zip(series(Series::Equity)).map(share).collect()
    }
}

/// For each close of an account, whether it holds something afterwards, and whether it is to have
/// capital until the next.
struct Presence {
    invested: Vec<bool>,
    funded: Vec<bool>,
}

impl Presence {
    fn new(index: &Index, invested: Vec<bool>) -> Self {
        let funded = |row: usize| {
            let next = index.time.get(row + 1);
            let goes_on = next.is_some_and(|next| next - index.time[row] <= LONGEST_GAP);
            goes_on && (index.is_member(row) || invested[row])
        };
        let funded = (0..index.len()).map(funded).collect();
        Self { invested, funded }
    }
}

impl Backtest {
    pub(super) fn track(&self, ledgers: &[Ledger]) -> Track {
        let started = Vec::from_iter(ledgers.iter().filter(|ledger| !ledger.index.is_empty()));
        let timeline = clock::timeline(&Vec::from_iter(started.iter().map(|own| &own.index)));
        let presence = |own: &&Ledger| Presence::new(&own.index, self.invested(own));
        let (series, invested) = match started[..] {
            [] => (
                ledgers
                    .first()
                    .map(|own| own.series.clone())
                    .unwrap_or_default(),
                Vec::new(),
            ),
            [only] => {
                let held = only.series[Series::Held].iter();
                (
                    only.series.clone(),
                    held.map(|&held| f64::from(held != 0.0)).collect(),
                )
            }
            _ => {
                let presence = Vec::from_iter(started.iter().map(presence));
                let series = match self.shares_account() {
                    true => shared(&started, &timeline, Series::is_of_account),
                    false => self.summed(&started, &presence, &timeline),
                };
                (series, self.exposure(&started, &presence, &timeline))
            }
        };
        Track {
            index: timeline,
            series,
            invested,
            profits: ledgers.iter().flat_map(Ledger::profits).collect(),
        }
    }

    /// Whether the symbol is held after each close.
    fn invested(&self, ledger: &Ledger) -> Vec<bool> {
        let (held, last) = (&ledger.series[Series::Held], ledger.index.len() - 1);
        let ahead = usize::from(self.terms().fill == Fill::Close);
        (0..=last)
            .map(|row| held[last.min(row + ahead)] != 0.0)
            .collect()
    }

    /// At each stamp, the share of the funded accounts that hold something. One whose market is
    /// closed counts as it did at its last close.
    fn exposure(&self, ledgers: &[&Ledger], presence: &[Presence], timeline: &Index) -> Vec<f64> {
        let (mut holding, mut funded) = (vec![0.0; timeline.len()], vec![0.0; timeline.len()]);
        for (own, presence) in ledgers.iter().zip(presence) {
            let (held, equity) = (&*own.series[Series::Held], &*own.series[Series::Equity]);
            let steps = Vec::from_iter(clock::steps(&own.index.time, &timeline.time));
            for row in
                (1..steps.len()).filter(|row| presence.funded[row - 1] && equity[row - 1] > 0.0)
            {
                for step in steps[row - 1] + 1..=steps[row] {
                    let holds = if step == steps[row] {
                        held[row] != 0.0
                    } else {
                        presence.invested[row - 1]
                    };
                    holding[step] += f64::from(holds);
                    funded[step] += 1.0;
                }
            }
        }
        let share = |(holding, funded): (f64, f64)| match self.shares_account() {
            true => holding.min(1.0),
            false => holding / funded.max(1.0),
        };
        holding.into_iter().zip(funded).map(share).collect()
    }

    fn summed(&self, ledgers: &[&Ledger], trading: &[Presence], timeline: &Index) -> SeriesSet {
        let behind = usize::from(self.terms().fill != Fill::Close);
        let held = |own: &&Ledger| {
            let member = |row: usize| {
                row.checked_sub(behind)
                    .is_some_and(|row| own.index.is_member(row))
            };
            Presence::new(&own.index, (0..own.index.len()).map(member).collect())
        };
        let holding = Vec::from_iter(ledgers.iter().map(held));
        let sum = Sum {
            ledgers,
            timeline,
            cost: self.terms().cost,
        };
        let own = &ledgers[0].series;
        let mut series = shared(ledgers, timeline, |kind| kind == Series::RiskFree);

        let amounts = [Series::Costs, Series::Traded];
        let terms = Vec::from_iter(own.kinds().filter(|kind| matches!(kind, Series::Loss(_))));
        let strategy = || {
            let equity = sum.of(Series::Equity, trading, Schedule::OnChange, &amounts);
            (
                equity,
                sum.of(Series::BuyAndHold, &holding, Schedule::OnChange, &[]),
            )
        };
        let evidence = || {
            own.get(Series::Replay)?;
            let due = self.rebalances(timeline);
            let schedule = due.as_deref().map_or(Schedule::EveryBar, Schedule::Steps);
            let equal = sum.of(Series::EqualWeights, &holding, schedule, &[]);
            Some((
                equal,
                sum.of(Series::Replay, trading, Schedule::OnChange, &terms),
            ))
        };
        let (((pooled, amounts), held), evidence) = rayon::join(strategy, evidence);
        let plus = |a: &[f64], b: &[f64]| Buffer::from_iter(a.iter().zip(b).map(|(a, b)| a + b));
        series.insert(Series::Costs, plus(&amounts[0], &pooled.costs));
        series.insert(Series::Traded, plus(&amounts[1], &pooled.traded));
        series.insert(Series::Equity, pooled.equity);
        series.insert(Series::BuyAndHold, held.0.equity);

        if own.get(Series::Benchmark).is_some() {
            // Capital that moves between copies of a benchmark trades nothing.
            let free = |own: &Presence| Presence {
                invested: vec![false; own.funded.len()],
                funded: own.funded.clone(),
            };
            let copies = Vec::from_iter(holding.iter().map(free));
            let (pooled, shared) = sum.of(
                Series::Benchmark,
                &copies,
                Schedule::OnChange,
                &[Series::Shared],
            );
            let starts = |own: &&Ledger| {
                own.index.time[0] == timeline.time[0] && own.series[Series::Shared][0] > 0.0
            };
            let mut shared = Vec::from_iter(shared[0].iter().map(|&some| f64::from(some > 0.0)));
            shared[0] = f64::from(ledgers.iter().any(starts));
            series.insert(Series::Benchmark, pooled.equity);
            series.insert(Series::Shared, shared);
        }
        if let Some((equal, (pooled, losses))) = evidence {
            series.insert(Series::EqualWeights, equal.0.equity);
            for (term, mut lost) in terms.into_iter().zip(losses) {
                for (lost, before) in lost[1..].iter_mut().zip(&pooled.equity) {
                    *lost /= before.max(f64::MIN_POSITIVE);
                }
                series.insert(term, lost);
            }
            series.insert(Series::Replay, pooled.equity);
        }
        for kind in own
            .kinds()
            .filter(|kind| matches!(kind, Series::Resized(_)))
        {
            series.insert(
                kind,
                sum.of(kind, trading, Schedule::OnChange, &[]).0.equity,
            );
        }
        series
    }

    /// For each bar of each of several separate accounts, the multiple of it that their sum owned.
    pub(super) fn units(&self, ledgers: &[&Ledger], timeline: &Index) -> Vec<Vec<f64>> {
        let presence = |own: &&Ledger| Presence::new(&own.index, self.invested(own));
        let presence = Vec::from_iter(ledgers.iter().map(presence));
        let members = members(ledgers, &presence, Series::Equity);
        let mut all = Vec::from_iter(ledgers.iter().map(|own| vec![0.0; own.index.len()]));
        let keep = |_, member: usize, row: usize, units| all[member][row] = units;
        pool(
            &timeline.time,
            &members,
            self.terms().cost,
            Schedule::OnChange,
            keep,
        );
        all
    }
}

/// Separate accounts, ready to be summed.
struct Sum<'a> {
    ledgers: &'a [&'a Ledger],
    timeline: &'a Index,
    cost: f64,
}

impl Sum<'_> {
    /// The pool of each account's `curve`, and the pool's part of each of their `amounts`.
    fn of(
        &self,
        curve: Series,
        presence: &[Presence],
        schedule: Schedule,
        amounts: &[Series],
    ) -> (Pooled, Vec<Vec<f64>>) {
        let members = members(self.ledgers, presence, curve);
        let columns = amounts.iter().map(|&amount| {
            let of_each = self.ledgers.iter().map(|own| &*own.series[amount]);
            (matches!(amount, Series::Loss(_)), Vec::from_iter(of_each))
        });
        let columns = Vec::from_iter(columns);
        let mut totals = vec![vec![0.0; self.timeline.len()]; amounts.len()];
        let add = |step: usize, member: usize, row: usize, units: f64| {
            for (total, (is_share, values)) in totals.iter_mut().zip(&columns) {
                let base = if *is_share {
                    members[member].equity[row - 1]
                } else {
                    1.0
                };
                total[step] += units * base * values[member][row];
            }
        };
        let pooled = pool(&self.timeline.time, &members, self.cost, schedule, add);
        (pooled, totals)
    }
}

fn members<'a>(ledgers: &[&'a Ledger], presence: &'a [Presence], curve: Series) -> Vec<Member<'a>> {
    let member = |(&own, presence): (&&'a Ledger, &'a Presence)| Member {
        time: &own.index.time,
        equity: &own.series[curve],
        funded: &presence.funded,
        invested: &presence.invested,
        slippage: &own.series[Series::Slippage],
        close: &own.series[Series::Close],
    };
    ledgers.iter().zip(presence).map(member).collect()
}

/// The `wanted` series, which all symbols have alike, each at its own stamps.
fn shared(ledgers: &[&Ledger], timeline: &Index, wanted: fn(Series) -> bool) -> SeriesSet {
    let kinds = Vec::from_iter(ledgers[0].series.kinds().filter(|&kind| wanted(kind)));
    if kinds.is_empty() {
        return SeriesSet::default();
    }
    let mut all = vec![vec![0.0; timeline.len()]; kinds.len()];
    let mut is_filled = vec![false; timeline.len()];
    for own in ledgers {
        for (row, step) in clock::steps(&own.index.time, &timeline.time).enumerate() {
            if !std::mem::replace(&mut is_filled[step], true) {
                for (values, &kind) in all.iter_mut().zip(&kinds) {
                    values[step] = own.series[kind][row];
                }
            }
        }
    }
    let mut series = SeriesSet::default();
    kinds
        .into_iter()
        .zip(all)
        .for_each(|(kind, values)| series.insert(kind, values));
    series
}
