//! From a few recent bars and an empty cache, a model gives what the pipeline gives on all bars.

use super::{
    EXPORTED, FROM_MODEL, RECENT, SYMBOLS, assert_same, exported, from_model, json, rows, sets,
    write_bars,
};
use crate::fixtures::{BARS, bars, date, warns};
use crate::support::Project;

/// Its second fold is long enough for a short window to begin inside it.
pub const BASE: &str = "\
split: {train: 200, test: 130}
nodes:
  prices: {kind: fetch, path: data/*.csv}
  ta:     {kind: indicators, input: prices, columns: {move: pct_change(close), trend: 'close / ema(close, 150)', flow: 'obv(close, volume) / 1e5'}}
  target: {kind: label, input: prices, method: direction, horizon: 2}
  model:  {kind: classifier, input: ta, labels: target, model: logistic}
  trade:  {kind: backtest, input: model, positions: long_short}
";

#[track_caller]
fn check(pipeline: &str, symbols: usize, settings: &[&str]) -> Project {
    let project = exported(Project::new(pipeline), symbols, settings);
    let said = from_model(&project, &[]);
    assert_same(
        &said,
        &json(&project, &[&["predict", "p.yaml"], &sets(settings)]),
        0.0,
    );
    assert!(!project.path("empty/results").exists());
    project
}

#[test]
fn a_model_gives_the_score_and_the_weight_that_a_full_run_shows() {
    for scope in ["scope=symbol", "scope=pooled"] {
        let project = check(BASE, 2, &[scope]);
        let said = &from_model(&project, &[])["predictions"][1];
        let last = |node, column| project.show(node, &sets(&[scope])).numbers(column).pop();
        assert_eq!(said["time"], date(BARS - 1));
        // The estimate of memory is that of training.
        from_model(&project, &["--memory", "1MB"]);
        assert_eq!(said["score"].as_f64(), last("model", "score"));
        assert_eq!(said["target_weight"].as_f64(), last("trade", "position"));
    }
}

#[test]
fn fitted_preparation_and_models_with_windows() {
    let prepared = [
        "filled={kind: impute, input: prices, method: forward}",
        "changes={kind: detrend, input: filled}",
        "tamed={kind: outliers, input: [changes, ta], action: sample, factor: 0.5}",
        "scaled={kind: scale, input: tamed}",
        "kept={kind: select, input: scaled, max_correlation: 0.9}",
        "reduced={kind: pca, input: kept, components: 3}",
        "smooth={kind: dwt, input: reduced, wavelet: haar, level: 1, window: 16}",
        "slow={kind: indicators, input: smooth, columns: {memory: 'ema(pc1, 100)'}}",
        "model={kind: classifier, input: [smooth, slow], labels: target, model: lstm, window: 4, units: [3], epochs: 1}",
    ];
    check(BASE, 1, &prepared);
    check(
        BASE,
        2,
        &[&prepared[..], &["scope=pooled", "split.window=rolling"]].concat(),
    );
}

#[test]
fn tuned_models_rules_and_backtests() {
    let model = [
        "scaled={kind: scale, input: ta}",
        "model.input=scaled",
        "tuned={kind: tune, input: model, method: grid, space: {model.c: [0.01, 10], scaled.method: [robust, minmax]}}",
        "trade.input=tuned",
    ];
    check(BASE, 3, &model);
    let rule = "\
split: {train: 200, test: 130, window: rolling}
params: {fast: 5}
nodes:
  prices: {kind: fetch, path: data/*.csv}
  cross:  {kind: rule, input: prices, long: 'sma(close, $fast) > sma(close, 30)'}
  tuned:  {kind: tune, input: cross, backtest: trade, method: grid, space: {params.fast: [2, 9, 14], trade.stop_loss: [0.01, 0.02]}}
  trade:  {kind: backtest, input: tuned, start: first_test, benchmark: index}
  index:  {kind: fetch, path: data/A.csv}
";
    check(rule, 3, &[]);
}

#[test]
fn votes_stacks_and_models_that_feed_models() {
    let other = "other={kind: classifier, input: ta, labels: target, trees: 4, max_depth: 2}";
    for top in [
        "top={kind: ensemble, input: [model, other]}",
        "top={kind: ensemble, input: [model, other], method: stack}",
        "top={kind: classifier, input: [model, other], labels: target, model: cnn, window: 8, filters: 2, epochs: 1}",
    ] {
        check(BASE, 2, &[other, top, "trade.input=top"]);
    }
    let tuned_stack = [
        other,
        "top={kind: ensemble, input: [model, other], method: stack, inner_folds: 1}",
        "tuned={kind: tune, input: top, method: grid, space: {model.c: [0.01, 10]}}",
        "ta.columns={move: pct_change(close)}",
        "trade.input=tuned",
    ];
    check(BASE, 1, &tuned_stack);
    let meta = [
        "calls={kind: label, input: prices, side: model, method: barrier, take_profit: 0.02, stop_loss: 0.02, horizon: 5}",
        "slow={kind: indicators, input: model, columns: {mood: 'ema(model.score, 20)'}}",
        "meta={kind: classifier, input: [ta, slow], labels: calls, model: naive_bayes}",
        "trade.input=meta",
        "scope=pooled",
    ];
    check(BASE, 3, &meta);
}

#[test]
fn rules_with_state_and_accounts_that_remember() {
    let rule = "held={kind: rule, input: [prices, model], enter_long: model.score > 0.1, exit_long: 'close < sma(close, 60)'}";
    check(
        BASE,
        3,
        &[
            rule,
            "trade={kind: backtest, input: held, trailing_stop: 0.03, max_hold: 50}",
        ],
    );
    let top =
        "trade={kind: backtest, input: model, positions: top, top: 3, replace: 1, rebalance: 7}";
    check(BASE, 6, &[top]);
    let unfitted =
        "model={kind: rule, input: prices, score: 'cs_rank(bars_since(close > 1.01 * open))'}";
    check(BASE, 6, &[top, unfitted]);
}

#[test]
fn portfolios() {
    let book = [
        "target.method=return",
        "model={kind: regressor, input: ta, labels: target, model: linear}",
        "book={kind: portfolio, input: model, method: mean_variance, window: 60, net: 0, max_turnover: 0.5, rebalance: 1w}",
        "trade={kind: backtest, input: book}",
    ];
    check(BASE, 5, &book);
    let tuned = [
        "scope=pooled",
        "tuned={kind: tune, input: book, backtest: trade, method: grid, space: {book.window: [30, 60]}}",
        "trade.input=tuned",
    ];
    check(BASE, 3, &[&book[..], &tuned].concat());
}

#[test]
fn factors_across_a_universe_that_a_formula_chooses() {
    let market = [
        "scope=pooled",
        "prices.universe={top: 4, by: 'mean(volume, 5)', rebalance: 1w}",
        "ta={kind: indicators, input: prices, set: alpha158, each: 'fill(cs_zscore(x), 0)'}",
        "model={kind: classifier, input: ta, labels: target, trees: 3, max_depth: 3}",
    ];
    let file = std::fs::read(check(BASE, 6, &market).path("model.qd")).unwrap();
    // An export falls back on the whole window if the short one gives other figures.
    assert!(String::from_utf8_lossy(&file).contains(r#""short_window":["#));
}

#[test]
fn longer_bars_beside_daily_ones() {
    let weekly = [
        "weeks={kind: resample, input: prices, every: 1w}",
        "slow={kind: indicators, input: weeks, columns: {week: 'rsi(close, 4)'}}",
    ];
    check(
        BASE,
        2,
        &[&weekly[..], &["model.input=[ta, slow]"]].concat(),
    );
    let by_week = [
        "model.input=[slow, ta]",
        "target.input=weeks",
        "split={train: 30, test: 20}",
    ];
    check(BASE, 2, &[&weekly[..], &by_week].concat());
}

/// A window steps over missing values, so it may reach much further back than its length.
#[test]
fn a_window_that_steps_over_a_long_gap_gets_all_the_rows_that_it_needs() {
    let settings = [
        "scope=pooled",
        "ta={kind: indicators, input: prices, columns: {level: 'fill(rank(volume, 5), 0)', turn: 'slope(fill(slope(volume, 5), 0), 3)'}}",
    ];
    let project = Project::new(BASE);
    let blank = |(line, row): (&str, usize)| match (280..392).contains(&row) {
        true => format!("{},\n", line.rsplit_once(',').unwrap().0),
        false => format!("{line}\n"),
    };
    let gapped = String::from_iter(bars(9, BARS).lines().zip(0..).map(blank));
    project.write("data/G.csv", rows(&gapped, 0..EXPORTED));
    let project = exported(project, 1, &settings);
    project.write("data/G.csv", &gapped);
    project.write("recent/G.csv", rows(&gapped, RECENT));
    let full = json(&project, &[&["predict", "p.yaml"], &sets(&settings)]);
    assert_same(&from_model(&project, &[]), &full, 0.0);
}

#[test]
fn joined_tables_an_index_and_a_file_of_members() {
    let joined = [
        "index={kind: fetch, path: index/A.csv}",
        "market={kind: scale, input: index, columns: close}",
        "rates={kind: table, path: rates.csv, delay: 5d}",
        "sectors={kind: table, path: sectors.csv}",
        "model.input=[ta, market, rates, sectors]",
    ];
    let rates = (0..BARS)
        .step_by(5)
        .map(|bar| format!("{},{}\n", date(bar), bar * 7 % 11));
    let rates = "date,rate\n".to_owned() + &String::from_iter(rates);
    for scope in ["scope=symbol", "scope=pooled"] {
        let project = Project::new(BASE);
        let members = format!("prices.universe={}", project.path("members.csv").display());
        let settings = [&joined[..], &[&members, scope]].concat();
        let spells = SYMBOLS[..3]
            .iter()
            .map(|symbol| format!("{symbol},2020-01-01,\n"));
        project.write(
            "members.csv",
            "symbol,from,to\n".to_owned() + &String::from_iter(spells),
        );
        project.write(
            "sectors.csv",
            "symbol,sector\nA,Energy\nB,Banks\nC,Energy\n",
        );
        project.write("rates.csv", rows(&rates, 0..78));
        write_bars(&project, "index", 1, 0..EXPORTED);
        let project = exported(project, 3, &settings);
        write_bars(&project, "index", 1, 0..BARS);
        project.write("rates.csv", &rates);
        let full = json(&project, &[&["predict", "p.yaml"], &sets(&settings)]);

        for file in ["members.csv", "sectors.csv"] {
            std::fs::remove_file(project.path(file)).unwrap();
        }
        project.write("rates.csv", rows(&rates, 77..80));
        let others = sets(&["index.path=recent/A.csv", "rates.path=rates.csv"]);
        let said = from_model(&project, &others);
        assert_same(&said, &full, 0.0);
        assert!(warns(&said, "members that it had at the export"));

        let with = |more: &[&'static str]| {
            [&FROM_MODEL[..], &sets(&["prices.path=recent/*.csv"]), more].concat()
        };
        let error = project.fails(2, &with(&others[..2]));
        assert!(error.contains("`rates` has none"), "{error}");
        project.write(
            "now.csv",
            format!(
                "symbol,from,to\nA,2020-01-01,\nB,2020-01-01,{}\n",
                date(395)
            ),
        );
        let said = from_model(
            &project,
            &[&others[..], &sets(&["prices.universe=now.csv"])].concat(),
        );
        assert_eq!(said["predictions"][1]["target_weight"], 0.0);
        project.write("rates.csv", rows(&rates, 79..80));
        assert!(
            project
                .fails(1, &with(&others))
                .contains("some may be missing")
        );
    }
}
