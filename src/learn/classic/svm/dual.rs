//! The dual problem of a Gaussian support vector machine, solved by decomposition.
//!
//! Maximise `Σ yᵢβᵢ - epsilon Σ |βᵢ| - ½ βᵀKβ` with `Σ βᵢ = 0` and each `βᵢ` between its bounds.
//! That covers classes (`y` is ±1, one bound is 0) and values. Each round picks the variables that
//! are furthest from optimal, improves them by [`smo`], and brings all residuals `y - Kβ` up to
//! date in one blocked pass. Once most variables rest at a bound, the others are solved as a
//! smaller problem of the same kind. Memory is linear in the rows.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::expansion::Expansion;
use super::smo::{self, Subproblem};
use crate::cancel::Cancel;
use crate::learn::distance::{LANES, Tiles, point};

/// A problem is too hard after this many steps, some seconds' worth, and some more for each row.
const MOST_STEPS: usize = 30_000_000;
const STEPS_PER_ROW: usize = 200;
/// The tiles that are worth a task of their own.
const TASK: usize = 16;

#[derive(Clone, Copy)]
pub struct Variable {
    pub row: usize,
    pub value: f64,
    low: f64,
    high: f64,
    epsilon: f64,
}

impl Variable {
    pub fn new(row: usize, low: f64, high: f64, epsilon: f64) -> Self {
        Self {
            row,
            value: 0.0,
            low,
            high,
            epsilon,
        }
    }

    /// What to add to the residual for the objective's slope just above the value, and just below
    /// it. At a bound it is the infinity that rules the move out.
    #[inline(always)]
    pub fn offsets(&self) -> [f64; 2] {
        let tube = |positive: bool| {
            if positive {
                -self.epsilon
            } else {
                self.epsilon
            }
        };
        let (can_rise, can_fall) = (self.value < self.high, self.value > self.low);
        [
            if can_rise {
                tube(self.value >= 0.0)
            } else {
                f64::NEG_INFINITY
            },
            if can_fall {
                tube(self.value > 0.0)
            } else {
                f64::INFINITY
            },
        ]
    }

    /// How far it can rise, and fall, before the slope changes: to a bound or to 0.
    #[inline(always)]
    pub fn stops(&self) -> [f64; 2] {
        [
            if self.value < 0.0 { 0.0 } else { self.high },
            if self.value > 0.0 { 0.0 } else { self.low },
        ]
    }

    fn is_free(&self) -> bool {
        self.value != 0.0 && self.low < self.value && self.value < self.high
    }
}

pub struct Dual<'a> {
    pub cancel: &'a Cancel,
    pub points: &'a [f32],
    pub width: usize,
    pub gamma: f32,
    /// At the optimum, no variable gains more than this by rising while another falls.
    pub tolerance: f64,
}

impl Dual<'_> {
    /// The optimal variables and the bias.
    pub fn solve(&self, mut variables: Vec<Variable>, y: Vec<f64>) -> Result<(Vec<Variable>, f64)> {
        let mut solver = Solver {
            dual: self,
            subproblem: Subproblem::default(),
            steps_left: MOST_STEPS + STEPS_PER_ROW * variables.len(),
        };
        let bias = solver.close_gap(&mut variables, y, self.tolerance)?;
        Ok((variables, bias))
    }

    pub fn tiles(&self, variables: &[Variable]) -> Tiles {
        let points = variables.iter().map(|variable| self.point(variable));
        Tiles::new(self.width, points)
    }

    #[inline(always)]
    pub fn point(&self, variable: &Variable) -> &[f32] {
        point(self.points, self.width, variable.row)
    }
}

struct Solver<'a> {
    dual: &'a Dual<'a>,
    subproblem: Subproblem,
    steps_left: usize,
}

impl Solver<'_> {
    /// Improves the variables until no pair's slopes differ by `goal`, and returns the bias.
    fn close_gap(
        &mut self,
        variables: &mut [Variable],
        mut residuals: Vec<f64>,
        goal: f64,
    ) -> Result<f64> {
        let (dual, count) = (self.dual, variables.len());
        let tiles = dual.tiles(variables);
        residuals.resize(count.next_multiple_of(LANES), 0.0);
        let mut picked: Vec<usize> = Vec::new();
        loop {
            self.dual.cancel.check()?;
            let slopes = |(v, residual): (&Variable, &f64)| v.offsets().map(|o| residual + o);
            let slopes: Vec<[f64; 2]> = variables.iter().zip(&residuals).map(slopes).collect();
            let highest = slopes.iter().map(|s| s[0]).fold(f64::MIN, f64::max);
            let lowest = slopes.iter().map(|s| s[1]).fold(f64::MAX, f64::min);
            let (gap, bias) = (highest - lowest, (highest + lowest) / 2.0);
            if gap < goal {
                return Ok(bias);
            }
            ensure!(
                self.steps_left > 0,
                "the svm did not converge; lower `c`, or put a `scale` node before this one"
            );

            let can_gain = |&at: &usize| slopes[at][0] >= lowest || slopes[at][1] <= highest;
            let active = (0..count).filter(can_gain).count();
            let shrinks = smo::SIZE < active && 2 * active < count;
            if shrinks {
                picked = (0..count).filter(can_gain).collect();
            } else {
                picked.retain(|&position| variables[position].is_free());
                pick(&mut picked, &slopes, [lowest, highest]);
            }
            let mut own: Vec<Variable> = picked.iter().map(|&at| variables[at]).collect();
            let centred = picked.iter().map(|&at| residuals[at] - bias).collect();
            let next_goal = (0.1 * gap).max(0.9 * goal);
            if shrinks {
                self.close_gap(&mut own, centred, next_goal)?;
            } else {
                let steps = self.subproblem.improve(dual, &mut own, centred, next_goal);
                self.steps_left = self.steps_left.saturating_sub(steps.max(smo::SIZE));
            }
            let mut terms = Vec::with_capacity(own.len());
            for (&position, new) in picked.iter().zip(own) {
                terms.push((new.row, 0, variables[position].value - new.value));
                variables[position] = new;
            }
            let change = Expansion::new(dual.points, dual.width, dual.gamma, terms);
            let sums = residuals.as_chunks_mut::<LANES>().0.par_chunks_mut(1);
            let sums = sums.enumerate().with_min_len(TASK);
            sums.for_each(|(number, sums)| change.add_to(sums, tiles.tile(number)));
        }
    }
}

/// Keeps the newest of `picked`, which stops rounds from undoing each other, and fills up with
/// the variables that gain most by rising and by falling.
fn pick(picked: &mut Vec<usize>, slopes: &[[f64; 2]], [lowest, highest]: [f64; 2]) {
    picked.drain(..picked.len().saturating_sub(smo::SIZE / 2));
    let mut taken = vec![false; slopes.len()];
    picked.iter().for_each(|&position| taken[position] = true);
    for side in 0..2 {
        let wanted = (smo::SIZE - picked.len()) / (2 - side);
        // The gain is positive, so its bits sort as it does; the position settles ties.
        let mut keys = vec![0_u64; slopes.len() + 1];
        let mut found = 0;
        for (position, (slope, &taken)) in slopes.iter().zip(&taken).enumerate() {
            let gain = [slope[0] - lowest, highest - slope[1]][side];
            keys[found] = u64::from(!(gain as f32).to_bits()) << 32 | position as u64;
            found += usize::from(gain > 0.0 && !taken);
        }
        keys.truncate(found);
        if found > wanted {
            keys.select_nth_unstable(wanted);
            keys.truncate(wanted);
        }
        keys.sort_unstable();
        for position in keys.iter().rev().map(|&key| key as u32 as usize) {
            taken[position] = true;
            picked.push(position);
        }
    }
}
