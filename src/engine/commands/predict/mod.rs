//! What each configuration says at each symbol's last bar, and what follows from that: the log, the
//! orders and the review.

mod drift;
mod evaluation;
mod latest;
mod orders;
mod review;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::Serialize;

use super::audit::is_unverified;
use super::engine::Call;
use super::{Engine, Model};
use crate::engine::Result;
use crate::engine::runtime::Runtime;
use crate::report::text::some_of;
use crate::spec::{Configuration, Pipeline, SpecError, Split, Step, TestPeriod};
use crate::store::records::{Prediction, PredictionLog};
use crate::table::Span;
pub use drift::Drift;
pub(super) use evaluation::{Evaluated, Folds, evaluate};
pub use latest::Latest;
pub(super) use latest::is_ahead;
pub use orders::{Holdings, Order, Orders};
pub use review::{Measure, Review, Reviewed};

/// Weights that took another path to the same trades differ by less.
const SAME_WEIGHT: f64 = 1e-6;

/// What [`Engine::predict`] found.
#[derive(Clone, Debug, Serialize)]
pub struct Predictions {
    /// One for each backtest, or each model that nothing trades, and each symbol.
    #[serde(rename = "predictions")]
    pub latest: Vec<Latest>,
    /// The nodes whose code may read the future, since no audit vouches for it.
    pub unverified: Vec<String>,
    /// The file in which they are logged.
    pub log: PathBuf,
    pub warnings: Vec<String>,
}

/// A backtest, or a model that nothing trades.
pub(super) struct Predictor {
    /// The configuration's label.
    pub variant: String,
    /// The configuration's id.
    pub configuration: String,
    pub step: Arc<Step>,
}

/// A pipeline or an exported model, ready to be evaluated.
pub(super) struct Basis {
    pub name: String,
    pub predictors: Vec<Predictor>,
    pub runtime: Runtime,
    /// The symbols of a model that were given no recent bars.
    pub absent: HashSet<String>,
    pub warnings: Vec<String>,
}

impl Engine {
    /// Gives and logs each symbol's latest score and target weight. They are the last rows of an
    /// ordinary run, so a later backtest agrees, but only the folds that they depend on are fitted. If
    /// a symbol's last bar ended longer ago than `max_age`, it logs nothing and returns
    /// [`Error::Stale`](crate::Error::Stale).
    pub fn predict(&self, pipeline: &Pipeline, max_age: Option<Span>) -> Result<Predictions> {
        let call = self.call();
        let mut basis = self.basis(&call, pipeline)?;
        let (evaluated, unverified) = call.wait(async {
            let evaluated = evaluate(&basis, Folds::Needed).await?;
            Ok((evaluated, basis.unverified().await))
        })?;
        let latest = latest::all(&mut basis, &evaluated, max_age)?;
        if evaluated.iter().all(|own| own.is_whole) {
            basis
                .warnings
                .extend(self.count_as_seen(&call, &basis, pipeline)?);
        }
        self.log(basis, latest, unverified)
    }

    /// The same from an exported model and the recent rows that it was loaded with. It fits nothing,
    /// and needs nothing in the cache.
    pub fn predict_model(&self, model: &Model, max_age: Option<Span>) -> Result<Predictions> {
        let call = self.call();
        let mut basis = self.model_basis(&call, model, Folds::Needed)?;
        let evaluated = call.wait(evaluate(&basis, Folds::All))?;
        let latest = latest::all(&mut basis, &evaluated, max_age)?;
        basis.warnings.extend(model.warning_of_no_rows());
        self.log(basis, latest, model.unverified())
    }

    pub(super) fn basis(&self, call: &Call, pipeline: &Pipeline) -> Result<Basis> {
        let configurations = pipeline.distinct();
        let of = |configuration: &&Configuration| {
            let steps = configuration.predictors().into_iter();
            Vec::from_iter(steps.map(|step| Predictor {
                variant: configuration.label(),
                configuration: configuration.id.to_string(),
                step: step.clone(),
            }))
        };
        let predictors = Vec::from_iter(configurations.iter().flat_map(of));
        if predictors.is_empty() {
            return Err(SpecError::new("the pipeline has no model or rule to predict with").into());
        }
        let steps = || predictors.iter().map(|own| &own.step);
        if steps().any(|step| step.folded && step.settings().split.is_leaky()) {
            let error =
                SpecError::new("a `shuffled` split trains on the future, so it cannot predict");
            return Err(error.help("use `walk_forward`".to_owned()).into());
        }
        self.ensure_runnable(steps())?;
        let moves = |step: &Arc<Step>| match &step.settings().split {
            Split::Holdout { test, .. } => matches!(test, TestPeriod::Share(_)),
            _ => false,
        };
        let moving = "a holdout by share moves as bars arrive, so a later backtest will use another model; give it a date, or use `walk_forward`";
        let mut runtime = self.runtime(call)?;
        runtime.tasks.expects_new_bars = true;
        Ok(Basis {
            name: pipeline.name.clone(),
            warnings: Vec::from_iter(steps().any(moves).then(|| moving.to_owned())),
            absent: HashSet::new(),
            predictors,
            runtime,
        })
    }

    /// Adds the configurations to the count of trials, once all their folds are computed.
    pub(super) fn count_as_seen(
        &self,
        call: &Call,
        basis: &Basis,
        pipeline: &Pipeline,
    ) -> Result<Vec<String>> {
        let configurations = pipeline.distinct().into_iter();
        let seen =
            configurations.flat_map(|c| c.predictors().into_iter().map(move |step| (c, step)));
        self.note_seen(call, &basis.runtime, &Vec::from_iter(seen))
    }

    fn log(
        &self,
        basis: Basis,
        latest: Vec<Latest>,
        unverified: Vec<String>,
    ) -> Result<Predictions> {
        let (log, mut warnings) = (
            PredictionLog::new(self.cache(), &basis.name),
            basis.warnings,
        );
        warnings.extend(append(&log, &latest, &basis.predictors)?);
        warnings.extend(unverified_warning(&unverified));
        Ok(Predictions {
            latest,
            unverified,
            log: log.path().to_owned(),
            warnings,
        })
    }
}

impl Basis {
    /// The sources must have been read.
    pub async fn unverified(&self) -> Vec<String> {
        let mut names = IndexSet::new();
        for step in Step::ancestry(self.predictors.iter().map(|own| &own.step), |_| true) {
            if is_unverified(&self.runtime, step).await {
                names.insert(step.name().to_owned());
            }
        }
        names.into_iter().collect()
    }
}

pub(super) fn unverified_warning(nodes: &[String]) -> Option<String> {
    (!nodes.is_empty()).then(|| {
        format!(
            "the figures rest on the unverified code of `{}`, which may read the future; `quantdag audit` checks it",
            nodes.join("`, `")
        )
    })
}

/// Logs the finished bars, and warns of those that the log does not have as they are now.
fn append(log: &PredictionLog, latest: &[Latest], predictors: &[Predictor]) -> Result<Vec<String>> {
    let (provisional, finished): (Vec<_>, Vec<_>) = latest
        .iter()
        .filter(|entry| !entry.late)
        .partition(|entry| entry.provisional);
    let bar = |own: &Prediction| format!("{} on {}", own.symbol, own.time);
    let mut warnings = Vec::new();
    if let Some(first) = provisional.first() {
        let bars = IndexSet::<_>::from_iter(provisional.iter().map(|own| bar(&own.prediction)));
        let advice = match first.prediction.time.contains('T') {
            true => "",
            false => {
                "; if a day's bar is final before midnight, say when with `delay`, such as 16h"
            }
        };
        warnings.push(format!(
            "the last bar has not ended, so its figures are provisional and not logged: {}{advice}",
            some_of(bars)
        ));
    }
    let finished = Vec::from_iter(finished.iter().map(|entry| entry.prediction.clone()));
    let figures = |own: &Prediction| [own.close, own.score, own.target_weight];
    let is_of_book = |entry: &Prediction| {
        let mut shared = predictors
            .iter()
            .filter(|own| own.step.traits.across_symbols);
        shared.any(|own| own.configuration == entry.configuration && own.step.name() == entry.node)
    };
    for (now, first) in finished
        .iter()
        .zip(log.append(finished.clone(), is_of_book)?)
    {
        let held = now.held_weight.zip(first.held_weight);
        if figures(now) != figures(&first) || held.is_some_and(|(a, b)| (a - b).abs() > SAME_WEIGHT)
        {
            warnings.push(format!(
                "{} now differs from what was logged at {}; the log keeps that entry",
                bar(now),
                first.logged_at
            ));
        }
    }
    Ok(warnings)
}
