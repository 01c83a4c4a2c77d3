//! Counts the configurations that have been tried, so that luck is judged against all of them.

use super::Engine;
use crate::report::Source;

impl Engine {
    /// Adds a run's configurations to the count.
    pub(super) fn note_trials(&self, run: &mut Source) {
        let noted = self.runs.note_trials(&run.outcome);
        warn_if_uncounted(run, noted);
    }

    /// Fills in what has been tried on the run's data.
    pub(super) fn recall_trials(&self, run: &mut Source) {
        let recalled = self
            .runs
            .trials(&run.outcome)
            .map(|tried| run.tried = tried);
        warn_if_uncounted(run, recalled);
    }
}

fn warn_if_uncounted(run: &mut Source, counted: anyhow::Result<()>) {
    if let Err(error) = counted {
        let warning =
            format!("the count of trials may be too low, and luck understated: {error:#}");
        if !run.outcome.warnings.contains(&warning) {
            run.outcome.warnings.push(warning);
        }
    }
}
