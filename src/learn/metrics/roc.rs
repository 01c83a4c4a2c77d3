//! The receiver operating characteristic of one class against the rest.

use crate::numeric::Order;

pub struct Roc {
    /// The false and the true positive rate at each distinct threshold, from (0, 0) to (1, 1).
    pub points: Vec<[f64; 2]>,
}

impl Roc {
    /// Nothing, unless both `class` and another occur in `truth`.
    pub fn new(class: usize, truth: &[f64], probabilities: &[f64]) -> Option<Self> {
        // The rows of each side up to each threshold, from the lowest.
        let mut below = Vec::with_capacity(truth.len() + 1);
        below.push([0.0; 2]);
        Order::default().ties(probabilities, |tied| {
            let is_own = |&&row: &&u64| truth[row as usize] as usize == class;
            let (own, [others, owns]) =
                (tied.iter().filter(is_own).count(), below[below.len() - 1]);
            below.push([others + (tied.len() - own) as f64, owns + own as f64]);
        });
        below.reverse();
        let totals = below[0];
        let rates = |below: [f64; 2]| [0, 1].map(|side| 1.0 - below[side] / totals[side]);
        let points = below.into_iter().map(rates).collect();
        (!totals.contains(&0.0)).then_some(Self { points })
    }

    pub fn area(&self) -> f64 {
        let strip = |p: &[[f64; 2]]| (p[1][0] - p[0][0]) * (p[0][1] + p[1][1]) / 2.0;
        self.points.windows(2).map(strip).sum()
    }
}
