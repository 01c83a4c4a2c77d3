//! The dimensions of a search, and how to draw and vary a value in each.

use std::collections::HashSet;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::numeric::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dimension {
    /// One of this many, at least one, in no order.
    Choice(usize),
    /// Both ends are finite and included, and `min ≤ max`. With `log`, `min > 0`. With `integer`,
    /// both are whole.
    Range {
        min: f64,
        max: f64,
        log: bool,
        integer: bool,
    },
}

impl Dimension {
    /// How many values it has, unless it is continuous.
    pub fn count(self) -> Option<usize> {
        match self {
            Self::Choice(count) => Some(count),
            Self::Range {
                min, max, integer, ..
            } => (integer || min == max).then_some((max - min + 1.0) as usize),
        }
    }

    pub(super) fn draw(self, rng: &mut Rng) -> f64 {
        self.value_at(rng.random())
    }

    /// Another choice, or a step along a range: mostly small, to refine, and at times right across.
    pub(super) fn mutate(self, value: f64, rng: &mut Rng) -> f64 {
        match self {
            Self::Choice(..2) => value,
            Self::Choice(count) => ((value as usize + rng.random_range(1..count)) % count) as f64,
            Self::Range {
                min, max, integer, ..
            } => {
                let step = rng.sample::<f64, _>(StandardNormal) * rng.random_range(0.02..0.4);
                let moved = self.value_at(self.share_of(value) + step);
                if integer && moved == value {
                    (value + step.signum()).clamp(min, max)
                } else {
                    moved
                }
            }
        }
    }

    /// The value that lies `share` of the way along. Each whole number owns a cell about itself, so
    /// that the ends are as likely as the rest.
    fn value_at(self, share: f64) -> f64 {
        let (low, high) = self.ends();
        let along = low * (1.0 - share) + high * share;
        match self {
            Self::Choice(count) => along.floor().min(count as f64 - 1.0),
            Self::Range {
                min, max, integer, ..
            } => {
                let value = if self.is_log() {
                    libm::exp(along)
                } else {
                    along
                };
                // Adding zero turns -0 into 0.
                if integer { value.round() } else { value }.clamp(min, max) + 0.0
            }
        }
    }

    fn share_of(self, value: f64) -> f64 {
        let (low, high) = self.ends();
        let along = self.along(value);
        if high > low {
            (along / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)
        } else {
            0.0
        }
    }

    fn ends(self) -> (f64, f64) {
        match self {
            Self::Choice(count) => (0.0, count as f64),
            Self::Range {
                min, max, integer, ..
            } => {
                let margin = if integer { 0.5 } else { 0.0 };
                (self.along(min - margin), self.along(max + margin))
            }
        }
    }

    /// A value on the scale on which draws are even.
    fn along(self, value: f64) -> f64 {
        if self.is_log() {
            libm::log(value)
        } else {
            value
        }
    }

    fn is_log(self) -> bool {
        matches!(self, Self::Range { log: true, .. })
    }
}

pub(super) fn draw_point(space: &[Dimension], rng: &mut Rng) -> Vec<f64> {
    space.iter().map(|dimension| dimension.draw(rng)).collect()
}

/// The points asked so far, so that no trial is spent on one twice.
#[derive(Default)]
pub(super) struct Asked(HashSet<Vec<u64>>);

impl Asked {
    /// Up to `count` new points from `propose`; fewer once it keeps repeating itself, as it must
    /// when a small space runs out.
    pub fn fresh(&mut self, count: usize, mut propose: impl FnMut() -> Vec<f64>) -> Vec<Vec<f64>> {
        let (mut points, mut repeats) = (Vec::new(), 0);
        while points.len() < count && repeats < 100 + 20 * self.0.len() {
            let point = propose();
            if self
                .0
                .insert(point.iter().map(|value| value.to_bits()).collect())
            {
                points.push(point);
                repeats = 0;
            } else {
                repeats += 1;
            }
        }
        points
    }
}
