//! A claim on a task's result.

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use futures::lock::Mutex;

use super::{Entry, Task};
use crate::nodes::lab::{Answer, Product, Ticket};
use crate::store::Hash;

/// A value stays in memory while a handle pins it. What it takes to get it back stays longer.
#[derive(Clone)]
pub struct Handle {
    pub(super) result: Rc<Outcome>,
    pub(super) _pin: Option<Rc<Slot>>,
}

pub(super) type Slot = OnceCell<Arc<Product>>;

pub(super) struct Outcome {
    pub key: Hash,
    /// Its inputs are unpinned. Absent once detached: the value then comes from the store alone.
    pub task: Option<Task>,
    pub entry: OnceCell<Answer<Entry>>,
    /// Held by whoever is computing or loading, so that equal tasks run once.
    pub turn: Mutex<()>,
    pub slot: RefCell<Weak<Slot>>,
}

impl Handle {
    pub(super) fn new(key: Hash, task: Option<Task>) -> Self {
        let result = Outcome {
            key,
            task,
            entry: OnceCell::new(),
            turn: Mutex::new(()),
            slot: RefCell::default(),
        };
        Self::pinning(Rc::new(result)).0
    }

    pub(super) fn pinning(result: Rc<Outcome>) -> (Self, Rc<Slot>) {
        let slot = result.slot.borrow().upgrade().unwrap_or_default();
        result.slot.replace(Rc::downgrade(&slot));
        (
            Self {
                result,
                _pin: Some(slot.clone()),
            },
            slot,
        )
    }

    pub fn unpinned(&self) -> Self {
        Self {
            result: self.result.clone(),
            _pin: None,
        }
    }

    pub fn key(&self) -> Hash {
        self.result.key
    }

    pub fn entry(&self) -> &Entry {
        let entry = self
            .result
            .entry
            .get()
            .and_then(|entry| entry.as_ref().ok());
        entry.expect("a handle is given out only for a task that succeeded")
    }

    pub fn hash(&self) -> Hash {
        self.entry().output.unwrap_or_default()
    }
}

impl From<Handle> for Ticket {
    fn from(handle: Handle) -> Self {
        Ticket(Rc::new(handle))
    }
}

impl From<&Ticket> for Handle {
    fn from(ticket: &Ticket) -> Self {
        ticket
            .0
            .downcast_ref::<Handle>()
            .expect("the engine made the ticket")
            .clone()
    }
}
