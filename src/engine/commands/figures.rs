//! Gives a run's best configurations their figures, holdings and trades. Most of these stay in the
//! cache until the scores tell which configurations those are.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::run::CONFIGURATIONS_WITH_FIGURES;
use crate::engine::collector::StepFindings;
use crate::engine::runtime::Runtime;
use crate::engine::schedule::split_of;
use crate::report::best_first;
use crate::spec::{self, Configuration, Step};
use crate::table::{Buffer, ConfigurationOutcome, Details, Figure, Trading};
use crate::tasks::Group;

/// `arranged` holds the outcome of each of `configurations`. The first few get figures too, since
/// their factor studies are printed.
pub fn add(
    runtime: &Runtime,
    configurations: &[&Configuration],
    arranged: &mut [ConfigurationOutcome],
) {
    let best = best_first(arranged).into_iter();
    let best = best.take(CONFIGURATIONS_WITH_FIGURES);
    let first = (0..arranged.len()).take(CONFIGURATIONS_WITH_FIGURES);
    let collector = runtime.collector.borrow();
    let (mut drawn, mut traded) = (HashMap::new(), HashMap::new());
    for (rank, position) in best.chain(first).enumerate() {
        for step in configurations[position].needed() {
            let node = &mut arranged[position].nodes[step.name()];
            let draw = || {
                let steps = spec::scoring(step).into_iter().chain([step.clone()]);
                let found = steps.filter_map(|step| collector.of(&step));
                let all = found.flat_map(|found| figures(runtime, step, found));
                Arc::new(Vec::from_iter(all))
            };
            node.figures = drawn.entry(step.key).or_insert_with(draw).clone();
            if node.curve.is_some() && rank < CONFIGURATIONS_WITH_FIGURES {
                let load = || trading(runtime, collector.of(step)?).map(Arc::new);
                node.trading = traded.entry(step.key).or_insert_with(load).clone();
            }
        }
    }
}

fn figures(runtime: &Runtime, step: &Arc<Step>, found: &StepFindings) -> Vec<Figure> {
    let mut by_place: BTreeMap<_, Vec<Figure>> = BTreeMap::new();
    for (place, all) in &found.details {
        let figures = all.iter().flat_map(|details| details.figures.clone());
        by_place.entry(place).or_default().extend(figures);
    }
    for (place, hash) in &found.unread_details {
        let details: Details = runtime.tasks.store.get(*hash).unwrap_or_default();
        by_place.entry(place).or_default().extend(details.figures);
    }
    let trained_to = |group: &Group, number: usize| {
        let folds = runtime.folds.borrow();
        let own = folds.get(&split_of(step))?.get(group)?;
        let fold = own.iter().find(|fold| fold.number == number)?;
        Some(format!("trained up to {}", fold.stamps[1]))
    };
    for ((group, fold), figures) in &mut by_place {
        let fold = fold.and_then(|number| trained_to(group, number));
        for Figure { title, .. } in figures {
            let symbol = group.symbol().filter(|symbol| !title.contains(symbol));
            let place = Vec::from_iter(symbol.into_iter().chain(fold.as_deref()));
            if !place.is_empty() {
                *title += &format!(" ({})", place.join(", "));
            }
        }
    }
    by_place.into_values().flatten().collect()
}

/// Absent if any part has left the cache since its task was looked up.
fn trading(runtime: &Runtime, found: &StepFindings) -> Option<Trading> {
    let mut whole = Trading::default();
    for hash in &found.trading {
        let encoded: Buffer<u8> = runtime.tasks.store.get(*hash)?;
        let part: Trading = postcard::from_bytes(&encoded).ok()?;
        whole.trades.extend(part.trades);
        whole.holdings = whole.holdings.or(part.holdings);
    }
    whole.trades.sort_by(|a, b| a.0.cmp(&b.0));
    whole.keep_latest();
    Some(whole)
}
