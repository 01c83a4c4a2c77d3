//! What the page holds about each configuration. Whatever several share is held once, and the
//! bulky parts are rationed, best first, so that the file stays small.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use maud::{Markup, PreEscaped, html};
use serde::Serialize;
use serde_json::Value;

use super::breakdowns::{self, Breakdown};
use super::curves::Drawn;
use super::{cards, diagram, sweeps};
use crate::report::comparison::{Comparison, LeaderboardRow, headlines};
use crate::report::factors::{self, Studied};
use crate::report::scores::BASELINES;
use crate::report::text;
use crate::table::{Curve, FactorStudy, Figure, FoldOutcome};

/// Numbers in scores by fold and symbol, and rows in tables of folds, after which no more are added.
const BREAKDOWN_BUDGET: usize = 200_000;
const FOLD_BUDGET: usize = 20_000;

/// The stretches that a curve is thinned to. The leaders keep 25 years of daily bars whole, and the
/// others get a share of the budget.
const LEADER_BUCKETS: usize = 2100;
const FINE_BUCKETS: usize = 600;
const COARSE_BUCKETS: usize = 40;
const BUCKET_BUDGET: usize = 40_000;
const LEADERS: usize = 5;
/// So many of the best rows show their nodes' figures. Others show those that they share with them.
const WITH_FIGURES: usize = 12;

#[derive(Default)]
pub struct Details<'a> {
    /// Pieces of markup, which the script copies into the page.
    pub parts: IndexSet<String>,
    pub data: Data<'a>,
    benchmarks: Vec<(&'a Curve, usize)>,
    fold_tables: HashMap<*const Vec<FoldOutcome>, usize>,
    breakdown_numbers: usize,
    fold_rows: usize,
}

/// What the scripts know as `data`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data<'a> {
    shares: &'static [&'static str],
    baselines: &'static [(&'static str, &'static str)],
    headlines: Vec<&'static str>,
    ranked_by: Option<&'static str>,
    rows: Vec<Described<'a>>,
    curves: Vec<Drawn>,
    folds: Vec<Value>,
    pub figures: Vec<&'a Arc<Vec<Figure>>>,
    pub sweeps: Vec<Figure>,
    pub studies: Vec<Study<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Study<'a> {
    node: &'a str,
    study: &'a FactorStudy,
    mark: Option<&'static str>,
    price_levels: Vec<&'a str>,
}

/// Its numbers are positions in the lists of [`Data`] and in [`Details::parts`].
#[derive(Serialize)]
struct Described<'a> {
    label: &'a str,
    /// By the id of the element that they fill.
    parts: IndexMap<&'static str, Vec<usize>>,
    curve: Option<usize>,
    benchmark: Option<usize>,
    held: String,
    breakdowns: Option<Vec<Breakdown<'a>>>,
    folds: Option<usize>,
    figures: Vec<Gallery<'a>>,
    studies: Vec<usize>,
}

#[derive(Serialize)]
struct Gallery<'a> {
    node: &'a str,
    figures: usize,
}

impl<'a> Details<'a> {
    pub fn new(comparison: &'a Comparison, rows: &'a [LeaderboardRow]) -> Self {
        let data = Data {
            shares: text::SHARES,
            baselines: &BASELINES,
            headlines: headlines(&comparison.rows),
            ranked_by: comparison.ranked_by,
            sweeps: sweeps::figures(comparison),
            ..Default::default()
        };
        let mut details = Self {
            data,
            ..Default::default()
        };
        let rationed = (BUCKET_BUDGET / rows.len().max(1)).clamp(COARSE_BUCKETS, FINE_BUCKETS);
        for (rank, row) in rows.iter().enumerate() {
            let buckets = if rank < LEADERS {
                LEADER_BUCKETS
            } else {
                rationed
            };
            let activity = &comparison.runs[row.run].outcome.activity;
            let scores = row
                .scored_nodes()
                .rev()
                .map(|(name, node)| cards::scores(row, name, node));
            let parts = [
                (
                    "scores",
                    details.intern(scores.chain(cards::luck(row)).collect()),
                ),
                (
                    "graph",
                    details.intern(vec![diagram::draw(row.configuration, activity)]),
                ),
                (
                    "parameters",
                    details.intern(cards::parameters(row.configuration)),
                ),
            ];
            let described = Described {
                label: &row.label,
                parts: parts.into(),
                curve: row
                    .curve
                    .as_ref()
                    .map(|curve| details.curve(curve, &curve.equity, buckets)),
                benchmark: row
                    .curve
                    .as_ref()
                    .map(|curve| details.benchmark(curve, buckets)),
                held: row.benchmark_name(),
                breakdowns: details.breakdowns(row),
                folds: details.folds(&row.configuration.folds),
                figures: details.galleries(row, rank < WITH_FIGURES),
                studies: details.studies(row),
            };
            details.data.rows.push(described);
        }
        details
    }

    /// The best row's parts for one element, so that its scores show without scripts.
    pub fn first(&self, slot: &str) -> Markup {
        let parts = self
            .data
            .rows
            .iter()
            .take(1)
            .flat_map(|row| &row.parts[slot]);
        html! { @for &part in parts { (PreEscaped(&self.parts[part])) } }
    }

    fn intern(&mut self, parts: Vec<Markup>) -> Vec<usize> {
        parts
            .into_iter()
            .map(|part| self.parts.insert_full(part.0).0)
            .collect()
    }

    fn curve(&mut self, curve: &Curve, equity: &[f64], buckets: usize) -> usize {
        self.data
            .curves
            .push(Drawn::new(curve.clock, &curve.time, equity, buckets));
        self.data.curves.len() - 1
    }

    fn benchmark(&mut self, curve: &'a Curve, buckets: usize) -> usize {
        // Curves cut from different starts differ by rounding. Unlike ones differ most at the end.
        let is_same = |other: &Curve| {
            let mut pairs = other.benchmark.iter().zip(curve.benchmark.iter()).rev();
            pairs.all(|(a, b)| (a - b).abs() <= 1e-9 * a.abs()) && other.time == curve.time
        };
        if let Some(&(_, drawn)) = self.benchmarks.iter().find(|(other, _)| is_same(other)) {
            return drawn;
        }
        let drawn = self.curve(curve, &curve.benchmark, buckets);
        self.benchmarks.push((curve, drawn));
        drawn
    }

    fn breakdowns(&mut self, row: &'a LeaderboardRow) -> Option<Vec<Breakdown<'a>>> {
        if self.breakdown_numbers > BREAKDOWN_BUDGET {
            return None;
        }
        let all = breakdowns::all(row);
        self.breakdown_numbers += all.iter().map(Breakdown::numbers).sum::<usize>();
        Some(all)
    }

    fn folds(&mut self, folds: &Arc<Vec<FoldOutcome>>) -> Option<usize> {
        let known = self.fold_tables.get(&Arc::as_ptr(folds)).copied();
        if known.is_some() || folds.is_empty() || self.fold_rows > FOLD_BUDGET {
            return known;
        }
        self.fold_rows += folds.len();
        self.fold_tables
            .insert(Arc::as_ptr(folds), self.data.folds.len());
        self.data.folds.push(breakdowns::fold_table(folds));
        Some(self.data.folds.len() - 1)
    }

    fn studies(&mut self, row: &'a LeaderboardRow) -> Vec<usize> {
        let held = &mut self.data.studies;
        let position = |studied: Studied<'a>| {
            let is_same = |other: &Study| {
                std::ptr::eq(other.study, studied.study) && other.node == studied.name
            };
            held.iter().position(is_same).unwrap_or_else(|| {
                held.push(Study {
                    node: studied.name,
                    study: studied.study,
                    mark: studied.standing.mark(),
                    price_levels: studied.price_levels(),
                });
                held.len() - 1
            })
        };
        Studied::all(row.configuration).map(position).collect()
    }

    fn galleries(&mut self, row: &'a LeaderboardRow, may_add: bool) -> Vec<Gallery<'a>> {
        let mut galleries = Vec::new();
        for (name, node) in row.nodes() {
            if node.figures.is_empty() || factors::is_study(node) {
                continue;
            }
            let held = &mut self.data.figures;
            let known = held
                .iter()
                .position(|other| Arc::ptr_eq(other, &node.figures));
            let added = || {
                held.push(&node.figures);
                held.len() - 1
            };
            let figures = known.or_else(|| may_add.then(added));
            galleries.extend(figures.map(|figures| Gallery {
                node: name,
                figures,
            }));
        }
        galleries
    }
}
