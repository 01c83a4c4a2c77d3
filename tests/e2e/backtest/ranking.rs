//! Flat signals, ties and weights under `top`, and scores that cannot mean what they seem to.

use std::collections::BTreeSet;

use super::harness::*;
use crate::support::{Project, metric};

const TOP: &str = "positions: top, cost_bps: 0";

const RULES: &str = "
split: {train: 200, test: 100}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 6, bars: 400}
  always: {kind: rule, input: prices, long: close > 0}
  trade:  {kind: backtest, input: always, positions: top, top: 2}
";

#[test]
fn a_flat_signal_is_no_candidate() {
    let rule = |name, side| {
        (
            closes(name, &[10.0]),
            sides(&closes(name, &[10.0]), &[side]),
        )
    };
    let inputs = inputs([rule("A", 0), rule("B", 0), rule("C", 1)]);
    assert_near(
        &backtest(&format!("{TOP}, top: 2"), &inputs).last_weights(),
        &[0.0, 0.0, 1.0],
    );
    let never = ["--set", "always.long=close < 0", "--set", "trade.bottom=1"];
    assert_eq!(
        metric(&Project::new(RULES).run(&never), "trade", "trades"),
        0.0
    );
}

#[test]
fn a_tie_goes_to_what_is_held() {
    for held in 0..4 {
        let mut first = [1.0; 4];
        first[held] = 2.0;
        let result = backtest(
            &format!("{TOP}, top: 1"),
            &ranked(&[first, [1.0; 4], [1.0; 4]]),
        );
        assert_near(&result.last_weights(), &first.map(|score| score - 1.0));
        assert!(!result.warns("ties"));
    }
}

#[test]
fn other_ties_go_by_the_seed() {
    let project = Project::new(RULES);
    let bought = |seed: u64| {
        let trades = project.show(
            "trade",
            &["--table", "trades", "--set", &format!("seed={seed}")],
        );
        assert_eq!(trades.rows.len(), 2);
        trades.texts("symbol").join(" ")
    };
    assert!(BTreeSet::from_iter((0..5).map(bought)).len() > 2);
    assert!(
        project.run(&[])["warnings"]
            .to_string()
            .contains("ties decided")
    );
}

#[test]
fn weights_by_score_keep_both_sides() {
    let weights = |scores| {
        backtest(
            &format!("{TOP}, top: 2, bottom: 2, weights: score"),
            &ranked(&[scores]),
        )
        .last_weights()
    };
    assert_near(
        &weights([3.0, 1.0, -2.0, -8.0]),
        &[0.375, 0.125, -0.1, -0.4],
    );
    // Measured from 0.5, which lies midway between the sides.
    assert_near(&weights([0.9, 0.6, 0.4, 0.2]), &[0.4, 0.1, -0.125, -0.375]);
}

#[test]
fn a_score_of_zero_is_flat() {
    let inputs = scored(closes("A", &[10.0; 3]), &[1.0, 0.0, -1.0]);
    assert_near(
        backtest("positions: long_short", &inputs).column("A", "position"),
        &[1.0, 0.0, -1.0],
    );
}

#[test]
fn a_probability_needs_a_threshold() {
    let inputs = scored(closes("A", &[10.0; 100]), &[0.4, 0.6].repeat(50));
    assert!(refusal("", &inputs).contains("set `threshold: 0.5`"));
    assert_eq!(backtest("threshold: 0.5", &inputs).metric("trades"), 49.0);
    assert!(
        backtest("", &scored(closes("A", &[10.0; 100]), &[0.01; 100])).warns("bought and held")
    );
}

#[test]
fn what_cannot_change_a_rule_is_refused() {
    let rule = || inputs([(closes("A", &[10.0]), sides(&closes("A", &[10.0]), &[1]))]);
    for yaml in [
        "min_confidence: 0.6",
        "threshold: 0.5",
        "positions: top, top: 2, weights: score",
    ] {
        assert!(refusal(yaml, &rule()).contains("has no effect"), "{yaml}");
    }
    let filtered = rule().with("filter", rule().input().clone());
    assert!(refusal("filter: other, min_confidence: 0.6", &filtered).contains("has no effect"));
}

#[test]
fn min_confidence_on_a_rule_judges_its_filter() {
    let bars = closes("A", &[10.0; 3]);
    let filter = classes(&bars, &[[0.5, 0.3, 0.2], [0.7, 0.1, 0.2], [0.5, 0.3, 0.2]]);
    let inputs = inputs([(bars.clone(), sides(&bars, &[1; 3]))]).with("filter", filter);
    let result = backtest("filter: other, min_confidence: 0.6", &inputs);
    assert_near(result.column("A", "position"), &[0.0, 1.0, 1.0]);
}
