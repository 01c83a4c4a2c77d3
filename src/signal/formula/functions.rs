//! The registry of functions: each one's name, arguments and implementation.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::graph::{Compute, Expand, Named, Window};
use super::section::Compare;
use super::{WIDEST, across, builtin, events, rolling, talib};

pub struct Function {
    pub name: String,
    pub about: &'static str,
    /// The names of the series that it takes first.
    pub inputs: Vec<&'static str>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) further: Further,
    pub(super) body: Body,
}

/// The series that may follow the parameters.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Further {
    None,
    /// One or none.
    Group,
    /// One or more.
    Regressors,
}

#[derive(Clone, Copy)]
pub(super) enum Body {
    /// A function of one row, which is missing where any input is.
    Row(Named<Compute>),
    /// A function of one row that may have a value where an input has none.
    Choice(Named<Compute>),
    /// A function of whole columns.
    Window(Window),
    /// A function of all symbols' rows of one time.
    Across(Named<Compare>, Further),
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
    let all = all.chain(across::functions()).chain(events::functions());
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
            further: Further::None,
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

    /// Adds a parameter that must be given.
    pub(super) fn with_number(mut self, name: &str, range: RangeInclusive<f64>) -> Self {
        self.parameters.push(Parameter {
            name: name.to_owned(),
            default: None,
            least: *range.start(),
            most: *range.end(),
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
        let further = match self.further {
            Further::None => "",
            Further::Group => "[, group]",
            Further::Regressors => ", y[, …]",
        };
        format!("{}({}{further})", self.name, arguments.join(", "))
    }

    /// How many arguments it takes.
    pub(super) fn arguments(&self) -> RangeInclusive<usize> {
        let required = self.parameters.iter().filter(|p| p.default.is_none());
        let fewest = self.inputs.len() + required.count();
        let most = self.inputs.len() + self.parameters.len();
        match self.further {
            Further::None => fewest..=most,
            Further::Group => fewest..=most + 1,
            Further::Regressors => fewest + 1..=usize::MAX,
        }
    }

    pub fn crosses_symbols(&self) -> bool {
        matches!(self.body, Body::Across(..))
    }

    pub fn is_from_talib(&self) -> bool {
        matches!(self.body, Body::Window(Window::TaLib(..)))
    }

    /// Whether a plain number among its series can only be a mistake.
    pub(super) fn needs_series(&self) -> bool {
        !self.parameters.is_empty() || self.crosses_symbols()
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
