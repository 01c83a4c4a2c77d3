//! Exported models: writing one, and loading it to go on from recent rows.
//!
//! A model is a run that has been stopped. It holds the sources' rows as they were read, the
//! predictions of all folds, and what the last fold learnt. With recent rows added, everything that
//! learns nothing runs as it does in a pipeline, from the first bar. So recursive indicators, the
//! adjustment, universes, rules and the account need no saved state of their own, and give the same bits.

mod declaration;
mod export;
mod fits;
mod history;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Context as _;
use tempfile::TempDir;

use super::Engine;
use super::engine::Call;
use super::predict::{Basis, Folds, Predictor};
use crate::engine::Result;
use crate::engine::production::Frozen;
use crate::engine::runtime::Runtime;
use crate::engine::schedule::split_of;
use crate::nodes::interpreter::Unavailable;
use crate::spec::{Pipeline, SpecError, Step};
use crate::store::model::{self, Data, Manifest};
use crate::store::results::Access;
use crate::table::Time;
use crate::tasks::Group;
pub use export::Exported;

/// A model that [`Engine::export`] wrote, and where its recent rows are to be read.
pub struct Model {
    /// What messages call it.
    name: String,
    manifest: Manifest,
    data: Data,
    pipeline: Pipeline,
    /// Its code may run.
    is_trusted: bool,
    /// The sources that have recent rows.
    given: HashSet<String>,
    /// For each source whose file of members was given anew, the name of the one that it holds.
    replaced_members: HashMap<String, String>,
    /// The files that it holds, unpacked.
    folder: Option<TempDir>,
}

impl Model {
    /// The one configuration that it holds.
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    pub(super) fn unverified(&self) -> Vec<String> {
        self.manifest.unverified.clone()
    }

    /// A warning if it has no recent rows, and so repeats the answer of its export.
    pub(super) fn warning_of_no_rows(&self) -> Option<String> {
        let (name, _) = (self.manifest.sources.iter()).find(|(_, own)| own.is_dated())?;
        self.given.is_empty().then(|| {
            format!(
                "no recent bars were given, so these figures are for the last bar of the export; \
                 give them as in `--set {name}.path=FILE`"
            )
        })
    }

    fn step(&self, name: &str) -> anyhow::Result<&Arc<Step>> {
        Ok(self.pipeline.configurations[0].step(name)?)
    }

    fn folder(&self) -> &Path {
        self.folder.as_ref().map_or(Path::new(""), TempDir::path)
    }

    fn damaged(&self) -> String {
        format!("cannot use {}: it is damaged", self.name)
    }
}

impl Engine {
    /// Reads an exported model. The overrides say where each source's recent rows are, as in
    /// `prices.path=recent.csv`, and how to read them; a table that was [added](Engine::add_table) under
    /// a source's name serves too. One that holds code needs `allow_commands`.
    pub fn load_model(&self, path: impl AsRef<Path>, overrides: &[&str]) -> Result<Model> {
        let path = path.as_ref();
        let (name, read) = (
            path.display().to_string(),
            self.install(|| model::read(path)),
        );
        let stored = read.with_context(|| format!("cannot use {name}"))?;
        self.model_of(name, stored, overrides, self.options().allow_commands)
    }

    fn model_of(
        &self,
        name: String,
        (manifest, data): (Manifest, Data),
        overrides: &[&str],
        is_trusted: bool,
    ) -> Result<Model> {
        if let Some(node) = manifest.code.first().filter(|_| !is_trusted) {
            return Err(holds_code(&name, node).into());
        }
        let reading = declaration::Reading::of(&manifest, overrides, self)?;
        let folder = declaration::unpack(&manifest.files, &data)
            .with_context(|| format!("cannot use {name}"))?;
        let file = Path::new(&name).file_name().unwrap_or_default();
        let place = folder
            .as_ref()
            .map_or(Path::new(""), TempDir::path)
            .join(file);
        let yaml = serde_yaml::to_string(&manifest.pipeline).context("cannot write a pipeline")?;
        let overrides = Vec::from_iter(reading.overrides.iter().map(String::as_str));
        let mut loader = self.loader.clone();
        loader.python.may_import = is_trusted;
        Ok(Model {
            pipeline: loader.parse(&place, &yaml, &overrides)?,
            is_trusted,
            given: reading.given,
            replaced_members: reading.replaced_members,
            folder,
            name,
            manifest,
            data,
        })
    }

    /// With [`Folds::All`], each fold has its whole window.
    pub(super) fn model_basis(&self, call: &Call, model: &Model, folds: Folds) -> Result<Basis> {
        let manifest = &model.manifest;
        let predictor = |name: &String| {
            anyhow::Ok(Predictor {
                variant: manifest.variant.clone(),
                configuration: manifest.configuration.clone(),
                step: model.step(name)?.clone(),
            })
        };
        let predictors = manifest
            .predictors
            .iter()
            .map(predictor)
            .collect::<anyhow::Result<Vec<_>>>();
        let predictors = predictors.with_context(|| model.damaged())?;
        let steps = Vec::from_iter(predictors.iter().map(|own| own.step.clone()));
        let history = history::continued(self, call, model, &steps)?;
        let changed_from = match folds {
            Folds::All => Time::MIN,
            Folds::Needed => history.changed_from,
        };
        let mut frozen = Frozen {
            sources: history.sources,
            ..Frozen::default()
        };
        let chosen = add_fits(&mut frozen, model, changed_from).with_context(|| model.damaged())?;
        // The manifest's own list of code is only its word.
        let all = Step::ancestry(steps.iter().chain(&chosen), |_| true);
        if let Some(step) = all
            .iter()
            .find(|step| step.runs_user_code() && !model.is_trusted)
        {
            return Err(holds_code(&model.name, step.name()).into());
        }
        self.ensure_runnable(&steps)?;
        let mut runtime = self.runtime_without_cache(call)?;
        runtime.production.frozen = Some(frozen);
        Ok(Basis {
            name: manifest.name.clone(),
            absent: history.absent,
            warnings: history.warnings,
            predictors,
            runtime,
        })
    }

    fn runtime_without_cache(&self, call: &Call) -> Result<Runtime> {
        let mut runtime = self.runtime_in(call, self.cache(), Access::Unused)?;
        runtime.tasks.expects_new_bars = true;
        Ok(runtime)
    }
}

fn holds_code(model: &str, node: &str) -> SpecError {
    let error = SpecError::new(format!("{model} holds code, which its node `{node}` runs"));
    error.help(Unavailable::NotAllowed.help().to_owned())
}

/// Gives the steps that tuners chose.
fn add_fits(
    frozen: &mut Frozen,
    model: &Model,
    changed_from: Time,
) -> anyhow::Result<Vec<Arc<Step>>> {
    let mut chosen = Vec::new();
    for stored in &model.manifest.folds {
        let key = (split_of(model.step(&stored.spine)?), group(&stored.symbol));
        let fold = fits::frozen(stored, model, changed_from, &mut chosen)?;
        frozen.folds.insert(key, Rc::new(fold));
    }
    for tuned in &model.manifest.tuned_backtests {
        let key = (model.step(&tuned.tuner)?.key, group(&tuned.symbol));
        frozen.chosen.insert(key, tuned.settings.clone());
    }
    Ok(chosen)
}

fn group(symbol: &Option<String>) -> Group {
    symbol
        .as_deref()
        .map_or(Group::All, |symbol| Group::One(symbol.into()))
}
