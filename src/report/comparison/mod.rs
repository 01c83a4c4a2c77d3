//! Ranks the configurations of one or more runs on equal terms, and weighs the best against luck.

mod luck;
mod parameters;
mod period;
mod row;
mod verdict;

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;

pub use luck::Luck;
pub use period::Period;
pub use row::{LeaderboardRow, Standing};
pub use verdict::Verdict;

use super::text;
use crate::table::Outcome;

/// The metrics that can rank a leaderboard, by preference. More is better in each.
pub const HEADLINES: [&str; 4] = ["sharpe", "accuracy", "rank_ic", "r2"];

/// One run: of a pipeline file just now, or from a record.
pub struct Source {
    /// What the user called it.
    pub label: String,
    pub outcome: Outcome,
    /// The id of its record.
    pub record: Option<String>,
    /// The ids of the configurations that its pipeline has tried on this data in any run.
    pub tried: BTreeSet<String>,
}

impl Source {
    /// With no earlier trials.
    pub fn new(label: String, outcome: Outcome, record: Option<String>) -> Self {
        let tried = BTreeSet::new();
        Self {
            label,
            outcome,
            record,
            tried,
        }
    }
}

pub struct Comparison<'a> {
    pub sources: &'a [Source],
    /// Best first; leaky and unverified ones last.
    pub entries: Vec<LeaderboardRow<'a>>,
    pub ranked_by: Option<&'static str>,
    /// The keys of the parameters that differ.
    pub parameters: Vec<&'a str>,
    /// The bars that all backtests share.
    pub period: Option<Period>,
    /// How many configurations the best was picked from.
    pub trials: usize,
    /// The probability of backtest overfitting.
    pub overfitting: Option<f64>,
    pub verdict: Verdict,
    /// What the evidence supports.
    pub sentence: String,
    /// What limits the comparison.
    pub notes: Vec<String>,
}

impl<'a> Comparison<'a> {
    pub fn new(sources: &'a [Source]) -> Self {
        let mut entries = row::all(sources);
        let mut notes = Vec::new();
        let period = period::align(&mut entries, &mut notes);
        let trials = trials(sources, &entries);
        entries.par_iter_mut().for_each(|entry| {
            entry.luck = entry
                .curve
                .as_ref()
                .and_then(|curve| Luck::of(curve, trials));
        });
        let is_known = |metric: &&str| entries.iter().any(|e| !e.metric(metric).is_nan());
        let ranked_by = HEADLINES.into_iter().find(is_known);
        rank(&mut entries);
        let overfitting = period.as_ref().and_then(|_| luck::overfitting(&entries));
        notes.extend(caveats(sources, &entries, trials));
        let (verdict, sentence) = verdict::judge(&entries, trials);
        let parameters =
            parameters::differing(sources.iter().flat_map(|s| &s.outcome.configurations));
        Self {
            sources,
            entries,
            ranked_by,
            parameters,
            period,
            trials,
            overfitting,
            verdict,
            sentence,
            notes,
        }
    }

    pub fn title(&self) -> String {
        let labels = self.sources.iter().map(|source| &*source.label);
        Vec::from_iter(labels).join(" vs ")
    }
}

fn rank(entries: &mut [LeaderboardRow]) {
    let values =
        |entry: &LeaderboardRow| HEADLINES.map(|metric| entry.metric(metric).max(f64::MIN));
    entries.sort_by(|a, b| {
        let by_value = values(b)
            .partial_cmp(&values(a))
            .expect("`max` removed NaN");
        a.standing.cmp(&b.standing).then(by_value)
    });
}

/// Every distinct configuration ever tried. One that has several backtests, or that a run holds
/// on several sets of data, offers that many results to pick from.
fn trials(sources: &[Source], entries: &[LeaderboardRow]) -> usize {
    let mut in_run = HashMap::new();
    for entry in entries {
        *in_run
            .entry((&entry.configuration.id, entry.source))
            .or_insert(0) += 1;
    }
    let mut results: HashMap<_, usize> = sources
        .iter()
        .flat_map(|s| &s.tried)
        .map(|id| (id, 1))
        .collect();
    for ((id, _), count) in in_run {
        let most = results.entry(id).or_default();
        *most = count.max(*most);
    }
    results.values().sum()
}

fn caveats(sources: &[Source], entries: &[LeaderboardRow], trials: usize) -> Vec<String> {
    let mut notes = Vec::new();
    if entries
        .windows(2)
        .any(|pair| pair[0].configuration.data != pair[1].configuration.data)
    {
        notes.push("The configurations did not all read the same data.".to_owned());
    }
    if trials > entries.len() && entries.iter().any(|entry| entry.luck.is_some()) {
        notes.push(format!("Luck is judged against all {trials} configurations tried on this data, including those of other runs."));
    }
    let doubtful = entries
        .iter()
        .filter(|e| e.standing != Standing::Sound)
        .count();
    if (1..entries.len()).contains(&doubtful) {
        let results = text::count(doubtful, "leaky or unverified result");
        notes.push(format!("Ranked last and not judged: {results}."));
    }
    let failures: usize = sources
        .iter()
        .map(|source| source.outcome.failures.len())
        .sum();
    if failures > 0 {
        notes.push(format!(
            "{} failed, so results are incomplete.",
            text::count(failures, "task")
        ));
    }
    notes
}

#[cfg(test)]
mod tests;
