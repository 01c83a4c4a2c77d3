//! Whether whole tasks already keep every worker busy.
//!
//! An idle worker helps another with its loop before it takes a new task. For a loop of
//! microseconds, that only moves data from core to core. The answer may change how work is shared,
//! and never a result.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

static UNFINISHED: AtomicUsize = AtomicUsize::new(0);

/// Counts as a waiting or running task until it is dropped.
pub struct Unfinished(());

impl Unfinished {
    pub fn begin() -> Self {
        UNFINISHED.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        UNFINISHED.fetch_sub(1, Relaxed);
    }
}

/// The fewest items of a short loop to give to one thread: `usual`, or all if no worker is spare.
pub fn least_share(usual: usize) -> usize {
    match UNFINISHED.load(Relaxed) >= rayon::current_num_threads() {
        true => usize::MAX,
        false => usual,
    }
}
