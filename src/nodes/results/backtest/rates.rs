//! The parameters `risk_free` and `funding`: rates from a table, put on an account's bars.

use anyhow::{Context as _, Result, bail, ensure};

use super::Backtest;
use super::settings::RiskFree;
use super::signals::ends;
use crate::nodes::Inputs;
use crate::table::time::DAY;
use crate::table::{Clock, Findings, Frame, Index, clock};

impl Backtest {
    /// The yearly rate that is known at each stamp, if there is a `risk_free`.
    pub(super) fn risk_free_rates(
        &self,
        timeline: &Index,
        inputs: &Inputs,
        findings: &mut Findings,
    ) -> Result<Option<Vec<f64>>> {
        let table = match &self.risk_free {
            None => return Ok(None),
            Some(RiskFree::Rate(rate)) => return Ok(Some(vec![*rate; timeline.len()])),
            Some(RiskFree::Table(_)) => match &inputs.port("risk_free").frames[..] {
                [only] => only,
                several => bail!(
                    "`risk_free` must be one series, but it has {} symbols",
                    several.len()
                ),
            },
        };
        let rates = rates("risk_free", table, "0.03 is 3% a year")?;
        // A holiday's empty cell leaves the rate as it was.
        let stated = Vec::from_iter((0..table.len()).filter(|&row| !rates[row].is_nan()));
        let rows = clock::as_of(timeline, &table.index.take(&stated), "risk_free", false)?;
        ensure!(
            rows.len() < 2 || rows.iter().any(Option::is_some),
            "`risk_free` has no rate from {} to {}",
            timeline.format(0),
            timeline.format(timeline.len() - 1)
        );
        findings.count(
            rows.iter().skip(1).filter(|row| row.is_none()).count(),
            "`risk_free` does not cover {n} bars; they take the last rate, or 0 before the first",
        );
        let mut latest = 0.0;
        let rate = |row: Option<usize>| {
            latest = row.map_or(latest, |row| rates[stated[row]]);
            latest
        };
        Ok(Some(rows.into_iter().map(rate).collect()))
    }

    /// For each of a symbol's `bars`, the sum of the funding rates that fell due since the last
    /// ended. A row that has only a date falls due when that day ends.
    pub(super) fn funding(
        &self,
        symbol: &str,
        bars: &Index,
        inputs: &Inputs,
        findings: &mut Findings,
    ) -> Result<Option<Vec<f64>>> {
        let Some(tables) = inputs.optional("funding") else {
            return Ok(None);
        };
        // One traded symbol's rates are not the others'.
        let is_for_it =
            |table: &&Frame| table.symbol == symbol || inputs.input().get(&table.symbol).is_none();
        let Some(table) = tables.serving(symbol).filter(is_for_it) else {
            findings.about(
                symbol,
                1,
                "`funding` has no rates for {n} symbols, which pay none",
            );
            return Ok(None);
        };
        let rates = rates("funding", table, "0.0001 is 0.01% of the value held")?;
        let clocks = [bars.clock, table.index.clock];
        ensure!(
            !(clocks.contains(&Clock::Naive) && clocks.contains(&Clock::Zoned)),
            "the times of `funding` cannot be ordered against those of the bars, since only one of them has offsets; give the other a `timezone`"
        );
        let ends = match bars.delay_stated && !bars.stamped_at_end {
            true => Vec::from_iter(ends(bars)),
            false => bars.known.to_vec(),
        };
        let wait = if table.index.clock == Clock::Date {
            DAY
        } else {
            0
        };
        let (mut due, mut paid) = (vec![0.0; bars.len()], None);
        for (time, &rate) in table.index.time.iter().zip(rates) {
            let row = ends.partition_point(|&end| end < time + wait);
            if row < due.len() && !rate.is_nan() {
                due[row] += rate;
                paid = Some((paid.map_or(row, |(first, _)| first), row));
            }
        }
        // Payments may be rarer than bars, so only a long stretch without any is a gap.
        let uncovered = paid.map_or(bars.len(), |(first, last)| first + bars.len() - 1 - last);
        if 10 * uncovered > bars.len() {
            findings.about(
                symbol,
                uncovered,
                "`funding` does not cover {n} bars, which pay none",
            );
        }
        Ok(Some(due))
    }
}

/// The table's only column, or the one with the parameter's name.
fn rates<'a>(parameter: &str, table: &'a Frame, meaning: &str) -> Result<&'a [f64]> {
    let names = table.names();
    let name = if let [only] = names[..] {
        only
    } else {
        parameter
    };
    let column = table
        .get(name)
        .filter(|column| column.categories().is_none());
    let rates = &column.with_context(|| {
        format!(
            "`{parameter}` takes a table with one column of rates, but it has {}; choose one with `keep`",
            names.join(", ")
        )
    })?.values;
    if let Some(row) = rates.iter().position(|rate| rate.abs() > 1.0) {
        bail!(
            "`{parameter}` is {} on {}, but a rate is a fraction: {meaning}; if the table is in percent, divide it by 100 in an `indicators` node",
            rates[row],
            table.index.format(row)
        );
    }
    Ok(rates)
}
