//! What the parts of one run share.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::evaluate::Catalog;
use super::journal::Journal;
use super::rows::Fold;
use super::tasks::{Fingerprint, Group, Handle, Memo, Origin, Permits, Tasks};
use super::{Options, Progress};
use crate::nodes::Environment;
use crate::nodes::lab::Answer;
use crate::spec::Step;
use crate::store::Hash;
use crate::table::{Note, Time};

/// For each symbol, the hash and the count of its rows.
pub type BarsRead = BTreeMap<Arc<str>, (Hash, usize)>;
type Folds = BTreeMap<Group, Rc<Vec<Fold>>>;

pub struct Runtime {
    pub tasks: Tasks,
    pub options: Options,
    pub environment: Environment,
    pub journal: RefCell<Journal>,
    pub catalogs: Memo<Rc<Catalog>>,
    pub fingerprints: Memo<Arc<Fingerprint>>,
    pub permits: Permits,
    pub wanted: WantedDetails,
    /// The first few symbols of each source.
    pub pictured: RefCell<HashSet<Arc<str>>>,
    /// For an audit: the sources' rows after this time are rewritten.
    pub rewrite_after: Option<Time>,
    /// By source.
    pub bars: RefCell<HashMap<Hash, BarsRead>>,
    /// By the hash of a spine and a split.
    pub folds: RefCell<HashMap<Hash, Folds>>,
    /// The nodes that a plan could not look into, because something above them must run first.
    pub deferred: RefCell<HashSet<String>>,
    done: Cell<f64>,
}

/// The steps whose tables and figures are read.
#[derive(Default)]
pub struct WantedDetails {
    pub lineages: HashSet<Hash>,
    /// Otherwise only the figures of the last fold of the first few symbols.
    pub everywhere: bool,
}

impl Runtime {
    pub fn new(tasks: Tasks, options: &Options) -> Self {
        Self {
            permits: Permits::new(2 * tasks.threads()),
            environment: Environment {
                downloads: options.cache.join("downloads"),
                refresh: options.refresh,
                offline: !tasks.store.keeps_writes(),
            },
            tasks,
            options: options.clone(),
            journal: RefCell::default(),
            catalogs: Memo::default(),
            fingerprints: Memo::default(),
            wanted: WantedDetails::default(),
            pictured: RefCell::default(),
            rewrite_after: None,
            bars: RefCell::default(),
            folds: RefCell::default(),
            deferred: RefCell::default(),
            done: Cell::new(0.0),
        }
    }

    /// How many pieces of work to have under way, so that no worker waits for the coordinator.
    pub fn width(&self) -> usize {
        2 * self.tasks.threads()
    }

    /// The content of the files that a step reads beside its inputs.
    pub async fn fingerprint(&self, step: &Arc<Step>) -> Answer<Arc<Fingerprint>> {
        let hash = async {
            let fail = |error| self.tasks.fail(&Origin::of(step, &Group::All), error);
            let files = step.declared.node.files().map_err(fail)?;
            if files.is_empty() {
                return Ok(Arc::default());
            }
            self.tasks
                .spawn(|| Fingerprint::of(files))
                .await
                .map(Arc::new)
                .map_err(fail)
        };
        self.fingerprints.get(step.lineage, hash).await
    }

    /// Enters what a task said in the journal. `last` tells whether no later fold follows.
    pub async fn observe(
        &self,
        step: &Arc<Step>,
        origin: &Origin,
        last: bool,
        handle: &Handle,
    ) -> Answer<()> {
        let entry = handle.entry();
        let detailed = entry.details.or(entry.tables).is_some();
        let silent = entry.notes.is_empty() && !detailed && entry.scores == Default::default();
        let task = Hash::of(&(handle.key(), &origin.group, origin.fold));
        if silent || origin.inner || !self.journal.borrow_mut().is_new(step, task) {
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
        let mut journal = self.journal.borrow_mut();
        let page = journal.page_mut(step);
        page.note(&origin.group, &entry.notes);
        if step.is_evaluator() {
            page.scores.symbols.extend(entry.scores.symbols.clone());
        } else {
            page.measure(&origin.group, origin.fold, &entry.scores.overall);
        }
        if let Some(details) = details {
            page.details
                .entry((origin.group.clone(), origin.fold))
                .or_default()
                .push(details);
        }
        Ok(())
    }

    pub fn wants_details(&self, step: &Step, group: &Group, last: bool) -> bool {
        let pictured = group
            .symbol()
            .is_none_or(|symbol| self.pictured.borrow().contains(symbol));
        self.wanted.lineages.contains(&step.lineage) && (self.wanted.everywhere || last && pictured)
    }

    pub fn warn(&self, step: &Step, group: &Group, count: usize, text: String) {
        let mut journal = self.journal.borrow_mut();
        if count > 0 && journal.is_new(step, Hash::of(&(group, &text))) {
            journal.page_mut(step).note(group, &[Note { text, count }]);
        }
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
