//! What the evidence supports about one row of a leaderboard, and why.

use serde::Serialize;

use super::{Baseline, LeaderboardRow, Luck, Standing, Tests};
use crate::trading::luck::{CONFIDENCE, beyond_luck, upper_quantile};

/// What the evidence supports. `docs/verdict.md` gives the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// A profit beyond luck and beyond exposure to the market, which survives a harsher replay.
    Skill,
    /// More than luck, but it rests on something that could not have been traded or known.
    Fragile,
    /// More than luck, but not shown to be worth trading.
    Inconclusive,
    /// Luck, or exposure to the market, can explain it.
    NoSkill,
    /// The split lets models see the future.
    Leaky,
    /// It depends on a program that has not passed `audit`.
    Unverified,
    /// There are too few results to judge.
    Untested,
}

impl Verdict {
    /// The words that open the sentence.
    pub fn opening(self) -> &'static str {
        match self {
            Verdict::Skill => "Evidence of skill",
            Verdict::Fragile => "Fragile",
            Verdict::Inconclusive => "Inconclusive",
            Verdict::NoSkill => "No evidence of skill",
            Verdict::Leaky => "Leaky",
            Verdict::Unverified => "Unverified",
            Verdict::Untested => "Not tested against luck",
        }
    }
}

/// How sure it is that a model's metric is above 0, after so many independent trials.
pub(super) fn confidence(row: &LeaderboardRow, metric: &str, trials: f64) -> f64 {
    let value = row.metric(metric);
    let error = (value - row.interval(metric)[0]) / upper_quantile((1.0 - CONFIDENCE) / 2.0);
    beyond_luck(value / error, trials)
}

/// The first test that a row fails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reason {
    Leaky,
    Unverified,
    TooFewBars,
    /// There is no backtest, and no interval for a model.
    Unmeasured,
    Idle,
    Loss,
    Luck,
    Exposure(Baseline),
    /// The named benchmark has too few of its dates.
    NoSharedBars,
    Replay,
    PriceLevels,
    /// A table without dates tells which symbols survived.
    Survivors,
    /// It was recorded before backtests had a replay.
    NoReplay,
    /// It mostly holds the market, and has the lower Sharpe ratio.
    Trails,
    /// A model predicts a move that is over before an order could fill.
    Untradable,
    /// A model beats luck, but nothing trades it.
    Untraded,
    Passed,
}

impl Reason {
    pub fn of(row: &LeaderboardRow, trials: f64) -> Self {
        match (row.standing, &row.luck, &row.curve) {
            (Standing::Leaky, ..) => Reason::Leaky,
            (Standing::Unverified, ..) => Reason::Unverified,
            (_, Some(luck), _) => Self::of_backtest(row, luck, trials),
            (_, None, Some(_)) => Reason::TooFewBars,
            (_, None, None) => Self::of_model(row, trials),
        }
    }

    fn of_backtest(row: &LeaderboardRow, luck: &Luck, trials: f64) -> Self {
        let replayed = luck.replay.as_ref().and_then(|r| r.tests.as_ref());
        if !luck.tests.pass() {
            Self::of_failure(row, &luck.tests, trials)
        } else if replayed.is_some_and(|tests| !tests.pass()) {
            Reason::Replay
        } else if !row.price_levels.is_empty() {
            Reason::PriceLevels
        } else if row.survivor_table.is_some() {
            Reason::Survivors
        } else if replayed.is_none() {
            Reason::NoReplay
        } else if !luck.hedged && row.trails_the_market() {
            Reason::Trails
        } else {
            Reason::Passed
        }
    }

    fn of_failure(row: &LeaderboardRow, tests: &Tests, trials: f64) -> Self {
        let would_pass_alone = tests.deflated_alpha.powf(1.0 / trials) >= CONFIDENCE;
        if row.metric("sharpe").is_nan() {
            Reason::Idle
        } else if !tests.profitable {
            Reason::Loss
        } else if tests.sharpe_interval[0] <= 0.0 || would_pass_alone {
            Reason::Luck
        } else if tests.deflated_alpha.is_nan() && tests.hardest() == Baseline::Benchmark {
            Reason::NoSharedBars
        } else {
            Reason::Exposure(tests.hardest())
        }
    }

    fn of_model(row: &LeaderboardRow, trials: f64) -> Self {
        let is_beyond_luck = |metric| confidence(row, metric, trials) >= CONFIDENCE;
        if row.interval("tradable_ic")[0].is_nan() {
            Reason::Unmeasured
        } else if is_beyond_luck("tradable_ic") {
            match row.price_levels.is_empty() {
                true if row.survivor_table.is_some() => Reason::Survivors,
                true => Reason::Untraded,
                false => Reason::PriceLevels,
            }
        } else if is_beyond_luck("ic") && row.metric("tradable_ic") < row.metric("ic") / 2.0 {
            Reason::Untradable
        } else {
            Reason::Luck
        }
    }

    pub fn verdict(self) -> Verdict {
        match self {
            Reason::Leaky => Verdict::Leaky,
            Reason::Unverified => Verdict::Unverified,
            Reason::TooFewBars | Reason::Unmeasured | Reason::NoSharedBars => Verdict::Untested,
            Reason::Idle | Reason::Loss | Reason::Luck | Reason::Exposure(_) => Verdict::NoSkill,
            Reason::Replay | Reason::PriceLevels | Reason::Survivors | Reason::Untradable => {
                Verdict::Fragile
            }
            Reason::NoReplay | Reason::Trails | Reason::Untraded => Verdict::Inconclusive,
            Reason::Passed => Verdict::Skill,
        }
    }
}
