//! The `resample` node.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nodes::{Context, Edge, Inputs, Invalid, Node, Port, Reads, Traits, Transform, Work};
use crate::sources::resample;
use crate::table::{Length, Panel};

/// Longer bars: the first open, highest high, lowest low, last close and summed volume of each
/// calendar period, and the last value of any other column. A bar is stamped at its period's start
/// and becomes known when the period ends.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Resample {
    /// The bars to combine.
    input: String,
    /// The period, such as `4h`, `1w` or `1mo`. Weeks start on Monday. A plain number is so many
    /// bars, counted from the first.
    every: Length,
}

impl Node for Resample {
    fn ports(&self) -> Vec<Port> {
        vec![Port::new("input", Reads::Bars, &self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Bars
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        match self.every.is_zero() {
            true => Err(Invalid::new("every", "a period cannot have no length")),
            false => Ok(()),
        }
    }

    fn traits(&self) -> Traits {
        Traits {
            lookback: Traits::ALL_HISTORY,
            ..Traits::default()
        }
    }
}

impl Transform for Resample {
    fn apply(&self, inputs: &Inputs, _: &mut Context) -> Result<Panel> {
        inputs.input().map(|frame| match self.every {
            Length::Bars(count) => Ok(resample::by_count(frame, count)),
            Length::Span(span) => resample::by_calendar(frame, span),
        })
    }
}
