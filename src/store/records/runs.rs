//! The folder of run records. A record is named by the hash of its results, so a repeated run adds
//! nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::archive::{Archive, Draft, Summary};
use super::jsonl::JsonLines;
use super::{Tried, Written, files, now, trials};
use crate::table::Outcome;

const ID_DIGITS: usize = 12;
const SHORTEST_PREFIX: usize = 4;

pub struct Runs {
    folder: PathBuf,
}

pub struct Record {
    pub summary: Summary,
    /// Without figures, folds and task counts.
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Listing {
    /// Each record with its tags, oldest first.
    pub runs: Vec<(Summary, Vec<String>)>,
    /// One message for each file that cannot be read.
    pub problems: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Tagging {
    tag: String,
    id: String,
    tagged_at: String,
}

impl Runs {
    pub fn new(cache: &Path) -> Self {
        let folder = cache.join("runs");
        Self { folder }
    }

    /// Records a run, unless the same results are already recorded, and returns its id.
    pub fn save(&self, outcome: &Outcome, written: impl Fn() -> Written) -> Result<String> {
        let draft = Draft::new(outcome)?;
        let mut hash = draft.hash();
        loop {
            let id = hash.to_hex()[..ID_DIGITS].to_owned();
            let path = self.path(&id);
            if path.symlink_metadata().is_err() {
                let write = || {
                    let file = crate::disk::aside(&self.folder)?;
                    draft.write(&id, &written(), file.as_file())?;
                    anyhow::Ok(file.persist_noclobber(&path)?)
                };
                match write() {
                    Ok(_) => return Ok(id),
                    // Another run got there first.
                    Err(_) if path.exists() => {}
                    Err(error) => {
                        return Err(error.context(format!("cannot write {}", path.display())));
                    }
                }
            }
            if Archive::open(&path).is_ok_and(|mut archive| archive.is_intact()) {
                return Ok(id);
            }
            // Whatever has the name may not be ours, so it stays and the record takes another.
            hash = blake3::hash(hash.as_bytes());
        }
    }

    /// Points `tag` at a record. If that moves it, returns the id that it named before.
    pub fn tag(&self, tag: &str, id: &str) -> Result<Option<String>> {
        let mut before = None;
        self.tag_log().append(|taggings: Vec<Tagging>| {
            before = taggings.into_iter().rfind(|t| t.tag == tag).map(|t| t.id);
            let tagging = Tagging {
                tag: tag.to_owned(),
                id: id.to_owned(),
                tagged_at: now(),
            };
            Vec::from_iter((before.as_deref() != Some(id)).then_some(tagging))
        })?;
        Ok(before.filter(|before| before != id))
    }

    /// Adds a run's results to those that have been tried on its data.
    pub fn note_trials(&self, outcome: &Outcome) -> Result<()> {
        trials::note(&self.folder, outcome)
    }

    /// All that has been noted, by any pipeline, on the data of this run.
    pub fn trials(&self, outcome: &Outcome) -> Result<Tried> {
        trials::tried(&self.folder, outcome)
    }

    pub fn list(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        let tags = self.tags().unwrap_or_else(|error| {
            listing.problems.push(format!("{error:#}"));
            BTreeMap::new()
        });
        for id in self.ids()? {
            let own = tags.iter().filter(|(_, tagged)| **tagged == id);
            match self.read(&id, |archive| Ok(archive.summary)) {
                Ok(summary) => listing
                    .runs
                    .push((summary, own.map(|(tag, _)| tag.clone()).collect())),
                Err(error) => listing.problems.push(format!("{error:#}")),
            }
        }
        listing.runs.sort_by(|a, b| a.0.created.cmp(&b.0.created));
        Ok(listing)
    }

    /// The record with this id, tag or start of an id.
    pub fn find(&self, name: &str) -> Result<Option<Record>> {
        let mut ids = self.ids()?;
        ids.retain(|id| name.len() >= SHORTEST_PREFIX && id.starts_with(name));
        if !ids.iter().any(|id| id == name)
            && let Some(tagged) = self.tags()?.remove(name)
        {
            ids = vec![tagged];
        }
        let record = |mut archive: Archive| {
            let outcome = archive.outcome(true)?;
            let summary = archive.summary;
            Ok(Record { summary, outcome })
        };
        match &ids[..] {
            [] => Ok(None),
            [id] => self.read(id, record).map(Some),
            _ => bail!("`{name}` starts several ids: {}", ids.join(", ")),
        }
    }

    /// Quicker to read than the whole record.
    pub fn without_curves(&self, id: &str) -> Result<Outcome> {
        self.read(id, |mut archive| archive.outcome(false))
    }

    pub fn written(&self, id: &str) -> Result<Option<Written>> {
        self.read(id, |mut archive| archive.written())
    }

    fn read<T>(&self, id: &str, take: impl FnOnce(Archive) -> Result<T>) -> Result<T> {
        let path = self.path(id);
        let taken = Archive::open(&path).and_then(take);
        taken.with_context(|| format!("cannot read {}", path.display()))
    }

    fn ids(&self) -> Result<Vec<String>> {
        let id = |name: String| {
            let id = name.strip_suffix(".zip")?.to_owned();
            (id.len() == ID_DIGITS && id.bytes().all(|b| b.is_ascii_hexdigit())).then_some(id)
        };
        let names = files::names_in(&self.folder)?;
        Ok(names.into_iter().filter_map(id).collect())
    }

    /// The id that each tag was last given to.
    fn tags(&self) -> Result<BTreeMap<String, String>> {
        let taggings: Vec<Tagging> = self.tag_log().read()?;
        Ok(taggings.into_iter().map(|t| (t.tag, t.id)).collect())
    }

    fn tag_log(&self) -> JsonLines {
        let path = self.folder.join("tags.jsonl");
        JsonLines {
            path,
            kind: "tags",
            format: 1,
        }
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.join(files::file_name(id) + ".zip")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs;

    use super::*;
    use crate::table::{Clock, ConfigurationOutcome, Curve, NodeOutcome};

    fn outcome(id: &str, symbols: &[&str]) -> Outcome {
        let mut node = NodeOutcome::default();
        let metrics = [
            ("sharpe", 0.1 + 0.2),
            ("profit_factor", f64::INFINITY),
            ("calmar", f64::NAN),
        ];
        node.scores.overall = metrics.map(|(name, value)| (name.to_owned(), value)).into();
        node.scores.folds.insert(3, node.scores.overall.clone());
        node.curve = Some(Curve {
            clock: Clock::Date,
            time: (0..500).collect(),
            equity: (0..500).map(f64::from).collect(),
            benchmark: vec![1.0; 500].into(),
            periods_per_year: 252.0,
            risk_free: 0.0,
            evidence: Default::default(),
        });
        let configuration = ConfigurationOutcome {
            id: id.to_owned(),
            data: symbols
                .iter()
                .map(|&symbol| (symbol.into(), "hash".into()))
                .collect(),
            nodes: [("trade".to_owned(), node)].into(),
            ..Default::default()
        };
        Outcome {
            pipeline: "p".into(),
            configurations: vec![configuration],
            ..Default::default()
        }
    }

    fn runs() -> (Runs, tempfile::TempDir) {
        let cache = tempfile::tempdir().unwrap();
        (Runs::new(cache.path()), cache)
    }

    #[test]
    fn a_record_keeps_every_number() {
        let (runs, _cache) = runs();
        let saved = outcome("a", &["X"]);
        let id = runs.save(&saved, Written::default).unwrap();
        let read = runs.find(&id[..4]).unwrap().unwrap().outcome;
        assert_eq!(format!("{read:?}"), format!("{saved:?}"));
        assert!(runs.find(&id[..3]).unwrap().is_none());
    }

    #[test]
    fn equal_runs_at_once_leave_one_file() {
        let (runs, _cache) = runs();
        let save = |seconds| {
            runs.save(
                &Outcome {
                    seconds,
                    ..outcome("a", &["X"])
                },
                Written::default,
            )
            .unwrap()
        };
        let ids: BTreeSet<_> = std::thread::scope(|scope| {
            let threads = [1.0, 2.0, 3.0, 4.0].map(|seconds| scope.spawn(move || save(seconds)));
            threads.map(|thread| thread.join().unwrap()).into()
        });
        assert_eq!(
            (ids.len(), fs::read_dir(&runs.folder).unwrap().count()),
            (1, 1)
        );
    }

    #[test]
    fn an_altered_record_is_refused_kept_and_recorded_anew() {
        let (runs, _cache) = runs();
        let id = runs.save(&outcome("a", &["X"]), Written::default).unwrap();
        let mut bytes = fs::read(runs.path(&id)).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(runs.path(&id), &bytes).unwrap();
        assert!(format!("{:#}", runs.find(&id).err().unwrap()).contains("damaged"));
        let next = runs.save(&outcome("a", &["X"]), Written::default).unwrap();
        assert!(next != id && runs.find(&next).unwrap().is_some());
        assert_eq!(
            runs.save(&outcome("a", &["X"]), Written::default).unwrap(),
            next
        );
        assert_eq!(fs::read(runs.path(&id)).unwrap(), bytes);
    }

    #[test]
    fn a_tag_moves_and_both_records_stay() {
        let (runs, _cache) = runs();
        let [first, second] =
            ["a", "b"].map(|id| runs.save(&outcome(id, &["X"]), Written::default).unwrap());
        assert_eq!(runs.tag("../best", &first).unwrap(), None);
        assert_eq!(runs.tag("../best", &first).unwrap(), None);
        assert_eq!(runs.tag("../best", &second).unwrap(), Some(first));
        assert_eq!(runs.find("../best").unwrap().unwrap().summary.id, second);
        assert_eq!(runs.list().unwrap().runs.len(), 2);
    }
}
