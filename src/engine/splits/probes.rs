//! Ways to question a model through its input: change the future, shuffle a feature, or compare
//! test values with the training range.

use std::sync::Arc;

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::Cut;
use crate::numeric::rng;
use crate::numeric::simd::count;
use crate::numeric::stats::extremes;
use crate::store::Hash;
use crate::store::records::Change;
use crate::table::{Categories, Clock, Column, Frame, Panel, Role, Time};

const PRICES: [&str; 5] = ["open", "high", "low", "close", Frame::QUOTED_CLOSE];
/// The category of every rewritten row.
const REWRITTEN: &str = "(rewritten)";

/// What an audit does to the rows that are known after a time.
#[derive(Clone, Copy, Serialize)]
pub struct LaterRows {
    pub after: Time,
    pub change: Change,
}

impl LaterRows {
    pub fn apply(self, panel: &Panel) -> Panel {
        match self.change {
            Change::Removed => Cut::period(Time::MIN, self.after, 0).apply(panel),
            Change::Rewritten => panel.frames.iter().map(|f| self.rewrite(f)).collect(),
        }
    }

    /// A bar's prices move together, so that they stay a bar. Its open and close change places and
    /// its range widens, so that no ratio within it stays either.
    fn rewrite(self, frame: &Frame) -> Frame {
        if frame.index.clock == Clock::Undated {
            return frame.clone();
        }
        let start = frame.index.known_by(self.after);
        let seed = Hash::of(&(self.after, &frame.symbol)).to_seed();
        let column = |(position, column): (usize, &Column)| {
            let mut values = column.values.to_vec();
            if let Some(classes) = column.classes() {
                let next = |class: &mut f64| *class = (*class + 1.0) % classes.len() as f64;
                values[start..].iter_mut().for_each(next);
                return column.with_values(values);
            }
            if let Some(categories) = column.categories() {
                values[start..].fill(Categories::code(REWRITTEN));
                let names = Arc::new(categories.names().chain([REWRITTEN]).collect());
                let renamed = column.clone().with_role(Role::Category(names));
                return renamed.with_values(values);
            }
            let is_price = PRICES.contains(&column.name.as_str());
            let mut random = rng(seed, if is_price { 0 } else { position as u64 + 1 });
            // The first step goes the other way than it really did, so that one bar of hindsight shows.
            let guide = frame.get("close").filter(|_| is_price).unwrap_or(column);
            let rose = start > 0 && guide.values.get(start) >= guide.values.get(start - 1);
            let mut level: f64 = if rose { -0.7 } else { 0.7 };
            let (taken, widening) = match column.name.as_str() {
                "open" => (frame.get("close"), 0.0),
                "close" => (frame.get("open"), 0.0),
                "high" => (None, 0.02),
                "low" => (None, -0.02),
                _ => (None, 0.0),
            };
            let taken = &taken.unwrap_or(column).values;
            let has_negatives = values.iter().any(|&value| value < 0.0);
            // A rate or a probability stays one, since a node may refuse anything else.
            let largest = values.iter().fold(0.0, |most, value| value.abs().max(most));
            let limit = if largest <= 1.0 { 1.0 } else { 4.0 * largest };
            for (value, &taken) in values.iter_mut().zip(taken.iter()).skip(start) {
                level = (level + random.random_range(-0.1..0.1)).clamp(-2.5, 2.5);
                let old = if (*value + taken).is_nan() {
                    *value
                } else {
                    taken
                };
                let shift = match (is_price, has_negatives) {
                    (true, _) => widening * old.abs(),
                    (false, true) => level,
                    (false, false) => level.abs(),
                };
                let new = (old + shift) * level.exp();
                *value = if is_price {
                    new
                } else {
                    limit * (new / limit).tanh()
                };
            }
            column.with_values(values)
        };
        frame.with_columns(frame.columns.iter().enumerate().map(column).collect())
    }
}

/// Shuffles a column's values over all rows and symbols. Missing values stay where they are.
pub fn shuffle_column(panel: &Panel, name: &str, seed: u64) -> Panel {
    let mut panel = panel.clone();
    let columns = (panel.frames.iter_mut()).flat_map(|frame| &mut frame.columns);
    let mut columns = Vec::from_iter(columns.filter(|column| column.name == name));
    for column in &mut columns {
        column.values = column.values.short_lived();
    }
    let names = Categories::union(columns.iter().filter_map(|column| column.categories()));
    let values = (columns.iter()).flat_map(|column| column.values.iter().copied());
    let mut pool = crate::numeric::stats::present(values);
    pool.shuffle(&mut rng(seed, 0));
    for column in columns {
        let draw = |&value: &f64| {
            if value.is_nan() {
                value
            } else {
                pool.pop().unwrap_or(value)
            }
        };
        if column.is_category() {
            column.role = Role::Category(names.clone());
        }
        *column = column.with_values(Vec::from_iter(column.values.iter().map(draw)));
    }
    panel
}

/// The features whose test values mostly lie outside the range of their training values.
pub fn outside_training_range(training: &Panel, test: &Panel) -> Vec<String> {
    const TASK_VALUES: usize = 1 << 18;
    fn values<'a>(panel: &'a Panel, name: &'a str) -> impl Iterator<Item = &'a [f64]> {
        panel
            .frames
            .iter()
            .filter_map(move |frame| frame.get(name).filter(|column| !column.is_category()))
            .map(|column| &column.values[..])
    }
    let drifts = |name: &&str| {
        let widen = |[low, high]: [f64; 2], values: &[f64]| {
            let [own_low, own_high] = extremes(values);
            [low.min(own_low), high.max(own_high)]
        };
        let [low, high] = values(training, name).fold(extremes(&[]), widen);
        let is_outside = |&value: &f64| (value < low) | (value > high);
        let outside = values(test, name).map(|values| count(values.iter(), is_outside));
        outside.sum::<usize>() * 2 > test.rows()
    };
    let task_columns = TASK_VALUES.div_ceil(training.rows().max(1));
    training
        .names()
        .into_par_iter()
        .with_min_len(task_columns)
        .filter(drifts)
        .map(String::from)
        .collect()
}
