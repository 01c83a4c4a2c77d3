//! A claim on a task's result.

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use futures::lock::Mutex;

use super::{CacheEntry, Digest, Halt, Output, Task, TaskResult};
use crate::store::Hash;

/// A value stays in memory while a handle pins it. What it takes to get it back stays longer.
#[derive(Clone)]
pub struct Handle {
    pub(super) state: Rc<TaskState>,
    pub(super) _pin: Option<Rc<Slot>>,
}

pub(super) type Slot = OnceCell<Value>;

#[derive(Clone)]
pub(super) struct Value {
    pub output: Arc<Output>,
    /// Absent if it was loaded from the store.
    pub digest: Option<Arc<Digest>>,
}

impl Value {
    pub fn named(output: Output, key: Hash) -> Self {
        Self {
            digest: Some(Arc::new(Digest::named(&output, key))),
            output: Arc::new(output),
        }
    }

    pub fn new(output: Output, inputs: &[Value]) -> Self {
        let hashed = Vec::from_iter(
            inputs
                .iter()
                .filter_map(|input| Some((&*input.output, input.digest.as_deref()?))),
        );
        Self {
            digest: Some(Arc::new(Digest::of(&output, &hashed))),
            output: Arc::new(output),
        }
    }
}

pub(super) struct TaskState {
    pub key: Hash,
    /// Its inputs are unpinned. Absent once detached: the value then comes from the store alone.
    pub task: Option<Task>,
    pub entry: OnceCell<TaskResult<CacheEntry>>,
    /// Held by whoever is computing or loading, so that equal tasks run once.
    pub turn: Mutex<()>,
    pub slot: RefCell<Weak<Slot>>,
}

impl Handle {
    pub(super) fn new(key: Hash, task: Option<Task>) -> Self {
        let state = TaskState {
            key,
            task,
            entry: OnceCell::new(),
            turn: Mutex::new(()),
            slot: RefCell::default(),
        };
        Self::pinning(Rc::new(state)).0
    }

    pub(super) fn pinning(state: Rc<TaskState>) -> (Self, Rc<Slot>) {
        let slot = state.slot.borrow().upgrade().unwrap_or_default();
        state.slot.replace(Rc::downgrade(&slot));
        (
            Self {
                state,
                _pin: Some(slot.clone()),
            },
            slot,
        )
    }

    pub fn unpinned(&self) -> Self {
        Self {
            state: self.state.clone(),
            _pin: None,
        }
    }

    pub fn unless_skipped(self) -> TaskResult<Self> {
        self.entry().output.map(|_| self).ok_or(Halt::Skipped)
    }

    pub fn key(&self) -> Hash {
        self.state.key
    }

    pub fn entry(&self) -> &CacheEntry {
        let entry = self.state.entry.get().and_then(|entry| entry.as_ref().ok());
        entry.expect("a handle is given out only for a task that succeeded")
    }

    pub fn hash(&self) -> Hash {
        self.entry().output.unwrap_or_default()
    }
}
