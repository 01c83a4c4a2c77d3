//! The markup of one configuration's scores, luck and parameters.

use indexmap::IndexMap;
use maud::{Markup, html};
use serde_json::Value;

use super::overview::mark;
use crate::report::comparison::{LeaderboardRow, Standing};
use crate::report::scores::Scorecard;
use crate::report::text::{self, chance, interval};
use crate::table::{ConfigurationOutcome, NodeOutcome};

pub fn scores(row: &LeaderboardRow, name: &str, node: &NodeOutcome) -> Markup {
    let card = Scorecard::new(row, name, node);
    let mark = mark(Standing::of(row.configuration, node.unverified));
    let intervals = card.interval_heading();
    html! {
        .card {
            table.scores {
                thead { tr {
                    th.text colspan="2" { h3 { (name) " " small { (node.kind) } (mark) } }
                    @if let Some(heading) = intervals { th { (heading) } }
                    th { (card.against) }
                } }
                tbody {
                    @for score in &card.compared { tr {
                        td.text { (score.metric) }
                        td { (score.value) }
                        @if intervals.is_some() { td.muted { (score.interval) } }
                        td { (score.baseline) }
                    } }
                    @for (metric, value) in card.others { tr { td.text { (metric) } td { (value) } td colspan=[intervals.map(|_| 2)] {} } }
                }
            }
        }
    }
}

/// One list for each node, and one for the settings of the whole pipeline.
pub fn parameters(configuration: &ConfigurationOutcome) -> Vec<Markup> {
    let mut groups: IndexMap<&str, Vec<_>> = IndexMap::new();
    for (key, value) in configuration
        .resolved
        .iter()
        .filter(|(_, value)| !value.is_null())
    {
        let (node, parameter) = key.rsplit_once('.').unwrap_or(("pipeline", key));
        groups.entry(node).or_default().push((parameter, value));
    }
    let list = |(node, parameters): (&str, Vec<(&str, &Value)>)| {
        html! {
            div { h3 { (node) } dl { @for (name, value) in parameters { dt { (name) } dd { (text::parameter(value)) } } } }
        }
    };
    groups.into_iter().map(list).collect()
}

/// The tests for skill, and what the harsher replay took.
pub fn luck(row: &LeaderboardRow) -> Option<Markup> {
    let luck = row.luck.as_ref()?;
    let (tests, replay) = (&luck.tests, luck.replay.as_ref());
    let retested = replay.and_then(|replay| replay.tests.as_ref());
    let figure = |name: &str, title: &str, replayed: Option<f64>| {
        let replayed = replayed.map(|value| text::metric(name, value));
        (
            title.to_owned(),
            text::metric(name, row.metric(name)),
            replayed,
        )
    };
    let mut lines = vec![
        figure("total_return", "return", replay.map(|r| r.total_return)),
        figure("sharpe", "Sharpe ratio", replay.map(|r| r.sharpe)),
        (
            "its 90% interval".to_owned(),
            interval(tests.sharpe_interval),
            retested.map(|tests| interval(tests.sharpe_interval)),
        ),
    ];
    for (baseline, &alpha) in &tests.deflated_alphas {
        lines.push((
            format!("deflated alpha against {}", baseline.name()),
            chance(alpha),
            retested.map(|tests| chance(tests.deflated_alphas[baseline])),
        ));
    }
    let lead = format!("lead over {}", row.benchmark_name());
    lines.push((lead, interval(luck.difference_interval), None));
    let deflated = "deflated Sharpe ratio".to_owned();
    lines.push((deflated, chance(luck.deflated_sharpe), None));
    Some(html! {
        .card {
            table.scores {
                thead { tr {
                    th.text colspan="2" { h3 { "Luck " small { (row.verdict().opening()) } } }
                    th { @if replay.is_some() { "replay" } }
                } }
                tbody {
                    @for (name, own, replayed) in lines {
                        tr { td.text { (name) } td { (own) } td { (replayed.unwrap_or_default()) } }
                    }
                    @for (&term, &loss) in replay.iter().flat_map(|replay| &replay.losses) {
                        tr { td.text colspan="2" { "with " (text::harshness(term)) } td { (text::percent(-loss)) " a year" } }
                    }
                }
            }
        }
    })
}
