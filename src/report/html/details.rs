//! What the page holds about each configuration. Whatever several share is held once, and the
//! bulky parts are rationed, best first, so that the file stays small.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use super::board::Board;
use super::breakdowns::{self, Breakdown};
use super::cards::{self, Card};
use super::curves::{Curves, Drawing};
use super::diagram;
use super::labels::{BENCHMARK, Measure};
use super::portfolio::Portfolio;
use super::sweeps::{self, Sweep};
use crate::report::comparison::checks::{self, Check};
use crate::report::comparison::{Comparison, LeaderboardRow, Period, Verdict, headlines};
use crate::report::factors::{self, Studied};
use crate::report::text;
use crate::table::{FactorStudy, Figure, FoldOutcome, Trading};

/// Numbers in scores by fold and symbol, rows in tables of folds, and bytes of holdings and trades,
/// after which no more are added.
const BREAKDOWN_BUDGET: usize = 200_000;
const FOLD_BUDGET: usize = 20_000;
const PORTFOLIO_BUDGET: usize = 2_000_000;

/// So many of the best configurations show their nodes' figures. Others show those that they share with them.
const WITH_FIGURES: usize = 12;

/// What the scripts know as `data`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data<'a> {
    rows: Vec<Described<'a>>,
    board: Option<Board<'a>>,
    sweeps: Vec<Sweep<'a>>,
    overfitting: Option<String>,
    period: Option<&'a Period>,
    headlines: Vec<&'static str>,
    ranked_by: Option<&'static str>,
    measures: IndexMap<String, Measure>,
    /// The words in a measure's label that give way to a row's own benchmark.
    any_benchmark: &'static str,
    #[serde(flatten)]
    curves: Curves<'a>,
    portfolios: Vec<Portfolio<'a>>,
    cards: IndexSet<Card>,
    graphs: IndexSet<String>,
    folds: Vec<Value>,
    figures: Vec<&'a Arc<Vec<Figure>>>,
    studies: Vec<Study<'a>>,
    #[serde(skip)]
    used: Used,
}

/// What has been added so far.
#[derive(Default)]
struct Used {
    fold_tables: HashMap<*const Vec<FoldOutcome>, usize>,
    portfolios: HashMap<*const Trading, usize>,
    breakdown_numbers: usize,
    fold_rows: usize,
    portfolio_bytes: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Study<'a> {
    node: &'a str,
    study: &'a FactorStudy,
    mark: Option<&'static str>,
    price_levels: Vec<&'a str>,
}

/// Its numbers are positions in the lists of [`Data`].
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Described<'a> {
    label: &'a str,
    mark: Option<&'static str>,
    verdict: Verdict,
    sentence: String,
    checks: Vec<Check>,
    tiles: Vec<[String; 3]>,
    /// It comes from a run's record, which holds no figures, holdings or trades.
    is_recorded: bool,
    has_all_figures: bool,
    drawing: Option<Drawing>,
    /// What its backtest is compared with.
    held: String,
    portfolio: Option<usize>,
    scores: Vec<usize>,
    breakdowns: Option<Vec<Breakdown<'a>>>,
    folds: Option<usize>,
    figures: Vec<Gallery<'a>>,
    studies: Vec<usize>,
    nodes: Vec<&'a String>,
    graph: usize,
    parameters: Vec<usize>,
}

#[derive(Serialize)]
struct Gallery<'a> {
    node: &'a str,
    kind: &'a str,
    figures: usize,
}

impl<'a> Data<'a> {
    pub fn new(comparison: &'a Comparison, rows: &'a [LeaderboardRow]) -> Self {
        let ranking = comparison.ranked_by.iter();
        let mut data = Self {
            board: (rows.len() > 1).then(|| Board::new(comparison, rows)),
            sweeps: sweeps::all(comparison),
            overfitting: comparison.overfitting.map(text::chance),
            period: comparison.period.as_ref(),
            headlines: headlines(&comparison.rows),
            ranked_by: comparison.ranked_by,
            measures: IndexMap::from_iter(ranking.map(|&own| (own.to_owned(), Measure::of(own)))),
            any_benchmark: BENCHMARK,
            ..Default::default()
        };
        let mut configurations = IndexSet::new();
        for (rank, row) in rows.iter().enumerate() {
            let (place, _) = configurations.insert_full(std::ptr::from_ref(row.configuration));
            let activity = &comparison.runs[row.run].outcome.activity;
            let nodes = IndexMap::from_iter(row.nodes());
            let draw = |curve| data.curves.draw(curve, rank, rows.len());
            let described = Described {
                drawing: row.curve.as_ref().map(draw),
                label: &row.label,
                mark: row.standing.mark(),
                verdict: row.verdict(),
                sentence: checks::sentence(row, &comparison.trials),
                checks: checks::all(row, &comparison.trials),
                tiles: cards::tiles(row),
                is_recorded: activity.is_empty(),
                has_all_figures: place < WITH_FIGURES,
                held: row.benchmark_name(),
                portfolio: data.portfolio(row),
                scores: intern(&mut data.cards, cards::scores(row)),
                breakdowns: data.breakdowns(row),
                folds: data.folds(&row.configuration.folds),
                figures: data.galleries(row, place < WITH_FIGURES),
                studies: data.studies(row),
                graph: data.graphs.insert_full(diagram::draw(&nodes, activity).0).0,
                parameters: intern(&mut data.cards, cards::parameters(row)),
                nodes: nodes.into_keys().collect(),
            };
            data.rows.push(described);
        }
        data
    }

    fn portfolio(&mut self, row: &'a LeaderboardRow) -> Option<usize> {
        let node = &row.configuration.nodes[row.backtest?];
        let (trading, used) = (node.trading.as_ref()?, &mut self.used);
        let known = used.portfolios.get(&Arc::as_ptr(trading)).copied();
        if known.is_some() || used.portfolio_bytes > PORTFOLIO_BUDGET {
            return known;
        }
        let (curve, timelines) = (node.curve.as_ref()?, &mut self.curves.timelines);
        let portfolio = Portfolio::new(trading, curve, row.metric("trades"), timelines)?;
        used.portfolio_bytes += portfolio.bytes();
        (used.portfolios).insert(Arc::as_ptr(trading), self.portfolios.len());
        self.portfolios.push(portfolio);
        Some(self.portfolios.len() - 1)
    }

    fn breakdowns(&mut self, row: &'a LeaderboardRow) -> Option<Vec<Breakdown<'a>>> {
        if self.used.breakdown_numbers > BREAKDOWN_BUDGET {
            return None;
        }
        let all = breakdowns::all(row);
        self.used.breakdown_numbers += all.iter().map(Breakdown::numbers).sum::<usize>();
        for metric in all
            .iter()
            .filter(|own| !own.plain)
            .flat_map(|own| &own.metrics)
        {
            if !self.measures.contains_key(metric) {
                self.measures.insert(metric.clone(), Measure::of(metric));
            }
        }
        Some(all)
    }

    fn folds(&mut self, folds: &Arc<Vec<FoldOutcome>>) -> Option<usize> {
        let used = &mut self.used;
        let known = used.fold_tables.get(&Arc::as_ptr(folds)).copied();
        if known.is_some() || folds.is_empty() || used.fold_rows > FOLD_BUDGET {
            return known;
        }
        used.fold_rows += folds.len();
        (used.fold_tables).insert(Arc::as_ptr(folds), self.folds.len());
        self.folds.push(breakdowns::fold_table(folds));
        Some(self.folds.len() - 1)
    }

    fn studies(&mut self, row: &'a LeaderboardRow) -> Vec<usize> {
        let held = &mut self.studies;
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
        let is_own = |studied: &Studied| row.nodes().any(|(name, _)| name == studied.name);
        let studies = Studied::all(row.configuration).filter(is_own);
        studies.map(position).collect()
    }

    fn galleries(&mut self, row: &'a LeaderboardRow, may_add: bool) -> Vec<Gallery<'a>> {
        let mut galleries = Vec::new();
        for (name, node) in row.nodes().rev() {
            if node.figures.is_empty() || factors::is_study(node) {
                continue;
            }
            let held = &mut self.figures;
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
                kind: &node.kind,
                figures,
            }));
        }
        galleries
    }
}

fn intern<T: Hash + Eq>(held: &mut IndexSet<T>, items: Vec<T>) -> Vec<usize> {
    let position = |item| held.insert_full(item).0;
    items.into_iter().map(position).collect()
}
