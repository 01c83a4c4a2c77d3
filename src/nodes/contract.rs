//! What the engine asks of a node.
//!
//! The engine owns time: it cuts the rows that a task may see, so a node never reasons about folds.
//! A node keeps two rules in return. Output row *t* depends only on input rows up to *t* (labels
//! excepted), and its bits are the same whichever later rows, and however many threads, the call has.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::data::{Choice, MemoryTable};
use super::inner::Nested;
use super::interpreter::Code;
use super::{Edge, Inputs, Port};
use crate::table::{Findings, Frame, Panel, Time};
use crate::tasks::Context;

/// A node's checked parameters, and the work that they describe.
pub trait Node: Send + Sync {
    fn ports(&self) -> Vec<Port>;

    fn output(&self) -> Edge;

    fn work(&self) -> Work<'_>;

    /// Checks what the schema cannot, before anything runs. It reads no file.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }

    /// For a node that yields labels, what they hold.
    fn targets(&self) -> Option<Targets> {
        None
    }

    /// Checks it against the labels that it, or the model behind its input, learns.
    fn check_targets(&self, _targets: &Targets) -> Result<(), Invalid> {
        Ok(())
    }

    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// For a node that learns which columns to keep, the transform that keeps all that it might.
    fn candidates(&self) -> Option<&dyn Transform> {
        None
    }

    /// The size of a row of its output, from that of its `input`. It serves estimates of memory.
    fn width(&self, input: Width) -> Width {
        input
    }

    /// The bytes that it needs for each row while it works, beside its input and its output.
    fn working_bytes(&self, input: Width) -> usize {
        match self.work() {
            Work::Fitted(_) | Work::Evaluator(_) => 8 * input.columns,
            _ => 0,
        }
    }

    /// Files beside the data whose content belongs in the key.
    fn files(&self) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// The Python code that it runs.
    #[doc(hidden)]
    fn code(&self) -> Option<&Code> {
        None
    }

    /// False if a parameter of no declared type seems to be a count, but holds a fraction. A tuner
    /// then draws whole numbers for it.
    #[doc(hidden)]
    fn takes_fractions(&self) -> bool {
        (self.code()).is_none_or(|code| !code.description.has_split_count)
    }
}

#[derive(Clone, Copy)]
pub enum Work<'a> {
    Source(&'a dyn Source),
    Transform(&'a dyn Transform),
    Fitted(&'a dyn Fitted),
    Nested(&'a dyn Nested),
    Evaluator(&'a dyn Evaluator),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// The earlier rows that an output row needs; [`Traits::ALL_HISTORY`] if there is no bound.
    pub lookback: usize,
    /// It compares symbols at one time, so a call must hold all of them.
    pub across_symbols: bool,
    /// It may compare symbols under `scope: symbol` too, where each then takes its own rows.
    pub any_scope: bool,
    /// Its `labels` only say what it is scored against. It learns nothing from them.
    pub only_scored: bool,
    /// Its output is quicker to recompute than to store.
    pub cheap: bool,
    /// It is cheap, reads `input` alone and keeps its rows, and warns only of a symbol that it skips or
    /// that never leaves its warm-up.
    /// So a large pool's output can be computed whenever it is read.
    pub deferrable: bool,
    /// It keeps the rows of `input`, and [can tell](Transform::history_needed) how many earlier
    /// ones a row needs.
    pub shortens: bool,
    /// It reads its `input` one symbol at a time, through [`Panel::map`] or [`Frame::loaded`].
    pub streams: bool,
    /// Its output is deferred if its input is.
    pub stays_deferred: bool,
    /// Its output is findings, but `show` prints its rows unless a table is named.
    pub shows_rows: bool,
    /// It draws from [`Context::seed`]. Otherwise the seed is 0 and no part of the key.
    pub seeded: bool,
    /// It starts a program of the user's, which needs `--allow-commands`.
    pub runs_command: bool,
    /// An evaluator that takes only the test rows of an `input` that has no folds.
    pub from_first_test: bool,
    /// An evaluator that makes its tables through [`Context::table`], only when one is shown.
    pub tables_on_request: bool,
    /// The same for `conclude` alone, so that showing a table does not evaluate anything again.
    pub concludes_on_request: bool,
    /// Parameters that only choose which parts or symbols are read, and so stay out of keys.
    pub unkeyed: &'static [&'static str],
}

impl Traits {
    pub const ALL_HISTORY: usize = usize::MAX;
}

/// The size of one row of a table, without its times.
#[derive(Clone, Copy, Debug, Default)]
pub struct Width {
    pub columns: usize,
    pub bytes: usize,
}

impl Width {
    pub fn doubles(columns: usize) -> Self {
        Self {
            columns,
            bytes: 8 * columns,
        }
    }
}

pub struct Targets {
    /// Otherwise numbers.
    pub are_classes: bool,
    /// One for each horizon, as in [`Target`](crate::table::Target).
    pub suffixes: Vec<String>,
}

/// A parameter that is wrong, and why.
#[derive(Debug)]
pub struct Invalid {
    /// The parameter's name, and then the keys or list positions inside it.
    pub path: Vec<String>,
    pub message: String,
    pub help: Option<String>,
}

impl Invalid {
    pub fn new(parameter: &str, message: impl Into<String>) -> Self {
        Self {
            path: vec![parameter.to_owned()],
            message: message.into(),
            help: None,
        }
    }

    pub fn inside(mut self, key: impl ToString) -> Self {
        self.path.push(key.to_string());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

/// Brings data in. The engine caches each part by its content, then each symbol by its pieces.
pub trait Source: Sync {
    /// Checks that it has just one place to read from. `has_table` says that its rows are in memory.
    fn check_origin(&self, has_table: bool) -> Result<(), Invalid>;

    /// Lists what there is to read, downloading it if need be. Called on every run, so it is quick.
    fn parts(&self, environment: &Environment, findings: &mut Findings) -> Result<Vec<Part>>;

    fn choice(&self) -> Choice<'_>;

    /// The symbols in one part.
    fn symbols(&self, part: &Part) -> Result<Vec<String>>;

    /// The rows of one part, one frame for each symbol in it, or for each of `symbols`. It
    /// may give one [stack](crate::sources::stack) instead.
    fn read(
        &self,
        part: &Part,
        symbols: Option<&[String]>,
        context: &mut Context,
    ) -> Result<Vec<Frame>>;

    /// Says what is amiss with the symbols that were found, chosen or not.
    fn review(&self, _found: &[String], _findings: &mut Findings) -> Result<()> {
        Ok(())
    }

    fn screen(&self) -> Option<&dyn Screen> {
        None
    }

    /// One symbol's output from its pieces, each with the name of its part. It may be empty.
    fn assemble(&self, pieces: Vec<(String, Frame)>, context: &mut Context) -> Result<Frame>;
}

/// Chooses a source's members among its symbols, without holding all of their rows at once.
pub trait Screen: Sync {
    /// What a decision needs of one symbol's assembled rows.
    fn rate(&self, bars: &Frame, findings: &mut Findings) -> Result<Frame>;

    fn decide(&self, rated: &Panel, findings: &mut Findings) -> Result<Spells>;
}

/// For each symbol, the rising ranges of stamps in which it is a member.
pub type Spells = BTreeMap<String, Vec<Range<Time>>>;

#[derive(Clone, Debug, Default)]
pub struct Part {
    /// A file's name with its partition folders, or a symbol. It is part of the key and of the seed.
    pub name: String,
    /// Hashed on every run. Absent for data that is built in or generated.
    pub file: Option<PathBuf>,
    /// It is one of the files that a glob matches, so if it cannot be read it is left out.
    pub is_optional: bool,
    /// Its rows, if they are in memory.
    pub table: Option<Arc<MemoryTable>>,
}

#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// Where downloaded bars are kept.
    pub downloads: PathBuf,
    /// Extend the downloads that are there.
    pub refresh: bool,
    /// Fail instead of downloading.
    pub offline: bool,
}

/// Computes its output with nothing to learn. The output has the rows of `input`, unless it is bars.
pub trait Transform: Sync {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel>;

    /// For one that is deferrable and works across symbols: its input, with the internal columns
    /// that `apply` needs to take one symbol at a time.
    fn compare(&self, input: &Panel) -> Result<Panel> {
        Ok(input.clone())
    }

    /// For one that [shortens](Traits::shortens) its input: how many rows before each frame's
    /// `wanted` row `apply` needs, to give the same bits from that row on. If a frame has fewer, the
    /// answer may rise once it has them.
    fn history_needed(&self, input: &Panel, _wanted: &[usize]) -> Result<Vec<usize>> {
        Ok(vec![Traits::ALL_HISTORY; input.frames.len()])
    }
}

/// Learns a state from training rows, and applies it to any rows.
pub trait Fit: Sync {
    /// Stored with postcard, so untagged and flattened fields will not do.
    type State: Serialize + DeserializeOwned;

    /// Learns from [`Frame::trainable_rows`] only. With too few, it fails with
    /// [`TooFewRows`](crate::learn::TooFewRows), and the engine skips the fold with a warning.
    fn fit(&self, training: &Inputs, context: &mut Context) -> Result<Self::State>;

    /// The output has the rows of `input`. Labels are not among the inputs.
    fn apply(&self, state: &Self::State, rows: &Inputs, context: &mut Context) -> Result<Panel>;

    /// For a model: each row's SHAP values, in a column for each feature.
    fn explain(&self, _: &Self::State, _: &Inputs, _: &mut Context) -> Result<Panel> {
        bail!("this model has no SHAP values; use `method: permutation`")
    }
}

/// [`Fit`] with its state as bytes. A fresh state and a cached one take the same path.
pub trait Fitted: Sync {
    fn fit_bytes(&self, training: &Inputs, context: &mut Context) -> Result<Vec<u8>>;

    fn apply_bytes(&self, state: &[u8], rows: &Inputs, context: &mut Context) -> Result<Panel>;

    fn explain_bytes(&self, state: &[u8], rows: &Inputs, context: &mut Context) -> Result<Panel>;
}

impl<T: Fit> Fitted for T {
    fn fit_bytes(&self, training: &Inputs, context: &mut Context) -> Result<Vec<u8>> {
        Ok(postcard::to_stdvec(&self.fit(training, context)?)?)
    }

    fn apply_bytes(&self, state: &[u8], rows: &Inputs, context: &mut Context) -> Result<Panel> {
        self.apply(&postcard::from_bytes(state)?, rows, context)
    }

    fn explain_bytes(&self, state: &[u8], rows: &Inputs, context: &mut Context) -> Result<Panel> {
        self.explain(&postcard::from_bytes(state)?, rows, context)
    }
}

/// Judges the test rows of all folds at once. It sees whole labels and prices, which is safe
/// because only evaluators read its output.
pub trait Evaluator: Sync {
    /// Called for each symbol alone, or once with all of them if the scope is pooled or the node
    /// works across symbols. Scores go under `symbols`; tables are joined over the calls.
    fn evaluate(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel>;

    /// Called once with the frames of every call to `evaluate`: the overall scores, the scores by
    /// fold, the figures and the curve.
    /// A node that works across symbols may give them in `evaluate` instead.
    fn conclude(&self, evaluated: &Panel, context: &mut Context) -> Result<()>;

    /// Checks the columns that it names against a few rows of one symbol. A backtest is not among
    /// the inputs.
    fn check_columns(&self, _sample: &Inputs) -> Result<(), Invalid> {
        Ok(())
    }

    /// What an evaluator that reads this one gets, from the frames of every call to `evaluate`.
    fn for_readers(&self, evaluated: &Panel) -> Panel {
        evaluated.clone()
    }
}
