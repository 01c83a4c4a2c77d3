//! From a record back to a pipeline file.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::Engine;
use crate::engine::Result;
use crate::nodes::interpreter::Code;
use crate::report::text::printable;
use crate::spec::rewrite::{self, Point};
use crate::spec::{self, Configuration, Pipeline};
use crate::store::records::{Record, Written};
use crate::table::Outcome;

/// A pipeline that computes a recorded run again.
#[derive(Clone, Debug, Serialize)]
pub struct Reproduction {
    /// The text of the file. Its first lines say where to save it, if that matters.
    pub yaml: String,
    /// What may keep it from giving the recorded results.
    pub warnings: Vec<String>,
}

impl Engine {
    /// The pipeline of a record, as one file that needs no other pipeline and no overrides.
    pub fn reproduce(&self, record: &Record) -> Result<Reproduction> {
        let (outcome, mut warnings) = (&record.outcome, Vec::new());
        let written = self.runs.written(&record.summary.id)?;
        let is_old = written.is_none();
        let written = written.unwrap_or_else(|| Written {
            configurations: Vec::from_iter(
                (outcome.configurations.iter())
                    .map(|own| spec::from_resolved(&own.resolved, self.registry())),
            ),
            ..Written::default()
        });
        let both = outcome.configurations.iter().zip(&written.configurations);
        let mut points = Vec::from_iter(both.map(|(recorded, written)| Point {
            variant: &recorded.name,
            set: &recorded.set,
            values: written.values.clone(),
        }));
        let here = std::env::current_dir().unwrap_or_default();
        let home = written.program_folders.first().map_or(&*here, Path::new);
        let load = |yaml: &str| self.parse(home.join("reproduced.yaml"), yaml, &[]);
        let file =
            |points: &[Point], as_sweeps| rewrite::file(&outcome.pipeline, points, as_sweeps);
        if let Ok(today) = load(&file(&points, false)) {
            keep_old_defaults(&mut points, outcome, &today);
            let steps = today.configurations.iter().flat_map(Configuration::needed);
            let is_handed = |code: &Code| Code::is_handed(&code.description.name);
            let handed = steps.filter(|step| step.code().is_some_and(is_handed));
            warnings.extend(BTreeSet::from_iter(handed.map(|step| {
                format!("`{}` was given a Python object, which a file cannot hold; name it by its import path", step.name())
            })));
        }

        // A project that has moved has taken its data along.
        let folders = || written.data_folders.iter().map(Path::new);
        let is_absolute = folders().any(|folder| folder != home) && folders().all(Path::is_dir);
        for (point, written) in points
            .iter_mut()
            .zip(&written.configurations)
            .filter(|_| is_absolute)
        {
            point.values.extend(written.absolute.clone());
        }
        let (listed, swept) = (file(&points, false), file(&points, true));
        let keys = |pipeline: Pipeline| {
            Vec::from_iter(pipeline.distinct().into_iter().map(Configuration::key))
        };
        let body = match load(&listed).map(keys) {
            Ok(wanted) if load(&swept).map(keys).is_ok_and(|own| own == wanted) => swept,
            Ok(_) => listed,
            Err(error) => {
                warnings.push(format!(
                    "the pipeline does not load here as it stands: {error}"
                ));
                listed
            }
        };
        if written.program_folders.len() > 1 {
            let folders = Vec::from_iter(written.program_folders.iter().cloned()).join(" and ");
            warnings.push(format!(
                "its programs ran in {folders}, but those of one file all run in its folder"
            ));
        }
        if record.summary.format == 1 {
            warnings.push(
                "an earlier quantdag made this record, and its rules may have given other results"
                    .to_owned(),
            );
        }

        let place = match written.program_folders.first() {
            Some(folder) => Some(format!("in {folder}, where its programs run")),
            None if is_old => {
                Some("beside the pipeline that made it, since its paths are relative".to_owned())
            }
            None => (written.data_folders.first().filter(|_| !is_absolute))
                .map(|folder| format!("in {folder}, since its paths are relative")),
        };
        let (id, created) = (&record.summary.id, &record.summary.created);
        let comments = [format!(
            "The pipeline of record {id}, first run at {created}."
        )]
        .into_iter()
        .chain(place.map(|place| format!("Save it {place}.")));
        let comment = |text: String| {
            format!(
                "# {}\n",
                printable(&text).replace(['\u{2028}', '\u{2029}'], " ")
            )
        };
        let yaml = String::from_iter(comments.map(comment)) + &body;
        Ok(Reproduction { yaml, warnings })
    }
}

/// States each value that was left to a default which has changed since.
fn keep_old_defaults(points: &mut [Point], recorded: &Outcome, today: &Pipeline) {
    let both = recorded.configurations.iter().zip(&today.configurations);
    for (point, (recorded, today)) in points.iter_mut().zip(both) {
        // The parameters of Python code are recorded only for people to read.
        let is_python = |path: &str| {
            let step = today.step(path.split('.').next().unwrap_or_default());
            step.is_ok_and(|step| step.code().is_some())
        };
        let today = today.resolved();
        for (path, value) in recorded
            .resolved
            .iter()
            .filter(|own| today.get(own.0) != Some(own.1) && !is_python(own.0))
        {
            let stated = point.values.entry(path.clone());
            stated.or_insert_with(|| spec::spelling::of_json(value));
        }
    }
}
