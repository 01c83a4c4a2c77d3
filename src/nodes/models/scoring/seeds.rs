//! The scores of each fit of a model with several `seeds`, and their spread.

use rayon::prelude::*;

use super::evaluation::{Evaluation, Manner};
use super::whole;
use crate::numeric::stats::deviation;
use crate::table::{
    Column, Findings, Forecast, Frame, Metrics, Panel, ResultTable, Role, split_horizon,
};

/// The metrics that are shown for each seed.
const SHOWN: [&str; 6] = ["accuracy", "auc", "log_loss", "rmse", "ic", "rank_ic"];

fn hidden_name(seed: usize, name: &str) -> String {
    format!("seed {seed} {name}")
}

/// One seed's predictions, as internal columns beside the mean of all.
pub fn seed_columns(seed: usize, forecast: Forecast) -> impl Iterator<Item = Column> {
    let shown = forecast
        .into_columns()
        .into_iter()
        .filter(|own| own.role != Role::Internal);
    shown.map(move |own| Column::internal(hidden_name(seed, &own.name), own.values))
}

/// Adds the table `seeds`, and each metric's sample deviation over them as `NAME_spread`.
pub fn report(joined: &Panel, manner: Manner, findings: &mut Findings) {
    let has_seed = |seed: &usize| {
        let prefix = hidden_name(*seed, "");
        let has_it = |frame: &Frame| {
            frame
                .columns
                .iter()
                .any(|own| own.name.starts_with(&prefix))
        };
        joined.frames.first().is_some_and(has_it)
    };
    let measure = |seed: usize| {
        let alone: Panel = joined
            .frames
            .iter()
            .map(|frame| of_seed(frame, seed))
            .collect();
        let mut metrics = super::measure(&Evaluation::all(&whole(&alone)), manner);
        metrics.retain(|name, _| SHOWN.contains(&split_horizon(name).0));
        metrics
    };
    let seeds = Vec::from_iter((1..).take_while(has_seed));
    let each: Vec<Metrics> = seeds.into_par_iter().map(measure).collect();
    let Some(first) = each.first() else {
        return;
    };
    let names = || first.keys().map(String::as_str);
    let mut table = ResultTable::new("seeds", std::iter::once("seed").chain(names()));
    for (metrics, seed) in each.iter().zip(1_usize..) {
        let values = names().map(|name| metrics[name].into());
        table
            .rows
            .push(std::iter::once(seed.into()).chain(values).collect());
    }
    findings.table(table);
    for name in names() {
        let (stem, values) = (
            split_horizon(name).0,
            Vec::from_iter(each.iter().map(|own| own[name])),
        );
        let spread = format!("{stem}_spread{}", &name[stem.len()..]);
        findings
            .scores
            .overall
            .insert(spread, deviation(&values, 1));
    }
}

/// The frame with one seed's predictions in place of the mean.
fn of_seed(frame: &Frame, seed: usize) -> Frame {
    let mut alone = frame.clone();
    for column in &mut alone.columns {
        if let Some(own) = frame.internal(&hidden_name(seed, &column.name)) {
            column.values = own.values.clone();
        }
    }
    alone
}
