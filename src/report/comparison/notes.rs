//! What limits a comparison, in sentences that follow the verdict.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::verdict::Reason;
use super::{ComparedRun, LeaderboardRow, Standing, Trials, Verdict, sentence};
use crate::report::factors;
use crate::report::text::{self, count};
use crate::table::Omission;

/// `rows` are ranked.
pub fn all(runs: &[ComparedRun], rows: &[LeaderboardRow], trials: &Trials) -> Vec<String> {
    let mut notes = Vec::new();
    let differ = |pair: &[LeaderboardRow]| pair[0].configuration.data != pair[1].configuration.data;
    if rows.windows(2).any(differ) {
        notes.push("The configurations did not all read the same data.".to_owned());
    }
    let judged = rows.first().filter(|best| {
        let unjudged = [Verdict::Leaky, Verdict::Unverified, Verdict::Untested];
        !unjudged.contains(&best.verdict())
    });
    if let Some(best) = judged {
        notes.extend(about_trials(trials, rows.len()));
        notes.extend(about_best(best));
        let skilled = rows.iter().filter(|row| row.verdict() == Verdict::Skill);
        if let Some(other) = skilled.take(1).find(|_| best.verdict() != Verdict::Skill) {
            notes.push(format!(
                "A lower row passes every test for skill: {}.",
                other.label
            ));
        }
    }
    let doubtful = rows.iter().filter(|row| row.standing != Standing::Sound);
    let doubtful = doubtful.count();
    if (1..rows.len()).contains(&doubtful) {
        let results = count(doubtful, "leaky or unverified result");
        notes.push(format!("Ranked last and not judged: {results}."));
    }
    notes.extend(about_omissions(runs));
    let failures = runs.iter().map(|run| run.outcome.failures.len());
    if let failures @ 1.. = failures.sum() {
        let tasks = count(failures, "task");
        notes.push(format!("{tasks} failed, so results are incomplete."));
    }
    notes
}

fn about_omissions(runs: &[ComparedRun]) -> Option<String> {
    let mut omitted = IndexMap::from(["file", "symbol", "fold"].map(|noun| (noun, HashSet::new())));
    for left_out in runs.iter().flat_map(|run| &run.outcome.left_out) {
        let (noun, fold) = match left_out.reason {
            Omission::Unreadable(_) => ("file", None),
            Omission::NoRows | Omission::TooShort(_) => ("symbol", None),
            Omission::Fold(number) => ("fold", Some(number)),
        };
        omitted[noun].insert((&left_out.name, fold));
    }
    omitted.retain(|_, all| !all.is_empty());
    let counts = text::join(omitted.iter().map(|(noun, all)| count(all.len(), noun)));
    (!omitted.is_empty()).then(|| format!("Left out of the results: {counts}."))
}

fn about_trials(trials: &Trials, shown: usize) -> Option<String> {
    let tries = trials.count + trials.elsewhere;
    let mut parts = Vec::new();
    if trials.count - trials.searched > shown {
        parts.push("other runs on this data".to_owned());
    }
    if trials.searched > 0 {
        parts.push(format!(
            "{} that a tuner backtested on these dates",
            trials.searched
        ));
    }
    parts.extend(trials.choice.map(|choice| {
        let (kept, scored) = (choice.kept, choice.scored);
        format!("the choice of {kept} of {scored} symbols that were already scored")
    }));
    if trials.elsewhere > 0 {
        parts.push(format!("{} on other symbols", trials.elsewhere));
    }
    let including = match parts.is_empty() {
        true => String::new(),
        false => format!(", including {}", parts.join(" and ")),
    };
    let worth = match trials.independent.round() {
        1.0 => "one independent trial".to_owned(),
        many => format!("{} independent trials", text::number(many)),
    };
    (tries > 1).then(|| {
        format!(
            "Luck is judged against {tries} tries{including}. Together they count as about {worth}."
        )
    })
}

fn about_best(best: &LeaderboardRow) -> Vec<String> {
    let mut notes = Vec::new();
    if !best.price_levels.is_empty() && !matches!(best.reason, Reason::PriceLevels | Reason::Replay)
    {
        let levels = sentence::price_levels(best);
        notes.push(format!("A better result would be fragile: {levels}."));
    }
    if best.survivor_table.is_some() && best.reason != Reason::Survivors {
        let table = sentence::survivors(best.survivor_table);
        notes.push(format!("A better result would be fragile: {table}."));
    }
    let is_beyond_luck = best.verdict() != Verdict::NoSkill && best.model.is_none();
    if let Some((_, studied @ 2..)) = factors::counts(best).filter(|_| is_beyond_luck) {
        notes.push(format!("The {studied} factors that were studied do not count as tries. If the rule was picked from them, its factor's q-value must pass too."));
    }
    if best.is_among_survivors() {
        notes.push("All or nearly all symbols have bars to the end, so those that failed or were bought out may be missing from the data.".to_owned());
    }
    let named = best.curve.iter().flat_map(|c| &c.evidence.named_benchmark);
    for shared in named.map(|named| &named.shared) {
        let (bars, all) = (shared.iter().filter(|&&is| is != 0).count(), shared.len());
        if bars < all {
            notes.push(format!(
                "The benchmark is compared on the {bars} of {all} bars that it shares."
            ));
        }
    }
    notes
}
