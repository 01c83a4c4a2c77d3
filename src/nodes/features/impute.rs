//! The `impute` node.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::columns::{Training, picked, rewrite, with_warmup_at_most};
use super::streaming;
use crate::nodes::params::Many;
use crate::nodes::{
    Context, Edge, Fit, Inputs, Invalid, Node, Port, Traits, Transform, Width, Work,
};
use crate::numeric::stats::quantile;
use crate::signal::series::fill_forward;
use crate::table::{Frame, Panel};

/// Fills missing values. Every method but `forward` also fills the rows before a column's first
/// value, so that they are no longer warm-up and models train on them.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Impute {
    /// Bars or features; a list is joined on the first one's rows.
    input: Many<String>,
    /// What to fill with.
    #[serde(default)]
    method: Method,
    /// Names or globs of the columns to fill; all unless given. The others pass through.
    columns: Option<Many<String>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// The column's last value.
    #[default]
    Forward,
    /// The mean of the column's values in the training window.
    Mean,
    /// The median of the column's values in the training window.
    Median,
    /// 0.
    Zero,
    /// Refused, because it reads the future.
    Backward,
}

impl Impute {
    /// `fillers` holds what a method that learns has found for each picked column.
    fn fill(&self, input: &Panel, fillers: Vec<f64>) -> Result<Panel> {
        let (picked, method) = (picked(input, self.columns.as_ref())?, self.method);
        let key = ("impute", method, picked.clone(), fillers.clone());
        streaming::derive(input, &key, move |frame| {
            let fill = |place: usize, values: &[f64]| match method {
                Method::Zero => fill_with(0.0, values),
                Method::Mean | Method::Median => fill_with(fillers[place], values),
                _ => fill_forward(values),
            };
            with_warmup_at_most(frame.warmup, &rewrite(frame, &picked, &fill))
        })
    }
}

fn fill_with(filler: f64, values: &[f64]) -> Vec<f64> {
    values
        .iter()
        .map(|&value| if value.is_nan() { filler } else { value })
        .collect()
}

impl Node for Impute {
    fn ports(&self) -> Vec<Port> {
        vec![Port::features(&self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        match self.method {
            Method::Mean | Method::Median => Work::Fitted(self),
            _ => Work::Transform(self),
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        if self.method == Method::Backward {
            let invalid = Invalid::new("method", "filling backward reads the future");
            return Err(invalid.help("use `forward`, `mean`, `median` or `zero`"));
        }
        Ok(())
    }

    fn working_bytes(&self, input: Width) -> usize {
        input.bytes * usize::from(self.method == Method::Median)
    }

    fn traits(&self) -> Traits {
        let lookback = match self.method {
            Method::Forward => Traits::ALL_HISTORY,
            _ => 0,
        };
        Traits {
            lookback,
            shortens: self.method == Method::Forward,
            cheap: true,
            streams: true,
            deferrable: matches!(self.method, Method::Forward | Method::Zero),
            stays_deferred: true,
            ..Traits::default()
        }
    }
}

impl Transform for Impute {
    fn apply(&self, inputs: &Inputs, _: &mut Context) -> Result<Panel> {
        self.fill(inputs.input(), Vec::new())
    }

    fn history_needed(&self, input: &Panel, wanted: &[usize]) -> Result<Vec<usize>> {
        let needed = |(frame, &row): (&Frame, &usize)| {
            let has_gap = !frame.slice(row..row + 1).loaded().complete()[0];
            if has_gap { Traits::ALL_HISTORY } else { 0 }
        };
        Ok(input.frames.iter().zip(wanted).map(needed).collect())
    }
}

impl Fit for Impute {
    type State = Vec<f64>;

    fn fit(&self, training: &Inputs, context: &mut Context) -> Result<Vec<f64>> {
        let picked = picked(training.input(), self.columns.as_ref())?;
        // Filling ends the warm-up, so its rows count: one late column must not silence the rest.
        let whole = |frame: &Frame| Frame {
            warmup: 0,
            ..frame.clone()
        };
        let filled: Panel = training.input().frames.iter().map(whole).collect();
        let fillers = match self.method {
            Method::Median => Training::new(&streaming::training_rows(&filled))?
                .summarise(&picked, |mut values| quantile(values.to_mut(), 0.5)),
            _ => Vec::from_iter(
                streaming::spreads(&filled, &picked)?
                    .iter()
                    .map(|own| own.mean),
            ),
        };
        for (&column, _) in picked
            .iter()
            .zip(&fillers)
            .filter(|(_, filler)| filler.is_nan())
        {
            let name = &filled.frames[0].columns[column].name;
            context.findings.warn(format!(
                "`{name}` has no value in a training window, so it stays missing there"
            ));
        }
        Ok(fillers)
    }

    fn apply(&self, fillers: &Vec<f64>, rows: &Inputs, _: &mut Context) -> Result<Panel> {
        self.fill(rows.input(), fillers.clone())
    }
}
