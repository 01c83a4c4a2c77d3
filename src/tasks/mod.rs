//! Memoised tasks. A task is found in the cache by its key or else computed, and either way its
//! value is fetched only when another task that must run needs it.

mod cache_entry;
mod digest;
mod files;
mod halt;
mod handle;
mod output;
mod runner;
mod scheduling;

pub use cache_entry::CacheEntry;
pub use digest::Digest;
pub use files::Fingerprint;
pub use halt::{Halt, Pending, TaskResult, all};
pub use handle::Handle;
pub use output::{Compute, Context, Output, Tables};
pub use runner::{Listener, Tasks};
pub use scheduling::{Memo, Permits, concurrently};

use std::sync::Arc;

use serde::Serialize;

use crate::store::Hash;
use crate::table::{Failure, TaskName};

/// What happened to one of a node's tasks.
#[derive(Clone, Debug, PartialEq)]
pub enum TaskEvent {
    /// It is handed to the workers.
    Started(TaskName),
    Computed {
        task: TaskName,
        seconds: f64,
    },
    /// The cache has its result.
    Cached(TaskName),
    Failed(Failure),
}

/// The symbols that a task works on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Group {
    All,
    One(Arc<str>),
}

impl Group {
    pub fn symbol(&self) -> Option<&str> {
        match self {
            Group::All => None,
            Group::One(symbol) => Some(symbol),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The engine's own cutting and joining, which users do not count.
    Bookkeeping,
    /// Reading a source, which even a plan must do.
    Read,
    Work,
    Fit,
}

/// Whose task it is.
#[derive(Clone)]
pub struct Origin {
    pub node: Arc<str>,
    pub group: Group,
    pub fold: Option<usize>,
    /// It serves a nested node, which decides what its failure means.
    pub inner: bool,
}

impl Origin {
    pub fn new(node: &str, group: &Group) -> Self {
        Self {
            node: node.into(),
            group: group.clone(),
            fold: None,
            inner: false,
        }
    }

    pub fn name(&self) -> TaskName {
        TaskName {
            node: self.node.to_string(),
            symbol: self.group.symbol().map(String::from),
            fold: self.fold,
        }
    }

    pub fn failure(&self, error: &anyhow::Error) -> Failure {
        Failure::new(self.name(), format!("{error:#}"))
    }
}

/// What tells a task's output from others in the keys of those that read it.
#[derive(Clone, Copy)]
pub enum Identity {
    /// Its hash, so that equal outputs are known as such.
    Content,
    /// The task's key, which saves hashing it.
    Key,
    /// The key if it holds a lone symbol, whose rows are hashed when they are put together.
    KeyIfLone,
}

pub struct Task {
    pub origin: Origin,
    pub role: Role,
    /// All that shapes the result beside the inputs and the seed.
    pub operation: Hash,
    pub inputs: Vec<Handle>,
    /// Inputs that the operation already accounts for.
    pub inputs_in_operation: bool,
    pub seed: u64,
    /// Otherwise only its hash is kept, and the value is recomputed when it is needed.
    pub stored: bool,
    /// In this run its value is not worth storing, though it is elsewhere. Its key stays the same.
    pub needed_once: bool,
    pub identity: Identity,
    pub run: Compute,
}

impl Task {
    /// Bookkeeping that is not stored.
    pub fn new(
        origin: Origin,
        operation: impl Serialize,
        inputs: Vec<Handle>,
        run: impl Fn(&[Arc<Output>], &mut Context) -> anyhow::Result<Output> + Send + Sync + 'static,
    ) -> Self {
        Self {
            origin,
            role: Role::Bookkeeping,
            operation: Hash::of(&operation),
            inputs,
            inputs_in_operation: false,
            seed: 0,
            stored: false,
            needed_once: false,
            identity: Identity::Content,
            run: Arc::new(run),
        }
    }

    fn stores_value(&self) -> bool {
        self.stored && !self.needed_once
    }

    /// For an output that is read once, and that no other task would give.
    pub fn transient(self) -> Self {
        Self {
            stored: false,
            identity: Identity::Key,
            ..self
        }
    }

    pub fn stored(self) -> Self {
        Self {
            stored: true,
            ..self
        }
    }
}
