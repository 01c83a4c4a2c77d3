//! Rules with a score or a state, the calendar, and formulas across symbols in whole runs.

use quantdag::table::{Frame, Panel};
use serde_json::{Value, json};

use super::across::{apply, of_all, values};
use super::reference::{MISSING, assert_values, of_symbol};
use crate::support::{Project, metric};

const M: f64 = MISSING;

fn scores(parameters: Value, columns: &[(&str, &[f64])]) -> Vec<f64> {
    let input = Panel::from(Frame::daily("A", columns));
    of_all(&apply("rule", parameters, &input).unwrap(), "score")
}

#[test]
fn a_position_is_held_from_its_entry_to_its_exit() {
    let x = [
        M, 50.0, 25.0, 50.0, M, 60.0, 75.0, 50.0, 85.0, 60.0, 20.0, 90.0, 45.0,
    ];
    let long = json!({"enter_long": "x < 30", "exit_long": "x > 70"});
    let held = [M, 0.0, 1.0, 1.0, M, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0];
    assert_values(&scores(long, &[("x", &x)]), &held);
    let both = json!({"enter_long": "x < 30", "enter_short": "x > 80", "exit_short": "x < 50"});
    let held = [
        M, 0.0, 1.0, 1.0, M, 1.0, 1.0, 1.0, -1.0, -1.0, 1.0, -1.0, 0.0,
    ];
    assert_values(&scores(both, &[("x", &x)]), &held);
}

#[test]
fn an_exit_overrides_an_entry_and_is_not_awaited_before_one() {
    let x = [0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 1.0];
    let rule = json!({"enter_long": "x", "exit_long": "bars_since(x) >= 2 or x == 2"});
    assert_values(
        &scores(rule, &[("x", &x)]),
        &[0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0],
    );
}

#[test]
fn events_are_counted_through_a_gap() {
    let input = Panel::from(Frame::daily("A", &[("x", &[0.0, 3.0, M, 0.0, 5.0])]));
    assert_values(&values("bars_since(x)", &input), &[M, 0.0, M, 2.0, 0.0]);
    assert_values(
        &values("value_when(x, x * 2)", &input),
        &[M, 6.0, M, 6.0, 10.0],
    );
}

#[test]
fn the_calendar_is_that_of_the_source() {
    let project = Project::new(
        "nodes:
           prices: {kind: fetch, path: A.csv}
           ta: {kind: indicators, input: prices, columns: {h: hour(), d: weekday, month: month}}",
    );
    project.write(
        "A.csv",
        "time,close\n2024-03-31T22:00:00-04:00,1\n2024-03-31T23:00:00-04:00,2\n2024-04-01T00:00:00-04:00,3\n",
    );
    let shown = project.show("ta", &[]);
    assert_values(&shown.numbers("h"), &[22.0, 23.0, 0.0]);
    assert_values(&shown.numbers("d"), &[6.0, 6.0, 0.0]);
    assert_values(&shown.numbers("month"), &[3.0, 3.0, 4.0]);
}

#[test]
fn a_rule_has_one_form() {
    for (parameters, words) in [
        (
            "score: close, long: close > 1",
            "`long` cannot be combined with `score`",
        ),
        (
            "exit_long: close > 1, enter_short: close < 1",
            "`exit_long` needs `enter_long`",
        ),
        ("score: rank(close)", "cs_rank(x) across symbols"),
        (
            "score: 'cs_rank(close, 5)'",
            "`group` of `cs_rank` must be a series",
        ),
        ("score: 'cs_winsorize(close, 5)'", "from 0 to 0.5"),
    ] {
        let project = Project::new(&format!(
            "nodes:\n  p: {{kind: fetch, source: sample}}\n  r: {{kind: rule, input: p, {parameters}}}"
        ));
        let error = project.fails(2, &["check", "p.yaml"]);
        assert!(error.contains(words), "{error}");
    }
}

const MOMENTUM: &str = "split: {train: 200, test: 100}
nodes:
  prices: {kind: fetch, source: synthetic, bars: 400, symbols: 6}
  alpha:  {kind: indicators, input: prices, columns: {momentum: 'cs_zscore(pct_change(close, 20))'}}
  target: {kind: label, input: prices, method: return}
  model:  {kind: regressor, input: alpha, labels: target, model: linear}
  mom:    {kind: rule, input: alpha, score: momentum}
  trade:  {kind: backtest, input: mom, positions: top, top: 2}
";

#[test]
fn symbols_are_compared_alike_under_either_scope() {
    let project = Project::new(MOMENTUM);
    let pooled = ["--set", "scope=pooled"];
    let (alone, together) = (project.show("mom", &[]), project.show("mom", &pooled));
    assert_eq!(alone, together);
    let mut symbols = alone.texts("symbol");
    symbols.dedup();
    let last = |symbol: &&str| of_symbol(&alone, symbol, "score")[399];
    let last = Vec::from_iter(symbols.iter().map(last));
    assert_values(
        &[last.iter().sum(), last.iter().map(|z| z * z).sum()],
        &[0.0, 6.0],
    );
    let [alone, together] = [&[][..], &pooled].map(|scope| project.run(scope));
    assert_eq!(
        metric(&alone, "trade", "sharpe"),
        metric(&together, "trade", "sharpe")
    );
    assert!(metric(&alone, "model", "rmse") > 0.0);
}

#[test]
fn a_rule_with_labels_is_scored_on_the_test_rows_of_a_model() {
    let project = Project::new(MOMENTUM);
    let changes = [
        "scope=pooled",
        "mom.labels=target",
        "split={scheme: holdout, test: 0.5}",
    ];
    let run = project.run(&changes.map(|change| ["--set", change]).concat());
    // A line through one feature ranks as that feature does, or as its negative.
    let [rule, model] = ["mom", "model"].map(|node| metric(&run, node, "rank_ic").abs());
    assert_values(&[rule], &[model]);
}

#[test]
fn a_stop_a_label_and_a_universe_may_compare_symbols() {
    let project = Project::new(
        "nodes:
           prices: {kind: fetch, source: synthetic, bars: 300, symbols: 4}
           ta: {kind: indicators, input: prices, columns: {up: close > open, usual: cs_median(high / low - 1)}}
           rule: {kind: rule, input: ta, long: up}
           plain: {kind: backtest, input: rule}
           named: {kind: backtest, input: rule, stop_loss: usual / 2}
           inline: {kind: backtest, input: rule, stop_loss: cs_median(high / low - 1) / 2}
           target: {kind: label, input: prices, method: return, events: cs_rank(close / open) > 0.5}",
    );
    let run = project.run(&[]);
    let [plain, named, inline] = ["plain", "named", "inline"].map(|n| metric(&run, n, "sharpe"));
    assert!(named == inline && named != plain);
    let labels = project.show("target", &[]).numbers("label");
    assert_eq!(
        labels.iter().filter(|label| !label.is_nan()).count(),
        2 * 299
    );
    project.ok(&[
        "check",
        "p.yaml",
        "--set",
        "prices.universe={where: cs_rank(volume) > month / 24}",
    ]);
    let error = project.fails(2, &["check", "p.yaml", "--set", "named.stop_loss=usal"]);
    assert!(error.contains("did you mean `usual`?"), "{error}");
}

#[test]
fn a_rule_ranks_the_scores_of_separate_models() {
    let project = Project::new(MOMENTUM);
    let shown = project.show(
        "mom",
        &[
            "--set",
            "mom.input=model",
            "--set",
            "mom.score=cs_rank(model.score)",
        ],
    );
    let check = [
        "check",
        "p.yaml",
        "--set",
        "mom.input=[model, alpha]",
        "--set",
    ];
    project.ok(&[&check[..], &["mom.score=model.score * momentum"]].concat());
    let error = project.fails(2, &[&check[..], &["mom.score=score * momentum"]].concat());
    assert!(error.contains("has only model.prediction"), "{error}");
    assert_eq!(shown.rows.len(), 6 * 200);
    assert_values(
        &[shown.numbers("score").iter().sum::<f64>().round()],
        &[3.5 * 200.0],
    );
}

#[test]
fn a_text_that_no_symbol_has_is_warned_of() {
    let project = Project::new(
        "nodes:
           prices: {kind: fetch, source: synthetic, bars: 50, symbols: 3}
           sectors: {kind: table, path: sectors.csv}
           rule:
             kind: rule
             input: [prices, sectors]
             long: sector == 'Energy' or sector == 'banks' or fill(sector, 'Other') == 'Other'
           trade: {kind: backtest, input: rule}",
    );
    project.write(
        "sectors.csv",
        "symbol,sector\nSYN001,Banks\nSYN002,Energy\nSYN003,Banks\n",
    );
    for _cached in [false, true] {
        let warnings = project.run(&[])["warnings"].to_string();
        assert_eq!(
            warnings.matches("no symbol has that category").count(),
            1,
            "{warnings}"
        );
        assert!(warnings.contains("banks"), "{warnings}");
    }
}
