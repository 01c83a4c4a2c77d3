//! Sequential minimal optimisation of a few variables, with second-order selection (Fan, Chen and
//! Lin, 2005).
//!
//! A step raises the variable of the steepest slope and lowers the partner that gains most,
//! `(slopeᵢ - slopeⱼ)² / (2 - 2Kᵢⱼ)`. Rows of the kernel are computed when first needed and cached.
//! A search is one integer maximum over values whose last bits hold their position, so it vectorises.

use super::dual::{Dual, Variable};
use super::expansion::gaussian;
use crate::learn::distance::LANES;
use crate::numeric::simd::vectorized;

/// The most variables. A power of two.
pub const SIZE: usize = 256;
const POSITION: i32 = SIZE as i32 - 1;
const MOST_STEPS: usize = 20 * SIZE;
/// Stands in for the curvature between two equal points.
const FLAT: f32 = 1e-7;

/// The kernel cache, whose memory serves round after round.
#[derive(Default)]
pub struct Subproblem {
    kernel: Vec<f32>,
}

impl Subproblem {
    /// Steps until no pair's slopes differ by `goal`, or for long enough, and counts the steps.
    pub fn improve(
        &mut self,
        dual: &Dual,
        variables: &mut [Variable],
        residuals: Vec<f64>,
        goal: f64,
    ) -> usize {
        let residuals = residuals.iter().map(|&residual| residual as f32).collect();
        vectorized(
            #[inline(always)]
            || self.step_until(dual, variables, residuals, goal as f32),
        )
    }

    #[inline(always)]
    fn step_until(
        &mut self,
        dual: &Dual,
        variables: &mut [Variable],
        mut residuals: Vec<f32>,
        goal: f32,
    ) -> usize {
        let (tiles, size) = (
            dual.tiles(variables),
            variables.len().next_multiple_of(LANES),
        );
        residuals.resize(size, 0.0);
        self.kernel.resize(size * size, 0.0);
        let (mut rising, mut falling) = (vec![f32::NEG_INFINITY; size], vec![f32::INFINITY; size]);
        for (at, variable) in variables.iter().enumerate() {
            [rising[at], falling[at]] = variable.offsets().map(|offset| offset as f32);
        }
        // Gains are measured in goals, so that their squares neither vanish nor overflow.
        let (mut cached, unit) = ([false; SIZE], goal.recip());
        macro_rules! cache_row {
            ($at:ident) => {
                if !std::mem::replace(&mut cached[$at], true) {
                    let row = self.kernel[$at * size..][..size].as_chunks_mut::<LANES>().0;
                    for (number, out) in row.iter_mut().enumerate() {
                        *out =
                            gaussian(tiles.tile(number), dual.point(&variables[$at]), dual.gamma);
                    }
                }
            };
        }
        for steps in 0..MOST_STEPS {
            let (mut steepest, mut lowest) = (i32::MIN, i32::MAX);
            for (at, ((residual, up), down)) in
                (0..).zip(residuals.iter().zip(&rising).zip(&falling))
            {
                steepest = steepest.max(marked(sortable(residual + up), at));
                lowest = lowest.min(sortable(residual + down));
            }
            let i = position(steepest);
            let slope = residuals[i] + rising[i];
            if sortable(slope - goal) < lowest {
                return steps;
            }
            cache_row!(i);
            let mut best = i32::MIN;
            let partners = residuals.iter().zip(&falling).zip(&self.kernel[i * size..]);
            for (at, ((residual, down), kernel)) in (0..).zip(partners) {
                let rise = larger(slope - (residual + down), 0.0) * unit;
                let gain = rise * rise / larger(1.0 - kernel, FLAT);
                best = best.max(marked(gain.to_bits() as i32, at));
            }
            let j = position(best);
            cache_row!(j);
            let (row_i, row_j) = (
                &self.kernel[i * size..][..size],
                &self.kernel[j * size..][..size],
            );
            let ideal =
                (slope - (residuals[j] + falling[j])) / (2.0 * larger(1.0 - row_i[j], FLAT));
            let (top, bottom) = (variables[i].stops()[0], variables[j].stops()[1]);
            let (room_i, room_j) = (top - variables[i].value, variables[j].value - bottom);
            let step = f64::from(ideal).min(room_i).min(room_j);
            // A variable that reaches its stop lands on it exactly.
            variables[i].value = if step == room_i {
                top
            } else {
                variables[i].value + step
            };
            variables[j].value = if step == room_j {
                bottom
            } else {
                variables[j].value - step
            };
            for at in [i, j] {
                [rising[at], falling[at]] = variables[at].offsets().map(|offset| offset as f32);
            }
            for ((residual, k_i), k_j) in residuals.iter_mut().zip(row_i).zip(row_j) {
                *residual = (k_j - k_i).mul_add(step as f32, *residual);
            }
        }
        MOST_STEPS
    }
}

/// An integer that sorts as the number does.
#[inline(always)]
fn sortable(value: f32) -> i32 {
    let bits = value.to_bits() as i32;
    bits ^ ((bits >> 31) & i32::MAX)
}

/// Of keys that are equal but for their last bits, the lower position is then the larger.
#[inline(always)]
fn marked(key: i32, position: i32) -> i32 {
    (key | POSITION) ^ position
}

#[inline(always)]
fn position(marked: i32) -> usize {
    (!marked & POSITION) as usize
}

/// One instruction, unlike `f32::max`.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}
