//! One configuration's leading figures, scores and parameters, in words.

use indexmap::IndexMap;
use serde::Serialize;

use super::labels::{BENCHMARK, capitalised, label};
use crate::report::comparison::{LeaderboardRow, Standing};
use crate::report::scores::{Scorecard, scores_features};
use crate::report::text::{self, chance, metric};
use crate::table::NodeOutcome;

/// A small table. Its first column names the lines.
#[derive(Serialize, PartialEq, Eq, Hash)]
pub struct Card {
    title: String,
    note: String,
    mark: Option<&'static str>,
    headings: Vec<String>,
    lines: Vec<Vec<String>>,
}

impl Card {
    fn new(title: &str, note: &str, headings: &[&str], lines: Vec<Vec<String>>) -> Self {
        Self {
            title: title.to_owned(),
            note: note.to_owned(),
            mark: None,
            headings: headings.iter().map(|&words| words.to_owned()).collect(),
            lines,
        }
    }
}

/// Each is a title, a value, and what the value compares with.
pub fn tiles(row: &LeaderboardRow) -> Vec<[String; 3]> {
    let tile = |name: &str, beside: String| [label(name), metric(name, row.metric(name)), beside];
    let held = |name| {
        let held = metric(name, row.held(name));
        tile(name, format!("{} {held}", row.benchmark_name()))
    };
    let ranged = |name| {
        let interval = text::metric_interval(name, row.interval(name));
        tile(name, format!("95%: {interval}"))
    };
    let beside_baseline = |name| {
        let baseline = metric(name, row.metric(&format!("baseline_{name}")));
        tile(name, format!("baseline {baseline}"))
    };
    let mut tiles = Vec::from(["sharpe", "cagr", "max_drawdown"].map(held));
    let turnover = text::number(row.metric("turnover"));
    tiles.push(tile("trades", format!("turnover {turnover}× a year")));
    match row.ranks_symbols() {
        true => tiles.push(ranged("ic")),
        false => tiles.extend(["accuracy", "rmse"].map(beside_baseline)),
    }
    if row.curve.is_none() {
        tiles.push(ranged("tradable_ic"));
    }
    tiles.retain(|[_, value, _]| value != text::ABSENT);
    tiles
}

/// The last node first. Importance has a long table of its own.
pub fn scores(row: &LeaderboardRow) -> Vec<Card> {
    let nodes = row.scored_nodes().rev();
    let nodes = nodes.filter(|(_, node)| !scores_features(node));
    let cards = |(name, node): (&String, &NodeOutcome)| {
        let luck = luck(row).filter(|_| row.backtest == Some(name));
        [of_node(row, name, node)].into_iter().chain(luck)
    };
    nodes.flat_map(cards).collect()
}

fn of_node(row: &LeaderboardRow, name: &str, node: &NodeOutcome) -> Card {
    let card = Scorecard::new(row, name, node);
    let named = |metric| label(metric).replace(BENCHMARK, &row.benchmark_name());
    let (intervals, against) = (card.interval_heading(), capitalised(&card.against));
    let mut headings = vec!["Score", "Value"];
    headings.extend(intervals);
    headings.extend(Some(&*against).filter(|words| !words.is_empty()));
    let compared = card.compared.into_iter().map(|score| {
        let cells = [named(score.metric), score.value].into_iter();
        let cells = cells.chain(intervals.map(|_| score.interval));
        cells.chain([score.baseline]).collect()
    });
    let others = card.others.into_iter();
    let lines = compared.chain(others.map(|(metric, value)| vec![named(metric), value]));
    Card {
        mark: Standing::of(row.configuration, node.unverified).mark(),
        ..Card::new(name, &node.kind, &headings, lines.collect())
    }
}

/// What does not enter the verdict, and what the harsher replay took.
fn luck(row: &LeaderboardRow) -> Option<Card> {
    let luck = row.luck.as_ref()?;
    let lead = format!("Sharpe ratio above {}, 90% interval", row.benchmark_name());
    let mut lines = vec![
        vec![lead, text::interval(luck.difference_interval)],
        vec![
            "Deflated Sharpe ratio".to_owned(),
            chance(luck.deflated_sharpe),
        ],
    ];
    for (&term, &loss) in luck.replay.iter().flat_map(|replay| &replay.losses) {
        let term = format!("In the replay, {}", text::harshness(term));
        lines.push(vec![term, text::percent(-loss) + " a year"]);
    }
    Some(Card {
        mark: row.standing.mark(),
        ..Card::new("Luck and the replay", "", &["Figure", "Value"], lines)
    })
}

/// One for the settings of the whole pipeline, and one for each of the row's nodes.
pub fn parameters(row: &LeaderboardRow) -> Vec<Card> {
    let configuration = row.configuration;
    let mut groups: IndexMap<&str, Vec<_>> = IndexMap::new();
    for (key, value) in configuration.resolved.iter().filter(|own| !own.1.is_null()) {
        let (group, name) = key.split_once('.').unwrap_or(("pipeline", key));
        let line = vec![name.to_owned(), text::parameter(value)];
        groups.entry(group).or_default().push(line);
    }
    let own = IndexMap::<_, _>::from_iter(row.nodes().map(|(name, node)| (name.as_str(), node)));
    groups.retain(|name, _| own.contains_key(name) || !configuration.nodes.contains_key(*name));
    let card = |(name, lines)| Card::new(name, "", &["Parameter", "Value"], lines);
    groups.into_iter().map(card).collect()
}
