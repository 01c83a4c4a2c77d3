//! A node's running totals: for each feature and bin, the sums of `g` and `h` up to that bin.
//!
//! Running totals subtract as plain sums do, so a sibling's come from the parent's, and the scan
//! for a split is a loop with no dependence between bins.
//!
//! To add them up with vectors, a feature's bins are dealt into eight lanes of consecutive bins.
//! A bin's place in that order is its cell. With 32 bins:
//!
//! ```text
//! line 0    0  4  8 12 16 20 24 28
//! line 1    1  5  9 13 17 21 25 29    and so on
//! ```

use std::mem::take;

use pulp::Simd;

use super::gradients::{Pair, Scale, pack};
use crate::learn::trees::bins::MAX_BINS;
use crate::numeric::simd::vectorized;

const LANES: usize = 8;

/// Totals start from half a unit of `g`, so that dropping its fraction rounds it.
const HALF: Pair = 1 << 31;

type Line = [Pair; LANES];

/// One feature's sum of pairs for each cell.
pub type Sums = [Pair; MAX_BINS];

/// `bins` is a power of two, and at least two lines.
#[inline(always)]
pub fn cell(bin: u8, bins: usize) -> u8 {
    let lines = (bins / LANES) as u8;
    (bin & (lines - 1)) * LANES as u8 + (bin >> lines.trailing_zeros())
}

/// The inverse of [`cell`].
#[inline(always)]
pub fn bin(cell: u8, bins: usize) -> u8 {
    ((cell % LANES as u8) << (bins / LANES).trailing_zeros()) | (cell / LANES as u8)
}

/// A bin's place among the running totals. The middle lanes trade places on the way there, which
/// spares the shuffle that parts `g` from `h` from crossing between a vector's halves.
#[inline(always)]
pub fn place(bin: u8, bins: usize) -> usize {
    let cell = usize::from(cell(bin, bins));
    cell - cell % LANES + [0, 1, 4, 5, 2, 3, 6, 7][cell % LANES]
}

#[derive(Default)]
pub struct Histogram {
    bins: usize,
    /// Feature by feature: every `g`, then every `h`.
    totals: Vec<i32>,
}

/// One feature's running totals, by [`place`].
#[derive(Clone, Copy)]
pub struct Totals<'a> {
    pub g: &'a [i32],
    pub h: &'a [i32],
}

impl<'a> Totals<'a> {
    #[inline(always)]
    fn of(both: &'a [i32]) -> Self {
        let (g, h) = both.split_at(both.len() / 2);
        Self { g, h }
    }

    #[inline(always)]
    pub fn up_to(self, bin: u8) -> Pair {
        let place = place(bin, self.g.len());
        pack(self.g[place], self.h[place])
    }

    #[inline(always)]
    pub fn has_missing(self) -> bool {
        self.h[0] != 0
    }
}

impl Histogram {
    pub fn resized(self, features: usize, bins: usize) -> Self {
        let mut totals = self.totals;
        totals.resize(features * 2 * bins, 0);
        Self { bins, totals }
    }

    #[inline(always)]
    pub fn feature(&self, feature: usize) -> Totals<'_> {
        Totals::of(&self.totals[feature * 2 * self.bins..][..2 * self.bins])
    }

    pub fn total(&self) -> Pair {
        self.feature(0).up_to((self.bins - 1) as u8)
    }

    /// Becomes the running totals of `sums`, which it clears, and takes itself from `parent`.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        sums: &mut [Sums],
        parent: Option<&mut Self>,
        scale: Scale,
        mut visit: impl FnMut(usize, [Totals; 2]),
    ) {
        let bins = self.bins;
        let mut parents = parent.map(|own| own.totals.chunks_exact_mut(2 * bins));
        let mut next = starts(simd, &sums[0][..bins]);
        for (feature, totals) in self.totals.chunks_exact_mut(2 * bins).enumerate() {
            // The next feature's chain of additions overlaps this one's.
            let running = next;
            if let Some(sums) = sums.get(feature + 1) {
                next = starts(simd, &sums[..bins]);
            }
            let mut parent = parents.as_mut().and_then(Iterator::next);
            let own = &mut sums[feature][..bins];
            accumulate(
                simd,
                own,
                running,
                h_mask(scale),
                totals,
                parent.as_deref_mut(),
            );
            if let Some(parent) = parent {
                visit(feature, [Totals::of(totals), Totals::of(parent)]);
            }
        }
    }

    /// Those of `sums`, which it clears, as whole pairs: feature by feature, and by [`place`].
    pub fn running_totals(&self, sums: &mut [Sums]) -> Vec<Pair> {
        let mut all = vec![0; sums.len() * self.bins];
        for (totals, sums) in all.chunks_exact_mut(self.bins).zip(sums) {
            let mut running = HALF;
            for bin in (0..=u8::MAX).take(self.bins) {
                running += take(&mut sums[usize::from(cell(bin, self.bins))]);
                totals[place(bin, self.bins)] = running;
            }
        }
        all
    }

    /// Becomes these [running totals](Self::running_totals).
    pub fn set(&mut self, totals: &[Pair], scale: Scale) {
        let features = self.totals.chunks_exact_mut(2 * self.bins);
        for (own, totals) in features.zip(totals.chunks_exact(self.bins)) {
            let (g, h) = own.split_at_mut(self.bins);
            for ((g, h), &total) in g.iter_mut().zip(h).zip(totals) {
                (*g, *h) = ((total >> 32) as i32, total as i32 & h_mask(scale));
            }
        }
    }

    /// Adds `step` to some [running totals](Self::running_totals) for each unit of its own `h`.
    pub fn add_counts(&self, step: Pair, totals: &mut [Pair]) {
        vectorized(
            #[inline(always)]
            || {
                for (feature, totals) in totals.chunks_exact_mut(self.bins).enumerate() {
                    for (total, &count) in totals.iter_mut().zip(self.feature(feature).h) {
                        *total += step * Pair::from(count as u32);
                    }
                }
            },
        );
    }
}

fn h_mask(scale: Scale) -> i32 {
    i32::MAX >> (31 - scale.h_bits)
}

/// Two lines make a whole vector of `g`, and one of `h`.
type Step = [i32; 2 * LANES];

#[inline(always)]
fn steps(totals: &mut [i32]) -> impl Iterator<Item = (&mut Step, &mut Step)> {
    let (g, h) = totals.split_at_mut(totals.len() / 2);
    g.as_chunks_mut().0.iter_mut().zip(h.as_chunks_mut().0)
}

/// For each lane, the sum of those before it.
#[inline(always)]
fn starts(simd: impl Simd, sums: &[Pair]) -> Line {
    let mut lanes = [0; LANES];
    for [first, second] in sums.as_chunks::<LANES>().0.as_chunks().0 {
        lanes = add(simd, lanes, &add(simd, *first, second));
    }
    let mut running = [HALF; LANES];
    for lane in 1..LANES {
        running[lane] = running[lane - 1] + lanes[lane - 1];
    }
    running
}

/// Runs down all eight lanes at once.
#[inline(always)]
fn accumulate<S: Simd>(
    simd: S,
    sums: &mut [Pair],
    mut running: Line,
    h_mask: i32,
    totals: &mut [i32],
    parent: Option<&mut [i32]>,
) {
    const LOW: [usize; 2 * LANES] = [0, 2, 8, 10, 4, 6, 12, 14, 16, 18, 24, 26, 20, 22, 28, 30];
    let mut parent = steps(parent.unwrap_or_default());
    let lines = sums.as_chunks_mut::<LANES>().0.as_chunks_mut::<2>().0;
    for (lines, totals) in lines.iter_mut().zip(steps(totals)) {
        let [first, second] = take(lines);
        let between = add(simd, running, &first);
        running = add(simd, between, &second);
        let halves: [i32; 4 * LANES] = bytemuck::cast([between, running]);
        let (mut g, mut h) = (Step::default(), Step::default());
        for (lane, low) in LOW.into_iter().enumerate() {
            (g[lane], h[lane]) = (halves[low + 1], halves[low]);
        }
        combine::<S>(&mut h, &[h_mask; _], |h, mask| simd.and_i32s(h, mask));
        combine::<S>(totals.0, &g, |_, g| g);
        combine::<S>(totals.1, &h, |_, h| h);
        if let Some(whole) = parent.next() {
            combine::<S>(whole.0, &g, |whole, part| simd.sub_i32s(whole, part));
            combine::<S>(whole.1, &h, |whole, part| simd.sub_i32s(whole, part));
        }
    }
}

/// Changes `step` by whole vectors. After a shuffle, the compiler would go lane by lane.
#[inline(always)]
fn combine<S: Simd>(step: &mut Step, other: &Step, each: impl Fn(S::i32s, S::i32s) -> S::i32s) {
    let others = S::as_simd_i32s(other).0;
    for (own, &other) in S::as_mut_simd_i32s(step).0.iter_mut().zip(others) {
        *own = each(*own, other);
    }
}

/// Left to itself, the compiler adds these lane by lane.
#[inline(always)]
fn add<S: Simd>(simd: S, mut sums: Line, line: &Line) -> Line {
    let terms = S::as_simd_i64s(line).0;
    for (sum, &term) in S::as_mut_simd_i64s(&mut sums).0.iter_mut().zip(terms) {
        *sum = simd.add_i64s(*sum, term);
    }
    sums
}
