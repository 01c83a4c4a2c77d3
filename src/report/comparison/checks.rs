//! Each test behind a row's verdict, in words, beside what it has to beat.

use serde::Serialize;

use super::verdict::{Reason, confidence};
use super::{Baseline, LeaderboardRow, Luck, Standing, Tests, Trials, sentence};
use crate::report::factors;
use crate::report::text::{self, chance, count, metric};
use crate::trading::luck::CONFIDENCE;
use crate::trading::performance::{Year, returns, sharpe};

/// A figure in words, and whether it passed, unless it was not put to the test.
pub type Mark = (String, Option<bool>);

#[derive(Serialize)]
pub struct Check {
    pub test: String,
    pub needs: String,
    pub result: Mark,
    pub replay: Option<Mark>,
}

impl Check {
    fn new(test: &str, needs: &str, result: impl Into<String>, passed: bool) -> Self {
        Self {
            test: test.to_owned(),
            needs: needs.to_owned(),
            result: (result.into(), Some(passed)),
            replay: None,
        }
    }

    fn with_replay(self, replay: Option<Mark>) -> Self {
        Self { replay, ..self }
    }
}

/// Unless there is nothing to test, the verdict is `skill` exactly if all of these pass.
pub fn all(row: &LeaderboardRow, trials: &Trials) -> Vec<Check> {
    let sure = match trials.count + trials.elsewhere {
        0 | 1 => "95% sure".to_owned(),
        tries => format!("95% sure, after {tries} tries,"),
    };
    let mut checks = match (&row.luck, &row.curve) {
        (Some(luck), _) => of_backtest(row, luck, &sure),
        (None, Some(curve)) => {
            let returns = count(curve.time.len() - 1, "return");
            vec![Check::new("History", "32 returns", returns, false)]
        }
        (None, None) => of_predictions(row, trials.independent, &sure),
    };
    if !row.price_levels.is_empty() {
        let needs = "No comparison of prices that later splits have changed";
        let columns = text::shortened(&row.price_levels.join(", "), 60);
        checks.push(Check::new("Price levels", needs, columns, false));
    }
    if let Some((table, _)) = row.survivor_table {
        let needs = "No table that tells which symbols survived";
        checks.push(Check::new("Survivors", needs, table.clone(), false));
    }
    let (needs, result) = match row.standing {
        Standing::Sound => return checks,
        Standing::Leaky => ("Training rows before test rows", "shuffled split"),
        Standing::Unverified => ("Your own code has passed the audit", "not verified"),
    };
    // Scores that may have seen the future pass nothing.
    for check in &mut checks {
        let marks = [&mut check.result].into_iter().chain(&mut check.replay);
        marks.for_each(|mark| mark.1 = None);
    }
    checks.insert(0, Check::new("No look-ahead", needs, result, false));
    checks
}

/// The row's own sentence, as if it stood alone among the same trials.
pub fn sentence(row: &LeaderboardRow, trials: &Trials) -> String {
    sentence::of(std::slice::from_ref(row), trials)
}

fn of_backtest(row: &LeaderboardRow, luck: &Luck, sure: &str) -> Vec<Check> {
    let (tests, replay) = (&luck.tests, luck.replay.as_ref());
    let retested = replay.and_then(|replay| replay.tests.as_ref());
    let ranged = |ratio: f64, tests: Option<&Tests>| -> Mark {
        let (ratio, interval) = (metric("sharpe", ratio), tests.map(|t| t.sharpe_interval));
        match interval.filter(|[low, _]| !low.is_nan()) {
            Some(bounds) => (
                format!("{ratio} ({})", text::interval(bounds)),
                Some(bounds[0] > 0.0),
            ),
            None => (ratio, tests.map(|_| false)),
        }
    };
    let total = text::percent(row.metric("total_return"));
    let (ratio, is_above) = ranged(row.metric("sharpe"), Some(tests));
    let replayed_total = replay.map(|replay| {
        let passed = retested.map(|tests| tests.profitable);
        (text::percent(replay.total_return), passed)
    });
    let needs = [
        "A total return above 0, after costs",
        "A 90% interval above 0",
    ];
    let mut checks = vec![
        Check::new("Profit", needs[0], total, tests.profitable).with_replay(replayed_total),
        Check::new("Sharpe ratio", needs[1], ratio, is_above == Some(true))
            .with_replay(replay.map(|replay| ranged(replay.sharpe, retested))),
    ];
    for &baseline in tests.deflated_alphas.keys() {
        let mark = |tests: &Tests| {
            let alpha = tests.deflated_alphas[&baseline];
            match alpha.is_nan() {
                true => ("not measurable".to_owned(), Some(false)),
                false => (chance(alpha) + " sure", Some(alpha >= CONFIDENCE)),
            }
        };
        let (name, ratio) = described(row, baseline);
        checks.push(Check {
            test: format!("Alpha over {name}"),
            needs: format!("{sure} of a gain beyond {name} (Sharpe ratio {ratio})"),
            result: mark(tests),
            replay: retested.map(mark),
        });
    }
    if !luck.hedged {
        let (name, held) = (row.benchmark_name(), metric("sharpe", row.held("sharpe")));
        checks.push(Check::new(
            &format!("No worse than {name}"),
            &format!("A Sharpe ratio of {held} or more, since the two move together"),
            metric("sharpe", row.metric("sharpe")),
            !row.trails_the_market(),
        ));
    }
    if replay.is_none() {
        let needs = "The same tests on harsher terms";
        checks.push(Check::new("Replay", needs, "not in this record", false));
    }
    checks
}

/// A baseline's name and Sharpe ratio.
fn described(row: &LeaderboardRow, baseline: Baseline) -> (String, String) {
    let curve = row.curve.as_ref().expect("a row with luck has a curve");
    let named = curve.evidence.named_benchmark.as_ref();
    let equity = match baseline {
        Baseline::BuyAndHold => named.map(|named| &named.buy_and_hold),
        Baseline::EqualWeights => curve.evidence.equal_weights.as_ref(),
        Baseline::Benchmark => None,
    };
    let (name, ratio) = match equity {
        Some(equity) => (
            baseline.name().to_owned(),
            sharpe(&returns(equity), Year::of(curve)),
        ),
        None => (row.benchmark_name(), row.held("sharpe")),
    };
    (name, metric("sharpe", ratio))
}

fn of_predictions(row: &LeaderboardRow, trials: f64, sure: &str) -> Vec<Check> {
    let ranged = |title: &str, name: &str, what: &str| {
        let confidence = confidence(row, name, trials);
        let result = format!(
            "{} ({}), {} sure",
            metric(name, row.metric(name)),
            text::metric_interval(name, row.interval(name)),
            chance(confidence)
        );
        let needs = format!("{sure} that the score is correlated with {what}");
        (!row.interval(name)[0].is_nan())
            .then(|| Check::new(title, &needs, result, confidence >= CONFIDENCE))
    };
    let plain = ranged("IC", "ic", "the return from the close");
    let mut checks = Vec::from_iter(plain.filter(|_| row.reason == Reason::Untradable));
    let tradable = "the return from the next fill";
    checks.extend(ranged("Tradable IC", "tradable_ic", tradable));
    if let Some((Some(found), all)) = factors::counts(row).filter(|_| checks.is_empty()) {
        let needs = "A rank IC whose q-value is 5% or less";
        let result = format!("{found} of {all}");
        checks.push(Check::new("Factors beyond luck", needs, result, found > 0));
    }
    if !checks.is_empty() {
        let needs = "A backtest that shows what is left after costs";
        checks.push(Check::new("Profit", needs, "no backtest", false));
    }
    checks
}
