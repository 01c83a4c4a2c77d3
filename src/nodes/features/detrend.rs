//! The `detrend` node.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::columns::{picked, rewrite, with_warmup_at_most};
use crate::nodes::params::Many;
use crate::nodes::{Context, Edge, Inputs, Node, Port, Traits, Transform, Work};
use crate::signal::series::against_earlier;
use crate::table::{Column, Panel};

/// Replaces each value by its change from the row before, which makes a drifting series such as a
/// price stationary. The first row is missing.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Detrend {
    /// Bars or features; a list is joined on the first one's rows.
    input: Many<String>,
    /// How to measure the change.
    #[serde(default)]
    method: Method,
    /// Names or globs of the columns to treat; all unless given. The others pass through.
    columns: Option<Many<String>>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// As a fraction of the earlier value; missing if that is 0.
    #[default]
    Percent,
    /// The value minus the earlier one.
    Difference,
    /// The logarithm of their ratio; missing unless both are positive.
    Log,
}

impl Node for Detrend {
    fn ports(&self) -> Vec<Port> {
        vec![Port::features(&self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }

    fn traits(&self) -> Traits {
        Traits {
            lookback: 1,
            cheap: true,
            streams: true,
            ..Traits::default()
        }
    }
}

impl Transform for Detrend {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let input = inputs.input();
        let picked = picked(input, self.columns.as_ref())?;
        let is_relative = !matches!(self.method, Method::Difference);
        let change = |_, values: &[f64]| match self.method {
            Method::Percent => against_earlier(values, 1, |now, then| now / then - 1.0),
            Method::Difference => against_earlier(values, 1, |now, then| now - then),
            Method::Log => against_earlier(values, 1, |now, then| now.ln() - then.ln()),
        };
        let (output, misleading) = input.map_noting(|frame| {
            let columns = picked.iter().map(|&column| &frame.columns[column]);
            let misleads = |own: &&Column| is_relative && own.values.iter().any(|&v| v <= 0.0);
            let misleading = Vec::from_iter(columns.filter(misleads).map(|own| own.name.clone()));
            // Warm-up grows by a row, unless a column that passes through ends it later anyway.
            let changed = with_warmup_at_most(frame.warmup + 1, &rewrite(frame, &picked, &change));
            (changed, misleading)
        });
        for (frame, names) in input.frames.iter().zip(misleading) {
            for name in names {
                let text = format!(
                    "`{name}` is not always positive, so some of its relative changes are missing or \
                     mislead; use `method: difference`, or leave it out of `columns`"
                );
                context.findings.about(&frame.symbol, 1, text);
            }
        }
        Ok(output)
    }
}
