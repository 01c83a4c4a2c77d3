//! The one sentence that says what the evidence supports.

use serde::Serialize;

use super::{LeaderboardRow, Luck, Standing};
use crate::report::text::{fixed, interval, metric};

/// What a deflated ratio must reach to count.
const CONFIDENCE: f64 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Beats luck, its exposure to the market, and buy and hold.
    Skill,
    /// Beats the first two, but not clearly buy and hold.
    Inconclusive,
    NoSkill,
    Leaky,
    Unverified,
    /// There is no backtest, or too short a one.
    Untested,
}

impl Verdict {
    /// The words that open the sentence.
    pub fn opening(self) -> &'static str {
        match self {
            Verdict::Skill => "Evidence of skill",
            Verdict::Inconclusive => "Inconclusive",
            Verdict::NoSkill => "No evidence of skill",
            Verdict::Leaky => "Leaky",
            Verdict::Unverified => "Unverified",
            Verdict::Untested => "Not tested against luck",
        }
    }
}

/// Judges the first of the ranked `entries`.
pub fn judge(entries: &[LeaderboardRow], trials: usize) -> (Verdict, String) {
    let (verdict, reason) = match entries.first() {
        None => (Verdict::Untested, "nothing ran".to_owned()),
        Some(best) => reason(best, entries.len(), trials),
    };
    (verdict, format!("{}: {reason}.", verdict.opening()))
}

fn reason(best: &LeaderboardRow, shown: usize, trials: usize) -> (Verdict, String) {
    let subject = match shown {
        1 if best.backtest.is_some() => "the strategy".to_owned(),
        1 => "the model".to_owned(),
        _ => format!("the best of {shown} ({})", best.label),
    };
    match (best.standing, &best.luck, &best.curve) {
        (Standing::Leaky, ..) => {
            let reason = "the shuffled split lets models see the future, so these scores say nothing about trading";
            (Verdict::Leaky, reason.to_owned())
        }
        (Standing::Unverified, ..) => {
            let reason = "these scores depend on a command that may read the future, and count for nothing until `quantdag audit` passes";
            (Verdict::Unverified, reason.to_owned())
        }
        (_, Some(luck), _) => weigh(best, luck, &subject, trials),
        (_, None, Some(curve)) => {
            let reason = format!(
                "{} bars are too few to tell it from skill",
                curve.time.len()
            );
            (Verdict::Untested, reason)
        }
        (_, None, None) => (Verdict::Untested, without_backtest(best, &subject)),
    }
}

fn weigh(best: &LeaderboardRow, luck: &Luck, subject: &str, trials: usize) -> (Verdict, String) {
    let sharpe = best.metric("sharpe");
    if sharpe.is_nan() {
        return (
            Verdict::NoSkill,
            format!("the equity of {subject} never moved"),
        );
    }
    let (own, held) = (fixed(sharpe, 2), fixed(best.held("sharpe"), 2));
    let facts = format!("{subject} has a Sharpe ratio of {own} against {held} for buy and hold");
    let luck_alone = match trials {
        1 => "luck".to_owned(),
        _ => format!("luck over {trials} tries"),
    };
    let is_lucky = luck.deflated_sharpe < CONFIDENCE || luck.deflated_sharpe.is_nan();
    let has_alpha = luck.deflated_alpha >= CONFIDENCE;
    let trails = sharpe < best.held("sharpe");
    if sharpe <= 0.0 || trails && (is_lucky || !has_alpha) {
        (Verdict::NoSkill, facts)
    } else if is_lucky {
        (
            Verdict::NoSkill,
            format!("{facts}, which {luck_alone} can explain"),
        )
    } else if !has_alpha {
        (
            Verdict::NoSkill,
            format!("{facts}, which exposure to the market and {luck_alone} can explain"),
        )
    } else if luck.difference_interval[0] > 0.0 {
        (
            Verdict::Skill,
            format!("{facts}, more than exposure to the market and {luck_alone} can explain"),
        )
    } else {
        let range = interval(luck.difference_interval);
        let reason = format!(
            "{facts}, more than {luck_alone} can explain but not clearly better than holding (a difference of {range})"
        );
        (Verdict::Inconclusive, reason)
    }
}

fn without_backtest(best: &LeaderboardRow, subject: &str) -> String {
    let lack = match best.backtest {
        Some(_) => "no backtest gave a result",
        None => "there is no backtest",
    };
    let subject = if subject == "the strategy" {
        "the model"
    } else {
        subject
    };
    let scored = ["accuracy", "rmse"]
        .into_iter()
        .find(|name| !best.metric(name).is_nan());
    let Some(name) = scored else {
        return lack.to_owned();
    };
    let own = metric(name, best.metric(name));
    let baseline = metric(name, best.metric(&format!("baseline_{name}")));
    format!("{subject} has an {name} of {own} against a baseline of {baseline}, but {lack}")
}
