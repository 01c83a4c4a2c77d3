//! The `portfolio` node: from predictions and prices to weights on the predictions' rows.

mod bounds;
mod findings;
mod settings;

use anyhow::Result;
use rayon::prelude::*;

pub use settings::Portfolio;

use super::backtest::Horizon;
use crate::learn::TooFewRows;
use crate::nodes::{Context, Inputs, Transform};
use crate::table::{Buffer, Column, Forecast, Frame, Index, Panel, REBALANCES, Role, Time, clock};
use crate::trading::portfolio::{Asset, Decision, History, weight_in};
use crate::trading::strategy::LONGEST_CLOSURE;

impl Transform for Portfolio {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let prices = inputs.port("prices");
        if let Some(every) = self.rebalance {
            let indexes = Vec::from_iter(prices.frames.iter().map(|bars| &bars.index));
            every.ensure_covers_a_bar("rebalance", &clock::timeline(&indexes))?;
        }
        let bounds = self.bounds.iter().flatten();
        let bounds =
            bounds.map(|(column, own)| own.resolve(column, inputs.port("categories"), prices));
        let policy = self.policy(bounds.collect::<Result<_>>()?);
        let assets = prices
            .frames
            .par_iter()
            .map(|bars| self.asset(bars, inputs));
        let assets: Vec<_> = assets.collect();
        let assets = assets.into_iter().collect::<Result<Vec<_>>>()?;

        let history = History::new(&assets);
        let decisions = policy.decisions(&history, || Ok(context.cancel.check()?))?;
        if decisions.is_empty() {
            context.findings.warn(findings::why_none(&policy));
            return Err(TooFewRows.into());
        }
        findings::report(&policy, &history, &decisions, &mut context.findings)?;
        let times = Vec::from_iter(decisions.iter().map(|own| history.known[own.step]));
        inputs.input().map(|predictions| {
            let asset = prices.position(&predictions.symbol);
            Ok(predictions.with_columns(weights(&predictions.index, asset, &decisions, &times)))
        })
    }
}

impl Portfolio {
    fn asset<'a>(&self, bars: &'a Frame, inputs: &Inputs) -> Result<Asset<'a>> {
        bars.values("close")?;
        let missing = || Buffer::from(vec![f64::NAN; bars.len()]);
        let on_bars = |panel: &Panel| Some(panel.get(&bars.symbol)?.on_rows(&bars.index));
        let (mut scores, mut flat) = (missing(), vec![false; bars.len()]);
        if let Some(predictions) = on_bars(inputs.input()) {
            let forecasts = Forecast::all(&predictions);
            let suffixes = Vec::from_iter(forecasts.iter().map(|own| own.suffix.as_str()));
            let forecast =
                &forecasts[Horizon::position(self.target.as_ref(), &self.input, &suffixes)?];
            scores = forecast.score.clone();
            if let Role::Class(classes) = &forecast.role {
                let is_flat =
                    |&class: &f64| classes.get(class as usize).is_some_and(|c| c.side == 0);
                flat = forecast.prediction.iter().map(is_flat).collect();
            }
        }
        let categories = inputs.optional("categories").and_then(on_bars);
        let attribute = |(name, _): (&String, _)| {
            let column = categories.as_ref().and_then(|frame| frame.get(name));
            column.map_or_else(missing, |column| column.values.double().clone())
        };
        Ok(Asset {
            bars,
            scores,
            flat,
            attributes: self.bounds.iter().flatten().map(attribute).collect(),
        })
    }
}

/// On each row, the weight from the latest decision by then. `times` are when each was taken.
fn weights(
    rows: &Index,
    asset: Option<usize>,
    decisions: &[Decision],
    times: &[Time],
) -> Vec<Column> {
    let (mut weights, mut rebalances) = (vec![f64::NAN; rows.len()], vec![0.0; rows.len()]);
    let (mut taken, mut weight) = (0, f64::NAN);
    for (row, &known) in rows.known.iter().enumerate() {
        let before = taken;
        taken += times[taken..]
            .iter()
            .take_while(|&&time| time <= known)
            .count();
        if taken > before {
            let (book, time) = (&decisions[taken - 1].book, times[taken - 1]);
            weight = asset
                .and_then(|asset| weight_in(book, asset))
                .unwrap_or(0.0);
            // A symbol that lists or resumes between decisions took no part in the last one.
            let was_closed = row > 0 && time - rows.known[row - 1] <= LONGEST_CLOSURE;
            rebalances[row] = f64::from(time == known || was_closed);
        }
        weights[row] = weight;
    }
    let weights = Buffer::from(weights);
    let forecast = Forecast {
        suffix: String::new(),
        role: Role::Value,
        prediction: weights.clone(),
        probabilities: Vec::new(),
        score: weights,
        baseline: None,
    };
    let mut columns = forecast.into_columns();
    columns.push(Column::internal(REBALANCES, rebalances));
    columns
}
