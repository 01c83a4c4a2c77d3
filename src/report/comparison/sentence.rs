//! The one sentence that opens every result.

use super::verdict::Reason;
use super::{Baseline, LeaderboardRow, Trials, Verdict};
use crate::report::factors;
use crate::report::text::{self, fixed};

/// A second term of the replay is named if it took this share of what the first did.
const NOTABLE_LOSS: f64 = 1.0 / 3.0;
const MOST_COLUMNS: usize = 4;

/// About the first of the ranked `rows`.
pub fn of(rows: &[LeaderboardRow], trials: &Trials) -> String {
    let Some(best) = rows.first() else {
        return format!("{}: nothing ran.", Verdict::Untested.opening());
    };
    let subject = match rows.len() {
        1 if best.curve.is_some() => "the strategy".to_owned(),
        1 => "the model".to_owned(),
        shown => format!("the best of {shown} ({})", best.label),
    };
    let facts = match best.curve {
        Some(_) => about_backtest(best, &subject),
        None => about_model(best, &subject),
    };
    if let (Reason::Unmeasured, true) = (best.reason, facts.is_empty())
        && let Some((significant, all)) = factors::counts(best)
    {
        let found = factors::tally(significant, all);
        let studies = (best.configuration.nodes.values()).filter(|node| factors::is_study(node));
        let tables = studies.flat_map(|node| &node.survivor_tables).min();
        if tables.is_some() {
            return format!("Fragile factor study: {found}, but {}.", survivors(tables));
        }
        return format!("Factor study: {found}. No backtest shows what is left after costs.");
    }
    let luck = match trials.count + trials.elsewhere {
        0 | 1 => "luck".to_owned(),
        tries => match trials.choice.filter(|choice| choice.tries > tries as f64) {
            Some(choice) => format!(
                "luck in keeping {} of {} symbols that were already scored",
                choice.kept, choice.scored
            ),
            None => format!("luck over {tries} tries"),
        },
    };
    let lack = match best.backtest {
        Some(_) => "no backtest gave a result",
        None => "there is no backtest",
    };
    let reason = match best.reason {
        Reason::Leaky => "the shuffled split lets models see the future, so these scores say nothing about trading".to_owned(),
        Reason::Unverified => about_audit(best),
        Reason::TooFewBars => {
            let bars = best.curve.as_ref().map_or(0, |curve| curve.time.len());
            format!("{bars} bars are too few to tell it from skill")
        }
        Reason::Unmeasured if facts.is_empty() => lack.to_owned(),
        Reason::Unmeasured => format!("{facts}, but its tradable IC has no interval and {lack}"),
        Reason::Idle => format!("the equity of {subject} never moved"),
        Reason::Loss => match text::percent((-best.metric("total_return")).max(0.0)) {
            loss if loss == text::percent(0.0) => format!("{facts}, and made no profit"),
            loss => format!("{facts}, and lost {loss}"),
        },
        Reason::Luck => format!("{facts}, which {luck} can explain"),
        Reason::Exposure(baseline) => {
            let exposure = match baseline {
                Baseline::BuyAndHold => "exposure to the market",
                Baseline::EqualWeights => "holding its symbols in equal weights",
                Baseline::Benchmark => "exposure to the benchmark",
            };
            format!("{facts}, which {exposure} and {luck} can explain")
        }
        Reason::NoSharedBars => format!("the benchmark shares too few dates with {subject}"),
        Reason::Replay => format!("{facts}, but {}", what_is_left(best)),
        Reason::PriceLevels => format!("{facts}, but {}", price_levels(best)),
        Reason::Survivors => format!("{facts}, but {}", survivors(best.survivor_table)),
        Reason::NoReplay => format!("{facts}, more than {luck} can explain, but this record has no harsher replay, so run the pipeline again"),
        Reason::Trails => format!("{facts}, so although it has more alpha than {luck} can explain, it mostly holds the market and does no better"),
        Reason::Untradable => {
            let ic = text::metric("ic", best.metric("ic"));
            format!("{facts}, so the move behind its IC of {ic} is over before an order could fill")
        }
        Reason::Untraded => format!("{facts}, more than {luck} can explain, but {lack} to show that it pays for its costs"),
        Reason::Passed => format!("{facts}, more than exposure to the market and {luck} can explain, and {} in a harsher replay", replayed_sharpe(best)),
    };
    format!("{}: {reason}.", best.verdict().opening())
}

fn about_audit(best: &LeaderboardRow) -> String {
    match best.nodes().find_map(|(_, node)| node.leak.as_ref()) {
        Some(leak) => format!("these scores count for nothing, since {leak}"),
        None => "these scores depend on your own code, which may read the future, and count for nothing until `quantdag audit` passes".to_owned(),
    }
}

fn about_backtest(row: &LeaderboardRow, subject: &str) -> String {
    let survivors = match row.is_among_survivors() {
        true => "among survivors, ",
        false => "",
    };
    let (own, held) = (fixed(row.metric("sharpe"), 2), fixed(row.held("sharpe"), 2));
    let benchmark = row.benchmark_name();
    format!("{survivors}{subject} has a Sharpe ratio of {own} against {held} for {benchmark}")
}

/// Empty if there are no scores.
fn about_model(row: &LeaderboardRow, subject: &str) -> String {
    let ranged = |name: &str| {
        let value = text::metric(name, row.metric(name));
        match row.interval(name) {
            [low, _] if low.is_nan() => value,
            interval => format!("{value} ({})", text::metric_interval(name, interval)),
        }
    };
    let is_known = |name: &&str| !row.metric(name).is_nan();
    let scored = ["accuracy", "rmse"].into_iter().find(is_known).map(|name| {
        let baseline = text::metric(name, row.metric(&format!("baseline_{name}")));
        format!(
            "an {name} of {} against a baseline of {baseline}",
            ranged(name)
        )
    });
    let ranking = Some("ic").filter(|name| row.ranks_symbols() && is_known(name));
    let scored = ranking
        .map(|name| format!("an IC of {}", ranged(name)))
        .or(scored);
    let tradable = Some("tradable_ic").filter(is_known);
    let tradable = tradable.map(|name| format!("a tradable IC of {}", ranged(name)));
    match Vec::from_iter(scored.into_iter().chain(tradable)).join(", and ") {
        scores if scores.is_empty() => scores,
        scores => format!("{subject} has {scores}"),
    }
}

fn replayed_sharpe(row: &LeaderboardRow) -> String {
    let sharpe = row.replay().map_or(f64::NAN, |replay| replay.sharpe);
    // A replay in which nothing could be traded has no ratio, and earned nothing.
    fixed(if sharpe.is_nan() { 0.0 } else { sharpe }, 2)
}

fn what_is_left(row: &LeaderboardRow) -> String {
    let losses = Vec::from_iter(row.replay().iter().flat_map(|replay| &replay.losses));
    let notable = losses.iter().take(2);
    let notable = notable.filter(|(_, loss)| **loss >= NOTABLE_LOSS * losses[0].1);
    let terms = Vec::from_iter(notable.map(|(term, _)| text::harshness(**term)));
    let terms = match terms.is_empty() {
        true => "harsher terms".to_owned(),
        false => terms.join(" and "),
    };
    let mut left = format!(
        "with {terms} the Sharpe ratio left is {}, which fails the tests for skill",
        replayed_sharpe(row)
    );
    if !row.price_levels.is_empty() {
        left += &format!("; also, {}", price_levels(row));
    }
    left
}

pub fn price_levels(row: &LeaderboardRow) -> String {
    let named = row.price_levels.iter().take(MOST_COLUMNS);
    let mut columns = text::join(named.map(|column| format!("`{column}`")));
    if row.price_levels.len() > MOST_COLUMNS {
        columns += &format!(" and {} more", row.price_levels.len() - MOST_COLUMNS);
    }
    format!(
        "its score compares price levels across symbols ({columns}), which vendors adjust for later splits"
    )
}

/// Empty without a table.
pub fn survivors(table: Option<(&String, &usize)>) -> String {
    table.map_or_else(String::new, |(name, &lacking)| {
        format!(
            "it reads `{name}`, which has no dates and lacks {} ending early, and so tells which ones survived",
            text::count(lacking, "symbol")
        )
    })
}
