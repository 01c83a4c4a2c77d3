//! `export`, and `predict` from a model, with orders and with a review.

mod equality;
mod last_rows;
mod model_file;
mod orders;
mod recent_rows;
mod review;

use std::ops::Range;

use serde_json::Value;

use crate::fixtures::{BARS, bars};
use crate::support::Project;

/// The bars that a model is exported with, and those that it is then given.
const EXPORTED: usize = BARS - 7;
const RECENT: Range<usize> = EXPORTED - 3..BARS;
const SYMBOLS: [&str; 6] = ["A", "B", "C", "D", "E", "F"];
const FROM_MODEL: [&str; 5] = ["predict", "--model", "model.qd", "--cache", "empty"];

/// The header, and some of the rows.
fn rows(csv: &str, rows: Range<usize>) -> String {
    let mut lines = csv.split_inclusive('\n');
    let header = lines.next();
    String::from_iter(
        header
            .into_iter()
            .chain(lines.take(rows.end).skip(rows.start)),
    )
}

/// Writes the bars of the first few [`SYMBOLS`].
fn write_bars(project: &Project, folder: &str, symbols: usize, range: Range<usize>) {
    for (symbol, seed) in SYMBOLS[..symbols].iter().zip(1..) {
        let all = bars(seed, range.end);
        project.write(&format!("{folder}/{symbol}.csv"), rows(&all, range.clone()));
    }
}

fn sets<'a>(settings: &[&'a str]) -> Vec<&'a str> {
    settings.iter().flat_map(|own| ["--set", own]).collect()
}

#[track_caller]
fn json(project: &Project, arguments: &[&[&str]]) -> Value {
    serde_json::from_str(&project.ok(&[&arguments.concat(), &["--json"][..]].concat())).unwrap()
}

/// A project whose model was exported before the last bars came. `data/` has all, and `recent/` the last.
#[track_caller]
fn exported(project: Project, symbols: usize, settings: &[&str]) -> Project {
    write_bars(&project, "data", symbols, 0..EXPORTED);
    project.ok(&[&["export", "p.yaml"], &sets(settings)[..]].concat());
    write_bars(&project, "data", symbols, 0..BARS);
    write_bars(&project, "recent", symbols, RECENT);
    project
}

#[track_caller]
fn from_model(project: &Project, more: &[&str]) -> Value {
    json(
        project,
        &[&FROM_MODEL, &sets(&["prices.path=recent/*.csv"]), more],
    )
}

/// The scores and the targets must have the same bits, unless `slack` allows otherwise.
#[track_caller]
fn assert_same(ours: &Value, theirs: &Value, slack: f64) {
    let [ours, theirs] = [ours, theirs].map(|own| own["predictions"].as_array().unwrap());
    assert_eq!(ours.len(), theirs.len());
    assert!(ours.iter().any(|own| own["score"].is_number()), "{ours:?}");
    for (ours, theirs) in ours.iter().zip(theirs) {
        for key in [
            "configuration",
            "node",
            "symbol",
            "time",
            "close",
            "training_end",
            "trades",
        ] {
            assert_eq!(ours[key], theirs[key], "{key} of {ours} and {theirs}");
        }
        for (key, slack) in [
            ("score", slack),
            ("target_weight", slack),
            ("held_weight", slack.max(1e-6)),
        ] {
            let is_same = match (ours[key].as_f64(), theirs[key].as_f64()) {
                (Some(a), Some(b)) => (a - b).abs() <= slack,
                (a, b) => a == b,
            };
            assert!(is_same, "{key} of {ours} and {theirs}");
        }
    }
}
