//! Predictions as inputs: models that learn from models, and rules that follow them.

use crate::fixtures::{BARS, bars, bars_forking, date, project, ran, scores, total};
use crate::support::{Project, Shown, metric};

const FEEDING: &str = "\
split: {train: 200, test: 60}
nodes:
  prices: {kind: fetch, path: data/*.csv}
  ta:     {kind: indicators, input: prices, columns: {move: 'pct_change(close, 1)', rsi: 'rsi(close, 5)'}}
  target: {kind: label, input: prices, horizon: 2}
  first:  {kind: classifier, input: ta, labels: target, trees: 8, max_depth: 3}
  smooth: {kind: indicators, input: [first, prices], columns: {mean: 'sma(first.score, 3)', trend: 'close / sma(close, 50)'}}
  follow: {kind: rule, input: smooth, long: mean > 0 and trend > 1, short: mean < 0 and trend < 1}
  trade:  {kind: backtest, input: follow, positions: long_short}
";

const SECOND: &str =
    "  second: {kind: classifier, input: [ta, first, smooth], labels: target, model: logistic}\n";
const SCOPES: [&str; 2] = ["scope=symbol", "scope=pooled"];

/// The cells of a column on the rows of symbol `A`.
fn of_a<'a>(shown: &'a Shown, column: &str) -> Vec<&'a str> {
    let rows = shown.texts(column).into_iter().zip(shown.texts("symbol"));
    rows.filter(|row| row.1 == "A").map(|row| row.0).collect()
}

#[test]
fn what_follows_a_model_sees_its_test_rows_end_to_end_and_fits_nothing() {
    for (scope, fits) in SCOPES.into_iter().zip([8, 4]) {
        let project = project(FEEDING);
        let set = ["--set", scope];
        assert_eq!(total(&project.run(&set), "fits"), fits);
        let [first, smooth, follow] = ["first", "smooth", "follow"].map(|n| project.show(n, &set));
        assert_eq!(follow.texts("time"), first.texts("time"));
        assert_eq!(follow.texts("time")[0], date(200));

        let number = |text: &&str| text.parse().unwrap_or(f64::NAN);
        let [score, mean, trend] = [(&first, "score"), (&smooth, "mean"), (&smooth, "trend")]
            .map(|(shown, column)| Vec::from_iter(of_a(shown, column).iter().map(number)));
        // The bars keep their history, and the mean runs on across the folds.
        assert!(trend[0].is_finite() && mean[1].is_nan());
        for (scores, mean) in score.windows(3).zip(&mean[2..]) {
            assert!((scores.iter().sum::<f64>() / 3.0 - mean).abs() < 1e-12);
        }
    }
}

#[test]
fn training_rows_are_what_a_purged_walk_forward_would_predict() {
    let project = project(FEEDING);
    let copy = "seen={kind: indicators, input: first, columns: {score: first.score}}";
    let set = [
        "--set",
        "split={train: 240, test: 60, embargo: 3}",
        "--set",
        copy,
    ];
    let seen = project.show("seen", &[&set[..], &["--fold", "0"]].concat());
    let seen = of_a(&seen, "score");
    // The second half of the window is predicted in thirds.
    let inner = project.show(
        "first",
        &["--set", "split={train: 120, test: 40, embargo: 3}"],
    );
    assert_eq!(seen[..120], [""; 120]);
    assert_eq!(seen[120..240], of_a(&inner, "score")[..120]);
    assert_eq!(
        seen[240..],
        of_a(&project.show("first", &set), "score")[..60]
    );
}

#[test]
fn a_stack_and_a_reader_share_their_inner_fits() {
    let other = "  other: {kind: classifier, input: ta, labels: target, model: logistic}
  stack: {kind: ensemble, input: [first, other], method: stack}\n";
    let run = project(&[FEEDING, SECOND, other].concat()).run(&[]);
    assert_eq!(run["nodes"]["first"]["fits"], 8 * 4);
}

#[test]
fn later_bars_change_no_earlier_prediction() {
    let holdout = format!("split={{scheme: holdout, test: {}}}", date(250));
    for split in ["split.window=expanding", "split.window=rolling", &holdout] {
        for scope in SCOPES {
            let project = project(&[FEEDING, SECOND].concat());
            let shown = || {
                let set = ["--set", split, "--set", scope];
                ["second", "follow"].map(|node| project.show(node, &set))
            };
            let before = shown();
            project.write("data/A.csv", bars_forking(1, BARS, 300));
            for (before, after) in before.iter().zip(shown()) {
                let kept = of_a(before, "time").partition_point(|time| **time < *date(300));
                let (before, after) = (of_a(before, "score"), of_a(&after, "score"));
                assert_eq!(before[..kept], after[..kept], "{split} {scope}");
                assert!(before != after && !before[kept - 1].is_empty());
            }
        }
    }
}

#[test]
fn a_shuffled_split_gives_a_reader_the_withheld_rows() {
    let project = project(&[FEEDING, SECOND].concat());
    let set = [
        "split={scheme: shuffled}",
        "trade=null",
        "second.input=[ta, first]",
    ];
    let set = set.map(|setting| ["--set", setting]).concat();
    let [first, second] = ["first", "second"].map(|node| project.show(node, &set));
    assert_eq!(first.texts("time"), second.texts("time"));
    let present = |shown: &Shown| {
        shown
            .numbers("score")
            .iter()
            .filter(|s| !s.is_nan())
            .count()
    };
    assert!(present(&first) > 140 && present(&first) == present(&second));
}

#[test]
fn the_commands_and_the_cache_cover_it() {
    let project = project(&[FEEDING, SECOND].concat());
    project.write("data/A.csv", bars(1, BARS - 1));
    project.run(&[]);
    assert_eq!(ran(&project.run(&[])), [""; 0]);
    assert!(!project.ok(&["plan", "p.yaml", "--json"]).contains("_run"));
    let plan = project.ok(&["plan", "p.yaml", "--set", "first.trees=9"]);
    assert!(
        plan.contains("trees 8 → 9") && plan.contains("after `"),
        "{plan}"
    );

    project.write("data/A.csv", bars(1, BARS));
    let warm = project.run(&[]);
    assert_eq!(total(&warm, "fits"), 0);
    assert_eq!(
        scores(&warm),
        scores(&project.run(&["--cache", "cold", "--jobs", "1"]))
    );

    let latest = project.ok(&["predict", "p.yaml", "--json"]);
    let last = of_a(&project.show("second", &[]), "score")
        .pop()
        .map(String::from);
    assert!(latest.contains(&last.unwrap()), "{latest}");
    project.ok(&["audit", "p.yaml", "--cuts", "2"]);
}

#[test]
fn a_model_of_slower_bars_or_of_an_index_is_fitted_in_the_readers_folds() {
    let project = project(&[FEEDING, SECOND].concat());
    project.write("index.csv", bars(3, BARS));
    for bars in [
        "{kind: fetch, path: index.csv}",
        "{kind: resample, input: prices, every: 2}",
    ] {
        let set = [
            &format!("other={bars}"),
            "other_ta={kind: indicators, input: other, columns: {move: 'pct_change(close, 1)'}}",
            "other_target={kind: label, input: other}",
            "first={kind: classifier, input: other_ta, labels: other_target, model: logistic}",
            "smooth.input=[prices, first]",
        ];
        let set = set.map(|setting| ["--set", setting]).concat();
        for node in ["follow", "second"] {
            let shown = project.show(node, &set);
            let scores = of_a(&shown, "score");
            assert!(
                scores.len() == 200 && !scores[6..].contains(&""),
                "{bars} {node}"
            );
        }
    }
}

#[test]
fn a_rule_votes_among_the_classes_of_a_model() {
    let project = project(FEEDING);
    let set = [
        "--set",
        "trend={kind: rule, input: ta, long: rsi > 60, short: rsi < 40}",
        "--set",
        "vote={kind: ensemble, input: [trend, first]}",
        "--set",
        "trend.input=[ta, first]",
    ];
    let [vote, trend, first] = ["vote", "trend", "first"].map(|node| project.show(node, &set));
    let members = trend
        .numbers("score")
        .into_iter()
        .zip(first.numbers("score"));
    for (vote, (rule, model)) in vote.numbers("score").into_iter().zip(members) {
        assert!((vote - (rule + model) / 2.0).abs() < 1e-12);
    }
    assert_eq!(vote.rows.len(), 400);
}

#[test]
fn a_rule_compares_the_symbols_separate_models() {
    let project = project(FEEDING);
    let set = [
        "--set",
        "follow={kind: rule, input: first, score: cs_demean(first.score)}",
    ];
    let (first, follow) = (project.show("first", &[]), project.show("follow", &set));
    let of = |shown: &Shown, symbol: &str| {
        let rows = shown
            .numbers("score")
            .into_iter()
            .zip(shown.texts("symbol"));
        Vec::from_iter(rows.filter(|row| row.1 == symbol).map(|row| row.0))
    };
    let pairs = of(&first, "A").into_iter().zip(of(&first, "B"));
    assert_eq!(follow.rows.len(), 400);
    for (demeaned, (a, b)) in of(&follow, "A").into_iter().zip(pairs) {
        assert!((demeaned - (a - b) / 2.0).abs() < 1e-12);
    }
    assert_eq!(total(&project.run(&set), "fits"), 0);
    let learner = "second={kind: classifier, input: follow, labels: target}";
    let error = project.fails(2, &["check", "p.yaml", set[0], set[1], "--set", learner]);
    assert!(error.contains("scope: pooled"), "{error}");
}

#[test]
fn a_rule_that_is_scored_against_labels_still_fits_nothing() {
    let run = project(FEEDING).run(&["--set", "follow.labels=target"]);
    assert_eq!(total(&run, "fits"), 8);
    assert!(metric(&run, "follow", "ic").is_finite());
}

#[test]
fn a_model_and_the_backtest_that_follows_it_are_one_result() {
    let run = project(FEEDING).run(&[]);
    assert_eq!(run["evidence"]["trials"], 1);
    assert_eq!(
        run["evidence"]["configurations"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn price_levels_are_followed_through_a_model_and_past_it() {
    let project = project(FEEDING);
    let named = |settings: &[&str]| {
        let settings = Vec::from_iter(settings.iter().flat_map(|own| ["--set", own]));
        let run = project.run(&settings);
        run["evidence"]["configurations"][0]["price_levels"].to_string()
    };
    let level = "ta.columns.level=close";
    assert_eq!(named(&[level, "trade.stop_loss=rsi / 1000"]), "[]");
    assert!(named(&[level, "scope=pooled"]).contains("ta.level"));
    assert!(named(&["smooth.columns.trend=close / 100"]).contains("smooth.trend"));
}

#[test]
fn a_large_sweep_of_what_follows_a_model_fits_it_once() {
    let project = project(FEEDING);
    let costs = format!("sweep={{trade.cost_bps: {:?}}}", Vec::from_iter(1..=20));
    let swept = project.run(&["--set", &costs, "--jobs", "1"]);
    assert_eq!(total(&swept, "fits"), 8);
    assert_eq!(ran(&project.run(&["--set", &costs])), [""; 0]);
    let single = project.run(&["--set", "trade.cost_bps=19", "--cache", "cold"]);
    assert_eq!(scores(&swept)[18], scores(&single)[0]);
}

#[test]
fn check_knows_the_columns_of_a_model() {
    let misspelt = "smooth.columns.mean=first.p_upp";
    let error = project(FEEDING).fails(2, &["check", "p.yaml", "--set", misspelt]);
    assert!(error.contains("did you mean `first.p_up`?"), "{error}");
}

#[test]
fn too_long_a_chain_of_models_is_refused() {
    let link = |n: usize| {
        format!(
            "  m{n}: {{kind: classifier, input: m{}, labels: target}}\n",
            n - 1
        )
    };
    let chain = FEEDING.replace("first", "m0") + &String::from_iter((1..6).map(link));
    let error = project(&chain).fails(2, &["check", "p.yaml"]);
    assert!(error.contains("m5: more than the limit of 5"), "{error}");
}

/// A tree that is read in sample would seem sure, and the model on top would follow it blindly.
#[test]
fn a_reader_does_not_trust_a_model_that_knows_its_training_rows_by_heart() {
    let project = Project::new(
        "split: {train: 1000, test: 500}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 2, bars: 1500}
  ta:     {kind: indicators, input: prices, columns: {move: 'pct_change(close, 1)', rsi: 'rsi(close, 5)'}}
  target: {kind: label, input: prices}
  first:  {kind: classifier, input: ta, labels: target, model: knn, neighbors: 1}
  second: {kind: classifier, input: first, labels: target, model: logistic}",
    );
    assert!(metric(&project.run(&[]), "second", "log_loss") < 0.71);
}
