//! Scores the log against what then happened, beside the backtest's periods of the same length.
//!
//! Both are measured alike: each bar's score and target weight against the move from the price at which
//! its decision fills to the price at which the next one does, before costs.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::Serialize;

use super::drift::{self, Drift};
use super::{Basis, Evaluated, Folds, Predictor, evaluate, unverified_warning};
use crate::engine::commands::engine::Call;
use crate::engine::{Engine, Model, Result};
use crate::nodes::results::{Fill, ends_early};
use crate::numeric::stats::{self, mean, quantile};
use crate::spec::Pipeline;
use crate::store::records::{Prediction, PredictionLog};
use crate::table::{Frame, Panel, Time};

/// The backtest's range leaves out this share of its periods on each side.
const TAIL: f64 = 0.05;
/// A range needs the backtest to be this many times as long as the log, and to have so many periods.
const LEAST_LENGTHS: usize = 2;
const LEAST_PERIODS: usize = 20;
/// Fewer symbols have no rank correlation worth the name.
const LEAST_SYMBOLS: usize = 5;

/// What [`Engine::review`] found.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    /// One for each backtest, or each model that nothing trades.
    pub reviews: Vec<Reviewed>,
    pub log: PathBuf,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reviewed {
    pub variant: String,
    pub node: String,
    /// The logged bars whose outcome is known, and the first and last of them.
    pub bars: usize,
    pub period: Option<[String; 2]>,
    /// The logged bars that still wait for theirs.
    pub pending: usize,
    /// The logged scores that the same bars no longer give, since data or fits have changed.
    pub differing: usize,
    pub measures: Vec<Measure>,
    /// The furthest first.
    pub drift: Vec<Drift>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Measure {
    /// `return`, `hit_rate` or `rank_ic`.
    pub name: &'static str,
    pub logged: f64,
    /// The 5th, 50th and 95th percentile of the backtest's periods of as many bars, before the log began.
    /// Absent if the backtest is too short.
    pub backtest: Option<[f64; 3]>,
    /// The share of those periods that did worse, with ties as half.
    pub percentile: Option<f64>,
}

/// One symbol's decision on one bar, and the move that followed.
struct Outcome {
    score: f64,
    weight: f64,
    is_member: bool,
    change: f64,
}

type Bars = BTreeMap<Time, Vec<Outcome>>;

impl Engine {
    /// Scores the log of the pipeline's configurations against the bars that have come since, and looks
    /// for features that have drifted from their training values. It logs nothing.
    pub fn review(&self, pipeline: &Pipeline) -> Result<Review> {
        let call = self.call();
        let basis = self.basis(&call, pipeline)?;
        let mut review = self.review_of(&call, &basis)?;
        let unverified = call.wait(async { Ok(basis.unverified().await) })?;
        review.warnings.extend(unverified_warning(&unverified));
        review
            .warnings
            .extend(self.count_as_seen(&call, &basis, pipeline)?);
        Ok(review)
    }

    /// The same for an exported model, and the recent rows that it was loaded with.
    pub fn review_model(&self, model: &Model) -> Result<Review> {
        let call = self.call();
        let mut review = self.review_of(&call, &self.model_basis(&call, model, Folds::All)?)?;
        review
            .warnings
            .extend(unverified_warning(&model.unverified()));
        Ok(review)
    }

    fn review_of(&self, call: &Call, basis: &Basis) -> Result<Review> {
        let log = PredictionLog::new(self.cache(), &basis.name);
        let entries = log.entries()?;
        let evaluated = call.wait(evaluate(basis, Folds::All))?;
        let mut warnings = basis.warnings.clone();
        warnings.extend(basis.runtime.collector.borrow().warnings());
        let (mut reviews, mut unused) = (Vec::new(), entries.len());
        for (predictor, rows) in basis.predictors.iter().zip(&evaluated) {
            let is_own = |entry: &&Prediction| {
                entry.configuration == predictor.configuration
                    && entry.node == predictor.step.name()
            };
            let own = Vec::from_iter(entries.iter().filter(is_own));
            let (mut reviewed, placed) = reviewed(predictor, rows, &own);
            unused = unused.saturating_sub(placed);
            let bars = reviewed.bars + reviewed.pending;
            reviewed.drift = call.wait(drift::of(&basis.runtime, predictor, bars))?;
            reviews.push(reviewed);
        }
        if unused > 0 {
            warnings.push(format!(
                "{unused} entries of the log are not scored, since they are of another configuration or of bars that the data lacks"
            ));
        }
        Ok(Review {
            reviews,
            log: log.path().to_owned(),
            warnings,
        })
    }
}

/// Also tells how many of the `entries` have a bar.
fn reviewed(predictor: &Predictor, rows: &Evaluated, entries: &[&Prediction]) -> (Reviewed, usize) {
    let mut by_symbol = HashMap::<&str, HashMap<&str, &Prediction>>::new();
    for &entry in entries {
        by_symbol
            .entry(&entry.symbol)
            .or_default()
            .insert(&entry.time, entry);
    }
    let (mut logged, mut tested, mut stamps) = (Bars::new(), Bars::new(), BTreeMap::new());
    let (mut differing, mut placed, has_ended) = (0, 0, ends_early(&rows.bars));
    for bars in &rows.bars.frames {
        let on_bars = |panel: &Panel| Some(panel.get(&bars.symbol)?.on_rows(&bars.index));
        let scores = on_bars(&rows.predictions).and_then(|frame| rows.scores(&frame));
        let weights = on_bars(&rows.accounts).and_then(|own| own.values("position").ok().cloned());
        let mut own = by_symbol.remove(&*bars.symbol).unwrap_or_default();
        for (row, change) in changes(bars, rows).into_iter().enumerate().rev() {
            let [score, weight] =
                [&scores, &weights].map(|all| all.as_ref().map_or(f64::NAN, |all| all[row]));
            let (time, is_member) = (bars.index.time[row], bars.index.is_member(row));
            let add = |all: &mut Bars, score: f64, weight: f64| {
                if change.is_finite() && !(score.is_nan() && weight.is_nan()) {
                    all.entry(time).or_default().push(Outcome {
                        score,
                        weight,
                        is_member,
                        change,
                    });
                }
            };
            add(&mut tested, score, weight);
            let stamp = (!own.is_empty()).then(|| bars.index.format(row));
            if let Some(entry) = stamp.and_then(|stamp| own.remove(&*stamp)) {
                placed += 1;
                // The last word on a symbol that had ended is no part of the period.
                if row + 1 == bars.len() && has_ended(bars) {
                    continue;
                }
                let [said, aimed] =
                    [entry.score, entry.target_weight].map(|own| own.unwrap_or(f64::NAN));
                add(&mut logged, said, aimed);
                differing += usize::from((said - score).abs() > 1e-6);
                stamps.insert(time, &entry.time);
            }
        }
    }
    if let Some(first) = stamps.keys().next() {
        tested.split_off(first);
    }
    let shares_account = rows
        .backtest
        .as_ref()
        .is_some_and(|own| own.shares_account());
    let compounded = |returns: &[f64]| returns.iter().map(|own| 1.0 + own).product::<f64>() - 1.0;
    let measures = [
        measure(
            "return",
            &logged,
            &tested,
            |bar| earned(bar, shares_account),
            compounded,
        ),
        measure("hit_rate", &logged, &tested, hit_rate, mean),
        measure("rank_ic", &logged, &tested, rank_ic, mean),
    ];
    let ends = logged.keys().next().zip(logged.keys().next_back());
    let reviewed = Reviewed {
        variant: predictor.variant.clone(),
        node: predictor.step.name().to_owned(),
        bars: logged.len(),
        period: ends.map(|(first, last)| [first, last].map(|time| stamps[time].clone())),
        pending: stamps.len() - logged.len(),
        differing,
        measures: measures.into_iter().flatten().collect(),
        drift: Vec::new(),
    };
    (reviewed, placed)
}

/// For each bar, the move that a decision on it is exposed to.
fn changes(bars: &Frame, rows: &Evaluated) -> Vec<f64> {
    let fill = rows.backtest.as_ref().map_or(Fill::Close, |own| own.fill);
    let [open, close] =
        ["open", "close"].map(|name| bars.get(name).map_or(&[][..], |own| &own.values));
    let price = |row: usize| {
        let open = open
            .get(row)
            .filter(|own| fill == Fill::NextOpen && !own.is_nan());
        open.or(close.get(row)).copied().unwrap_or(f64::NAN)
    };
    let first = usize::from(fill != Fill::Close);
    let change = |row: usize| (price(row + 1) - price(row)) / price(row).abs();
    (first..first + bars.len()).map(change).collect()
}

/// Accounts of one symbol each have equal parts.
fn earned(bar: &[Outcome], shares_account: bool) -> f64 {
    let funded = bar.iter().filter(|own| own.is_member || own.weight != 0.0);
    let returns = stats::present(funded.map(|own| own.weight * own.change));
    mean(&returns)
        * if shares_account {
            returns.len() as f64
        } else {
            1.0
        }
}

fn scored(bar: &[Outcome]) -> impl Iterator<Item = &Outcome> {
    bar.iter()
        .filter(|own| own.is_member && !own.score.is_nan())
}

fn hit_rate(bar: &[Outcome]) -> f64 {
    let calls = scored(bar)
        .map(|own| own.score * own.change)
        .filter(|&own| own != 0.0);
    mean(&Vec::from_iter(calls.map(|own| f64::from(own > 0.0))))
}

fn rank_ic(bar: &[Outcome]) -> f64 {
    let (scores, changes): (Vec<_>, Vec<_>) =
        scored(bar).map(|own| (own.score, own.change)).unzip();
    match scores.len() < LEAST_SYMBOLS {
        true => f64::NAN,
        false => stats::rank_correlation(&scores, &changes),
    }
}

fn measure(
    name: &'static str,
    logged: &Bars,
    tested: &Bars,
    of_bar: impl Fn(&[Outcome]) -> f64,
    of_period: impl Fn(&[f64]) -> f64,
) -> Option<Measure> {
    let [logged, tested] =
        [logged, tested].map(|all| stats::present(all.values().map(|bar| of_bar(bar))));
    let (length, logged) = (
        logged.len(),
        (!logged.is_empty()).then(|| of_period(&logged))?,
    );
    let mut periods = Vec::from_iter(tested.windows(length).map(of_period));
    let has_range = tested.len() >= LEAST_LENGTHS * length && periods.len() >= LEAST_PERIODS;
    let worse = periods
        .iter()
        .map(|&own| (f64::from(own < logged) + f64::from(own <= logged)) / 2.0);
    Some(Measure {
        name,
        logged,
        percentile: has_range.then(|| mean(&Vec::from_iter(worse))),
        backtest: has_range
            .then(|| [TAIL, 0.5, 1.0 - TAIL].map(|share| quantile(&mut periods, share))),
    })
}
