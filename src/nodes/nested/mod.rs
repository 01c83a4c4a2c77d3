//! Nodes built on other models.

mod ensemble;
mod importance;
mod tune;

pub(super) use ensemble::Ensemble;

use super::Kind;
use crate::table::{Forecast, Frame, Panel};

pub const KINDS: &[Kind] = &[
    Kind::of::<ensemble::Ensemble>(
        "ensemble",
        &[
            "{input: [model, other], method: soft, weights: [2, 1]}",
            "{input: [model, other], method: hard, threshold: 0.55}",
            "{input: [model, other], method: stack}",
            "{input: [model, other], method: stack, model: {model: boosted_trees, trees: 5}, inner_folds: 2}",
        ],
    ),
    Kind::of::<tune::Tune>(
        "tune",
        &[
            "{input: model, space: {model.max_depth: [2, 4], model.learning_rate: {min: 0.01, max: 0.3, log: true}}, population: 4, generations: 2}",
            "{input: model, method: grid, space: {model.max_depth: {min: 1, max: 2}}, objectives: [accuracy, sharpe], backtest: trade, inner_folds: 2}",
            "{input: model, method: random, trials: 3, space: {model.subsample: {min: 0.5, max: 1}}, objectives: [log_loss]}",
        ],
    ),
    Kind::of::<importance::Importance>(
        "importance",
        &[
            "{input: model, repeats: 2}",
            "{input: model, metric: rank_ic}",
            "{input: model, method: shap}",
        ],
    ),
];

/// The forecasts that `predictions` holds for the rows of `on`, missing where it has none.
fn forecasts_on(predictions: &Panel, on: &Frame) -> Vec<Forecast> {
    let own = predictions.frame_on(on);
    own.map_or_else(Vec::new, |own| Forecast::all(&own))
}

fn frame_of(forecasts: impl IntoIterator<Item = Forecast>, on: &Frame) -> Frame {
    let columns = forecasts
        .into_iter()
        .flat_map(Forecast::into_columns)
        .collect();
    Frame::new(on.symbol.clone(), on.index.clone(), columns)
}
