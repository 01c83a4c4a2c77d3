//! Sorts one date's values once, and then ranks any subset of them in one pass.
//!
//! An order lists positions by rising value, missing values last. An entry's top bit says that the
//! next one has the same value.

use crate::numeric::Order;

const TIED: u32 = 1 << 31;

/// Appends the order of `values` to `order`.
pub fn sort(values: &[f64], sorter: &mut Order, order: &mut Vec<u32>) {
    let end = order.len() + values.len();
    sorter.ties(values, |tied| {
        let (last, others) = tied.split_last().expect("a set has a value");
        order.extend(others.iter().map(|&position| position as u32 | TIED));
        order.push(*last as u32);
    });
    let missing = (0..values.len()).filter(|&position| values[position].is_nan());
    order.extend(
        missing
            .take(end - order.len())
            .map(|position| position as u32),
    );
}

/// Ranks from 1 the positions that `counts`, and makes the others NaN. Equal values share the mean
/// of their ranks. Returns how many were ranked.
#[inline]
pub fn rank(order: &[u32], counts: impl Fn(usize) -> bool, ranks: &mut Vec<f64>) -> usize {
    ranks.resize(order.len(), 0.0);
    let (mut below, mut at) = (0_u32, 0);
    while let Some(&entry) = order.get(at) {
        if entry & TIED == 0 {
            let counts = counts(entry as usize);
            below += u32::from(counts);
            ranks[entry as usize] = if counts { below.into() } else { f64::NAN };
            at += 1;
            continue;
        }
        let length = 1 + order[at..].iter().take_while(|&e| e & TIED != 0).count();
        let run = order[at..at + length].iter().map(|e| (e & !TIED) as usize);
        let tied = run.clone().filter(|&position| counts(position)).count() as u32;
        let shared = f64::from(below) + f64::from(tied + 1) / 2.0;
        run.for_each(|position| ranks[position] = if counts(position) { shared } else { f64::NAN });
        (below, at) = (below + tied, at + length);
    }
    below as usize
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numeric::stats;

    #[test]
    fn any_subset_is_ranked_as_if_it_were_sorted_alone() {
        let near = 1.0 + f64::EPSILON;
        let awkward = [0.0, -0.0, 1.0, near, -1.0, -near, 1e-310, -1e300, f64::NAN];
        for seed in 0..200 {
            let mut rng = crate::numeric::rng(seed, 0);
            let draw = |_| match rng.random_bool(0.5) {
                true => awkward[rng.random_range(0..awkward.len())],
                false => rng.random_range(-2.0..2.0),
            };
            let values = Vec::from_iter((0..seed as usize % 70).map(draw));
            let counts = |at: usize| !values[at].is_nan() && !at.is_multiple_of(3);
            let (mut order, mut ranks) = (Vec::new(), Vec::new());
            sort(&values, &mut Order::default(), &mut order);
            let ranked = rank(&order, counts, &mut ranks);
            let kept = (0..values.len()).filter(|&at| counts(at));
            let expected = stats::ranks(&Vec::from_iter(kept.map(|at| values[at] + 0.0)));
            assert_eq!((ranked, stats::present(ranks)), (expected.len(), expected));
        }
    }
}
