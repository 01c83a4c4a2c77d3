//! What each configuration says at each symbol's last bar.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use futures::executor::block_on;

use super::Engine;
use crate::engine::sweep::split_of;
use crate::engine::tasks::Group;
use crate::nodes::Edge;
use crate::nodes::results::HELD;
use crate::spec::{Configuration, Pipeline, SpecError, Step};
use crate::store::records::{self, Prediction};
use crate::store::results::Access;
use crate::table::time::DAY;
use crate::table::{Forecast, Frame, Index, Time};

#[derive(Clone, Debug)]
pub struct Latest {
    /// The configuration's label.
    pub variant: String,
    /// When the bar became known.
    pub known: Time,
    /// The bar is resampled, and its period is not over in the data.
    pub provisional: bool,
    pub prediction: Prediction,
}

impl Engine {
    /// One entry for each backtest, or each model that nothing trades, and each symbol; and the
    /// run's warnings. They are the last rows of an ordinary run, so a later backtest agrees.
    pub fn predict(&self, pipeline: &Pipeline) -> Result<(Vec<Latest>, Vec<String>)> {
        let configurations = pipeline.distinct();
        let speakers: Vec<_> = configurations
            .iter()
            .flat_map(|c| speakers(c).into_iter().map(move |step| (*c, step)))
            .collect();
        if speakers.is_empty() {
            return Err(SpecError::new("the pipeline has no model or rule to predict with").into());
        }
        if speakers
            .iter()
            .any(|(_, step)| step.folded && step.settings().split.is_leaky())
        {
            let error =
                SpecError::new("a `shuffled` split trains on the future, so it cannot predict");
            return Err(error.help("use `walk_forward`".to_owned()).into());
        }
        self.ensure_allowed(speakers.iter().map(|(_, step)| *step))?;
        let needed = speakers
            .iter()
            .flat_map(|(_, step)| [step, predictor(step), step.spine(), step.source()]);
        let runtime = self.runtime(self.cache(), Access::ReadWrite)?;
        block_on(async {
            let outputs = runtime
                .outputs(&needed.cloned().collect::<Vec<_>>())
                .await?;
            let mut latest = Vec::new();
            for (configuration, step) in &speakers {
                let account = runtime.panel(step, &outputs).await?;
                let predictions = runtime.panel(predictor(step), &outputs).await?;
                let sources = runtime.panel(step.source(), &outputs).await?;
                for bars in &runtime.panel(step.spine(), &outputs).await?.frames {
                    let last = bars.len() - 1;
                    let at_last =
                        |frame: &&Frame| frame.index.time.last() == Some(&bars.index.time[last]);
                    let account = account.get(&bars.symbol).filter(at_last);
                    let group = if step.is_pooled() {
                        Group::All
                    } else {
                        Group::One(bars.symbol.as_str().into())
                    };
                    let folds = runtime
                        .folds
                        .borrow()
                        .get(&split_of(step))
                        .and_then(|groups| groups.get(&group).cloned());
                    let fold = folds
                        .iter()
                        .flat_map(|folds| folds.iter())
                        .rfind(|fold| fold.train_until < bars.index.known[last]);
                    let prediction = Prediction {
                        configuration: configuration.design().to_string(),
                        node: step.name().to_owned(),
                        symbol: bars.symbol.clone(),
                        time: bars.index.format(last),
                        close: bars
                            .internal(Frame::QUOTED_CLOSE)
                            .or(bars.get("close"))
                            .and_then(|close| newest(&close.values)),
                        training_end: fold
                            .filter(|_| step.folded)
                            .map(|fold| fold.stamps[1].clone()),
                        score: predictions
                            .get(&bars.symbol)
                            .filter(at_last)
                            .and_then(|frame| score(step, frame)),
                        held_weight: account
                            .and_then(|frame| newest(&frame.internal(HELD)?.values)),
                        target_weight: account
                            .and_then(|frame| newest(&frame.get("position")?.values)),
                        logged_at: records::now(),
                    };
                    let (known, source) = (
                        bars.index.known[last],
                        sources.get(&bars.symbol).map(|source| &source.index),
                    );
                    let source_end = source
                        .and_then(|source| source.known.last().copied())
                        .unwrap_or(known);
                    latest.push(Latest {
                        variant: configuration.label(),
                        known: known.min(source_end),
                        provisional: source.is_some_and(|source| may_trade_before(source, known)),
                        prediction,
                    });
                }
            }
            Ok((latest, runtime.journal.borrow().warnings()))
        })
    }
}

/// Whether more bars can be expected before `end`. Days of the week on which the source has had no
/// bar lately do not count, so that a Friday finishes a week.
fn may_trade_before(source: &Index, end: Time) -> bool {
    let weekday = |time: Time| time.div_euclid(DAY).rem_euclid(7);
    let recent = source.known_by(end - 60 * DAY)..source.len();
    let open: HashSet<_> = recent.map(|row| weekday(source.time[row])).collect();
    let mut days = (source.known.last().copied().unwrap_or(end)..end).step_by(DAY as usize);
    days.any(|day| open.is_empty() || open.contains(&weekday(day)))
}

fn speakers(configuration: &Configuration) -> Vec<&Arc<Step>> {
    // Importance is a goal that only looks at its model.
    let goals = configuration.goals.iter().filter_map(|goal| {
        let mut chain = std::iter::successors(Some(goal), |step| {
            step.port("input").filter(|_| step.output == Edge::Findings)
        });
        chain.find(|step| matches!(step.output, Edge::Backtest | Edge::Predictions))
    });
    let mut goals: Vec<_> = goals.collect();
    let traded: Vec<_> = goals
        .iter()
        .filter_map(|goal| goal.port("input").filter(|_| goal.output == Edge::Backtest))
        .map(|step| step.lineage)
        .collect();
    goals.retain(|goal| !traded.contains(&goal.lineage));
    goals
}

fn predictor(step: &Arc<Step>) -> &Arc<Step> {
    step.port("input")
        .filter(|_| step.output == Edge::Backtest)
        .unwrap_or(step)
}

/// The score of the horizon that is traded, or else of the first.
fn score(step: &Step, predictions: &Frame) -> Option<f64> {
    let target = step.declared.parameters["target"]
        .as_str()
        .map(|target| target.trim_start_matches("label").trim_start_matches('_'));
    let forecasts = Forecast::all(predictions);
    let traded = forecasts
        .iter()
        .find(|forecast| forecast.suffix.strip_prefix('_') == target);
    newest(&traded.or(forecasts.first())?.score)
}

fn newest(values: &[f64]) -> Option<f64> {
    values.last().copied().filter(|value| !value.is_nan())
}
