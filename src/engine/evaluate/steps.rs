//! The tasks of transforms and fits, and the rows that each is handed.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::{join, join_all};

use super::sources::assemble;
use super::{Demand, EvalContext, PortInput, catalog};
use crate::engine::splits::{Cut, align_labels};
use crate::nodes::{Edge, Inputs, Reads, Work};
use crate::spec::Step;
use crate::store::Hash;
use crate::table::{self, Frame, Panel, Time};
use crate::tasks::{
    Group, Halt, Handle, Output, Pending, Role, Task, TaskResult, all, concurrently,
};

/// Turns the panels of `ports` into a node's inputs. Deferred columns stay so only if it `streams`.
pub fn wire(
    ports: &[PortInput],
    streams: bool,
) -> impl Fn(&[Arc<Output>]) -> Inputs + Send + Sync + use<> {
    let ports = Vec::from_iter(
        ports
            .iter()
            .map(|port| (port.name, port.reads, port.same_source)),
    );
    move |panels| {
        let add = |inputs: Inputs, (&(port, reads, same_source), panel): (_, &Arc<Output>)| {
            let inputs = if same_source {
                inputs
            } else {
                inputs.with_other_source(port)
            };
            let shown = |frame: &Frame| {
                let mut frame = frame.clone();
                if frame.shown().count() < frame.columns.len() {
                    (frame.columns).retain(|column| column.role != table::Role::Internal);
                }
                frame
            };
            let panel = match reads {
                Reads::Features => Panel {
                    frames: panel.panel().frames.iter().map(shown).collect(),
                },
                Reads::Labels => align_labels(panel.panel(), panels[0].panel()),
                _ => panel.panel().clone(),
            };
            inputs.with(port, if streams { panel } else { panel.kept() })
        };
        ports.iter().zip(panels).fold(Inputs::default(), add)
    }
}

impl EvalContext<'_> {
    pub fn output<'s>(&'s self, step: &'s Arc<Step>, demand: &'s Demand) -> Pending<'s, Handle> {
        let work = async move {
            let output = match &self.chain {
                Some(chain) => self.in_chain(chain, step).await,
                None => self.evaluate(step, demand).await,
            };
            if output.as_ref().is_err_and(|halt| *halt == Halt::Deferred) {
                self.runtime
                    .deferred
                    .borrow_mut()
                    .insert(step.name().to_owned());
            }
            output
        };
        self.once(step.key, demand, step.altered, work)
            .boxed_local()
    }

    async fn evaluate(&self, step: &Arc<Step>, demand: &Demand) -> TaskResult<Handle> {
        let from = async |wider: Demand| {
            self.cut(step, self.output(step, &wider).await?, self.cut_for(demand))
                .await
        };
        // Features are needed for the whole window anyway; predictions only for the test rows.
        let predicts_directly = match step.work() {
            Work::Fitted(_) => step.output == Edge::Predictions,
            _ => step.is_vote(),
        };
        let output = match (step.work(), demand, &self.group) {
            _ if !step.folded && self.needs_last_rows(step, demand) => {
                self.last_rows(step, demand).boxed_local().await
            }
            (_, Demand::Window(_) | Demand::Test(_), _) if !step.folded => {
                from(Demand::Whole).boxed_local().await
            }
            (_, Demand::Whole, Group::All) if self.runtime.memory.borrow().defers(step) => {
                self.defer(step).boxed_local().await
            }
            (_, Demand::Whole, Group::All) if !step.crosses_symbols && self.holds(step) => {
                self.for_each_symbol(step).boxed_local().await
            }
            (_, Demand::Whole, Group::One(symbol)) if step.traits.across_symbols => {
                self.own_rows(step, symbol).boxed_local().await
            }
            (Work::Source(_), _, Group::One(symbol)) => {
                let rows = assemble(self.runtime, step, symbol, self.future)
                    .boxed_local()
                    .await?;
                self.as_audited(step, rows).boxed_local().await
            }
            (Work::Nested(nested), ..) => self.nested(step, nested, demand).boxed_local().await,
            (_, Demand::Test(_), _) if !predicts_directly => {
                return from(self.window(0)).boxed_local().await;
            }
            _ => self.apply(step, demand).boxed_local().await,
        };
        self.sided(step, output?).boxed_local().await
    }

    fn holds(&self, step: &Step) -> bool {
        self.runtime.memory.borrow().holds(step)
    }

    async fn for_each_symbol(&self, step: &Arc<Step>) -> TaskResult<Handle> {
        let catalog = catalog(self.runtime, step.source()).await?;
        // Features that are too large to hold are freed again after each symbol.
        let holds_all = Step::ancestry([step], |_| true)
            .iter()
            .all(|own| self.holds(own));
        let one = async |symbol: &Arc<str>| {
            let at = match holds_all {
                true => self.for_group(Group::One(symbol.clone())),
                false => self.afresh(Group::One(symbol.clone())),
            };
            at.output(step, &Demand::Whole).await
        };
        self.unite(
            step,
            concurrently(self.runtime.width(), catalog.symbols().map(one)).await,
        )
        .await
    }

    pub(super) async fn apply(&self, step: &Arc<Step>, demand: &Demand) -> TaskResult<Handle> {
        if step.traits.runs_command && !self.runtime.options.allow_commands {
            return Err(self.runtime.tasks.fail(
                &self.origin(step),
                anyhow::anyhow!("it needs `--allow-commands`"),
            ));
        }
        let fitted = matches!(step.work(), Work::Fitted(_));
        let mut ports = PortInput::all_of(step);
        ports.retain(|port| !(fitted && port.reads == Reads::Labels));
        let rows = join_all(
            ports
                .iter()
                .map(|port| self.rows_to_apply(step, port, demand)),
        );
        let (rows, state) = join(rows, async {
            if fitted {
                Some(self.state_of(step).await)
            } else {
                None
            }
        })
        .await;
        let inputs = all(rows.into_iter().chain(state).collect())?;

        // The rows that only served the look-back are dropped again.
        let trim = match demand {
            _ if step.traits.lookback == 0 => None,
            Demand::Window(_) if self.fold().train_after == Time::MIN => None,
            Demand::Whole => None,
            _ => Some(Cut {
                until: Time::MAX,
                ..self.cut_for(demand)
            }),
        };

        let operation = Hash::of(&("apply", step.declared.key, &trim, port_names(&ports)));
        let (node, wire) = (
            step.declared.node.clone(),
            wire(&ports, step.traits.streams),
        );
        let task = Task::new(
            self.origin(step),
            operation,
            inputs,
            move |inputs, context| {
                let panel = match node.work() {
                    Work::Fitted(fitted) => fitted.apply_bytes(
                        inputs[inputs.len() - 1].bytes(),
                        &wire(inputs),
                        context,
                    )?,
                    Work::Transform(transform) => transform.apply(&wire(inputs), context)?,
                    _ => unreachable!("other work is evaluated elsewhere"),
                };

                Ok(Output::Panel(
                    trim.as_ref()
                        .map(|trim| trim.apply(&panel))
                        .unwrap_or(panel),
                ))
            },
        );
        let task = Task {
            role: Role::Work,
            stored: !step.traits.cheap,
            ..task
        };
        self.run(step, demand.suit(task)).await
    }

    pub(super) async fn rows_to_apply(
        &self,
        step: &Arc<Step>,
        port: &PortInput,
        demand: &Demand,
    ) -> TaskResult<Handle> {
        let lookback = step.traits.lookback;
        let (at, _) = self.counterpart(step, port.first()).await?;
        match (port.reads, demand) {
            (Reads::Labels, _) if self.chain.is_none() => {
                at.labels_cut(port.first(), self.fold().training_labels())
                    .await
            }
            (_, &Demand::Window(history)) => at.input_for_window(step, port, history).await,
            (Reads::Features, Demand::Test(shuffle)) => {
                let rows = async {
                    let window = at.port_input(port, &self.window(lookback)).await?;
                    self.cut(step, window, self.fold().test(lookback)).await
                };
                if let Some(shuffle) = shuffle {
                    return self.shuffled(step, port, rows, shuffle.clone()).await;
                }
                let rows = rows.await?;
                self.watch_drift(step, port, &rows).await?;
                Ok(rows)
            }
            _ => at.port_input(port, demand).await,
        }
    }

    /// The state that a fitted step learns from this fold's training rows.
    pub(super) async fn state_of(&self, step: &Arc<Step>) -> TaskResult<Handle> {
        let fit = async {
            let ports = PortInput::all_of(step);
            let inputs =
                all(join_all(ports.iter().map(|port| self.rows_to_fit(step, port))).await)?;
            let operation = ("fit", step.declared.key, port_names(&ports));
            let (node, wire) = (
                step.declared.node.clone(),
                wire(&ports, step.traits.streams),
            );
            let task = Task::new(
                self.origin(step),
                operation,
                inputs,
                move |inputs, context| match node.work() {
                    Work::Fitted(fitted) => Ok(Output::Bytes(
                        fitted.fit_bytes(&wire(inputs), context)?.into(),
                    )),
                    _ => unreachable!("only a fitted step has a state"),
                },
            );
            self.run(
                step,
                Task {
                    role: Role::Fit,
                    ..task.stored()
                },
            )
            .await
        };
        self.once(
            ("state", step.key),
            &self.window(0),
            step.altered,
            self.kept_state(step, fit.boxed_local()),
        )
        .await
    }

    pub(super) async fn rows_to_fit(
        &self,
        step: &Arc<Step>,
        port: &PortInput,
    ) -> TaskResult<Handle> {
        if port.reads == Reads::Labels {
            let (at, _) = self.counterpart(step, port.first()).await?;
            return at
                .labels_cut(port.first(), self.fold().training_labels())
                .await;
        }
        let (lookback, altered) = (
            step.traits.lookback,
            port.steps.iter().any(|step| step.altered),
        );
        let window = self.window(lookback);
        let training = async {
            self.cut(
                step,
                self.port_input(port, &window).await?,
                self.fold().training(lookback),
            )
            .await
        };
        self.once(("training", port.key()), &window, altered, training)
            .await
    }

    /// Runs a task of the step's own, with its seed, and notes what it says.
    pub async fn run(&self, step: &Arc<Step>, task: Task) -> TaskResult<Handle> {
        let origin = task.origin.clone();
        let seed = if step.traits.seeded {
            self.seed(step)
        } else {
            0
        };
        let task = self
            .runtime
            .memory
            .borrow()
            .unless_refused(step, Task { seed, ..task });
        let handle = super::sparse::attempt(self.runtime, step, task).await?;
        self.runtime
            .observe(step, &origin, self.is_last(), &handle)
            .await?;
        handle.unless_skipped()
    }
}

/// What a key holds of the ports, beside their content.
pub fn port_names(ports: &[PortInput]) -> Vec<(&'static str, bool)> {
    ports
        .iter()
        .map(|port| (port.name, port.same_source))
        .collect()
}
