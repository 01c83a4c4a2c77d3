//! What the parts of one run share.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use super::collector::Collector;
use super::memory::{Memory, Size};
use super::production::Production;
use super::splits::{self, Fold, LaterRows};
use super::{Options, Progress};
use crate::nodes::interpreter::Hold;
use crate::nodes::{Environment, Part, Spells, Width};
use crate::spec::{Step, StepKey};
use crate::store::Hash;
use crate::table::{Calendars, Landmarks, LeftOut, Omission, Time};
use crate::tasks::{
    Fingerprint, Group, Handle, Memo, Origin, Permits, Tables, Task, TaskResult, Tasks,
};

/// For each symbol, the hash and the count of its rows.
pub type BarsRead = BTreeMap<Arc<str>, (Hash, usize)>;
pub type BySymbol = HashMap<Arc<str>, TaskResult<Handle>>;
type Folds = BTreeMap<Group, Rc<Vec<Fold>>>;

/// The symbols of a source, and where their rows are.
pub struct Catalog {
    pub pieces: BTreeMap<Arc<str>, Vec<Piece>>,
    /// Whether junk or `exclude` may have taken symbols away.
    pub is_narrowed: bool,
    /// The columns that hold text in some part. In others they may be empty, which tells nothing.
    pub texts: Arc<[String]>,
    /// It holds attributes of symbols.
    pub is_undated: bool,
    /// For each symbol that has been assembled, the stamp of its last row in the universe.
    pub ends: RefCell<HashMap<Arc<str>, Time>>,
    pub calendars: Arc<Calendars>,
    /// Decided when the first symbol needs them.
    pub spells: Memo<Rc<Spells>>,
}

/// One symbol's rows in one part of a source, or in several that were split by symbol together.
pub struct Piece {
    pub parts: Arc<[String]>,
    pub content: Hash,
    pub rows: usize,
    pub read: Handle,
}

impl Catalog {
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = &Arc<str>> {
        self.pieces.keys()
    }

    pub fn rows(&self, symbol: &str) -> u64 {
        let pieces = self.pieces.get(symbol).into_iter().flatten();
        pieces.map(|piece| piece.rows as u64).sum()
    }

    pub fn size(&self) -> Size {
        let rows = self.pieces.keys().map(|symbol| self.rows(symbol));
        let columns = self
            .pieces
            .values()
            .flatten()
            .map(|piece| piece.read.entry().columns)
            .max();
        Size {
            rows: rows.clone().sum(),
            most_rows: rows.max().unwrap_or(0),
            width: Width::doubles(columns.unwrap_or(0)),
        }
    }
}

pub struct Runtime {
    pub tasks: Tasks,
    pub options: Options,
    pub environment: Environment,
    /// By the name of the node that reads it.
    pub tables: HashMap<String, Arc<[Part]>>,
    pub collector: RefCell<Collector>,
    pub catalogs: Memo<Rc<Catalog>>,
    pub fingerprints: Memo<Arc<Fingerprint>>,
    /// Each symbol's rows of the steps that compare symbols under `scope: symbol`.
    pub by_symbol: Memo<Rc<BySymbol>>,
    pub memory: RefCell<Memory>,
    pub permits: Permits,
    pub wanted: WantedDetails,
    /// The first few symbols of each source.
    pub with_figures: RefCell<HashSet<Arc<str>>>,
    /// For an audit: what becomes of the sources' later rows in each new context.
    pub future: Cell<Option<LaterRows>>,
    /// By source.
    pub bars: RefCell<HashMap<StepKey, BarsRead>>,
    /// By source and symbol.
    pub landmarks: RefCell<HashMap<StepKey, BTreeMap<String, Landmarks>>>,
    /// By the hash of a spine and a split.
    pub folds: RefCell<HashMap<Hash, Folds>>,
    /// The settings that won for a backtest, by the tuner, the group and the end of the training window.
    pub chosen: RefCell<HashMap<(StepKey, Group, Time), Value>>,
    /// The evaluators whose outputs are concluded from memory.
    pub unstored: RefCell<HashSet<StepKey>>,
    /// The nodes that a plan could not look into, because something above them must run first.
    pub deferred: RefCell<HashSet<String>>,
    pub production: Production,
    /// On the interpreter, for each step that runs Python.
    holds: RefCell<Vec<Hold>>,
    done: Cell<f64>,
}

/// The steps whose tables and figures are read.
#[derive(Default)]
pub struct WantedDetails {
    pub steps: HashSet<StepKey>,
    /// Otherwise only the figures of the last fold of the first few symbols.
    pub everywhere: bool,
    /// The table to be shown.
    pub table: Option<String>,
}

impl Runtime {
    pub fn new(mut tasks: Tasks, options: &Options, tables: HashMap<String, Arc<[Part]>>) -> Self {
        tasks.listener = options.on_task.clone();
        Self {
            memory: RefCell::default(),
            permits: Permits::new(2 * tasks.threads()),
            environment: Environment {
                downloads: options.cache.join("downloads"),
                refresh: options.refresh,
                offline: !tasks.store.keeps_writes(),
            },
            tasks,
            options: options.clone(),
            tables,
            collector: RefCell::default(),
            catalogs: Memo::default(),
            fingerprints: Memo::default(),
            by_symbol: Memo::default(),
            wanted: WantedDetails::default(),
            with_figures: RefCell::default(),
            future: Cell::new(None),
            bars: RefCell::default(),
            landmarks: RefCell::default(),
            folds: RefCell::default(),
            chosen: RefCell::default(),
            unstored: RefCell::default(),
            deferred: RefCell::default(),
            production: Production::default(),
            holds: RefCell::default(),
            done: Cell::new(0.0),
        }
    }

    /// How many pieces of work to have under way, so that no worker waits for the coordinator.
    pub fn width(&self) -> usize {
        2 * self.tasks.threads()
    }

    /// How many of the `width` places one symbol or fold takes, so that those under way fit in memory.
    pub fn weight(&self, fold: Option<&Fold>) -> usize {
        let at_once = self.memory.borrow().at_once.unwrap_or(self.width());
        self.width()
            .div_ceil(at_once)
            .max(fold.map_or(1, |fold| splits::weight(fold.rows)))
    }

    /// How many symbols, or fits within a fold, to have under way.
    pub fn at_once(&self, fold: Option<&Fold>) -> usize {
        (self.width() / self.weight(fold)).max(1)
    }

    /// The content of the files that a step reads beside its inputs, and of any registered code.
    pub async fn fingerprint(&self, step: &Arc<Step>) -> TaskResult<Arc<Fingerprint>> {
        let hash = async {
            let fail = |error| {
                self.tasks
                    .fail(&Origin::new(step.name(), &Group::All), error)
            };
            let mut files = step.declared.node.files().map_err(fail)?;
            if let Some(code) = step.code() {
                files.extend(code.description.files.iter().cloned());
                let hold = code.loaded().and_then(|object| object.hold());
                self.holds.borrow_mut().push(hold.map_err(fail)?);
            }
            let files = match files {
                files if files.is_empty() => Fingerprint::default(),
                files => self
                    .tasks
                    .spawn(|| Fingerprint::of(files))
                    .await
                    .map_err(fail)?,
            };
            Ok(Arc::new(files.with_code(step.declared.program)))
        };
        self.fingerprints.get(step.key, hash).await
    }

    /// Requests a task that runs a node's own code. All of them come through here, so that every key
    /// holds the node's fingerprint. A task that had too few rows has a handle too.
    pub async fn attempt(&self, step: &Arc<Step>, mut task: Task) -> TaskResult<Handle> {
        let (files, run) = (self.fingerprint(step).await?, task.run);
        task.operation = Hash::of(&(task.operation, files.hash));
        task.run = Arc::new(move |inputs, context| {
            let output = run(inputs, context);
            files.ensure_unchanged()?;
            output
        });
        self.tasks.attempt(task).await
    }

    /// Enters what a task said in the collector. `last` tells whether no later fold follows.
    pub async fn observe(
        &self,
        step: &Arc<Step>,
        origin: &Origin,
        last: bool,
        handle: &Handle,
    ) -> TaskResult<()> {
        let entry = handle.entry();
        let detailed = entry.details.or(entry.tables).is_some();
        let silent = entry.notes.is_empty()
            && !detailed
            && entry.trading.is_none()
            && entry.scores == Default::default()
            && entry.diagnostics == Default::default();
        let task = Hash::of(&(handle.key(), &origin.group, origin.fold));
        if silent || origin.inner || !self.collector.borrow_mut().is_new(step, task) {
            return Ok(());
        }
        let details = match detailed && self.wants_details(step, &origin.group, last) {
            true => Some(
                self.tasks
                    .details(handle, self.wanted.everywhere)
                    .await
                    .inspect_err(|_| self.tasks.lost.set(true))?,
            ),
            false => None,
        };
        let mut collector = self.collector.borrow_mut();
        let found = collector.of_mut(step);
        found.notes.add(&origin.group, &entry.notes);
        if step.is_evaluator() {
            found.scores.symbols.extend(entry.scores.symbols.clone());
            found.scores.overall.extend(entry.scores.overall.clone());
        } else {
            found.measure(origin, &entry.scores.overall, &entry.diagnostics);
        }
        if let Some(details) = details {
            found
                .details
                .entry((origin.group.clone(), origin.fold))
                .or_default()
                .push(details);
        } else if let Some(hash) = entry.details.filter(|_| self.draws(&origin.group, last)) {
            let place = (origin.group.clone(), origin.fold);
            found.unread_details.push((place, hash));
        }
        found.trading.extend(entry.trading);
        Ok(())
    }

    pub fn wants_details(&self, step: &Step, group: &Group, last: bool) -> bool {
        self.wanted.steps.contains(&step.key) && (self.wanted.everywhere || self.draws(group, last))
    }

    /// Whether a report may show figures of this symbol and fold.
    pub fn draws(&self, group: &Group, last: bool) -> bool {
        let with_figures = |symbol: &str| self.with_figures.borrow().contains(symbol);
        last && group.symbol().is_none_or(with_figures)
    }

    /// Which tables an evaluator is to make. It is a part of its tasks' keys.
    pub fn tables(&self, step: &Step, on_request: bool) -> Tables {
        match &self.wanted.table {
            _ if !on_request => Tables::All,
            Some(name) if self.wanted.steps.contains(&step.key) => Tables::Only(name.clone()),
            _ => Tables::None,
        }
    }

    /// Notes that a file, a symbol or one of its folds is left out of the results.
    pub fn leave_out(&self, step: &Step, name: Option<&str>, reason: Omission) {
        self.collector.borrow_mut().left_out.insert(LeftOut {
            node: step.name().to_owned(),
            name: name.map(String::from),
            reason,
        });
    }

    /// Adds a share of the whole run to its progress.
    pub fn advance(&self, share: f64) {
        self.done.set(self.done.get() + share);
        if let Some(report) = &self.options.on_progress {
            let activity = self.tasks.activity.borrow();
            let ran = activity.values().map(|node| node.ran).sum();
            let cached = activity.values().map(|node| node.cached).sum();
            report(Progress {
                share: self.done.get().min(1.0),
                ran,
                cached,
            });
        }
    }
}

impl Drop for Runtime {
    /// The results are whole either way, so a cache that cannot be tidied is no failure.
    fn drop(&mut self) {
        self.holds.take();
        if self.tasks.is_scratch {
            return;
        }
        if let Err(error) = self.tasks.store.tidy(self.options.cache_size) {
            tracing::warn!("the cache is not tidied: {error:#}");
        }
    }
}
