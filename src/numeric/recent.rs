//! Keeps the last few results of a pure function, which the configurations of a sweep share.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

const MOST_KEPT: usize = 64;

pub struct Recent<T> {
    /// The newest first, each with its size.
    kept: Mutex<VecDeque<(Arc<T>, usize)>>,
    room: usize,
}

impl<T> Recent<T> {
    /// The sizes of what it keeps add up to `room` at most.
    pub const fn new(room: usize) -> Self {
        Self {
            kept: Mutex::new(VecDeque::new()),
            room,
        }
    }

    /// No lock is held during `make`, so two threads may both make the same.
    pub fn get(&self, fits: impl Fn(&T) -> bool, size: usize, make: impl FnOnce() -> T) -> Arc<T> {
        let kept = || self.kept.lock().unwrap_or_else(|error| error.into_inner());
        if let Some((found, _)) = kept().iter().find(|(own, _)| fits(own)) {
            return found.clone();
        }
        let (made, mut kept) = (Arc::new(make()), kept());
        kept.push_front((made.clone(), size));
        while kept.len() > MOST_KEPT || kept.iter().map(|own| own.1).sum::<usize>() > self.room {
            kept.pop_back();
        }
        made
    }
}
