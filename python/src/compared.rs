//! Runs and comparisons, and what Python asks of them afterwards.

use std::collections::HashSet;
use std::path::PathBuf;

use pyo3::prelude::*;
use quantdag::report::{json, spreadsheet, terminal};
use quantdag::{
    ComparedRun, Comparison, Error, Format, Pipeline, Result, Selection, SpecError, Subject,
};

use crate::call::Call;
use crate::commands::shown;
use crate::errors;
use crate::source::{Named, ensure_read, pipeline_of};
use crate::tables::Batches;

/// The rows of a leaderboard that are printed.
const LEADERS: usize = 20;

/// One or more finished runs. It holds no engine, so it keeps no thread alive.
#[pyclass(frozen, module = "quantdag._engine")]
pub struct Compared {
    runs: Vec<ComparedRun>,
    /// For each run, its pipeline, unless it is from a record.
    pipelines: Vec<Option<Pipeline>>,
    record_error: Option<Error>,
    leaderboard: Batches,
    /// The JSON of `compare --json`.
    #[pyo3(get)]
    evidence: String,
    /// As the command line prints it.
    #[pyo3(get)]
    text: String,
    /// The run of each configuration, and its position there; best first.
    #[pyo3(get)]
    ranking: Vec<(usize, usize)>,
    #[pyo3(get)]
    warnings: Vec<String>,
}

/// Runs the pipelines among `subjects`. One without a label goes by its name. `tag` names the first
/// run's record, and `out` is a folder for the report.
#[pyfunction]
pub fn compare(
    py: Python,
    mut call: Call,
    subjects: Vec<(Option<String>, Named)>,
    audit: bool,
    tag: Option<&str>,
    out: Option<PathBuf>,
) -> PyResult<Compared> {
    let tables = call.tables();
    call.audit_functions = audit;
    call.run(py, |engine| {
        let subjects = subjects.into_iter().map(|(label, named)| {
            let (name, subject) = named.load(engine)?;
            Ok((label.unwrap_or(name), subject))
        });
        let mut subjects = subjects.collect::<Result<Vec<_>>>()?;
        tell_apart(&mut subjects);
        let pipelines = Vec::from_iter(subjects.iter().map(|own| pipeline_of(&own.1).cloned()));
        ensure_read(&tables, pipelines.iter().flatten())?;
        let mut warnings = Vec::new();
        let compared = engine.compare(subjects)?;
        let (runs, mut record_error) = (compared.runs, compared.record_error);
        for run in &runs {
            warnings.extend(run.outcome.warnings.iter().map(|warning| match runs.len() {
                1 => warning.clone(),
                _ => format!("{}: {warning}", run.label),
            }));
        }
        let comparison = Comparison::new(&runs);
        // A run that failed outright has no record, and leaves the last good report in place.
        if let Some(record) = &runs[0].record {
            let tagged = tag.map(|tag| {
                warnings.extend(engine.tag(record, tag)?.map(|before| {
                    format!("the tag `{tag}` has moved here from record {before}, which is kept")
                }));
                Ok(())
            });
            let written = out.map(|out| engine.write_report(&comparison, Some(&out)).map(drop));
            record_error = record_error.or(tagged.into_iter().chain(written).find_map(Result::err));
        }
        let mut seen = HashSet::new();
        let ranking = comparison.rows.iter().filter_map(|row| {
            let all = &runs[row.run].outcome.configurations;
            Some((row.run, all.element_offset(row.configuration)?))
        });
        Ok(Compared {
            ranking: ranking.filter(|place| seen.insert(*place)).collect(),
            leaderboard: Batches(vec![spreadsheet::comparison(&comparison).to_arrow()?]),
            evidence: json::comparison(&comparison).to_string(),
            text: terminal::comparison(&comparison, LEADERS),
            runs,
            pipelines,
            record_error,
            warnings,
        })
    })
}

/// Numbers the labels that repeat, as those of dicts without a `name` do.
fn tell_apart(subjects: &mut [(String, Subject)]) {
    let labels = Vec::from_iter(subjects.iter().map(|(label, _)| label.clone()));
    for ((label, _), number) in subjects.iter_mut().zip(1..) {
        if labels.iter().filter(|other| *other == label).count() > 1 {
            *label = format!("{label} {number}");
        }
    }
}

#[pymethods]
impl Compared {
    fn leaderboard(&self) -> Batches {
        self.leaderboard.clone()
    }

    /// For each run, the JSON of `run --json`, with its label.
    fn outcomes(&self, py: Python) -> String {
        let outcome = |run: &ComparedRun| {
            let mut outcome = json::run(&run.outcome, None);
            outcome["record"] = run.record.as_deref().into();
            outcome["label"] = run.label.as_str().into();
            outcome
        };
        py.detach(|| serde_json::Value::from_iter(self.runs.iter().map(outcome)).to_string())
    }

    /// What went wrong in the runs that were just made, which may have results all the same.
    fn error(&self, py: Python) -> Option<Py<pyo3::exceptions::PyBaseException>> {
        let runs = self.runs.iter().zip(&self.pipelines);
        let fresh = runs.filter(|(_, pipeline)| pipeline.is_some());
        let failures = Vec::from_iter(fresh.flat_map(|(run, _)| run.outcome.failures.clone()));
        let error = match failures.is_empty() {
            true => errors::exception(py, self.record_error.as_ref()?),
            false => errors::failed(py, &failures),
        };
        Some(error.into_value(py))
    }

    fn html(&self, py: Python, call: Call) -> PyResult<String> {
        call.run(py, |_| Ok(Comparison::new(&self.runs).html()))
    }

    fn write(&self, py: Python, call: Call, path: PathBuf) -> PyResult<()> {
        call.run(py, |_| {
            let format = Format::of(&path).ok_or_else(|| {
                SpecError::new(format!("cannot tell what to write to {}", path.display()))
                    .help("end the name in .html, .csv or .json".to_owned())
            })?;
            Ok(Comparison::new(&self.runs).write(&path, format)?)
        })
    }

    /// A table of the configuration at `place`, which is one of `ranking`.
    fn show(
        &self,
        py: Python,
        call: Call,
        place: (usize, usize),
        node: &str,
        table: Option<String>,
        fold: Option<usize>,
    ) -> PyResult<(Batches, Vec<String>)> {
        let (run, pipeline) = (&self.runs[place.0], &self.pipelines[place.0]);
        let wanted = &run.outcome.configurations[place.1];
        call.run(py, |engine| {
            let mut all = pipeline.iter().flat_map(|own| &own.configurations);
            let found = all.find(|own| own.variant == wanted.name && own.set == wanted.set);
            let found = found.ok_or_else(|| {
                SpecError::new(format!(
                    "`{}` is a record, which holds no tables",
                    run.label
                ))
                .help("run its pipeline again; that is quick while it is cached".to_owned())
            })?;
            shown(engine, found, node, Selection { fold, table })
        })
    }
}
