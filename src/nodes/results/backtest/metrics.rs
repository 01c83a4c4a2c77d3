//! The metrics of a backtest: overall, for one symbol, and for each fold.

use std::collections::BTreeMap;

use super::track::{Track, profits, series, traded_rows};
use super::{Backtest, HELD};
use crate::numeric::stats::{mean, sum_by};
use crate::table::{FOLD, Frame, Metrics, Panel};
use crate::trading::performance::{self, Year, named, ratio};
use crate::trading::periods_per_year;

/// Each metric's name, whether higher is better, and its convention.
#[rustfmt::skip]
pub const METRICS: &[(&str, bool, &str)] = &[
    ("total_return", true, "Last equity ÷ first equity − 1, after costs."),
    ("cagr", true, "The yearly growth that compounds to the total return; a year is periods_per_year bars."),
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
    ("costs", false, "Commission, slippage and borrowing paid, as a share of the starting equity."),
    ("benchmark_return", true, "The total return of buy and hold, on the same bars with the same fill and cost."),
    ("benchmark_sharpe", true, "The Sharpe ratio of buy and hold."),
    ("excess_return", true, "total_return − benchmark_return."),
    ("beta", false, "The slope of the account's returns on the benchmark's."),
    ("information_ratio", true, "Mean ÷ sample deviation of the return above the benchmark's × √periods_per_year."),
];

impl Backtest {
    pub(super) fn year(&self, track: &Track) -> Year {
        let inferred = || periods_per_year(&track.time);
        Year {
            periods: self.periods_per_year.unwrap_or_else(inferred),
            risk_free: self.risk_free,
        }
    }

    pub(super) fn score(&self, track: &Track) -> Metrics {
        self.score_with(track, self.year(track))
    }

    fn score_with(&self, track: &Track, year: Year) -> Metrics {
        let Track {
            equity, benchmark, ..
        } = track;
        let after_base = equity.len().min(1)..;
        let turned = track.traded[after_base.clone()].iter().zip(equity.iter());
        let share = |(&traded, &before): (&f64, &f64)| traded / before.max(f64::MIN_POSITIVE);
        let turned: Vec<f64> = turned.map(share).collect();
        let paid = sum_by(&track.costs[after_base.clone()], |cost| cost);

        let mut metrics = performance::curve_metrics(equity, year);
        metrics.extend(performance::trade_metrics(&track.profits));
        metrics.extend(named([
            ("turnover", mean(&turned) * year.periods),
            ("exposure", mean(&track.invested[after_base])),
            ("costs", ratio(paid, equity.first().map_or(0.0, |&e| e))),
        ]));
        metrics.extend(performance::benchmark_metrics(benchmark, year));
        if self.benchmark.is_some() {
            metrics.extend(performance::relative_metrics(equity, benchmark, year));
        }
        metrics
    }

    /// A symbol that shares an account has trades of its own, but no curve.
    pub(super) fn score_symbol(&self, frame: &Frame) -> Metrics {
        if !self.shares_account() {
            return self.score(&self.track(std::slice::from_ref(frame)));
        }
        let (profits, held) = (profits(frame), series(&traded_rows(frame), HELD));
        let invested = sum_by(&held, |held| f64::from(held != 0.0));
        let mut metrics = performance::trade_metrics(&profits);
        metrics.extend(named([
            ("exposure", ratio(invested, held.len() as f64 - 1.0)),
            ("contribution", sum_by(&profits, |profit| profit)),
        ]));
        metrics
    }

    /// A fold is measured from the close before its first bar, and owns the trades entered in it.
    pub(super) fn score_folds(&self, evaluated: &Panel, year: Year) -> BTreeMap<usize, Metrics> {
        let mut folds: BTreeMap<usize, (Vec<Frame>, Vec<f64>)> = BTreeMap::new();
        for frame in evaluated.frames.iter().map(traded_rows) {
            let Some(numbers) = frame.internal(FOLD) else {
                continue;
            };
            let mut start = 0;
            for rows in numbers.values.chunk_by(|a, b| a.to_bits() == b.to_bits()) {
                let end = start + rows.len();
                if !rows[0].is_nan() {
                    let (frames, entered) = folds.entry(rows[0] as usize).or_default();
                    frames.push(frame.slice(start.saturating_sub(1)..end));
                    entered.extend(profits(&frame.slice(start..end)));
                }
                start = end;
            }
        }
        let tracks = folds.into_iter().map(|(number, (frames, profits))| {
            let track = self.track(&frames);
            (number, Track { profits, ..track })
        });
        let (mut scores, mut reached) = (BTreeMap::new(), None);
        for (number, track) in tracks {
            // One account cannot be cut into folds that fall on other dates for each symbol.
            if self.shares_account() && track.time.get(1).is_some_and(|&t| Some(t) <= reached) {
                return BTreeMap::new();
            }
            reached = track.time.last().copied();
            scores.insert(number, self.score_with(&track, year));
        }
        scores
    }
}
