//! What a task is told, and what it yields.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::cancel::Cancel;
use crate::table::{Buffer, Findings, Panel};

/// A task's work: a pure function of its inputs' outputs and the seed.
pub type Compute = Arc<dyn Fn(&[Arc<Output>], &mut Context) -> Result<Output> + Send + Sync>;

/// What one task is told, and what it says.
#[derive(Debug, Default)]
pub struct Context {
    /// Derived from the pipeline's seed, the symbol and the fold.
    pub seed: u64,
    /// Whether the pipeline has `scope: pooled`. Told to evaluators only.
    pub pooled: bool,
    pub cancel: Cancel,
    pub findings: Findings,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Output {
    Panel(Panel),
    /// A fitted state, or another value in postcard's encoding.
    Bytes(Buffer<u8>),
}

impl Output {
    pub fn panel(&self) -> &Panel {
        match self {
            Output::Panel(panel) => panel,
            Output::Bytes(_) => unreachable!("the task yields a panel"),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Output::Bytes(bytes) => bytes,
            Output::Panel(_) => unreachable!("the task yields bytes"),
        }
    }
}
