//! What each configuration says at each symbol's last bar.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::Deserialize;

use super::Engine;
use crate::engine::schedule::{Outputs, split_of};
use crate::engine::{Error, Result};
use crate::nodes::Edge;
use crate::nodes::results::{Backtest, HELD, ends_early};
use crate::spec::{Configuration, Pipeline, SpecError, Split, Step, TestPeriod};
use crate::store::records::{self, Prediction, PredictionLog};
use crate::table::time::DAY;
use crate::table::{Forecast, Frame, Index, Span, Time};
use crate::tasks::Group;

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

/// What [`Engine::predict`] found.
#[derive(Clone, Debug)]
pub struct Predictions {
    /// One for each backtest, or each model that nothing trades, and each symbol.
    pub latest: Vec<Latest>,
    /// The file in which they are logged.
    pub log: PathBuf,
    pub warnings: Vec<String>,
}

impl Engine {
    /// Gives and logs each symbol's latest score and target weight. They are the last rows of an
    /// ordinary run, so a later backtest agrees. If a symbol's last bar ended longer ago than
    /// `max_age`, it logs nothing and returns [`Error::Stale`].
    pub fn predict(&self, pipeline: &Pipeline, max_age: Option<Span>) -> Result<Predictions> {
        let (latest, mut warnings) = self.latest(pipeline, max_age)?;
        let moves = |configuration: &Configuration| {
            matches!(
                configuration.blueprint.settings.split,
                Split::Holdout {
                    test: TestPeriod::Share(_),
                    ..
                }
            )
        };
        if pipeline.configurations.iter().any(moves) {
            warnings.push("a holdout by share moves as bars arrive, so a later backtest will use another model; give it a date, or use `walk_forward`".to_owned());
        }
        let log = PredictionLog::new(self.cache(), &pipeline.name);
        warnings.extend(append(&log, &latest)?);
        Ok(Predictions {
            latest,
            log: log.path().to_owned(),
            warnings,
        })
    }

    fn latest(
        &self,
        pipeline: &Pipeline,
        max_age: Option<Span>,
    ) -> Result<(Vec<Latest>, Vec<String>)> {
        let configurations = pipeline.distinct();
        let predictors: Vec<_> = configurations
            .iter()
            .flat_map(|c| predictors(c).into_iter().map(move |step| (*c, step)))
            .collect();
        if predictors.is_empty() {
            return Err(SpecError::new("the pipeline has no model or rule to predict with").into());
        }
        if predictors
            .iter()
            .any(|(_, step)| step.folded && step.settings().split.is_leaky())
        {
            let error =
                SpecError::new("a `shuffled` split trains on the future, so it cannot predict");
            return Err(error.help("use `walk_forward`".to_owned()).into());
        }
        self.ensure_runnable(predictors.iter().map(|(_, step)| *step))?;
        let needed = predictors
            .iter()
            .flat_map(|(_, step)| [step, predictor(step), step.spine(), step.source()]);
        let call = self.call();
        let mut runtime = self.runtime(&call)?;
        runtime.tasks.expects_new_bars = true;
        let (latest, ended) = call.wait(async {
            let outputs = Outputs::of(&runtime, &needed.cloned().collect::<Vec<_>>()).await?;
            let (mut latest, mut ended) = (Vec::new(), Vec::new());
            for (configuration, step) in &predictors {
                let account = outputs.panel(&runtime, step).await?;
                let predictions = outputs.panel(&runtime, predictor(step)).await?;
                let sources = outputs.panel(&runtime, step.source()).await?;
                let market = outputs.panel(&runtime, step.spine()).await?;
                let has_ended = ends_early(&market);
                for bars in &market.frames {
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
                        configuration: configuration.id.to_string(),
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
                    // Its last weight is no part of the book that the other symbols now form.
                    let is_gone = step.traits.across_symbols && has_ended(bars);
                    let entries = if is_gone { &mut ended } else { &mut latest };
                    entries.push(Latest {
                        variant: configuration.label(),
                        known: known.min(source_end),
                        provisional: source.is_some_and(|source| may_trade_before(source, known)),
                        prediction,
                    });
                }
            }
            Ok((latest, ended))
        })?;
        let mut warnings = runtime.collector.borrow().warnings();
        warnings.extend(self.note_seen(&call, &runtime, &predictors)?);
        if let Some(max_age) = max_age {
            ensure_fresh(latest.iter().chain(&ended), max_age)?;
        }
        if let Some(Latest { prediction, .. }) = ended.first() {
            let symbols = HashSet::<_>::from_iter(ended.iter().map(|own| &own.prediction.symbol));
            warnings.push(format!(
                "{} symbols are left out because their bars end before the others', such as {} on {}",
                symbols.len(),
                prediction.symbol,
                prediction.time
            ));
        }
        Ok((latest, warnings))
    }
}

fn ensure_fresh<'a>(latest: impl Iterator<Item = &'a Latest>, max_age: Span) -> Result<()> {
    let oldest = max_age.shift(jiff::Timestamp::now().as_microsecond(), -1);
    let stale = latest
        .filter(|entry| entry.known < oldest)
        .map(|entry| &entry.prediction);
    let stale = IndexSet::<_>::from_iter(stale.map(|bar| (bar.symbol.clone(), bar.time.clone())));
    match stale.is_empty() {
        true => Ok(()),
        false => Err(Error::Stale {
            max_age,
            last_bars: stale.into_iter().collect(),
        }),
    }
}

/// Logs the finished bars, and warns of those that the log does not have as they are now.
fn append(log: &PredictionLog, latest: &[Latest]) -> Result<Vec<String>> {
    let (provisional, finished): (Vec<_>, Vec<_>) =
        latest.iter().partition(|entry| entry.provisional);
    let mut warnings = Vec::new();
    for Prediction { symbol, time, .. } in provisional.iter().map(|entry| &entry.prediction) {
        warnings.push(format!("the bar of {symbol} on {time} is not finished, so its figures are provisional and not logged"));
    }
    let finished = Vec::from_iter(finished.iter().map(|entry| entry.prediction.clone()));
    let values = |entry: &Prediction| {
        [
            entry.close,
            entry.score,
            entry.held_weight,
            entry.target_weight,
        ]
    };
    for (now, first) in finished.iter().zip(log.append(finished.clone())?) {
        if values(now) != values(&first) {
            warnings.push(format!(
                "{} on {} now differs from what was logged at {}; the log keeps that entry",
                now.symbol, now.time, first.logged_at
            ));
        }
    }
    Ok(warnings)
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

fn predictors(configuration: &Configuration) -> Vec<&Arc<Step>> {
    // Importance is a goal that only looks at its model.
    let goals = configuration.goals.iter().filter_map(|goal| {
        let mut chain = std::iter::successors(Some(goal), |step| {
            step.port("input").filter(|_| step.output == Edge::Findings)
        });
        chain.find(|step| matches!(step.output, Edge::Backtest | Edge::Predictions))
    });
    let mut names = std::collections::HashSet::new();
    let mut goals: Vec<_> = goals.filter(|goal| names.insert(goal.name())).collect();
    let traded: Vec<_> = goals
        .iter()
        .filter_map(|goal| goal.port("input").filter(|_| goal.output == Edge::Backtest))
        .map(|step| step.key)
        .collect();
    goals.retain(|goal| !traded.contains(&goal.key));
    goals
}

fn predictor(step: &Arc<Step>) -> &Arc<Step> {
    step.port("input")
        .filter(|_| step.output == Edge::Backtest)
        .unwrap_or(step)
}

/// The score of the horizon that is traded, or else of the first.
fn score(step: &Step, predictions: &Frame) -> Option<f64> {
    let forecasts = Forecast::all(predictions);
    let forecast = match step.output {
        Edge::Backtest => Backtest::deserialize(&step.declared.parameters)
            .ok()?
            .traded(&forecasts)
            .ok(),
        _ => forecasts.first(),
    };
    newest(&forecast?.score)
}

fn newest(values: &[f64]) -> Option<f64> {
    values.last().copied().filter(|value| !value.is_nan())
}
