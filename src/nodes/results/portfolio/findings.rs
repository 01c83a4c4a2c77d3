//! What a portfolio says beside its weights: the table `decisions`, and the limits that it missed.

use anyhow::{Result, bail};
use indexmap::IndexMap;

use crate::table::{Cell, Findings, ResultTable};
use crate::trading::portfolio::{Decision, History, Policy};

pub fn why_none(policy: &Policy) -> String {
    let least = policy.estimator.min_history;
    match policy.measures_risk() {
        true => format!("no symbol ever has a score and {least} returns, so nothing is decided"),
        false => "no symbol ever has a score and a price, so nothing is decided".to_owned(),
    }
}

/// It fails if the limits are never met.
pub fn report(
    policy: &Policy,
    history: &History,
    decisions: &[Decision],
    findings: &mut Findings,
) -> Result<()> {
    let mut conflicts: IndexMap<&[String], Vec<&Decision>> = IndexMap::new();
    for decision in decisions.iter().filter(|own| !own.unmet.is_empty()) {
        conflicts.entry(&decision.unmet).or_default().push(decision);
    }
    let is_ever_met = (decisions.iter()).any(|own| own.unmet.is_empty() && own.candidates > 0);
    for (names, missed) in conflicts {
        let (names, first) = (listed(names), missed[0]);
        let date = history.format(first.step);
        let place = format!("{date}, with {} symbols to choose from", first.candidates);
        if !is_ever_met {
            bail!(
                "{names} on {place}, nor on any later date; loosen a limit, or allow cash with `net: [0, 1]`"
            );
        }
        let outcome = "the nearest weights are held, and the table `decisions` has every date";
        findings.count(
            missed.len(),
            format!("{names} at {{n}} decisions, first on {place}; {outcome}"),
        );
    }
    if decisions.iter().all(|own| own.book.is_empty()) {
        findings.warn("it never holds anything; a symbol is bought only on a positive score");
    }
    if policy.measures_risk() {
        of_returns(history, decisions, findings);
    }
    findings.table(table(history, decisions));
    Ok(())
}

fn listed(names: &[String]) -> String {
    let mut names = Vec::from_iter(names.iter().map(|name| format!("`{name}`")));
    let last = names.pop().unwrap_or_default();
    match names.is_empty() {
        true => format!("{last} cannot be met"),
        false => format!("{} and {last} cannot be met together", names.join(", ")),
    }
}

fn of_returns(history: &History, decisions: &[Decision], findings: &mut Findings) {
    let mut left_out = vec![0; history.assets.len()];
    for &asset in decisions.iter().flat_map(|own| &own.unmeasured) {
        left_out[asset] += 1;
    }
    for (asset, left_out) in left_out.into_iter().enumerate() {
        let symbol = &history.assets[asset].bars.symbol;
        let text = "{n} times a symbol got no weight, having under `min_history` returns or a price that seldom moves";
        findings.about(symbol, left_out, text);
        let text = "{n} jumps look like splits or bad prices, and are left out of the risk";
        findings.about(symbol, history.jumps(asset), text);
    }
}

fn table(history: &History, decisions: &[Decision]) -> ResultTable {
    let columns = [
        "time",
        "candidates",
        "longs",
        "shorts",
        "gross",
        "net",
        "turnover",
        "volatility",
        "shrinkage",
        "unmet",
    ];
    let row = |decision: &Decision| {
        let (index, row) = history.stamp(decision.step);
        let weights = || decision.book.iter().map(|entry| entry.1);
        vec![
            Cell::time(index, row),
            decision.candidates.into(),
            weights().filter(|weight| *weight > 0.0).count().into(),
            weights().filter(|weight| *weight < 0.0).count().into(),
            weights()
                .fold(0.0, |total, weight| total + weight.abs())
                .into(),
            weights().fold(0.0, |total, weight| total + weight).into(),
            decision.turnover.into(),
            decision.volatility.unwrap_or(f64::NAN).into(),
            decision.shrinkage.unwrap_or(f64::NAN).into(),
            decision.unmet.join(", ").into(),
        ]
    };
    ResultTable {
        rows: decisions.iter().map(row).collect(),
        ..ResultTable::new("decisions", columns)
    }
}
