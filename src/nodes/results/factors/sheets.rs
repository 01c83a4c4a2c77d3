//! A study as the report shows it: the factors by strength, their tear sheets and correlations.

use std::ops::Range;

use ndarray::Array2;

use super::study::{Factor, Study};
use super::summary::Summed;
use super::{Factors, Start};
use crate::numeric::stats::{mean, present};
use crate::signal::correlations::pearson_matrix;
use crate::table::{Cell, FactorStudy, Findings, ResultTable, StudiedFactor, TearSheet};

/// So many of the strongest factors get a tear sheet and are correlated.
const MOST_SHEETS: usize = 400;
const MOST_IN_HEAT_MAP: usize = 25;
const NEAREST: usize = 6;
/// The points of all curves of one kind, and the limits for one curve.
const POINT_BUDGET: usize = 30_000;
const POINTS: Range<usize> = 24..200;

/// Also adds the table `correlation`.
pub fn describe(node: &Factors, study: &Study, findings: &mut Findings) -> FactorStudy {
    let listed = |factor: &Factor| StudiedFactor {
        name: factor.name.clone(),
        summaries: factor.whole.iter().map(|summed| summed.summary).collect(),
        sheets: Vec::new(),
        nearest: Vec::new(),
    };
    let mut ranked = Vec::from_iter(study.factors.iter().map(listed).zip(&study.factors));
    let weakness = |factor: &StudiedFactor| factor.strongest().1.p.min(2.0);
    ranked.sort_by(|a, b| weakness(&a.0).total_cmp(&weakness(&b.0)));
    let (mut factors, mut drawn): (Vec<_>, Vec<_>) = ranked.into_iter().unzip();
    drawn.truncate(MOST_SHEETS);

    let matrix = correlations(&drawn);
    findings.table(correlation_table(&drawn, &matrix));
    let dates = dates_with_values(study);
    let stretches = stretches(&dates, POINT_BUDGET / (drawn.len() * study.horizons.len()));
    let overlaps = |year: &Range<usize>| year.start < dates.end && dates.start < year.end;
    let years = Vec::from_iter((0..study.years.len()).filter(|&y| overlaps(&study.years[y].1)));
    for (position, (shown, factor)) in factors.iter_mut().zip(&drawn).enumerate() {
        let sheet = |horizon| sheet(study, factor, horizon, &stretches, &years);
        shown.sheets = (0..study.horizons.len()).map(sheet).collect();
        let mut others = Vec::from_iter(matrix.row(position).into_iter().copied().enumerate());
        others.retain(|(other, value)| *other != position && !value.is_nan());
        others.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let named = |(other, value): (usize, f64)| (drawn[other].name.clone(), rounded(value, 3));
        shown.nearest = others.into_iter().take(NEAREST).map(named).collect();
    }
    let side = drawn.len().min(MOST_IN_HEAT_MAP);
    let row = |row: usize| (0..side).map(|at| rounded(matrix[[row, at]], 3)).collect();
    let from = match node.from {
        Start::NextOpen => "the next open",
        Start::Close => "the close",
    };
    FactorStudy {
        horizons: study.horizons.clone(),
        from: from.to_owned(),
        clock: study.dates.clock,
        times: Vec::from_iter(stretches.iter().map(|own| study.dates.time[own.end - 1])),
        years: Vec::from_iter(years.iter().map(|&year| study.years[year].0.clone())),
        by: node.by.clone(),
        categories: study.categories.iter().map(|c| c.0.clone()).collect(),
        correlations: (0..side).map(row).collect(),
        factors,
    }
}

/// From the first date on which any factor has an IC to the last.
fn dates_with_values(study: &Study) -> Range<usize> {
    let all = || study.factors.iter().flat_map(|factor| &factor.series);
    let start = all().filter_map(|values| values.first_present()).min();
    let last = all().filter_map(|values| values.iter().rposition(|value| !value.is_nan()));
    start.unwrap_or(0)..last.max().map_or(0, |last| last + 1)
}

fn stretches(dates: &Range<usize>, wanted: usize) -> Vec<Range<usize>> {
    let count = wanted.clamp(POINTS.start, POINTS.end).min(dates.len());
    let edge = |stretch: usize| dates.start + stretch * dates.len() / count;
    (0..count).map(|at| edge(at)..edge(at + 1)).collect()
}

fn sheet(
    study: &Study,
    factor: &Factor,
    horizon: usize,
    stretches: &[Range<usize>],
    years: &[usize],
) -> TearSheet {
    let [_, rank_ic, spread, _] = factor.series(horizon);
    let within = |values: &[f64], own: &Range<usize>| present(values[own.clone()].iter().copied());
    let mut total = None;
    let cumulative = stretches.iter().map(|own| {
        let earned = within(spread, own);
        if !earned.is_empty() {
            // Each date's position is one of as many as overlap.
            let part = earned.iter().sum::<f64>() / study.market.overlaps[horizon] as f64;
            total = Some(total.unwrap_or(0.0) + part);
        }
        rounded(total.unwrap_or(f64::NAN), 4)
    });
    let rank_ic_of = |all: &Vec<Summed>| rounded(all[horizon].summary.rank_ic, 4);
    let groups = factor.whole[horizon].groups.iter();
    TearSheet {
        groups: groups.map(|group| rounded(group.excess, 7)).collect(),
        rank_ic: Vec::from_iter((stretches.iter()).map(|s| rounded(mean(&within(rank_ic, s)), 3))),
        cumulative: cumulative.collect(),
        years: Vec::from_iter(years.iter().map(|&year| rank_ic_of(&factor.years[year]))),
        categories: factor.categories.iter().map(rank_ic_of).collect(),
    }
}

/// No more digits than a chart shows, which halves the page's data.
fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals)
}

/// Of their ranks within each sampled date.
fn correlations(factors: &[&Factor]) -> Array2<f64> {
    let widened = |factor: &&Factor| Vec::from_iter(factor.sample.iter().map(|&r| f64::from(r)));
    let samples = Vec::from_iter(factors.iter().map(widened));
    let columns = samples.iter().map(Vec::as_slice).collect();
    pearson_matrix(factors.len(), &[columns])
}

fn correlation_table(factors: &[&Factor], matrix: &Array2<f64>) -> ResultTable {
    let names = factors.iter().map(|factor| factor.name.as_str());
    // A factor may itself be called `factor`.
    let mut key = "factor".to_owned();
    while names.clone().any(|name| name == key) {
        key.push('_');
    }
    let mut table = ResultTable::new("correlation", [&*key].into_iter().chain(names.clone()));
    for (name, values) in names.zip(matrix.rows()) {
        let values = values.into_iter().map(|&value| Cell::from(value));
        let cells = [name.into()].into_iter().chain(values);
        table.rows.push(cells.collect());
    }
    table
}
