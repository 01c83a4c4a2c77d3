//! Puts all backtests on the bars that they share.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::Serialize;

use super::LeaderboardRow;
use crate::table::{Buffer, Curve, Element, Time, clock};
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
        keep_shared(&mut shared, &curve.time);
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

/// Takes out of `shared` the stamps that `time` lacks. Both rise.
fn keep_shared(shared: &mut Vec<Time>, time: &[Time]) {
    let start = time.partition_point(|own| Some(own) < shared.first());
    if !time[start..].starts_with(shared) {
        shared.retain(|stamp| time.binary_search(stamp).is_ok());
    }
}

fn score(row: &mut LeaderboardRow, shared: Option<&[Time]>) {
    let Some(curve) = &mut row.curve else {
        return;
    };
    let shared = shared.filter(|shared| shared.len() < curve.time.len());
    if let Some(shared) = shared {
        let bars = Vec::from_iter(clock::steps(shared, &curve.time));
        *curve = cut(curve, &bars);
    }
    let paired = against_benchmark(curve);
    let year = Year::of(&paired);
    if shared.is_some() {
        let mut recomputed = curve_metrics(&curve.equity, Year::of(curve));
        recomputed.extend(benchmark_metrics(&paired.benchmark, year));
        if row.metrics.contains_key("beta") {
            recomputed.extend(relative_metrics(&paired.equity, &paired.benchmark, year));
        }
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

/// Shared and not copied, if the `bars` follow one another.
fn at<T: Element>(values: &Buffer<T>, bars: &[usize]) -> Buffer<T> {
    match *bars {
        [first, .., last] if last - first + 1 == bars.len() => values.slice(first..last + 1),
        _ => values.take(bars),
    }
}

/// The curve at `bars` alone. It and its benchmark start at 1 again.
fn cut(curve: &Curve, bars: &[usize]) -> Curve {
    let rebased = |values: &Buffer<f64>| {
        let values = at(values, bars);
        let base = values.first().copied().unwrap_or(0.0);
        let rebased = |value: &f64| if base > 0.0 { value / base } else { 0.0 };
        values.iter().map(rebased).collect()
    };
    // Where bars in between are left out, as with daily against weekly, a year has fewer.
    let kept = match bars {
        [first, .., last] => (bars.len() - 1) as f64 / (last - first) as f64,
        _ => 1.0,
    };
    let mut evidence = curve.evidence.clone();
    if let Some(named) = &mut evidence.named_benchmark {
        named.shared = at(&named.shared, bars);
        named.buy_and_hold = at(&named.buy_and_hold, bars);
    }
    if let Some(replay) = &mut evidence.replay {
        replay.equity = at(&replay.equity, bars);
    }
    evidence.equal_weights = evidence.equal_weights.map(|equal| at(&equal, bars));
    evidence.risk_free = evidence.risk_free.map(|rates| at(&rates, bars));
    Curve {
        risk_free: evidence
            .risk_free
            .as_deref()
            .map_or(curve.risk_free, mean_rate),
        time: at(&curve.time, bars),
        equity: rebased(&curve.equity),
        benchmark: rebased(&curve.benchmark),
        periods_per_year: curve.periods_per_year * kept,
        evidence,
        ..*curve
    }
}
