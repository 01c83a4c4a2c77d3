//! What the engine asks of a Python interpreter. Only plain values cross, so they are prepared
//! and read without the interpreter's lock.

mod code;

pub use code::{Code, Unavailable};

use std::any::Any;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::table::{Buffer, Time};

pub trait Interpreter: Send + Sync {
    /// A new one for each pipeline that is loaded, since code may be edited in between.
    fn session(&self) -> Arc<dyn Session>;
}

pub trait Session: Send + Sync {
    /// Finds the code, applies the parameters and takes the fingerprint. Equal requests get equal
    /// answers.
    fn load(&self, request: &Request) -> Result<(Arc<dyn Object>, Description), Refusal>;
}

#[derive(Serialize)]
pub struct Request {
    pub purpose: Purpose,
    /// An import path, or `<name>` for an object that was handed over.
    pub name: String,
    /// Where a module beside the pipeline would be.
    pub folder: PathBuf,
    pub params: Map<String, Value>,
    /// The parameter that asks for sample weights, if one does.
    pub weighted_by: Option<&'static str>,
    /// The node names the files that the code reads.
    pub lists_files: bool,
    /// Where the interpreter may keep what it has learnt about code.
    pub notes: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Function,
    Transformer,
    Classifier,
    Regressor,
    /// The model on top of a stack, whose labels are not known yet.
    Model,
}

/// Why code cannot be loaded as it was asked for.
#[derive(Deserialize)]
pub struct Refusal {
    pub message: String,
    pub help: Option<String>,
    /// The parameter at fault, unless it is the code's name.
    pub parameter: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Description {
    /// For people to read.
    pub name: String,
    /// Those that were given or differ from their defaults, for people to read.
    pub params: Map<String, Value>,
    /// A digest of the code and its parameters, and of all that they refer to.
    pub identity: String,
    /// A digest of the installed packages. It is new each time if the identity has gaps.
    pub environment: String,
    /// A digest for each thing that counts, under a name for people to read.
    pub parts: BTreeMap<String, String>,
    /// Why the identity has gaps.
    pub uncached: Option<String>,
    /// Files that it is known to read.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
    pub seeded: bool,
    pub missing_values: bool,
    /// A parameter that seems to be a count was given a fraction.
    pub has_split_count: bool,
}

/// While one lives, the interpreter is set up for the engine's workers. Dropping the last stops
/// any code that still runs.
pub type Hold = Arc<dyn Any + Send + Sync>;

/// A function or an estimator, with its parameters.
pub trait Object: Send + Sync {
    fn hold(&self) -> Result<Hold>;

    /// A function's columns, each with a value for every one of `rows`.
    fn call(&self, rows: Rows, seed: u64) -> Result<Vec<(String, Cells)>>;

    /// Why no audit can vouch for a function, by its code and by what its calls have done so far.
    fn why_unauditable(&self) -> Result<Option<String>>;

    fn fit(&self, training: Training) -> Result<State>;

    /// The code and its parameters as a file, whose path then serves as the code's name.
    fn pickled(&self) -> Result<Vec<u8>>;

    /// Unpickles a state, which may run any code.
    fn restore(&self, state: &State) -> Result<Box<dyn FittedObject>>;
}

pub trait FittedObject: Send + Sync {
    /// A row for each of `x`: the classes' probabilities, a value, or a transformer's columns.
    fn apply(&self, x: Array2<f64>) -> Result<Array2<f64>>;
}

/// What a function is given: a copy, which it may change.
pub struct Rows {
    pub time: Vec<Time>,
    /// Absent unless the times are instants.
    pub zone: Option<String>,
    pub symbols: Vec<String>,
    /// For a function across symbols, each row's position in `symbols`.
    pub symbol: Option<Vec<i32>>,
    pub columns: Vec<(String, Cells)>,
}

pub enum Cells {
    Numbers(Vec<f64>),
    /// Positions among the names, and -1 where text is missing.
    Texts(Vec<i32>, Vec<String>),
}

pub struct Training {
    pub x: Array2<f64>,
    pub features: Vec<String>,
    pub y: Option<Vec<f64>>,
    /// If `y` holds classes, how many. They count from 0.
    pub classes: Option<usize>,
    pub weights: Option<Vec<f64>>,
    pub seed: u64,
}

#[derive(Serialize, Deserialize)]
pub struct State {
    pub pickle: Buffer<u8>,
    /// The names of a transformer's columns.
    pub columns: Vec<String>,
}
