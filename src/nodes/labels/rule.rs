//! The `rule` node.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nodes::features::formulas::{self, Compiled, NamedFormula};
use crate::nodes::params::Many;
use crate::nodes::{Context, Edge, Inputs, Invalid, Node, Port, Traits, Transform, Work};
use crate::table::{Buffer, Class, Forecast, Frame, Panel};

pub(super) const CLASSES: [(&str, i8); 3] = [("short", -1), ("flat", 0), ("long", 1)];

/// Predictions from formulas, with nothing to fit: `long` or `short` where that formula holds, and
/// `flat` where neither or both do. The `score` is 1, -1 or 0. A row on which a formula is missing,
/// as during its warm-up, has no prediction.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    /// Bars or features; a list is joined on the first one's rows.
    input: Many<String>,
    /// When to be long, such as `sma(close, 9) > sma(close, 20)`; never unless given.
    long: Option<String>,
    /// When to be short; never unless given.
    short: Option<String>,
    #[serde(skip)]
    compiled: Compiled,
}

impl Rule {
    fn texts(&self) -> [(&'static str, &str); 2] {
        [("long", &self.long), ("short", &self.short)]
            .map(|(side, text)| (side, text.as_deref().unwrap_or("0")))
    }
}

impl Node for Rule {
    fn ports(&self) -> Vec<Port> {
        vec![Port::features(&self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Predictions
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        if self.long.is_none() && self.short.is_none() {
            let invalid = Invalid::new("long", "a rule needs `long`, `short` or both");
            return Err(invalid.help("add a formula such as `long: close > sma(close, 50)`"));
        }
        self.texts()
            .into_iter()
            .try_for_each(|(side, text)| formulas::parse(side, text).map(drop))
    }

    fn traits(&self) -> Traits {
        Traits {
            lookback: Traits::ALL_HISTORY,
            ..Traits::default()
        }
    }
}

impl Transform for Rule {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let named = |(side, text)| {
            let mut named = NamedFormula::new(side, text)?;
            // Input columns called `long` and `short` keep their meaning in both.
            named.is_readable = false;
            Ok(named)
        };
        let formulas = self
            .compiled
            .get(|| self.texts().into_iter().map(named).collect())?;
        let mut predict = |frame: &Frame| {
            formulas.require_bar_columns(frame, &mut context.findings)?;
            let columns = formulas.evaluate(frame)?;
            let (long, short) = (&columns[0].values, &columns[1].values);
            let side = |(&long, &short): (&f64, &f64)| {
                let known = !long.is_nan() && !short.is_nan();
                known.then_some(i8::from(long != 0.0) - i8::from(short != 0.0))
            };
            let sides: Vec<Option<i8>> = long.iter().zip(short.iter()).map(side).collect();
            context.findings.rows(
                frame,
                (0..frame.len()).filter(|&row| sides[row] == Some(0) && long[row] != 0.0),
                "`long` and `short` both hold on {n} rows, which are flat",
            );
            Ok(frame.with_columns(forecast(&sides).into_columns()))
        };
        inputs.input().frames.iter().map(&mut predict).collect()
    }
}

fn forecast(sides: &[Option<i8>]) -> Forecast {
    let certainty = |(_, class): (&str, i8)| -> Buffer<f64> {
        sides
            .iter()
            .map(|side| side.map_or(f64::NAN, |side| f64::from(side == class)))
            .collect()
    };
    Forecast::from_probabilities(
        "",
        &Class::list(&CLASSES),
        CLASSES.map(certainty).into(),
        None,
    )
}
