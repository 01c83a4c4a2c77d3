//! Runs a pipeline again whenever a file that it rests on changes.

mod files;

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::engine::Call;
use super::{Engine, Run, Subject};
use crate::engine::{Error, Result};
use crate::report::Difference;
use crate::spec::Pipeline;
use crate::table::Outcome;
use files::Files;

/// One run of a watched pipeline.
pub struct Round {
    /// The files that have changed, come or gone since the round before.
    pub files: Vec<PathBuf>,
    /// The run, or why there is none, such as a mistake in the pipeline.
    pub run: Result<Run>,
    /// From the last run in which nothing failed, if nothing failed in this one.
    pub difference: Option<Difference>,
}

impl Engine {
    /// Runs the pipeline that `load` makes of `file`, and again whenever that file, one that it
    /// extends, its data or its scripts change. A change during a run starts that run afresh.
    ///
    /// It returns when `each` breaks, or with [`Error::Cancelled`] after [`Engine::cancel`].
    pub fn watch(
        &self,
        file: &Path,
        mut load: impl FnMut() -> Result<Pipeline>,
        mut each: impl FnMut(Round) -> ControlFlow<()>,
    ) -> Result<()> {
        let (call, mut files) = (self.call(), Files::new(file)?);
        let (mut changed, mut last) = (BTreeSet::new(), None::<Outcome>);
        while !call.is_cancelled() {
            changed.extend(files.catch_up()?);
            let loaded = load();
            files.follow(loaded.as_ref().ok())?;
            let run = match loaded {
                Ok(pipeline) => self.run_until_changed(&call, pipeline, &mut files)?,
                Err(error) => Err(error),
            };
            // It would be out of date, and may have failed only for the change.
            if call.is_cancelled() || files.have_changed()? {
                continue;
            }
            let whole = run.as_ref().ok().filter(|run| run.failures.is_empty());
            let difference = last
                .as_ref()
                .zip(whole)
                .map(|(last, run)| Difference::between(last, run));
            last = whole.map(|run| Outcome::clone(run)).or(last);
            let changed = std::mem::take(&mut changed).into_iter().collect();
            if each(Round {
                files: changed,
                run,
                difference,
            })
            .is_break()
            {
                return Ok(());
            }
            files.wait(|| call.is_cancelled())?;
        }
        Err(Error::Cancelled)
    }

    /// The outer error is one of watching.
    fn run_until_changed(
        &self,
        watch: &Call,
        pipeline: Pipeline,
        files: &mut Files,
    ) -> Result<Result<Run>> {
        let ((call, waker), is_over) = (Call::new(), AtomicBool::new(false));
        std::thread::scope(|scope| {
            let watcher = scope.spawn(|| {
                let waited = files.wait(|| is_over.load(Ordering::Relaxed) || watch.is_cancelled());
                call.stop(waker);
                waited
            });
            let run = self.compare_in(
                &call,
                [(pipeline.name.clone(), Subject::Pipeline(pipeline))],
            );
            is_over.store(true, Ordering::Relaxed);
            watcher.join().expect("waiting does not panic")?;
            Ok(run.map(Run))
        })
    }
}
