//! Finished runs: their records and tags, and comparisons of them.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Engine;
use super::engine::Call;
use crate::disk;
use crate::engine::{Error, Result};
use crate::nodes::params::suggest;
use crate::report::export::{self, Format};
use crate::report::{ComparedRun, Comparison};
use crate::spec::{Pipeline, SpecError};
use crate::store::records::{Listing, Record, files};
use crate::table::Outcome;

/// What to compare.
pub enum Subject {
    /// It is run, and recorded.
    Pipeline(Pipeline),
    Record(Box<Record>),
}

/// One or more runs, with the trials that their luck is judged against.
pub struct Compared {
    pub runs: Vec<ComparedRun>,
    /// Why a run could not be recorded. Its results are whole all the same.
    pub record_error: Option<Error>,
    /// A run failed before anything was scored, so no earlier report should be replaced.
    pub(crate) has_failed: bool,
    workers: Arc<rayon::ThreadPool>,
}

/// One finished run. It dereferences to its [`Outcome`], which holds the scores.
pub struct Run(pub(super) Compared);

impl Compared {
    /// The leaderboard, the verdict and the report. Each call works them out anew.
    pub fn comparison(&self) -> Comparison<'_> {
        self.workers.install(|| Comparison::new(&self.runs))
    }
}

impl Run {
    /// The leaderboard, the verdict and the report. Each call works them out anew.
    pub fn comparison(&self) -> Comparison<'_> {
        self.0.comparison()
    }

    /// The id of its record. A run that failed before anything was scored has none, and nor has a
    /// new one on a read-only cache.
    pub fn record(&self) -> Result<Option<&str>, &Error> {
        match &self.0.record_error {
            Some(error) => Err(error),
            None => Ok(self.0.runs[0].record.as_deref()),
        }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.0.has_failed
    }
}

impl Deref for Run {
    type Target = Outcome;

    fn deref(&self) -> &Outcome {
        &self.0.runs[0].outcome
    }
}

impl Engine {
    /// Puts runs on one leaderboard, each under a label. The pipelines among them are run first.
    pub fn compare(
        &self,
        subjects: impl IntoIterator<Item = (String, Subject)>,
    ) -> Result<Compared> {
        self.compare_in(&self.call(), subjects)
    }

    pub(super) fn compare_in(
        &self,
        call: &Call,
        subjects: impl IntoIterator<Item = (String, Subject)>,
    ) -> Result<Compared> {
        let (mut runs, mut record_error, mut has_failed) = (Vec::new(), None, false);
        for (label, subject) in subjects {
            runs.push(match subject {
                Subject::Record(record) => {
                    ComparedRun::new(label, record.outcome, Some(record.summary.id))
                }
                Subject::Pipeline(pipeline) => {
                    let (outcome, is_scored) = self.compute(call, &pipeline)?;
                    let mut run = ComparedRun::new(label, outcome, None);
                    if is_scored || run.outcome.failures.is_empty() {
                        match self.runs.save(&run.outcome, || pipeline.written()) {
                            Ok(id) => run.record = Some(id),
                            Err(error) if disk::is_read_only(&error) => {
                                let warning = format!("the run is not recorded: {error:#}");
                                run.outcome.warnings.push(warning);
                            }
                            Err(error) => {
                                record_error = Some(error.context("the run is not recorded").into())
                            }
                        }
                        self.note_trials(&mut run.outcome);
                    } else {
                        has_failed = true;
                    }
                    run
                }
            });
        }
        runs.iter_mut().for_each(|run| self.recall_trials(run));
        Ok(Compared {
            runs,
            record_error,
            has_failed,
            workers: self.workers.clone(),
        })
    }

    /// Writes a comparison as `index.html` in `folder`, or else in `reports/NAME`, and returns the
    /// file's path. It replaces an earlier report, but no other file of that name.
    pub fn write_report(&self, comparison: &Comparison, folder: Option<&Path>) -> Result<PathBuf> {
        let default = || Path::new("reports").join(files::file_name(&comparison.title()));
        let path = folder
            .map_or_else(default, Path::to_owned)
            .join("index.html");
        if !export::is_replaceable(&path)? {
            let refusal = SpecError::new(format!(
                "{} is not a quantdag report, so it is left alone",
                path.display()
            ));
            return Err(refusal
                .help("move it away, or name another folder with --out".to_owned())
                .into());
        }
        self.install(|| comparison.write(&path, Format::Html))?;
        Ok(path)
    }

    /// The recorded runs, with their tags.
    pub fn records(&self) -> Result<Listing> {
        Ok(self.runs.list()?)
    }

    /// The record with this tag, id, or start of an id.
    pub fn record(&self, name: &str) -> Result<Record> {
        let found = self
            .runs
            .find(name)
            .map_err(|error| SpecError::new(format!("{error:#}")))?;
        found.ok_or_else(|| {
            let listing = self.runs.list().unwrap_or_default();
            let tags = listing
                .runs
                .iter()
                .flat_map(|(_, tags)| tags)
                .map(String::as_str);
            let help =
                suggest(name, tags).unwrap_or_else(|| "`quantdag runs` lists them".to_owned());
            SpecError::new(format!("no recorded run is called `{name}`"))
                .help(help)
                .into()
        })
    }

    /// Names a record. If the tag named another record before, returns that record's id.
    pub fn tag(&self, record: &str, tag: &str) -> Result<Option<String>> {
        Ok(self.runs.tag(tag, record)?)
    }
}
