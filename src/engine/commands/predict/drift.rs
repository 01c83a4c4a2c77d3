//! Finds the features whose last bars are unlike any stretch of the same length in training.
//!
//! Features move slowly, so a few weeks never have the distribution of years, and a test of
//! distributions would always fail. A stretch is therefore compared with other stretches.

use std::collections::HashSet;

use serde::Serialize;

use super::Predictor;
use crate::engine::Result;
use crate::engine::evaluate::{EvalContext, groups};
use crate::engine::runtime::Runtime;
use crate::engine::schedule::{explained, in_last_fold};
use crate::numeric::stats::{self, mean};
use crate::table::{Frame, Panel, Time, clock};
use crate::tasks::{Group, Halt, TaskResult, all, concurrently};

/// The bars that are compared: those of the log, within these bounds and a quarter of the training.
const BARS: [usize; 2] = [20, 250];
/// A pool's features are averaged over at most this many symbols.
const SYMBOLS: usize = 64;
/// A feature has drifted if it lies beyond the training range by this share of that range's width.
/// By chance alone, some of many features lie just beyond it.
const MARGIN: f64 = 0.5;
/// The least width, in the feature's own deviations, for one whose mean hardly moves.
const LEAST_WIDTH: f64 = 0.5;

#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    /// The node that reads the feature.
    pub model: String,
    /// Absent under `scope: pooled`.
    pub symbol: Option<String>,
    pub feature: String,
    /// What has drifted: its `mean`, or the share of its values that are `missing`.
    pub of: &'static str,
    /// How many of the last bars were taken.
    pub bars: usize,
    pub recent: f64,
    /// The least and the most over as many bars in training.
    pub training: [f64; 2],
    /// How far beyond that range it lies, in widths of the range.
    pub distance: f64,
}

pub async fn of(runtime: &Runtime, predictor: &Predictor, bars: usize) -> Result<Vec<Drift>> {
    let step = predictor.model();
    let in_group = async |group: Group| -> TaskResult<Vec<Drift>> {
        let at = EvalContext::new(runtime, group);
        let (inside, fold) = in_last_fold(&at, step).await?;
        let (mut drifts, mut seen) = (Vec::new(), HashSet::new());
        for (model, rows) in inside.features_behind(step).await? {
            if !seen.insert(rows.hash()) {
                continue;
            }
            let rows = runtime.tasks.value(&rows).await?;
            let (symbol, until) = (at.group.symbol().map(String::from), fold.train_until);
            let find = move || Ok(in_window(rows.panel(), until, bars, &model, symbol));
            let found = runtime.tasks.spawn(find).await;
            drifts.extend(found.map_err(|error| runtime.tasks.fail(&at.origin(step), error))?);
        }
        Ok(drifts)
    };
    if !step.folded {
        return Ok(Vec::new());
    }
    let groups = explained(step, groups(runtime, step).await)?;
    let mut found = concurrently(runtime.at_once(None), groups.into_iter().map(in_group)).await;
    found.retain(|own| !matches!(own, Err(Halt::Skipped)));
    let mut drifts = explained(step, all(found))?.concat();
    drifts.sort_by(|a, b| b.distance.total_cmp(&a.distance));
    Ok(drifts)
}

fn in_window(
    window: &Panel,
    train_until: Time,
    bars: usize,
    model: &str,
    symbol: Option<String>,
) -> Vec<Drift> {
    let every = window.frames.len().div_ceil(SYMBOLS).max(1);
    let frames = Vec::from_iter(window.frames.iter().step_by(every).map(Frame::loaded));
    let times = clock::union(
        frames
            .iter()
            .map(|frame| &frame.index.known[frame.warmup..]),
    );
    let trained = times.partition_point(|&time| time <= train_until);
    let bars = bars.clamp(BARS[0], BARS[1]).min(trained / 4);
    let mut drifts = Vec::new();
    for feature in window.names().into_iter().filter(|_| bars > 0) {
        let mut sections = vec![Vec::new(); times.len()];
        for frame in &frames {
            let Some(column) = frame.get(feature).filter(|own| !own.is_category()) else {
                continue;
            };
            let steps =
                clock::steps(&frame.index.known[frame.warmup..], &times).zip(frame.warmup..);
            for (step, row) in steps.filter(|&(_, row)| frame.index.is_member(row)) {
                sections[step].push(column.values[row]);
            }
        }
        let present = |values: &[f64]| stats::present(values.iter().copied());
        let spread = stats::deviation(&present(&sections[..trained].concat()), 0);
        let means = sections.iter().map(|own| mean(&present(own)));
        let gaps = sections
            .iter()
            .map(|own| 1.0 - present(own).len() as f64 / own.len() as f64);
        for (of, series, spread) in [
            ("mean", Vec::from_iter(means), spread),
            ("missing", gaps.collect(), 1.0),
        ] {
            let stretches = series[..trained]
                .windows(bars)
                .map(|own| mean(&present(own)));
            let widen = |[low, high]: [f64; 2], own: f64| [low.min(own), high.max(own)];
            let [low, high] = stretches.fold([f64::NAN; 2], widen);
            let recent = mean(&present(&series[series.len() - bars..]));
            let width = (high - low)
                .max(LEAST_WIDTH * spread)
                .max(1e-9 * high.abs().max(1.0));
            let distance = (low - recent).max(recent - high) / width;
            drifts.extend((distance > MARGIN).then(|| Drift {
                model: model.to_owned(),
                symbol: symbol.clone(),
                feature: feature.to_owned(),
                of,
                bars,
                recent,
                training: [low, high],
                distance,
            }));
        }
    }
    drifts
}
