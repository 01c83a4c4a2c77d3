//! `quantdag predict`.

use anyhow::{Result, bail};
use clap::Args;
use indexmap::IndexSet;
use serde_json::json;

use super::arguments::{Common, File};
use super::console;
use crate::engine::Latest;
use crate::report::{terminal, text};
use crate::spec::{Split, TestPeriod};
use crate::store::records::{Prediction, PredictionLog};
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
    let pipeline = arguments.file.load()?;
    let (latest, mut warnings) = common
        .engine()
        .and_then(|(engine, _bar)| engine.predict(&pipeline))?;
    if let Some(age) = arguments.max_age {
        ensure_fresh(&latest, age)?;
    }
    let moves = |split: &Split| {
        matches!(
            split,
            Split::Holdout {
                test: TestPeriod::Share(_),
                ..
            }
        )
    };
    if pipeline
        .configurations
        .iter()
        .any(|configuration| moves(&configuration.blueprint.settings.split))
    {
        warnings.push("a holdout by share moves as bars arrive, so a later backtest will use another model; give it a date, or use `walk_forward`".to_owned());
    }
    let log = PredictionLog::new(&common.cache, &pipeline.name);
    let (provisional, finished): (Vec<_>, Vec<_>) =
        latest.iter().partition(|entry| entry.provisional);
    for Latest {
        prediction: Prediction { symbol, time, .. },
        ..
    } in provisional
    {
        warnings.push(format!("the bar of {symbol} on {time} is not finished, so its figures are provisional and not logged"));
    }
    let logged = log.append(
        finished
            .iter()
            .map(|entry| entry.prediction.clone())
            .collect(),
    )?;
    let values = |entry: &Prediction| {
        [
            entry.close,
            entry.score,
            entry.held_weight,
            entry.target_weight,
        ]
    };
    for (now, first) in finished
        .iter()
        .zip(&logged)
        .filter(|(now, first)| values(&now.prediction) != values(first))
    {
        let Prediction { symbol, time, .. } = &now.prediction;
        warnings.push(format!(
            "{symbol} on {time} now differs from what was logged at {}; the log keeps that entry",
            first.logged_at
        ));
    }

    if common.json {
        let entry = |latest: &Latest| {
            let mut entry = json!(latest.prediction);
            entry["variant"] = json!(latest.variant);
            entry["provisional"] = json!(latest.provisional);
            entry
        };
        return console::print_json(
            &json!({"predictions": Vec::from_iter(latest.iter().map(entry)), "log": log.path(), "warnings": warnings}),
        );
    }
    console::warnings(&warnings);
    console::print(&table(&latest))?;
    console::say(&format!("logged in {}", log.path().display()));
    Ok(())
}

fn ensure_fresh(latest: &[Latest], age: Span) -> Result<()> {
    let oldest = age.shift(jiff::Timestamp::now().as_microsecond(), -1);
    let stale = latest.iter().filter(|entry| entry.known < oldest);
    let stale: IndexSet<_> = stale
        .map(|entry| {
            format!(
                "{} ends on {}",
                entry.prediction.symbol, entry.prediction.time
            )
        })
        .collect();
    if !stale.is_empty() {
        bail!(
            "the data is stale, older than {age}: {}; update it, or pass --refresh for downloads",
            text::join(stale)
        );
    }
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
