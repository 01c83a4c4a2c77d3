//! Arranges a finished run's collector by configuration and node.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use indexmap::{IndexMap, IndexSet};

use super::audit::{earlier_leak, is_unverified};
use super::figures;
use crate::engine::collector::{Collector, StepFindings};
use crate::engine::levels::Levels;
use crate::engine::runtime::Runtime;
use crate::engine::schedule::split_of;
use crate::engine::survivors::{self, SurvivorTables};
use crate::nodes::Edge;
use crate::nodes::interpreter::Code;
use crate::spec::{self, Pipeline, Step, StepKey};
use crate::store::Hash;
use crate::table::{
    ConfigurationOutcome, FoldDates, FoldOutcome, Landmarks, NodeOutcome, NodeRole, Outcome, Search,
};
use crate::tasks::Group;

/// Once a run has listed this many folds, later configurations list none.
const MOST_FOLDS: usize = 50_000;

/// What has been found for each configuration so far.
pub async fn arrange(
    runtime: &Runtime,
    configurations: &[&spec::Configuration],
) -> Vec<ConfigurationOutcome> {
    let (mut unverified, mut survivor_tables) = (HashSet::new(), HashMap::new());
    let (mut levels, mut price_levels) = (Levels::new(runtime), HashMap::new());
    let mut leaks = HashMap::<_, String>::new();
    let mut code = HashMap::new();
    let goals = configurations
        .iter()
        .flat_map(|configuration| &configuration.goals);
    for step in Step::ancestry(goals, |_| true) {
        price_levels.insert(step.key, levels.of(step).await);
        if step.traits.runs_command || step.declared.program.is_some() {
            let fingerprint = runtime.fingerprint(step).await.ok();
            code.extend(fingerprint.map(|own| (step.key, own.hash.to_string())));
        }
        survivors::add(&mut survivor_tables, runtime, step).await;
        let inherited = step
            .dependencies()
            .any(|input| unverified.contains(&input.key));
        if is_unverified(runtime, step).await || inherited {
            unverified.insert(step.key);
            let own = earlier_leak(runtime, step).await.ok().flatten();
            let own = own.map(|leak| format!("`{}` looks ahead: {leak}", step.name()));
            let above = step.dependencies().find_map(|input| leaks.get(&input.key));
            leaks.extend(above.cloned().or(own).map(|leak| (step.key, leak)));
        }
        for warning in step.code().into_iter().flat_map(Code::warnings) {
            runtime.collector.borrow_mut().warn(step, warning);
        }
    }
    let collector = runtime.collector.borrow();
    let mut gatherer = Gatherer {
        runtime,
        collector: &collector,
        unverified,
        leaks,
        price_levels,
        survivor_tables,
        code,
        fold_dates: HashMap::new(),
        folds: HashMap::new(),
        series: HashMap::new(),
        listed_folds: 0,
    };
    Vec::from_iter(configurations.iter().map(|c| gatherer.configuration(c)))
}

pub async fn gather(
    runtime: &Runtime,
    pipeline: &Pipeline,
    configurations: &[&spec::Configuration],
    start: Instant,
) -> Outcome {
    let mut arranged = arrange(runtime, configurations).await;
    figures::add(runtime, configurations, &mut arranged);
    let collector = runtime.collector.borrow();
    let mut warnings = collector.warnings();
    if configurations
        .iter()
        .any(|configuration| is_leaky(configuration))
    {
        warnings.push(
            "the `shuffled` split trains on rows from after its test rows, so its scores are leaky"
                .to_owned(),
        );
    }
    let counted = runtime.tasks.activity.borrow();
    let needed = pipeline
        .configurations
        .iter()
        .flat_map(|configuration| configuration.needed());
    let mut activity: IndexMap<_, _> = needed
        .map(|step| (step.name().to_owned(), Default::default()))
        .collect();
    activity.extend(counted.iter().map(|(name, counts)| (name.clone(), *counts)));
    Outcome {
        pipeline: pipeline.name.clone(),
        configurations: arranged,
        activity,
        warnings,
        left_out: collector.left_out.iter().cloned().collect(),
        failures: collector.failures(),
        seconds: start.elapsed().as_secs_f64(),
    }
}

fn is_leaky(configuration: &spec::Configuration) -> bool {
    configuration.blueprint.settings.split.is_leaky()
        && configuration.goals.iter().any(|goal| goal.folded)
}

struct Gatherer<'a> {
    runtime: &'a Runtime,
    collector: &'a Collector,
    unverified: HashSet<StepKey>,
    leaks: HashMap<StepKey, String>,
    price_levels: HashMap<StepKey, Vec<String>>,
    survivor_tables: SurvivorTables,
    code: HashMap<StepKey, String>,
    fold_dates: HashMap<Hash, Arc<FoldDates>>,
    folds: HashMap<Hash, Arc<Vec<FoldOutcome>>>,
    series: HashMap<Vec<StepKey>, Arc<BTreeMap<String, Landmarks>>>,
    listed_folds: usize,
}

impl Gatherer<'_> {
    fn configuration(&mut self, configuration: &spec::Configuration) -> ConfigurationOutcome {
        let needed = configuration.needed();
        let mut nodes = IndexMap::new();
        let always_run = configuration.always_run();
        let tuners = needed.iter().filter(|step| step.declared.is_tuner());
        let tuners = Vec::from_iter(tuners.filter_map(|step| self.collector.of(step)));
        for step in &needed {
            let is_optional = step.folded && !always_run.iter().any(|own| own.key == step.key);
            // Other configurations may have fitted it in folds where this one's tuner chose otherwise.
            let counts = |group: &Group, fold| {
                !is_optional
                    || tuners
                        .iter()
                        .any(|tuner| tuner.chose(step.key, group, fold))
            };
            nodes.insert(step.name().to_owned(), self.node(step, &counts));
        }
        let mut data = BTreeMap::new();
        for source in needed.iter().filter(|step| step.inputs.is_empty()) {
            for (symbol, (hash, _)) in self
                .runtime
                .bars
                .borrow()
                .get(&source.key)
                .into_iter()
                .flatten()
            {
                let name = if data.contains_key(&**symbol) {
                    format!("{}.{symbol}", source.name())
                } else {
                    symbol.to_string()
                };
                data.insert(name, hash.to_string());
            }
        }
        ConfigurationOutcome {
            name: configuration.variant.clone(),
            set: configuration.set.clone(),
            id: configuration.id.to_string(),
            resolved: configuration.resolved(),
            data,
            series: self.series(&needed, &nodes),
            leaky: is_leaky(configuration),
            searches: Vec::from_iter(needed.iter().filter_map(|step| self.search(step))),
            nodes,
            folds: self.folds(&needed),
            fold_dates: self.fold_dates(&needed),
        }
    }

    /// Its key leaves out the backtest, so that a new cost does not make it another search.
    fn search(&self, tuner: &Arc<Step>) -> Option<Search> {
        tuner.tuning.backtest.as_ref()?;
        let trials = *self
            .collector
            .of(tuner)?
            .mean_scores(|_, _| true)
            .overall
            .get("trials")?;
        let folds = self.runtime.folds.borrow();
        let last = folds
            .get(&split_of(tuner))?
            .values()
            .filter_map(|own| own.last());
        let until = last.map(|fold| fold.train_until).max()?;
        let space = tuner.declared.parameters["space"].to_string();
        Some(Search {
            key: Hash::of(&(tuner.port("input")?.design_key, space)).to_string(),
            trials: trials.ceil() as usize,
            until,
        })
    }

    /// Those that its models and backtests are scored on. A benchmark or a joined series is shared
    /// by too many unrelated pipelines to tie their trials together.
    fn series(
        &mut self,
        needed: &[&Arc<Step>],
        nodes: &IndexMap<String, NodeOutcome>,
    ) -> Arc<BTreeMap<String, Landmarks>> {
        let scored = needed
            .iter()
            .filter(|step| nodes[step.name()].role != NodeRole::Other || step.declared.is_tuner());
        let sources = IndexSet::<_>::from_iter(scored.map(|step| step.source().key));
        let read = |sources: &Vec<StepKey>| {
            let landmarks = self.runtime.landmarks.borrow();
            let read = sources.iter().filter_map(|source| landmarks.get(source));
            Arc::new(read.flat_map(BTreeMap::clone).collect())
        };
        let known = self.series.entry(Vec::from_iter(sources));
        known.or_insert_with_key(read).clone()
    }

    fn node(&mut self, step: &Arc<Step>, counts: &dyn Fn(&Group, usize) -> bool) -> NodeOutcome {
        let scoring = spec::scoring(step);
        let all_found: Vec<&StepFindings> = scoring
            .iter()
            .chain([step])
            .filter_map(|step| self.collector.of(step))
            .collect();
        // The summary of an `importance` reads the step that was declared under its name.
        let summarised = step.port("input").filter(|own| own.name() == step.name());
        let declared = &summarised.unwrap_or(step).declared;
        let mut node = NodeOutcome {
            kind: step.declared.kind.to_owned(),
            code: self.code.get(&step.key).cloned(),
            inputs: declared.input_names().cloned().collect(),
            unverified: self.unverified.contains(&step.key),
            leak: self.leaks.get(&step.key).cloned(),
            role: match step.output {
                Edge::Backtest => NodeRole::Backtest,
                _ if scoring.is_some() => NodeRole::Model,
                _ => NodeRole::Other,
            },
            price_levels: self
                .price_levels
                .get(&step.key)
                .cloned()
                .unwrap_or_default(),
            survivor_tables: (self.survivor_tables.get(&step.key).cloned()).unwrap_or_default(),
            ..NodeOutcome::default()
        };
        for scores in all_found
            .iter()
            .flat_map(|found| [found.scores.clone(), found.mean_scores(counts)])
        {
            node.scores.overall.extend(scores.overall);
            node.scores.folds.extend(scores.folds);
            for (symbol, metrics) in scores.symbols {
                node.scores
                    .symbols
                    .entry(symbol)
                    .or_default()
                    .extend(metrics);
            }
        }
        let details = all_found
            .iter()
            .flat_map(|found| found.details.values().flatten());
        node.curve = details.clone().find_map(|details| details.curve.clone());
        node.years = details.flat_map(|details| details.years.clone()).collect();
        node
    }

    fn fold_dates(&mut self, needed: &[&Arc<Step>]) -> Arc<FoldDates> {
        let Some(last) = needed.iter().rfind(|step| step.folded) else {
            return Arc::default();
        };
        let list = |split: &Hash| {
            let all = self.runtime.folds.borrow();
            let mut by_number: BTreeMap<usize, Vec<_>> = BTreeMap::new();
            for (_, folds) in all.get(split).into_iter().flatten() {
                for fold in folds.iter() {
                    by_number.entry(fold.number).or_default().push(fold);
                }
            }
            let mut dates = FoldDates::default();
            for (number, folds) in by_number {
                let stamps = |at: usize| folds.iter().map(move |fold| &fold.stamps[at]);
                let ends = [stamps(2).min(), stamps(3).max()];
                let ends = ends.map(|stamp| stamp.cloned().unwrap_or_default());
                dates.tested.insert(number, ends);
                dates.is_uneven |= FoldDates::lie_apart(folds.iter().map(|fold| fold.train_until));
            }
            Arc::new(dates)
        };
        let known = self.fold_dates.entry(split_of(last));
        known.or_insert_with_key(list).clone()
    }

    fn folds(&mut self, needed: &[&Arc<Step>]) -> Arc<Vec<FoldOutcome>> {
        let Some(last) = needed.iter().rfind(|step| step.folded) else {
            return Arc::default();
        };
        let split = split_of(last);
        let trained =
            |step: &&&Arc<Step>| step.folded && !step.is_evaluator() && split_of(step) == split;
        let trained: Vec<_> = needed.iter().filter(trained).collect();
        let list = || {
            let mut listed = Vec::new();
            for (group, folds) in self
                .runtime
                .folds
                .borrow()
                .get(&split)
                .into_iter()
                .flatten()
            {
                for fold in folds
                    .iter()
                    .take(MOST_FOLDS.saturating_sub(self.listed_folds + listed.len()))
                {
                    let usable = |step: &&&Arc<Step>| {
                        let rows = self
                            .collector
                            .of(step)?
                            .training_rows
                            .get(&(group.clone(), fold.number))?;
                        Some((step.name().to_owned(), *rows))
                    };
                    let [train_from, _, test_from, test_to] = fold.stamps.clone();
                    listed.push(FoldOutcome {
                        symbol: group.symbol().map(String::from),
                        number: fold.number,
                        train_from,
                        test_from,
                        test_to,
                        test_rows: fold.test_rows,
                        usable_rows: trained.iter().filter_map(usable).collect(),
                    });
                }
            }
            self.listed_folds += listed.len();
            Arc::new(listed)
        };
        let key = Hash::of(&Vec::from_iter(
            trained.iter().map(|step| (step.key, step.name())),
        ));
        self.folds.entry(key).or_insert_with(list).clone()
    }
}
