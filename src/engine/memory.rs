//! Estimates the memory of a run from the count of its rows and the width of each node's output.
//!
//! The estimate decides how many symbols, folds and fits are under way at once, which features are
//! deferred, and whether the run is refused. None of that changes a result.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::bail;
use indicatif::DecimalBytes;
use serde::Serialize;
use sysinfo::{MemoryRefreshKind, System};

use crate::nodes::{Edge, Reads, Width, Work};
use crate::spec::{Step, StepKey};
use crate::tasks::Task;

/// The program itself, with its threads and its index of the cache.
const BASE: u64 = 80_000_000;
/// A pool's features are deferred from this size on. It does not depend on the machine, since it
/// enters the keys of what reads them.
const DEFERRED_FROM: u64 = 128_000_000;
/// A row's stamp, and when it is known.
const TIME_BYTES: usize = 16;

/// How large a source is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub rows: u64,
    /// Of its longest symbol.
    pub most_rows: u64,
    pub width: Width,
}

/// What a run is expected to need, in bytes.
#[derive(Clone, Debug, Default, Serialize)]
pub struct MemoryEstimate {
    /// With as many tasks at once as it will run.
    pub peak: u64,
    /// With one task at a time.
    pub least: u64,
    pub limit: u64,
    /// The node that needs the most.
    pub node: String,
}

#[derive(Default)]
pub struct Memory {
    pub estimate: MemoryEstimate,
    /// How many symbols, folds or fits may be under way at once.
    pub at_once: Option<usize>,
    deferred: HashSet<StepKey>,
    /// Those, and the steps whose output is deferred because their input is.
    unheld: HashSet<StepKey>,
    /// Each step that may not run, with the node that it serves and what that needs.
    refused: HashMap<StepKey, (String, u64)>,
}

/// What one step adds, in bytes, for the largest group of symbols.
#[derive(Clone, Copy, Default)]
struct Need {
    output: u64,
    working: u64,
}

impl Memory {
    /// `sizes` holds the sources, and `width` is how many tasks keep all threads busy.
    pub fn of(
        targets: &[Arc<Step>],
        sizes: &HashMap<StepKey, Size>,
        limit: Option<u64>,
        width: usize,
    ) -> Self {
        let steps = Vec::from_iter(Step::distinct(Step::ancestry(targets, |_| true)));
        let mut memory = Self::default();
        let needs = memory.needs(&steps, sizes);
        let limit = limit.unwrap_or_else(of_machine);
        // Outputs without folds are held throughout. The rest are needed once for each task under way.
        let held = |steps: &[&Arc<Step>], folded: bool| -> u64 {
            let own = steps
                .iter()
                .filter(|step| step.folded == folded && (step.is_pooled() || !step.is_evaluator()));
            own.map(|step| needs[&step.key].output).sum()
        };
        let (mut shared, mut each, mut largest) = (0, 0, 0);
        let heaviest = |step: &&&Arc<Step>| needs[&step.key].working + needs[&step.key].output;
        for target in Step::distinct(targets) {
            let own = Vec::from_iter(Step::distinct(Step::ancestry([target], |step| {
                !step.declared.is_tuner()
            })));
            let working = own
                .iter()
                .map(|step| needs[&step.key].working)
                .max()
                .unwrap_or(0);
            let (whole, in_fold) = (held(&own, false), held(&own, true) + working);
            let (least, node) = (
                BASE + whole + in_fold,
                own.iter().max_by_key(heaviest).unwrap_or(&target).name(),
            );
            if least > limit {
                memory
                    .refused
                    .extend(own.iter().map(|step| (step.key, (node.to_owned(), least))));
            }
            if least > largest {
                (largest, memory.estimate.node) = (least, node.to_owned());
            }
            match target.is_pooled() {
                true => (shared, each) = (shared.max(whole), each.max(in_fold)),
                false => each = each.max(whole + in_fold),
            }
        }
        let room = limit.saturating_sub(BASE + shared) / each.max(1);
        let at_once = (room as usize).clamp(1, width);
        memory.at_once = Some(at_once);
        let pooled_rows = steps
            .iter()
            .filter(|step| step.is_pooled())
            .filter_map(|step| sizes.get(&step.key));
        let weight = super::splits::weight(
            pooled_rows
                .map(|size| size.rows as usize)
                .max()
                .unwrap_or(0),
        );
        let under_way = (at_once / weight).max(1) as u64;
        memory.estimate = MemoryEstimate {
            peak: largest.max(BASE + shared + under_way * each),
            least: largest,
            limit,
            ..memory.estimate
        };
        memory
    }

    /// For a call that trains nothing, and so needs far less than was estimated.
    pub fn refuse_nothing(&mut self) {
        self.refused.clear();
    }

    pub fn defers(&self, step: &Step) -> bool {
        self.deferred.contains(&step.key)
    }

    pub fn holds(&self, step: &Step) -> bool {
        !self.unheld.contains(&step.key)
    }

    /// A task of a run that cannot fit fails instead of starting. If it is cached it never starts, so
    /// results that were computed on a larger machine can still be read.
    pub fn unless_refused(&self, step: &Step, mut task: Task) -> Task {
        if let Some((node, needs)) = self.refused.get(&step.key) {
            let [needs, limit] = [*needs, self.estimate.limit].map(DecimalBytes);
            let cause = format!(
                "`{node}` needs about {needs} of memory, and the limit is {limit}; use fewer symbols, bars or features, or raise --memory"
            );
            task.run = Arc::new(move |_, _| bail!("{cause}"));
        }
        task
    }

    /// Each step's need; also finds the steps to defer. `steps` has inputs first.
    fn needs(
        &mut self,
        steps: &[&Arc<Step>],
        sizes: &HashMap<StepKey, Size>,
    ) -> HashMap<StepKey, Need> {
        let (mut widths, mut needs) = (HashMap::<StepKey, Width>::new(), HashMap::new());
        // For predictions: the widest features behind them.
        let mut features = HashMap::<StepKey, Width>::new();
        let reads_whole =
            |reader: &&&Arc<Step>| !reader.traits.streams && !reader.traits.deferrable;
        let read_whole: HashSet<_> = steps
            .iter()
            .filter(reads_whole)
            .flat_map(|reader| reader.upstream().map(|step| step.key))
            .collect();
        for step in steps {
            let size = sizes.get(&step.source().key).copied().unwrap_or_default();
            let mut rows = if step.is_pooled() || step.traits.across_symbols {
                size.rows
            } else {
                size.most_rows
            };
            let mut input = Width::default();
            for other in step.inputs.first().iter().flat_map(|input| &input.steps) {
                input.columns += widths[&other.key].columns;
                input.bytes += widths[&other.key].bytes;
            }
            let behind = step.upstream().filter_map(|own| features.get(&own.key));
            let behind = behind.copied().max_by_key(|own| own.bytes);
            if step.output == Edge::Predictions {
                features.insert(step.key, behind.unwrap_or(input));
            }
            // Importance has a value for each feature in a fold's test rows, and its summary in all of them.
            let [in_fold, in_all] = step.settings().split.test_shares(size.most_rows);
            if let (Work::Nested(_), Edge::Findings) = (step.work(), step.output) {
                (input, rows) = (behind.unwrap_or(input), (in_fold * rows as f64) as u64);
            } else if step.upstream().any(|own| own.output == Edge::Findings) {
                rows = (in_all * rows as f64) as u64;
            }
            let node = &step.declared.node;
            let width = match (step.work(), step.output) {
                (Work::Source(_), _) => Width {
                    bytes: size.width.bytes + TIME_BYTES,
                    ..size.width
                },
                (_, Edge::Labels | Edge::Predictions) => {
                    let targets = node.targets().or_else(|| step.targets());
                    Width::doubles(4 * targets.map_or(1, |targets| targets.suffixes.len()))
                }
                (_, Edge::Backtest) => Width::doubles(12),
                _ => node.width(input),
            };
            let mut output = rows * width.bytes as u64;
            if step.traits.deferrable && step.is_pooled() && !step.folded && output >= DEFERRED_FROM
            {
                self.deferred.insert(step.key);
            }
            let inherits =
                step.traits.stays_deferred && step.upstream().any(|own| !self.holds(own));
            if inherits || self.defers(step) {
                self.unheld.insert(step.key);
                output *= u64::from(read_whole.contains(&step.key));
            }
            let learns = step.inputs.iter().any(|input| input.reads == Reads::Labels);
            let share = if learns && step.folded {
                step.settings().split.training_share(size.most_rows)
            } else {
                1.0
            };
            let working = (share * (rows * node.working_bytes(input) as u64) as f64) as u64;
            widths.insert(step.key, width);
            needs.insert(step.key, Need { output, working });
        }
        needs
    }
}

/// The machine's memory, or its container's if that is less.
fn of_machine() -> u64 {
    let Ok(mut system) = System::new() else {
        return u64::MAX;
    };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let limits = [
        Some(system.total_memory()),
        system.cgroup_limits().map(|limits| limits.total_memory),
    ];
    limits
        .into_iter()
        .flatten()
        .filter(|&bytes| bytes > 0)
        .min()
        .unwrap_or(u64::MAX)
}
