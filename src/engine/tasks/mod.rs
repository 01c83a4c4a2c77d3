//! Memoised tasks. A task is found in the cache by its key or else computed, and either way its
//! value is fetched only when another task that must run needs it.

mod entry;
mod files;
mod handle;
mod runner;
mod scheduling;

pub use entry::Entry;
pub use files::Fingerprint;
pub use handle::Handle;
pub use runner::Tasks;
pub use scheduling::{Memo, Permits, concurrently};

pub use crate::nodes::lab::all;

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::nodes::Context;
use crate::nodes::lab::{Compute, Product};
use crate::spec::{Declared, Step};
use crate::store::Hash;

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
    pub node: Arc<Declared>,
    pub group: Group,
    pub fold: Option<usize>,
    /// It serves a nested node, which decides what its failure means.
    pub inner: bool,
}

impl Origin {
    pub fn of(step: &Step, group: &Group) -> Self {
        Self {
            node: step.declared.clone(),
            group: group.clone(),
            fold: None,
            inner: false,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.node.name)?;
        match (self.group.symbol(), self.fold) {
            (Some(symbol), Some(fold)) => write!(f, " ({symbol}, fold {fold})"),
            (Some(symbol), None) => write!(f, " ({symbol})"),
            (None, Some(fold)) => write!(f, " (fold {fold})"),
            (None, None) => Ok(()),
        }
    }
}

pub struct Task {
    pub origin: Origin,
    pub role: Role,
    /// All that shapes the result beside the inputs and the seed.
    pub recipe: Hash,
    pub inputs: Vec<Handle>,
    /// Inputs that the recipe already accounts for.
    pub inputs_in_recipe: bool,
    pub seed: u64,
    /// Otherwise only its hash is kept, and the value is recomputed when it is needed.
    pub stored: bool,
    pub run: Compute,
}

impl Task {
    /// Bookkeeping that is not stored.
    pub fn new(
        origin: Origin,
        recipe: impl Serialize,
        inputs: Vec<Handle>,
        run: impl Fn(&[Arc<Product>], &mut Context) -> anyhow::Result<Product> + Send + Sync + 'static,
    ) -> Self {
        Self {
            origin,
            role: Role::Bookkeeping,
            recipe: Hash::of(&recipe),
            inputs,
            inputs_in_recipe: false,
            seed: 0,
            stored: false,
            run: Arc::new(run),
        }
    }

    pub fn stored(self) -> Self {
        Self {
            stored: true,
            ..self
        }
    }
}
