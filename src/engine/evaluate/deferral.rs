//! Defers the features of a large pool, so that models read them one symbol at a time.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{Demand, EvalContext, PortInput, wire};
use crate::learn::TooFewRows;
use crate::nodes::{Context, Inputs, Node, Transform, Work};
use crate::spec::Step;
use crate::store::Hash;
use crate::table::deferred::Derivation;
use crate::table::{Findings, Frame, Panel};
use crate::tasks::{Handle, Output, Role, Task, TaskResult};

/// The rows on which a symbol's warm-up is first looked for.
const FIRST_ROWS: usize = 128;

impl EvalContext<'_> {
    pub(super) async fn defer(&self, step: &Arc<Step>) -> TaskResult<Handle> {
        let key = Hash::of(&(
            "defer",
            step.declared.key,
            self.runtime.fingerprint(step).await?.hash,
        ));
        let node = step.declared.node.clone();
        let work = move |input: &Panel, context: &mut Context| {
            let own = node.clone();
            let derivation = Arc::new(Derivation {
                key: key.0,
                compute: Box::new(move |frame| apply(&*own, frame, &mut Context::default())),
            });
            let defer = |input: &Frame| {
                let (start, findings) = through_warmup(&*node, input);
                (
                    start.map(|start| Frame::deferred(input, &start, &derivation)),
                    findings,
                )
            };
            let input = match node.traits().across_symbols {
                true => transform(&*node).compare(input)?,
                false => input.clone(),
            };
            let deferred: Vec<_> = input.frames.par_iter().map(defer).collect();
            let mut frames = Vec::new();
            for (own, (frame, findings)) in input.frames.iter().zip(deferred) {
                for note in findings.notes {
                    match note.count {
                        0 => context.findings.notes.push(note),
                        count => context.findings.about(&own.symbol, count, note.text),
                    }
                }
                match frame {
                    Err(error) if error.is::<TooFewRows>() => {}
                    frame => frames.push(frame?),
                }
            }
            ensure!(!frames.is_empty(), TooFewRows);
            Ok(Panel { frames })
        };
        self.on_whole_input(step, key, work).await
    }

    /// Runs `work` on all rows of a step's only input, whose deferred columns stay so.
    pub(super) async fn on_whole_input(
        &self,
        step: &Arc<Step>,
        key: Hash,
        work: impl Fn(&Panel, &mut Context) -> Result<Panel> + Send + Sync + 'static,
    ) -> TaskResult<Handle> {
        let ports = PortInput::all_of(step);
        let input = self.port_input(&ports[0], &Demand::Whole).await?;
        let wire = wire(&ports, true);
        let task = Task::new(
            self.origin(step),
            key,
            vec![input],
            move |input, context| work(wire(input).input(), context).map(Output::Panel),
        );
        let role = Role::Work;
        self.run(step, Task { role, ..task }).await
    }
}

/// The node's output on enough first rows to end the warm-up, or else on all of them.
fn through_warmup(node: &dyn Node, input: &Frame) -> (Result<Frame>, Findings) {
    let mut rows = FIRST_ROWS;
    loop {
        let (start, mut context) = (input.slice(0..rows.min(input.len())), Context::default());
        match apply(node, &start.loaded(), &mut context) {
            Ok(output) if output.warmup == output.len() && rows < input.len() => rows *= 4,
            output => return (output, context.findings),
        }
    }
}

pub(super) fn transform(node: &dyn Node) -> &dyn Transform {
    match node.work() {
        Work::Transform(transform) => transform,
        _ => unreachable!("only a transform is deferred or shortened"),
    }
}

fn apply(node: &dyn Node, input: &Frame, context: &mut Context) -> Result<Frame> {
    let mut output = transform(node).apply(&Inputs::new(input.clone()), context)?;
    Ok(output.frames.remove(0))
}
