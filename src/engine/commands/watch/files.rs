//! The files that a pipeline rests on, and whether they have changed.
//!
//! Folders are watched, not files, since editors save by renaming and a glob may match a new file.
//! An event only prompts a look at the files themselves, so a run's own output starts no other.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use notify::{ErrorKind, Event, RecommendedWatcher, RecursiveMode, Watcher};

use crate::nodes::data;
use crate::nodes::params::Relative;
use crate::spec::{self, Declared, Pipeline};

/// How often waiting asks whether to go on.
const POLL: Duration = Duration::from_millis(25);
/// A save is over once there has been no event for this long, or after this many such waits.
const QUIET: (Duration, usize) = (Duration::from_millis(100), 20);

/// The size and the time of each file.
type Stamps = BTreeMap<PathBuf, Option<(u64, SystemTime)>>;

pub struct Files {
    pipeline: PathBuf,
    /// Those of the last pipeline that was valid.
    nodes: Vec<Arc<Declared>>,
    /// It runs Python, or did not load, which may be the fault of a module.
    may_import: bool,
    seen: Stamps,
    watcher: RecommendedWatcher,
    events: Receiver<()>,
}

impl Files {
    pub fn new(pipeline: &Path) -> Result<Self> {
        let (sender, events) = mpsc::sync_channel(1);
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                sender.try_send(()).ok();
            }
        });
        let mut files = Self {
            pipeline: pipeline.to_owned(),
            nodes: Vec::new(),
            may_import: false,
            seen: Stamps::new(),
            watcher: watcher.context("cannot watch for changes")?,
            events,
        };
        files.seen = files.look()?;
        Ok(files)
    }

    /// Returns the files that differ from when it was last called.
    pub fn catch_up(&mut self) -> Result<Vec<PathBuf>> {
        let now = self.look()?;
        let all = now.keys().chain(self.seen.keys());
        let changed = all
            .filter(|file| now.get(*file) != self.seen.get(*file))
            .cloned()
            .collect();
        self.seen = now;
        Ok(changed)
    }

    /// Turns to the files of a pipeline that has just been loaded, if it could be.
    pub fn follow(&mut self, pipeline: Option<&Pipeline>) -> Result<()> {
        if let Some(pipeline) = pipeline {
            let steps = pipeline
                .configurations
                .iter()
                .flat_map(|own| spec::Step::ancestry(&own.goals, |_| true));
            let mut known = HashSet::new();
            let distinct = steps.filter(|step| known.insert(Arc::as_ptr(&step.declared)));
            self.nodes = distinct.map(|step| step.declared.clone()).collect();
        }
        self.may_import =
            pipeline.is_none() || self.nodes.iter().any(|own| own.node.code().is_some());
        // A file that changed while it was loaded keeps its old stamp.
        let mut now = self.look()?;
        for (file, stamp) in &mut now {
            *stamp = self.seen.get(file).copied().unwrap_or(*stamp);
        }
        self.seen = now;
        Ok(())
    }

    pub fn have_changed(&mut self) -> Result<bool> {
        Ok(self.look()? != self.seen)
    }

    /// Returns once the files have changed, or `is_over`.
    pub fn wait(&mut self, is_over: impl Fn() -> bool) -> Result<()> {
        while !is_over() {
            if self.events.recv_timeout(POLL).is_ok() {
                for _ in 0..QUIET.1 {
                    std::thread::sleep(QUIET.0);
                    if self.events.try_recv().is_err() {
                        break;
                    }
                }
                if self.have_changed()? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Also watches the folders afresh, since they too come and go.
    fn look(&mut self) -> Result<Stamps> {
        let (mut patterns, mut data_patterns) = (BTreeSet::new(), BTreeMap::new());
        for node in &self.nodes {
            for path in node.relative_paths() {
                patterns.insert(pattern_of(&path));
                // A program's arguments may be files that it writes.
                if !node.node.traits().runs_command {
                    data_patterns.insert(pattern_of(&path), path);
                }
            }
        }
        let within = data_patterns
            .keys()
            .flat_map(|pattern| folders(&pattern.join("**")));
        let named = patterns.iter().flat_map(|pattern| folders_above(pattern));
        self.watch(named.chain(within).collect())?;

        let documents = spec::documents(&self.pipeline);
        let beside = documents.iter().filter(|_| self.may_import);
        let mut files =
            BTreeSet::from_iter(beside.flat_map(|document| modules(&document.with_file_name(""))));
        files.extend(documents);
        let code = self.nodes.iter().filter_map(|own| own.node.code());
        files.extend(code.flat_map(|code| code.description.files.clone()));
        files.extend(
            self.nodes
                .iter()
                .flat_map(|node| node.node.files().unwrap_or_default()),
        );
        files.extend(
            data_patterns
                .values()
                .flat_map(|path| data::matching(path).unwrap_or_default()),
        );
        let targets = files
            .iter()
            .filter(|file| file.is_symlink())
            .flat_map(|file| file.canonicalize());
        let parents = files
            .iter()
            .cloned()
            .chain(targets)
            .map(|file| Path::new(".").join(file).with_file_name(""));
        self.watch(parents.collect())?;
        let stamp = |file: PathBuf| {
            let stamp = file
                .metadata()
                .and_then(|own| Ok((own.len(), own.modified()?)));
            (file, stamp.ok())
        };
        Ok(files.into_iter().map(stamp).collect())
    }

    fn watch(&mut self, folders: BTreeSet<PathBuf>) -> Result<()> {
        for folder in folders {
            match self.watcher.watch(&folder, RecursiveMode::NonRecursive) {
                Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => {
                    return Err(error)
                        .with_context(|| format!("cannot watch {}", folder.display()));
                }
                // One that is gone or cannot be read is the run's to report.
                _ => {}
            }
        }
        Ok(())
    }
}

/// The Python modules and packages that can be imported from a folder.
fn modules(folder: &Path) -> Vec<PathBuf> {
    let matching = |folder: &Path, text: &str| {
        let (text, folder) = (text.to_owned(), folder.to_owned());
        data::matching(&Relative { text, folder }).unwrap_or_default()
    };
    let packages = matching(folder, "*/__init__.py").into_iter();
    let inside = packages.flat_map(|marker| matching(&marker.with_file_name(""), "**/*.py"));
    inside.chain(matching(folder, "*.py")).collect()
}

fn pattern_of(path: &Relative) -> PathBuf {
    let escaped = |path: &Path| Path::new(".").join(glob::Pattern::escape(&path.to_string_lossy()));
    match path.path().exists() {
        true => escaped(&path.path()),
        false => escaped(&path.folder).join(&path.text),
    }
}

fn folders(pattern: &Path) -> Vec<PathBuf> {
    let found = glob::glob(&pattern.to_string_lossy())
        .into_iter()
        .flatten()
        .flatten();
    found
        .filter(|path| path.is_dir())
        .map(|path| Path::new(".").join(path))
        .collect()
}

/// Those in which a match could appear, up to the first that is named outright and exists.
fn folders_above(pattern: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for above in pattern.ancestors() {
        found.extend(folders(above));
        if above.is_dir() {
            found.push(above.to_owned());
            break;
        }
    }
    found
}
