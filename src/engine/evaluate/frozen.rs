//! Keeps what a fold learns for an export, or takes it from an exported model in place of a fit.
//! Where the model has nothing, the symbol is skipped: nothing is ever fitted for it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use futures::FutureExt;
use rayon::prelude::*;

use super::parts::Read;
use super::{Demand, EvalContext, PortInput};
use crate::engine::production::{FrozenFold, GivenRows, Learned, Learnt};
use crate::engine::runtime::Runtime;
use crate::nodes::inner::{Decision, Nested};
use crate::nodes::{Context, Edge, Work};
use crate::spec::Step;
use crate::store::Hash;
use crate::table::{Buffer, Frame, Panel, Shape};
use crate::tasks::{Group, Halt, Handle, Origin, Output, Pending, Role, Task, TaskResult};

/// Where a fold's fits come from.
#[derive(Clone, Default)]
pub enum Learning {
    #[default]
    Fresh,
    Recorded(Rc<RefCell<Learnt>>),
    Frozen {
        from: Rc<FrozenFold>,
        is_short: bool,
    },
}

impl EvalContext<'_> {
    pub fn in_frozen(&self, from: &Rc<FrozenFold>) -> Self {
        let learning = Learning::Frozen {
            from: from.clone(),
            is_short: from.short.is_some(),
        };
        self.in_fold_with(from.short.as_ref().unwrap_or(&from.fold), true, learning)
    }

    pub(super) fn is_short(&self) -> bool {
        matches!(
            self.learning(),
            Some(Learning::Frozen { is_short: true, .. })
        )
    }

    pub(super) fn frozen(&self) -> Option<&FrozenFold> {
        match self.learning()? {
            Learning::Frozen { from, .. } => Some(from),
            _ => None,
        }
    }

    fn stored<'f>(&self, frozen: &'f FrozenFold, step: &Step) -> TaskResult<&'f Learned> {
        let learned = frozen.learnt.get(&step.key);
        learned
            .and_then(|all| all.get(&self.group))
            .ok_or(Halt::Skipped)
    }

    fn record(&self, step: &Step, change: impl FnOnce(&mut Learned)) {
        if let Some(Learning::Recorded(learnt)) = self.learning() {
            let mut learnt = learnt.borrow_mut();
            change(
                (learnt
                    .entry(step.key)
                    .or_default()
                    .entry(self.group.clone()))
                .or_default(),
            );
        }
    }

    /// Fetches a value only if the fold is being recorded.
    async fn record_value(
        &self,
        step: &Step,
        handle: &Handle,
        keep: fn(&mut Learned, &Output),
    ) -> TaskResult<()> {
        if let Some(Learning::Recorded(_)) = self.learning() {
            let value = self.runtime.tasks.value(handle).await?;
            self.record(step, |learned| keep(learned, &value));
        }
        Ok(())
    }

    async fn stored_state(&self, step: &Step, state: &Buffer<u8>) -> TaskResult<Handle> {
        let (key, state) = (("stored", Hash::of_bytes(state)), state.clone());
        let give = move |_: &[Arc<Output>], _: &mut _| Ok(Output::Bytes(state.clone()));
        let task = Task::new(self.origin(step), key, Vec::new(), give);
        self.runtime.tasks.request(task).await
    }

    pub(super) async fn kept_state(
        &self,
        step: &Step,
        fit: Pending<'_, Handle>,
    ) -> TaskResult<Handle> {
        if let Some(frozen) = self.frozen() {
            let state = self.stored(frozen, step)?.state.as_ref();
            return self.stored_state(step, state.ok_or(Halt::Skipped)?).await;
        }
        let state = fit.await?;
        self.record_value(step, &state, keep_state).await?;
        Ok(state)
    }

    pub(super) async fn kept_decision(
        &self,
        step: &Step,
        nested: &dyn Nested,
        decide: Pending<'_, Rc<Decision>>,
    ) -> TaskResult<Rc<Decision>> {
        if let Some(frozen) = self.frozen() {
            let Learned {
                state, requests, ..
            } = self.stored(frozen, step)?;
            return Ok(Rc::new(Decision {
                requests: requests.clone().ok_or(Halt::Skipped)?,
                combine: match state {
                    Some(state) => nested.combination(self.stored_state(step, state).await?),
                    None => None,
                },
                findings: Default::default(),
            }));
        }
        let decision = decide.await?;
        self.record(step, |learned| {
            learned.requests = Some(decision.requests.clone())
        });
        if let Some(job) = &decision.combine {
            self.record_value(step, &job.inputs[0], keep_state).await?;
        }
        Ok(decision)
    }

    /// A model's stored predictions of the rows before the test period.
    pub(super) async fn stored_unseen(
        &self,
        frozen: &FrozenFold,
        model: &Arc<Step>,
    ) -> TaskResult<Handle> {
        let rows = self.stored(frozen, model)?.unseen.as_ref();
        self.restored(model, "unseen", rows.ok_or(Halt::Skipped)?)
            .await
    }

    pub(super) async fn record_unseen(&self, model: &Step, rows: &Handle) -> TaskResult<()> {
        let keep =
            |learned: &mut Learned, rows: &Output| learned.unseen = Some(rows.panel().clone());
        self.record_value(model, rows, keep).await
    }

    /// The `stored` rows of a step from before the test period, on the index that its bars have now.
    /// `name` tells them from the step's other stored rows.
    pub async fn restored(
        &self,
        step: &Arc<Step>,
        name: &str,
        stored: &Panel,
    ) -> TaskResult<Handle> {
        let (origin, until, stored) = (self.origin(step), self.fold().train_until, stored.clone());
        let key = Hash::of(&("restored", name, step.key, &origin.group, until));
        let bars = vec![self.output(step.spine(), &Demand::Whole).await?];
        let task = Task::new(origin, key, bars, move |bars, _| {
            let restore = |frame: &Frame| {
                let index = &bars[0].panel().get(&frame.symbol)?.index;
                let rows = (0..).zip(frame.index.matches(index));
                let rows = rows.filter_map(|(own, bar)| Some((own, bar?)));
                let (own, bars): (Vec<usize>, Vec<usize>) =
                    rows.filter(|&(_, bar)| index.known[bar] <= until).unzip();
                let columns = frame.take(&own).columns.to_vec();
                (!own.is_empty()).then(|| Frame::new(&frame.symbol, index.take(&bars), columns))
            };
            let frames = stored.frames.par_iter().filter_map(restore).collect();
            Ok(Output::Panel(Panel { frames }))
        });
        self.runtime.tasks.request(task).await
    }

    /// The models on the same bars that make a step's predictions in this fold, each with the window of
    /// the features that it reads.
    pub fn features_behind<'s>(
        &'s self,
        step: &'s Arc<Step>,
    ) -> Pending<'s, Vec<(String, Handle)>> {
        async move {
            let members = match step.work() {
                Work::Fitted(_) if step.output == Edge::Predictions => {
                    let port = &PortInput::all_of(step)[0];
                    let rows = self.port_input(port, &self.window(0)).await?;
                    return Ok(vec![(step.name().to_owned(), rows)]);
                }
                Work::Nested(nested) => {
                    let decision = self.decision(step, nested).await?;
                    let members = decision.requests.iter().map(|own| self.member(step, own));
                    members.collect::<TaskResult<Vec<_>>>()?
                }
                _ => step.upstream().cloned().collect(),
            };
            let is_fitted = |own: &&Arc<Step>| {
                own.folded && own.output != Edge::Labels && own.spine().key == step.spine().key
            };
            let mut all = Vec::new();
            for member in members.iter().filter(is_fitted) {
                all.extend(self.features_behind(member).await?);
            }
            Ok(all)
        }
        .boxed_local()
    }
}

impl GivenRows {
    /// They stand in for the source's files.
    pub(super) async fn read(&self, runtime: &Runtime, step: &Step) -> TaskResult<Read> {
        let mut panels = Vec::new();
        for (name, rows) in ["the model", "the recent rows"]
            .into_iter()
            .zip(self.rows.clone())
        {
            let give = move |_: &[Arc<Output>], context: &mut Context| {
                context.findings.shape = Some(Box::new(Shape::of(&rows.frames)));
                Ok(Output::Panel(rows.clone()))
            };
            let (origin, role) = (Origin::new(step.name(), &Group::All), Role::Read);
            let task = Task::new(origin, (name, step.key), Vec::new(), give);
            let read = runtime.tasks.request(Task { role, ..task }).await?;
            panels.push((Arc::from([name.to_owned()]), read));
        }
        let frames = || self.rows.iter().flat_map(|panel| &panel.frames);
        let texts = frames()
            .flat_map(Frame::shown)
            .filter(|own| own.is_category());
        let texts = BTreeSet::from_iter(texts.map(|own| own.name.clone()));
        let symbols = BTreeSet::from_iter(frames().map(|own| own.symbol.clone()));
        Ok(Read {
            panels,
            chosen: Some(symbols.into_iter().collect()),
            lacks_some: self.is_narrowed,
            texts: texts.into_iter().collect(),
        })
    }
}

fn keep_state(learned: &mut Learned, state: &Output) {
    learned.state = Some(state.bytes().to_vec().into());
}
