//! Labels that judge another node's calls, events, and barriers from formulas.

use crate::fixtures::{date, project};
use crate::support::{Project, metric};

/// Long on the first three bars, flat on the fourth, and short after.
const BY_HAND: &str = "\
nodes:
  prices: {kind: fetch, path: A.csv}
  call:   {kind: rule, input: prices, long: volume < 4, short: volume > 4}
  target: {kind: label, input: prices, side: call, horizon: 2}
";

fn by_hand(settings: &[&str]) -> Vec<String> {
    let project = Project::new(BY_HAND);
    let closes = [100, 103, 101, 97, 100, 96, 99, 100, 100];
    let row = |(bar, close): (usize, &i32)| {
        format!(
            "{},{close},{},{},{close},{}\n",
            date(bar),
            close + 1,
            close - 1,
            bar + 1
        )
    };
    let rows = String::from_iter(closes.iter().enumerate().map(row));
    project.write("A.csv", format!("date,open,high,low,close,volume\n{rows}"));
    let settings = Vec::from_iter(settings.iter().flat_map(|setting| ["--set", setting]));
    let shown = project.show("target", &settings);
    shown.texts("label").into_iter().map(String::from).collect()
}

#[test]
fn a_call_wins_if_its_trade_earns_more_than_its_costs() {
    assert_eq!(
        by_hand(&[]),
        ["won", "lost", "lost", "", "won", "lost", "lost", "", ""]
    );
    // 1% does not pay for 60 basis points each way.
    let costly = by_hand(&["target.cost_bps=60"]);
    assert_eq!([&costly[0], &costly[4]], ["lost", "lost"]);
    let profits = by_hand(&["target.method=return"]);
    assert_eq!(
        [&profits[0], &profits[3], &profits[4]],
        ["0.01", "", "0.01"]
    );
    // The longs end at 97, and the short is still open.
    let held = by_hand(&["target.method=rule", "target.horizon=null"]);
    assert_eq!(held, ["lost", "lost", "lost", "", "", "", "", "", ""]);
}

#[test]
fn the_barriers_of_a_short_are_the_other_way_up() {
    let barriers = [
        "target.method=barrier",
        "target.take_profit=0.04",
        "target.stop_loss=0.02",
    ];
    // Bar 4 falls to 95, bar 5 rises to 100, and bar 6 to 101.
    assert_eq!(
        by_hand(&barriers),
        ["won", "lost", "lost", "", "won", "lost", "lost", "", ""]
    );
    // Without a touch the horizon decides: from 96 to 100 is a loss, and so is 99 to 100.
    let wide = by_hand(&[
        barriers[0],
        "target.take_profit=0.1",
        "target.stop_loss=0.1",
    ]);
    assert_eq!(wide, by_hand(&[]));
    let tight = by_hand(&[
        barriers[0],
        "target.take_profit=0.1",
        "target.stop_loss=0.005",
    ]);
    assert_eq!(tight[..5], ["won", "lost", "lost", "", "won"]);
}

#[test]
fn a_formula_sets_each_rows_barriers() {
    let with = |profit: &str| {
        let profit = format!("target.take_profit={profit}");
        by_hand(&[
            "target.side=null",
            "target.method=barrier",
            "target.stop_loss=0.1",
            &profit,
        ])
    };
    let (near, far) = (with("0.01"), with("0.09"));
    let mixed = with("if(volume < 4, 0.01, if(volume == 4, 0, 0.09))");
    assert!(near[0] == "up" && near[5] == "up" && far[5] == "flat");
    assert_eq!(mixed, [&near[..3], &[String::new()], &far[4..]].concat());
}

#[test]
fn only_events_have_labels() {
    let events = [
        "target.input=[prices, call]",
        "target.events=call.score != lag(call.score, 1)",
    ];
    assert_eq!(by_hand(&events), ["", "", "", "", "won", "", "", "", ""]);
}

const META: &str = "\
split: {train: 200, test: 60}
nodes:
  prices:  {kind: fetch, path: data/*.csv}
  ta:      {kind: indicators, input: prices, columns: {natr: 'natr(high, low, close, 5)', rsi: 'rsi(close, 5)'}}
  target:  {kind: label, input: prices}
  primary: {kind: classifier, input: ta, labels: target, trees: 5, max_depth: 2}
  calls:   {kind: label, input: [prices, ta], side: primary, method: barrier, horizon: 5, take_profit: natr / 100, stop_loss: natr / 100}
  meta:    {kind: classifier, input: [ta, primary], labels: calls, trees: 5, max_depth: 2}
  other:   {kind: classifier, input: primary, labels: calls, model: logistic}
  vote:    {kind: ensemble, input: [meta, other]}
  stack:   {kind: ensemble, input: [meta, other], method: stack, inner_folds: 1}
  tuned:   {kind: tune, input: meta, method: grid, space: {meta.max_depth: [1, 2]}}
  trade:   {kind: backtest, input: meta, positions: long_short}
  gated:   {kind: backtest, input: primary, filter: meta, positions: long_short}
";

#[test]
fn a_meta_model_trades_the_side_of_the_calls_that_it_expects_to_win() {
    let project = project(META);
    for scope in ["scope=symbol", "scope=pooled"] {
        let show = |node| project.show(node, &["--set", scope]);
        let side = |call: &&str| if *call == "up" { 1.0 } else { -1.0 };
        let sides = Vec::from_iter(show("primary").texts("prediction").iter().map(side));
        for node in ["meta", "vote", "stack", "tuned"] {
            let shown = show(node);
            let rows = shown
                .numbers("score")
                .into_iter()
                .zip(shown.numbers("p_won"));
            assert_eq!(rows.len(), sides.len());
            for ((score, won), side) in rows.zip(&sides) {
                assert!(
                    (score - side * (2.0 * won - 1.0).max(0.0)).abs() < 1e-9,
                    "{node}"
                );
            }
        }
        let [traded, gated] = ["trade", "gated"].map(|node| show(node).numbers("position"));
        let meta = show("meta");
        for (row, outcome) in meta.texts("prediction").into_iter().enumerate() {
            assert_eq!(traded[row], sides[row] * f64::from(outcome == "won"));
            assert!(outcome == "lost" || gated[row] == sides[row]);
        }
        assert!(traded.contains(&1.0) && traded.contains(&-1.0) && traded.contains(&0.0));
        // Only the bars' own end leaves a test row without a label.
        let run = project.run(&["--set", scope, "--only", "meta"]);
        assert!(metric(&run, "meta", "scored_rows") >= 390.0);
    }
}

#[test]
fn knowing_the_side_in_a_rising_market_earns_no_lead() {
    let project = Project::new(
        "split: {train: 200, test: 100}
nodes:
  prices: {kind: fetch, path: A.csv}
  call:   {kind: rule, input: prices, long: volume > 100, short: volume <= 100}
  calls:  {kind: label, input: prices, side: call}
  meta:   {kind: classifier, input: call, labels: calls, model: logistic}",
    );
    let row = |bar: usize| format!("{},{},{}\n", date(bar), 100 + bar, 100 + bar % 2);
    project.write(
        "A.csv",
        "date,close,volume\n".to_owned() + &String::from_iter((0..300).map(row)),
    );
    let run = project.run(&[]);
    assert_eq!(metric(&run, "meta", "accuracy"), 1.0);
    assert_eq!(metric(&run, "meta", "accuracy_lead"), 0.0);
}

#[test]
fn a_model_for_each_regime_learns_from_its_own_rows() {
    let project = project(META);
    let set = [
        "regime={kind: scale, input: ta}",
        "target={kind: label, input: [prices, regime], events: natr > 0}",
    ];
    let set = set.map(|setting| ["--set", setting]).concat();
    let fold = |node| project.show(node, &[&set[..], &["--fold", "1"]].concat());
    let (labels, regime) = (fold("target"), fold("regime").numbers("natr"));
    for (row, label) in labels.texts("label").into_iter().enumerate().take(259) {
        assert_eq!(!label.is_empty(), regime[row] > 0.0, "{row}");
    }
    let scores = project.show("primary", &set).numbers("score");
    assert!(scores.len() == 400 && scores.iter().all(|score| score.is_finite()));
}

#[test]
fn mistakes_are_named() {
    let project = project(META);
    for (setting, code, cause) in [
        ("calls.stop_loss=2 * natr", 1, "is in percent"),
        ("calls.stop_loss=natr / 3", 1, "is in percent"),
        ("calls.stop_loss=2", 2, "up to 1"),
        ("calls.stop_loss=2 *", 2, "at character"),
        ("calls.events=nart > 1", 1, "did you mean `natr`?"),
        ("calls.flat=drop", 2, "does not go with `side`"),
        ("calls.side=ta", 2, "takes predictions"),
        ("calls.input=[ta, prices]", 2, "takes bars"),
        ("target.input=[prices, ta]", 2, "no formula reads"),
        ("target.horizon=[1, 5]", 2, "several horizons"),
        ("primary.labels=calls", 2, "cycle"),
    ] {
        let error = project.fails(code, &["run", "p.yaml", "--only", "meta", "--set", setting]);
        let error = error.split_whitespace().filter(|word| *word != "│");
        let error = Vec::from_iter(error).join(" ");
        assert!(error.contains(cause), "{setting}: {error}");
    }
}
