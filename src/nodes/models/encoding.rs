//! Turns categories into what a learner reads: a number for each, or a column of 0 and 1 for each.

use std::borrow::Cow;
use std::collections::HashMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::learn::Needs;
use crate::table::{Buffer, Column, Findings, Frame, Panel, Role, Values};

/// As many as a tree has bins for.
const MOST_CATEGORIES: usize = 255;

/// For each column of categories, its place among the columns and its codes, the commonest in
/// training first. Any other category counts as missing.
#[derive(Serialize, Deserialize)]
pub struct Encoding(Vec<(usize, Vec<f64>)>);

impl Encoding {
    pub fn fit(features: &Panel, findings: &mut Findings) -> Self {
        let columns = features
            .frames
            .iter()
            .take(1)
            .flat_map(|frame| &frame.columns);
        let columns = Vec::from_iter(
            columns
                .enumerate()
                .filter(|(_, own)| own.categories().is_some()),
        );
        let places = Vec::from_iter(columns.iter().map(|(place, _)| *place));
        if places.is_empty() {
            return Self(Vec::new());
        }
        let runs_of = |frame: &Frame| {
            let rows = frame.trainable_rows();
            let runs = |codes: Values| {
                let runs = rows.chunk_by(|&a, &b| codes[a].to_bits() == codes[b].to_bits());
                Vec::from_iter(runs.map(|run| (codes[run[0]], run.len())))
            };
            Vec::from_iter(codes_at(frame, &places).into_iter().map(runs))
        };
        let runs: Vec<_> = features.frames.par_iter().map(runs_of).collect();
        let commonest = |(at, (place, column)): (usize, (usize, &Column))| {
            let mut counts = HashMap::new();
            for (code, rows) in runs
                .iter()
                .flat_map(|own| &own[at])
                .filter(|run| !run.0.is_nan())
            {
                *counts.entry(code.to_bits()).or_insert(0) += rows;
            }
            let mut counts = Vec::from_iter(counts);
            counts.sort_unstable_by_key(|&(code, count)| (std::cmp::Reverse(count), code));
            if counts.len() > MOST_CATEGORIES {
                findings.warn(format!(
                    "`{}` has more than {MOST_CATEGORIES} categories, so the rarer ones count as missing",
                    column.name
                ));
            }
            let codes = counts.into_iter().take(MOST_CATEGORIES);
            (place, codes.map(|(code, _)| f64::from_bits(code)).collect())
        };
        Self(columns.into_iter().enumerate().map(commonest).collect())
    }

    pub fn apply<'a>(&self, features: &'a Panel, needs: Needs) -> Cow<'a, Panel> {
        if self.0.is_empty() {
            return Cow::Borrowed(features);
        }
        let places = Vec::from_iter(self.0.iter().map(|(place, _)| *place));
        // Most indicators are constant for a symbol, and all of those share two buffers.
        let longest = features.frames.iter().map(Frame::len).max().unwrap_or(0);
        let constants = [0.0_f32, 1.0].map(|value| Buffer::from(vec![value; longest]));
        let encode = |frame: &Frame| {
            let mut encoded = frame.clone();
            for ((place, known), codes) in self.0.iter().zip(codes_at(frame, &places)).rev() {
                let (column, numbers) = (&frame.columns[*place], numbers(known, &codes));
                let is_constant = numbers
                    .iter()
                    .all(|own| own.to_bits() == numbers[0].to_bits());
                let indicator = |number: usize| {
                    let flags = numbers.iter().map(|&own| own == number as f32);
                    let values = match flags.clone().next().filter(|_| is_constant) {
                        Some(flag) => constants[usize::from(flag)].slice(0..frame.len()),
                        None => flags.map(f32::from).collect(),
                    };
                    column
                        .with_values(Values::single(values))
                        .with_role(Role::Value)
                };
                let columns = match needs.categories {
                    true => vec![Column {
                        values: Values::single(numbers),
                        ..column.clone()
                    }],
                    false => (0..known.len().max(1)).map(indicator).collect(),
                };
                encoded.columns.splice(*place..=*place, columns);
            }
            encoded
        };
        let frames = features.frames.par_iter().map(encode).collect();
        Cow::Owned(Panel { frames })
    }
}

/// Each row's position among the `known` codes, or NaN.
fn numbers(known: &[f64], codes: &[f64]) -> Vec<f32> {
    let mut numbers = Vec::with_capacity(codes.len());
    for run in codes.chunk_by(|a, b| a.to_bits() == b.to_bits()) {
        let number = known.iter().position(|&code| code == run[0]);
        numbers.resize(
            numbers.len() + run.len(),
            number.map_or(f32::NAN, |n| n as f32),
        );
    }
    numbers
}

/// Some columns' values, without keeping any deferred column in memory.
fn codes_at(frame: &Frame, places: &[usize]) -> Vec<Values> {
    let own = Frame {
        columns: places
            .iter()
            .map(|&place| frame.columns[place].clone())
            .collect(),
        ..frame.clone()
    };
    own.loaded()
        .columns
        .into_iter()
        .map(|column| column.values)
        .collect()
}
