//! The loss of `objective: rank`: a logistic loss on pairs of rows of one date.
//!
//! With `r` a row's rank by label over the date's count, and `m` its margin, a pair with `rⱼ > rᵢ` costs
//!
//! ```text
//! (rⱼ - rᵢ) ln(1 + exp(mᵢ - mⱼ))
//! ```
//!
//! Weighting by the distance in rank aims at Spearman's correlation. Taking all pairs would cost the
//! square of the symbols. So a date's rows stand in a ring by rank, and each round pairs every row
//! with those at a few evenly spread distances, which move from round to round.

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;

use crate::learn::Dataset;
use crate::learn::columns::pieces;
use crate::numeric::simd::{exp, ln, sigmoid, vectorized};
use crate::numeric::stats::{moments, ranks};

/// The distances in each round. Each gives a row two partners.
const DISTANCES: usize = 8;

/// The margin that fits a row whose normal label is expected to lie one deviation above the mean,
/// where the signal is weak: 3 / √π.
const MARGIN_OF_A_DEVIATION: f64 = 1.6926;

const NO_PAIRS: &str = "`objective: rank` compares the symbols of one date, and no date has two; it needs `scope: pooled` and several symbols";

pub struct Ranking {
    /// The rows by date, and within a date by label.
    order: Vec<u32>,
    /// Each row's place in that order.
    pub places: Vec<u32>,
    /// In that order.
    ranks: Vec<f32>,
    counts: Vec<usize>,
    /// The label's units in one unit of margin.
    pub unit: f64,
}

impl Ranking {
    pub fn new(data: &Dataset) -> Result<Self> {
        let dates = data.samples.columns().dates().context(NO_PAIRS)?;
        let (date, label) = (
            |row: &u32| dates[*row as usize],
            |row: &u32| data.y[*row as usize],
        );
        let mut order = Vec::from_iter(0..dates.len() as u32);
        order.par_sort_by_key(date);
        let by_date = order
            .par_chunk_by_mut(|a, b| date(a) == date(b))
            .map(|rows| {
                rows.sort_by(|a, b| label(a).total_cmp(&label(b)));
                let labels = Vec::from_iter(rows.iter().map(label));
                let shares = ranks(&labels)
                    .into_iter()
                    .map(|rank| (rank / rows.len() as f64) as f32);
                (
                    Vec::from_iter(shares),
                    moments(&labels).1 * rows.len() as f64,
                )
            });
        let (ranks, squares): (Vec<Vec<f32>>, Vec<f64>) = by_date.unzip();
        ensure!(ranks.len() < order.len(), NO_PAIRS);
        let deviation = (squares.iter().sum::<f64>() / (order.len() - ranks.len()) as f64).sqrt();
        let mut places = vec![0; order.len()];
        for (&row, place) in order.iter().zip(0..) {
            places[row as usize] = place;
        }
        Ok(Self {
            order,
            places,
            counts: ranks.iter().map(Vec::len).collect(),
            ranks: ranks.concat(),
            unit: deviation.max(1e-25) / MARGIN_OF_A_DEVIATION,
        })
    }

    /// The first and second derivatives, by [place](Self::places). A row's second is near 1.
    pub fn derivatives(&self, sums: &[f32], round: usize) -> [Vec<f32>; 2] {
        let offset = (round as f64 * std::f64::consts::GOLDEN_RATIO).fract();
        let slope = |gap: f32, lead: f32| -gap * sigmoid(-lead);
        let curve = |gap: f32, lead: f32| gap.abs() * sigmoid(lead) * sigmoid(-lead);
        [
            self.over_pairs(sums, offset, -1.0, slope),
            self.over_pairs(sums, offset, 1.0, curve),
        ]
    }

    /// Each row's share of the loss, by place.
    pub fn losses(&self, sums: &[f32]) -> Vec<f32> {
        let loss = |gap: f32, lead: f32| gap.abs() * (ln(1.0 + exp(-lead.abs())) - lead.min(0.0));
        self.over_pairs(sums, 0.5, 1.0, |gap, lead| loss(gap, lead) / 4.0)
    }

    /// Adds `term` of each pair to its second row, and `mirror` times that to its first. It is told
    /// how much higher the second ranks, and by what margin the higher of the two leads.
    fn over_pairs(
        &self,
        sums: &[f32],
        offset: f64,
        mirror: f32,
        term: impl Fn(f32, f32) -> f32 + Sync,
    ) -> Vec<f32> {
        let mut totals = vec![0.0; self.order.len()];
        let starts = self
            .counts
            .iter()
            .scan(0, |end, count| Some(std::mem::replace(end, *end + count)));
        let dates = (
            pieces(&mut totals, self.counts.iter().copied()),
            Vec::from_iter(starts),
        );
        dates.into_par_iter().for_each(|(totals, start)| {
            let (count, unit) = (totals.len(), self.unit as f32);
            let rows = self.order[start..start + count].iter();
            // Twice round the ring, so that partners lie in one slice.
            let margins = Vec::from_iter(rows.map(|&row| sums[row as usize] / unit)).repeat(2);
            let ranks = self.ranks[start..start + count].repeat(2);
            let (mut terms, mut seconds) = (vec![0.0; count], vec![0.0; 2 * count]);
            let distances = DISTANCES.min(count / 2);
            vectorized(
                #[inline(always)]
                || {
                    for k in 0..distances {
                        let share = (k as f64 + offset) / distances as f64;
                        let distance = 1 + (share * (count / 2) as f64) as usize;
                        let firsts = ranks.iter().zip(&margins);
                        let pairs = firsts.zip(ranks[distance..].iter().zip(&margins[distance..]));
                        for (out, ((r, m), (other_r, other_m))) in terms.iter_mut().zip(pairs) {
                            let lead = if other_r > r {
                                other_m - m
                            } else {
                                m - other_m
                            };
                            *out = term(other_r - r, lead);
                        }
                        let both = totals.iter_mut().zip(&mut seconds[distance..]);
                        for ((first, second), term) in both.zip(&terms) {
                            *first += mirror * term;
                            *second += term;
                        }
                    }
                },
            );
            let scale = 6.0 / distances.max(1) as f32;
            for (at, total) in totals.iter_mut().enumerate() {
                *total = scale * (*total + seconds[at] + seconds[count + at]);
            }
        });
        totals
    }
}
