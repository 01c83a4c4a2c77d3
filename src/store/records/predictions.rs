//! What `predict` said at the time: the first entry for a bar stands for good.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::files::file_name;
use super::jsonl::JsonLines;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    /// The id of the configuration.
    pub configuration: String,
    pub node: String,
    pub symbol: String,
    /// The last bar.
    pub time: String,
    /// As quoted, before any adjustment.
    pub close: Option<f64>,
    /// Absent for a rule, which learns nothing.
    pub training_end: Option<String>,
    pub score: Option<f64>,
    pub held_weight: Option<f64>,
    pub target_weight: Option<f64>,
    /// See [`now`](super::now).
    pub logged_at: String,
}

impl Prediction {
    fn key(&self) -> [String; 4] {
        [&self.configuration, &self.node, &self.symbol, &self.time].map(String::clone)
    }
}

pub struct PredictionLog(JsonLines);

impl PredictionLog {
    pub fn new(cache: &Path, pipeline: &str) -> Self {
        let path = cache
            .join("predictions")
            .join(file_name(pipeline) + ".jsonl");
        Self(JsonLines {
            path,
            kind: "predictions",
            format: 1,
        })
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn entries(&self) -> Result<Vec<Prediction>> {
        self.0.read()
    }

    /// Logs the entries that are new, and returns each as the log has it: for a configuration,
    /// node, symbol and bar that were logged before, that is the earlier entry.
    /// A bar of a book is logged whole: later entries would not add up with the first, and stay out.
    pub fn append(
        &self,
        entries: Vec<Prediction>,
        is_of_book: impl Fn(&Prediction) -> bool,
    ) -> Result<Vec<Prediction>> {
        let mut logged = Vec::new();
        self.0.append(|present: Vec<Prediction>| {
            let bar =
                |own: &Prediction| [&own.configuration, &own.node, &own.time].map(String::clone);
            let bars = HashSet::<_>::from_iter(present.iter().map(bar));
            let mut known: HashMap<_, _> = present
                .into_iter()
                .map(|entry| (entry.key(), entry))
                .collect();
            let mut new = Vec::new();
            for entry in entries {
                let standing = known.entry(entry.key()).or_insert_with(|| {
                    if !(is_of_book(&entry) && bars.contains(&bar(&entry))) {
                        new.push(entry.clone());
                    }
                    entry
                });
                logged.push(standing.clone());
            }
            new
        })?;
        Ok(logged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn revised_data_changes_no_entry() {
        let cache = tempfile::tempdir().unwrap();
        let log = PredictionLog::new(cache.path(), "../p");
        let entry = |time: &str, score| Prediction {
            time: time.into(),
            score: Some(score),
            ..Default::default()
        };
        log.append(vec![entry("2024-03-07", 0.1)], |_| false)
            .unwrap();
        let revised = vec![
            entry("2024-03-07", 0.9),
            entry("2024-03-08", 0.2),
            entry("2024-03-08", 0.3),
        ];
        let standing = [
            entry("2024-03-07", 0.1),
            entry("2024-03-08", 0.2),
            entry("2024-03-08", 0.2),
        ];
        assert_eq!(log.append(revised, |_| false).unwrap(), standing);
        assert_eq!(log.entries().unwrap(), standing[..2]);
        assert_eq!(
            log.path().parent().unwrap(),
            cache.path().join("predictions")
        );
    }
}
