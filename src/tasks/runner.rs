//! Finds each task in the cache, or runs it on a worker and stores what it yields.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use futures::channel::oneshot;
use futures::future::join_all;
use futures::{FutureExt, TryFutureExt};
use indexmap::IndexMap;

use super::cache_entry::{Baselines, keep};
use super::handle::{Slot, TaskState, Value};
use super::{
    CacheEntry, Context, Halt, Handle, Identity, Origin, Output, Pending, Role, Task, TaskEvent,
    TaskResult, all,
};
use crate::cancel::Cancel;
use crate::learn::TooFewRows;
use crate::numeric::load::Unfinished;
use crate::store::Hash;
use crate::store::results::Results;
use crate::table::{Activity, Details, Failure};

const QUICK: Duration = Duration::from_millis(200);

pub type Listener = Arc<dyn Fn(&TaskEvent) + Send + Sync>;

pub struct Tasks {
    pub store: Arc<Results>,
    workers: Arc<rayon::ThreadPool>,
    /// The build and the instruction set, on which every result depends.
    pub platform: Hash,
    /// Only reads and bookkeeping run; other tasks are counted as if they had.
    planning: bool,
    /// The data is about to grow, so quick results that cover all of it are not worth storing.
    pub expects_new_bars: bool,
    /// It reads the cache, but adds nothing.
    pub is_scratch: bool,
    cancel: Cancel,
    pub listener: Option<Listener>,
    live: RefCell<HashMap<Hash, Weak<TaskState>>>,
    counted: RefCell<HashSet<Hash>>,
    baselines: RefCell<HashMap<Hash, Baselines>>,
    pub activity: RefCell<IndexMap<String, Activity>>,
    /// The cache cannot be written, so nothing more is started.
    pub fatal: RefCell<Option<Halt>>,
    /// A detached value vanished from the store. From then on, values are kept instead.
    pub lost: Cell<bool>,
}

impl Tasks {
    pub fn new(store: Arc<Results>, workers: Arc<rayon::ThreadPool>, cancel: Cancel) -> Self {
        Self {
            planning: !store.keeps_writes(),
            store,
            cancel,
            expects_new_bars: false,
            is_scratch: false,
            listener: None,
            workers,
            platform: Hash::of(&(
                env!("QUANTDAG_BUILD"),
                crate::numeric::simd::instruction_set(),
                crate::numeric::simd::is_pinned(),
            )),
            live: RefCell::default(),
            counted: RefCell::default(),
            baselines: RefCell::default(),
            activity: RefCell::default(),
            fatal: RefCell::default(),
            lost: Cell::new(false),
        }
    }

    pub fn threads(&self) -> usize {
        self.workers.current_num_threads()
    }

    /// Runs a closure on a worker. A panic in it is an error like any other.
    pub async fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        let (cancel, unfinished) = (self.cancel.clone(), Unfinished::begin());
        self.workers.spawn_fifo(move || {
            let work = || cancel.check().map_err(Into::into).and_then(|()| work());
            let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
                let text = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                Err(anyhow!(
                    "internal error, please report it: {}",
                    text.unwrap_or("panic")
                ))
            });
            drop(unfinished);
            sender.send(result).ok();
        });
        let result = receiver.await?;
        self.stop_if_cancelled().await;
        result
    }

    /// Whoever cancels also drops the whole evaluation, so nothing need be unwound.
    async fn stop_if_cancelled(&self) {
        if self.cancel.check().is_err() {
            std::future::pending().await
        }
    }

    pub fn request(&self, task: Task) -> Pending<'_, Handle> {
        async { self.attempt(task).await?.unless_skipped() }.boxed_local()
    }

    /// Like `request`, but a task that had too few rows still has a handle, which holds its notes.
    pub fn attempt(&self, task: Task) -> Pending<'_, Handle> {
        self.resolve(task).boxed_local()
    }

    async fn resolve(&self, mut task: Task) -> TaskResult<Handle> {
        self.stop_if_cancelled().await;
        let inputs: Vec<_> = task
            .inputs
            .iter()
            .filter(|_| !task.inputs_in_operation)
            .map(Handle::hash)
            .collect();
        let key = Hash::of(&(
            self.platform,
            task.operation,
            task.seed,
            task.stored,
            inputs,
        ));
        let (origin, role) = (task.origin.clone(), task.role);
        let unpinned = task.inputs.iter().map(Handle::unpinned).collect();
        let _pins = std::mem::replace(&mut task.inputs, unpinned);
        let (handle, slot) = Handle::pinning(self.share(key, task).state);
        let state = &handle.state;

        let turn = state.turn.lock().await;
        let mut ran = false;
        if let (None, Some(task)) = (state.entry.get(), &state.task) {
            let entry = match self.look_up(key, task.stores_value()) {
                Some(entry) => Ok(entry),
                None => {
                    ran = true;
                    match role {
                        Role::Work | Role::Fit if self.planning => Err(Halt::Deferred),
                        _ => self.execute(key, task, &slot).await.map(|(entry, _)| entry),
                    }
                }
            };
            state.entry.set(entry).ok();
        }
        drop(turn);

        let entry = state.entry.get().expect("it was just set");
        let first_time = || {
            self.counted
                .borrow_mut()
                .insert(Hash::of(&(&origin.node, key)))
        };
        if role != Role::Bookkeeping && first_time() {
            self.count(&origin, |activity| match entry {
                Err(Halt::Failed(_)) => activity.failed += usize::from(!origin.inner),
                _ if ran => activity.ran += 1,
                _ => activity.cached += 1,
            });
            if !ran && !matches!(entry, Err(Halt::Failed(_))) {
                self.tell(role, || TaskEvent::Cached(origin.name()));
            }
        }
        entry.as_ref().map(|_| handle.clone()).map_err(Halt::clone)
    }

    /// The value, from memory, from the store, or computed again.
    pub fn value<'a>(&'a self, handle: &'a Handle) -> Pending<'a, Arc<Output>> {
        self.fetch(handle)
            .map_ok(|value| value.output)
            .boxed_local()
    }

    fn fetch<'a>(&'a self, handle: &'a Handle) -> Pending<'a, Value> {
        async move {
            let (_pin, slot) = Handle::pinning(handle.state.clone());
            let _turn = handle.state.turn.lock().await;
            if slot.get().is_none() && handle.state.task.as_ref().is_none_or(|task| task.stored) {
                let (store, hash) = (self.store.clone(), handle.hash());
                if let Ok(Some(output)) = self.spawn(move || Ok(store.get(hash))).await {
                    slot.set(Value {
                        output,
                        digest: None,
                    })
                    .ok();
                }
            }
            if slot.get().is_none() {
                self.repeat(handle, &slot).await?;
            }
            Ok(slot.get().expect("it was just computed").clone())
        }
        .boxed_local()
    }

    pub async fn details(&self, handle: &Handle, with_tables: bool) -> TaskResult<Details> {
        match handle
            .entry()
            .load_details(&self.store, with_tables, &self.baselines)
        {
            Some(details) => Ok(details),
            None => self.repeat(handle, &Slot::new()).await,
        }
    }

    /// A handle that holds neither the value nor the tasks behind it, so that the memory of a
    /// finished symbol is freed.
    pub async fn detach(&self, handle: Handle) -> TaskResult<Handle> {
        let Some(task) = handle
            .state
            .task
            .as_ref()
            .filter(|_| !self.planning && !self.expects_new_bars && !self.lost.get())
        else {
            return Ok(handle);
        };
        let stored = if task.stored {
            handle
        } else {
            let copy = |inputs: &[Arc<Output>], _: &mut Context| {
                Ok(Output::Panel(inputs[0].panel().clone()))
            };
            self.request(
                Task::new(task.origin.clone(), "copy", vec![handle.clone()], copy).stored(),
            )
            .await?
        };
        let detached = Handle::new(stored.key(), None).unpinned();
        detached.state.entry.set(Ok(stored.entry().clone())).ok();
        Ok(detached)
    }

    pub fn fail(&self, origin: &Origin, error: anyhow::Error) -> Halt {
        self.count(origin, |activity| {
            activity.failed += usize::from(!origin.inner)
        });
        self.failed(origin, &error)
    }

    /// Counts a failure that its task left to the caller.
    pub fn count_failure(&self, node: &str) {
        self.activity
            .borrow_mut()
            .entry(node.to_owned())
            .or_default()
            .failed += 1;
    }

    fn failed(&self, origin: &Origin, error: &anyhow::Error) -> Halt {
        let failure = origin.failure(error);
        self.tell(Role::Work, || TaskEvent::Failed(failure.clone()));
        failure.into()
    }

    fn tell(&self, role: Role, event: impl FnOnce() -> TaskEvent) {
        if let Some(listener) = self.listener.as_ref().filter(|_| role != Role::Bookkeeping) {
            listener(&event());
        }
    }

    /// The handle of an equal task that is under way or still held, or else a new one.
    fn share(&self, key: Hash, task: Task) -> Handle {
        let mut live = self.live.borrow_mut();
        if let Some(state) = live.get(&key).and_then(Weak::upgrade) {
            return Handle { state, _pin: None };
        }
        if live.len() == live.capacity() {
            live.retain(|_, state| state.strong_count() > 0);
            let held = live.len();
            live.reserve(held + 1024);
        }
        let handle = Handle::new(key, Some(task));
        live.insert(key, Rc::downgrade(&handle.state));
        handle
    }

    fn look_up(&self, key: Hash, stored: bool) -> Option<CacheEntry> {
        let entry: CacheEntry = self.store.get(key)?;
        let objects = entry
            .output
            .filter(|_| stored)
            .into_iter()
            .chain(entry.details)
            .chain(entry.baselines)
            .chain(entry.trading)
            .chain(entry.tables);
        objects
            .into_iter()
            .all(|hash| self.store.has(hash))
            .then_some(entry)
    }

    /// Runs a task again for a value that was not stored, or has been damaged.
    async fn repeat(&self, handle: &Handle, slot: &Slot) -> TaskResult<Details> {
        let Some(task) = &handle.state.task else {
            self.lost.set(true);
            return Err(
                Failure::new(None, "a cached result vanished during the run; run again").into(),
            );
        };
        if self.planning && task.stored && matches!(task.role, Role::Work | Role::Fit) {
            return Err(Halt::Deferred);
        }
        let fresh = Slot::new();
        let (entry, details) = self.execute(handle.key(), task, &fresh).await?;
        // Keys below were made from the old hash, so the new value must not be used under them.
        let Some(value) = fresh
            .into_inner()
            .filter(|_| entry.output == handle.entry().output)
        else {
            return Err(self.fail(
                &task.origin,
                anyhow!("it gave another result than before on the same input; run again"),
            ));
        };
        if task.stored && task.role != Role::Bookkeeping {
            self.count(&task.origin, |activity| activity.ran += 1);
        }
        slot.set(value).ok();
        Ok(details)
    }

    async fn execute(
        &self,
        key: Hash,
        task: &Task,
        slot: &Slot,
    ) -> TaskResult<(CacheEntry, Details)> {
        let inputs = all(join_all(task.inputs.iter().map(|input| self.fetch(input))).await)?;
        if let Some(halt) = &*self.fatal.borrow() {
            return Err(halt.clone());
        }
        self.tell(task.role, || TaskEvent::Started(task.origin.name()));
        let cancel = self.cancel.clone();
        let (store, run, origin) = (self.store.clone(), task.run.clone(), task.origin.clone());
        let (seed, role, stored) = (task.seed, task.role, task.stores_value());
        let is_passing = self.expects_new_bars && task.origin.fold.is_none();
        let (is_unused, identity) = (store.is_unused(), task.identity);
        let needs_no_hash = move |output: &Output| match (identity, output) {
            (Identity::Key, _) => true,
            (Identity::KeyIfLone, Output::Panel(panel)) if panel.frames.len() == 1 => true,
            _ => is_unused,
        };
        let store = Some(store).filter(|_| !self.is_scratch);
        let work = move || {
            let _span = tracing::info_span!("task", of = %origin.name()).entered();
            let start = Instant::now();
            let mut context = Context {
                seed,
                cancel,
                ..Context::default()
            };
            let outputs = Vec::from_iter(inputs.iter().map(|input| input.output.clone()));
            let value = match run(&outputs, &mut context) {
                Err(error) if error.is::<TooFewRows>() => None,
                Ok(output) if needs_no_hash(&output) => Some(Value::named(output, key)),
                output => Some(Value::new(output?, &inputs)),
            };
            drop((inputs, outputs));
            // A new day comes in a new stack, and outdates none of the others.
            let is_stack = (context.findings.shape.as_ref()).is_some_and(|s| s.stack.is_some());
            let store =
                (store.as_deref()).filter(|_| !is_passing || is_stack || start.elapsed() > QUICK);
            let kept = keep(store, key, role, stored, value.as_ref(), context.findings);
            if role != Role::Bookkeeping {
                tracing::info!(?role, elapsed = ?start.elapsed(), "computed");
            }
            Ok((kept, value, start.elapsed().as_secs_f64()))
        };
        let (kept, value, seconds) = self
            .spawn(work)
            .await
            .map_err(|error| self.failed(&task.origin, &error))?;
        let (entry, details) = kept.map_err(|error| {
            let halt = Failure::new(None, format!("{error:#}")).into();
            self.fatal.borrow_mut().get_or_insert(halt).clone()
        })?;
        self.count(&task.origin, |activity| {
            activity.seconds += seconds;
            activity.fits += usize::from(role == Role::Fit && value.is_some());
        });
        self.tell(role, || TaskEvent::Computed {
            task: task.origin.name(),
            seconds,
        });
        value.map(|value| slot.set(value));
        Ok((entry, details))
    }

    fn count(&self, origin: &Origin, change: impl FnOnce(&mut Activity)) {
        change(
            self.activity
                .borrow_mut()
                .entry(origin.node.to_string())
                .or_default(),
        );
    }
}
