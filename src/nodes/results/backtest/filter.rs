//! The parameter `filter`: other predictions, put on the traded bars as they became known.

use std::ops::Range;

use anyhow::{Context as _, Result, ensure};

use super::Backtest;
use super::signals::{is_confident, is_graded};
use crate::table::{Clock, Findings, Forecast, Frame, clock};

/// What a `port` reads, on `rows` of `bars`, and whether it is of those very bars.
pub fn join(
    port: &str,
    filter: &Frame,
    bars: &Frame,
    rows: Range<usize>,
    same_source: bool,
) -> Result<(Frame, bool)> {
    let (own, other) = (&bars.index, &filter.index);
    let index = own.slice(rows.clone());
    let same_symbol = filter.symbol == bars.symbol;
    let start = own
        .time
        .partition_point(|time| Some(time) < other.time.first());
    let shared = other.len().min(own.len() - start);
    let (here, there) = (own.slice(start..start + shared), other.slice(0..shared));
    if same_symbol
        && other.clock == own.clock
        && here.time == there.time
        && here.known == there.known
    {
        return Ok((filter.on_rows(&index), true));
    }
    // One symbol's dates are its sessions, whichever file they come from. Times of day may not be.
    let same_source = same_symbol && (same_source || [own.clock, other.clock] == [Clock::Date; 2]);
    let latest = clock::as_of(own, other, port, same_source)?;
    Ok((filter.gather(&index, &latest[rows]), false))
}

impl Backtest {
    /// The side that may be entered on each row of a joined filter, given that row's least confidence.
    pub(super) fn filter_sides(
        &self,
        filter: Option<&Frame>,
        min_confidence: &[Option<f64>],
        findings: &mut Findings,
    ) -> Result<Vec<i8>> {
        let mut sides = vec![None; min_confidence.len()];
        if let Some(forecasts) = filter.map(Forecast::all) {
            let forecast = match &forecasts[..] {
                [only] => only,
                several => self.traded(several).context("in `filter`")?,
            };
            ensure!(
                min_confidence.iter().all(Option::is_none) || is_graded(forecast),
                "`min_confidence` has no effect: it needs a classifier's probabilities, in `input` or in `filter`"
            );
            for (row, side) in sides.iter_mut().enumerate() {
                let confident = i8::from(is_confident(forecast, row, min_confidence[row]));
                *side = forecast.side(row).map(|side| side * confident);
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
