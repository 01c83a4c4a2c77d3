//! The top of the page: the sentence, the leading figures, warnings and the leaderboard.

use std::collections::BTreeSet;

use maud::{Markup, html};

use crate::report::comparison::{Comparison, LeaderboardRow, Standing};
use crate::report::leaderboard::Leaderboard;
use crate::report::text::{self, chance, count, metric};

/// A longer list of warnings starts folded.
const OPEN_LIST: usize = 4;

pub fn header(comparison: &Comparison) -> Markup {
    let (opening, _) = comparison.sentence.split_once(':').unwrap_or_default();
    let verdict = text::name(&comparison.verdict);
    let outcomes = || comparison.runs.iter().map(|run| &run.outcome);
    html! {
        header {
            h1 { (comparison.title()) }
            p.muted { (facts(comparison).join(" · ")) }
            div class={ "card verdict " (verdict) } {
                p { strong { (opening) } (with_code(&comparison.sentence[opening.len()..])) }
                @if !comparison.notes.is_empty() {
                    ul.muted { @for note in &comparison.notes { li { (with_code(note)) } } }
                }
            }
            @if let Some(best) = comparison.rows.first() { (tiles(comparison, best)) }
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

fn tiles(comparison: &Comparison, best: &LeaderboardRow) -> Markup {
    let mut tiles = Vec::new();
    let traded = [
        ("Sharpe ratio", "sharpe"),
        ("Yearly return", "cagr"),
        ("Worst drawdown", "max_drawdown"),
    ];
    for (title, name) in traded {
        let held = format!(
            "{} {}",
            best.benchmark_name(),
            metric(name, best.held(name))
        );
        tiles.push((title, metric(name, best.metric(name)), held));
    }
    let (of_ranking, of_labels): (&[_], &[_]) = match best.ranks_symbols() {
        true => (&[("IC", "ic")], &[]),
        false => (&[], &[("Accuracy", "accuracy"), ("RMSE", "rmse")]),
    };
    for &(title, name) in of_ranking {
        let interval = text::metric_interval(name, best.interval(name));
        tiles.push((title, metric(name, best.metric(name)), interval));
    }
    for &(title, name) in of_labels {
        let baseline = metric(name, best.metric(&format!("baseline_{name}")));
        tiles.push((
            title,
            metric(name, best.metric(name)),
            format!("baseline {baseline}"),
        ));
    }
    if let Some(luck) = best
        .luck
        .as_ref()
        .filter(|_| best.standing == Standing::Sound)
    {
        let trials = format!(
            "after {}",
            count(
                comparison.trials.count + comparison.trials.elsewhere,
                "trial"
            )
        );
        tiles.push(("Deflated alpha", chance(luck.tests.deflated_alpha), trials));
        tiles.extend(luck.replay.as_ref().map(|replay| {
            let context = "Sharpe ratio left".to_owned();
            ("Harsher replay", metric("sharpe", replay.sharpe), context)
        }));
    } else {
        let name = "tradable_ic";
        let interval = text::metric_interval(name, best.interval(name));
        tiles.push(("Tradable IC", metric(name, best.metric(name)), interval));
    }
    if let Some(overfitting) = comparison.overfitting {
        tiles.push((
            "Chance of overfitting",
            chance(overfitting),
            "50% is a coin toss".to_owned(),
        ));
    }
    tiles.retain(|(_, value, _)| value != text::ABSENT);
    html! {
        .tiles hidden[tiles.is_empty()] {
            @for (title, value, context) in tiles {
                .card { small { (title) (mark(best.standing)) } b { (value) } small { (context) } }
            }
        }
    }
}

fn messages(noun: &str, all: impl Iterator<Item = impl ToString>) -> Markup {
    let all: indexmap::IndexSet<_> = all.map(|message| message.to_string()).collect();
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

pub fn mark(standing: Standing) -> Markup {
    html! { @if let Some(mark) = standing.mark() { span class={ "mark " (mark) } { (mark) } } }
}

pub fn leaderboard(comparison: &Comparison, rows: &[LeaderboardRow]) -> Markup {
    let Leaderboard { columns, holder } = Leaderboard::new(comparison);
    let keys = &comparison.parameters;
    let has_names = rows
        .iter()
        .any(|row| !row.name.is_empty() || row.standing != Standing::Sound);
    // An empty key sorts last.
    let key = |value: f64| {
        if value.is_nan() {
            String::new()
        } else {
            format!("{:e}", value.clamp(-1e38, 1e38) as f32)
        }
    };
    html! {
        .card.flush { .scroll { table #board {
            thead { tr {
                th {}
                th.text aria-sort="ascending" { button { "#" } }
                @if has_names { th.text { button { "configuration" } } }
                @for key in keys {
                    // A line may break after each dot.
                    th.text { button { @for part in key.split_inclusive('.') { (part) wbr; } } }
                }
                @for column in &columns { th { button { (column.heading) } } }
            } }
            tbody { @for (row, rank) in rows.iter().zip(1..) { tr {
                td { @if row.curve.is_some() { input type="checkbox" autocomplete="off" aria-label="Draw"; } }
                td.text data-key=(rank) { (rank) }
                @if has_names { td.text title=(row.name) { (text::shortened(&row.name, 36)) (mark(row.standing)) } }
                @for value in keys.iter().map(|key| row.parameter(key)) {
                    @let number = value.as_f64().or(value.is_null().then_some(f64::NAN));
                    td.text data-key=[number.map(key)] { (text::parameter(value)) }
                }
                @for column in &columns { td data-key=(key(column.value(row))) { (column.text(row)) } }
            } } }
            @if let Some(holder) = holder {
                tfoot { tr {
                    td {}
                    td.text colspan=(1 + usize::from(has_names) + keys.len()) { (holder.benchmark_name()) }
                    @for column in &columns { td { (column.held_text(holder)) } }
                } }
            }
        } } }
        p.muted {
            "Only parameters that differ are shown. Click a heading to sort, or a row to see its scores below."
            @if rows.len() < comparison.rows.len() {
                " These are the first " (rows.len()) "; " code { "compare --to FILE.csv" } " lists all."
            }
        }
    }
}
