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
use crate::nodes::inner::{Borrowed, Decision, InnerEvaluator, InnerSplit, Job, Nested, Request};
use crate::nodes::{Edge, Reads, Targets, Work};
use crate::spec::Step;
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
            let demand = match (demand, &request.shuffle) {
                (Demand::Test(_), Some(shuffle)) => Demand::Test(Some(shuffle.clone())),
                _ => demand.clone(),
            };
            let output = self.output(&member, &demand).await?;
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
                self.run(step, task_of(self.origin(step), job, outputs))
                    .await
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
            let detailed = self
                .runtime
                .wants_details(step, &origin.group, self.is_last());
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
        self.decide_once(step, decide).await
    }

    pub(super) fn member(&self, step: &Step, request: &Request) -> TaskResult<Arc<Step>> {
        let member = &step.inputs[0].steps[request.member];
        if request.overrides.is_empty() {
            return Ok(member.clone());
        }
        let invalid = |error: crate::spec::SpecError| {
            Halt::from(Failure::new(self.origin(step).name(), error.message()))
        };
        step.blueprint
            .step_with(member.name(), &request.overrides)
            .map_err(invalid)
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
        self.step
            .blueprint
            .step_with(self.template().name(), &[(path.to_owned(), value)])
            .is_ok()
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
            match self.label_step() {
                // They must follow the very calls that the inner folds made.
                labels if labels.folded => {
                    let rows = self.out_of_fold(labels, split).await?;
                    self.at.cut(labels, rows, cut).await
                }
                labels => self.at.labels_cut(labels, cut).await,
            }
        }
        .boxed_local()
    }

    fn borrow(&self, split: InnerSplit) -> Pending<'_, Borrowed> {
        async move {
            let tuning = &self.step.tuning;
            let mut parameters = tuning
                .backtest
                .as_ref()
                .map(|backtest| backtest.parameters.clone())
                .unwrap_or_default();
            let mut inputs = Vec::new();
            for (port, step) in &tuning.borrowed {
                let rows = match step {
                    None => None,
                    Some(step) if port.reads == Reads::Predictions => {
                        Some(self.out_of_fold(step, split).await?)
                    }
                    Some(bars) => {
                        let (at, _) = self.at.counterpart(self.step, bars).await?;
                        let fold = self.at.fold();
                        let window = Cut::period(fold.train_after, fold.train_until, 0);
                        Some(
                            at.cut(bars, at.output(bars, &Demand::Whole).await?, window)
                                .await?,
                        )
                    }
                };
                inputs.push((port.name, rows));
                // The names of nodes stay out of keys.
                if !port.nodes.is_empty() {
                    parameters[port.name] = port.name.into();
                }
            }
            let is_other = |step: &Arc<Step>| step.source().key != self.step.source().key;
            let others = tuning
                .borrowed
                .iter()
                .filter(|(_, step)| step.as_ref().is_some_and(is_other));
            Ok(Borrowed {
                parameters,
                inputs,
                from_other_sources: others.map(|(port, _)| port.name).collect(),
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
