//! Takes each factor in turn through all dates, years and categories, and keeps what is small.

use std::ops::Range;

use rayon::prelude::*;

use super::columns::Reader;
use super::daily::{Daily, Figure};
use super::sections::{Market, Section};
use super::summary::Summed;
use crate::numeric::inference::q_values;
use crate::table::time::to_civil;
use crate::table::{Column, Frame, Index, Values};

/// Factors are correlated with each other on evenly spaced dates that hold about this many rows.
const SAMPLED_ROWS: usize = 100_000;
const FEWEST_SAMPLED_DATES: usize = 20;

/// The figures that are kept for every date.
pub const SERIES: [(&str, Figure); 4] = [
    ("ic", Figure::Ic),
    ("rank_ic", Figure::RankIc),
    ("top_less_bottom", Figure::TopLessBottom),
    ("symbols", Figure::Symbols),
];

pub struct Study {
    pub market: Market,
    pub horizons: Vec<String>,
    /// The stamps of the market's sections.
    pub dates: Index,
    /// Each with its sections.
    pub years: Vec<(String, Range<usize>)>,
    pub categories: Vec<(String, Vec<Section>)>,
    pub factors: Vec<Factor>,
    groups: usize,
    /// Every so many sections are sampled.
    stride: usize,
}

/// Each innermost list has an entry for each horizon.
pub struct Factor {
    pub name: String,
    pub whole: Vec<Summed>,
    pub years: Vec<Vec<Summed>>,
    pub categories: Vec<Vec<Summed>>,
    /// The [`SERIES`] of each horizon in turn.
    pub series: Vec<Values>,
    /// Its ranks on the sampled dates.
    pub sample: Vec<f32>,
}

impl Study {
    pub fn new(
        market: Market,
        horizons: Vec<String>,
        categories: Vec<(String, Vec<Section>)>,
        groups: usize,
    ) -> Self {
        let steps = Vec::from_iter(market.sections.iter().map(|section| section.step));
        let dates = market.timeline.take(&steps);
        let of_dates = Vec::from_iter((0..dates.len()).map(|at| to_civil(dates.local(at)).year()));
        let mut end = 0;
        let year = |run: &[i16]| {
            end += run.len();
            (run[0].to_string(), end - run.len()..end)
        };
        let rows: usize = market.sections.iter().map(|s| s.places.len()).sum();
        let stride = (rows / SAMPLED_ROWS).min(dates.len() / FEWEST_SAMPLED_DATES);
        Self {
            years: of_dates.chunk_by(|a, b| a == b).map(year).collect(),
            stride: stride.max(1),
            factors: Vec::new(),
            market,
            horizons,
            dates,
            categories,
            groups,
        }
    }

    pub fn add(&mut self, name: &str, values: &Reader) {
        let of_category = |(_, sections): &(String, Vec<Section>)| {
            let daily = Daily::new(values, sections, &self.market.overlaps, self.groups);
            Summed::all(&daily, 0..sections.len())
        };
        let (market, all) = (&self.market, 0..self.dates.len());
        let daily = Daily::new(values, &market.sections, &market.overlaps, self.groups);
        let of_year = |(_, year): &(String, Range<usize>)| Summed::all(&daily, year.clone());
        let (whole, years) = rayon::join(
            || Summed::all(&daily, all.clone()),
            || self.years.par_iter().map(of_year).collect(),
        );
        let mut series = Vec::new();
        for horizon in 0..self.horizons.len() {
            let of = |figure| {
                all.clone()
                    .map(|at| daily.get(at, horizon, figure))
                    .collect()
            };
            series.extend(SERIES.map(|(_, figure)| -> Values { of(figure) }));
        }
        let mut sample = Vec::new();
        let dates = daily.sections.iter().zip(&daily.standings);
        for (section, standings) in dates.step_by(self.stride) {
            let end = sample.len() + section.places.len();
            sample.extend(standings.iter().map(|standing| standing.rank));
            sample.resize(end, f32::NAN);
        }
        let categories = self.categories.par_iter().map(of_category).collect();
        self.factors.push(Factor {
            name: name.to_owned(),
            whole,
            years,
            categories,
            series,
            sample,
        });
    }

    /// The rows of one table are one family of tests.
    pub fn allow_for_many_tests(&mut self) {
        fn adjust<'a>(family: impl Iterator<Item = &'a mut Summed>) {
            let family = Vec::from_iter(family.map(|summed| &mut summed.summary));
            let q_values = q_values(&Vec::from_iter(family.iter().map(|summary| summary.p)));
            for (summary, q) in family.into_iter().zip(q_values) {
                summary.q = q;
            }
        }
        let factors = &mut self.factors;
        adjust(factors.iter_mut().flat_map(|f| &mut f.whole));
        adjust(factors.iter_mut().flat_map(|f| &mut f.years).flatten());
        adjust(factors.iter_mut().flat_map(|f| &mut f.categories).flatten());
    }

    /// A frame for each horizon, named by its position, from which the table `ic` is
    /// made when it is asked for. The names of the columns are `FIGURE FACTOR`.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        let frame = |horizon: usize| {
            let columns = self.factors.iter().flat_map(|factor| {
                let own = SERIES.iter().zip(factor.series(horizon));
                own.map(|((figure, _), values)| {
                    Column::new(format!("{figure} {}", factor.name), values.clone())
                })
            });
            let name = format!("{horizon:03}");
            Frame::new(name, self.dates.clone(), columns.collect())
        };
        (0..self.horizons.len()).map(frame)
    }
}

impl Factor {
    pub fn series(&self, horizon: usize) -> &[Values; SERIES.len()] {
        &self.series.as_chunks().0[horizon]
    }
}
