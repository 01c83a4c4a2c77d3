//! Arranges a finished run's collector by configuration and node.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use indexmap::{IndexMap, IndexSet};

use super::audit::{earlier_leak, is_unverified};
use super::run::CONFIGURATIONS_WITH_FIGURES;
use crate::engine::collector::{Collector, StepFindings};
use crate::engine::levels::Levels;
use crate::engine::runtime::Runtime;
use crate::engine::schedule::split_of;
use crate::engine::survivors::{self, SurvivorTables};
use crate::nodes::Edge;
use crate::nodes::interpreter::Code;
use crate::report::promise;
use crate::spec::{self, Pipeline, Step, StepKey};
use crate::store::Hash;
use crate::table::{
    ConfigurationOutcome, Figure, FoldOutcome, Landmarks, NodeOutcome, NodeRole, Outcome, Search,
};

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
        figures: HashMap::new(),
        folds: HashMap::new(),
        series: HashMap::new(),
        listed_folds: 0,
    };
    let mut arranged = Vec::from_iter(configurations.iter().map(|c| gatherer.configuration(c)));
    // The first have all their figures, and the best have at least those of their evaluators.
    let mut ranked = Vec::from_iter(arranged.iter().map(promise).zip(0..));
    ranked.sort_by(|a, b| b.0.partial_cmp(&a.0).expect("a promise is never NaN"));
    let best = ranked.iter().map(|(_, position)| *position);
    for position in best
        .take(CONFIGURATIONS_WITH_FIGURES)
        .chain((0..arranged.len()).take(CONFIGURATIONS_WITH_FIGURES))
    {
        for step in configurations[position].needed() {
            arranged[position].nodes[step.name()].figures = gatherer.figures(step);
        }
    }
    arranged
}

pub async fn gather(
    runtime: &Runtime,
    pipeline: &Pipeline,
    configurations: &[&spec::Configuration],
    start: Instant,
) -> Outcome {
    let arranged = arrange(runtime, configurations).await;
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
    figures: HashMap<StepKey, Arc<Vec<Figure>>>,
    folds: HashMap<Hash, Arc<Vec<FoldOutcome>>>,
    series: HashMap<Vec<StepKey>, Arc<BTreeMap<String, Landmarks>>>,
    listed_folds: usize,
}

impl Gatherer<'_> {
    fn configuration(&mut self, configuration: &spec::Configuration) -> ConfigurationOutcome {
        let needed = configuration.needed();
        let mut nodes = IndexMap::new();
        for step in &needed {
            nodes.insert(step.name().to_owned(), self.node(step));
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
        }
    }

    /// Its key leaves out the backtest, so that a new cost does not make it another search.
    fn search(&self, tuner: &Arc<Step>) -> Option<Search> {
        tuner.tuning.backtest.as_ref()?;
        let trials = *self
            .collector
            .of(tuner)?
            .mean_scores()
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

    fn node(&mut self, step: &Arc<Step>) -> NodeOutcome {
        let scoring = spec::scoring(step);
        let all_found: Vec<&StepFindings> = scoring
            .iter()
            .chain([step])
            .filter_map(|step| self.collector.of(step))
            .collect();
        let mut node = NodeOutcome {
            kind: step.declared.kind.to_owned(),
            code: self.code.get(&step.key).cloned(),
            inputs: step.declared.input_names().cloned().collect(),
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
            .flat_map(|found| [found.scores.clone(), found.mean_scores()])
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
        node.curve = all_found
            .iter()
            .flat_map(|found| found.details.values().flatten())
            .find_map(|details| details.curve.clone());
        node
    }

    fn figures(&mut self, step: &Arc<Step>) -> Arc<Vec<Figure>> {
        let drawn = || {
            let steps = spec::scoring(step).into_iter().chain([step.clone()]);
            Arc::new(figures(&Vec::from_iter(
                steps.filter_map(|step| self.collector.of(&step)),
            )))
        };
        self.figures.entry(step.key).or_insert_with(drawn).clone()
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

fn figures(all_found: &[&StepFindings]) -> Vec<Figure> {
    let mut figures = Vec::new();
    for ((group, fold), details) in all_found.iter().flat_map(|found| &found.details) {
        for figure in details.iter().flat_map(|details| &details.figures) {
            let symbol = group
                .symbol()
                .filter(|symbol| !figure.title.contains(symbol))
                .map(String::from);
            let place = Vec::from_iter(
                symbol
                    .into_iter()
                    .chain(fold.map(|fold| format!("fold {fold}"))),
            );
            let title = if place.is_empty() {
                figure.title.clone()
            } else {
                format!("{} ({})", figure.title, place.join(", "))
            };
            figures.push(Figure {
                title,
                plot: figure.plot.clone(),
            });
        }
    }
    figures
}
