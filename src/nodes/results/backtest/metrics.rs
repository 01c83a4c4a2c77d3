//! The metrics of a backtest: overall, for one symbol, and for each fold.

use std::collections::BTreeMap;

use super::Backtest;
use super::ledger::{Ledger, Series};
use super::settings::RiskFree;
use super::track::Track;
use crate::numeric::stats::{mean, sum_by};
use crate::table::Metrics;
use crate::trading::performance::{self, Year, named, ratio};
use crate::trading::{elapsed_periods_per_year, periods_per_year};

/// Each metric's name, whether higher is better, and its convention.
#[rustfmt::skip]
pub const METRICS: &[(&str, bool, &str)] = &[
    ("total_return", true, "Last equity ÷ first equity − 1, after costs."),
    ("cagr", true, "The yearly growth that compounds to the total return, over the time elapsed."),
    ("volatility", false, "The sample deviation of the bars' returns × √periods_per_year."),
    ("sharpe", true, "Mean return above the risk-free rate ÷ sample deviation × √periods_per_year. Idle bars count."),
    ("sortino", true, "As sharpe, but ÷ the root mean square of the shortfalls below the risk-free rate, over all bars."),
    ("calmar", true, "cagr ÷ max_drawdown."),
    ("max_drawdown", false, "The largest fall from a peak, as a positive share. The start is the first peak."),
    ("win_rate", true, "The share of trades with a profit after costs. An open trade is valued at the last close."),
    ("profit_factor", true, "The winning trades' profit ÷ the losing trades' loss; undefined if none lost."),
    ("trades", false, "Positions opened. Reversing one starts a new trade; resizing it does not."),
    ("turnover", false, "The value bought and sold in a year, as a multiple of equity."),
    ("exposure", false, "The share of bars that reach their close holding something."),
    ("costs", false, "Commission, slippage, impact, borrowing and funding paid, as a share of the starting equity."),
    ("benchmark_return", true, "The total return of the named benchmark, on the dates that both have, or else of buy and hold with the same fill and costs."),
    ("benchmark_sharpe", true, "The Sharpe ratio of the named benchmark, or else of buy and hold."),
    ("excess_return", true, "The total return less the benchmark's, on the dates that both have."),
    ("beta", false, "The slope of the account's returns on the benchmark's."),
    ("information_ratio", true, "Mean ÷ sample deviation of the return above the benchmark's × √periods_per_year."),
];

impl Backtest {
    /// A part that is too short to count its own year takes that of the `whole`.
    pub(super) fn year(&self, track: &Track, whole: Option<Year>) -> Year {
        let counted = || match whole {
            Some(whole) => elapsed_periods_per_year(&track.index.time).unwrap_or(whole.periods),
            None => periods_per_year(&track.index.time),
        };
        Year {
            periods: self.periods_per_year.unwrap_or_else(counted),
            risk_free: match (&self.risk_free, track.series.get(Series::RiskFree)) {
                (Some(RiskFree::Rate(rate)), _) => *rate,
                (_, Some(rates)) => performance::mean_rate(rates),
                _ => 0.0,
            },
        }
    }

    pub(super) fn score(&self, track: &Track, year: Year) -> Metrics {
        let series = |kind| track.series.get(kind).map_or(&[][..], |values| values);
        let equity = series(Series::Equity);
        let after_base = equity.len().min(1)..;
        let paid = sum_by(&series(Series::Costs)[after_base.clone()], |cost| cost);

        let mut metrics = performance::curve_metrics(equity, year);
        metrics.extend(performance::trade_metrics(&track.profits));
        metrics.extend(named([
            ("turnover", mean(&track.turnover()) * year.periods),
            ("exposure", mean(&track.invested[after_base])),
            ("costs", ratio(paid, equity.first().map_or(0.0, |&e| e))),
        ]));
        if self.benchmark.is_none() {
            metrics.extend(performance::benchmark_metrics(
                series(Series::BuyAndHold),
                year,
            ));
            return metrics;
        }
        let shared = series(Series::Shared);
        let rows = Vec::from_iter((0..shared.len()).filter(|&row| shared[row] > 0.0));
        let on_shared = |values: &[f64]| Vec::from_iter(rows.iter().map(|&row| values[row]));
        let (equity, benchmark) = (on_shared(equity), on_shared(series(Series::Benchmark)));
        // Where dates in between are left out, a year has fewer.
        let periods = match rows[..] {
            [first, .., last] => year.periods * (rows.len() - 1) as f64 / (last - first) as f64,
            _ => year.periods,
        };
        let year = Year { periods, ..year };
        metrics.extend(performance::benchmark_metrics(&benchmark, year));
        metrics.extend(performance::relative_metrics(&equity, &benchmark, year));
        metrics
    }

    /// A symbol that shares an account has trades of its own, but no curve.
    pub(super) fn score_symbol(&self, ledger: &Ledger) -> Metrics {
        if !self.shares_account() {
            let track = self.track(std::slice::from_ref(ledger));
            return self.score(&track, self.year(&track, None));
        }
        let (profits, held) = (ledger.profits(), &ledger.series[Series::Held]);
        let invested = sum_by(held, |held| f64::from(held != 0.0));
        let mut metrics = performance::trade_metrics(&profits);
        metrics.extend(named([
            ("exposure", ratio(invested, held.len() as f64 - 1.0)),
            ("contribution", sum_by(&profits, |profit| profit)),
        ]));
        metrics
    }

    /// A fold is measured from the close before its first bar, and owns the trades entered in it.
    pub(super) fn score_folds(&self, ledgers: &[Ledger], year: Year) -> BTreeMap<usize, Metrics> {
        let mut folds: BTreeMap<usize, (Vec<Ledger>, Vec<f64>)> = BTreeMap::new();
        for ledger in ledgers.iter().map(Ledger::without_evidence) {
            let Some(numbers) = &ledger.fold else {
                continue;
            };
            let mut start = 0;
            for rows in numbers.chunk_by(|a, b| a.to_bits() == b.to_bits()) {
                let end = start + rows.len();
                if !rows[0].is_nan() {
                    let (parts, entered) = folds.entry(rows[0] as usize).or_default();
                    parts.push(ledger.slice(start.saturating_sub(1)..end));
                    entered.extend(ledger.slice(start..end).profits());
                }
                start = end;
            }
        }
        let tracks = folds.into_iter().map(|(number, (parts, profits))| {
            let track = self.track(&parts);
            (number, Track { profits, ..track })
        });
        let (mut scores, mut reached) = (BTreeMap::new(), None);
        for (number, track) in tracks {
            // One account cannot be cut into folds that fall on other dates for each symbol.
            if self.shares_account() && track.index.time.get(1).is_some_and(|&t| Some(t) <= reached)
            {
                return BTreeMap::new();
            }
            reached = track.index.time.last().copied();
            scores.insert(number, self.score(&track, self.year(&track, Some(year))));
        }
        scores
    }
}
