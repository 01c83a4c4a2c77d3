//! The Python code of one node, or why it cannot be had.

use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::{Description, Object};
use crate::store::Hash;

pub struct Code {
    pub description: Description,
    /// A pipeline loads without it, so that it can be drawn and its other variants run.
    pub object: Result<Arc<dyn Object>, Unavailable>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unavailable {
    NoInterpreter,
    /// Importing a module runs it.
    NotAllowed,
}

impl Default for Code {
    fn default() -> Self {
        Self {
            description: Description::default(),
            object: Err(Unavailable::NoInterpreter),
        }
    }
}

impl Code {
    /// Whether a pipeline's text stands for an object that was handed over, and needs no import.
    pub fn is_handed(name: &str) -> bool {
        name.starts_with('<')
    }

    /// Whether a `model` is Python's, and not one of the registry.
    pub fn is_named_by(model: &str) -> bool {
        Self::is_handed(model) || model.contains(['.', ':'])
    }

    /// What the keys of its tasks hold.
    pub fn program(&self) -> Hash {
        Hash::of(&(&self.description.identity, &self.description.environment))
    }

    pub fn loaded(&self) -> Result<&dyn Object> {
        let name = &self.description.name;
        (self.object.as_deref()).map_err(|why| anyhow!("`{name}` is not loaded; {}", why.help()))
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let uncached = self.description.uncached.iter();
        let uncached = uncached.map(|why| format!("it is not cached, since {why}"));
        uncached.chain(self.description.warnings.iter().cloned())
    }
}

impl Unavailable {
    pub fn help(self) -> &'static str {
        match self {
            Self::NoInterpreter => {
                "this program has no Python in it; install the Python package with pip, and use the \
                 `quantdag` command that comes with it"
            }
            Self::NotAllowed => {
                "if you trust it, pass --allow-commands, or in Python `allow_commands=True`"
            }
        }
    }
}
