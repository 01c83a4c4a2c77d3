//! The noise level of each window: σ = median |finest detail| / 0.6745.
//!
//! Windows two rows apart share all their interior details but one, so a sorted list for the even
//! windows and one for the odd are kept up to date. Inserting `x` into a sorted `s` needs no
//! branch: the new `s[i]` is `x` held between `s[i − 1]` and `s[i]`.

use super::lanes::{LANES, Lanes};
use super::layout::Level;

/// The median of the absolute value of a standard normal variable.
const NORMAL_MEDIAN: f64 = 0.674_489_750_196_081_7;
const LOWEST: Lanes = Lanes::ZERO;
const HIGHEST: Lanes = Lanes::all(f64::INFINITY);

pub struct Noise<'a> {
    finest: &'a Level,
    first_slot: usize,
    sorted: [Vec<Lanes>; 2],
    /// The stretch of a sorted list from which the median can come.
    middle: Vec<Lanes>,
}

impl<'a> Noise<'a> {
    /// `array` holds the interior coefficients of the first two windows, at least.
    pub fn new(finest: &'a Level, array: &[Lanes]) -> Self {
        let first_slot = finest
            .first_interior
            .as_ref()
            .map_or(0, |first| first.detail);
        let mut sizes = Vec::with_capacity(finest.interior_count);
        let sorted = [0, 1].map(|window| {
            let mut sorted = vec![LOWEST; finest.interior_count];
            let details = array[first_slot + window..]
                .iter()
                .step_by(2)
                .take(sorted.len());
            for lane in 0..LANES {
                // Positive numbers sort as their bits do.
                sizes.extend(details.clone().map(|detail| detail.0[lane].abs().to_bits()));
                sizes.sort_unstable();
                for (place, size) in sorted.iter_mut().zip(sizes.drain(..)) {
                    place.0[lane] = f64::from_bits(size);
                }
            }
            sorted
        });
        let middle = vec![LOWEST; finest.edges.len() + 2 - finest.details.len() % 2];
        Self {
            finest,
            first_slot,
            sorted,
            middle,
        }
    }

    /// σ of a window whose edges are in `array`. Windows are asked for in order.
    #[inline(always)]
    pub fn deviation(&mut self, array: &[Lanes], window: usize) -> Lanes {
        let sorted = &mut self.sorted[window % 2];
        if window >= 2 && !sorted.is_empty() {
            let left = self.first_slot + window - 2;
            let entered = left + 2 * sorted.len();
            replace(
                sorted,
                array[left].map(f64::abs),
                array[entered].map(f64::abs),
            );
        }

        // Each edge that joins the list can move a value up one place.
        let lower_median = (self.finest.details.len() - 1) / 2;
        for (place, value) in self.middle.iter_mut().enumerate() {
            *value = match (lower_median + place).checked_sub(self.finest.edges.len()) {
                Some(rank) => *sorted.get(rank).unwrap_or(&HIGHEST),
                None => LOWEST,
            };
        }
        let mut middle = &mut self.middle[..];
        for edge in &self.finest.edges {
            let size = array[window + edge.detail].map(f64::abs);
            let mut below = middle[0];
            middle = &mut middle[1..];
            for value in middle.iter_mut() {
                (*value, below) = (size.between(below, *value), *value);
            }
        }
        middle[0].with(middle[middle.len() - 1], |a, b| {
            (a + b) * (0.5 / NORMAL_MEDIAN)
        })
    }
}

/// Takes `old` out of a sorted list and puts `new` in.
#[inline(always)]
fn replace(sorted: &mut [Lanes], old: Lanes, new: Lanes) {
    let (mut below, last) = (LOWEST, sorted.len() - 1);
    for place in 0..last {
        // Stops the compiler from vectorising across places, which shuffles lanes and is slower.
        std::hint::black_box(());
        let without_old = |here, next, old| if here < old { here } else { next };
        let kept = sorted[place].with_two(sorted[place + 1], old, without_old);
        (sorted[place], below) = (new.between(below, kept), kept);
    }
    sorted[last] = new.between(below, HIGHEST);
}
