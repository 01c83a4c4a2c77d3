//! Results as JSON. A figure that is undefined is `null`.

use std::path::Path;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::comparison::{Comparison, LeaderboardRow, Standing};
use super::factors::Studied;
use crate::store::records::Record;
use crate::table::{ConfigurationOutcome, Outcome, Scores};

/// The output of `run --json`, to which the caller adds the record's id and the evidence.
pub fn run(outcome: &Outcome, report: Option<&Path>) -> Value {
    let mut run = json!({
        "pipeline": outcome.pipeline,
        "report": report.map(Path::to_string_lossy),
        "seconds": outcome.seconds,
        "nodes": outcome.activity,
        "warnings": outcome.warnings,
        "left_out": outcome.left_out,
        "failures": outcome.failures,
    });
    // `json!` would copy them, and they are large.
    run["variants"] = outcome.configurations.iter().map(variant).collect();
    run
}

/// The output of `compare --json`.
pub fn comparison(comparison: &Comparison) -> Value {
    let configurations = comparison.rows.iter().map(|row| described(comparison, row));
    json!({
        "sentence": comparison.sentence,
        "verdict": comparison.verdict,
        "notes": comparison.notes,
        "trials": comparison.trials.count,
        "trials_on_other_symbols": comparison.trials.elsewhere,
        "effective_trials": comparison.trials.independent,
        "symbol_choice": comparison.trials.choice,
        "overfitting_probability": comparison.overfitting,
        "period": comparison.period,
        "ranked_by": comparison.ranked_by,
        "parameters": comparison.parameters,
        "configurations": Value::from_iter(configurations),
    })
}

/// The output of `runs RUN --json`: all that a record pins but its curves.
pub fn record(record: &Record) -> Value {
    let pinned = |configuration: &ConfigurationOutcome| {
        let mut pinned = variant(configuration);
        pinned["resolved"] = json!(configuration.resolved);
        pinned["data"] = json!(configuration.data);
        pinned
    };
    let mut json = json!(record.summary);
    json["variants"] = record.outcome.configurations.iter().map(pinned).collect();
    json["warnings"] = json!(record.outcome.warnings);
    json["left_out"] = json!(record.outcome.left_out);
    json["failures"] = json!(record.outcome.failures);
    json
}

fn variant(configuration: &ConfigurationOutcome) -> Value {
    let nodes = configuration.nodes.iter();
    let scored = nodes.filter(|(_, node)| node.scores != Scores::default());
    let metrics: IndexMap<_, _> = scored.map(|(name, node)| (name, &node.scores)).collect();
    let mut variant = json!({
        "name": configuration.name,
        "set": configuration.set,
        "id": configuration.id,
        "leaky": configuration.leaky,
        "unverified": configuration.nodes.values().any(|node| node.unverified),
        "leaks": BTreeSet::from_iter(configuration.nodes.values().filter_map(|node| node.leak.as_ref())),
        "metrics": metrics,
    });
    for studied in Studied::all(configuration) {
        variant["factors"][studied.name] = summary(&studied);
    }
    variant
}

/// A study's table `summary`, strongest factor first.
fn summary(studied: &Studied) -> Value {
    let mut rows = Vec::new();
    for factor in &studied.study.factors {
        for (horizon, summary) in studied.study.horizons.iter().zip(&factor.summaries) {
            let horizon = horizon
                .parse()
                .map_or_else(|_| json!(horizon), |bars: u64| json!(bars));
            let keys = [("factor", json!(factor.name)), ("horizon", horizon)].into_iter();
            let figures = summary.named().map(|(name, value)| (name, json!(value)));
            let level = ("price_level", json!(studied.is_price_level(&factor.name)));
            rows.push(Value::from_iter(keys.chain(figures).chain([level])));
        }
    }
    rows.into()
}

fn described(comparison: &Comparison, row: &LeaderboardRow) -> Value {
    let keys = comparison.parameters.iter();
    let parameters: IndexMap<_, _> = keys.map(|key| (key, row.parameter(key))).collect();
    let run = &comparison.runs[row.run];
    json!({
        "source": run.label,
        "record": run.record,
        "name": row.configuration.name,
        "set": row.configuration.set,
        "id": row.configuration.id,
        "model": row.model,
        "backtest": row.backtest,
        "leaky": row.standing == Standing::Leaky,
        "unverified": row.standing == Standing::Unverified,
        "verdict": row.verdict(),
        "among_survivors": row.is_among_survivors(),
        "price_levels": row.price_levels,
        "parameters": parameters,
        "metrics": row.metrics,
        "benchmark": row.curve.as_ref().map(|_| row.benchmark_name()),
        "buy_and_hold": row.held,
        "luck": row.luck,
    })
}
