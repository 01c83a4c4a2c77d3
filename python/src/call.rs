//! One call from Python: an engine of its own, which works on other threads while the caller's
//! thread watches for Ctrl-C and shows progress.
//!
//! No engine or thread outlives its call, but for tasks that are finishing after an interruption.
//! So one call cannot cancel another, and a forked process inherits nothing that it would wait for.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::Duration;

use pyo3::exceptions::PySystemExit;
use pyo3::prelude::*;
use quantdag::{Engine, Options, Pipeline, Progress, Registry, SpecError};

use crate::source::{Source, ensure_read};
use crate::tables::Data;
use crate::{errors, user_code};

const POLL: Duration = Duration::from_millis(50);
const STACK: usize = 16 << 20;

/// For each engine, its process and a token that lives as long as any of its workers. It is locked
/// only under the interpreter lock, and so never during a fork.
static WORKERS: Mutex<Vec<(u32, Weak<()>)>> = Mutex::new(Vec::new());
static EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static TOKEN: Cell<Option<Arc<()>>> = const { Cell::new(None) };
}

/// `quantdag._call.Call`.
#[derive(FromPyObject)]
pub struct Call {
    cache: PathBuf,
    jobs: usize,
    memory: Option<String>,
    cache_size: Option<String>,
    refresh: bool,
    allow_commands: bool,
    #[pyo3(default)]
    pub audit_functions: bool,
    data: Data,
    progress: Option<Py<PyAny>>,
}

impl Call {
    /// The nodes whose rows it holds.
    pub fn tables(&self) -> Vec<String> {
        self.data.names()
    }

    /// Loads a pipeline, and does the work on it.
    pub fn run_on<T: Send>(
        self,
        py: Python,
        source: Source,
        work: impl FnOnce(&Engine, Pipeline) -> quantdag::Result<T> + Send,
    ) -> PyResult<T> {
        let tables = self.tables();
        self.run(py, |engine| {
            let pipeline = source.load(engine)?;
            ensure_read(&tables, [&pipeline])?;
            work(engine, pipeline)
        })
    }

    /// Does the work without the interpreter lock.
    pub fn run<T: Send>(
        mut self,
        py: Python,
        work: impl FnOnce(&Engine) -> quantdag::Result<T> + Send,
    ) -> PyResult<T> {
        let (registry, listener) = (user_code::registry(py)?, self.progress.take());
        let (latest, token) = (Arc::<Mutex<Progress>>::default(), Arc::new(()));
        live_workers().push((std::process::id(), Arc::downgrade(&token)));
        let watch = || {
            py.check_signals()?;
            if EXITING.load(Ordering::Relaxed) {
                return Err(PySystemExit::new_err(()));
            }
            let Progress { share, ran, cached } = *locked(&latest);
            if let Some(listener) = &listener {
                listener.call1(py, (share, ran, cached))?;
            }
            Ok(())
        };

        // Parallel work of the coordinator would otherwise go to rayon's global pool, which does not
        // survive a fork.
        let coordinator = rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs)
            .stack_size(STACK)
            .build()
            .map_err(anyhow::Error::from)?;
        let (engine, mut result) = (OnceLock::new(), None);
        let (running, finished) = channel::<()>();
        let finished = Mutex::new(finished);
        let is_running = |pause| {
            py.detach(|| locked(&finished).recv_timeout(pause) == Err(RecvTimeoutError::Timeout))
        };
        let watched: PyResult<()> = coordinator.in_place_scope(|scope| {
            scope.spawn(|_| {
                let _running = running;
                let made = self.engine(registry, latest.clone(), token);
                result = Some(made.and_then(|made| work(engine.get_or_init(|| made))));
            });
            while is_running(POLL) {
                if let Err(interruption) = watch() {
                    // The work may be between two calls on the engine, where a cancel is lost.
                    while is_running(POLL / 10) {
                        engine.get().map(Engine::cancel);
                    }
                    return Err(interruption);
                }
            }
            Ok(())
        });
        py.detach(|| drop(engine));
        watched?;
        let value = result.expect("the work has ended");
        value.map_err(|error| errors::exception(py, &error))
    }

    fn engine(
        self,
        registry: Registry,
        latest: Arc<Mutex<Progress>>,
        token: Arc<()>,
    ) -> quantdag::Result<Engine> {
        let size = |name: &str, text: Option<String>| {
            let size = text.as_deref().map(quantdag::size).transpose();
            size.map_err(|help| SpecError::new(format!("`{name}`: {help}")))
        };
        let defaults = Options::default();
        let options = Options {
            cache: self.cache,
            jobs: self.jobs,
            memory: size("memory", self.memory)?,
            cache_size: size("cache_size", self.cache_size)?.unwrap_or(defaults.cache_size),
            refresh: self.refresh,
            allow_commands: self.allow_commands,
            audit_functions: self.audit_functions,
            on_progress: Some(Arc::new(move |progress| *locked(&latest) = progress)),
            ..defaults
        };
        let mut engine = Engine::with_registry(options, registry)?;
        engine.install(|| rayon::broadcast(|_| TOKEN.set(Some(token.clone()))));
        self.data.add_to(&mut engine)?;
        Ok(engine)
    }
}

/// Stops the calls of other threads, and waits until every worker has ended. A worker that touched
/// Python while the interpreter shuts down would abort the process.
#[pyfunction]
pub fn stop_all(py: Python) -> PyResult<()> {
    EXITING.store(true, Ordering::Relaxed);
    let mut waited = Ok(());
    while waited.is_ok() && !live_workers().is_empty() {
        py.detach(|| std::thread::sleep(Duration::from_millis(1)));
        waited = py.check_signals();
    }
    EXITING.store(false, Ordering::Relaxed);
    waited
}

fn live_workers() -> MutexGuard<'static, Vec<(u32, Weak<()>)>> {
    let mut workers = locked(&WORKERS);
    workers.retain(|(process, token)| *process == std::process::id() && token.strong_count() > 0);
    workers
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
