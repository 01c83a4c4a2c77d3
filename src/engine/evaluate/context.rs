//! Where steps are evaluated: a group of symbols and, within it, a fold. A context remembers the
//! values worked out there, and frees them when it ends.

use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Learning;
use super::chained::Chain;
use crate::engine::runtime::Runtime;
use crate::engine::splits::{Cut, Fold, LaterRows, unify};
use crate::nodes::inner::{Decision, Shuffle};
use crate::spec::Step;
use crate::store::Hash;
use crate::table::Time;
use crate::tasks::{Group, Halt, Handle, Memo, Origin, Output, Task, TaskResult, all};

/// The rows that are asked of a step.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Demand {
    /// All of them, from a step that has no folds, or from any in a [`Chain`].
    Whole,
    /// The fold's training and test rows, and up to this many before them.
    Window(usize),
    Test(Option<Shuffle>),
}

impl Demand {
    /// Predictions from a shuffled feature are too many to keep, and each is read once.
    fn is_shuffled(&self) -> bool {
        matches!(self, Self::Test(Some(_)))
    }

    /// A task whose output is these rows.
    pub(super) fn suit(&self, task: Task) -> Task {
        match self.is_shuffled() {
            true => task.transient(),
            false => task,
        }
    }
}

#[derive(Clone)]
pub struct EvalContext<'a> {
    pub runtime: &'a Runtime,
    pub group: Group,
    /// For an audit: what becomes of the sources' later rows.
    pub(super) future: Option<LaterRows>,
    /// The outputs that have no folds.
    whole: Rc<Memo<Handle>>,
    fold: Option<Rc<FoldState>>,
    /// The outputs that only the current trial needs, in the current fold.
    trial: Option<Rc<Memos>>,
    pub(super) chain: Option<Rc<Chain>>,
}

struct FoldState {
    fold: Fold,
    /// Whose fold it is. An index that is joined to a stock is fitted in the stock's folds.
    owner: Group,
    last: bool,
    inner: bool,
    learning: Learning,
    memos: Memos,
}

#[derive(Default)]
struct Memos {
    outputs: Memo<Handle>,
    decisions: Memo<Rc<Decision>>,
}

impl<'a> EvalContext<'a> {
    pub fn new(runtime: &'a Runtime, group: Group) -> Self {
        Self::with_future(runtime, group, runtime.future.get())
    }

    pub fn with_future(runtime: &'a Runtime, group: Group, future: Option<LaterRows>) -> Self {
        Self {
            runtime,
            group,
            future,
            whole: Rc::default(),
            fold: None,
            trial: None,
            chain: None,
        }
    }

    pub fn in_fold(&self, fold: &Fold, last: bool) -> Self {
        self.in_fold_with(fold, last, Learning::Fresh)
    }

    pub fn in_fold_with(&self, fold: &Fold, last: bool, learning: Learning) -> Self {
        let state = FoldState {
            fold: fold.clone(),
            owner: self.group.clone(),
            last,
            inner: self.fold.is_some(),
            learning,
            memos: Memos::default(),
        };
        Self {
            fold: Some(Rc::new(state)),
            ..self.clone()
        }
    }

    pub(super) fn in_trial(&self) -> Self {
        Self {
            trial: Some(Rc::default()),
            ..self.clone()
        }
    }

    pub fn for_group(&self, group: Group) -> Self {
        Self {
            group,
            ..self.clone()
        }
    }

    /// Another group's context, whose outputs are freed with it and not with this one.
    pub(super) fn afresh(&self, group: Group) -> Self {
        Self {
            whole: Rc::default(),
            ..self.for_group(group)
        }
    }

    pub(super) fn fold(&self) -> &Fold {
        &self.state().fold
    }

    pub(super) fn learning(&self) -> Option<&Learning> {
        Some(&self.fold.as_ref()?.learning)
    }

    fn state(&self) -> &FoldState {
        self.fold
            .as_ref()
            .expect("a step with folds is evaluated in one")
    }

    /// The end of the fold's training window, or of all time outside a fold.
    pub(super) fn train_until(&self) -> Time {
        self.fold
            .as_ref()
            .map_or(Time::MAX, |state| state.fold.train_until)
    }

    pub(super) fn is_last(&self) -> bool {
        self.fold.as_ref().is_none_or(|state| state.last)
    }

    pub fn origin(&self, step: &Step) -> Origin {
        let state = self.fold.as_ref().filter(|_| step.folded);
        Origin {
            fold: state.map(|state| state.fold.number),
            inner: state.is_some_and(|state| state.inner || self.chain.is_some())
                || step.altered && self.trial.is_some(),
            ..Origin::new(step.name(), state.map_or(&self.group, |state| &state.owner))
        }
    }

    /// A fold is told by the end of its training window, which a new bar does not move.
    pub(super) fn seed(&self, step: &Step) -> u64 {
        let fold = self.fold.as_ref().filter(|_| step.folded).map(|state| {
            self.frozen()
                .map_or(&state.fold, |own| &own.fold)
                .train_until
        });
        Hash::of(&(step.settings().seed, &self.group, fold)).to_seed()
    }

    /// Works out once what `subject` names. `altered` says that it belongs to a trial.
    pub(super) async fn once(
        &self,
        subject: impl Serialize,
        demand: &Demand,
        altered: bool,
        work: impl Future<Output = TaskResult<Handle>>,
    ) -> TaskResult<Handle> {
        if demand.is_shuffled() {
            return work.await;
        }
        let memo = match (&self.chain, self.trial.as_ref().filter(|_| altered), demand) {
            (Some(chain), ..) => &chain.outputs,
            (_, Some(trial), _) => &trial.outputs,
            (_, None, Demand::Whole) => &self.whole,
            (_, None, _) => &self.state().memos.outputs,
        };
        memo.get(Hash::of(&(subject, &self.group, demand)), work)
            .await
    }

    pub(super) async fn decide_once(
        &self,
        step: &Step,
        work: impl Future<Output = TaskResult<Rc<Decision>>>,
    ) -> TaskResult<Rc<Decision>> {
        let memos = self
            .trial
            .as_deref()
            .filter(|_| step.altered)
            .unwrap_or(&self.state().memos);
        let key = Hash::of(&(step.key, &self.group));
        memos.decisions.get(key, work).await
    }

    /// History means nothing to a window that starts at the first bar.
    pub(super) fn window(&self, history: usize) -> Demand {
        Demand::Window(if self.fold().train_after == Time::MIN {
            0
        } else {
            history
        })
    }

    pub(super) fn cut_for(&self, demand: &Demand) -> Cut {
        match demand {
            Demand::Whole => Cut::period(Time::MIN, Time::MAX, 0),
            Demand::Window(history) => self.fold().window(*history),
            Demand::Test(_) => self.fold().test(0),
        }
    }

    /// A source's rows, with the later ones changed if an audit asks for it.
    pub(super) async fn as_audited(&self, source: &Step, rows: Handle) -> TaskResult<Handle> {
        let Some(future) = self.future else {
            return Ok(rows);
        };
        let change = move |rows: &[Arc<Output>], _: &mut _| {
            let panel = future.apply(rows[0].panel());
            anyhow::ensure!(!panel.frames.is_empty(), crate::learn::TooFewRows);
            Ok(Output::Panel(panel))
        };
        let task = Task::new(self.origin(source), ("audit", future), vec![rows], change);
        self.runtime.tasks.request(task).await
    }

    /// A cut with no rows in it skips whatever needs it.
    pub async fn cut(&self, step: &Step, rows: Handle, cut: Cut) -> TaskResult<Handle> {
        let operation = Hash::of(&("cut", &cut));
        let task = Task::new(self.origin(step), operation, vec![rows], move |rows, _| {
            let panel = cut.apply(rows[0].panel());
            anyhow::ensure!(!panel.frames.is_empty(), crate::learn::TooFewRows);
            Ok(Output::Panel(panel))
        });
        self.runtime.tasks.request(task).await
    }

    /// One panel of several symbols' outputs, without those that were skipped.
    pub async fn unite(&self, step: &Step, outputs: Vec<TaskResult<Handle>>) -> TaskResult<Handle> {
        let outputs = all(outputs
            .into_iter()
            .filter(|output| !matches!(output, Err(Halt::Skipped)))
            .collect())?;
        if outputs.is_empty() {
            return Err(Halt::Skipped);
        }
        let task = Task::new(self.origin(step), "unite", outputs, |panels, _| {
            Ok(Output::Panel(unify(
                panels.iter().map(|panel| panel.panel()),
            )))
        });
        self.runtime.tasks.request(task).await
    }

    /// A small fact about a panel, cached so that the panel need not be read to know it.
    pub async fn fact<T: Serialize + DeserializeOwned>(
        &self,
        step: &Step,
        operation: impl Serialize,
        about: Handle,
        derive: impl Fn(&crate::table::Panel) -> anyhow::Result<T> + Send + Sync + 'static,
    ) -> TaskResult<T> {
        let task = Task::new(
            self.origin(step),
            operation,
            vec![about],
            move |about, _| {
                Ok(Output::Bytes(
                    postcard::to_stdvec(&derive(about[0].panel())?)?.into(),
                ))
            },
        );
        let tasks = &self.runtime.tasks;
        let fact: Arc<Output> = tasks.value(&tasks.request(task.stored()).await?).await?;
        postcard::from_bytes(fact.bytes())
            .map_err(|error| tasks.fail(&self.origin(step), error.into()))
    }
}
