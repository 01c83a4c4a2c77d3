//! What a node that is built on other models may ask of the engine.
//!
//! Tuning, stacking and importance all ask one thing: evaluate my input, with these overrides, on
//! these rows, refitting whatever it reads. Requests are plain data. The engine plans, caches and
//! schedules them, and resumes the node with their results, so no worker ever waits for another.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::{Invalid, Node, Targets};
use crate::table::Findings;
use crate::tasks::{Compute, Halt, Handle, Pending, TaskResult};

pub trait Nested: Sync {
    /// Decides, from the fold's training window alone, how the fold's output is made.
    fn decide<'a>(&'a self, inner: &'a dyn InnerEvaluator) -> Pending<'a, Decision>;

    /// The [`Decision::combine`] of a decision that was stored, from that job's only input.
    fn combination(&self, _state: Handle) -> Option<Job> {
        None
    }

    /// Overrides that it may try, which are checked before anything runs. If there are any, its
    /// input is a template that does not itself run.
    fn probes(&self) -> Vec<(String, Value)> {
        Vec::new()
    }

    /// Checks a tuner against what it tunes, and gives the defaults that are then different.
    fn defaults_for(&self, _: Subject) -> Result<Vec<(&'static str, Value)>, Invalid> {
        Ok(Vec::new())
    }

    /// An evaluator that sums up its output over folds and symbols.
    fn summary(&self) -> Option<Arc<dyn Node>> {
        None
    }
}

/// What a tuner's trials are made of.
#[derive(Clone, Copy)]
pub struct Subject {
    /// Something in a trial is fitted.
    pub is_fitted: bool,
    pub has_labels: bool,
    /// The space names settings of the backtest.
    pub has_settings: bool,
}

/// The engine, as a nested node sees it within one fold.
pub trait InnerEvaluator {
    fn seed(&self) -> u64;

    fn pooled(&self) -> bool;

    fn targets(&self) -> Option<Targets>;

    /// How many requests are worth having under way at once.
    fn width(&self) -> usize;

    /// Whether the parameter at `path` can take `value`.
    fn accepts(&self, path: &str, value: Value) -> bool;

    /// Where a node stands among those that the input reads: an order that survives renaming.
    fn position(&self, node: &str) -> Option<usize>;

    /// Out-of-fold predictions for the validation rows of an inner split.
    fn validate(&self, request: Request, split: InnerSplit) -> Pending<'_, Handle>;

    /// The labels of those rows, less any that resolve after the training window. If the input learns
    /// no labels, the rows alone.
    fn validation_labels(&self, split: InnerSplit) -> Pending<'_, Handle>;

    /// The parameters of the backtest that the node names, under the request's overrides.
    fn settings(&self, request: &Request) -> TaskResult<Value>;

    /// What that backtest reads on the validation rows. The port that this node's predictions would
    /// reach has no handle.
    fn borrow(&self, split: InnerSplit) -> Pending<'_, Borrowed>;

    /// The whole labels, for a node whose output is findings that nothing reads.
    fn outcomes(&self) -> Pending<'_, Handle>;

    /// The features that the models behind the input read in this fold.
    fn features(&self) -> Pending<'_, Vec<String>>;

    /// The job that finds the SHAP values of the model behind the input, on this fold's test rows.
    fn explanation(&self) -> Pending<'_, Job>;

    /// Runs a job, which is given after its own inputs the plain test predictions, and those under
    /// each shuffle. The shuffled ones are freed at once, and neither they nor its result are stored.
    fn after_shuffles(&self, shuffles: Vec<Shuffle>, job: Job) -> Pending<'_, Handle>;

    /// Runs a job as a cached task.
    fn compute(&self, job: Job) -> Pending<'_, Handle>;

    /// Names the node, the symbol and the fold in an error.
    fn fail(&self, error: anyhow::Error) -> Halt;
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The position in the node's `input`.
    pub member: usize,
    pub overrides: Vec<(String, Value)>,
}

/// A feature to shuffle among the test rows before a model reads it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Shuffle {
    pub column: String,
    pub seed: u64,
}

/// Walk-forward over the last `share` of the training window, in time order and purged.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct InnerSplit {
    pub share: f64,
    pub folds: usize,
}

impl InnerSplit {
    /// How a model predicts the training rows of another, unless a stack says otherwise.
    pub const OUT_OF_FOLD: Self = Self {
        share: 0.5,
        folds: 3,
    };
}

pub struct Borrowed {
    pub inputs: Vec<(&'static str, Option<Handle>)>,
    /// The ports that stem from another source than this node's rows.
    pub from_other_sources: Vec<&'static str>,
}

pub struct Decision {
    /// Evaluated on the fold's own rows.
    pub requests: Vec<Request>,
    /// Given their results after its own inputs. Without it, the only result is the output.
    pub combine: Option<Job>,
    pub findings: Findings,
}

/// A pure function of its inputs, the seed and what `settings` spells out.
#[derive(Clone)]
pub struct Job {
    pub settings: Value,
    pub inputs: Vec<Handle>,
    pub is_fit: bool,
    pub run: Compute,
}
