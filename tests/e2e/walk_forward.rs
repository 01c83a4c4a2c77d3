//! Tuning what learns no labels: rules, params, and the settings of a backtest.

use crate::fixtures::{BARS, bars, bars_forking, date, project, ran, scores, total};
use crate::support::{Project, Shown, metric};

const WALK: &str = "\
split: {train: 200, test: 60, window: rolling}
params: {fast: 5, slow: 20, cost: 5}
nodes:
  prices: {kind: fetch, path: data/A.csv}
  cross:  {kind: rule, input: prices, score: 'sma(close, $fast) / sma(close, $slow) - 1'}
  tuned:  {kind: tune, input: cross, backtest: trade, method: grid, space: {params.fast: {min: 2, max: 4}, params.slow: [8, 15, 30]}}
  trade:  {kind: backtest, input: tuned, positions: long_short, cost_bps: $cost}
";

fn sets<'a>(settings: &[&'a str]) -> Vec<&'a str> {
    settings.iter().flat_map(|own| ["--set", own]).collect()
}

/// The value of `path` that won in each fold.
fn winners<'a>(trials: &'a Shown, path: &str) -> Vec<&'a str> {
    let rows = trials.texts(path).into_iter().zip(trials.numbers("picked"));
    rows.filter(|row| row.1 == 1.0).map(|row| row.0).collect()
}

fn trials(project: &Project, more: &[&str]) -> Shown {
    project.show("tuned", &[more, &["--table", "trials"]].concat())
}

#[test]
fn each_fold_trades_the_rule_that_was_best_on_its_training_window() {
    let project = project(WALK);
    let (trials, tuned) = (trials(&project, &[]), project.show("tuned", &[]));
    let [fast, slow] = ["params.fast", "params.slow"].map(|path| winners(&trials, path));
    assert!(fast.len() == 4 && slow.iter().any(|own| *own != slow[0]));
    for (fold, scores) in tuned.texts("score").chunks(60).enumerate() {
        let windows = [("fast", fast[fold]), ("slow", slow[fold])];
        let [fast, slow] = windows.map(|(name, value)| format!("params.{name}={value}"));
        let plain = project.show("cross", &sets(&[&fast, &slow]));
        assert_eq!(
            scores,
            &plain.texts("score")[200 + 60 * fold..][..scores.len()]
        );
    }
    let [sharpe, picked] = ["sharpe", "picked"].map(|name| trials.numbers(name));
    for (sharpe, picked) in sharpe.chunks(9).zip(picked.chunks(9)) {
        let best = sharpe.iter().copied().fold(f64::MIN, f64::max);
        assert_eq!(
            sharpe[picked.iter().position(|&own| own == 1.0).unwrap()],
            best
        );
    }
}

#[test]
fn a_rule_is_judged_on_all_of_the_window_as_a_backtest_would_judge_it() {
    let project = project(WALK);
    let free = [
        "params.cost=0",
        "tuned.objectives=total_return",
        "params.fast=2",
        "params.slow=8",
    ];
    let trial = trials(&project, &sets(&free)).numbers("total_return")[0];
    project.write("data/A.csv", bars(1, 200));
    let plain = project.run(&sets(&[&free[..], &["trade.input=cross"]].concat()));
    assert!((trial - metric(&plain, "trade", "total_return")).abs() < 1e-12);
}

#[test]
fn the_backtest_trades_each_fold_with_the_settings_that_won_there() {
    let project = project(WALK);
    let by_name = ["tuned.space={trade.threshold: [-0.01, 0.001, 0.01]}"];
    let by_param = [
        "trade.threshold=$fast",
        "cross.score=sma(close, 5) / sma(close, 20) - 1",
        "tuned.space={params.fast: [-0.01, 0.001, 0.01]}",
    ];
    for (settings, path) in [
        (&by_name[..], "trade.threshold"),
        (&by_param, "params.fast"),
    ] {
        let settings = sets(settings);
        let trials = trials(&project, &settings);
        let thresholds = winners(&trials, path);
        assert!(thresholds.iter().any(|own| *own != thresholds[0]));
        let scores = project.show("tuned", &settings).numbers("score");
        let positions = project.show("trade", &settings).numbers("position");
        assert_eq!(positions.len(), 200);
        for (row, (score, position)) in scores.into_iter().zip(positions).enumerate() {
            let threshold: f64 = thresholds[row / 60].parse().unwrap();
            assert_eq!(position, (score - threshold).signum(), "{path}, row {row}");
        }
    }
}

#[test]
fn a_twin_of_the_tuned_backtest_keeps_its_own_settings() {
    let twin = "  twin: {kind: backtest, input: tuned, positions: long_short, cost_bps: $cost}\n";
    let project = project(&[WALK, twin].concat());
    let run = project.run(&["--set", "tuned.space={trade.threshold: [0.02]}"]);
    let plain = ["trade.input=cross", "twin=null", "trade.start=first_test"];
    let with = |threshold| {
        let run = project.run(&sets(&[&plain[..], &[threshold]].concat()));
        metric(&run, "trade", "total_return")
    };
    assert_eq!(
        metric(&run, "trade", "total_return"),
        with("trade.threshold=0.02")
    );
    assert_eq!(
        metric(&run, "twin", "total_return"),
        with("trade.threshold=0")
    );
}

#[test]
fn choices_are_causal_cached_and_the_same_when_predicted() {
    let space = "tuned.space={params.slow: [8, 30], trade.stop_loss: [null, 0.01], trade.rebalance: [1, 5]}";
    for scope in ["scope=symbol", "scope=pooled"] {
        let project = project(WALK);
        let set = sets(&[space, scope, "prices.path=data/*.csv"]);
        let run = project.run(&set);
        assert_eq!(total(&run, "fits"), 0);
        assert_eq!(ran(&project.run(&set)), [""; 0]);
        let cold = project.run(&[&set[..], &["--cache", "cold", "--jobs", "1"]].concat());
        assert_eq!(scores(&run), scores(&cold));
        let plan = project.ok(&[&["plan", "p.yaml", "--json"], &set[..]].concat());
        assert!(!plan.contains("_run"), "{plan}");
        project.ok(&[&["audit", "p.yaml", "--cuts", "1"], &set[..]].concat());

        let before = project.show("trade", &set);
        let latest = project.ok(&[&["predict", "p.yaml", "--json"], &set[..]].concat());
        assert!(latest.contains(&date(BARS - 1)) && latest.contains(&date(379)));
        project.write("data/A.csv", bars_forking(1, BARS, 290));
        let after = project.show("trade", &set);
        let early = |shown: &Shown| {
            let rows = shown.rows.iter().filter(|row| row[0] < date(290));
            Vec::from_iter(rows.cloned())
        };
        assert!(early(&before) == early(&after) && before != after);
    }
}

#[test]
fn a_rule_that_reads_a_model_is_tuned_on_out_of_fold_predictions() {
    let project = project(WALK);
    let set = sets(&[
        "ta={kind: indicators, input: prices, columns: {rsi: 'rsi(close, $slow)'}}",
        "target={kind: label, input: prices}",
        "model={kind: classifier, input: ta, labels: target, model: logistic}",
        "cross={kind: rule, input: model, score: 'sma(model.score, $fast)'}",
    ]);
    let tuned = project.show("tuned", &set).numbers("score");
    assert!(tuned.len() == 200 && tuned.iter().all(|score| score.is_finite()));
    assert!(
        trials(&project, &set)
            .numbers("sharpe")
            .iter()
            .all(|own| own.is_finite())
    );
}

#[test]
fn a_stop_that_reads_features_is_tuned_through_its_param() {
    let project = project(WALK);
    let with = |space: &str, more: &[&str]| {
        let set = [
            "ta={kind: indicators, input: prices, columns: {range: 'natr(high, low, close, 5) / 100'}}",
            "cross={kind: rule, input: [prices, ta], long: 'close > sma(close, $slow)'}",
            "trade.stop_loss=range * $fast / 10",
            "trade.start=first_test",
        ];
        let run = project.run(&sets(&[&set[..], &[space], more].concat()));
        metric(&run, "trade", "total_return")
    };
    let space = "tuned.space={params.fast: [2]}";
    assert_eq!(
        with(space, &[]),
        with(space, &["trade.input=cross", "params.fast=2"])
    );
    assert_ne!(with(space, &[]), with(space, &["trade.input=cross"]));
}

#[test]
fn a_portfolio_of_a_model_is_tuned_and_traded_as_weights() {
    let project = project(WALK);
    let set = sets(&[
        "scope=pooled",
        "prices.path=data/*.csv",
        "ta={kind: indicators, input: prices, columns: {rsi: 'rsi(close, 5)'}}",
        "target={kind: label, input: prices}",
        "model={kind: classifier, input: ta, labels: target, model: logistic}",
        "cross={kind: portfolio, input: model, method: min_variance, window: $slow, rebalance: 10}",
        "tuned.space={params.slow: [10, 40]}",
        "trade.positions=null",
    ]);
    let sharpe = trials(&project, &set).numbers("sharpe");
    assert!(sharpe.chunks(2).any(|pair| (pair[0] - pair[1]).abs() > 0.0));
    let [weights, traded] = ["tuned", "trade"].map(|node| project.show(node, &set));
    assert_eq!(weights.numbers("score"), traded.numbers("position"));
}

#[test]
fn a_search_is_one_trial_and_a_sweep_is_many() {
    let project = project(WALK);
    let tried = |more: &[&str]| project.run(more)["evidence"]["trials"].as_u64();
    assert_eq!(tried(&[]), Some(1));
    let sweep = [
        "trade.input=cross",
        "sweep={params.fast: [2, 9], params.slow: [15, 60]}",
    ];
    assert_eq!(tried(&["--set", "params.cost=6"]), Some(2));
    assert_eq!(
        tried(&[&sets(&sweep)[..], &["--cache", "new"]].concat()),
        Some(4)
    );
}

#[test]
fn a_winner_that_is_copied_into_a_fixed_rule_is_judged_against_the_search() {
    let project = project(WALK);
    let holdout = "split={scheme: holdout, test: 0.25}";
    trials(&project, &sets(&[holdout]));
    let tried = |more: &[&str]| {
        let fixed = [holdout, "tuned=null", "trade.input=cross"];
        project.run(&sets(&[&fixed[..], more].concat()))["evidence"].clone()
    };
    // The search did not see the test rows.
    assert_eq!(tried(&["trade.start=first_test"])["trials"], 1);
    let copied = tried(&[]);
    assert_eq!(copied["trials"], 2 + 9);
    assert!(copied["effective_trials"].as_f64() > Some(9.0));
    assert!(
        copied["notes"]
            .to_string()
            .contains("9 that a tuner backtested")
    );
}

#[test]
fn a_trial_chooses_neither_its_costs_nor_its_exam() {
    let project = project(WALK);
    let sized = "sized={kind: rule, input: tuned, score: tuned.score * $fast}";
    for (settings, cause) in [
        (&["tuned.space={trade.cost_bps: [0, 5]}"][..], "is a cost"),
        (
            &["tuned.space={params.cost: [0, 5]}"],
            "`trade.cost_bps` is a cost",
        ),
        (
            &[
                "tuned.space={trade: [{kind: backtest, input: tuned}]}",
                "params.cost=9",
            ],
            "is a cost",
        ),
        (&["tuned.space={trade.fill: [close]}"], "is a cost"),
        (
            &["tuned.space={trade.start: [first_test]}"],
            "the same in every fold",
        ),
        (&["split.embargo=$fast"], "labels or split"),
        (
            &["prices={kind: fetch, source: synthetic, bars: '${fast}00'}"],
            "labels or split",
        ),
        (&["tuned.space={params.fsat: [1]}"], "did you mean `fast`?"),
        (&["tuned.space={params.fast: [0]}"], "`params.fast` = 0"),
        (&["cross.score=close"], "does not read `$fast`"),
        (&["tuned.backtest=null"], "judged by a backtest"),
        (&["tuned.objectives=accuracy"], "it has no `accuracy`"),
        (&[sized], "`sized` comes after the tuner"),
        (
            &[sized, "sized.score=tuned.score", "trade.input=sized"],
            "a trial would not run",
        ),
        (&["trade.positions=top", "trade.top=1"], "scope: pooled"),
    ] {
        let error = project.fails(2, &[&["check", "p.yaml"], &sets(settings)[..]].concat());
        let error = Vec::from_iter(error.split_whitespace().filter(|word| *word != "│")).join(" ");
        assert!(error.contains(cause), "{settings:?}: {error}");
    }
}
