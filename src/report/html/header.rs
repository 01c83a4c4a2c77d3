//! The top of the page, which shows without scripts: the title, the sentence and the warnings.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use maud::{Markup, html};

use crate::report::comparison::Comparison;
use crate::report::text::{self, count};

/// A longer list of warnings starts folded.
const OPEN_LIST: usize = 4;

/// The scripts add the tests to `#tests`, and the leading figures to `#tiles`.
pub fn header(comparison: &Comparison) -> Markup {
    let (opening, _) = comparison.sentence.split_once(':').unwrap_or_default();
    let outcomes = || comparison.runs.iter().map(|run| &run.outcome);
    html! {
        header #run .stack {
            div {
                h1 tabindex="-1" { (comparison.title()) }
                p.muted { (facts(comparison).join(" · ")) }
            }
            div class={ "card verdict " (text::name(&comparison.verdict)) } {
                p { strong { (opening) } (with_code(&comparison.sentence[opening.len()..])) }
                #tests {}
                @if !comparison.notes.is_empty() {
                    ul.muted { @for note in &comparison.notes { li { (with_code(note)) } } }
                }
            }
            #tiles {}
            (messages("failure", outcomes().flat_map(|outcome| &outcome.failures)))
            (messages("warning", outcomes().flat_map(|outcome| &outcome.warnings)))
            (messages("omission", outcomes().flat_map(|outcome| &outcome.left_out).map(text::left_out)))
        }
    }
}

fn facts(comparison: &Comparison) -> Vec<String> {
    let runs = comparison.runs.iter();
    let configurations = || runs.clone().flat_map(|s| &s.outcome.configurations);
    // `data` also lists the symbols of tables, so it serves only where there is no table.
    let mut symbols = BTreeSet::from_iter(configurations().flat_map(|c| c.series.keys()));
    let mut nodes = configurations().flat_map(|c| c.nodes.values());
    if symbols.is_empty() && nodes.all(|node| node.kind != "table") {
        symbols.extend(configurations().flat_map(|c| c.data.keys()));
    }
    let mut facts = vec![count(configurations().count(), "configuration")];
    facts.extend(match symbols.len() {
        0 => None,
        1..=5 => Some(text::join(symbols.into_iter().cloned())),
        many => Some(count(many, "symbol")),
    });
    if let Some(period) = &comparison.period {
        facts.push(format!(
            "{} to {} ({} bars)",
            period.from, period.to, period.bars
        ));
    }
    facts.extend(runs.filter_map(|run| Some(format!("run {}", run.record.as_ref()?))));
    facts
}

fn messages(noun: &str, all: impl Iterator<Item = impl ToString>) -> Markup {
    let all: IndexSet<_> = all.map(|message| message.to_string()).collect();
    html! {
        @if !all.is_empty() {
            details class={ "card " (noun) "s" } open[all.len() <= OPEN_LIST] {
                summary { (count(all.len(), noun)) }
                ul { @for message in all { li { (with_code(&message)) } } }
            }
        }
    }
}

/// Sets what stands between backticks as code.
fn with_code(message: &str) -> Markup {
    html! {
        @for (part, is_code) in message.split('`').zip([false, true].into_iter().cycle()) {
            @if is_code { code { (part) } } @else { (part) }
        }
    }
}
