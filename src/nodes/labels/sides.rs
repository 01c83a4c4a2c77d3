//! The sides of another node's calls: what meta-labels judge, and what their model then trades.

use anyhow::{Context as _, Result};

use crate::numeric::stats::mean;
use crate::table::{Buffer, Forecast, Frame, Panel, Target};

/// The side that is called on each row of `on`: 1, -1, 0, or missing.
pub(super) fn sides(calls: &Panel, on: &Frame) -> Result<Vec<f64>> {
    let Some(own) = calls.get(&on.symbol) else {
        return Ok(vec![f64::NAN; on.len()]);
    };
    let forecasts = Forecast::all(own);
    let forecast = forecasts.first().context("the calls have no `score`")?;
    let side = |row: Option<usize>| forecast.side(row?).map(f64::from);
    let rows = on.index.matches(&own.index).into_iter();
    Ok(rows.map(|row| side(row).unwrap_or(f64::NAN)).collect())
}

/// Makes a meta-model's score the side of the call times its edge, or 0 if it expects a loss. Its
/// baseline becomes that of the `training` labels of the same side, so that a model gets no credit
/// for knowing that longs win in a rising market.
pub fn with_sides(predictions: &Panel, calls: &Panel, training: &Panel) -> Result<Panel> {
    let means = mean_labels(calls, training)?;
    predictions.map(|frame| {
        let sides = sides(calls, frame)?;
        let sided = |forecast: Forecast| {
            let means = means.iter().find(|(suffix, _)| *suffix == forecast.suffix);
            sided(forecast, &sides, means.map_or([f64::NAN; 2], |own| own.1))
        };
        let forecasts = Forecast::all(frame).into_iter().map(sided);
        Ok(Frame {
            warmup: frame.warmup,
            ..frame.with_columns(forecasts.flat_map(Forecast::into_columns).collect())
        })
    })
}

fn sided(forecast: Forecast, sides: &[f64], means: [f64; 2]) -> Forecast {
    let edge = |row: usize| match &forecast.probabilities[..] {
        [lost, won] => won[row] - lost[row],
        _ => forecast.prediction[row],
    };
    // Adding zero turns -0 into 0.
    let score = |row: usize| sides[row] * edge(row).clamp(0.0, f64::INFINITY) + 0.0;
    let baseline = |(&overall, &side): (&f64, &f64)| match means[usize::from(side > 0.0)] {
        mean if (mean + overall + side).is_nan() || side == 0.0 => overall,
        // The mean of the classes' positions is the share of wins.
        share if forecast.judges_calls() => f64::from(share > 0.5),
        mean => mean,
    };
    let baseline = |overall: &Buffer<f64>| overall.iter().zip(sides).map(baseline).collect();
    Forecast {
        score: (0..sides.len()).map(score).collect(),
        baseline: forecast.baseline.as_ref().map(baseline),
        ..forecast.clone()
    }
}

/// For each target, the mean label of the short calls and of the long ones.
fn mean_labels(calls: &Panel, labels: &Panel) -> Result<Vec<(String, [f64; 2])>> {
    let mut by_side: Vec<(String, [Vec<f64>; 2])> = Vec::new();
    for frame in &labels.frames {
        let sides = sides(calls, frame)?;
        for (position, target) in Target::all(frame).into_iter().enumerate() {
            if position == by_side.len() {
                by_side.push((target.suffix, Default::default()));
            }
            let counts = |&row: &usize| target.label[row].is_finite() && frame.index.is_member(row);
            for row in (0..frame.len()).filter(counts) {
                by_side[position].1[usize::from(sides[row] > 0.0)].push(target.label[row]);
            }
        }
    }
    let means = |(suffix, own): (String, [Vec<f64>; 2])| (suffix, own.map(|labels| mean(&labels)));
    Ok(by_side.into_iter().map(means).collect())
}
