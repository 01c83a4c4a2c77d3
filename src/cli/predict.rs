//! `quantdag predict`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::arguments::{Common, File};
use super::console;
use crate::engine::{Latest, Predictions};
use crate::report::{terminal, text};
use crate::table::Span;

#[derive(Args)]
pub struct Predict {
    #[command(flatten)]
    file: File,
    /// Fail if a symbol's last bar ended longer ago than this, such as 3d
    #[arg(long, value_name = "SPAN")]
    max_age: Option<Span>,
}

pub fn predict(common: &Common, arguments: &Predict) -> Result<()> {
    let (engine, bar) = common.engine()?;
    let pipeline = arguments.file.load(&engine)?;
    let Predictions {
        latest,
        log,
        warnings,
    } = engine.predict(&pipeline, arguments.max_age)?;
    drop(bar);
    if common.json {
        let entry = |latest: &Latest| {
            let mut entry = json!(latest.prediction);
            entry["variant"] = json!(latest.variant);
            entry["provisional"] = json!(latest.provisional);
            entry
        };
        return console::print_json(
            &json!({"predictions": Vec::from_iter(latest.iter().map(entry)), "log": log, "warnings": warnings}),
        );
    }
    console::warnings(&warnings);
    console::print(&table(&latest))?;
    console::say(&format!("logged in {}", log.display()));
    Ok(())
}

fn table(latest: &[Latest]) -> String {
    let several = latest
        .iter()
        .any(|entry| entry.variant != latest[0].variant);
    let headings = [
        "variant",
        "node",
        "symbol",
        "last bar",
        "trained to",
        "close",
        "score",
        "held",
        "target",
    ];
    let mut rows = vec![headings.map(String::from).to_vec()];
    for Latest {
        variant,
        prediction: p,
        ..
    } in latest
    {
        let mut row = vec![
            variant.clone(),
            p.node.clone(),
            p.symbol.clone(),
            p.time.clone(),
            p.training_end.clone().unwrap_or_default(),
        ];
        row.push(
            p.close
                .map(|close| ((close * 1e8).round() / 1e8).to_string())
                .unwrap_or_default(),
        );
        row.extend(
            [p.score, p.held_weight, p.target_weight]
                .map(|value| value.map(|value| text::fixed(value, 4)).unwrap_or_default()),
        );
        rows.push(row);
    }
    let skipped = usize::from(!several);
    terminal::columns(
        rows.into_iter()
            .map(|row| row[skipped..].to_vec())
            .collect(),
        5 - skipped,
    )
}
