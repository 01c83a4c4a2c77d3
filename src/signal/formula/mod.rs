//! The formula language. Text is parsed into steps, whose names are then bound to the input's
//! columns. The steps of all of a node's formulas are compiled into one [`Program`], which runs on frames.

mod across;
mod averages;
mod bind;
mod builtin;
mod compile;
mod constant;
mod events;
mod functions;
mod graph;
mod merged;
mod order;
mod oscillators;
mod parse;
mod residual;
mod rolling;
mod run;
mod section;
mod talib;
mod tokens;
mod wilder;

pub use bind::{Bound, Type};
pub use compile::{Definition, MOST_COMPARISONS, Precision};
pub use functions::{Function, functions};
pub use run::Program;

/// The most characters in a formula.
pub const LONGEST: usize = 10_000;
/// The most brackets, calls and signs inside one another.
pub const DEEPEST: usize = 64;
/// The most rows in a window or a lag, as in TA-Lib.
pub const WIDEST: usize = 100_000;

/// A checked formula, as steps in postfix order.
#[derive(Clone)]
pub struct Formula {
    steps: Vec<Step>,
}

#[derive(Clone)]
enum Step {
    Number(f64),
    Column(Name),
    Call(Call),
}

#[derive(Clone)]
struct Name {
    text: String,
    /// Then it may also be a text to compare a category with.
    is_quoted: bool,
    position: usize,
}

impl Name {
    /// A function with no arguments needs no brackets, unless a column has its name.
    fn function(&self) -> Option<&'static Function> {
        let function = functions::function(&self.text);
        function.filter(|function| function.inputs.is_empty() && !self.is_quoted)
    }
}

/// Replaces its operands on the stack by the function's result under the parameters.
#[derive(Clone)]
struct Call {
    function: &'static Function,
    operands: usize,
    parameters: Vec<f64>,
}

impl Call {
    fn new(function: &'static Function, parameters: Vec<f64>) -> Self {
        Self {
            function,
            operands: function.inputs.len(),
            parameters,
        }
    }
}

/// What is wrong with a formula's text.
#[derive(Debug)]
pub struct Mistake {
    /// The character at fault, counted from 0.
    pub position: usize,
    pub message: String,
    pub help: Option<String>,
    /// The name that stands for nothing, if that is the mistake.
    pub unknown: Option<Unknown>,
}

#[derive(Debug)]
pub enum Unknown {
    Function(String),
    Column(String),
}

impl Formula {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let steps = parse::steps(tokens::split(text)?)?;
        Ok(Self { steps })
    }

    /// The formula that is one column.
    pub fn column(name: &str) -> Self {
        let name = Name {
            text: name.to_owned(),
            is_quoted: false,
            position: 0,
        };
        let steps = vec![Step::Column(name)];
        Self { steps }
    }

    /// The names of the columns that it reads. Until it is bound, texts are among them.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Column(name) => Some(name.text.as_str()),
            _ => None,
        })
    }

    /// Those of [`Self::columns`] that can be neither a text nor a function without its brackets.
    pub fn certain_columns(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Column(name) if !name.is_quoted && name.function().is_none() => Some(&*name.text),
            _ => None,
        })
    }

    /// How many functions across symbols it calls.
    pub fn comparisons(&self) -> usize {
        let compares =
            |step: &&Step| matches!(step, Step::Call(call) if call.function.crosses_symbols());
        self.steps.iter().filter(compares).count()
    }

    pub fn calls(&self, function: &str) -> bool {
        (self.steps.iter())
            .any(|step| matches!(step, Step::Call(call) if call.function.name == function))
    }

    /// The same formula, reading the column `to` in place of `from`.
    pub fn renamed(&self, from: &str, to: &str) -> Self {
        let mut renamed = self.clone();
        for step in &mut renamed.steps {
            if let Step::Column(name) = step
                && name.text == from
                && !name.is_quoted
            {
                to.clone_into(&mut name.text);
            }
        }
        renamed
    }
}

impl Mistake {
    pub fn new(position: usize, message: impl Into<String>) -> Self {
        Self {
            position,
            message: message.into(),
            help: None,
            unknown: None,
        }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}
