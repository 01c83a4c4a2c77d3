//! What the predictions ask for on each of a symbol's bars.

use std::ops::Range;

use anyhow::{Context as _, Result, ensure};

use super::listing::{Listing, as_of, lacks_opens};
use super::settings::{Backtest, Fill, Positions};
use crate::nodes::Inputs;
use crate::table::time::DAY;
use crate::table::{Buffer, Clock, Column, FOLD, Findings, Forecast, Frame, Index, Role, Time};
use crate::trading::strategy::LONGEST_CLOSURE;

/// The bar at whose close an account starts.
#[derive(Clone, Copy)]
pub enum Opening {
    FirstPrediction,
    FirstRow,
}

/// The values are for the bars of `listing`, which start at the [`Opening`].
pub struct Opinion {
    pub symbol: String,
    /// Every bar from the first row of the predictions to their last.
    pub index: Index,
    /// For each row of `index`.
    pub fold: Option<Column>,
    pub listing: Listing,
    /// All closes up to the last bar.
    pub history: Buffer<f64>,
    /// Missing outside the universe.
    pub score: Buffer<f64>,
    /// Also missing where the model is not confident enough.
    pub trusted_score: Buffer<f64>,
    pub sides: Vec<i8>,
    /// The side that the filter lets an account enter.
    pub filter: Option<Vec<i8>>,
}

impl Backtest {
    pub(super) fn opinion(
        &self,
        predictions: &Frame,
        inputs: &Inputs,
        opening: Opening,
        findings: &mut Findings,
    ) -> Result<Opinion> {
        let symbol = &predictions.symbol;
        let bars = inputs.port("prices").get(symbol);
        let bars = bars.with_context(|| format!("there are no prices for {symbol}"))?;
        let rows = rows_spanned(&bars.index, &predictions.index);
        let index = bars.index.slice(rows.clone());
        let mut predictions = on_rows(predictions, &index);
        let fold = predictions.internal(FOLD).cloned();
        if index.delay_stated {
            predictions = gathered(&predictions, &index, &arrived(&bars.index, rows.clone()));
        }
        let scores = self.forecast(&predictions)?.score;
        let lead = match opening {
            Opening::FirstPrediction => scores.iter().take_while(|score| score.is_nan()).count(),
            Opening::FirstRow => 0,
        };
        let forecast = self.forecast(&predictions.slice(lead..index.len()))?;

        let listing = Listing::new(bars, rows.start + lead..rows.end)?;
        ensure!(
            self.fill == Fill::Close || !lacks_opens(bars),
            "{symbol} has no opening prices to fill at; set `fill: close`"
        );
        let unpredicted = forecast.score.iter().filter(|score| score.is_nan());
        findings.count(
            unpredicted.count(),
            "{n} bars have no prediction; a decision on such a bar is to hold nothing",
        );
        if lead == index.len() {
            findings.warn("there is no prediction to trade");
        }
        let score = match &listing.index.member {
            Some(member) => kept(&forecast.score, |row| member[row] != 0),
            None => forecast.score.clone(),
        };
        let trusted_score = self.trusted(&score, &forecast)?;
        let filter = inputs.optional("filter").map(|filter| {
            self.filter_sides(filter.serving(symbol), symbol, &listing.index, findings)
        });
        Ok(Opinion {
            symbol: symbol.clone(),
            history: bars.values("close")?.slice(0..rows.end),
            sides: self.sides(&trusted_score, &forecast),
            filter: filter.transpose()?,
            index,
            fold,
            listing,
            score,
            trusted_score,
        })
    }

    fn forecast(&self, predictions: &Frame) -> Result<Forecast> {
        self.traded(&Forecast::all(predictions)).cloned()
    }

    fn trusted(&self, score: &Buffer<f64>, forecast: &Forecast) -> Result<Buffer<f64>> {
        let Some(least) = self.min_confidence else {
            return Ok(score.clone());
        };
        let classes = &forecast.probabilities;
        ensure!(
            !classes.is_empty(),
            "`min_confidence` needs a classifier's probabilities; for a regressor, set `threshold`"
        );
        Ok(kept(score, |row| classes.iter().any(|p| p[row] >= least)))
    }

    fn sides(&self, score: &[f64], forecast: &Forecast) -> Vec<i8> {
        let shorts = i8::from(self.positions == Positions::LongShort);
        let side = |&score: &f64| {
            i8::from(score >= self.threshold) - shorts * i8::from(score < self.threshold)
        };
        let mut sides: Vec<i8> = score.iter().map(side).collect();
        if let Role::Class(classes) = &forecast.role {
            for flat in (0..classes.len()).filter(|&class| classes[class].side == 0) {
                for (side, &class) in sides.iter_mut().zip(forecast.prediction.iter()) {
                    *side *= i8::from(class != flat as f64);
                }
            }
        }
        sides
    }

    /// The side of the filter's latest prediction that is known at each bar's close.
    fn filter_sides(
        &self,
        filter: Option<&Frame>,
        symbol: &str,
        bars: &Index,
        findings: &mut Findings,
    ) -> Result<Vec<i8>> {
        let mut sides = vec![None; bars.len()];
        if let Some(filter) = filter {
            let forecast = match &Forecast::all(filter)[..] {
                [only] => only.clone(),
                _ => self.forecast(filter).context("in `filter`")?,
            };
            let Index { known, .. } = &filter.index;
            // A bare date cannot order two markets' closes.
            let dated = filter.index.clock == Clock::Date && !filter.index.delay_stated;
            let late = Time::from(dated && filter.symbol != symbol);
            let latest = as_of(bars.known.iter().map(|known| known - late), known);
            for ((side, row), now) in sides.iter_mut().zip(latest).zip(bars.known.iter()) {
                let fresh = |&row: &usize| {
                    let interval = known[row] - known[row.saturating_sub(1)];
                    now - known[row] <= interval + LONGEST_CLOSURE
                };
                *side = row.filter(fresh).and_then(|row| side_at(&forecast, row));
            }
        }
        findings.count(
            sides.iter().filter(|side| side.is_none()).count(),
            "`filter` has no prediction on {n} bars, so nothing is entered there; \
             `start: first_test` leaves out the bars before a model's first",
        );
        Ok(sides.into_iter().map(|side| side.unwrap_or(0)).collect())
    }
}

fn side_at(forecast: &Forecast, row: usize) -> Option<i8> {
    let predicted = Some(forecast.prediction[row]).filter(|value| !value.is_nan())?;
    Some(match &forecast.role {
        Role::Class(classes) => classes.get(predicted as usize)?.side,
        _ => forecast.score[row].partial_cmp(&0.0)? as i8,
    })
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

fn on_rows(frame: &Frame, index: &Index) -> Frame {
    if frame.index.time == index.time {
        return frame.clone();
    }
    gathered(frame, index, &index.matches(&frame.index))
}

fn gathered(frame: &Frame, index: &Index, rows: &[Option<usize>]) -> Frame {
    let columns = frame.columns.iter().map(|column| column.gather(rows));
    Frame::new(frame.symbol.clone(), index.clone(), columns.collect())
}

/// For each of `rows`, the latest of them that has become known by the time that bar ends. A bar
/// is taken to last as long as the shortest interval so far, which no later bar can change.
fn arrived(bars: &Index, rows: Range<usize>) -> Vec<Option<usize>> {
    let mut length = None;
    let ends = (0..rows.end).map(|row| {
        if row > 0 {
            let interval = bars.time[row] - bars.time[row - 1];
            length = Some(interval.min(length.unwrap_or(interval)));
        }
        let first = if bars.clock == Clock::Date { DAY } else { 0 };
        bars.time[row] + length.unwrap_or(first)
    });
    let latest = as_of(ends.skip(rows.start), &bars.known[rows]).enumerate();
    let no_later = |(row, latest): (usize, Option<usize>)| Some(latest?.min(row));
    latest.map(no_later).collect()
}
