//! Runs a pipeline, keeps what its last fold learnt, and writes it only once the stored model has given
//! the run's own figures.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, anyhow};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::declaration::{self, Packer};
use super::{fits, history};
use crate::disk;
use crate::engine::commands::engine::Call;
use crate::engine::commands::predict::{
    Basis, Evaluated, Folds, evaluate, is_ahead, unverified_warning,
};
use crate::engine::evaluate::{Demand, EvalContext, catalog};
use crate::engine::production::Recorded;
use crate::engine::runtime::Runtime;
use crate::engine::schedule::explained;
use crate::engine::{Engine, Error, Result};
use crate::nodes::{Edge, Work};
use crate::report::text::some_of;
use crate::sources::window::{Bound, Window};
use crate::spec::{Configuration, Pipeline, SpecError, Step};
use crate::store::model::{self, DataWriter, History, LastFold, Manifest, TunedBacktest};
use crate::table::{Clock, Column, FOLD, Frame, Panel, Time, clock};
use crate::tasks::{Group, Halt};

/// The short window predicts this many of the last bars again, so that they may be revised, after as
/// many as tell a feature's gap from its warm-up.
const PREDICTED_AGAIN: usize = 20;
const LEADING: usize = 40;
const PROVIDERS: [&str; 3] = ["yahoo", "binance", "tiingo"];

/// What [`Engine::export`] wrote.
#[derive(Clone, Debug, Serialize)]
pub struct Exported {
    pub path: PathBuf,
    pub bytes: usize,
    pub variant: String,
    /// The backtests, and the models that nothing trades.
    pub nodes: Vec<String>,
    /// The nodes that need recent rows.
    pub sources: Vec<String>,
    pub symbols: usize,
    /// The stamp from which recent bars must begin.
    pub last_bar: String,
    /// Absent if nothing is fitted.
    pub training_end: Option<String>,
    /// Whether it needs `allow_commands`.
    pub holds_code: bool,
    pub warnings: Vec<String>,
}

impl Engine {
    /// Writes the pipeline's one configuration as a model that predicts from a few recent bars; see
    /// [`Engine::load_model`]. It computes what is out of date, and replaces `path` only when the new
    /// file is whole.
    pub fn export(&self, pipeline: &Pipeline, path: impl AsRef<Path>) -> Result<Exported> {
        let configurations = pipeline.distinct();
        let [configuration] = configurations[..] else {
            let labels = some_of(
                configurations
                    .iter()
                    .map(|own| format!("`{}`", own.label())),
            );
            let error = SpecError::new(format!(
                "a model is one configuration, and there are {labels}"
            ));
            return Err(error
                .help("choose with --variant, and fix a swept value with --set".to_owned())
                .into());
        };
        let call = self.call();
        let basis = self.basis(&call, pipeline)?;
        let (evaluated, mut manifest, data) = call.wait(pack(&basis, configuration))?;
        let mut file = model::encode(&manifest, &data)?;
        let mut verified = self.verify(&call, &file, &evaluated);
        if verified.is_err() && manifest.folds.iter().any(|own| own.short_window.is_some()) {
            manifest
                .folds
                .iter_mut()
                .for_each(|own| own.short_window = None);
            file = model::encode(&manifest, &data)?;
            verified = self.verify(&call, &file, &evaluated);
        }
        verified?;
        disk::replace(path.as_ref(), |mut out| Ok(out.write_all(&file)?))?;

        let mut warnings = basis.warnings.clone();
        warnings.extend(basis.runtime.collector.borrow().warnings());
        warnings.extend(unverified_warning(&manifest.unverified));
        warnings.extend(files_left_outside(&basis));
        warnings.extend(self.count_as_seen(&call, &basis, pipeline)?);
        let bars = &evaluated[0].sources.frames;
        let latest = bars.iter().max_by_key(|own| own.index.time.last().copied());
        if latest.is_some_and(|own| is_ahead(own.index.known[own.len() - 1], own.index.clock)) {
            warnings.push("the last bar has not ended; begin the recent bars a few before it, and its final figures will take its place".to_owned());
        }
        let fitted = manifest.folds.iter().max_by_key(|own| own.train_until);
        let dated = manifest.sources.iter().filter(|(_, own)| own.is_dated());
        Ok(Exported {
            path: path.as_ref().to_owned(),
            bytes: file.len(),
            symbols: bars.len(),
            last_bar: latest
                .map(|own| own.index.format(own.len() - 1))
                .unwrap_or_default(),
            training_end: fitted.map(|own| own.training_end.clone()),
            holds_code: !manifest.code.is_empty(),
            sources: dated.map(|(name, _)| name.clone()).collect(),
            variant: manifest.variant,
            nodes: manifest.predictors,
            warnings,
        })
    }

    /// Fails unless the model in `file` gives every figure that the run gave.
    fn verify(&self, call: &Call, file: &arrow_buffer::Buffer, run: &[Evaluated]) -> Result<()> {
        // Its code is what has just run.
        let mut model = self.model_of("the model".to_owned(), model::decode(file)?, &[], true)?;
        model.given.clear();
        let basis = self.model_basis(call, &model, Folds::Needed)?;
        let stored = call.wait(evaluate(&basis, Folds::All))?;
        for ((run, stored), predictor) in run.iter().zip(&stored).zip(&basis.predictors) {
            let pairs = [
                (&run.predictions, &stored.predictions),
                (&run.accounts, &stored.accounts),
            ];
            if let Some(symbol) = pairs
                .into_iter()
                .find_map(|(run, stored)| first_difference(run, stored))
            {
                return Err(Error::Io(anyhow!(
                    "nothing is written, since the stored model gives other figures than the run for `{}` on {symbol}; \
                     a program of yours must give the same answer each time",
                    predictor.step.name()
                )));
            }
        }
        Ok(())
    }
}

/// Python code opens a file by its own path, wherever the model is.
fn files_left_outside(basis: &Basis) -> IndexSet<String> {
    let mut warnings = IndexSet::new();
    for step in Step::ancestry(basis.predictors.iter().map(|own| &own.step), |_| true) {
        let Some(code) = step.code() else { continue };
        let listed = step.declared.node.files().unwrap_or_default();
        for file in listed.iter().chain(&code.description.files) {
            let (name, file) = (step.name(), file.display());
            warnings.insert(format!(
                "`{name}` reads {file}, which must also be there wherever the model runs"
            ));
        }
    }
    warnings
}

fn first_difference<'a>(run: &'a Panel, stored: &Panel) -> Option<&'a str> {
    let is_same = |(a, b): (&Column, &Column)| {
        let mut values = a.values.iter().zip(b.values.iter());
        a.name == b.name && values.all(|(a, b)| a == b || a.is_nan() && b.is_nan())
    };
    let agrees = |run: &Frame, own: &Frame| {
        own.index.time == run.index.time && run.shown().zip(own.shown()).all(is_same)
    };
    let differs = |run: &&Frame| !stored.get(&run.symbol).is_some_and(|own| agrees(run, own));
    Some(&run.frames.iter().find(differs)?.symbol)
}

async fn pack(
    basis: &Basis,
    configuration: &Configuration,
) -> Result<(Vec<Evaluated>, Manifest, DataWriter)> {
    let (runtime, mut packer) = (&basis.runtime, Packer::default());
    runtime.production.recorded.replace(Some(Vec::new()));
    let evaluated = evaluate(basis, Folds::All).await?;
    let mut recorded = runtime.production.recorded.take().unwrap_or_default();
    recorded.sort_by_key(|own| (own.spine.name().to_owned(), own.group.clone()));

    let predictors = Vec::from_iter(basis.predictors.iter().map(|own| &own.step));
    let steps = declaration::needed(configuration, &predictors);
    let pipeline = packer.pipeline(&steps)?;
    let mut sources = IndexMap::new();
    for source in steps.iter().filter(|step| step.inputs.is_empty()) {
        sources.insert(
            source.name().to_owned(),
            rows_of(runtime, source, &mut packer.data).await?,
        );
    }
    let (mut folds, mut tuned_backtests) = (Vec::new(), Vec::new());
    for recorded in &recorded {
        folds.push(last_fold(runtime, recorded, &steps, &mut packer).await?);
        tuned_backtests.extend(chosen_settings(runtime, recorded, &steps));
    }
    let all = Step::ancestry(predictors.iter().copied(), |_| true);
    let code = all.iter().filter(|step| step.runs_user_code());
    let manifest = Manifest {
        written_by: env!("CARGO_PKG_VERSION").to_owned(),
        name: basis.name.clone(),
        variant: configuration.label(),
        configuration: configuration.id.to_string(),
        predictors: predictors
            .iter()
            .map(|step| step.name().to_owned())
            .collect(),
        code: code.map(|step| step.name().to_owned()).collect(),
        unverified: basis.unverified().await,
        pipeline,
        files: packer.files.into_values().collect(),
        sources,
        folds,
        tuned_backtests,
    };
    Ok((evaluated, manifest, packer.data))
}

async fn rows_of(runtime: &Runtime, source: &Arc<Step>, data: &mut DataWriter) -> Result<History> {
    let parameters = &source.declared.parameters;
    let end = parameters["end"].as_str().map(Bound::parse).transpose()?;
    let until_end = |frame: &Frame| match frame.index.clock {
        Clock::Undated => frame.clone(),
        _ => frame.slice(Window { start: None, end }.rows(&frame.index)),
    };
    let rows = history::as_read(runtime, source).await?;
    let rows = Panel::from_iter(
        rows.frames
            .iter()
            .map(until_end)
            .filter(|own| !own.is_empty()),
    );
    let catalog = explained(source, catalog(runtime, source).await)?;
    let ends = catalog.ends.borrow();
    let last = ends.values().max().filter(|_| source.output == Edge::Bars);
    let members = catalog
        .symbols()
        .filter(|symbol| last.is_some() && ends.get(*symbol) == last);
    Ok(History {
        rows: data.panel(&rows),
        members: members.map(|symbol| symbol.to_string()).collect(),
        provider: (parameters["source"]
            .as_str()
            .filter(|own| PROVIDERS.contains(own)))
        .map(String::from),
        is_narrowed: catalog.is_narrowed,
    })
}

async fn last_fold(
    runtime: &Runtime,
    recorded: &Recorded,
    steps: &[&Arc<Step>],
    packer: &mut Packer,
) -> Result<LastFold> {
    let (spine, folds) = (&recorded.spine, &recorded.folds);
    let fold = folds.last().context("a group has no fold")?;
    let mut tested = IndexMap::new();
    for (name, rows) in &recorded.tested {
        let mut panel = match rows {
            Err(Halt::Skipped) => Panel::default(),
            rows => {
                let value = async { runtime.tasks.value(&rows.clone()?).await };
                explained(spine, value.await)?.panel().clone()
            }
        };
        let is_fold = |frame: &Frame, column: &Column| frame.internal(FOLD) == Some(column);
        for frame in &mut panel.frames {
            frame.columns = (frame
                .columns
                .iter()
                .filter(|own| !is_fold(frame, own))
                .cloned())
            .collect();
        }
        tested.insert(name.clone(), packer.data.panel(&panel));
    }
    let bars = async {
        let at = EvalContext::new(runtime, recorded.group.clone());
        runtime
            .tasks
            .value(&at.output(spine, &Demand::Whole).await?)
            .await
    };
    let bars = explained(spine, bars.await)?;
    let times = clock::union(bars.panel().frames.iter().map(|own| &*own.index.known));
    let before = |bars: usize| {
        times
            .len()
            .checked_sub(bars + 1)
            .map_or(Time::MIN, |row| times[row])
    };
    // A program may learn from the whole window, and slower rows may have none in a short one.
    let all = Step::ancestry(steps.iter().copied(), |_| true);
    let needs_window = |step: &&Arc<Step>| {
        let has_no_state = step.learns && matches!(step.work(), Work::Transform(_));
        has_no_state || step.folded && step.spine().key != spine.key
    };
    let short_window = [
        before(PREDICTED_AGAIN + LEADING).max(fold.train_after),
        before(PREDICTED_AGAIN).max(fold.train_until),
    ];
    Ok(LastFold {
        spine: spine.name().to_owned(),
        symbol: recorded.group.symbol().map(String::from),
        number: fold.number,
        train_after: fold.train_after,
        train_until: fold.train_until,
        labels_until: fold.labels_until,
        training_end: fold.stamps[1].clone(),
        tested_after: folds[0].train_until,
        short_window: (!all.iter().any(needs_window)).then_some(short_window),
        fits: fits::stored(&recorded.learnt.borrow(), steps, packer)?,
        tested,
    })
}

fn chosen_settings(
    runtime: &Runtime,
    recorded: &Recorded,
    steps: &[&Arc<Step>],
) -> Vec<TunedBacktest> {
    let (chosen, group): (_, &Group) = (runtime.chosen.borrow(), &recorded.group);
    let tuners = Step::distinct(steps.iter().filter_map(|step| step.tuning.chooser.as_ref()));
    let tuned = |tuner: &Arc<Step>| {
        let times = recorded.folds.iter().map(|fold| fold.train_until);
        let settings = |after| {
            Some((
                after,
                chosen.get(&(tuner.key, group.clone(), after))?.clone(),
            ))
        };
        TunedBacktest {
            tuner: tuner.name().to_owned(),
            symbol: group.symbol().map(String::from),
            settings: times.filter_map(settings).collect(),
        }
    };
    tuners
        .filter(|tuner| tuner.spine().key == recorded.spine.key)
        .map(tuned)
        .collect()
}
