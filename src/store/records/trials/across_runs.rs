//! A choice among symbols that the same trials scored in separate runs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::batch::Batch;
use super::count::Choice;

/// The weightiest choice that a run on `used` symbols makes, with a batch that it draws on.
/// `is_used` says whether the run has a series.
pub fn choice<'a>(
    batches: &[&'a Batch],
    is_used: impl Fn(u32) -> bool,
    used: usize,
) -> Option<(&'a Batch, Choice)> {
    // The run's own scores were not there to choose by.
    let is_own = |batch: &Batch| {
        batch.series.len() == used && batch.series.iter().all(|&number| is_used(number))
    };
    let mut by_key: HashMap<&str, Vec<usize>> = HashMap::new();
    for (position, batch) in batches
        .iter()
        .enumerate()
        .filter(|(_, batch)| !is_own(batch))
    {
        for key in batch.keys.all() {
            by_key.entry(key).or_default().push(position);
        }
    }
    let groups = BTreeSet::from_iter(by_key.into_values().filter(|group| group.len() > 1));
    let within = |group: Vec<usize>| {
        let group = || group.iter().map(|&position| batches[position]);
        let drawn_on = group().find(|batch| batch.series.iter().any(|&number| is_used(number)))?;
        let mut best = BTreeMap::new();
        for (&number, &score) in group().flat_map(|batch| batch.series.iter().zip(&batch.scores)) {
            let best = best.entry(number).or_insert(score);
            *best = score.max(*best);
        }
        let mut ranked = Vec::from_iter(best);
        ranked.sort_by_key(|&(_, score)| std::cmp::Reverse(score));
        let kept = Vec::from_iter((0..ranked.len()).filter(|&rank| is_used(ranked[rank].0)));
        Some((drawn_on, Choice::by_rank(&kept, ranked.len(), used)?))
    };
    let choices = groups.into_iter().filter_map(within);
    choices.max_by(|a, b| a.1.tries.total_cmp(&b.1.tries))
}
