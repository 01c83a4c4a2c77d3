//! What every kind of node must do, checked on each example in the registry.

use quantdag::nodes::{Edge, Kind, kinds};
use quantdag::store::Hash;
use quantdag::table::Panel;
use quantdag::{Engine, Options, Pipeline, Selection, Table};
use rayon::prelude::*;

use crate::fixtures::{bars, date};
use crate::support::Project;

/// The nodes that examples may name.
const SETTING: &str = "\
split: {train: 400, test: 70}
nodes:
  prices:    {kind: fetch, path: data/*.csv}
  sectors:   {kind: table, path: sectors.csv}
  features:  {kind: indicators, input: prices, columns: {move: 'pct_change(close, 1)', rsi: 'rsi(close, 14) / 100', range: (high - low) / close, volume: volume / 10000}}
  target:    {kind: label, input: prices, method: direction}
  forward:   {kind: label, input: prices, method: return}
  model:     {kind: classifier, input: features, labels: target, trees: 5, max_depth: 2}
  other:     {kind: classifier, input: features, labels: target, model: naive_bayes}
  crossover: {kind: rule, input: prices, long: 'close > sma(close, 5)', short: 'close < sma(close, 5)'}
  trade:     {kind: backtest, input: model}
";
const BARS: usize = 560;
const FEWER_BARS: usize = 503;

struct Trial {
    project: Project,
    pipeline: Pipeline,
}

impl Trial {
    fn new(kind: &Kind, example: &str, data: impl Fn(u64) -> String) -> Self {
        let yaml = format!(
            "{SETTING}  subject: {{kind: {}, {}\n",
            kind.name,
            &example[1..]
        );
        let project = Project::new(&yaml);
        project.write("sectors.csv", "symbol,sector\nA,Oil\nB,Oil\nC,Oil\n");
        for (seed, symbol) in (1..).zip(["A", "B", "C", "D"]) {
            project.write(&format!("data/{symbol}.csv"), data(seed));
        }
        for file in glob::glob(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/examples/command/*.py"
        ))
        .unwrap()
        .flatten()
        {
            project.write(
                file.file_name().unwrap().to_str().unwrap(),
                std::fs::read(&file).unwrap(),
            );
        }
        let load = |overrides| Pipeline::load(project.path("p.yaml"), overrides);
        let mut pipeline = load(&[]).or_else(|_| load(&["scope=pooled"])).unwrap();
        pipeline.keep_nodes(&["subject"]).unwrap();
        Self { project, pipeline }
    }

    fn engine(&self, cache: &str, jobs: usize) -> Engine {
        Engine::new(Options {
            cache: self.project.path(cache),
            jobs,
            allow_commands: true,
            ..Options::default()
        })
        .unwrap()
    }

    fn output(&self, engine: &Engine) -> Table {
        engine
            .show(
                &self.pipeline.configurations[0],
                "subject",
                &Selection::default(),
            )
            .unwrap()
            .table
    }
}

fn bits(table: &Table) -> Hash {
    match table {
        Table::Rows(panel) => Hash::of(panel),
        Table::Result(table) => Hash::of(table),
    }
}

/// Runs a check on every example, and names those that fail. `EXAMPLES=cs_,enter_` picks those that
/// hold one of the words.
fn for_every_example(check: impl Fn(&Kind, &str) + Sync) {
    assert!(kinds().all(|kind| !kind.examples.is_empty()));
    let words = std::env::var("EXAMPLES").unwrap_or_default();
    // The tests of the Python package, which has an interpreter, check that kind.
    let examples: Vec<_> = kinds()
        .filter(|kind| kind.name != "python")
        .flat_map(|kind| kind.examples.iter().map(move |example| (kind, *example)))
        .filter(|(_, example)| words.split(',').any(|word| example.contains(word)))
        .collect();
    let fails = |(kind, example): &&(&Kind, &str)| {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(kind, example))).is_err()
    };
    let failed: Vec<_> = examples
        .par_iter()
        // A thread that waits for an engine starts another piece on the same stack.
        .with_min_len(examples.len() / 8)
        .filter(fails)
        .map(|(kind, example)| format!("{} {example}", kind.name))
        .collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn every_kind_is_deterministic_and_survives_the_cache() {
    for_every_example(|kind, example| {
        let trial = Trial::new(kind, example, |seed| bars(seed, BARS));
        let (one, three) = (trial.engine("one", 1), trial.engine("three", 3));
        let cold = three.run(&trial.pipeline).unwrap();
        assert_eq!(cold.failures, []);
        let cached = three.run(&trial.pipeline).unwrap();
        assert!(cached.activity.values().all(|node| node.ran == 0));
        assert_eq!(cold.warnings, cached.warnings);
        assert_eq!(bits(&trial.output(&one)), bits(&trial.output(&three)));
        let [cold, cached, alone] = [cold, cached, one.run(&trial.pipeline).unwrap()].map(|run| {
            let node = &run.configurations[0].nodes["subject"];
            Hash::of(&(&node.scores, &node.figures))
        });
        assert_eq!((cold, cached), (alone, alone));
    });
}

/// A label may be missing for want of later bars; any other value must not depend on them.
#[test]
fn every_kind_is_causal() {
    for_every_example(|kind, example| {
        let [long, short] =
            [BARS, FEWER_BARS].map(|count| Trial::new(kind, example, |seed| bars(seed, count)));
        assert!(
            long.engine("cache", 2)
                .audit(&long.pipeline, 1)
                .unwrap()
                .leak
                .is_none()
        );
        let output = long.pipeline.configurations[0].goals[0].output;
        let [Table::Rows(long), Table::Rows(short)]: [Table; 2] =
            [long, short].map(|trial| trial.output(&trial.engine("cache", 2)))
        else {
            return assert_eq!(output, Edge::Findings);
        };
        assert_starts_with(&long, &short, output == Edge::Labels);
    });
}

fn assert_starts_with(long: &Panel, short: &Panel, may_be_missing: bool) {
    let mut compared = 0;
    for (long, short) in long.frames.iter().zip(&short.frames) {
        // The last period of resampled bars may be unfinished.
        let last_known = quantdag::table::time::from_date(date(FEWER_BARS).parse().unwrap());
        for column in short.shown() {
            let full = long.values(&column.name).unwrap();
            for row in (0..short.index.known_by(last_known))
                .filter(|&row| !(may_be_missing && column.values[row].is_nan()))
            {
                let (early, late) = (column.values[row], full[row]);
                assert!(
                    early.to_bits() == late.to_bits() || early.is_nan() && late.is_nan(),
                    "{} row {row}: {early} then {late}",
                    column.name
                );
                compared += usize::from(!early.is_nan());
            }
        }
    }
    assert!(compared > 0);
}

#[test]
fn every_kind_copes_with_empty_constant_and_missing_input() {
    let rows = |row: &dyn Fn(usize, &str) -> String, seed| {
        let text = bars(seed, BARS);
        let body = text
            .lines()
            .skip(1)
            .enumerate()
            .map(|(bar, line)| row(bar, line) + "\n");
        format!(
            "date,open,high,low,close,volume\n{}",
            String::from_iter(body)
        )
    };
    let inputs: [(&str, &(dyn Fn(u64) -> String + Sync)); 6] = [
        ("empty", &|seed| bars(seed, 0)),
        ("tiny", &|seed| bars(seed, seed as usize)),
        ("uneven", &|seed| {
            bars(seed, [BARS, 401, 3, 430][seed as usize - 1])
        }),
        ("constant", &|seed| {
            rows(&|bar, _| format!("{},5,5,5,5,7", date(bar)), seed)
        }),
        ("gaps", &|seed| {
            rows(
                &|bar, line| {
                    if (bar as u64 + seed).is_multiple_of(71) || (430..440).contains(&bar) {
                        format!("{},,,,,1", date(bar))
                    } else {
                        line.to_owned()
                    }
                },
                seed,
            )
        }),
        ("no volume", &|seed| {
            rows(
                &|_, line| format!("{},", line.rsplit_once(',').unwrap().0),
                seed,
            )
        }),
    ];
    for_every_example(|kind, example| {
        for (name, data) in inputs {
            let trial = Trial::new(kind, example, data);
            let outcome = trial.engine("cache", 2).run(&trial.pipeline).unwrap();
            assert!(
                outcome
                    .failures
                    .iter()
                    .all(|failure| !failure.cause.contains("internal error")),
                "{name}: {:?}",
                outcome.failures
            );
            let fair =
                |failure: &quantdag::table::Failure| failure.cause.contains("enough usable rows");
            let explained = outcome.failures.iter().all(fair);
            assert!(
                explained || !["uneven", "constant", "gaps"].contains(&name),
                "{name}: {:?}",
                outcome.failures
            );
            assert!(outcome.comparison().html().contains("</html>"));
        }
    });
}
