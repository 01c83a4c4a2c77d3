//! The library does all that the command line does, with kinds and learners of its user's.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use quantdag::arrow_array::RecordBatch;
use quantdag::extend::anyhow::{Result, ensure};
use quantdag::extend::ndarray::Array2;
use quantdag::extend::{
    Context, Edge, Evaluator, Fit, Inputs, Learner, Loss, Many, Node, Port, Problem, Samples, Work,
};
use quantdag::table::{Column, Outcome, Panel, TaskName};
use quantdag::{Engine, Error, Options, Pipeline, Registry, Table, TaskEvent, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::fixtures::{PIPELINE, project, total};
use crate::support::Project;

/// Multiplies its input by the number in a file, and panics on the training rows that it is told.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Multiply {
    input: Many<String>,
    file: PathBuf,
    panic_at: Option<(String, usize)>,
    /// It refuses to transform more rows at once.
    most_rows: Option<usize>,
}

/// Scores the number in a file.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Quote {
    input: Many<String>,
    file: PathBuf,
}

/// Counts its rounds until it is cancelled.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Endless {}

fn number_in(file: &PathBuf) -> Result<f64> {
    Ok(std::fs::read_to_string(file)?.parse()?)
}

macro_rules! node {
    ($type:ty, $edge:ident, $work:ident) => {
        impl Node for $type {
            fn ports(&self) -> Vec<Port> {
                vec![Port::features(&self.input)]
            }

            fn output(&self) -> Edge {
                Edge::$edge
            }

            fn work(&self) -> Work<'_> {
                Work::$work(self)
            }

            fn files(&self) -> Result<Vec<PathBuf>> {
                Ok(vec![self.file.clone()])
            }
        }
    };
}
node!(Multiply, Features, Fitted);
node!(Quote, Findings, Evaluator);

impl Fit for Multiply {
    type State = f64;

    fn fit(&self, training: &Inputs, _: &mut Context) -> Result<f64> {
        let frame = &training.input().frames[0];
        assert_ne!(self.panic_at, Some((frame.symbol.clone(), frame.len())));
        number_in(&self.file)
    }

    fn apply(&self, factor: &f64, rows: &Inputs, _: &mut Context) -> Result<Panel> {
        let count = rows.input().frames[0].len();
        ensure!(
            self.most_rows.is_none_or(|most| count <= most),
            "too many rows"
        );
        let column = |column: &Column| {
            column.with_values(Vec::from_iter(
                column.values.iter().map(|value| value * factor),
            ))
        };
        rows.input()
            .map(|frame| Ok(frame.with_columns(frame.shown().map(column).collect())))
    }
}

impl Evaluator for Quote {
    fn evaluate(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let metrics = [("each".to_owned(), number_in(&self.file)?)].into();
        let symbol = inputs.input().frames[0].symbol.clone();
        context.findings.scores.symbols.insert(symbol, metrics);
        Ok(inputs.input().clone())
    }

    fn conclude(&self, _: &Panel, context: &mut Context) -> Result<()> {
        context.findings.metric("all", number_in(&self.file)?);
        Ok(())
    }
}

static ROUNDS: AtomicUsize = AtomicUsize::new(0);

impl Learner for Endless {
    type Model = ();

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<()> {
        loop {
            problem.cancel.check()?;
            ROUNDS.fetch_add(1, Ordering::Relaxed);
            std::thread::yield_now();
        }
    }

    fn predict(&self, (): &(), _: &Samples) -> Array2<f64> {
        unreachable!("no fit ends")
    }
}

fn engine_with(project: &Project, options: Options) -> Engine {
    let mut registry = Registry::default();
    registry.add_node::<Multiply>("multiply").unwrap();
    registry.add_node::<Quote>("quote").unwrap();
    registry.add_learner::<Endless>("endless").unwrap();
    let cache = project.path("cache");
    Engine::with_registry(
        Options {
            cache,
            jobs: 2,
            ..options
        },
        registry,
    )
    .unwrap()
}

fn engine(project: &Project) -> Engine {
    engine_with(project, Options::default())
}

fn fits(outcome: &Outcome) -> usize {
    outcome.activity.values().map(|node| node.fits).sum()
}

fn multiply(project: &Project, more: &str) -> String {
    project.write("factor.txt", "2");
    let file = project.path("factor.txt");
    format!("scaled={{kind: multiply, input: ta, file: {file:?}, {more}}}")
}

#[test]
fn a_run_has_the_record_verdict_and_trials_of_the_command_line() {
    let (project, other) = (project(PIPELINE), project(PIPELINE));
    let engine = engine(&project);
    for depth in ["model.max_depth=1", "model.max_depth=2"] {
        let run = engine
            .run(&engine.load(project.path("p.yaml"), &[depth]).unwrap())
            .unwrap();
        let (printed, comparison) = (other.run(&["--set", depth]), run.comparison());
        assert_eq!(printed["record"], run.record().unwrap().unwrap());
        assert_eq!(printed["evidence"]["verdict"], json!(comparison.verdict));
        assert_eq!(printed["evidence"]["sentence"], comparison.sentence);
        assert_eq!(printed["evidence"]["trials"], comparison.trials.count);
    }
    assert_eq!(engine.records().unwrap().runs.len(), 2);
    let third = ["--set", "model.max_depth=3"];
    assert_eq!(
        project.run(&third)["evidence"],
        other.run(&third)["evidence"]
    );
}

#[test]
fn an_open_engine_sees_what_other_processes_store_and_remove() {
    let project = project(PIPELINE);
    let engine = engine(&project);
    let run = |change| {
        engine
            .run(&engine.load(project.path("p.yaml"), &[change]).unwrap())
            .unwrap()
    };
    let first = run("seed=1");
    assert!(fits(&first) > 0);
    assert_eq!(total(&project.run(&["--set", "seed=1"]), "ran"), 0);
    assert!(total(&project.run(&["--set", "seed=2"]), "fits") > 0);
    assert_eq!(fits(&run("seed=2")), 0);

    project.ok(&["cache", "gc", "--max-size", "0"]);
    let again = run("seed=1");
    assert_eq!(
        (fits(&again), again.record().unwrap()),
        (fits(&first), first.record().unwrap())
    );
    assert_eq!(fits(&run("seed=1")), 0);
}

#[test]
fn a_pipeline_may_be_a_value_and_its_mistakes_are_typed() {
    let project = Project::new("");
    let engine = engine(&project);
    let pipeline = |column: &str, kind: &str| {
        let nodes = json!({
            "prices": {"kind": "fetch", "source": "synthetic", "symbols": 2, "bars": 50},
            "ta": {"kind": kind, "input": "prices", "columns": {"x": column}},
        });
        engine.build(&json!({"nodes": nodes}), &[])
    };
    let Err(Error::Invalid(error)) = pipeline("close", "indicator") else {
        panic!("the kind is wrong")
    };
    assert_eq!(error.message(), "there is no kind `indicator`");

    let wrong = pipeline("clse", "indicators").unwrap();
    let Err(Error::Failed(failures)) =
        engine.show(&wrong.configurations[0], "ta", &Default::default())
    else {
        panic!("the column is wrong")
    };
    let task = TaskName {
        node: "ta".into(),
        symbol: Some("SYN001".into()),
        fold: None,
    };
    assert_eq!(
        (failures.len(), &failures[0].task, failures[0].others),
        (1, &Some(task), 1)
    );
    assert_eq!(engine.run(&wrong).unwrap().record().unwrap(), None);
    assert!(
        engine
            .run(&pipeline("close", "indicators").unwrap())
            .unwrap()
            .failures
            .is_empty()
    );
}

#[test]
fn a_late_rolling_fold_transforms_only_the_rows_that_its_formulas_read() {
    let project = Project::new("");
    project.write("factor.txt", "2");
    let engine = engine(&project);
    let fails = |mut reader: serde_json::Value| {
        reader["input"] = json!("scaled");
        // The first six of the 38 folds get all earlier rows, which are up to 400.
        let pipeline = json!({
            "split": {"train": 100, "test": 50, "window": "rolling"},
            "nodes": {
                "prices": {"kind": "fetch", "source": "synthetic", "bars": 2000},
                "scaled": {"kind": "multiply", "input": "prices", "file": project.path("factor.txt"), "most_rows": 400},
                "reader": reader,
            },
        });
        let outcome = engine.run(&engine.build(&pipeline, &[]).unwrap()).unwrap();
        !outcome.failures.is_empty()
    };
    let indicator = |formula| json!({"kind": "indicators", "columns": {"x": formula}});
    assert!(!fails(indicator("close / max(close, 100)")));
    assert!(!fails(json!({"kind": "rule", "long": "close > open"})));
    assert!(!fails(json!({"kind": "impute"})));
    assert!(fails(indicator("ema(close, 5)")));
}

#[test]
fn each_task_is_reported() {
    let project = project(PIPELINE);
    let events = Arc::new(Mutex::new(Vec::new()));
    let heard = events.clone();
    let on_task = Arc::new(move |event: &TaskEvent| heard.lock().unwrap().push(event.clone()));
    let engine = engine_with(
        &project,
        Options {
            on_task: Some(on_task),
            ..Options::default()
        },
    );
    let pipeline = engine.load(project.path("p.yaml"), &[]).unwrap();
    let cold = engine.run(&pipeline).unwrap();
    let of_model = |event: &&TaskEvent| matches!(event, TaskEvent::Computed { task, .. } if task.node == "model");
    assert_eq!(
        events.lock().unwrap().iter().filter(of_model).count(),
        cold.activity["model"].ran
    );

    events.lock().unwrap().clear();
    let warm = engine.run(&pipeline).unwrap();
    let events = events.lock().unwrap();
    assert!(
        events
            .iter()
            .all(|event| matches!(event, TaskEvent::Cached(_)))
    );
    assert_eq!(
        events.len(),
        warm.activity
            .values()
            .map(|node| node.cached)
            .sum::<usize>()
    );
}

#[test]
fn cancelling_ends_a_run_and_frees_its_threads() {
    let project = project(PIPELINE);
    let engine = engine(&project);
    let endless = "model={kind: classifier, input: smooth, labels: target, model: endless}";
    let pipeline = engine.load(project.path("p.yaml"), &[endless]).unwrap();
    let (sender, ended) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(|| sender.send(engine.run(&pipeline).err()));
        while ROUNDS.load(Ordering::Relaxed) == 0 {
            assert!(ended.try_recv().is_err());
            std::thread::yield_now();
        }
        engine.cancel();
    });
    assert!(matches!(ended.recv().unwrap(), Some(Error::Cancelled)));
    assert!(engine.records().unwrap().runs.is_empty());

    let next = engine
        .run(&engine.load(project.path("p.yaml"), &[]).unwrap())
        .unwrap();
    assert!(next.failures.is_empty() && next.activity["ta"].cached > 0);
}

#[test]
fn a_panic_fails_its_own_task_only() {
    let project = project(PIPELINE);
    let (engine, node) = (engine(&project), multiply(&project, "panic_at: [A, 260]"));
    let run = engine
        .run(&engine.load(project.path("p.yaml"), &[&node]).unwrap())
        .unwrap();
    let [failure] = &run.failures[..] else {
        panic!("{:?}", run.failures)
    };
    assert!(
        failure
            .to_string()
            .starts_with("scaled (A, fold 1): internal error")
    );
    assert_eq!(
        (run.activity["scaled"].failed, run.activity["model"].fits),
        (1, 7)
    );
    assert!(run.configurations[0].nodes["trade"].scores.symbols["B"]["sharpe"].is_finite());
}

#[test]
fn a_file_that_a_node_names_is_in_the_keys_of_its_fits_and_scores() {
    let project = project(PIPELINE);
    let (engine, node) = (engine(&project), multiply(&project, ""));
    let quote = format!(
        "quote={{kind: quote, input: ta, file: {:?}}}",
        project.path("factor.txt")
    );
    let pipeline = engine
        .load(project.path("p.yaml"), &[&node, &quote])
        .unwrap();
    for (factor, fits) in [(2.0, 8), (2.0, 0), (3.0, 8)] {
        project.write("factor.txt", factor.to_string());
        let run = engine.run(&pipeline).unwrap();
        let scores = &run.configurations[0].nodes["quote"].scores;
        assert_eq!(
            (scores.symbols["A"]["each"], scores.overall["all"]),
            (factor, factor)
        );
        assert_eq!(run.activity["scaled"].fits, fits);
    }
}

#[test]
fn a_registered_kind_is_unverified_until_it_is_audited() {
    let project = project(PIPELINE);
    let (engine, node) = (engine(&project), multiply(&project, ""));
    let pipeline = engine.load(project.path("p.yaml"), &[&node]).unwrap();
    let verdict = || engine.run(&pipeline).unwrap().comparison().verdict;
    assert_eq!(verdict(), Verdict::Unverified);
    assert!(engine.audit(&pipeline, 2).unwrap().leak.is_none());
    assert_ne!(verdict(), Verdict::Unverified);
}

#[test]
fn a_name_cannot_be_registered_twice() {
    let mut registry = Registry::default();
    assert!(registry.add_node::<Quote>("scale").is_err());
    assert!(registry.add_learner::<Endless>("knn").is_err());
    assert!(registry.add_learner::<Endless>("linear").is_err());
    registry.add_learner::<Endless>("endless").unwrap();
    assert!(registry.add_learner::<Endless>("endless").is_err());
}

/// The bars under `data/`, as another Arrow library would hand them over.
fn batches(project: &Project) -> Vec<RecordBatch> {
    let pipeline = Pipeline::load(project.path("p.yaml"), &[]).unwrap();
    match engine(project)
        .show(&pipeline.configurations[0], "prices", &Default::default())
        .unwrap()
        .table
    {
        Table::Rows(panel) => panel.to_arrow().unwrap(),
        Table::Result(_) => unreachable!("bars are rows"),
    }
}

#[test]
fn a_table_in_memory_gives_the_record_of_its_files() {
    let (files, empty) = (project(PIPELINE), Project::new(PIPELINE));
    let (mut engine, batches) = (engine(&empty), batches(&files));
    let loaded_before = engine.load(empty.path("p.yaml"), &[]).unwrap();
    engine
        .add_table("prices", batches.iter().map(|batch| batch.slice(0, 399)))
        .unwrap();
    assert!(matches!(engine.run(&loaded_before), Err(Error::Invalid(_))));

    let pipeline = engine.load(empty.path("p.yaml"), &[]).unwrap();
    let shorter = engine.run(&pipeline).unwrap();
    engine.add_table("prices", batches).unwrap();
    let run = engine.run(&pipeline).unwrap();
    assert_eq!(files.run(&[])["record"], run.record().unwrap().unwrap());
    assert!(fits(&run) == 0 && run.record().unwrap() != shorter.record().unwrap());
}

#[test]
fn nodes_that_differ_only_in_their_tables_read_their_own() {
    let project = project(PIPELINE);
    let (mut engine, batches) = (engine(&project), batches(&project));
    let nodes = json!({"nodes": {
        "stock": {"kind": "fetch"}, "index": {"kind": "fetch"}, "rates": {"kind": "table", "keep": "volume"},
        "ta": {"kind": "indicators", "input": ["stock", "index", "rates"], "columns": {"own": "close", "other": "index.close", "rate": "rates.volume"}},
    }});
    assert!(matches!(engine.build(&nodes, &[]), Err(Error::Invalid(_))));
    for (name, batch) in [("stock", 0), ("index", 1), ("rates", 1)] {
        engine.add_table(name, [batches[batch].clone()]).unwrap();
    }
    let pipeline = engine.build(&nodes, &[]).unwrap();
    let Table::Rows(panel) = engine
        .show(&pipeline.configurations[0], "ta", &Default::default())
        .unwrap()
        .table
    else {
        unreachable!("features are rows")
    };
    let files = project.show("prices", &[]);
    let last = |column| *panel.frames[0].values(column).unwrap().last().unwrap();
    // Another source's day is seen a bar late.
    assert_eq!(
        [last("own"), last("other"), last("rate")],
        [
            files.numbers("close")[399],
            files.numbers("close")[798],
            files.numbers("volume")[798]
        ]
    );
}
