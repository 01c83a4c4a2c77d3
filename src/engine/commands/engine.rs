//! The engine: what lives from one call to the next.

use std::collections::HashMap;
use std::path::Path;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Context;
use arrow_array::RecordBatch;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{Either, Shared, select};
use pollster::block_on;
use serde::Serialize;

use crate::cancel::Cancel;
use crate::engine::runtime::Runtime;
use crate::engine::{Error, Options, Result};
use crate::nodes::data::MemoryTable;
use crate::nodes::{Part, Registry};
use crate::spec::{self, Configuration, Loader, Pipeline, PythonAccess, SpecError, Step};
use crate::store::records::Runs;
use crate::store::results::{Access, Results};
use crate::tasks::Tasks;

/// Runs pipelines against one cache, on its own threads.
///
/// Keep one for as long as you work: it holds the cache open. Threads may share it, and each call
/// sees what earlier calls and other processes have stored.
pub struct Engine {
    options: Options,
    pub(super) loader: Loader,
    tables: HashMap<String, Arc<[Part]>>,
    pub(super) workers: Arc<rayon::ThreadPool>,
    pub(super) runs: Runs,
    /// Opened by the first call that needs it.
    results: Mutex<Option<Arc<Results>>>,
    /// Dropping the sender wakes the calls that hold its receiver.
    current: Mutex<(Call, oneshot::Sender<()>)>,
}

/// What stops the calls that began since the last `cancel`.
#[derive(Clone)]
pub(super) struct Call {
    cancel: Cancel,
    cancelled: Shared<oneshot::Receiver<()>>,
}

impl Call {
    pub fn new() -> (Self, oneshot::Sender<()>) {
        let (sender, receiver) = oneshot::channel();
        (
            Self {
                cancel: Cancel::default(),
                cancelled: receiver.shared(),
            },
            sender,
        )
    }

    /// Cancels it, given the sender that it was made with.
    pub fn stop(&self, _waker: oneshot::Sender<()>) {
        self.cancel.set();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.check().is_err()
    }

    /// Coordinates the work on this thread, until it ends or is cancelled.
    pub fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        match block_on(select(self.cancelled.clone(), pin!(work))) {
            Either::Left(_) => Err(Error::Cancelled),
            Either::Right((result, _)) => result,
        }
    }
}

impl Engine {
    /// An engine with the built-in kinds of node. It writes nothing until it is used.
    pub fn new(options: Options) -> Result<Self> {
        Self::with_registry(options, Registry::default())
    }

    /// An engine whose pipelines may also name kinds and learners of your own.
    pub fn with_registry(options: Options, registry: Registry) -> Result<Self> {
        let workers = rayon::ThreadPoolBuilder::new()
            .num_threads(options.jobs)
            .stack_size(16 << 20);
        Ok(Self {
            loader: Loader {
                registry: Arc::new(registry),
                python: PythonAccess {
                    may_import: options.allow_commands,
                    notes: options.cache.join("python"),
                    session: None,
                },
                ..Loader::default()
            },
            workers: Arc::new(workers.build().context("cannot start the worker threads")?),
            runs: Runs::new(&options.cache),
            tables: HashMap::new(),
            results: Mutex::default(),
            current: Mutex::new(Call::new()),
            options,
        })
    }

    pub fn cache(&self) -> &Path {
        &self.options.cache
    }

    pub fn registry(&self) -> &Registry {
        &self.loader.registry
    }

    /// Makes the `fetch` or `table` node called `name` read these rows and not its files, in pipelines
    /// that this engine loads from now on. Adding a name again replaces its rows.
    pub fn add_table(
        &mut self,
        name: &str,
        batches: impl IntoIterator<Item = RecordBatch>,
    ) -> Result<()> {
        let batches = Vec::from_iter(batches);
        self.add_parts(name, || Ok(vec![MemoryTable::whole(name, batches)?]))
    }

    /// As [`Engine::add_table`], with a table for each symbol. They are read like a folder of files,
    /// so their columns and time zones may differ, and a change to one leaves the others cached.
    pub fn add_tables_by_symbol(
        &mut self,
        name: &str,
        tables: impl IntoIterator<Item = (String, Vec<RecordBatch>)>,
    ) -> Result<()> {
        let tables = Vec::from_iter(tables);
        self.add_parts(name, || MemoryTable::by_symbol(name, tables))
    }

    fn add_parts(
        &mut self,
        name: &str,
        parts: impl FnOnce() -> anyhow::Result<Vec<Part>> + Send,
    ) -> Result<()> {
        let parts = self
            .install(parts)
            .map_err(|cause| SpecError::new(format!("the table `{name}`: {cause:#}")))?;
        self.loader.tables.insert(name.to_owned());
        self.tables.insert(name.to_owned(), parts.into());
        Ok(())
    }

    /// The JSON Schema of a pipeline file, for editors.
    pub fn schema(&self) -> serde_json::Value {
        spec::schema::of_file(self.registry())
    }

    /// The reference of every kind of node, in Markdown.
    pub fn reference(&self) -> String {
        spec::reference::manual(self.registry())
    }

    /// Reads a pipeline file, with overrides written as for `--set`: `model.max_depth=4`.
    pub fn load(&self, path: impl AsRef<Path>, overrides: &[&str]) -> Result<Pipeline> {
        Ok(self.loader.load(path.as_ref(), overrides)?)
    }

    /// Reads YAML as if it were the file at `path`, which need not exist.
    pub fn parse(
        &self,
        path: impl AsRef<Path>,
        yaml: &str,
        overrides: &[&str],
    ) -> Result<Pipeline> {
        Ok(self.loader.parse(path.as_ref(), yaml, overrides)?)
    }

    /// Takes a pipeline as a value with the shape of the file, such as `serde_json::json!` makes.
    /// Its paths are relative to the working folder.
    pub fn build(&self, value: &impl Serialize, overrides: &[&str]) -> Result<Pipeline> {
        Ok(self.loader.build(value, overrides)?)
    }

    /// Makes every call that is under way return [`Error::Cancelled`]. Later calls run as usual.
    pub fn cancel(&self) {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        current.0.cancel.set();
        *current = Call::new();
    }

    /// Runs a closure on the engine's threads, so that its parallel work keeps to `jobs`.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.workers.install(work)
    }

    pub(super) fn options(&self) -> &Options {
        &self.options
    }

    pub(super) fn has_table(&self, name: &str) -> bool {
        self.tables.contains_key(name)
    }

    pub(super) fn call(&self) -> Call {
        self.current
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .0
            .clone()
    }

    /// A runtime on the engine's own cache.
    pub(super) fn runtime(&self, call: &Call) -> Result<Runtime> {
        let mut open = self.results.lock().unwrap_or_else(PoisonError::into_inner);
        let results = match &*open {
            Some(results) => results.refresh().map(|()| results.clone())?,
            None => Arc::new(Results::open(self.cache(), Access::ReadWrite)?),
        };
        Ok(self.runtime_over(call, open.insert(results).clone()))
    }

    /// A runtime on results that are opened for this call alone.
    pub(super) fn runtime_in(&self, call: &Call, cache: &Path, access: Access) -> Result<Runtime> {
        Ok(self.runtime_over(call, Arc::new(Results::open(cache, access)?)))
    }

    /// A runtime that finds the results of `other`, but stores and reports none of its own.
    pub(super) fn scratch_beside(&self, call: &Call, other: &Runtime) -> Runtime {
        let mut runtime = self.runtime_over(call, other.tasks.store.clone());
        (runtime.tasks.is_scratch, runtime.tasks.expects_new_bars) = (true, true);
        (runtime.tasks.listener, runtime.options.on_progress) = (None, None);
        runtime.environment.refresh = false;
        runtime
    }

    fn runtime_over(&self, call: &Call, results: Arc<Results>) -> Runtime {
        let tasks = Tasks::new(results, self.workers.clone(), call.cancel.clone());
        Runtime::new(tasks, &self.options, self.tables.clone())
    }

    /// A pipeline's distinct configurations, if the engine may run them.
    pub(super) fn runnable<'a>(&self, pipeline: &'a Pipeline) -> Result<Vec<&'a Configuration>> {
        let configurations = pipeline.distinct();
        self.ensure_runnable(configurations.iter().flat_map(|c| &c.goals))?;
        Ok(configurations)
    }

    /// Refuses a step whose Python code is not at hand.
    pub(super) fn ensure_loaded(&self, step: &Step) -> Result<()> {
        let Some((code, Err(why))) = step.code().map(|code| (code, &code.object)) else {
            return Ok(());
        };
        let (name, code) = (step.name(), &code.description.name);
        let error = SpecError::new(format!("`{name}` runs the Python code `{code}`"));
        Err(error.help(why.help().to_owned()).into())
    }

    pub(super) fn ensure_runnable<'a>(
        &self,
        goals: impl IntoIterator<Item = &'a Arc<Step>>,
    ) -> Result<()> {
        for step in Step::ancestry(goals, |_| true) {
            let name = step.name();
            if step.inputs.is_empty()
                && step.declared.reads_memory != self.tables.contains_key(name)
            {
                let error = SpecError::new(format!(
                    "the pipeline was loaded with other tables than this engine has, which matters for `{name}`"
                ));
                return Err(error
                    .help("load it with this engine, after `add_table`".to_owned())
                    .into());
            }
            self.ensure_loaded(step)?;
            if step.traits.runs_command && !self.options.allow_commands {
                let parameters = &step.declared.parameters;
                let program = &parameters[if parameters["run"].is_null() {
                    "fit"
                } else {
                    "run"
                }];
                let error = SpecError::new(format!("`{name}` runs the program {program}"));
                return Err(error
                    .help("if you trust it, pass --allow-commands".to_owned())
                    .into());
            }
        }
        Ok(())
    }
}
