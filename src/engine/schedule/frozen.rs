//! The test rows of an exported model: those that it holds, and then those of its last fold.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::anyhow;

use super::{Tested, folds_of, split_of};
use crate::engine::evaluate::{EvalContext, PortInput};
use crate::engine::production::FrozenFold;
use crate::engine::splits::Fold;
use crate::spec::Step;
use crate::tasks::{Halt, Handle, TaskResult, concurrently};

/// The ports have the same folds.
pub(super) async fn test(at: &EvalContext<'_>, ports: &[PortInput]) -> Tested {
    let Some(frozen) = frozen_fold(at, ports[0].host()) else {
        let skipped = |port: &PortInput| (port.key(), Err(Halt::Skipped));
        return ports.iter().map(skipped).collect();
    };
    let inside = at.in_frozen(&frozen);
    let each = async |port: &PortInput| (port.key(), rows(at, &inside, &frozen, port).await);
    let tested = concurrently(at.runtime.width(), ports.iter().map(each)).await;
    tested.into_iter().collect()
}

async fn rows(
    at: &EvalContext<'_>,
    inside: &EvalContext<'_>,
    frozen: &FrozenFold,
    port: &PortInput,
) -> TaskResult<Handle> {
    let (step, name) = (port.first(), port.names());
    if !port.is_folded() {
        let all = Fold {
            train_until: frozen.tested_after,
            ..frozen.fold.clone()
        };
        let rows = at.in_fold(&all, true).test_rows(port).await;
        return at.chain(step, vec![rows]).await;
    }
    let Some(stored) = frozen.tested.get(&name) else {
        let error = anyhow!("the model lacks its earlier predictions; export it again");
        return Err(at.runtime.tasks.fail(&at.origin(step), error));
    };
    let (own, _) = inside.counterpart(port.host(), step).await?;
    let earlier = own.restored(step, &name, stored).await?;
    let earlier = Some(earlier).filter(|own| own.entry().rows > 0);
    let parts = vec![earlier.ok_or(Halt::Skipped), inside.test_rows(port).await];
    at.chain(step, parts).await
}

fn frozen_fold(at: &EvalContext<'_>, step: &Arc<Step>) -> Option<Rc<FrozenFold>> {
    let frozen = at.runtime.production.frozen.as_ref()?;
    frozen
        .folds
        .get(&(split_of(step), at.group.clone()))
        .cloned()
}

/// The context of the fits that predict a step's newest rows, and their fold.
pub async fn in_last_fold<'a>(
    at: &EvalContext<'a>,
    step: &Arc<Step>,
) -> TaskResult<(EvalContext<'a>, Fold)> {
    if at.runtime.production.frozen.is_some() {
        let frozen = frozen_fold(at, step).ok_or(Halt::Skipped)?;
        return Ok((at.in_frozen(&frozen), frozen.fold.clone()));
    }
    let folds = folds_of(at, step).await?;
    let last = &folds[folds.len() - 1];
    Ok((at.in_fold(last, true), last.clone()))
}
