//! A backtest's curve, with all that its verdict rests on.

use super::Backtest;
use super::ledger::{Ledger, Series};
use super::track::Track;
use crate::numeric::stats::mean;
use crate::table::time::DAY;
use crate::table::{Curve, Evidence, NamedBenchmark, Replay, Time};
use crate::trading::performance::Year;

/// Among fewer symbols, it is no surprise if none is delisted.
const MANY_SYMBOLS: usize = 10;
/// Files that were fetched one after another may end this far apart.
const SAME_END: Time = 31 * DAY;

impl Backtest {
    /// The track must have a stamp.
    pub(super) fn curve(&self, ledgers: &[Ledger], track: &Track, year: Year) -> Curve {
        let series = &track.series;
        let own = series[Series::BuyAndHold].clone();
        let named_benchmark = series.get(Series::Shared).map(|shared| NamedBenchmark {
            symbol: ledgers.iter().find_map(|own| own.benchmark_symbol.clone()),
            shared: shared.iter().map(|&shared| shared as u8).collect(),
            buy_and_hold: own.clone(),
        });
        let loss = |kind: Series| match kind {
            Series::Loss(term) => Some((term, mean(&series[kind][1..]) * year.periods)),
            _ => None,
        };
        let mut losses =
            Vec::from_iter(series.kinds().filter_map(loss).filter(|loss| loss.1 > 0.0));
        losses.sort_by(|a, b| b.1.total_cmp(&a.1));
        let replay = Replay {
            equity: series[Series::Replay].clone(),
            financing_rate: self.financing_rate(),
            losses,
        };
        Curve {
            clock: ledgers[0].index.clock,
            time: track.index.time.clone(),
            equity: series[Series::Equity].clone(),
            benchmark: series.get(Series::Benchmark).cloned().unwrap_or(own),
            periods_per_year: year.periods,
            risk_free: year.risk_free,
            evidence: Evidence {
                traded_suffix: Some(self.traded_suffix()),
                named_benchmark,
                equal_weights: Some(series[Series::EqualWeights].clone()),
                replay: Some(replay),
                risk_free: series.get(Series::RiskFree).cloned(),
                survivors: are_survivors(ledgers, &track.index.time),
            },
        }
    }
}

fn are_survivors(ledgers: &[Ledger], time: &[Time]) -> bool {
    let (start, end) = (time[0], time[time.len() - 1]);
    let slack = SAME_END.min((end - start) / 10);
    let ends = Vec::from_iter(ledgers.iter().filter_map(|own| own.index.time.last()));
    let ended = ends.iter().filter(|&&&last| end - last > slack).count();
    ends.len() >= MANY_SYMBOLS && 20 * ended < ends.len()
}
