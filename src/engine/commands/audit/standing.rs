//! Which steps an audit vouches for. A failure holds for a program on any data. A pass holds for it
//! with the same inputs, on symbols whose rows are the ones that were audited.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::Result;
use crate::engine::runtime::Runtime;
use crate::engine::schedule::explained;
use crate::spec::Step;
use crate::store::Hash;
use crate::store::records::{AuditLog, Audited, Leak};

/// Whether a step's own code may read the future, for all that the audits show.
pub async fn is_unverified(runtime: &Runtime, step: &Arc<Step>) -> bool {
    let warning = match earlier_leak(runtime, step).await {
        Ok(Some(leak)) => format!("it has failed the audit: {leak}"),
        Ok(None) => match why_unauditable(step) {
            Some(why) => why,
            None => return step.needs_audit() && !has_passed(runtime, step).await.unwrap_or(false),
        },
        Err(error) => format!("its audits are unknown: {error}"),
    };
    runtime.collector.borrow_mut().warn(step, warning);
    true
}

pub fn why_unauditable(step: &Step) -> Option<String> {
    let function = step.code().filter(|_| step.is_function())?.loaded().ok()?;
    let why = (function.why_unauditable()).unwrap_or_else(|error| Some(error.to_string()))?;
    Some(format!(
        "it cannot be audited, since {why}; let it work from its frame alone, as its results are cached anyway"
    ))
}

pub async fn earlier_leak(runtime: &Runtime, step: &Arc<Step>) -> Result<Option<Leak>> {
    if !is_users_code(step) {
        return Ok(None);
    }
    let audits = log(runtime, step).await?.read()?;
    Ok(audits.into_iter().find_map(|audited| match audited {
        Audited::Failed(leak) => Some(leak),
        Audited::Passed { .. } => None,
    }))
}

pub async fn note_failure(runtime: &Runtime, step: &Arc<Step>, leak: &Leak) -> Result<()> {
    // Under a shuffled split, the fault is not the program's.
    if is_users_code(step) && !super::is_shuffled(step) {
        log(runtime, step)
            .await?
            .add(Audited::Failed(leak.clone()))?;
    }
    Ok(())
}

pub async fn note_pass(runtime: &Runtime, step: &Arc<Step>) -> Result<()> {
    let (inputs, data) = inputs_and_data(runtime, step).await?;
    Ok(log(runtime, step)
        .await?
        .add(Audited::Passed { inputs, data })?)
}

/// A registered learner needs no pass, but can fail.
fn is_users_code(step: &Step) -> bool {
    step.needs_audit() || step.declared.program.is_some()
}

async fn log(runtime: &Runtime, step: &Arc<Step>) -> Result<AuditLog> {
    let files = explained(step, runtime.fingerprint(step).await)?;
    let program = Hash::of(&(step.declared.key, files.hash));
    Ok(AuditLog::new(&runtime.options.cache, program))
}

pub async fn has_passed(runtime: &Runtime, step: &Arc<Step>) -> Result<bool> {
    let (own_inputs, own_data) = inputs_and_data(runtime, step).await?;
    let audits = log(runtime, step).await?.read()?;
    let mut passes = audits.into_iter().filter_map(|audited| match audited {
        Audited::Passed { inputs, data } if inputs == own_inputs => Some(data),
        _ => None,
    });
    // Symbols that it is handed together must have been audited together.
    Ok(match super::takes_all_symbols(step) {
        true => passes.any(|data| own_data.is_subset(&data)),
        false => passes
            .reduce(|all, data| &all | &data)
            .is_some_and(|data| own_data.is_subset(&data)),
    })
}

/// A source counts by the rows that it gave, and not by the names of its files.
async fn inputs_and_data(
    runtime: &Runtime,
    step: &Arc<Step>,
) -> Result<(String, BTreeSet<String>)> {
    let (mut files, mut data) = (Vec::new(), BTreeSet::new());
    for earlier in Step::ancestry([step], |_| true) {
        if earlier.inputs.is_empty() {
            let bars = runtime.bars.borrow();
            let symbols = bars.get(&earlier.key).into_iter().flatten();
            data.extend(symbols.map(|(_, (rows, _))| rows.to_string()));
        } else {
            files.push(explained(earlier, runtime.fingerprint(earlier).await)?.hash);
        }
    }
    Ok((Hash::of(&(step.design_key, files)).to_string(), data))
}
