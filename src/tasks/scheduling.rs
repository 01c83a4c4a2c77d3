//! Small tools of the coordinator: once-only evaluation, bounded fan-out, and permits.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures::channel::oneshot;
use futures::future::LocalBoxFuture;
use futures::lock::Mutex;
use futures::{FutureExt, StreamExt, stream};

use super::TaskResult;
use crate::store::Hash;

type Once<T> = Rc<Mutex<Option<TaskResult<T>>>>;

/// Results by key, each worked out once however many ask at the same time.
pub struct Memo<T>(RefCell<HashMap<Hash, Once<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn clear(&self) {
        self.0.take();
    }

    pub async fn get(
        &self,
        key: impl Into<Hash>,
        work: impl Future<Output = TaskResult<T>>,
    ) -> TaskResult<T> {
        let once = self.0.borrow_mut().entry(key.into()).or_default().clone();
        let mut result = once.lock().await;
        match &*result {
            Some(result) => result.clone(),
            None => result.insert(work.await).clone(),
        }
    }
}

/// Every result, in order, with at most `width` under way.
pub fn concurrently<'a, T: 'a>(
    width: usize,
    work: impl IntoIterator<Item = impl Future<Output = T> + 'a> + 'a,
) -> LocalBoxFuture<'a, Vec<T>> {
    let number =
        |(position, work)| FutureExt::map(work, move |result| (position, result)).boxed_local();
    in_order(width, Box::new(work.into_iter().enumerate().map(number))).boxed_local()
}

async fn in_order<'a, T>(
    width: usize,
    work: Box<dyn Iterator<Item = LocalBoxFuture<'a, (usize, T)>> + 'a>,
) -> Vec<T> {
    let mut results: Vec<_> = stream::iter(work).buffer_unordered(width).collect().await;
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Bounds the folds in memory. First come, first served, which finishes symbols one by one.
pub struct Permits {
    total: usize,
    free: Cell<usize>,
    queue: Mutex<()>,
    waiter: Cell<Option<oneshot::Sender<()>>>,
}

pub struct Permit<'a>(&'a Permits, usize);

impl Permits {
    pub fn new(total: usize) -> Self {
        Self {
            total,
            free: Cell::new(total),
            queue: Mutex::new(()),
            waiter: Cell::new(None),
        }
    }

    pub async fn take(&self, count: usize) -> Permit<'_> {
        let count = count.clamp(1, self.total);
        let _first_in_line = self.queue.lock().await;
        while self.free.get() < count {
            let (waker, woken) = oneshot::channel();
            self.waiter.set(Some(waker));
            woken.await.ok();
        }
        self.free.set(self.free.get() - count);
        Permit(self, count)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.free.set(self.0.free.get() + self.1);
        // Dropping the sender wakes the waiter.
        self.0.waiter.take();
    }
}
