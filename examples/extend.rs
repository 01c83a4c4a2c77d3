//! Adds a learner and a kind of node, runs them on a table in memory, checks the result against the
//! command line, and cancels a long run.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use quantdag::extend::anyhow::{Context as _, Result, bail};
use quantdag::extend::ndarray::{Array1, Array2, Axis};
use quantdag::extend::{
    Context, Edge, Inputs, Learner, Loss, Many, Node, Port, Problem, Samples, Task, Transform, Work,
};
use quantdag::table::{Column, Panel};
use quantdag::{Engine, Error, Options, Registry, Selection, Subject, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Limits every value to ±`limit`.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Cap {
    /// The features to limit.
    input: Many<String>,
    #[schemars(range(min = 0))]
    limit: f64,
}

impl Node for Cap {
    fn ports(&self) -> Vec<Port> {
        vec![Port::features(&self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }
}

impl Transform for Cap {
    fn apply(&self, inputs: &Inputs, _: &mut Context) -> Result<Panel> {
        let cap = |value: &f64| value.clamp(-self.limit, self.limit);
        let column =
            |column: &Column| column.with_values(Vec::from_iter(column.values.iter().map(cap)));
        inputs
            .input()
            .map(|frame| Ok(frame.with_columns(frame.shown().map(column).collect())))
    }
}

/// Predicts the class whose mean is nearest.
#[derive(Serialize, Deserialize, JsonSchema)]
struct NearestMean {
    /// The squared distance over which a class's probability falls by a factor of e.
    temperature: f64,
}

impl Learner for NearestMean {
    type Model = Vec<Array1<f64>>;

    fn fit(&self, problem: &Problem, _: &mut Vec<Loss>) -> Result<Self::Model> {
        let (Task::Classes(classes), data) = (problem.task, &problem.train) else {
            bail!("`nearest_mean` learns classes");
        };
        let mean = |class: usize| {
            let rows = Vec::from_iter((0..data.y.len()).filter(|&row| data.y[row] == class as f64));
            data.samples
                .x
                .select(Axis(0), &rows)
                .mean_axis(Axis(0))
                .context("a class has no rows")
        };
        (0..classes).map(mean).collect()
    }

    fn predict(&self, means: &Self::Model, samples: &Samples) -> Array2<f64> {
        let closeness = |(row, class): (usize, usize)| {
            let distance = (&samples.x.row(row) - &means[class]).pow2().sum();
            (-distance / self.temperature).exp()
        };
        let closeness = Array2::from_shape_fn((samples.len(), means.len()), closeness);
        &closeness / &closeness.sum_axis(Axis(1)).insert_axis(Axis(1))
    }
}

fn main() -> Result<()> {
    let mut registry = Registry::default();
    registry.add_node::<Cap>("cap")?;
    registry.add_learner::<NearestMean>("nearest_mean")?;
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name).display().to_string();
    let open = |cache| {
        Engine::with_registry(
            Options {
                cache: path(cache).into(),
                ..Options::default()
            },
            registry.clone(),
        )
    };
    let mut engine = open("cache")?;

    // Any Arrow record batches will do. These are made-up bars, which also go in a file.
    let source = json!({"nodes": {"bars": {"kind": "fetch", "source": "synthetic", "symbols": 4, "signal": 0.2}}});
    let source = engine.build(&source, &[])?;
    let bars = engine
        .show(&source.configurations[0], "bars", &Selection::default())?
        .table;
    let Table::Rows(panel) = &bars else {
        bail!("bars are rows")
    };
    engine.add_table("prices", panel.to_arrow()?)?;

    let experiment = json!({"name": "nearest", "nodes": {
        "prices": {"kind": "fetch", "path": "bars.csv"},
        "moves":  {"kind": "indicators", "input": "prices", "columns": {"day": "100 * pct_change(close, 1)"}},
        "capped": {"kind": "cap", "input": "moves", "limit": 2},
        "target": {"kind": "label", "input": "prices"},
        "model":  {"kind": "classifier", "input": "capped", "labels": "target", "model": "nearest_mean", "temperature": 4},
        "trade":  {"kind": "backtest", "input": "model", "positions": "long_short", "cost_bps": 1},
    }});
    let pipeline = engine.build(&experiment, &[])?;
    assert!(engine.audit(&pipeline, 4)?.leak.is_none());
    let run = engine.run(&pipeline)?;
    let (record, comparison) = (
        run.record().ok().flatten().context("the run failed")?,
        run.comparison(),
    );
    println!("From memory: {}\n", comparison.sentence);

    // The same experiment through the command line, on the file and with a cache of its own.
    bars.write(path("bars.csv").as_ref())?;
    let (file, cache, reports) = (path("nearest.yaml"), path("other"), path("reports"));
    std::fs::write(&file, experiment.to_string())?;
    for command in [vec!["audit"], vec!["run", "--out", &reports]] {
        let arguments = [vec!["quantdag"], command, vec![&file, "--cache", &cache]].concat();
        assert_eq!(
            quantdag::command_line(registry.clone(), arguments),
            ExitCode::SUCCESS
        );
    }
    // A record's id is the hash of its results, so the other cache has it only if they are the same.
    let other = open("other")?;
    let recorded = other.compare([(
        "nearest".into(),
        Subject::Record(other.record(record)?.into()),
    )])?;
    assert_eq!(recorded.comparison().sentence, comparison.sentence);

    let slow = "model={kind: classifier, input: capped, labels: target, model: mlp, layers: [512, 512], epochs: 10000}";
    let slow = engine.build(&experiment, &[slow])?;
    std::thread::scope(|scope| {
        let running = scope.spawn(|| engine.run(&slow).err());
        std::thread::sleep(Duration::from_millis(500));
        let asked = Instant::now();
        // It stops only calls that have begun, so ask until this one has ended.
        while !running.is_finished() {
            engine.cancel();
            std::thread::sleep(Duration::from_millis(1));
        }
        assert!(matches!(running.join(), Ok(Some(Error::Cancelled))));
        println!("\nCancelled a long run in {:?}", asked.elapsed());
    });
    Ok(())
}
