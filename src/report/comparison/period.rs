//! Puts all backtests on the bars that they share.

use rayon::prelude::*;
use serde::Serialize;

use super::LeaderboardRow;
use crate::table::{Curve, Time};
use crate::trading::performance::{Year, benchmark_metrics, curve_metrics, relative_metrics};

#[derive(Clone, Debug, Serialize)]
pub struct Period {
    pub from: String,
    pub to: String,
    pub bars: usize,
    /// Some backtests have further bars, which are left out.
    pub trimmed: bool,
}

impl Period {
    /// An entry's curve has two bars or more.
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

/// Also scores each entry's buy and hold. There is no period if the backtests share no return.
pub fn align(entries: &mut [LeaderboardRow], notes: &mut Vec<String>) -> Option<Period> {
    let curves = || entries.iter().filter_map(|entry| entry.curve.as_ref());
    let mut shared = curves().next()?.time.to_vec();
    for curve in curves() {
        if *curve.time != shared {
            shared.retain(|time| curve.time.binary_search(time).is_ok());
        }
    }
    let overlaps = shared.len() > 1;
    let trimmed = curves().any(|curve| curve.time.len() > shared.len());
    entries
        .par_iter_mut()
        .for_each(|entry| score(entry, overlaps.then_some(&shared)));
    if !overlaps {
        notes.push("The backtests share no period, so each is shown on its own and they are not comparable.".to_owned());
        return None;
    }
    let curve = entries.iter().find_map(|entry| entry.curve.as_ref())?;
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

fn score(entry: &mut LeaderboardRow, shared: Option<&[Time]>) {
    let Some(curve) = &mut entry.curve else {
        return;
    };
    if let Some(shared) = shared.filter(|shared| shared.len() < curve.time.len()) {
        *curve = cut(curve, shared);
        let year = Year::of(curve);
        let mut recomputed = curve_metrics(&curve.equity, year);
        recomputed.extend(benchmark_metrics(&curve.benchmark, year));
        recomputed.extend(relative_metrics(&curve.equity, &curve.benchmark, year));
        recomputed.retain(|name, _| entry.metrics.contains_key(name));
        entry.metrics.extend(recomputed);
    }
    entry.held = curve_metrics(&curve.benchmark, Year::of(curve));
}

/// The curve at `times` alone, starting at 1 again.
fn cut(curve: &Curve, times: &[Time]) -> Curve {
    let rows = Vec::from_iter(
        times
            .iter()
            .map(|time| curve.time.partition_point(|own| own < time)),
    );
    let rebased = |values: &[f64]| {
        let base = values[rows[0]];
        rows.iter()
            .map(|&row| if base > 0.0 { values[row] / base } else { 0.0 })
            .collect()
    };
    // Where bars in between are left out, as with daily against weekly, a year has fewer.
    let kept = (rows.len() - 1) as f64 / (rows[rows.len() - 1] - rows[0]) as f64;
    Curve {
        time: times.to_vec().into(),
        equity: rebased(&curve.equity),
        benchmark: rebased(&curve.benchmark),
        periods_per_year: curve.periods_per_year * kept,
        evidence: Default::default(),
        ..*curve
    }
}
