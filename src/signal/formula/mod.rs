//! The formula language. Text is parsed into steps, the steps of all of a node's formulas are
//! compiled into one [`Program`], and that runs on each symbol's columns.

mod builtin;
mod compile;
mod constant;
mod functions;
mod graph;
mod merged;
mod order;
mod parse;
mod rolling;
mod run;
mod talib;
mod tokens;

pub use compile::{Definition, Precision};
pub use functions::{Function, functions};
pub use run::Program;

/// The most characters in a formula.
pub const LONGEST: usize = 10_000;
/// The most brackets, calls and signs inside one another.
pub const DEEPEST: usize = 64;
/// The most rows in a window or a lag, as in TA-Lib.
pub const WIDEST: usize = 100_000;

/// A checked formula, as steps in postfix order.
pub struct Formula {
    steps: Vec<Step>,
}

enum Step {
    Number(f64),
    Column(String),
    /// Replaces the function's inputs on the stack by its result under these parameters.
    Call(&'static Function, Vec<f64>),
}

/// What is wrong with a formula's text.
#[derive(Debug)]
pub struct Mistake {
    /// The character at fault, counted from 0.
    pub position: usize,
    pub message: String,
    pub help: Option<String>,
    /// The name that is no function, if that is the mistake.
    pub unknown_function: Option<String>,
}

impl Formula {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let steps = parse::steps(tokens::split(text)?)?;
        Ok(Self { steps })
    }

    /// The names of the columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Column(name) => Some(name.as_str()),
            _ => None,
        })
    }
}

impl Mistake {
    fn new(position: usize, message: impl Into<String>) -> Self {
        Self {
            position,
            message: message.into(),
            help: None,
            unknown_function: None,
        }
    }

    fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}
