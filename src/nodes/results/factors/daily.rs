//! Measures one factor on each date.
//!
//! A date's values are sorted once, and its returns were sorted before. Every figure then takes one
//! pass. The figures of all dates lie in one list: by date, then by horizon, then as in [`Figure`].

use rayon::prelude::*;

use super::columns::Reader;
use super::order;
use super::sections::{FEWEST_SYMBOLS, Section};
use crate::numeric::Order;
use crate::numeric::stats::pairwise_correlation;

/// Dates are cheap, so each thread takes a run of them.
const DATES_AT_ONCE: usize = 32;

/// What is known of one date and horizon. It is NaN where it is undefined.
#[derive(Clone, Copy)]
pub enum Figure {
    Ic,
    RankIc,
    /// Those with a value and a return.
    Symbols,
    MeanReturn,
    TopLessBottom,
    /// The mean of the top and bottom groups'.
    Turnover,
    Autocorrelation,
    /// Of a group, counted from 0.
    GroupReturn(usize),
    GroupTurnover(usize),
}

impl Figure {
    #[inline]
    fn position(self) -> usize {
        match self {
            Self::Ic => 0,
            Self::RankIc => 1,
            Self::Symbols => 2,
            Self::MeanReturn => 3,
            Self::TopLessBottom => 4,
            Self::Turnover => 5,
            Self::Autocorrelation => 6,
            Self::GroupReturn(group) => 7 + 2 * group,
            Self::GroupTurnover(group) => 8 + 2 * group,
        }
    }
}

/// Where a symbol stands among all that have a value on its date, whatever became of them.
#[derive(Clone, Copy)]
pub struct Standing {
    /// From 0 to 1, or NaN.
    pub rank: f32,
    /// From 0. One past the last group is none.
    group: u8,
}

pub struct Daily<'a> {
    pub sections: &'a [Section],
    pub groups: usize,
    /// For each horizon, the steps that it covers.
    pub overlaps: &'a [usize],
    /// For each section, one for each place; none if the factor does not tell its symbols apart.
    pub standings: Vec<Vec<Standing>>,
    figures: Vec<f64>,
}

#[derive(Default)]
struct Scratch {
    values: Vec<f64>,
    sorter: Order,
    order: Vec<u32>,
    ranks: Vec<f64>,
    /// Two lists that are about to be correlated.
    pair: [Vec<f64>; 2],
    /// For each group, a sum and a count.
    tallies: Vec<[f64; 2]>,
}

impl<'a> Daily<'a> {
    pub fn new(
        factor: &Reader,
        sections: &'a [Section],
        overlaps: &'a [usize],
        groups: usize,
    ) -> Self {
        let width = Figure::GroupReturn(groups).position();
        let of_date = width * overlaps.len();
        let mut figures = vec![f64::NAN; sections.len() * of_date];
        let predict = |scratch: &mut Scratch, (figures, section): (&mut [f64], &Section)| {
            let standings = scratch.place(factor, section, groups);
            if !standings.is_empty() {
                for (horizon, figures) in figures.chunks_mut(width).enumerate() {
                    scratch.predict(section, horizon, &standings, groups, figures);
                }
            }
            standings
        };
        let dates = figures.par_chunks_mut(of_date).zip(sections);
        let dates = dates.with_min_len(DATES_AT_ONCE);
        let standings: Vec<_> = dates.map_init(Scratch::default, predict).collect();

        let valued = Vec::from_iter((0..sections.len()).filter(|&at| !standings[at].is_empty()));
        let persist = |scratch: &mut Scratch, (now, figures): (usize, &mut [f64])| {
            for (overlap, figures) in overlaps.iter().zip(figures.chunks_mut(width)) {
                // A factor that has values only at month ends is compared with the month before.
                let is_before = |&at: &usize| sections[at].step + overlap <= sections[now].step;
                let before = valued[..valued.partition_point(is_before)].last();
                if let Some(&before) =
                    before.filter(|_| !figures[Figure::RankIc.position()].is_nan())
                {
                    let both = [now, before].map(|at| (&sections[at], &*standings[at]));
                    scratch.persist(both, groups, figures);
                }
            }
        };
        let dates = figures.par_chunks_mut(of_date).enumerate();
        let dates = dates.with_min_len(DATES_AT_ONCE);
        dates.for_each_init(Scratch::default, persist);
        Self {
            sections,
            groups,
            overlaps,
            standings,
            figures,
        }
    }

    #[inline]
    pub fn get(&self, section: usize, horizon: usize, figure: Figure) -> f64 {
        let width = Figure::GroupReturn(self.groups).position();
        self.figures[(section * self.overlaps.len() + horizon) * width + figure.position()]
    }
}

impl Scratch {
    /// Groups are cut as `pandas.qcut` cuts them, but equal values stay together at their mean rank.
    fn place(&mut self, factor: &Reader, section: &Section, groups: usize) -> Vec<Standing> {
        let values = &mut self.values;
        values.clear();
        values.extend(section.places.iter().map(|&place| factor.at(place)));
        let mut present = values.iter().filter(|value| !value.is_nan());
        let first = present.next();
        if present.all(|value| Some(value) == first) {
            return Vec::new();
        }
        self.order.clear();
        order::sort(values, &mut self.sorter, &mut self.order);
        let count = order::rank(&self.order, |at| !values[at].is_nan(), &mut self.ranks);
        if count < FEWEST_SYMBOLS {
            return Vec::new();
        }
        let step = 1.0 / (count - 1) as f64;
        let standing = |&rank: &f64| {
            let share = (rank - 1.0) * step;
            // A value on the edge between two groups belongs to the lower.
            let group = (share * groups as f64 - 1e-9) as u8;
            Standing {
                rank: share as f32,
                group: if rank.is_nan() { groups as u8 } else { group },
            }
        };
        self.ranks.iter().map(standing).collect()
    }

    /// How the values that were just placed went with their returns.
    fn predict(
        &mut self,
        section: &Section,
        horizon: usize,
        standings: &[Standing],
        groups: usize,
        figures: &mut [f64],
    ) {
        let ((returns, order), values) = (section.returns(horizon), &self.values);
        let has_both = |at: usize| !values[at].is_nan() & !returns[at].is_nan();
        let [own, theirs] = &mut self.pair;
        let count = order::rank(order, has_both, theirs);
        if count < FEWEST_SYMBOLS {
            return;
        }
        let ranks = match count == values.iter().filter(|value| !value.is_nan()).count() {
            true => &self.ranks,
            false => {
                order::rank(&self.order, has_both, own);
                &*own
            }
        };
        let rank_ic = pairwise_correlation(ranks, theirs);
        if rank_ic.is_nan() {
            return;
        }
        let tallies = emptied(&mut self.tallies, groups);
        for (standing, &earned) in standings.iter().zip(returns).filter(|(_, r)| !r.is_nan()) {
            let [sum, count] = &mut tallies[usize::from(standing.group)];
            (*sum, *count) = (*sum + earned, *count + 1.0);
        }
        let total: f64 = tallies[..groups].iter().map(|[sum, _]| sum).sum();
        let ends = share_out(&tallies[..groups], Figure::GroupReturn, figures);
        for (figure, value) in [
            (Figure::Ic, pairwise_correlation(values, returns)),
            (Figure::RankIc, rank_ic),
            (Figure::Symbols, count as f64),
            (Figure::MeanReturn, total / count as f64),
            (Figure::TopLessBottom, ends[1] - ends[0]),
        ] {
            figures[figure.position()] = value;
        }
    }

    /// How far the standings of a date are those of an earlier one.
    fn persist(&mut self, dates: [(&Section, &[Standing]); 2], groups: usize, figures: &mut [f64]) {
        let [(now, standings), (before, earlier)] = dates;
        let tallies = emptied(&mut self.tallies, groups);
        let [own, theirs] = &mut self.pair;
        own.clear();
        own.extend(standings.iter().map(|standing| f64::from(standing.rank)));
        theirs.resize(own.len(), 0.0);
        let (places, mut next) = (&*before.places, 0);
        for ((place, standing), then) in now.places.iter().zip(standings).zip(&mut *theirs) {
            while places.get(next).is_some_and(|p| p.symbol < place.symbol) {
                next += 1;
            }
            let is_listed = places.get(next).is_some_and(|p| p.symbol == place.symbol);
            let was = is_listed.then(|| earlier[next]);
            next += usize::from(is_listed);
            *then = was.map_or(f64::NAN, |was| was.rank.into());
            let [new, count] = &mut tallies[usize::from(standing.group)];
            *new += f64::from(was.is_none_or(|was| was.group != standing.group));
            *count += 1.0;
        }
        let ends = share_out(&tallies[..groups], Figure::GroupTurnover, figures);
        figures[Figure::Turnover.position()] = (ends[0] + ends[1]) / 2.0;
        figures[Figure::Autocorrelation.position()] = pairwise_correlation(own, theirs);
    }
}

/// A tally for each group, and one for symbols without a group.
fn emptied(tallies: &mut Vec<[f64; 2]>, groups: usize) -> &mut [[f64; 2]] {
    tallies.clear();
    tallies.resize(groups + 1, [0.0; 2]);
    tallies
}

/// Writes each group's mean, and returns those of the lowest and highest that hold anything.
fn share_out(tallies: &[[f64; 2]], of: impl Fn(usize) -> Figure, figures: &mut [f64]) -> [f64; 2] {
    let means = tallies.iter().map(|[sum, count]| sum / count);
    for (group, mean) in means.clone().enumerate() {
        figures[of(group).position()] = mean;
    }
    let mut held = means.filter(|mean| !mean.is_nan());
    match (held.next(), held.next_back()) {
        (Some(bottom), Some(top)) => [bottom, top],
        _ => [f64::NAN; 2],
    }
}
