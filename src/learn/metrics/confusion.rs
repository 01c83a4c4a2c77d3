//! The counts of each true class by predicted class, and the metrics that follow from them.

pub struct Confusion {
    /// One list for each true class.
    pub counts: Vec<Vec<f64>>,
}

impl Confusion {
    pub fn new(classes: usize, truth: &[f64], predicted: &[f64]) -> Self {
        let mut counts = vec![vec![0.0; classes]; classes];
        for (&truth, &predicted) in truth.iter().zip(predicted) {
            counts[truth as usize][predicted as usize] += 1.0;
        }
        Self { counts }
    }

    pub fn accuracy(&self) -> f64 {
        let right: f64 = self.classes().map(|class| self.right(class)).sum();
        right / self.classes().map(|class| self.actual(class)).sum::<f64>()
    }

    /// The mean recall of the classes that occur.
    pub fn balanced_accuracy(&self) -> f64 {
        let occurring = self.classes().filter(|&class| self.actual(class) > 0.0);
        let recalls = occurring.clone().map(|c| self.right(c) / self.actual(c));
        recalls.sum::<f64>() / occurring.count() as f64
    }

    /// Precision, recall and F1 of the `positive` class, or else their plain mean over the classes
    /// that occur or are predicted. A share of nothing is 0.
    pub fn precision_recall_f1(&self, positive: Option<usize>) -> [f64; 3] {
        let met = |&class: &usize| self.actual(class) + self.predicted(class) > 0.0;
        let mut classes: Vec<usize> = self.classes().filter(met).collect();
        if let Some(positive) = positive.filter(|_| !classes.is_empty()) {
            classes = vec![positive];
        }
        let mean = |whole: &dyn Fn(usize) -> f64| {
            let share = |&class: &usize| self.right(class) / whole(class).max(1.0);
            classes.iter().map(share).sum::<f64>() / classes.len() as f64
        };
        [
            mean(&|class| self.predicted(class)),
            mean(&|class| self.actual(class)),
            2.0 * mean(&|class| self.actual(class) + self.predicted(class)),
        ]
    }

    fn classes(&self) -> std::ops::Range<usize> {
        0..self.counts.len()
    }

    fn right(&self, class: usize) -> f64 {
        self.counts[class][class]
    }

    fn actual(&self, class: usize) -> f64 {
        self.counts[class].iter().sum()
    }

    fn predicted(&self, class: usize) -> f64 {
        self.counts.iter().map(|row| row[class]).sum()
    }
}
