//! Ways to question a model through its input: rewrite the future, shuffle a feature, or compare
//! test values with the training range.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::numeric::rng;
use crate::table::{Column, Frame, Panel, Time};

const PRICES: [&str; 5] = ["open", "high", "low", "close", Frame::QUOTED_CLOSE];

/// Other values in every row known after `cut`. Prices of a bar move together, so they stay a bar.
pub fn rewrite_after(panel: &Panel, cut: Time, seed: u64) -> Panel {
    let rewrite = |frame: &Frame| {
        let start = frame.index.known_by(cut);
        let column = |(position, column): (usize, &Column)| {
            let is_price = PRICES.contains(&column.name.as_str());
            let mut random = rng(seed, if is_price { 0 } else { position as u64 + 1 });
            // The first step goes the other way than it really did, so that one bar of hindsight shows.
            let guide = frame.get("close").filter(|_| is_price).unwrap_or(column);
            let rose = start > 0 && guide.values.get(start) >= guide.values.get(start - 1);
            let mut level: f64 = if rose { -0.7 } else { 0.7 };
            let mut values = column.values.to_vec();
            for value in &mut values[start..] {
                level = (level + random.random_range(-0.1..0.1)).clamp(-2.5, 2.5);
                *value = *value * level.exp() + if is_price { 0.0 } else { level };
            }
            column.with_values(values)
        };
        frame.with_columns(frame.columns.iter().enumerate().map(column).collect())
    };
    panel.frames.iter().map(rewrite).collect()
}

/// Shuffles a column's values over all rows and symbols. Missing values stay where they are.
pub fn shuffle_column(panel: &Panel, name: &str, seed: u64) -> Panel {
    let columns = panel.frames.iter().filter_map(|frame| frame.get(name));
    let mut pool =
        crate::numeric::stats::present(columns.flat_map(|column| column.values.iter().copied()));
    pool.shuffle(&mut rng(seed, 0));
    let mut panel = panel.clone();
    for column in panel
        .frames
        .iter_mut()
        .flat_map(|frame| &mut frame.columns)
        .filter(|column| column.name == name)
    {
        let draw = |&value: &f64| {
            if value.is_nan() {
                value
            } else {
                pool.pop().unwrap_or(value)
            }
        };
        column.values = column.values.iter().map(draw).collect();
    }
    panel
}

/// The features whose test values mostly lie outside the range of their training values.
pub fn outside_training_range(training: &Panel, test: &Panel) -> Vec<String> {
    fn values<'a>(panel: &'a Panel, name: &'a str) -> impl Iterator<Item = &'a [f64]> {
        panel
            .frames
            .iter()
            .filter_map(move |frame| Some(&frame.get(name)?.values[..]))
    }
    let drifts = |name: &&str| {
        let widen = |(low, high): (f64, f64), &value: &f64| {
            (
                if value < low { value } else { low },
                if value > high { value } else { high },
            )
        };
        let (low, high) = values(training, name)
            .flatten()
            .fold((f64::INFINITY, f64::NEG_INFINITY), widen);
        let outside = values(test, name)
            .flatten()
            .filter(|&&value| value < low || value > high);
        outside.count() * 2 > test.rows()
    };
    training
        .names()
        .into_iter()
        .filter(drifts)
        .map(String::from)
        .collect()
}
