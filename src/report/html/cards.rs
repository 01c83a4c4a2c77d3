//! The markup of one configuration's scores, luck and parameters.

use indexmap::IndexMap;
use maud::{Markup, html};
use serde_json::Value;

use super::overview::mark;
use crate::report::comparison::{LeaderboardRow, Standing};
use crate::report::scores::Scorecard;
use crate::report::text::{self, chance, interval};
use crate::table::{ConfigurationOutcome, NodeOutcome};

pub fn scores(entry: &LeaderboardRow, name: &str, node: &NodeOutcome) -> Markup {
    let card = Scorecard::new(entry, name, node);
    let mark = mark(Standing::of(entry.configuration, node.unverified));
    html! {
        .card {
            table.scores {
                thead { tr {
                    th.text colspan="2" { h3 { (name) " " small { (node.kind) } (mark) } }
                    th { @if !card.compared.is_empty() { (card.against) } }
                } }
                tbody {
                    @for (metric, value, baseline) in card.compared { tr { td.text { (metric) } td { (value) } td { (baseline) } } }
                    @for (metric, value) in card.others { tr { td.text { (metric) } td { (value) } td {} } }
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

pub fn luck(entry: &LeaderboardRow) -> Option<Markup> {
    let luck = entry.luck.as_ref()?;
    let rows = [
        ("Sharpe ratio, 95% interval", interval(luck.sharpe_interval)),
        (
            "its lead over buy and hold",
            interval(luck.difference_interval),
        ),
        ("deflated Sharpe ratio", chance(luck.deflated_sharpe)),
        ("deflated alpha", chance(luck.deflated_alpha)),
    ];
    Some(html! {
        .card {
            table.scores {
                thead { tr { th.text colspan="2" { h3 { "Luck" (mark(entry.standing)) } } } }
                tbody { @for (name, value) in rows { tr { td.text { (name) } td { (value) } } } }
            }
        }
    })
}
