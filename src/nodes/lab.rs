//! What a node that is built on other models may ask of the engine.
//!
//! Tuning, stacking and importance all ask one thing: evaluate my input, with these overrides, on
//! these rows, refitting whatever it reads. Requests are plain data. The engine plans, caches and
//! schedules them, and resumes the node with their results, so no worker ever waits for another.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Context, Node, Targets};
use crate::table::{Buffer, Findings, Metrics, Panel};

pub trait Nested: Sync {
    /// Decides, from the fold's training window alone, how the fold's output is made.
    fn decide<'a>(&'a self, lab: &'a dyn Lab) -> Pending<'a, Decision>;

    /// Overrides that it may try, which are checked before anything runs. If there are any, its
    /// input is a template that does not itself run.
    fn probes(&self) -> Vec<(String, Value)> {
        Vec::new()
    }

    /// An evaluator that sums up its output over folds and symbols.
    fn summary(&self) -> Option<Arc<dyn Node>> {
        None
    }
}

/// The engine, as a nested node sees it within one fold.
pub trait Lab {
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
    fn validate(&self, request: Request, split: InnerSplit) -> Pending<'_, Ticket>;

    /// The labels of those rows, less any that resolve after the training window.
    fn validation_labels(&self, split: InnerSplit) -> Pending<'_, Ticket>;

    /// The parameters of the backtest that the node names, and what it reads on the validation rows.
    /// The port that this node's predictions would reach has no ticket.
    fn borrow(&self, split: InnerSplit) -> Pending<'_, Borrowed>;

    /// The whole labels, for a node whose output is findings that nothing reads.
    fn outcomes(&self) -> Pending<'_, Ticket>;

    /// The features that the models behind the input read in this fold.
    fn features(&self) -> Pending<'_, Vec<String>>;

    /// Runs a job as a cached task.
    fn compute(&self, job: Job) -> Pending<'_, Ticket>;

    /// Names the node, the symbol and the fold in an error.
    fn fail(&self, error: anyhow::Error) -> Halt;

    /// The overall metrics that a job reported.
    fn metrics(&self, ticket: &Ticket) -> Metrics;
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The position in the node's `input`.
    pub member: usize,
    pub overrides: Vec<(String, Value)>,
    pub shuffle: Option<Shuffle>,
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

pub struct Borrowed {
    pub parameters: Value,
    pub inputs: Vec<(&'static str, Option<Ticket>)>,
}

pub struct Decision {
    /// Evaluated on the fold's own rows.
    pub requests: Vec<Request>,
    /// Given their results after its own inputs. Without it, the only result is the output.
    pub combine: Option<Job>,
    pub findings: Findings,
}

/// A pure function of its inputs, the seed and what `recipe` spells out.
#[derive(Clone)]
pub struct Job {
    pub recipe: Value,
    pub inputs: Vec<Ticket>,
    pub is_fit: bool,
    pub run: Compute,
}

pub type Compute = Arc<dyn Fn(&[Arc<Product>], &mut Context) -> Result<Product> + Send + Sync>;

/// The engine's claim on a result, which may still be on disk.
#[derive(Clone)]
pub struct Ticket(pub Rc<dyn Any>);

/// What a task yields.
#[derive(Debug, Serialize, Deserialize)]
pub enum Product {
    Panel(Panel),
    /// A fitted state, or another value in postcard's encoding.
    Bytes(Buffer<u8>),
}

impl Product {
    pub fn panel(&self) -> &Panel {
        match self {
            Product::Panel(panel) => panel,
            Product::Bytes(_) => unreachable!("the task yields a panel"),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Product::Bytes(bytes) => bytes,
            Product::Panel(_) => unreachable!("the task yields bytes"),
        }
    }
}

/// Why there is no result.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    /// With the node, the symbol, the fold and the cause.
    Failed(Arc<str>),
    /// There are too few rows: the fold or the symbol is skipped.
    Skipped,
    /// It is not this run's to compute: a plan, or another shard's piece.
    Deferred,
}

pub type Answer<T> = std::result::Result<T, Halt>;
pub type Pending<'a, T> = LocalBoxFuture<'a, Answer<T>>;

/// All the values, or the gravest reason why not: a failure is never hidden behind a skip.
pub fn all<T>(answers: Vec<Answer<T>>) -> Answer<Vec<T>> {
    let gravity = |halt: &&Halt| match halt {
        Halt::Failed(_) => 0,
        Halt::Skipped => 1,
        Halt::Deferred => 2,
    };
    match answers
        .iter()
        .filter_map(|answer| answer.as_ref().err())
        .min_by_key(gravity)
    {
        Some(halt) => Err(halt.clone()),
        None => answers.into_iter().collect(),
    }
}
