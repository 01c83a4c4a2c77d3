//! What one port hands a node as one panel: a step's output, or several joined.

use std::sync::Arc;

use futures::future::join_all;

use super::{Demand, EvalContext, catalog};
use crate::engine::splits::{Joined, join, qualified, warn_of_late_joins};
use crate::nodes::{Edge, Reads};
use crate::spec::{Input, Step, StepKey};
use crate::store::Hash;
use crate::table::{Frame, Panel};
use crate::tasks::{Group, Halt, Handle, Output, Pending, Task, TaskResult, all};

#[derive(Clone)]
pub struct PortInput {
    pub name: &'static str,
    pub reads: Reads,
    /// It stems from the source of the node's own rows.
    pub same_source: bool,
    pub steps: Vec<Arc<Step>>,
    /// The step in whose folds it is tested, if not in its own.
    host: Option<Arc<Step>>,
}

impl PortInput {
    pub fn of(step: &Arc<Step>) -> Self {
        Self {
            name: "input",
            reads: match step.output {
                Edge::Predictions => Reads::Predictions,
                _ => Reads::Features,
            },
            same_source: true,
            steps: vec![step.clone()],
            host: None,
        }
    }

    /// A step as `host` reads it: in the folds of `host`, and for its symbols.
    pub fn hosted(step: &Arc<Step>, host: &Arc<Step>) -> Self {
        let has_same_folds = step.folded && step.spine().key == host.spine().key;
        Self {
            host: (!has_same_folds).then(|| host.clone()),
            ..Self::of(step)
        }
    }

    pub fn host(&self) -> &Arc<Step> {
        self.host.as_ref().unwrap_or(self.first())
    }

    /// The port inputs of a step, `input` first.
    pub fn all_of(step: &Arc<Step>) -> Vec<PortInput> {
        let ports = step
            .inputs
            .iter()
            .flat_map(|input| Self::of_input(step, input));
        ports.collect()
    }

    /// One for a list of features, and else one for each step.
    pub fn of_input(reader: &Arc<Step>, input: &Input) -> impl Iterator<Item = PortInput> {
        let together = match input.reads {
            Reads::Features => input.steps.len().max(1),
            _ => 1,
        };
        input.steps.chunks(together).map(|steps| PortInput {
            name: input.port,
            reads: input.reads,
            same_source: steps[0].source().key == reader.source().key,
            steps: steps.to_vec(),
            host: None,
        })
    }

    pub fn first(&self) -> &Arc<Step> {
        &self.steps[0]
    }

    /// What an exported model knows it by.
    pub fn names(&self) -> String {
        Vec::from_iter(self.steps.iter().map(|step| step.name())).join("=")
    }

    pub fn is_folded(&self) -> bool {
        self.steps.iter().any(|step| step.folded)
    }

    /// Whether only its test rows are read outside a fold.
    pub fn has_test_rows(&self) -> bool {
        self.is_folded() || self.host.is_some()
    }

    /// Whether it is one step's output as it is.
    fn is_plain(&self) -> bool {
        self.steps.len() == 1 && !self.qualifies(self.first())
    }

    /// Whether the step's columns get its name before theirs.
    fn qualifies(&self, step: &Step) -> bool {
        self.reads == Reads::Features && step.output == Edge::Predictions
    }

    /// What it hands a node, from a panel for each of its steps, with no tasks.
    pub fn joined(
        &self,
        panels: &[&Panel],
        serves_all: impl Fn(&Arc<Step>) -> bool,
    ) -> anyhow::Result<Panel> {
        let named = |(step, &panel): (&Arc<Step>, &&Panel)| match self.qualifies(step) {
            true => qualified(panel, step.name()),
            false => panel.clone(),
        };
        let mut others = Vec::from_iter(self.steps.iter().zip(panels).map(named));
        let first = others.remove(0);
        let how = |step| Joined::new(self.first(), step, serves_all(step));
        let hows = Vec::from_iter(self.steps[1..].iter().map(how));
        match hows.is_empty() {
            true => Ok(first),
            false => join(&first, &Vec::from_iter(hows.iter().zip(&others))),
        }
    }

    pub fn key(&self) -> StepKey {
        let own = match self.is_plain() {
            true => self.first().key,
            false => StepKey::of(&Vec::from_iter(
                self.steps.iter().map(|step| (step.key, step.name())),
            )),
        };
        match &self.host {
            Some(host) => StepKey::of(&(own, host.spine().key, host.settings())),
            None => own,
        }
    }
}

impl EvalContext<'_> {
    /// A port's rows in the fold's test period.
    pub async fn test_rows(&self, port: &PortInput) -> TaskResult<Handle> {
        let (at, _) = self.counterpart(port.host(), port.first()).await?;
        at.port_input(port, &Demand::Test(None)).await
    }

    pub async fn port_input(&self, port: &PortInput, demand: &Demand) -> TaskResult<Handle> {
        if port.is_plain() {
            return self.read(port, port.first(), demand).await;
        }
        let joined_on = match demand {
            _ if !port.is_folded() && !self.is_short() => Demand::Whole,
            Demand::Test(_) => self.window(0),
            _ => demand.clone(),
        };
        let altered = port.steps.iter().any(|step| step.altered);
        let joined = self
            .once(port.key(), &joined_on, altered, self.join(port, &joined_on))
            .await?;
        if joined_on == *demand {
            return Ok(joined);
        }
        self.once(
            port.key(),
            demand,
            altered,
            self.cut(port.first(), joined, self.cut_for(demand)),
        )
        .await
    }

    /// A step's output, in which no prediction comes from a fit that learnt from its row.
    pub(super) fn without_hindsight<'s>(
        &'s self,
        step: &'s Arc<Step>,
        demand: &'s Demand,
    ) -> Pending<'s, Handle> {
        match demand {
            Demand::Window(_) if step.is_learner() => self.unseen(step),
            _ => self.output(step, demand),
        }
    }

    /// One of a port's steps. As features, its rows are those of its spine, even where it has only
    /// test rows, so that what is joined to it keeps its history.
    async fn read(
        &self,
        port: &PortInput,
        step: &Arc<Step>,
        demand: &Demand,
    ) -> TaskResult<Handle> {
        let rows = self.without_hindsight(step, demand).await?;
        let is_partial = step.folded && port.reads == Reads::Features && self.chain.is_some();
        if !port.qualifies(step) && !is_partial {
            return Ok(rows);
        }
        let name = port.qualifies(step).then(|| step.name().to_owned());
        let inputs = vec![rows, self.output(step.spine(), demand).await?];
        let operation = Hash::of(&("as features", &name));
        let task = Task::new(self.origin(step), operation, inputs, move |rows, _| {
            let spread = rows[0].panel().on_rows_of(rows[1].panel());
            Ok(Output::Panel(match &name {
                Some(name) => qualified(&spread, name),
                None => spread,
            }))
        });
        self.runtime.tasks.request(task).await
    }

    /// The context of the symbols in `step` that go with this one's, and whether its only symbol serves all.
    pub async fn counterpart(
        &self,
        reader: &Arc<Step>,
        step: &Arc<Step>,
    ) -> TaskResult<(Self, bool)> {
        if reader.source().key == step.source().key {
            return Ok((self.clone(), false));
        }
        let own = catalog(self.runtime, reader.source()).await?;
        let other = catalog(self.runtime, step.source()).await?;
        // The last stock that is left of several is no index.
        let serves_all = |symbol: &&Arc<str>| {
            other.symbols().len() == 1 && !(other.is_narrowed && own.pieces.contains_key(*symbol))
        };
        let only = other.symbols().next().filter(serves_all);
        Ok(match only {
            Some(symbol) if self.group != Group::All => {
                (self.for_group(Group::One(symbol.clone())), true)
            }
            _ => (self.clone(), only.is_some()),
        })
    }

    async fn join(&self, port: &PortInput, demand: &Demand) -> TaskResult<Handle> {
        let first = port.first();
        if port.steps.len() == 1 {
            return self.read(port, first, demand).await;
        }
        let fetch = async |step: &Arc<Step>| {
            let (at, broadcast) = self.counterpart(first, step).await?;
            let how = Joined::new(first, step, broadcast);
            let demand = match demand {
                _ if how.same_rows => demand.clone(),
                // The row that was the latest when the window began may lie far before it.
                Demand::Window(_) if step.folded => self.window(usize::MAX),
                _ => Demand::Whole,
            };
            let rows = match at.read(port, step, &demand).await {
                Err(Halt::Skipped) if !how.same_source && !broadcast && at.group != Group::All => {
                    at.columns_alone(port, step, &demand).await
                }
                rows => rows,
            };
            Ok((how, rows?))
        };
        let (mut hows, panels): (Vec<_>, Vec<_>) =
            all(join_all(port.steps.iter().map(fetch)).await)?
                .into_iter()
                .unzip();
        hows.remove(0);
        let operation = Hash::of(&("join", &hows));
        let task = Task::new(
            self.origin(first),
            operation,
            panels,
            move |panels, context| {
                let first = panels[0].panel();
                let others: Vec<_> = hows
                    .iter()
                    .zip(panels[1..].iter().map(|other| other.panel()))
                    .collect();
                for (how, other) in others
                    .iter()
                    .filter(|(how, _)| !how.broadcast && !how.same_source)
                {
                    let text = format!(
                        "{{n}} rows have no values from `{}`, which lacks their symbol",
                        how.name
                    );
                    for frame in first
                        .frames
                        .iter()
                        .filter(|frame| other.get(&frame.symbol).is_none())
                    {
                        context.findings.rows(frame, 0..frame.len(), &text);
                    }
                }
                warn_of_late_joins(first, &others, &mut context.findings);
                Ok(Output::Panel(join(first, &others)?))
            },
        );
        let origin = task.origin.clone();
        let joined = self.runtime.tasks.request(task).await?;
        self.runtime.observe(first, &origin, false, &joined).await?;
        Ok(joined)
    }

    /// A step's columns without rows, for a symbol that it lacks. Dropping that symbol would keep
    /// only the survivors.
    async fn columns_alone(
        &self,
        port: &PortInput,
        step: &Arc<Step>,
        demand: &Demand,
    ) -> TaskResult<Handle> {
        let catalog = catalog(self.runtime, step.source()).await?;
        for symbol in catalog.symbols() {
            let example = self.for_group(Group::One(symbol.clone()));
            let rows = match example.read(port, step, demand).await {
                Err(Halt::Skipped) => continue,
                rows => rows?,
            };
            let task = Task::new(self.origin(step), "columns", vec![rows], |rows, _| {
                let empty = |frame: &Frame| Frame {
                    symbol: String::new(),
                    ..frame.slice(0..0)
                };
                Ok(Output::Panel(
                    rows[0].panel().frames.iter().map(empty).collect(),
                ))
            });
            return self.runtime.tasks.request(task.stored()).await;
        }
        Err(Halt::Skipped)
    }
}
