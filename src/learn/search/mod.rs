//! Searches over a space of parameters. The caller asks for points, scores them and tells.
//!
//! A search is a function of its seed and of what it is told, and a longer one first asks exactly
//! what a shorter one does, so that cached trials are reused.

mod front;
mod grid;
mod nsga2;
mod random;
mod space;
#[cfg(test)]
mod tests;

pub use front::{nearest_ideal, pareto_front};
pub use grid::Grid;
pub use nsga2::{Evolution, Nsga2};
pub use random::Random;
pub use space::Dimension;

pub trait Search {
    /// The next points to score, none of them asked before; empty when the search is finished.
    /// A point holds, for each dimension, a choice's position or a range's value.
    fn ask(&mut self) -> Vec<Vec<f64>>;

    /// The objectives of the points last asked, in their order. Lower is better, and NaN is worst.
    fn tell(&mut self, objectives: &[Vec<f64>]);
}
