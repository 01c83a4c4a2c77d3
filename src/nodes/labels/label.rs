//! The `label` node.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nodes::params::Many;
use crate::nodes::{Context, Edge, Inputs, Node, Port, Reads, Transform, Work};
use crate::signal::labels::{direction, settling_rows};
use crate::signal::series::finite;
use crate::table::{Class, Frame, Length, Panel, Role, Target};

/// What a model should learn to predict from each bar.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Label {
    /// Bars.
    input: String,
    /// What to predict.
    #[serde(default)]
    method: Method,
    /// How far ahead, in bars or as a span; a list gives one target for each.
    horizon: Option<Many<Length>>,
    /// For `direction`: a move within this fraction either way is `flat`.
    #[schemars(range(min = 0, max = 10))]
    band: Option<f64>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// `up` if the price one horizon on is at least today's, else `down`.
    #[default]
    Direction,
    /// The return over the horizon, for regressors.
    Return,
}

impl Node for Label {
    fn ports(&self) -> Vec<Port> {
        vec![Port::new("input", Reads::Bars, &self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Labels
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }
}

impl Label {
    fn target(&self, bars: &Frame, horizon: Length, suffix: String) -> Result<Target> {
        let (close, ends) = (bars.values("close")?, settling_rows(&bars.index, horizon));
        let change = |(start, &end): (&f64, &usize)| {
            close
                .get(end)
                .map_or(f64::NAN, |end| finite((end - start) / start))
        };
        let changes: Vec<f64> = close.iter().zip(&ends).map(change).collect();
        let known = |&end: &usize| {
            bars.index
                .known
                .get(end)
                .map_or(f64::NAN, |&known| known as f64)
        };
        let classes = match self.band {
            Some(_) => Class::list(&[("down", -1), ("flat", 0), ("up", 1)]),
            None => Class::list(&[("down", -1), ("up", 1)]),
        };
        let class = |&change: &f64| {
            let side = direction(change, self.band) as i8;
            let class = classes
                .iter()
                .position(|class| class.side == side && !change.is_nan());
            class.map_or(f64::NAN, |class| class as f64)
        };
        let (label, role) = match self.method {
            Method::Direction => (changes.iter().map(class).collect(), Role::Class(classes)),
            Method::Return => (changes.clone().into(), Role::Value),
        };
        Ok(Target {
            suffix,
            role,
            label,
            resolved: ends.iter().map(known).collect(),
            forward_return: changes.into(),
        })
    }
}

impl Transform for Label {
    fn apply(&self, inputs: &Inputs, _: &mut Context) -> Result<Panel> {
        let horizons = self.horizon.as_deref().unwrap_or(&[Length::Bars(1)]);
        inputs.input().map(|bars| {
            let mut columns = Vec::new();
            for &horizon in horizons {
                let suffix = if horizons.len() > 1 {
                    format!("_{horizon}")
                } else {
                    String::new()
                };
                columns.extend(self.target(bars, horizon, suffix)?.into_columns());
            }
            Ok(Frame {
                warmup: 0,
                ..bars.with_columns(columns)
            })
        })
    }
}
