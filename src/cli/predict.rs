//! `quantdag predict`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::arguments::{Common, File};
use super::console;
use crate::engine::{Drift, Engine, Latest, Measure, Model, Orders, Review, Reviewed};
use crate::report::terminal::columns;
use crate::report::text::{self, printable};
use crate::spec::{Pipeline, SpecError};
use crate::table::Span;

/// Of more features that have drifted, only the count is printed.
const MOST_DRIFTS: usize = 10;

#[derive(Args)]
pub struct Predict {
    #[command(flatten)]
    file: File,
    /// Use a model that `export` wrote, in place of a pipeline
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "variant"])]
    model: Option<PathBuf>,
    /// Fail if a symbol's last bar ended longer ago than this, such as 3d
    #[arg(long, value_name = "SPAN")]
    max_age: Option<Span>,
    /// Work out the orders for an account of this value, in cash and holdings
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    capital: Option<f64>,
    /// A table of the symbols and shares that the account holds [default: none]
    #[arg(long, value_name = "FILE", requires = "capital")]
    holdings: Option<PathBuf>,
    /// Write the orders to this CSV or Parquet file
    #[arg(long, value_name = "FILE", requires = "capital")]
    to: Option<PathBuf>,
    /// Score the log against what then happened, and look for features that have drifted
    #[arg(long, conflicts_with_all = ["capital", "max_age"])]
    review: bool,
}

enum Loaded {
    Pipeline(Pipeline),
    Model(Box<Model>),
}

impl Predict {
    fn load(&self, engine: &Engine) -> Result<Loaded> {
        let overrides = Vec::from_iter(self.file.changes.set.iter().map(String::as_str));
        Ok(match &self.model {
            Some(path) => Loaded::Model(Box::new(engine.load_model(path, &overrides)?)),
            None => Loaded::Pipeline(self.file.load(engine)?),
        })
    }

    fn ensure_holdings_are_kept(&self) -> Result<(), SpecError> {
        let [read, written] =
            [&self.holdings, &self.to].map(|own| own.as_ref()?.canonicalize().ok());
        match read.is_some() && read == written {
            true => Err(SpecError::new(
                "the orders would replace the holdings; give --to another file",
            )),
            false => Ok(()),
        }
    }
}

pub fn predict(common: &Common, arguments: &Predict) -> Result<()> {
    let (engine, bar) = common.engine()?;
    let loaded = arguments.load(&engine)?;
    if arguments.review {
        let review = match &loaded {
            Loaded::Pipeline(pipeline) => engine.review(pipeline)?,
            Loaded::Model(model) => engine.review_model(model)?,
        };
        drop(bar);
        return print_review(common, &review);
    }
    arguments.ensure_holdings_are_kept()?;
    let holdings = arguments
        .holdings
        .as_ref()
        .map(|path| engine.read_holdings(path));
    let holdings = holdings.transpose()?.unwrap_or_default();
    let mut predictions = match &loaded {
        Loaded::Pipeline(pipeline) => engine.predict(pipeline, arguments.max_age)?,
        Loaded::Model(model) => engine.predict_model(model, arguments.max_age)?,
    };
    drop(bar);
    let orders = arguments
        .capital
        .map(|capital| engine.orders(&predictions, &holdings, capital));
    let orders = orders.transpose()?;
    if let Some((orders, path)) = orders.as_ref().zip(arguments.to.as_ref()) {
        orders.write(path)?;
    }
    predictions
        .warnings
        .extend(orders.iter().flat_map(|own| own.warnings.clone()));
    if common.json {
        let mut all = json!(predictions);
        if let Some(Orders { orders, cash, .. }) = orders {
            (all["orders"], all["cash"]) = (json!(orders), json!(cash));
        }
        return console::print_json(&all);
    }
    console::warnings(&predictions.warnings);
    console::print(&latest_table(&predictions.latest))?;
    if !predictions.unverified.is_empty() {
        let nodes = printable(&predictions.unverified.join(", "));
        console::print(&format!(
            "These figures rest on unverified code: {nodes}.\n"
        ))?;
    }
    if let Some(orders) = &orders {
        console::print(&orders_table(orders))?;
    }
    if predictions
        .latest
        .iter()
        .any(|own| !own.provisional && !own.late)
    {
        console::say(&format!("logged in {}", predictions.log.display()));
    }
    Ok(())
}

/// The trades come first, the largest at the top, and then what is held.
fn latest_table(latest: &[Latest]) -> String {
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
        "change",
    ];
    let weights = |own: &Latest| {
        [own.prediction.held_weight, own.prediction.target_weight].map(Option::unwrap_or_default)
    };
    let change = |own: &Latest| own.trades.then(|| weights(own)[1] - weights(own)[0]);
    let rank = |own: &Latest| [change(own).map_or(-1.0, f64::abs), weights(own)[1].abs()];
    let mut rows = vec![headings.map(String::from).to_vec()];
    let is_same =
        |a: &Latest, b: &Latest| a.variant == b.variant && a.prediction.node == b.prediction.node;
    for entries in latest.chunk_by(is_same) {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).expect("no weight is NaN"));
        for entry in entries {
            let p = &entry.prediction;
            let time = format!(
                "{}{}",
                p.time,
                if entry.provisional {
                    " (provisional)"
                } else {
                    ""
                }
            );
            let mut row = vec![
                entry.variant.clone(),
                p.node.clone(),
                p.symbol.clone(),
                time,
            ];
            row.extend([p.training_end.clone(), p.close.map(plain)].map(Option::unwrap_or_default));
            let figures = [p.score, p.held_weight, p.target_weight, change(entry)];
            row.extend(figures.map(|own| own.map(|own| text::fixed(own, 4)).unwrap_or_default()));
            rows.push(row);
        }
    }
    let skipped = usize::from(!several);
    columns(
        rows.iter().map(|row| row[skipped..].to_vec()).collect(),
        5 - skipped,
    )
}

fn plain(number: f64) -> String {
    ((number * 1e8).round() / 1e8).to_string()
}

fn orders_table(Orders { orders, cash, .. }: &Orders) -> String {
    let headings = [
        "symbol", "action", "shares", "price", "value", "before", "after",
    ];
    let mut rows = vec![headings.map(String::from).to_vec()];
    for own in orders {
        let [shares, price, before, after] =
            [own.shares, own.price, own.before, own.after].map(plain);
        let value = text::fixed(own.value, 2);
        rows.push(vec![
            own.symbol.clone(),
            own.action.to_owned(),
            shares,
            price,
            value,
            before,
            after,
        ]);
    }
    let table = if orders.is_empty() {
        String::new()
    } else {
        columns(rows, 2)
    };
    let (count, cash) = (text::count(orders.len(), "order"), text::fixed(*cash, 2));
    format!("\n{table}{count}, leaving {cash} in cash before costs.\n")
}

fn print_review(common: &Common, review: &Review) -> Result<()> {
    if common.json {
        return console::print_json(review);
    }
    console::warnings(&review.warnings);
    let several = review
        .reviews
        .iter()
        .any(|own| own.variant != review.reviews[0].variant);
    let sections = review.reviews.iter().map(|own| reviewed(own, several));
    console::print(&Vec::from_iter(sections).join("\n"))
}

fn reviewed(own: &Reviewed, names_variant: bool) -> String {
    let name = match names_variant {
        true => printable(&format!("{} in {}", own.node, own.variant)),
        false => printable(&own.node),
    };
    let mut said = match &own.period {
        Some([first, last]) => format!(
            "{name}: {} from {first} to {last}",
            text::count(own.bars, "logged bar")
        ),
        None => format!("{name}: no logged bar has an outcome yet"),
    };
    if own.pending > 0 {
        said += &format!(
            "; the outcome of {} is still to come",
            text::count(own.pending, "bar")
        );
    }
    said += ".\n";
    if !own.measures.is_empty() {
        let headings = ["", "", "logged", "backtest 5%", "median", "95%"]
            .map(String::from)
            .to_vec();
        let rows = own.measures.iter().map(measure);
        said += &columns([headings].into_iter().chain(rows).collect(), 2);
    }
    if own.differing > 0 {
        let scores = text::count(own.differing, "logged score");
        said += &format!(
            "The same bars no longer give {scores}, so the data or the fits have changed.\n"
        );
    }
    said + &drifts(&own.drift)
}

fn measure(own: &Measure) -> Vec<String> {
    let (label, shown): (_, fn(f64) -> String) = match own.name {
        "return" => ("return before costs", text::percent),
        "hit_rate" => ("direction right", text::percent),
        _ => ("rank IC", |value| text::fixed(value, 4)),
    };
    let standing = match own.backtest {
        None => "the backtest is too short for a range",
        Some([low, ..]) if own.logged < low => "below the backtest's range",
        Some([.., high]) if own.logged > high => "above the backtest's range",
        Some(_) => "within the backtest's range",
    };
    let range = own
        .backtest
        .map_or_else(Default::default, |range| range.map(shown));
    [label.to_owned(), standing.to_owned(), shown(own.logged)]
        .into_iter()
        .chain(range)
        .collect()
}

fn drifts(all: &[Drift]) -> String {
    if all.is_empty() {
        return "No feature has drifted from training.\n".to_owned();
    }
    let headings = [
        "model",
        "symbol",
        "feature",
        "of its",
        "recent",
        "training low",
        "high",
    ];
    let row = |own: &Drift| {
        let symbol = own.symbol.as_deref().unwrap_or("all");
        let of = if own.of == "mean" {
            "mean"
        } else {
            "missing share"
        };
        let figures = [own.recent, own.training[0], own.training[1]].map(text::number);
        Vec::from_iter(
            [&own.model, symbol, &own.feature, of]
                .map(String::from)
                .into_iter()
                .chain(figures),
        )
    };
    let rows = all.iter().take(MOST_DRIFTS).map(row);
    let table = columns(
        [headings.map(String::from).to_vec()]
            .into_iter()
            .chain(rows)
            .collect(),
        4,
    );
    let more = match all.len().saturating_sub(MOST_DRIFTS) {
        0 => String::new(),
        more => format!("and {more} more; --json lists them all\n"),
    };
    format!("These features have drifted from training:\n{table}{more}")
}
