//! Evaluates the predictors, on all folds or on only those that their last rows depend on.
//!
//! A score needs the last fold alone, and an account that forgets needs those since its last trades.
//! So the count of folds is doubled until each account has settled.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;

use super::{Basis, Predictor};
use crate::engine::Result;
use crate::engine::evaluate::PortInput;
use crate::engine::runtime::Runtime;
use crate::engine::schedule::{Outputs, split_of};
use crate::nodes::Edge;
use crate::nodes::results::Backtest;
use crate::spec::Step;
use crate::table::{Buffer, Forecast, Frame, Panel, Time};
use crate::tasks::Group;

#[derive(Clone, Copy, PartialEq)]
pub enum Folds {
    All,
    Needed,
}

/// One predictor's rows.
pub struct Evaluated {
    pub backtest: Option<Backtest>,
    /// Empty without a backtest.
    pub accounts: Panel,
    pub predictions: Panel,
    pub bars: Panel,
    /// What the bars were resampled from, or else the same.
    pub sources: Panel,
    /// No fold was left out.
    pub is_whole: bool,
}

impl Evaluated {
    /// The scores of the horizon that is traded, or else of the first.
    pub fn scores(&self, predictions: &Frame) -> Option<Buffer<f64>> {
        let forecasts = Forecast::all(predictions);
        let forecast = match &self.backtest {
            Some(backtest) => backtest.traded(&forecasts).ok(),
            None => forecasts.first(),
        };
        Some(forecast?.score.clone())
    }
}

impl Predictor {
    /// The step whose predictions are traded.
    pub fn model(&self) -> &Arc<Step> {
        let traded = self.step.port("input");
        traded
            .filter(|_| self.step.output == Edge::Backtest)
            .unwrap_or(&self.step)
    }

    /// The group in whose folds a symbol is.
    pub fn group(&self, symbol: &str) -> Group {
        match self.step.is_pooled() {
            true => Group::All,
            false => Group::One(symbol.into()),
        }
    }

    fn backtest(&self) -> Option<Backtest> {
        let is_backtest = self.step.output == Edge::Backtest;
        is_backtest.then(|| Backtest::deserialize(&self.step.declared.parameters).ok())?
    }

    /// Whether it could do without the earlier folds. What follows a model may remember any of them.
    fn forgets(&self) -> bool {
        let is_plain =
            !PortInput::of(self.model()).is_chained() && self.step.tuning.chooser.is_none();
        !self.step.folded || is_plain && self.backtest().is_none_or(|own| own.forgets())
    }

    /// The groups whose earlier folds were left out, each with the time after which it was tested.
    fn shortened(&self, runtime: &Runtime) -> HashMap<Group, Time> {
        let all = runtime.folds.borrow();
        let groups = all.get(&split_of(&self.step)).filter(|_| self.step.folded);
        let starts = groups.into_iter().flatten().filter_map(|(group, folds)| {
            let first = runtime.production.first_fold(group, folds.len());
            (first > 0).then(|| (group.clone(), folds[first].train_until))
        });
        starts.collect()
    }

    /// The groups that need more folds.
    fn unsettled(&self, runtime: &Runtime, evaluated: &Evaluated) -> Vec<Group> {
        let shortened = self.shortened(runtime);
        let (Some(backtest), Some(&latest)) = (&evaluated.backtest, shortened.values().max())
        else {
            return Vec::new();
        };
        if backtest.shares_account() {
            let is_settled = backtest.has_settled(&evaluated.accounts, latest);
            return shortened.into_keys().filter(|_| !is_settled).collect();
        }
        let unsettled = |frame: &Frame| {
            let group = self.group(&frame.symbol);
            let after = *shortened.get(&group)?;
            // A few decisions without a prediction have sold whatever it held.
            let is_idle =
                frame.warmup == frame.len() && frame.len() > 2 && backtest.rebalance.is_none();
            (!is_idle && !backtest.has_settled(&frame.clone().into(), after)).then_some(group)
        };
        evaluated
            .accounts
            .frames
            .iter()
            .filter_map(unsettled)
            .collect()
    }
}

pub async fn evaluate(basis: &Basis, folds: Folds) -> Result<Vec<Evaluated>> {
    let Basis {
        predictors,
        runtime,
        ..
    } = basis;
    let production = &runtime.production;
    let shortens = folds == Folds::Needed && predictors.iter().all(Predictor::forgets);
    production.last_folds.replace(shortens.then(HashMap::new));
    production.only_positions.set(true);
    let evaluated = loop {
        let evaluated = evaluate_once(basis).await?;
        let pairs = predictors.iter().zip(&evaluated);
        let unsettled =
            HashSet::<_>::from_iter(pairs.flat_map(|(own, rows)| own.unsettled(runtime, rows)));
        if unsettled.is_empty() {
            break evaluated;
        }
        let mut counts = production.last_folds.borrow_mut();
        for group in unsettled {
            *counts.get_or_insert_default().entry(group).or_insert(1) *= 2;
        }
    };
    production.last_folds.take();
    production.only_positions.set(false);
    Ok(evaluated)
}

async fn evaluate_once(basis: &Basis) -> Result<Vec<Evaluated>> {
    let runtime = &basis.runtime;
    let needed = |own: &Predictor| {
        [&own.step, own.model(), own.step.spine(), own.step.source()].map(Arc::clone)
    };
    let outputs = Outputs::of(
        runtime,
        &Vec::from_iter(basis.predictors.iter().flat_map(needed)),
    )
    .await?;
    let mut evaluated = Vec::new();
    for predictor in &basis.predictors {
        let (step, backtest) = (&predictor.step, predictor.backtest());
        evaluated.push(Evaluated {
            accounts: match backtest {
                Some(_) => outputs.panel(runtime, step).await?,
                None => Panel::default(),
            },
            predictions: outputs.panel(runtime, predictor.model()).await?,
            bars: outputs.panel(runtime, step.spine()).await?,
            sources: outputs.panel(runtime, step.source()).await?,
            is_whole: predictor.shortened(runtime).is_empty(),
            backtest,
        });
    }
    Ok(evaluated)
}
