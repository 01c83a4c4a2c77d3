//! Counts the configurations that have been tried, so that luck is judged against all of them.

use std::sync::Arc;

use super::engine::Call;
use super::{Engine, outcome};
use crate::engine::Result;
use crate::engine::runtime::Runtime;
use crate::engine::schedule::evaluate_all;
use crate::nodes::Edge;
use crate::report::ComparedRun;
use crate::spec::{self, Configuration, Step};
use crate::table::Outcome;

impl Engine {
    /// Adds a run's results to the count.
    pub(super) fn note_trials(&self, outcome: &mut Outcome) {
        let noted = self.install(|| self.runs.note_trials(outcome));
        warn_if_uncounted(&mut outcome.warnings, noted);
    }

    /// Fills in what has been tried on the run's data.
    pub(super) fn recall_trials(&self, run: &mut ComparedRun) {
        let recalled = self.runs.trials(&run.outcome);
        let recalled = recalled.map(|tried| run.tried = tried);
        warn_if_uncounted(&mut run.outcome.warnings, recalled);
    }

    /// Counts the configurations whose backtests or models were `seen` without a run, and returns
    /// any warning. They are scored as a run would score them, so that near copies are known as
    /// such and a later run adds nothing.
    pub(super) fn note_seen(
        &self,
        call: &Call,
        runtime: &Runtime,
        seen: &[(&Configuration, &Arc<Step>)],
    ) -> Result<Vec<String>> {
        let (mut configurations, mut evaluators) = (Vec::new(), Vec::new());
        for &(configuration, step) in seen {
            let evaluator = match step.output {
                Edge::Backtest => Some(step.clone()),
                _ => step.backtest().cloned().or_else(|| spec::scoring(step)),
            };
            let has_trials = evaluator.is_some() || step.tuning.backtest.is_some();
            configurations.extend(has_trials.then_some(configuration));
            evaluators.extend(evaluator);
        }
        configurations.dedup_by(|a, b| std::ptr::eq(*a, *b));
        let configurations = call.wait(async {
            evaluate_all(runtime, &evaluators).await;
            Ok(outcome::arrange(runtime, &configurations).await)
        })?;
        let mut outcome = Outcome {
            configurations,
            ..Outcome::default()
        };
        // Outside `wait`: a caller's own rayon thread may start another call while it waits here.
        self.note_trials(&mut outcome);
        Ok(outcome.warnings)
    }
}

fn warn_if_uncounted(warnings: &mut Vec<String>, counted: anyhow::Result<()>) {
    if let Err(error) = counted {
        let warning =
            format!("the count of trials may be too low, and luck understated: {error:#}");
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
}
