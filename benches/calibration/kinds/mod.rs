//! Kinds of data whose truth is known, each with a pipeline, and the verdict that a seed gets.

mod artefacts;
mod edges;
mod features;
pub mod market;
mod noise;
mod portfolios;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use quantdag::table::Outcome;
use quantdag::{Engine, Options, Pipeline, Verdict};
use tempfile::TempDir;

use market::Market;

/// For a number from 0, a formula and the level above which it is long and below which short.
type Variant = fn(usize) -> (String, f64);

pub struct Kind {
    pub name: &'static str,
    #[allow(dead_code, reason = "the tests print no table")]
    pub about: &'static str,
    pub generate: fn(&mut Market),
    /// Its backtest, if it has one, is called `trade`.
    pub pipeline: &'static str,
    /// Gives the node `rule` 20 variants.
    pub variants: Option<Variant>,
    /// After a run on all symbols, the verdict is that of a run on so many of the best.
    pub keep_best: Option<usize>,
    /// The percentage of seeds that must show skill. Noise has none.
    pub least_found: Option<f64>,
}

/// Defaults for the fields that most kinds leave out.
const NOISE: Kind = Kind {
    name: "",
    about: "",
    generate: |_| (),
    pipeline: "",
    variants: None,
    keep_best: None,
    least_found: None,
};

pub fn all() -> impl Iterator<Item = &'static Kind> {
    let plain = noise::KINDS.iter().chain(artefacts::KINDS);
    plain.chain(of_features()).chain(edges::KINDS)
}

/// One for each way to size, combine, tune or stop a strategy.
pub fn of_features() -> impl Iterator<Item = &'static Kind> {
    features::KINDS.iter().chain(portfolios::KINDS)
}

impl Kind {
    /// The verdict that claims an edge. Without a backtest, none goes beyond `inconclusive`.
    pub fn claim(&self) -> Verdict {
        match self.pipeline.contains("kind: backtest") {
            true => Verdict::Skill,
            false => Verdict::Inconclusive,
        }
    }

    /// A folder with a seed's data, its pipeline's file, and an engine with an empty cache.
    pub fn prepare(&self, seed: u64) -> Result<(TempDir, PathBuf, Engine)> {
        let folder = tempfile::tempdir()?;
        let mut market = Market::new(self.name, seed);
        (self.generate)(&mut market);
        market.write(folder.path())?;
        let file = folder.path().join("p.yaml");
        std::fs::write(&file, self.yaml())?;
        let engine = Engine::new(Options {
            cache: folder.path().join("cache"),
            jobs: 1,
            ..Options::default()
        })?;
        Ok((folder, file, engine))
    }

    /// The verdict and its sentence.
    pub fn judge(&self, seed: u64) -> Result<(Verdict, String)> {
        let judge = || {
            let (_folder, file, engine) = self.prepare(seed)?;
            let mut run = engine.run(&Pipeline::load(&file, &[])?)?;
            if let Some(count) = self.keep_best {
                let kept = format!("prices.symbols=[{}]", best(&run, count));
                run = engine.run(&Pipeline::load(&file, &[&kept])?)?;
            }
            ensure!(run.failures.is_empty(), "{:?}", run.failures);
            let comparison = run.comparison();
            anyhow::Ok((comparison.verdict, comparison.sentence))
        };
        judge().with_context(|| format!("{}, seed {seed}", self.name))
    }

    fn yaml(&self) -> String {
        let Some(variant) = self.variants else {
            return self.pipeline.to_owned();
        };
        let line = |number| {
            let (formula, level) = variant(number);
            format!(
                "  v{number}: {{rule.long: '{formula} > {level}', rule.short: '{formula} <= {level}'}}\n"
            )
        };
        format!(
            "{}variants:\n{}",
            self.pipeline,
            String::from_iter((0..20).map(line))
        )
    }
}

fn best(outcome: &Outcome, count: usize) -> String {
    let mut symbols = Vec::from_iter(&outcome.configurations[0].nodes["trade"].scores.symbols);
    symbols.sort_by(|a, b| b.1["sharpe"].total_cmp(&a.1["sharpe"]));
    Vec::from_iter(symbols[..count].iter().map(|(symbol, _)| symbol.as_str())).join(", ")
}
