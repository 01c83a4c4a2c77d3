//! The report: one HTML file that needs no network. Markup is made here; the scripts in `assets/`
//! draw the charts and long tables from the data that the page embeds.

mod breakdowns;
mod cards;
mod conventions;
mod curves;
mod details;
mod diagram;
mod embed;
mod overview;
mod sweeps;

use maud::{DOCTYPE, PreEscaped, html};

use super::comparison::Comparison;
use details::Details;

/// Stands in the first bytes of every report, so that an old one can be told from a user's file.
pub const MARK: &str = r#"<meta name="generator" content="quantdag">"#;

/// A page shows this many of the best configurations. CSV and JSON hold them all.
const MOST_ROWS: usize = 2000;

/// The page loads nothing, whatever a name in it may say.
const POLICY: &str =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

const STYLE: &str = include_str!("assets/report.css");
const LIBRARY: &str = concat!(
    "/*\n",
    include_str!("vendor/LICENSES.txt"),
    "*/\n",
    include_str!("vendor/echarts.min.js"),
);
const SCRIPT: &str = concat!(
    include_str!("assets/dom.js"),
    include_str!("assets/tables.js"),
    include_str!("assets/charts.js"),
    include_str!("assets/plots.js"),
    include_str!("assets/equity.js"),
    include_str!("assets/breakdown.js"),
    include_str!("assets/factors.js"),
    include_str!("assets/main.js"),
);

pub fn page(comparison: &Comparison) -> String {
    let rows = &comparison.rows[..comparison.rows.len().min(MOST_ROWS)];
    let details = Details::new(comparison, rows);
    let has_board = rows.len() > 1;
    let has_curves = rows.iter().any(|row| row.curve.is_some());
    let has_scores = rows
        .iter()
        .any(|row| row.scored_nodes().next().is_some() || !row.configuration.folds.is_empty());
    let sections = [
        ("leaderboard", "Leaderboard", has_board),
        ("equity", "Equity", has_curves),
        ("factors", "Factors", !details.data.studies.is_empty()),
        ("sweeps", "Sweeps", !details.data.sweeps.is_empty()),
        ("results", "Scores", has_board || has_scores),
        ("figures", "Figures", !details.data.figures.is_empty()),
        ("pipeline", "Pipeline", true),
        ("conventions", "Conventions", true),
    ];
    let body = |id| match id {
        "leaderboard" => overview::leaderboard(comparison, rows),
        "equity" => html! {
            .card #curves {
                .bar {
                    small { "Growth of 1 after costs, and the fall from each peak." }
                    label { input #logarithmic autocomplete="off" type="checkbox"; " Logarithmic" }
                }
                .key #key {}
            }
        },
        "factors" => html! { .stack #studies {} },
        "sweeps" => html! { .grid #sweep-figures {} },
        "results" => html! {
            .columns #scores { (details.first("scores")) }
            .stack #monthly {}
            .grid #breakdowns {}
            .stack #folds {}
        },
        "figures" => html! { .stack #node-figures {} },
        "pipeline" => html! {
            .card.graph.sideways #graph { (details.first("graph")) }
            details.card {
                summary { "Parameters, with defaults filled in" }
                .columns #parameters { (details.first("parameters")) }
            }
        },
        _ => conventions::list(rows),
    };
    let sections = sections.iter().filter(|(.., is_shown)| *is_shown);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                (PreEscaped(MARK))
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (comparison.title()) " · quantdag" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                nav { div {
                    b { "quantdag" }
                    @for (id, title, _) in sections.clone() { a href={ "#" (id) } { (title) } }
                    button #theme { "Light / dark" }
                } }
                main {
                    (overview::header(comparison))
                    @for &(id, title, _) in sections {
                        section id=(id) {
                            .bar {
                                h2 { (title) }
                                @if id == "results" && has_board {
                                    select #choice autocomplete="off" aria-label="Configuration" {
                                        @for (position, row) in rows.iter().enumerate() {
                                            option value=(position) { (position + 1) ". " (row.label) }
                                        }
                                    }
                                }
                            }
                            (body(id))
                        }
                    }
                }
                footer { "Made by quantdag " (env!("CARGO_PKG_VERSION")) ". Charts by Apache ECharts." }
                @for (position, part) in details.parts.iter().enumerate() {
                    template id={ "part-" (position) } { (PreEscaped(part)) }
                }
                script #data type="application/json" { (PreEscaped(embed::json(&details.data))) }
                script { (PreEscaped(LIBRARY)) }
                script type="module" { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}
