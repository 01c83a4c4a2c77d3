//! Seeded rows for the tests of trees.

use std::ops::Range;

use ndarray::Array2;
use quantdag::learn::columns::Reader;
use quantdag::learn::{Columns, Dataset, Problem, Task};
use serde::Deserialize;

const FEATURES: usize = 9;

/// The generator of tests/reference/trees.py.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Data {
    pub classes: usize,
    pub missing: f64,
    pub levels: Option<f64>,
    pub weighted: bool,
    /// The size of further noise, with heavy tails.
    pub noise: f64,
}

pub fn uniform(seed: u64, position: usize) -> f64 {
    let z = (position as u64 + 1 + (seed << 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((z ^ z >> 31) >> 11) as f64 / (1_u64 << 53) as f64
}

fn task(classes: usize) -> Task {
    match classes {
        0 => Task::Regression,
        classes => Task::Classes(classes),
    }
}

impl Data {
    pub fn classes(classes: usize) -> Self {
        Self {
            classes,
            ..Self::default()
        }
    }

    pub fn rows(self, seed: u64, rows: Range<usize>) -> Dataset {
        let u = |row: usize, k| uniform(seed, (rows.start + row) * (2 * FEATURES + 3) + k);
        let x = |row, feature| 2.0 * u(row, feature) - 1.0;
        let gone = |row, feature| u(row, FEATURES + feature) < self.missing;
        let target = |row| {
            let y = (3.0 * x(row, 0)).sin() + 2.0 * x(row, 1) * x(row, 2) + x(row, 3).abs();
            let y = y + f64::from(x(row, 8) > 0.3) - 0.85 + f64::from(gone(row, 4));
            let y = y + 2.0 * (u(row, 2 * FEATURES) - u(row, 2 * FEATURES + 1));
            let y = y + self.noise * (3.0 * (u(row, 2 * FEATURES + 2) - 0.5)).tan();
            match self.classes as f64 {
                0.0 => y,
                classes => (y + classes / 2.0).floor().clamp(0.0, classes - 1.0),
            }
        };
        let seen = |(row, feature)| match self.levels {
            _ if gone(row, feature) => f64::NAN,
            Some(levels) => (x(row, feature) * levels / 2.0).floor(),
            None => x(row, feature),
        };
        let weight = |row| 0.5 + 2.0 * u(row, 2 * FEATURES + 2);
        Dataset {
            samples: Array2::from_shape_fn((rows.len(), FEATURES), seen).into(),
            y: (0..rows.len()).map(target).collect(),
            weights: self.weighted.then(|| (0..rows.len()).map(weight).collect()),
        }
    }

    pub fn problem(self, seed: u64, rows: usize) -> Problem {
        Problem {
            task: task(self.classes),
            train: self.rows(seed, 0..rows),
            holdout: None,
            seed,
            cancel: Default::default(),
        }
    }
}

/// The rows of one date.
pub const SYMBOLS: usize = 50;

/// Rows with dates, whose first features are categories.
struct Described {
    x: Array2<f64>,
    categories: usize,
}

impl Columns for Described {
    fn features(&self) -> usize {
        self.x.features()
    }

    fn parts(&self) -> Vec<usize> {
        self.x.parts()
    }

    fn open(&self, part: usize) -> Reader<'_> {
        self.x.open(part)
    }

    fn open_double(&self, part: usize) -> Reader<'_, f64> {
        self.x.open_double(part)
    }

    fn is_category(&self, feature: usize) -> bool {
        feature < self.categories
    }

    fn dates(&self) -> Option<Vec<i64>> {
        Some(
            (0..self.x.nrows())
                .map(|row| (row / SYMBOLS) as i64)
                .collect(),
        )
    }
}

pub fn describe(data: &mut Dataset, categories: usize) {
    let x = data.samples.x.clone();
    data.samples.source = Some(Box::new(Described { x, categories }));
}

pub fn problem(classes: usize, x: Array2<f64>, y: Vec<f64>) -> Problem {
    let train = Dataset {
        samples: x.into(),
        y,
        weights: None,
    };
    Problem {
        task: task(classes),
        train,
        holdout: None,
        seed: 0,
        cancel: Default::default(),
    }
}
