//! What a task is told, and what it yields.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::cancel::Cancel;
use crate::table::{Buffer, Cell, Findings, Panel, ResultTable};

/// A task's work: a pure function of its inputs' outputs and the seed.
pub type Compute = Arc<dyn Fn(&[Arc<Output>], &mut Context) -> Result<Output> + Send + Sync>;

/// What one task is told, and what it says.
#[derive(Debug, Default)]
pub struct Context {
    /// Derived from the pipeline's seed, the symbol and the fold.
    pub seed: u64,
    /// Whether the pipeline has `scope: pooled`. Told to evaluators only.
    pub pooled: bool,
    /// Only a backtest's weights are read, and it is not concluded. Told to evaluators only.
    pub only_positions: bool,
    pub cancel: Cancel,
    pub findings: Findings,
    pub tables: Tables,
}

/// Which of the tables that are made on request are wanted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Tables {
    #[default]
    All,
    None,
    /// The others are listed without their rows, so that a wrong name can be answered.
    Only(String),
}

impl Tables {
    pub fn wants(&self, name: &str) -> bool {
        match self {
            Tables::Only(wanted) => wanted == name,
            others => *others == Tables::All,
        }
    }
}

impl Context {
    /// Adds a table, whose `rows` are not drawn unless it is wanted.
    pub fn table<'a>(
        &mut self,
        name: &str,
        columns: impl IntoIterator<Item = &'a str>,
        rows: impl Iterator<Item = Vec<Cell>>,
    ) {
        if self.tables != Tables::None {
            let mut table = ResultTable::new(name, columns);
            if self.tables.wants(name) {
                table.rows.extend(rows);
            }
            self.findings.table(table);
        }
    }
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
