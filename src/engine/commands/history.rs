//! What changed between runs.

use std::collections::HashMap;

use serde::Serialize;

use super::{Engine, Subject};
use crate::engine::{Error, Result};
use crate::report::Difference;
use crate::store::records::Summary;
use crate::table::Outcome;

/// The recorded runs, oldest first.
#[derive(Debug, Serialize)]
pub struct History {
    pub runs: Vec<PastRun>,
    /// One message for each file that cannot be read.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct PastRun {
    #[serde(flatten)]
    pub summary: Summary,
    pub tags: Vec<String>,
    /// The id of the record before it that has the same pipeline's name.
    pub previous: Option<String>,
    /// What changed from that record, in words.
    pub changes: Vec<String>,
}

impl Engine {
    /// What differs between two runs. A pipeline is run first, and recorded.
    pub fn diff(&self, before: Subject, after: Subject) -> Result<Difference> {
        let outcome = |subject| match subject {
            Subject::Record(record) => Ok(record.outcome),
            Subject::Pipeline(pipeline) => match self.run(&pipeline)? {
                run if run.failures.is_empty() => Ok(Outcome::clone(&run)),
                run => Err(Error::Failed(run.failures.clone())),
            },
        };
        Ok(Difference::between(&outcome(before)?, &outcome(after)?))
    }

    /// The recorded runs, each with what changed from the one before.
    pub fn history(&self) -> Result<History> {
        let listing = self.runs.list()?;
        let (mut runs, mut problems) = (Vec::new(), listing.problems);
        let mut last = HashMap::<String, (String, Outcome)>::new();
        for (summary, tags) in listing.runs {
            let (mut previous, mut changes) = (None, Vec::new());
            match self.runs.without_curves(&summary.id) {
                Ok(outcome) => {
                    if let Some((id, earlier)) = last.remove(&summary.pipeline) {
                        (previous, changes) =
                            (Some(id), Difference::between(&earlier, &outcome).changes());
                    }
                    last.insert(summary.pipeline.clone(), (summary.id.clone(), outcome));
                }
                Err(error) => problems.push(format!("{error:#}")),
            }
            runs.push(PastRun {
                summary,
                tags,
                previous,
                changes,
            });
        }
        Ok(History { runs, problems })
    }
}
