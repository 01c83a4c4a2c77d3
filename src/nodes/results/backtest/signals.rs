//! What the predictions ask for on each of a symbol's bars.

use std::ops::Range;

use anyhow::{Context as _, Result, bail, ensure};

use super::limits::Limits;
use super::listing::Listing;
use super::phases::Phases;
use super::settings::{Backtest, Positions, Weights};
use crate::nodes::Inputs;
use crate::table::time::DAY;
use crate::table::{Buffer, Clock, FOLD, Findings, Forecast, Frame, Index, REBALANCES, Role, Time};

/// With this many scores, it is no accident if all are on one side of the threshold.
const MANY_SCORES: usize = 100;
/// A score of a greater size is no weight.
const LARGEST_WEIGHT: f64 = 100.0;

/// The bar at whose close an account starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Opening {
    FirstPrediction,
    FirstRow,
}

/// The values are for the bars of `listing`, which start at the [`Opening`].
pub struct Signals {
    pub symbol: String,
    /// Every bar from the first row of the predictions to their last.
    pub index: Index,
    pub listing: Listing,
    pub fold: Option<Buffer<f64>>,
    /// Missing outside the universe.
    pub score: Buffer<f64>,
    /// Also missing where the prediction is flat, or not confident enough.
    pub candidate_score: Buffer<f64>,
    pub sides: Vec<i8>,
    /// Its scores only say long or short.
    pub is_rule: bool,
    /// The side that the filter lets an account enter.
    pub filter: Option<Vec<i8>>,
    /// If its scores are weights that are decided now and then, the bars on which they are new.
    pub decisions: Option<Vec<bool>>,
    pub limits: Limits,
}

impl Backtest {
    pub(super) fn signals(
        &self,
        predictions: &Frame,
        inputs: &Inputs,
        phases: &Phases,
        opening: Opening,
        findings: &mut Findings,
    ) -> Result<Signals> {
        let symbol = &predictions.symbol;
        let bars = inputs.port("prices").get(symbol);
        let bars = bars.with_context(|| format!("there are no prices for {symbol}"))?;
        let rows = rows_spanned(&bars.index, &predictions.index);
        let index = bars.index.slice(rows.clone());
        let predictions = predictions.on_rows(&index);
        let fold = predictions
            .internal(FOLD)
            .map(|fold| fold.values.double().clone());
        let arrivals = index
            .delay_stated
            .then(|| arrivals(&bars.index, rows.clone()));
        let as_known = |frame: Frame| match &arrivals {
            Some(arrivals) => frame.gather(&index, arrivals),
            None => frame,
        };
        let decisions = self.decisions(&predictions, arrivals.as_deref());
        let predictions = as_known(predictions);
        let scores = self.traded(&Forecast::all(&predictions))?.score.clone();
        let lead = match opening {
            Opening::FirstPrediction => scores.iter().take_while(|score| score.is_nan()).count(),
            Opening::FirstRow => 0,
        };
        let traded = lead..index.len();
        let forecasts = Forecast::all(&predictions.slice(traded.clone()));
        let forecast = self.traded(&forecasts)?;
        let listing = Listing::new(bars, rows.start + lead..rows.end, self.slippage())?;
        findings.count(
            forecast.score.iter().filter(|score| score.is_nan()).count(),
            "{n} bars have no prediction; a decision on such a bar is to hold nothing",
        );
        findings.count(
            listing.untraded(),
            "{n} bars have no volume, so nothing fills on them",
        );

        let score = match &listing.index.member {
            Some(member) => kept(&forecast.score, |row| member[row] != 0),
            None => forecast.score.clone(),
        };
        let is_rule = is_rule(forecast);
        if opening == Opening::FirstPrediction {
            phases
                .latest()
                .check_forecast(forecast, is_rule, findings)?;
        }
        if self.positions == Positions::Weights {
            self.check_weights(symbol, &listing.index, &score)?;
        }
        // A rule has no doubts, so `min_confidence` is then the filter's.
        let is_doubted = self.filter.is_none() || is_graded(forecast);
        let candidate_score = Buffer::from(phases.splice(&listing.index, |settings, rows| {
            let least = settings.min_confidence.filter(|_| is_doubted);
            candidates(forecast, &score, least, rows)
        }));
        let sides = phases.splice(&listing.index, |settings, rows| {
            let scores = candidate_score[rows].iter();
            scores.map(|&score| settings.side(score)).collect()
        });
        let filter = inputs.optional("filter").map(|filter| {
            let joined = filter.serving(symbol).map(|filter| {
                match super::filter::join(
                    "filter",
                    filter,
                    bars,
                    rows.clone(),
                    inputs.same_source("filter"),
                )? {
                    (joined, true) => anyhow::Ok(as_known(joined)),
                    (joined, false) => Ok(joined),
                }
            });
            let joined = joined
                .transpose()?
                .map(|joined| joined.slice(traded.clone()));
            let least = phases.splice(&listing.index, |settings, rows| {
                vec![settings.min_confidence.filter(|_| !is_doubted); rows.len()]
            });
            self.filter_sides(joined.as_ref(), &least, findings)
        });
        let filter = filter.transpose()?;
        // A formula's value is known when its bar is.
        let known_rows = arrivals.as_ref().map(|arrivals| {
            let among_bars = |row: &Option<usize>| row.map(|row| rows.start + row);
            Vec::from_iter(arrivals[lead..].iter().map(among_bars))
        });
        let limits = self.limits(
            bars,
            &listing,
            inputs,
            phases,
            known_rows.as_deref(),
            findings,
        )?;
        Ok(Signals {
            symbol: symbol.clone(),
            sides,
            is_rule,
            filter,
            decisions: decisions.map(|mut all| all.split_off(lead)),
            limits,
            fold: fold.map(|fold| fold.slice(traded)),
            index,
            listing,
            score,
            candidate_score,
        })
    }

    /// For each row, whether weights that were decided anew have become known since the last.
    fn decisions(
        &self,
        predictions: &Frame,
        arrivals: Option<&[Option<usize>]>,
    ) -> Option<Vec<bool>> {
        let follows = self.positions == Positions::Weights && self.rebalance.is_none();
        let marks = &predictions.internal(REBALANCES).filter(|_| follows)?.values;
        let mut seen = 0;
        let is_new = |row: usize| {
            let latest = arrivals.map_or(Some(row), |arrivals| arrivals[row]);
            let known = latest.map_or(seen, |latest| seen.max(latest + 1));
            marks[std::mem::replace(&mut seen, known)..known].contains(&1.0)
        };
        Some((0..predictions.len()).map(is_new).collect())
    }

    fn check_weights(&self, symbol: &str, index: &Index, scores: &[f64]) -> Result<()> {
        match scores.iter().position(|score| score.abs() > LARGEST_WEIGHT) {
            Some(row) => bail!(
                "`{}` gives {symbol} a weight of {:.0} on {}, and a weight is a share of the equity, \
                 at most {LARGEST_WEIGHT} times it; bound the score, as in `clip(score, -1, 1)`",
                self.input,
                scores[row],
                index.format(row)
            ),
            None => Ok(()),
        }
    }

    /// Refuses the parameters that can have no effect on such a forecast.
    fn check_forecast(
        &self,
        forecast: &Forecast,
        is_rule: bool,
        findings: &mut Findings,
    ) -> Result<()> {
        let input = &self.input;
        ensure!(
            self.min_confidence.is_none() || self.filter.is_some() || is_graded(forecast),
            "`min_confidence` has no effect: it needs a classifier's probabilities, and `{input}` has none"
        );
        if is_rule {
            let effect = format!("has no effect on `{input}`, whose scores are only 1, 0 and -1");
            ensure!(self.weights != Weights::Score, "`weights: score` {effect}");
            ensure!(self.threshold == 0.0, "`threshold` {effect}");
            if self.positions == Positions::LongFlat {
                findings.count(
                    forecast.score.iter().filter(|&&score| score < 0.0).count(),
                    "the rule is short on {n} bars, which `positions: long_flat` leaves flat; set `long_short` to trade them",
                );
            }
        }
        let scores = forecast.score.iter().filter(|score| !score.is_nan());
        let is_unjudged = self.shares_account() || self.threshold != 0.0 || is_rule;
        if is_unjudged
            || scores.clone().any(|&score| score < 0.0)
            || scores.clone().count() < MANY_SCORES
        {
            return Ok(());
        }
        let has = |range: Range<f64>| scores.clone().any(|score| range.contains(score));
        let above_one = 1.0 + f64::EPSILON;
        if !is_graded(forecast)
            && has(f64::MIN_POSITIVE..0.5)
            && has(0.5..1.0)
            && !has(above_one..f64::MAX)
        {
            bail!(
                "every score of `{input}` lies between 0 and 1, so this would be buy and hold; \
                 for a probability or a rank, set `threshold: 0.5`"
            );
        }
        findings.count(
            usize::from(scores.clone().all(|&score| score > 0.0)),
            "for {n} symbols every score is above `threshold`, so they are just bought and held",
        );
        Ok(())
    }

    fn side(&self, score: f64) -> i8 {
        let shorts = i8::from(self.positions == Positions::LongShort);
        let buys = score >= self.threshold && (score != 0.0 || self.threshold != 0.0);
        i8::from(buys) - shorts * i8::from(score < self.threshold)
    }
}

/// Whether it only ever says long, short or flat. Unlike a model, a rule has no baseline.
fn is_rule(forecast: &Forecast) -> bool {
    let has_flat =
        matches!(&forecast.role, Role::Class(classes) if classes.iter().any(|c| c.side == 0));
    let scores = || forecast.score.iter().filter(|score| !score.is_nan());
    has_flat
        && forecast.baseline.is_none()
        && scores().next().is_some()
        && scores().all(|score| score * score == score.abs())
}

/// Whether it has probabilities that can be more or less sure.
pub(super) fn is_graded(forecast: &Forecast) -> bool {
    !forecast.probabilities.is_empty() && !is_rule(forecast)
}

pub(super) fn is_confident(forecast: &Forecast, row: usize, least: Option<f64>) -> bool {
    least.is_none_or(|least| forecast.probabilities.iter().any(|p| p[row] >= least))
}

/// The `scores` of `rows`, missing where the prediction is flat or not confident enough.
fn candidates(
    forecast: &Forecast,
    scores: &[f64],
    least: Option<f64>,
    rows: Range<usize>,
) -> Vec<f64> {
    let mut candidates = scores[rows.clone()].to_vec();
    let mut leave_out = |values: &[f64], flat: f64| {
        for (score, &value) in candidates.iter_mut().zip(&values[rows.clone()]) {
            *score = if value == flat { f64::NAN } else { *score };
        }
    };
    match &forecast.role {
        Role::Class(_) if forecast.judges_calls() => leave_out(scores, 0.0),
        Role::Class(classes) => (0..classes.len())
            .filter(|&class| classes[class].side == 0)
            .for_each(|class| leave_out(&forecast.prediction, class as f64)),
        _ => {}
    }
    if least.is_some() {
        let unsure = |(_, row): &(_, usize)| !is_confident(forecast, *row, least);
        for (score, _) in candidates.iter_mut().zip(rows).filter(unsure) {
            *score = f64::NAN;
        }
    }
    candidates
}

fn kept(values: &[f64], keep: impl Fn(usize) -> bool) -> Buffer<f64> {
    let value = |(row, &value): (usize, &f64)| if keep(row) { value } else { f64::NAN };
    values.iter().enumerate().map(value).collect()
}

/// The rows of `bars` from the first stamp of `other` to its last.
fn rows_spanned(bars: &Index, other: &Index) -> Range<usize> {
    let before = |time: &Time| Some(time) < other.time.first();
    let by_end = |time: &Time| Some(time) <= other.time.last();
    bars.time.partition_point(before)..bars.time.partition_point(by_end)
}

/// For each of `rows`, the latest of them that has become known by the time that bar ends.
fn arrivals(bars: &Index, rows: Range<usize>) -> Vec<Option<usize>> {
    let latest = |(row, end): (usize, Time)| {
        let known = bars.known_by(end);
        known.min(row + 1).checked_sub(rows.start + 1)
    };
    let ends = ends(bars).enumerate().take(rows.end).skip(rows.start);
    ends.map(latest).collect()
}

/// When each bar ends, however late it becomes known. A bar is taken to last as long as the
/// shortest interval so far, which no later bar can change.
pub(super) fn ends(bars: &Index) -> impl Iterator<Item = Time> {
    let mut length = None;
    (0..bars.len()).map(move |row| {
        if row > 0 {
            let interval = bars.time[row] - bars.time[row - 1];
            length = Some(interval.min(length.unwrap_or(interval)));
        }
        let first = if bars.clock == Clock::Date { DAY } else { 0 };
        bars.time[row] + length.unwrap_or(first)
    })
}
