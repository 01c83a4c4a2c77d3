//! The report: one HTML file that needs no network. Its words and numbers are made here, and the
//! scripts in `assets/` lay them out as an overview and a page for each configuration.

mod board;
mod breakdowns;
mod cards;
mod conventions;
mod curves;
mod details;
mod diagram;
mod embed;
mod header;
mod labels;
mod portfolio;
mod sweeps;

use maud::{DOCTYPE, PreEscaped, html};

use super::comparison::Comparison;
use details::Data;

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
    include_str!("assets/numbers.js"),
    include_str!("assets/state.js"),
    include_str!("assets/csv.js"),
    include_str!("assets/tables.js"),
    include_str!("assets/charts.js"),
    include_str!("assets/keyboard.js"),
    include_str!("assets/plots.js"),
    include_str!("assets/clouds.js"),
    include_str!("assets/figures.js"),
    include_str!("assets/summary.js"),
    include_str!("assets/equity.js"),
    include_str!("assets/portfolio.js"),
    include_str!("assets/breakdown.js"),
    include_str!("assets/factors.js"),
    include_str!("assets/sweeps.js"),
    include_str!("assets/overview.js"),
    include_str!("assets/configuration.js"),
    include_str!("assets/main.js"),
);

pub fn page(comparison: &Comparison) -> String {
    let rows = &comparison.rows[..comparison.rows.len().min(MOST_ROWS)];
    let data = embed::json(&Data::new(comparison, rows));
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
                nav #bar {}
                main {
                    (header::header(comparison))
                    noscript { "The tests, tables and charts need JavaScript." }
                    #page {}
                    section #conventions {
                        h2 tabindex="-1" { "Definitions" }
                        (conventions::list(rows))
                    }
                }
                footer { "Made by quantdag " (env!("CARGO_PKG_VERSION")) ". Charts by Apache ECharts." }
                script #data type="application/json" { (PreEscaped(data)) }
                script { (PreEscaped(LIBRARY)) }
                script type="module" { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}
