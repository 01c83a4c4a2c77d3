//! How much each test row's loss rises when a feature is shuffled.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nodes::nested::forecasts_on;
use crate::numeric::stats::{moments, ranks};
use crate::table::{Column, Forecast, Frame, Panel, Role, Target, Values};
use crate::tasks::Output;

/// Keeps the loss finite where a model is certain and wrong.
const LEAST_PROBABILITY: f64 = 1e-6;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The rise in log-loss, or for a regressor in squared error.
    #[default]
    Loss,
    /// The fall in accuracy.
    Accuracy,
    /// The fall in `rank_ic`, which under `scope: pooled` is measured across the symbols of each
    /// date.
    RankIc,
}

#[derive(Serialize)]
pub struct Rises {
    pub metric: Metric,
    pub feature: String,
    pub pooled: bool,
}

/// A value for each frame and row.
type ByRow = Vec<Vec<f64>>;

/// A frame and one of its rows.
type Place = (usize, usize);

impl Rises {
    /// Each test row's rise in loss, as a mean over the shuffles. Takes the labels, the plain
    /// predictions, and then the shuffled ones.
    pub fn of(&self, inputs: &[Arc<Output>]) -> Result<Panel> {
        let labels = inputs[0].panel();
        let sections = match self.metric {
            Metric::RankIc if self.pooled && labels.frames.len() > 1 => labels.cross_sections(),
            _ => {
                let rows =
                    |(at, frame): (usize, &Frame)| (0..frame.len()).map(|row| (at, row)).collect();
                labels.frames.iter().enumerate().map(rows).collect()
            }
        };
        let losses =
            |predictions: &Arc<Output>| self.losses(predictions.panel(), labels, &sections);
        let losses: Vec<ByRow> = inputs[1..].par_iter().map(losses).collect::<Result<_>>()?;
        let (plain, shuffled) = (&losses[0], &losses[1..]);
        let frame = |(at, frame): (usize, &Frame)| {
            let rise = |(row, plain): (usize, &f64)| {
                let total: f64 = shuffled.iter().map(|own| own[at][row] - plain).sum();
                (total / shuffled.len() as f64) as f32
            };
            let rises = Values::single(Vec::from_iter(plain[at].iter().enumerate().map(rise)));
            frame.with_columns(vec![Column::new(&self.feature, rises)])
        };
        Ok(labels.frames.iter().enumerate().map(frame).collect())
    }

    /// The mean over the targets.
    fn losses(
        &self,
        predictions: &Panel,
        labels: &Panel,
        sections: &[Vec<Place>],
    ) -> Result<ByRow> {
        let pair = |frame| {
            Vec::from_iter(
                forecasts_on(predictions, frame)
                    .into_iter()
                    .zip(Target::all(frame)),
            )
        };
        let pairs = Vec::from_iter(labels.frames.iter().map(pair));
        let (mut sums, targets) = (filled(labels, 0.0), pairs.first().map_or(0, Vec::len));
        for target in 0..targets {
            ensure!(
                self.metric != Metric::Accuracy || pairs[0][target].0.role != Role::Value,
                "a regressor has no accuracy; use `metric: loss` or `metric: rank_ic`"
            );
            let pairs = Vec::from_iter(pairs.iter().map(|own| &own[target]));
            let own = match self.metric {
                Metric::RankIc => rank_losses(&pairs, labels, sections),
                _ => pairs
                    .iter()
                    .map(|(forecast, target)| self.row_losses(forecast, target))
                    .collect(),
            };
            for (sum, loss) in sums.iter_mut().flatten().zip(own.iter().flatten()) {
                *sum += loss / targets as f64;
            }
        }
        Ok(sums)
    }

    fn row_losses(&self, forecast: &Forecast, target: &Target) -> Vec<f64> {
        let loss = |(row, (&label, &prediction)): (usize, (&f64, &f64))| match (
            self.metric,
            forecast.probabilities.get(label as usize),
        ) {
            _ if prediction.is_nan() || label.is_nan() => f64::NAN,
            (Metric::Accuracy, _) => f64::from(prediction != label),
            (_, Some(probabilities)) => -probabilities[row].max(LEAST_PROBABILITY).ln(),
            (_, None) => (prediction - label).powi(2),
        };
        target
            .label
            .iter()
            .zip(forecast.prediction.iter())
            .enumerate()
            .map(loss)
            .collect()
    }
}

/// The rises of all features, which are on the same rows, as one panel.
pub fn side_by_side(rises: &[Arc<Output>]) -> Panel {
    let frame = |(at, frame): (usize, &Frame)| {
        let column = |own: &Arc<Output>| own.panel().frames[at].columns[0].clone();
        frame.with_columns(rises.iter().map(column).collect())
    };
    let frames = rises[0].panel().frames.iter();
    frames.enumerate().map(frame).collect()
}

/// Less each row's term of its section's rank correlation, scaled so that the mean over the rows
/// is that over the sections.
fn rank_losses(pairs: &[&(Forecast, Target)], labels: &Panel, sections: &[Vec<Place>]) -> ByRow {
    let score = |&(frame, row): &Place| pairs[frame].0.score[row];
    let change = |&(frame, row): &Place| pairs[frame].1.forward_return[row];
    let counts = |place: &Place| {
        (score(place) + change(place)).is_finite()
            && labels.frames[place.0].index.is_member(place.1)
    };
    let sections = sections
        .iter()
        .map(|own| Vec::from_iter(own.iter().copied().filter(counts)));
    let sections = Vec::from_iter(sections.filter(|own| own.len() > 1));
    let usual_size = sections.iter().map(Vec::len).sum::<usize>() as f64 / sections.len() as f64;
    let mut losses = filled(labels, f64::NAN);
    for section in &sections {
        let scores = standard_ranks(section.iter().map(score).collect());
        let changes = standard_ranks(section.iter().map(change).collect());
        for (&(frame, row), (score, change)) in section.iter().zip(scores.zip(changes)) {
            losses[frame][row] = -score * change * usual_size / section.len() as f64;
        }
    }
    losses
}

/// All 0 if the values are equal.
fn standard_ranks(values: Vec<f64>) -> impl Iterator<Item = f64> {
    let ranks = ranks(&values);
    let (mean, variance) = moments(&ranks);
    ranks
        .into_iter()
        .map(move |rank| (rank - mean) / variance.sqrt().max(f64::MIN_POSITIVE))
}

fn filled(like: &Panel, value: f64) -> ByRow {
    like.frames
        .iter()
        .map(|frame| vec![value; frame.len()])
        .collect()
}
