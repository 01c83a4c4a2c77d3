//! Features that share one histogram, so that one addition serves them all.
//!
//! Some features take few values, and some follow from others. Together such features show few
//! combinations of cells, and a row needs only its combination's number: its code. Gradients are
//! summed by code, and then dealt to each member's cells. The sums are the same to the bit.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::gradients::Pair;
use super::histogram::Sums;
use crate::learn::trees::bins::{MAX_BINS, sample_rows};

/// The most codes in a bundle.
pub const CODES: usize = 2048;

/// The most that the sample may show. The other rows bring some more.
const SAMPLED_CODES: usize = 1000;

const SAMPLE: usize = 1 << 14;

/// A pair of features is given up if nearly all of this many rows have codes of their own.
const TRIAL: usize = 256;

/// A bundle looks for members among this many features, so that wide input stays quick.
const CANDIDATES: usize = 256;

/// And takes the best of this many that fit.
const FINALISTS: usize = 8;

/// Their cells make one word.
const MEMBERS: usize = 8;

/// The rows that one task takes.
const TASK_ROWS: usize = 1 << 12;

/// One bundle's sum of pairs for each code.
pub type CodeSums = [Pair; CODES];

pub struct Bundle {
    pub features: Vec<usize>,
    /// For each code, the members' cells.
    cells: Vec<u8>,
    codes: FxHashMap<u64, u16>,
}

impl Bundle {
    #[inline(always)]
    fn combination(&self, row: &[u8]) -> u64 {
        let cells = self.features.iter().rev().map(|&feature| row[feature]);
        cells.fold(0, |word, cell| word << 8 | u64::from(cell))
    }

    /// The code of one of the rows that it was found on.
    #[inline(always)]
    pub fn code(&self, row: &[u8]) -> u16 {
        self.codes[&self.combination(row)]
    }

    /// One member's cell for each code.
    pub fn cells_of(&self, member: usize) -> impl Iterator<Item = u8> {
        self.cells[member..]
            .iter()
            .step_by(self.features.len())
            .copied()
    }

    /// Numbers the combinations in some more rows, unless they are too many.
    fn learn(&mut self, rows: &[u8], stride: usize) -> bool {
        for row in rows.chunks_exact(stride) {
            let (combination, next) = (self.combination(row), self.codes.len() as u16);
            self.codes.entry(combination).or_insert_with(|| {
                self.cells
                    .extend(&combination.to_le_bytes()[..self.features.len()]);
                next
            });
        }
        self.codes.len() <= CODES
    }

    /// Adds `by_code`, which it clears, to each member's sums.
    pub fn deal(&self, by_code: &mut CodeSums, members: &mut [Sums]) {
        // A count that the compiler knows unrolls the inner loop.
        match members {
            [_, _] => deal(&self.cells, by_code, &mut members[..2]),
            [_, _, _] => deal(&self.cells, by_code, &mut members[..3]),
            _ => deal(&self.cells, by_code, members),
        }
    }
}

#[inline(always)]
fn deal(cells: &[u8], by_code: &mut CodeSums, members: &mut [Sums]) {
    for (cells, &sum) in cells.chunks_exact(members.len()).zip(&*by_code) {
        for (sums, &cell) in members.iter_mut().zip(cells) {
            sums[usize::from(cell)] += sum;
        }
    }
    by_code[..cells.len() / members.len()].fill(0);
}

/// `rows` holds cells, with `stride` for each row.
pub fn find(rows: &[u8], stride: usize, features: usize) -> Vec<Bundle> {
    let sample = sample_rows(rows.len() / stride, SAMPLE);
    // In steps of an odd number, the first few rows already come from all over.
    let scattered = (0..sample.len()).map(|at| sample[at * 6_329 % sample.len()]);
    let sample = Vec::from_iter(scattered.map(|row| &rows[row * stride..][..stride])).concat();
    let column = |feature| Vec::from_iter(sample.iter().skip(feature).step_by(stride).copied());
    let columns: Vec<Vec<u8>> = (0..features).into_par_iter().map(column).collect();
    let mut bundles = Vec::from_iter(group(&columns).into_iter().map(|features| Bundle {
        features,
        cells: Vec::new(),
        codes: FxHashMap::default(),
    }));
    for rows in rows.chunks(TASK_ROWS * stride) {
        let learn = |mut own: Bundle| own.learn(rows, stride).then_some(own);
        bundles = bundles.into_par_iter().filter_map(learn).collect();
    }
    bundles
}

/// Starts from the feature with the most values, and adds partners until none fits.
fn group(columns: &[Vec<u8>]) -> Vec<Vec<usize>> {
    let none = vec![0; columns[0].len()];
    let count = |own: &Vec<u8>| combinations::<1>(&none, own, MAX_BINS).unwrap_or(MAX_BINS);
    let values: Vec<_> = columns.par_iter().map(count).collect();
    let mut left = Vec::from_iter(0..columns.len());
    left.sort_by_key(|&feature| values[feature]);
    let mut groups = Vec::new();
    while let Some(first) = left.pop() {
        let (mut group, mut codes) = (vec![first], joined(&none, &columns[first]));
        while group.len() < MEMBERS
            && let Some(at) = partner(&codes, &left, columns, &values)
        {
            let feature = left.remove(at);
            codes = joined(&codes, &columns[feature]);
            group.push(feature);
        }
        groups.extend((group.len() > 1).then_some(group));
    }
    groups
}

/// The place in `left` of a feature that fits, and brings few new codes for its own number of values.
fn partner(codes: &[u16], left: &[usize], columns: &[Vec<u8>], values: &[usize]) -> Option<usize> {
    let cost = |at: usize, count: Option<usize>| Some((count? * MAX_BINS / values[left[at]], at));
    let in_trial = |at: usize| {
        cost(
            at,
            combinations::<TRIAL>(&codes[..TRIAL], &columns[left[at]], TRIAL * 15 / 16),
        )
    };
    let in_full = |(_, at): (_, usize)| {
        cost(
            at,
            combinations::<SAMPLED_CODES>(codes, &columns[left[at]], SAMPLED_CODES),
        )
    };
    let mut tried = Vec::from_iter((0..left.len()).rev().take(CANDIDATES).filter_map(in_trial));
    tried.sort_unstable();
    let best = tried.into_iter().filter_map(in_full).take(FINALISTS).min();
    best.map(|(_, at)| at)
}

/// How many different pairs of a code and a cell there are, if at most `most`. Codes are below `N`.
fn combinations<const N: usize>(codes: &[u16], cells: &[u8], most: usize) -> Option<usize> {
    let (mut seen, mut count) = ([[0u64; MAX_BINS / 64]; N], 0);
    for (&code, &cell) in codes.iter().zip(cells) {
        let word = &mut seen[usize::from(code)][usize::from(cell / 64)];
        count += usize::from(*word >> (cell % 64) & 1 == 0);
        *word |= 1 << (cell % 64);
        if count > most {
            return None;
        }
    }
    Some(count)
}

/// Numbers those pairs in the order in which they first appear.
fn joined(codes: &[u16], cells: &[u8]) -> Vec<u16> {
    let mut numbers = FxHashMap::default();
    let number = |pair| {
        let next = numbers.len() as u16;
        *numbers.entry(pair).or_insert(next)
    };
    codes.iter().zip(cells).map(number).collect()
}
