//! Ranks the configurations of one or more runs on equal terms, and weighs the best against luck.

pub mod checks;
mod edits;
mod luck;
mod notes;
mod parameters;
mod period;
mod row;
mod sentence;
mod shortlist;
mod verdict;

use rayon::prelude::*;

pub use edits::{Edit, edits};
pub use luck::{Baseline, Luck, Replayed, Tests};
pub use period::Period;
pub use row::{LeaderboardRow, Standing};
pub use shortlist::best_first;
pub use verdict::Verdict;

pub use crate::store::records::{Choice, Trials};

use crate::store::records::Tried;
use crate::table::Outcome;

/// The metrics that can rank a leaderboard, by preference. More is better in each. `ic` counts only
/// where every model is pooled, and so is judged by how it ranks each date's symbols.
const HEADLINES: [&str; 5] = ["sharpe", "ic", "accuracy", "rank_ic", "r2"];

/// One run: of a pipeline file just now, or from a record.
pub struct ComparedRun {
    /// What the user called it.
    pub label: String,
    /// What it found.
    pub outcome: Outcome,
    /// The id of its record.
    pub record: Option<String>,
    /// What has been tried on its data, in any run.
    pub tried: Tried,
}

impl ComparedRun {
    /// With no earlier trials.
    pub fn new(label: String, outcome: Outcome, record: Option<String>) -> Self {
        let tried = Tried::default();
        Self {
            label,
            outcome,
            record,
            tried,
        }
    }
}

/// The leaderboard of one or more runs, with the verdict on its first row.
pub struct Comparison<'a> {
    /// The runs, in the order given.
    pub runs: &'a [ComparedRun],
    /// Best first; leaky and unverified ones last.
    pub rows: Vec<LeaderboardRow<'a>>,
    /// The metric that orders the rows.
    pub ranked_by: Option<&'static str>,
    /// The override paths of the parameters that differ; each formula has its own.
    pub parameters: Vec<String>,
    /// The bars that all backtests share.
    pub period: Option<Period>,
    /// How many results the best was picked from.
    pub trials: Trials,
    /// The probability of backtest overfitting.
    pub overfitting: Option<f64>,
    /// That of the first row.
    pub verdict: Verdict,
    /// What the evidence supports.
    pub sentence: String,
    /// What limits the comparison.
    pub notes: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// Ranks and judges the runs. The work is spread over the current rayon pool.
    pub fn new(runs: &'a [ComparedRun]) -> Self {
        let mut rows = row::all(runs);
        let mut notes = Vec::new();
        let period = period::align(&mut rows, &mut notes);
        let trials = Tried::total(runs.iter().map(|run| (&run.outcome, &run.tried)));
        rows.par_iter_mut().for_each(|row| {
            row.luck = row
                .curve
                .as_ref()
                .and_then(|curve| Luck::of(curve, trials.independent));
            row.reason = verdict::Reason::of(row, trials.independent);
        });
        let is_known = |metric: &&str| rows.iter().any(|row| !row.metric(metric).is_nan());
        let headlines = headlines(&rows);
        let ranked_by = headlines.iter().copied().find(is_known);
        rank(&mut rows, &headlines);
        let overfitting = period.as_ref().and_then(|_| luck::overfitting(&rows));
        notes.extend(notes::all(runs, &rows, &trials));
        let verdict = rows
            .first()
            .map_or(Verdict::Untested, LeaderboardRow::verdict);
        let sentence = sentence::of(&rows, &trials);
        let parameters = parameters::differing(runs.iter().flat_map(|s| &s.outcome.configurations));
        Self {
            runs,
            rows,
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

    /// The runs' labels, as in `before vs after`.
    pub fn title(&self) -> String {
        let labels = self.runs.iter().map(|run| &*run.label);
        Vec::from_iter(labels).join(" vs ")
    }
}

/// Those of [`HEADLINES`] that apply to these rows.
pub fn headlines(rows: &[LeaderboardRow]) -> Vec<&'static str> {
    let mut models = rows.iter().filter(|row| !row.metric("ic").is_nan());
    let by_date = models.clone().next().is_some() && models.all(LeaderboardRow::ranks_symbols);
    Vec::from_iter(
        HEADLINES
            .into_iter()
            .filter(|&metric| metric != "ic" || by_date),
    )
}

fn rank(rows: &mut [LeaderboardRow], headlines: &[&str]) {
    rows.sort_by(|a, b| {
        let [own, other] = [a, b].map(|row| {
            headlines
                .iter()
                .map(|metric| row.metric(metric).max(f64::MIN))
        });
        let by_value = other.partial_cmp(own).expect("`max` removed NaN");
        a.standing.cmp(&b.standing).then(by_value)
    });
}
