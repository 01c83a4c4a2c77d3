//! A task's name, and why it failed.

use std::fmt;

use serde::{Serialize, Serializer};

/// One node's work on one symbol and fold. It is written `model (AAPL, fold 3)`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskName {
    pub node: String,
    /// Absent for work on all symbols.
    pub symbol: Option<String>,
    /// Absent for work that is not repeated in each fold.
    pub fold: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    /// The first task that it stopped. Absent where no task is at fault, as with a full disk, and
    /// in a run's record, which keeps the whole text as the cause.
    pub task: Option<TaskName>,
    pub cause: String,
    /// How many more tasks of the same node it stopped.
    pub others: usize,
}

impl Failure {
    pub fn new(task: impl Into<Option<TaskName>>, cause: impl Into<String>) -> Self {
        Self {
            task: task.into(),
            cause: cause.into(),
            others: 0,
        }
    }
}

impl fmt::Display for TaskName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.node)?;
        match (&self.symbol, self.fold) {
            (Some(symbol), Some(fold)) => write!(f, " ({symbol}, fold {fold})"),
            (Some(symbol), None) => write!(f, " ({symbol})"),
            (None, Some(fold)) => write!(f, " (fold {fold})"),
            (None, None) => Ok(()),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.task, self.others) {
            (None, _) => {}
            (Some(task), 0) => write!(f, "{task}: ")?,
            (Some(task), others) => write!(f, "{task} and {others} more: ")?,
        }
        f.write_str(&self.cause)
    }
}

/// As its text.
impl Serialize for Failure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
