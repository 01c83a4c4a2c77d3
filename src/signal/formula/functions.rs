//! The registry of functions: each one's name, arguments and implementation.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::graph::{Compute, Expand, Named, Window};
use super::{WIDEST, builtin, rolling, talib};

pub struct Function {
    pub name: String,
    pub about: &'static str,
    /// The names of the series that it takes first.
    pub inputs: Vec<&'static str>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) body: Body,
}

#[derive(Clone, Copy)]
pub(super) enum Body {
    /// A function of one row, which is missing where any input is.
    Row(Named<Compute>),
    /// A function of one row that may have a value where an input has none.
    Choice(Named<Compute>),
    /// Sees only the rows on which every input has a value.
    Window(Window),
    /// Written in terms of other functions.
    Expanded(Expand),
}

/// An argument that is one number for all rows.
pub(super) struct Parameter {
    pub name: String,
    pub default: Option<f64>,
    pub least: f64,
    pub most: f64,
    pub whole: bool,
}

static FUNCTIONS: LazyLock<BTreeMap<String, Function>> = LazyLock::new(|| {
    let all = builtin::functions().into_iter().chain(rolling::functions());
    let all = all.chain(talib::functions());
    all.map(|function| (function.name.clone(), function))
        .collect()
});

static OPERATORS: LazyLock<Vec<Function>> = LazyLock::new(builtin::operators);

/// Every function, by name.
pub fn functions() -> impl Iterator<Item = &'static Function> {
    FUNCTIONS.values()
}

pub(super) fn function(name: &str) -> Option<&'static Function> {
    FUNCTIONS.get(name)
}

pub(super) fn operator(sign: &str) -> &'static Function {
    let found = OPERATORS.iter().find(|operator| operator.name == sign);
    found.expect("the parser names only operators that exist")
}

impl Function {
    pub(super) fn new(
        name: &str,
        inputs: &[&'static str],
        about: &'static str,
        body: Body,
    ) -> Self {
        Self {
            name: name.to_owned(),
            about,
            inputs: inputs.to_vec(),
            parameters: Vec::new(),
            body,
        }
    }

    /// Adds the parameter `n`, a count of rows.
    pub(super) fn with_rows(mut self, least: u8, default: Option<f64>) -> Self {
        self.parameters.push(Parameter {
            name: "n".to_owned(),
            default,
            least: least.into(),
            most: WIDEST as f64,
            whole: true,
        });
        self
    }

    /// Adds the parameter `q`, from 0 to 1.
    pub(super) fn with_share(mut self) -> Self {
        self.parameters.push(Parameter {
            name: "q".to_owned(),
            default: None,
            least: 0.0,
            most: 1.0,
            whole: false,
        });
        self
    }

    /// As in `sma(x, timeperiod=30)`.
    pub fn signature(&self) -> String {
        let parameters = self.parameters.iter().map(|p| match p.default {
            Some(default) => format!("{}={default}", p.name),
            None => p.name.clone(),
        });
        let inputs = self.inputs.iter().map(|&input| input.to_owned());
        let arguments: Vec<String> = inputs.chain(parameters).collect();
        format!("{}({})", self.name, arguments.join(", "))
    }

    pub fn is_from_talib(&self) -> bool {
        matches!(self.body, Body::Window(Window::TaLib(..)))
    }

    pub(super) fn has_window(&self) -> bool {
        !self.parameters.is_empty()
    }

    /// Whether parameters that are each in range also go together.
    pub(super) fn accepts(&self, parameters: &[f64]) -> bool {
        match self.body {
            Body::Window(Window::TaLib(id, _)) => talib::accepts(id, parameters),
            _ => true,
        }
    }
}

impl Parameter {
    pub fn allows(&self, value: f64) -> bool {
        (self.least..=self.most).contains(&value) && (!self.whole || value.fract() == 0.0)
    }

    pub fn range(&self) -> String {
        // TA-Lib writes "no bound" as ±3e37.
        const UNBOUNDED: f64 = 1e37;
        let kind = if self.whole {
            "a whole number"
        } else {
            "a number"
        };
        match (self.least, self.most) {
            (least, _) if least < -UNBOUNDED => format!("{kind} of ordinary size"),
            (least, most) if most > UNBOUNDED => format!("{kind} from {least} up"),
            (least, most) => format!("{kind} from {least} to {most}"),
        }
    }
}
