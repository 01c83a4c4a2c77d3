//! How `predict` and `export` change a call: it evaluates only the last folds, or keeps what the last
//! one learns, or takes that from an exported model and learns nothing.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use super::splits::Fold;
use crate::nodes::inner::Request;
use crate::spec::{Step, StepKey};
use crate::store::Hash;
use crate::table::{Buffer, Panel, Time};
use crate::tasks::{Group, Handle, TaskResult};

#[derive(Default)]
pub struct Production {
    /// Backtests give their weights, and nothing to judge them by.
    pub only_positions: Cell<bool>,
    /// If set, how many of its last folds each group evaluates; one unless it is listed.
    pub last_folds: RefCell<Option<HashMap<Group, usize>>>,
    /// If set, each group's folds are added as they end.
    pub recorded: RefCell<Option<Vec<Recorded>>>,
    pub frozen: Option<Frozen>,
}

impl Production {
    /// The first of a group's folds that is evaluated.
    pub fn first_fold(&self, group: &Group, folds: usize) -> usize {
        let counts = self.last_folds.borrow();
        let count = counts.as_ref().map(|all| *all.get(group).unwrap_or(&1));
        count.map_or(0, |count| folds.saturating_sub(count))
    }
}

/// What the steps have learnt in one fold, for each group of symbols that they were fitted on.
pub type Learnt = HashMap<StepKey, BTreeMap<Group, Learned>>;

#[derive(Default)]
pub struct Learned {
    /// Of a fit, or of the model on top of a stack.
    pub state: Option<Buffer<u8>>,
    /// A nested node's decision.
    pub requests: Option<Vec<Request>>,
    /// A model's predictions of the window, for the nodes that read it.
    pub unseen: Option<Panel>,
}

/// One group's folds, as a run left them.
pub struct Recorded {
    pub spine: Arc<Step>,
    pub group: Group,
    pub folds: Rc<Vec<Fold>>,
    /// In the last one.
    pub learnt: Rc<RefCell<Learnt>>,
    /// By the name of the port input.
    pub tested: Vec<(String, TaskResult<Handle>)>,
}

/// An exported model, with the recent rows added.
#[derive(Default)]
pub struct Frozen {
    /// By source.
    pub sources: HashMap<StepKey, GivenRows>,
    /// By the hash of a spine and a split.
    pub folds: HashMap<(Hash, Group), Rc<FrozenFold>>,
    /// A backtest's settings through time, by the tuner that chose them.
    pub chosen: HashMap<(StepKey, Group), Vec<(Time, Value)>>,
}

/// A source's rows as read.
pub struct GivenRows {
    /// Those that were stored, and those that are added to them.
    pub rows: [Panel; 2],
    pub is_narrowed: bool,
}

/// The last fold, whose test period has no end.
pub struct FrozenFold {
    pub fold: Fold,
    /// The same fits on only the last bars, if no earlier row has changed.
    pub short: Option<Fold>,
    /// The end of the first fold's training window.
    pub tested_after: Time,
    pub learnt: Learnt,
    /// The test rows of all folds, by the name of the port input.
    pub tested: HashMap<String, Panel>,
}
