//! Serves the requests of tuners, stacks and importance within one fold.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::anyhow;
use futures::FutureExt;
use futures::future::join_all;
use indexmap::IndexSet;
use serde_json::Value;

use super::{Demand, EvalContext, PortInput};
use crate::engine::splits::Cut;
use crate::nodes::inner::{
    Borrowed, Decision, InnerEvaluator, InnerSplit, Job, Nested, Request, Shuffle,
};
use crate::nodes::{Edge, Reads, Targets, Work};
use crate::spec::{SpecError, Step};
use crate::store::Hash;
use crate::table::Failure;
use crate::tasks::{
    Halt, Handle, Memo, Origin, Pending, Role, Task, TaskResult, all, concurrently,
};

impl EvalContext<'_> {
    pub(super) async fn nested(
        &self,
        step: &Arc<Step>,
        nested: &dyn Nested,
        demand: &Demand,
    ) -> TaskResult<Handle> {
        let decision = self.decision(step, nested).await?;
        let evaluate = async |request: &Request| {
            let member = self.member(step, request)?;
            let output = self.output(&member, demand).await?;
            let Origin {
                group, fold, inner, ..
            } = self.origin(step);
            if step.declared.is_tuner() && !inner {
                let steps = Step::ancestry([&member], |_| true).into_iter();
                let mut collector = self.runtime.collector.borrow_mut();
                let winners = &mut collector.of_mut(step).winners;
                winners.insert(
                    (group, fold.unwrap_or(0)),
                    steps.map(|own| own.key).collect(),
                );
            }
            // A tuner stands for its winner, so it tells what the winner's fit said.
            if decision.combine.is_none() && matches!(member.work(), Work::Fitted(_)) {
                let state = self.state_of(&member).await?;
                self.runtime
                    .observe(step, &self.origin(step), self.is_last(), &state)
                    .await?;
            }
            Ok(output)
        };
        let mut outputs =
            all(concurrently(self.runtime.width(), decision.requests.iter().map(evaluate)).await)?;
        match &decision.combine {
            Some(job) => {
                let task = task_of(self.origin(step), job, outputs);
                self.run(step, demand.suit(task)).await
            }
            None => outputs.pop().ok_or(Halt::Skipped),
        }
    }

    /// A search is replayed on every run. Its trials are cached, so that costs little, and a
    /// longer search reuses a shorter one.
    pub(super) async fn decision(
        &self,
        step: &Arc<Step>,
        nested: &dyn Nested,
    ) -> TaskResult<Rc<Decision>> {
        let decide = async {
            let mut decision = nested
                .decide(&FoldEvaluator {
                    at: self,
                    step,
                    inner: Memo::default(),
                })
                .await?;
            let findings = std::mem::take(&mut decision.findings);
            let origin = self.origin(step);
            let (runtime, last) = (self.runtime, self.is_last());
            // A decision is not cached, so its figures cannot be fetched later.
            let detailed = runtime.wants_details(step, &origin.group, last)
                || runtime.draws(&origin.group, last);
            if let ([winner], true) = (&decision.requests[..], step.tuning.chooses_settings()) {
                let place = (step.key, self.group.clone(), self.fold().train_until);
                let settings = self.backtest_of(step, winner)?;
                self.runtime.chosen.borrow_mut().insert(place, settings);
            }
            let mut collector = self.runtime.collector.borrow_mut();
            if !origin.inner && collector.is_new(step, Hash::of(&(&origin.group, origin.fold))) {
                let found = collector.of_mut(step);
                found.notes.add(&origin.group, &findings.notes);
                found.measure(&origin, &findings.scores.overall, &findings.diagnostics);
                if detailed {
                    found
                        .details
                        .entry((origin.group, origin.fold))
                        .or_default()
                        .push(findings.details);
                }
            }
            Ok(Rc::new(decision))
        };
        let decide = self.kept_decision(step, nested, decide.boxed_local());
        self.decide_once(step, decide).await
    }

    pub(super) fn member(&self, step: &Step, request: &Request) -> TaskResult<Arc<Step>> {
        let member = &step.inputs[0].steps[request.member];
        let trial = step.trial_of(member, &request.overrides);
        trial.map_err(|error| self.invalid(step, &error))
    }

    /// The parameters of the backtest that a tuner borrows, under a request's overrides. The names of
    /// nodes stay out of them, since they enter keys.
    fn backtest_of(&self, tuner: &Step, request: &Request) -> TaskResult<Value> {
        let Some(stated) = &tuner.tuning.backtest else {
            return Ok(Value::Null);
        };
        let backtest = tuner
            .blueprint
            .declared_with(&stated.name, &request.overrides);
        let backtest = backtest.map_err(|error| self.invalid(tuner, &error))?;
        let mut parameters = backtest.parameters.clone();
        for port in backtest.ports.iter().filter(|port| !port.nodes.is_empty()) {
            parameters[port.name] = port.name.into();
        }
        Ok(parameters)
    }

    fn invalid(&self, step: &Step, error: &SpecError) -> Halt {
        Failure::new(self.origin(step).name(), error.message()).into()
    }

    fn features_of<'s>(&'s self, step: &'s Arc<Step>) -> Pending<'s, Vec<String>> {
        async move {
            let members = match step.work() {
                Work::Fitted(_) => {
                    let rows = self
                        .port_input(
                            &PortInput::all_of(step)[0],
                            &self.window(step.traits.lookback),
                        )
                        .await?;
                    return self
                        .fact(step, "names", rows, |rows| {
                            Ok(rows.names().into_iter().map(String::from).collect())
                        })
                        .await;
                }
                Work::Nested(nested) => {
                    let decision = self.decision(step, nested).await?;
                    all(decision
                        .requests
                        .iter()
                        .map(|request| self.member(step, request))
                        .collect())?
                }
                _ => step
                    .upstream()
                    .filter(|input| input.output == Edge::Predictions)
                    .cloned()
                    .collect(),
            };
            let names = all(join_all(members.iter().map(|member| self.features_of(member))).await)?;
            Ok(IndexSet::<String>::from_iter(names.concat())
                .into_iter()
                .collect())
        }
        .boxed_local()
    }
}

fn task_of(origin: Origin, job: &Job, more: Vec<Handle>) -> Task {
    let inputs = job.inputs.iter().cloned().chain(more).collect();
    let run = job.run.clone();
    let task = Task::new(
        origin,
        ("job", job.settings.to_string()),
        inputs,
        move |inputs, context| run(inputs, context),
    );
    Task {
        role: if job.is_fit { Role::Fit } else { Role::Work },
        ..task.stored()
    }
}

struct FoldEvaluator<'a> {
    at: &'a EvalContext<'a>,
    step: &'a Arc<Step>,
    /// The contexts of each inner split, which hold what trials have in common.
    inner: Memo<Rc<Vec<EvalContext<'a>>>>,
}

impl<'a> FoldEvaluator<'a> {
    fn template(&self) -> &Arc<Step> {
        &self.step.inputs[0].steps[0]
    }

    fn label_step(&self) -> &Arc<Step> {
        self.step
            .labels()
            .expect("a nested node declares its labels")
    }

    async fn inner_contexts(&self, split: InnerSplit) -> TaskResult<Rc<Vec<EvalContext<'a>>>> {
        let divide = async { Ok(Rc::new(self.at.inner_folds(self.step, split).await?)) };
        self.inner.get(Hash::of(&split), divide).await
    }

    async fn out_of_fold(&self, member: &Arc<Step>, split: InnerSplit) -> TaskResult<Handle> {
        let inner = self.inner_contexts(split).await?;
        self.at.out_of_fold(self.step, member, &inner).await
    }
}

impl InnerEvaluator for FoldEvaluator<'_> {
    fn seed(&self) -> u64 {
        self.at.seed(self.step)
    }

    fn pooled(&self) -> bool {
        self.step.is_pooled()
    }

    fn targets(&self) -> Option<Targets> {
        self.step.targets()
    }

    fn width(&self) -> usize {
        self.at.runtime.at_once(Some(self.at.fold()))
    }

    fn accepts(&self, path: &str, value: Value) -> bool {
        let request = Request {
            overrides: vec![(path.to_owned(), value)],
            ..Request::default()
        };
        let suits = |trial: Arc<Step>| {
            let steps = Step::ancestry([&trial], |step| step.altered);
            let is_own = |step: &Step| step.blueprint.concerns(path, &step.declared);
            let takes =
                |step: &Step| step.declared.node.takes_fractions() && !step.splits_a_count();
            (steps.iter()).all(|step| !is_own(step) || takes(step))
        };
        self.at.member(self.step, &request).is_ok_and(suits) && self.settings(&request).is_ok()
    }

    fn position(&self, node: &str) -> Option<usize> {
        Step::ancestry([self.template()], |_| true)
            .iter()
            .position(|step| step.name() == node)
    }

    fn validate(&self, request: Request, split: InnerSplit) -> Pending<'_, Handle> {
        async move {
            self.out_of_fold(&self.at.member(self.step, &request)?, split)
                .await
        }
        .boxed_local()
    }

    fn validation_labels(&self, split: InnerSplit) -> Pending<'_, Handle> {
        async move {
            let after = self.inner_contexts(split).await?[0].fold().train_until;
            let cut = Cut {
                after,
                ..self.at.fold().training_labels()
            };
            match self.step.labels() {
                None => {
                    let rows = self.at.output(self.step.spine(), &Demand::Whole).await?;
                    self.at
                        .cut(self.step, rows, Cut::period(after, cut.until, 0))
                        .await
                }
                // They must follow the very calls that the inner folds made.
                Some(labels) if labels.folded => {
                    let rows = self.out_of_fold(labels, split).await?;
                    self.at.cut(labels, rows, cut).await
                }
                Some(labels) => self.at.labels_cut(labels, cut).await,
            }
        }
        .boxed_local()
    }

    fn settings(&self, request: &Request) -> TaskResult<Value> {
        self.at.backtest_of(self.step, request)
    }

    fn borrow(&self, split: InnerSplit) -> Pending<'_, Borrowed> {
        async move {
            let (mut inputs, mut from_other_sources) = (Vec::new(), Vec::new());
            for input in &self.step.tuning.borrowed {
                let Some(port) = PortInput::of_input(self.step, input).next() else {
                    inputs.push((input.port, None));
                    continue;
                };
                let (at, _) = self.at.counterpart(self.step, port.first()).await?;
                let fold = self.at.fold();
                let rows = if port.reads == Reads::Predictions {
                    self.out_of_fold(port.first(), split).await?
                } else {
                    // A formula warms up on the rows before the window, and a rate may date from them.
                    let history = if port.reads == Reads::Bars {
                        0
                    } else {
                        usize::MAX
                    };
                    let window = Cut::period(fold.train_after, fold.train_until, history);
                    let rows = at.port_input(&port, &Demand::Whole).await?;
                    at.cut(port.first(), rows, window).await?
                };
                inputs.push((port.name, Some(rows)));
                from_other_sources.extend((!port.same_source).then_some(port.name));
            }
            Ok(Borrowed {
                inputs,
                from_other_sources,
            })
        }
        .boxed_local()
    }

    fn outcomes(&self) -> Pending<'_, Handle> {
        async move {
            if self.step.output != Edge::Findings {
                return Err(self.fail(anyhow!("it may not see test labels")));
            }
            let labels = self.at.labels(self.label_step()).await?;
            self.at.cut(self.step, labels, self.at.fold().test(0)).await
        }
        .boxed_local()
    }

    fn features(&self) -> Pending<'_, Vec<String>> {
        self.at.features_of(self.template())
    }

    fn explanation(&self) -> Pending<'_, Job> {
        self.at
            .explanation(self.step, self.template())
            .boxed_local()
    }

    fn after_shuffles(&self, shuffles: Vec<Shuffle>, job: Job) -> Pending<'_, Handle> {
        async move {
            let mut predictions = Vec::new();
            for shuffle in [None].into_iter().chain(shuffles.into_iter().map(Some)) {
                let demand = Demand::Test(shuffle);
                predictions.push(self.at.output(self.template(), &demand).await?);
            }
            let task = task_of(self.at.origin(self.step), &job, predictions);
            self.at.run(self.step, task.transient()).await
        }
        .boxed_local()
    }

    fn compute(&self, job: Job) -> Pending<'_, Handle> {
        async move {
            let origin = self.at.origin(self.step);
            // Only a fit speaks for the node; a trial's score is the node's to report.
            let origin = Origin {
                inner: origin.inner || !job.is_fit,
                ..origin
            };
            self.at
                .run(self.step, task_of(origin, &job, Vec::new()))
                .await
        }
        .boxed_local()
    }

    fn fail(&self, error: anyhow::Error) -> Halt {
        self.at
            .runtime
            .tasks
            .fail(&self.at.origin(self.step), error)
    }
}
