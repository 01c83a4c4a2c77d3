//! Tries each formula on a few rows of its input, to find the columns that it lacks or misreads.
//! It writes and downloads nothing.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context as _;

use super::Engine;
use crate::engine::Result;
use crate::engine::evaluate::{Demand, EvalContext, PortInput, catalog, wire};
use crate::engine::levels::made_up_predictions;
use crate::engine::runtime::Runtime;
use crate::nodes::formulas::ColumnMistake;
use crate::nodes::{Context, Edge, Invalid, Reads, Work};
use crate::spec::{Pipeline, SpecError, Step, StepKey};
use crate::store::results::Access;
use crate::table::{Frame, Panel};
use crate::tasks::{Group, Output};

const ROWS: usize = 256;

/// Some rows of each step whose columns can be told without running the pipeline.
type Samples = HashMap<StepKey, Panel>;

impl Engine {
    /// Checks the formulas against the columns of the data. Data that is not at hand is passed over,
    /// and so is what reads a program, or columns that a fit chooses.
    pub fn check(&self, pipeline: &Pipeline) -> Result<()> {
        let configurations = pipeline.distinct();
        let goals = configurations.iter().flat_map(|c| &c.goals);
        let steps = Vec::from_iter(Step::distinct(Step::ancestry(goals, |_| true)));
        let (call, mut samples) = (self.call(), Samples::new());
        let runtime = self.runtime_in(&call, self.cache(), Access::ReadOnly)?;
        for step in steps {
            if self.registry().python.is_none() {
                self.ensure_loaded(step)?;
            }
            let sample = match step.work() {
                Work::Source(_) => call.wait(async { Ok(first_rows(&runtime, step).await) })?,
                _ => match self.install(|| apply(step, &samples)) {
                    Ok(sample) => Some(sample),
                    Err(error) => match error.downcast() {
                        Ok(mistake) => return Err(locate(step, mistake).into()),
                        Err(_) => None,
                    },
                },
            };
            samples.extend(sample.map(|sample| (step.key, sample)));
        }
        Ok(())
    }
}

/// Of the symbol that has most columns.
async fn first_rows(runtime: &Runtime, source: &Arc<Step>) -> Option<Panel> {
    let catalog = catalog(runtime, source).await.ok()?;
    let size = |symbol: &&Arc<str>| {
        let pieces = catalog.pieces[*symbol].iter();
        let columns = pieces.map(|piece| piece.read.entry().columns).max();
        (columns, catalog.rows(symbol))
    };
    let symbol = catalog.symbols().max_by_key(size)?;
    let at = EvalContext::new(runtime, Group::One(symbol.clone()));
    let rows = at.output(source, &Demand::Whole).await.ok()?;
    let rows = runtime.tasks.value(&rows).await.ok()?;
    let start = |frame: &Frame| frame.slice(0..frame.len().min(ROWS));
    Some(rows.panel().frames.iter().map(start).collect())
}

fn apply(step: &Arc<Step>, samples: &Samples) -> anyhow::Result<Panel> {
    anyhow::ensure!(!step.needs_audit(), "it runs code of the user's");
    let sample = |step: &Arc<Step>| samples.get(&step.key).context("an input is unknown");
    match (step.is_learner(), step.labels()) {
        (true, _) if step.declared.is_tuner() => return sample(&step.inputs[0].steps[0]).cloned(),
        (true, Some(labels)) => {
            return sample(labels)?.map(|labels| Ok(made_up_predictions(labels)));
        }
        _ => {}
    }
    let mut ports = PortInput::all_of(step);
    ports.retain(|port| port.reads != Reads::Labels || step.traits.only_scored);
    ports.retain(|port| port.reads != Reads::Backtest);
    let joined = |port: &PortInput| {
        let panels = port.steps.iter().map(sample);
        let panel = port.joined(&panels.collect::<anyhow::Result<Vec<_>>>()?, |_| false)?;
        anyhow::Ok(Arc::new(Output::Panel(panel)))
    };
    let panels = ports
        .iter()
        .map(joined)
        .collect::<anyhow::Result<Vec<_>>>()?;
    let (inputs, context) = (wire(&ports, false)(&panels), &mut Context::default());
    match (step.declared.node.candidates(), step.work()) {
        (Some(transform), _) | (_, Work::Transform(transform)) => transform.apply(&inputs, context),
        // A fit that makes new columns may make others from other rows.
        (_, Work::Fitted(fitted)) if step.traits.cheap && ports.len() == step.inputs.len() => {
            let output =
                fitted.apply_bytes(&fitted.fit_bytes(&inputs, context)?, &inputs, context)?;
            anyhow::ensure!(
                output.names() == inputs.input().names(),
                "its columns depend on the fit"
            );
            Ok(output)
        }
        // The formulas of its stops read more than bars.
        (_, Work::Evaluator(evaluator))
            if step.output == Edge::Backtest && step.port("upstream").is_some() =>
        {
            evaluator.evaluate(&inputs, context)
        }
        (_, Work::Evaluator(evaluator)) => match evaluator.check_columns(&inputs) {
            Ok(()) => anyhow::bail!("only a run can tell its columns"),
            Err(Invalid {
                path,
                message,
                help,
            }) => {
                let formula = path.concat();
                Err(ColumnMistake {
                    formula,
                    message,
                    help,
                }
                .into())
            }
        },
        _ => anyhow::bail!("only a run can tell its columns"),
    }
}

fn locate(step: &Step, mistake: ColumnMistake) -> SpecError {
    let ColumnMistake {
        formula,
        message,
        help,
    } = mistake;
    let invalid = match step.declared.parameters["columns"].get(&formula) {
        Some(_) => Invalid::new("columns", message).inside(formula),
        None => Invalid::new(&formula, message),
    };
    step.declared.invalid(Invalid { help, ..invalid })
}
