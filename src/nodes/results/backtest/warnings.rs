//! Warnings about whole symbols, one line each however many symbols there are.

use super::ledger::{Ledger, Series};
use crate::numeric::stats::extremes;
use crate::table::Findings;

const MOST_NAMED: usize = 5;
/// Among fewer accounts, it is usual for one to outgrow the rest.
const MANY_ACCOUNTS: usize = 10;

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

/// Separate accounts are summed, so one that outgrows all the rest together decides the overall figures.
pub fn of_dominance(ledgers: &[Ledger], findings: &mut Findings) {
    let peak = |own: &Ledger| extremes(&own.series[Series::Equity])[1].max(0.0);
    let peaks = Vec::from_iter(ledgers.iter().map(peak));
    let total: f64 = peaks.iter().sum();
    let dominant = ledgers
        .iter()
        .zip(peaks)
        .find(|(_, peak)| 2.0 * peak > total);
    if let Some((own, peak)) = dominant.filter(|_| ledgers.len() >= MANY_ACCOUNTS) {
        findings.warn(format!(
            "the account of {} grew to {peak:.0} times its start, more than all the others together, \
             so it decides the overall figures; check its bars, or `exclude` it",
            own.symbol
        ));
    }
}

fn listed(names: &[String]) -> String {
    let (named, others) = names.split_at(names.len().min(MOST_NAMED));
    match others.len() {
        0 => named.join(", "),
        count => format!("{} and {count} more", named.join(", ")),
    }
}
