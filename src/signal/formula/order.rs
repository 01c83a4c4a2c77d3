//! Statistics of the order of a window's values: ranks and quantiles. The input holds no missing
//! value, and the rows before the first full window are left as they are.

use std::array::from_fn;
use std::collections::BTreeSet;

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use crate::numeric::simd::vectorized;

/// In a longer window, searching a tree is quicker than rewriting every value on each row.
const LONGEST_SORTED: usize = 512;

pub fn rank(out: &mut [f64], x: &[&[f64]], n: &[f64]) {
    /// Counts halves: two for each value below a window's last, and one for each that equals it.
    #[inline(always)]
    fn ranks<const ROWS: usize>(out: &mut [f64; ROWS], x: &[f64], n: usize) {
        let x = &x[..n - 1 + ROWS];
        let last = x.last_chunk::<ROWS>().expect("n is at least 1");
        let mut halves = [1_i64; ROWS];
        for values in x.array_windows::<ROWS>() {
            for row in 0..ROWS {
                halves[row] += i64::from(values[row] < last[row]);
                halves[row] += i64::from(values[row] <= last[row]);
            }
        }
        *out = from_fn(|row| halves[row] as f64 / (2 * n) as f64);
    }
    const BLOCK: usize = 32;
    let (x, n) = (x[0], n[0] as usize);
    let (blocks, rest) = out.get_mut(n - 1..).unwrap_or_default().as_chunks_mut();
    vectorized(
        #[inline(always)]
        || {
            for (block, out) in blocks.iter_mut().enumerate() {
                ranks::<BLOCK>(out, &x[block * BLOCK..], n);
            }
            for (row, out) in (blocks.len() * BLOCK..).zip(rest) {
                ranks(std::array::from_mut(out), &x[row..], n);
            }
        },
    );
}

/// A quantile lies `fraction` of the way from the sorted value at `below` to that at `above`.
#[derive(Clone, Copy)]
struct Place {
    below: usize,
    above: usize,
    fraction: f64,
}

impl Place {
    fn of(share: f64, n: usize) -> Self {
        let place = share * (n - 1) as f64;
        Self {
            below: place.floor() as usize,
            above: place.ceil() as usize,
            fraction: place.fract(),
        }
    }
}

/// One output for each of `shares`.
pub fn quantiles(outputs: &mut [&mut [f64]], x: &[f64], n: usize, shares: &[f64]) {
    if x.len() < n {
        return;
    }
    let places: Vec<Place> = shares.iter().map(|&share| Place::of(share, n)).collect();
    if n <= LONGEST_SORTED {
        crate::numeric::simd::arch().dispatch(BySortedWindows {
            outputs,
            x,
            n,
            places,
        });
    } else {
        for (out, place) in outputs.iter_mut().zip(places) {
            by_trees(out, x, n, place);
        }
    }
}

/// Cuts the series into stretches, one to a lane of a vector, and keeps each one's window sorted:
/// `sorted[i]` holds the values of rank `i`. A window that is not yet full ends in infinities.
struct BySortedWindows<'a, 'b> {
    outputs: &'a mut [&'b mut [f64]],
    x: &'a [f64],
    n: usize,
    places: Vec<Place>,
}

impl WithSimd for BySortedWindows<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (x, n, lanes) = (self.x, self.n, S::F64_LANES);
        let windows = x.len() + 1 - n;
        let length = windows.div_ceil(lanes);
        // The last stretches may overlap, so that all have one length.
        let start = |lane: usize| (lane * length).min(windows - length);

        // One vector for each step, after a window of infinities that the first values push out.
        let empty = simd.splat_f64s(f64::INFINITY);
        let mut steps = vec![empty; 2 * n - 1 + length];
        for lane in 0..lanes {
            for (step, value) in steps[n..].iter_mut().zip(&x[start(lane)..]) {
                // Adding 0 turns -0 into 0, or their order would depend on where a stretch starts.
                cast_slice_mut(std::slice::from_mut(step))[lane] = value + 0.0;
            }
        }

        let mut sorted = vec![empty; n + 1];
        let mut found = vec![empty; length * self.places.len()];
        let mut changes = steps.iter().zip(&steps[n..]);
        for (&leaving, &entering) in changes.by_ref().take(n - 1) {
            replace(simd, &mut sorted, leaving, entering);
        }
        for ((&leaving, &entering), found) in changes.zip(found.chunks_mut(self.places.len())) {
            replace(simd, &mut sorted, leaving, entering);
            for (found, place) in found.iter_mut().zip(&self.places) {
                let (below, above) = (sorted[place.below], sorted[place.above]);
                let fraction = simd.splat_f64s(place.fraction);
                *found = simd.add_f64s(below, simd.mul_f64s(simd.sub_f64s(above, below), fraction));
            }
        }

        let stride = lanes * self.places.len();
        for (place, out) in self.outputs.iter_mut().enumerate() {
            for lane in 0..lanes {
                let steps = cast_slice::<_, f64>(&found).chunks_exact(stride);
                for (out, step) in out[start(lane) + n - 1..].iter_mut().zip(steps) {
                    *out = step[place * lanes + lane];
                }
            }
        }
    }
}

/// Without branches: values from `leaving` on move down a place, then those above `entering` move up.
#[inline(always)]
fn replace<S: Simd>(simd: S, sorted: &mut [S::f64s], leaving: S::f64s, entering: S::f64s) {
    let (mut before, mut here) = (simd.splat_f64s(f64::NEG_INFINITY), sorted[0]);
    for rank in 1..sorted.len() {
        let next = sorted[rank];
        let kept = simd.select_f64s(simd.less_than_f64s(here, leaving), here, next);
        sorted[rank - 1] = simd.max_f64s(before, simd.min_f64s(kept, entering));
        (before, here) = (kept, next);
    }
}

/// Keeps the window as two ordered sets, split just above the value at `place.below`.
fn by_trees(out: &mut [f64], x: &[f64], n: usize, place: Place) {
    // Whole numbers in the order of the values, which the row makes unique.
    let key = |row: usize| {
        let bits = x[row].to_bits() as i64;
        (if bits < 0 { bits ^ i64::MAX } else { bits }, row)
    };
    let (mut lower, mut upper) = (BTreeSet::new(), BTreeSet::new());
    for (row, out) in out.iter_mut().enumerate() {
        if row >= n && !lower.remove(&key(row - n)) {
            upper.remove(&key(row - n));
        }
        match lower.last().is_some_and(|&last| key(row) < last) {
            true => lower.insert(key(row)),
            false => upper.insert(key(row)),
        };
        if lower.len() > place.below + 1 {
            upper.extend(lower.pop_last());
        } else if lower.len() <= place.below {
            lower.extend(upper.pop_first());
        }
        if let (true, Some(below)) = (row + 1 >= n, lower.last()) {
            let above = upper.first().filter(|_| place.above > place.below);
            let (below, above) = (x[below.1], x[above.unwrap_or(below).1]);
            *out = below + (above - below) * place.fraction;
        }
    }
}
