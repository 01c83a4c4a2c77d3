//! Looks for look-ahead: rewrites all data after a cut, runs again from nothing, and checks that no
//! output up to the cut has moved.

use std::sync::Arc;

use serde::Serialize;

use super::Engine;
use super::engine::Call;
use crate::engine::Result;
use crate::engine::runtime::Runtime;
use crate::engine::schedule::Outputs;
use crate::nodes::Edge;
use crate::spec::{Pipeline, Step};
use crate::store::Hash;
use crate::store::results::Access;
use crate::table::{Column, Frame, Panel, Time};

#[derive(Debug, Serialize)]
pub struct Audit {
    /// The last bar that was left as it is, for each cut that was tried.
    pub cuts: Vec<String>,
    /// How many nodes were compared, counting each version of one.
    pub nodes: usize,
    pub leak: Option<Leak>,
}

/// The first output that moved.
#[derive(Debug, Serialize)]
pub struct Leak {
    pub variant: String,
    pub node: String,
    pub column: String,
    pub symbol: String,
    pub time: String,
    pub cut: String,
    pub before: Option<f64>,
    pub after: Option<f64>,
}

impl Engine {
    pub fn audit(&self, pipeline: &Pipeline, cuts: usize) -> Result<Audit> {
        let (call, configurations) = (self.call(), self.runnable(pipeline)?);
        let mut seen = std::collections::HashSet::new();
        let mut checked = Vec::new();
        for configuration in &configurations {
            // Labels hold the future by design, and findings are read by nothing.
            let causal = Step::ancestry(&configuration.goals, |_| true)
                .into_iter()
                .filter(|step| {
                    !matches!(step.output, Edge::Labels | Edge::Findings)
                        && (!step.altered || step.needs_audit())
                });
            checked.extend(
                causal
                    .filter(|step| seen.insert(step.key))
                    .map(|step| (*configuration, step.clone())),
            );
        }
        let steps: Vec<_> = checked.iter().map(|(_, step)| step.clone()).collect();

        let original = self.afresh(&call, &steps, None)?;
        let mut audit = Audit {
            cuts: Vec::new(),
            nodes: steps.len(),
            leak: None,
        };
        for (cut, stamp) in cut_points(&steps, &original, cuts) {
            audit.cuts.push(stamp.clone());
            let rewritten = self.afresh(&call, &steps, Some(cut))?;
            for (((configuration, step), before), after) in
                checked.iter().zip(&original).zip(&rewritten)
            {
                let moved = before.frames.iter().find_map(|frame| {
                    Some((frame, first_move(frame, after.get(&frame.symbol), cut)?))
                });
                if let Some((frame, (column, row, after))) = moved {
                    audit.leak = Some(Leak {
                        variant: configuration.label(),
                        node: step.name().to_owned(),
                        column: column.name.clone(),
                        symbol: frame.symbol.clone(),
                        time: frame.index.format(row),
                        cut: stamp,
                        before: Some(column.values[row]).filter(|value| !value.is_nan()),
                        after: Some(after).filter(|value| !value.is_nan()),
                    });
                    return Ok(audit);
                }
            }
        }
        let runtime = self.runtime(&call)?;
        for command in steps.iter().filter(|step| step.needs_audit()) {
            runtime.tasks.store.put(
                call.wait(async { Ok(audit_key(&runtime, command).await) })?,
                &(),
            )?;
        }
        Ok(audit)
    }

    /// The steps' outputs, computed with an empty cache.
    fn afresh(
        &self,
        call: &Call,
        steps: &[Arc<Step>],
        rewrite_after: Option<Time>,
    ) -> Result<Vec<Panel>> {
        let scratch = tempfile::tempdir().map_err(anyhow::Error::from)?;
        let mut runtime = self.runtime_in(call, scratch.path(), Access::WithoutIndex)?;
        runtime.rewrite_after = rewrite_after;
        call.wait(async {
            let outputs = Outputs::of(&runtime, steps).await?;
            let mut panels = Vec::new();
            for step in steps {
                panels.push(outputs.panel(&runtime, step).await?);
            }
            Ok(panels)
        })
    }
}

pub(super) async fn passed_audit(runtime: &Runtime, command: &Arc<Step>) -> bool {
    runtime
        .tasks
        .store
        .get::<()>(audit_key(runtime, command).await)
        .is_some()
}

/// A pass holds for a program until it, or a file that it names, changes.
async fn audit_key(runtime: &Runtime, command: &Arc<Step>) -> Hash {
    let files = runtime
        .fingerprint(command)
        .await
        .map(|files| files.hash)
        .ok();
    Hash::of(&("audited", command.declared.key, files))
}

/// Times spread evenly over the test rows, or over all rows if there are no folds.
fn cut_points(steps: &[Arc<Step>], outputs: &[Panel], count: usize) -> Vec<(Time, String)> {
    let folded = steps.iter().any(|step| step.folded);
    let tested = steps
        .iter()
        .zip(outputs)
        .filter(|(step, _)| step.folded == folded);
    let mut rows: Vec<(Time, &Frame, usize)> = Vec::new();
    for frame in tested.flat_map(|(_, panel)| &panel.frames) {
        rows.extend(
            frame
                .index
                .known
                .iter()
                .enumerate()
                .map(|(row, &known)| (known, frame, row)),
        );
        rows.sort_by_key(|row| row.0);
        rows.dedup_by_key(|row| row.0);
    }
    let picks = (0..count).filter_map(|cut| rows.get((2 * cut + 1) * rows.len() / (2 * count)));
    let mut cuts: Vec<_> = picks
        .map(|(known, frame, row)| (*known, frame.index.format(*row)))
        .collect();
    cuts.dedup();
    cuts
}

/// The first column with a row known by `cut` that differs, that row, and its new value.
fn first_move<'a>(
    before: &'a Frame,
    after: Option<&Frame>,
    cut: Time,
) -> Option<(&'a Column, usize, f64)> {
    let rows = after.map_or_else(
        || vec![None; before.len()],
        |after| before.index.matches(&after.index),
    );
    before.shown().find_map(|column| {
        let now = after
            .and_then(|after| after.get(&column.name))
            .map(|now| now.gather(&rows).values);
        let now = |row: usize| now.as_ref().map_or(f64::NAN, |now| now[row]);
        let moved = |&row: &usize| {
            now(row) != column.values[row] && !(now(row).is_nan() && column.values[row].is_nan())
        };
        (0..before.index.known_by(cut))
            .find(moved)
            .map(|row| (column, row, now(row)))
    })
}
