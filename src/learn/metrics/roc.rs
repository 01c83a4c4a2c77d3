//! The receiver operating characteristic of one class against the rest.

pub struct Roc {
    /// The false and the true positive rate at each distinct threshold, from (0, 0) to (1, 1).
    pub points: Vec<[f64; 2]>,
}

impl Roc {
    /// Nothing, unless both `class` and another occur in `truth`.
    pub fn new(class: usize, truth: &[f64], probabilities: &[f64]) -> Option<Self> {
        let mut sides = [Vec::new(), Vec::new()];
        for (&truth, &probability) in truth.iter().zip(probabilities) {
            sides[usize::from(truth as usize == class)].push(probability);
        }
        if sides.iter().any(Vec::is_empty) {
            return None;
        }
        let totals = sides.each_ref().map(|side| side.len() as f64);
        for side in &mut sides {
            side.sort_unstable_by(f64::total_cmp);
        }
        let mut points = vec![[0.0, 0.0]];
        let highest = |sides: &[Vec<f64>; 2]| {
            let lasts = sides.iter().filter_map(|side| side.last().copied());
            lasts.reduce(f64::max)
        };
        while let Some(threshold) = highest(&sides) {
            for side in &mut sides {
                while side.pop_if(|value| *value >= threshold).is_some() {}
            }
            points.push([0, 1].map(|side| 1.0 - sides[side].len() as f64 / totals[side]));
        }
        Some(Self { points })
    }

    pub fn area(&self) -> f64 {
        let strip = |p: &[[f64; 2]]| (p[1][0] - p[0][0]) * (p[0][1] + p[1][1]) / 2.0;
        self.points.windows(2).map(strip).sum()
    }
}
