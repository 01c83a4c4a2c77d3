//! Why a task has no result.

use std::sync::Arc;

use futures::future::LocalBoxFuture;

use crate::table::Failure;

#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    Failed(Arc<Failure>),
    /// There are too few rows: the fold or the symbol is skipped.
    Skipped,
    /// It is not this run's to compute: a plan, or another shard's piece.
    Deferred,
}

pub type TaskResult<T> = Result<T, Halt>;
pub type Pending<'a, T> = LocalBoxFuture<'a, TaskResult<T>>;

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Halt::Failed(Arc::new(failure))
    }
}

/// All the values, or the gravest reason why not: a failure is never hidden behind a skip.
pub fn all<T>(results: Vec<TaskResult<T>>) -> TaskResult<Vec<T>> {
    let gravity = |halt: &&Halt| match halt {
        Halt::Failed(_) => 0,
        Halt::Skipped => 1,
        Halt::Deferred => 2,
    };
    let halts = results.iter().filter_map(|result| result.as_ref().err());
    match halts.min_by_key(gravity) {
        Some(halt) => Err(halt.clone()),
        None => results.into_iter().collect(),
    }
}
