//! Users' Python as nodes: functions, transformers and estimators. This crate holds no interpreter;
//! the Python package registers one.

mod function;
mod transformer;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::interpreter::Code;
use super::models::{Classifier, Estimator, Regressor};
use super::nested::Ensemble;
use super::params::{Many, Relative};
use super::{Edge, Invalid, Kind, Node, Parsed, Port, Traits, Work, data, parsed};

pub const KIND: &str = "python";

pub const KINDS: &[Kind] = &[Kind::of::<Python>(
    KIND,
    &["{input: prices, function: features.momentum, params: {window: 20}}"],
)];

/// Your own Python function, or a transformer in the style of scikit-learn. It needs the Python
/// package. In a file it is named by its import path, and runs only with `--allow-commands`.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Python {
    /// The bars or features that it reads.
    input: Many<String>,
    /// A function that takes one symbol's rows as a pandas frame indexed by time, and returns the
    /// features of those rows. It is audited for look-ahead when it first runs.
    #[serde(skip_serializing)]
    function: Option<String>,
    /// An object with `fit` and `transform`, or its class. It is fitted on each fold's training
    /// rows. Its parameters may also be written beside it. Categories pass through.
    #[serde(skip_serializing)]
    transformer: Option<String>,
    /// The keyword arguments of the function, or the parameters of the transformer.
    #[serde(skip_serializing)]
    #[expect(dead_code, reason = "they are bound to the code")]
    params: Option<Map<String, Value>>,
    /// Labels for a transformer that learns from them. With several horizons it gets the first.
    labels: Option<String>,
    /// Files, or globs, that it reads. When one changes, it runs again.
    files: Option<Many<Relative>>,
    /// Give the function all symbols at once, indexed by time and symbol.
    #[serde(default)]
    across_symbols: bool,
    #[serde(skip)]
    code: Arc<Code>,
}

/// A node of `kind` that runs `code`, from its other parameters.
pub fn bind(kind: &str, parameters: Value, code: Code) -> serde_json::Result<Parsed> {
    #[derive(Deserialize)]
    struct NoModel {}

    let code = Arc::new(code);
    match kind {
        KIND => parsed(Python {
            code,
            ..serde_json::from_value(parameters)?
        }),
        "classifier" => {
            let node: Classifier<NoModel> = serde_json::from_value(parameters)?;
            parsed(Classifier {
                model: Estimator { code },
                input: node.input,
                labels: node.labels,
                class_weight: node.class_weight,
                fitting: node.fitting,
            })
        }
        "regressor" => {
            let node: Regressor<NoModel> = serde_json::from_value(parameters)?;
            parsed(Regressor {
                model: Estimator { code },
                input: node.input,
                labels: node.labels,
                fitting: node.fitting,
            })
        }
        _ => parsed(serde_json::from_value::<Ensemble>(parameters)?.under(Estimator { code })),
    }
}

impl Node for Python {
    fn ports(&self) -> Vec<Port> {
        [Port::features(&self.input)]
            .into_iter()
            .chain(Port::labels(self.labels.as_deref()))
            .collect()
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        match self.function {
            Some(_) => Work::Transform(self),
            None => Work::Fitted(self),
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        let (parameter, message, help) = match (&self.function, &self.transformer) {
            (None, None) => (
                "function",
                "`python` needs `function` or `transformer`",
                "write it as in `function: features.momentum`",
            ),
            (Some(_), Some(_)) => (
                "transformer",
                "a node runs a `function` or a `transformer`, not both",
                "make two nodes",
            ),
            (Some(_), _) if self.labels.is_some() => (
                "labels",
                "labels hold the future, so a function cannot read them",
                "to learn from them, write a `transformer`, or the `model` of a classifier",
            ),
            (_, Some(_)) if self.across_symbols => (
                "across_symbols",
                "`across_symbols` is for a function",
                "`scope: pooled` fits a transformer on all symbols",
            ),
            _ => return Ok(()),
        };
        Err(Invalid::new(parameter, message).help(help))
    }

    fn traits(&self) -> Traits {
        Traits {
            lookback: self.function.as_ref().map_or(0, |_| Traits::ALL_HISTORY),
            across_symbols: self.across_symbols,
            any_scope: self.across_symbols,
            seeded: self.code.description.seeded,
            ..Traits::default()
        }
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let written = self.files.iter().flat_map(|files| files.iter());
        Ok(written
            .map(data::matching)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    fn code(&self) -> Option<&Code> {
        Some(&self.code)
    }
}
