//! Puts all backtests on the bars that they share.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::Serialize;

use super::LeaderboardRow;
use crate::table::{Buffer, Curve, Time};
use crate::trading::performance::{
    Year, benchmark_metrics, curve_metrics, mean_rate, relative_metrics,
};

/// A stretch of bars.
#[derive(Clone, Debug, Serialize)]
pub struct Period {
    pub from: String,
    pub to: String,
    pub bars: usize,
    /// Some backtests have further bars, which are left out.
    pub trimmed: bool,
}

impl Period {
    /// A row's curve has two bars or more.
    pub fn of(curve: &Curve) -> Self {
        let bars = curve.time.len();
        let [from, to] = [0, bars - 1].map(|bar| curve.clock.format(curve.time[bar], 0));
        Self {
            from,
            to,
            bars,
            trimmed: false,
        }
    }
}

/// Also scores each row's buy and hold. There is no period if the backtests share no return.
pub fn align(rows: &mut [LeaderboardRow], notes: &mut Vec<String>) -> Option<Period> {
    let curves = || rows.iter().filter_map(|row| row.curve.as_ref());
    let mut shared = curves().next()?.time.to_vec();
    for curve in curves() {
        if *curve.time != shared {
            shared.retain(|time| curve.time.binary_search(time).is_ok());
        }
    }
    let overlaps = shared.len() > 1;
    let trimmed = curves().any(|curve| curve.time.len() > shared.len());
    rows.par_iter_mut()
        .for_each(|row| score(row, overlaps.then_some(&shared)));
    if !overlaps {
        notes.push("The backtests share no period, so each is shown on its own and they are not comparable.".to_owned());
        return None;
    }
    let curve = rows.iter().find_map(|row| row.curve.as_ref())?;
    let period = Period {
        trimmed,
        ..Period::of(curve)
    };
    if trimmed {
        let Period { from, to, bars, .. } = &period;
        notes.push(format!(
            "The periods differ. Returns, ratios and drawdowns are of the {bars} bars that all share, \
             {from} to {to}; trade statistics and model scores are of each one's own period."
        ));
    }
    Some(period)
}

fn score(row: &mut LeaderboardRow, shared: Option<&[Time]>) {
    let Some(curve) = &mut row.curve else {
        return;
    };
    let shared = shared.filter(|shared| shared.len() < curve.time.len());
    if let Some(shared) = shared {
        let bar = |time| curve.time.partition_point(|own| own < time);
        *curve = cut(curve, &Vec::from_iter(shared.iter().map(bar)));
    }
    let paired = against_benchmark(curve);
    let year = Year::of(&paired);
    if shared.is_some() {
        let mut recomputed = curve_metrics(&curve.equity, Year::of(curve));
        recomputed.extend(benchmark_metrics(&paired.benchmark, year));
        recomputed.extend(relative_metrics(&paired.equity, &paired.benchmark, year));
        recomputed.retain(|name, _| row.metrics.contains_key(name));
        row.metrics.extend(recomputed);
    }
    row.held = curve_metrics(&paired.benchmark, year);
}

/// The curve on the bars that its benchmark has too.
pub fn against_benchmark(curve: &Curve) -> Cow<'_, Curve> {
    match &curve.evidence.named_benchmark {
        Some(named) if named.shared.contains(&0) => {
            let bars = (0..curve.time.len()).filter(|&bar| named.shared[bar] != 0);
            Cow::Owned(cut(curve, &Vec::from_iter(bars)))
        }
        _ => Cow::Borrowed(curve),
    }
}

/// The curve at `bars` alone, starting at 1 again.
fn cut(curve: &Curve, bars: &[usize]) -> Curve {
    let rebased = |values: &Buffer<f64>| {
        let base = bars.first().map_or(0.0, |&first| values[first]);
        bars.iter()
            .map(|&bar| if base > 0.0 { values[bar] / base } else { 0.0 })
            .collect()
    };
    // Where bars in between are left out, as with daily against weekly, a year has fewer.
    let kept = match bars {
        [first, .., last] => (bars.len() - 1) as f64 / (last - first) as f64,
        _ => 1.0,
    };
    let mut evidence = curve.evidence.clone();
    if let Some(named) = &mut evidence.named_benchmark {
        named.shared = named.shared.take(bars);
        named.buy_and_hold = rebased(&named.buy_and_hold);
    }
    if let Some(replay) = &mut evidence.replay {
        replay.equity = rebased(&replay.equity);
    }
    evidence.equal_weights = evidence.equal_weights.as_ref().map(rebased);
    evidence.risk_free = evidence.risk_free.map(|rates| rates.take(bars));
    Curve {
        risk_free: evidence
            .risk_free
            .as_deref()
            .map_or(curve.risk_free, mean_rate),
        time: curve.time.take(bars),
        equity: rebased(&curve.equity),
        benchmark: rebased(&curve.benchmark),
        periods_per_year: curve.periods_per_year * kept,
        evidence,
        ..*curve
    }
}
