//! Hands a transform that may read all earlier rows only those that it needs. The bits are the same.

use std::sync::Arc;

use anyhow::ensure;

use super::deferral::transform;
use super::{Demand, EvalContext, PortInput};
use crate::engine::splits::Cut;
use crate::learn::TooFewRows;
use crate::nodes::{Context, Inputs, Node, Traits};
use crate::spec::Step;
use crate::store::Hash;
use crate::table::{Clock, Frame, Panel};
use crate::tasks::{Group, Handle, TaskResult};

impl EvalContext<'_> {
    /// The input of a step with folds, for its window and `history` rows before it. Each fold
    /// transforms those rows anew, so with all earlier ones a rolling split would take quadratic time.
    pub(super) async fn input_for_window(
        &self,
        step: &Arc<Step>,
        port: &PortInput,
        history: usize,
    ) -> TaskResult<Handle> {
        let with = |more: usize| self.window(history.saturating_add(more));
        if !step.traits.shortens || step.traits.across_symbols || !self.fold().starts_late() {
            return self.port_input(port, &with(step.traits.lookback)).await;
        }
        let files = self.runtime.fingerprint(step).await?.hash;
        let mut more = 0;
        loop {
            let asked = history.saturating_add(more);
            let rows = self.port_input(port, &with(more)).await?;
            if asked == Traits::ALL_HISTORY {
                return Ok(rows);
            }
            let (node, cut) = (step.declared.node.clone(), self.fold().window(history));
            let operation = Hash::of(&("history", step.declared.key, files, &cut, more));
            let most_needed = move |input: &Panel| {
                // A symbol that gave fewer rows than were asked for has no others.
                let has_others =
                    |(frame, _): &(&Frame, _)| frame.index.known_by(cut.after) >= asked;
                let needs = input.frames.iter().zip(needs(&*node, input, &cut));
                Ok(needs.filter(has_others).map(|(_, own)| own.history).max())
            };
            match self
                .fact(step, operation, rows.clone(), most_needed)
                .await?
            {
                Some(needed) if needed > more => more = needed,
                _ => return Ok(rows),
            }
        }
    }

    /// Whether a step without folds is computed for an exported model's short window alone. Symbols
    /// are compared only within the window itself, where all of them have their rows.
    pub(super) fn needs_last_rows(&self, step: &Arc<Step>, demand: &Demand) -> bool {
        let may_compare = self.group == Group::All && *demand == Demand::Window(0);
        self.is_short()
            && step.traits.shortens
            && PortInput::all_of(step).len() == 1
            && matches!(demand, Demand::Window(_))
            && (may_compare || !step.traits.across_symbols)
    }

    pub(super) async fn last_rows(&self, step: &Arc<Step>, demand: &Demand) -> TaskResult<Handle> {
        let (node, cut) = (step.declared.node.clone(), self.cut_for(demand));
        let key = Hash::of(&("last rows", step.declared.key, &cut));
        let work = move |input: &Panel, context: &mut Context| {
            let tail = |(frame, need): (&Frame, Need)| {
                let start = need.row.saturating_sub(need.history);
                frame.slice(start..frame.len()).loaded()
            };
            let needs = needs(&*node, input, &cut);
            let tails = Panel::from_iter(input.frames.iter().zip(needs).map(tail));
            let rows = cut.apply(&transform(&*node).apply(&Inputs::new(tails), context)?);
            ensure!(!rows.frames.is_empty(), TooFewRows);
            Ok(rows)
        };
        self.on_whole_input(step, key, work).await
    }
}

/// A frame's first row in a cut, and how many rows before it a transform reads.
struct Need {
    row: usize,
    history: usize,
}

fn needs(node: &dyn Node, input: &Panel, cut: &Cut) -> Vec<Need> {
    let first = |frame: &Frame| match frame.index.clock {
        Clock::Undated => 0,
        _ => (frame.index.known_by(cut.after).saturating_sub(cut.history)).min(frame.len() - 1),
    };
    let rows = Vec::from_iter(input.frames.iter().map(first));
    // `apply` meets the same fault, and knows whether it only skips a symbol.
    let histories = (transform(node).history_needed(input, &rows))
        .unwrap_or_else(|_| vec![Traits::ALL_HISTORY; rows.len()]);
    let need = |(row, history)| Need { row, history };
    rows.into_iter().zip(histories).map(need).collect()
}
