//! What binds a strategy on one symbol's bars, and not its baselines: stops, price limits and the
//! market's depth.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anyhow::{Context as _, Result, bail};

use super::Backtest;
use super::accounts::Account;
use super::listing::Listing;
use super::phases::Phases;
use crate::learn::TooFewRows;
use crate::nodes::Inputs;
use crate::nodes::formulas::{Compiled, Distance, NamedFormula};
use crate::table::{Column, Findings, Frame, Panel};
use crate::trading::liquidity::{Depth, Liquidity, depths};
use crate::trading::{Market, Stops};

/// A limit is rounded to a tick, so a move of this share of it counts as reaching it.
const NEARLY: f64 = 0.98;

/// The port that [`Backtest::with_comparisons`] adds.
const COMPARED: &str = "compared";

/// Each has a value for each bar of a listing.
pub struct Limits {
    /// In the order of [`Stops`].
    stops: Option<[Vec<f64>; 3]>,
    price_limits: Option<Vec<[f64; 2]>>,
    depths: Option<Vec<Depth>>,
}

impl Backtest {
    /// The parameters and the formulas of the distances that compare symbols.
    pub(super) fn distances_across(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let distances = self.distances().into_iter();
        distances.filter_map(|(parameter, distance)| Some((parameter, distance?.across()?)))
    }

    /// The inputs, and the values of those distances if all symbols are at hand.
    pub(super) fn with_comparisons<'a>(
        inputs: &'a Inputs,
        phases: &Phases,
    ) -> Result<Cow<'a, Inputs>> {
        let across = phases.all().flat_map(Backtest::distances_across);
        let (across, prices) = (BTreeSet::from_iter(across), inputs.port("prices"));
        if across.is_empty() || prices.frames.len() < 2 {
            return Ok(Cow::Borrowed(inputs));
        }
        let has_features = |bars: &&Frame| {
            (inputs.optional("upstream")).is_none_or(|all| all.get(&bars.symbol).is_some())
        };
        let read = prices
            .frames
            .iter()
            .filter(has_features)
            .map(|bars| with_features(bars, inputs));
        let read: Vec<Frame> = read.collect::<Result<_>>()?;
        let mut compared: Panel = read
            .iter()
            .map(|own| own.with_columns(Vec::new()))
            .collect();
        for (parameter, text) in across {
            let compiled = Compiled::default();
            let formula = compiled.get(|| Ok(vec![NamedFormula::new(parameter, text)?]))?;
            for (frame, columns) in compared.frames.iter_mut().zip(formula.evaluate_all(&read)?) {
                frame
                    .columns
                    .push(Column::new(text, columns[0].values.clone()));
            }
        }
        Ok(Cow::Owned(inputs.clone().with(COMPARED, compared)))
    }

    /// If bars come late, `known_rows` says which is the latest at each close of the listing.
    pub(super) fn limits(
        &self,
        bars: &Frame,
        listing: &Listing,
        inputs: &Inputs,
        phases: &Phases,
        known_rows: Option<&[Option<usize>]>,
        findings: &mut Findings,
    ) -> Result<Limits> {
        let mut read = with_features(bars, inputs)?;
        let compared = inputs
            .optional(COMPARED)
            .and_then(|all| all.get(&bars.symbol));
        read.columns
            .extend(compared.iter().flat_map(|own| own.shown().cloned()));
        let mut stop = |position: usize| {
            let mut distances = vec![f64::NAN; listing.rows.len()];
            let mut latest: Option<(&Distance, Vec<f64>)> = None;
            for (settings, rows) in phases.rows(&listing.index) {
                let (parameter, Some(distance)) = settings.distances()[position] else {
                    continue;
                };
                let all = match latest.take() {
                    Some((same, all)) if same == distance => all,
                    _ => values(distance, parameter, &read, findings)?,
                };
                let known_rows = known_rows.filter(|_| distance.formula().is_some());
                for row in rows.clone() {
                    let known =
                        known_rows.map_or(Some(listing.rows.start + row), |known| known[row]);
                    distances[row] = known.map_or(f64::NAN, |known| all[known]);
                }
                findings.count(
                    distances[rows].iter().filter(|value| value.is_nan()).count(),
                    format!("`{parameter}` has no value above 0 on {{n}} bars; a trade entered there takes the next one"),
                );
                latest = Some((distance, all));
            }
            anyhow::Ok(distances)
        };
        let stops = match phases.all().any(Backtest::has_stops) {
            true => Some([stop(0)?, stop(1)?, stop(2)?]),
            false => None,
        };
        let price_limits = self.price_limit.as_ref().map(|limit| {
            let limits = values(limit, "price_limit", &read, findings)?;
            anyhow::Ok(price_limits(listing, &limits))
        });
        let price_limits = price_limits.transpose()?;
        let depths = self.minds_size().then(|| {
            let volume = bars.values("volume").context("`max_participation` and `impact` need volume")?;
            let is_idle = !volume[..listing.rows.end].iter().any(|&volume| volume > 0.0);
            findings.count(
                usize::from(is_idle),
                "{n} symbols never show volume, so under `max_participation` or `impact` they are not traded",
            );
            anyhow::Ok(depths(listing.all_closes(), volume, listing.rows.clone()))
        });
        Ok(Limits {
            stops,
            price_limits,
            depths: depths.transpose()?,
        })
    }

    /// As the strategy trades them, in an account that starts with `capital`.
    pub(super) fn markets<'a>(&self, account: &Account<'a>, capital: f64) -> Vec<Market<'a>> {
        let markets = account.signals.iter().map(|own| Market {
            stops: own
                .limits
                .stops
                .as_ref()
                .map(|[loss, profit, trailing]| Stops {
                    loss,
                    profit,
                    trailing,
                }),
            price_limits: own.limits.price_limits.as_deref(),
            liquidity: own.limits.depths.as_deref().map(|depths| Liquidity {
                depths,
                capital,
                participation: self.max_participation,
                impact: self.impact.filter(|&impact| impact > 0.0),
            }),
            ..own.listing.market()
        });
        markets.collect()
    }
}

/// Skipping a symbol whose bars lack a column would skip all the others of its call too.
fn values(
    distance: &Distance,
    parameter: &str,
    bars: &Frame,
    findings: &mut Findings,
) -> Result<Vec<f64>> {
    match distance.values(parameter, bars, findings) {
        Err(error) if error.is::<TooFewRows>() => bail!(
            "`{parameter}` reads a price or volume that {} lacks; it has only {}",
            bars.symbol,
            bars.names().join(", ")
        ),
        values => values,
    }
}

/// The bars, beside any other columns that the predictions were made from.
fn with_features(bars: &Frame, inputs: &Inputs) -> Result<Frame> {
    let mut read = bars.clone();
    if let Some(features) = inputs
        .optional("upstream")
        .and_then(|all| all.get(&bars.symbol))
    {
        let (features, rows) = (features.loaded(), 0..bars.len());
        let (joined, _) = super::filter::join("upstream", &features, bars, rows, true)?;
        let others = joined
            .shown()
            .filter(|column| bars.get(&column.name).is_none());
        read.columns.extend(others.cloned());
    }
    Ok(read)
}

/// For each bar of the listing, the prices that lie the bar before's `limits` from the last close.
fn price_limits(listing: &Listing, limits: &[f64]) -> Vec<[f64; 2]> {
    let (mut last, mut limit) = (f64::NAN, f64::NAN);
    let around = |(&close, &next_limit): (&f64, &f64)| {
        let reach = NEARLY * limit * last.abs();
        let prices = [last - reach, last + reach];
        (last, limit) = (if close.is_nan() { last } else { close }, next_limit);
        prices
    };
    let all = listing.all_closes().iter().zip(limits).map(around);
    Vec::from_iter(all).split_off(listing.rows.start)
}
