//! Warnings about whole symbols, one line each however many symbols there are.

use super::ledger::{Ledger, Series};
use crate::table::Findings;

const MOST_NAMED: usize = 5;

pub fn of_untraded(ledgers: &[Ledger], findings: &mut Findings) {
    let empty = ledgers.iter().filter(|ledger| ledger.index.is_empty());
    let symbols = Vec::from_iter(empty.map(|ledger| ledger.symbol.clone()));
    if symbols.len() == ledgers.len() {
        findings.warn("there is no prediction to trade");
    } else if !symbols.is_empty() {
        findings.warn(format!(
            "left out for want of predictions: {}",
            listed(&symbols)
        ));
    }
}

pub fn of_ruin(ledgers: &[Ledger], share_account: bool, findings: &mut Findings) {
    let ruined = ledgers.iter().filter_map(|own| {
        let row = own.series[Series::Equity]
            .iter()
            .position(|&equity| equity == 0.0)?;
        Some((own, row))
    });
    if share_account || ledgers.len() == 1 {
        if let Some((own, row)) = ruined.min_by_key(|(own, row)| own.index.time[*row]) {
            findings.warn(format!(
                "the account lost everything on {}",
                own.index.format(row)
            ));
        }
        return;
    }
    let named = ruined.map(|(own, row)| format!("{} on {}", own.symbol, own.index.format(row)));
    let named = Vec::from_iter(named);
    let text = format!(
        "{{n}} of {} accounts lost everything: {}",
        ledgers.len(),
        listed(&named)
    );
    findings.count(named.len(), text);
}

fn listed(names: &[String]) -> String {
    let (named, others) = names.split_at(names.len().min(MOST_NAMED));
    match others.len() {
        0 => named.join(", "),
        count => format!("{} and {count} more", named.join(", ")),
    }
}
