//! Tuners, stacks and importance.

use crate::fixtures::{BARS, PIPELINE, bars_forking, project, ran, total, warns};
use crate::support::{Project, metric};

const NESTED: &str = "  other:   {kind: classifier, input: scaled, labels: target, model: logistic}
  stack:   {kind: ensemble, input: [model, other], method: stack}
  tuned:
    kind: tune
    input: model
    space: {model.max_depth: {min: 1, max: 4}, model.learning_rate: {min: 0.01, max: 1, log: true}, smooth.wavelet: [haar, db2]}
    objectives: [accuracy, sharpe]
    backtest: trade
    population: 6
    generations: 3
";

fn nested() -> Project {
    project(&(PIPELINE.replace("backtest, input: model", "backtest, input: tuned") + NESTED))
}

#[test]
fn rewriting_a_folds_test_bars_changes_neither_the_choice_nor_the_weights() {
    let project = nested();
    let tables = |fold| {
        [("tuned", "trials"), ("stack", "weights")]
            .map(|(node, table)| project.show(node, &["--table", table, "--fold", fold]))
    };
    let (same, later) = (tables("1"), tables("2"));
    assert_eq!(same[0].numbers("picked").iter().sum::<f64>(), 2.0);
    assert!(
        same[1]
            .numbers("weight")
            .iter()
            .all(|weight| weight.is_finite())
    );

    project.write("data/A.csv", bars_forking(1, BARS, 260));
    std::fs::remove_dir_all(project.path("cache")).unwrap();
    assert_eq!(tables("1"), same);
    for (rewritten, original) in tables("2").iter().zip(&later) {
        assert_ne!(rewritten, original);
    }
}

#[test]
fn trials_are_cached_so_a_longer_search_reuses_a_shorter() {
    let project = nested();
    let only = ["--only", "trade"];
    let short = project.run(&only);
    assert_eq!(ran(&project.run(&only)), [""; 0]);
    let longer = [&only[..], &["--set", "tuned.generations=4"]].concat();
    let (resumed, cold) = (
        project.run(&longer),
        project.run(&[&longer[..], &["--cache", "cold"]].concat()),
    );
    assert_eq!(resumed["variants"], cold["variants"]);
    // At most a generation of trials and a new winner, in each of 8 folds.
    let fits = |run: &serde_json::Value| run["nodes"]["model"]["fits"].as_u64().unwrap();
    assert!(
        (1..=8 * 7).contains(&fits(&resumed)) && fits(&short) > 8 * 12,
        "{resumed}"
    );
    assert!(short["variants"][0]["metrics"].get("model").is_none());
}

#[test]
fn renaming_nodes_and_reordering_the_space_repeats_no_trial() {
    let project = nested();
    project.run(&[]);
    let space = "model.max_depth: {min: 1, max: 4}, ";
    let edited = project
        .read("p.yaml")
        .replace(space, "")
        .replace("[haar, db2]", &format!("[haar, db2], {space}"));
    project.write(
        "p.yaml",
        edited
            .replace("smooth", "a_filter")
            .replace("other", "linear")
            .replace("trade", "account"),
    );
    assert_eq!(total(&project.run(&[]), "ran"), 0);
}

#[test]
fn the_winner_is_the_best_trial_refitted_on_the_whole_window() {
    let project = nested();
    let search = "tuned={kind: tune, input: model, method: grid, objectives: [log_loss], space: {model.learning_rate: [1, 0.01, 0.5]}}";
    let settings = [
        "--set",
        search,
        "--set",
        "split={scheme: holdout, test: 0.25}",
        "--set",
        "prices.symbols=A",
    ];
    let trials = project.show("tuned", &[&settings[..], &["--table", "trials"]].concat());
    // On a random walk the model that learns least loses least.
    assert_eq!(trials.numbers("picked"), [0.0, 1.0, 0.0]);
    let direct = project.show(
        "model",
        &[&settings[..], &["--set", "model.learning_rate=0.01"]].concat(),
    );
    assert_eq!(project.show("tuned", &settings), direct);
}

#[test]
fn a_trial_that_cannot_be_fitted_is_passed_over() {
    let project = nested();
    let search =
        "tuned={kind: tune, input: model, method: grid, space: {smooth.window: [4096, 16]}}";
    assert!(warns(
        &project.run(&["--set", search, "--only", "tuned"]),
        "trials passed over for too few usable rows: 8"
    ));
}

#[test]
fn a_trial_cannot_choose_its_own_exam() {
    let project = nested();
    for (space, cause) in [
        ("target.horizon: [1, 5]", "cannot be tuned"),
        ("prices.symbols: [A, B]", "cannot be tuned"),
        ("split.train: [100, 200]", "cannot be tuned"),
        ("trade.cost_bps: [0, 5]", "is a cost"),
        ("other.c: [1, 2]", "would change nothing"),
        ("model.max_depht: [1, 2]", "did you mean `max_depth`?"),
        ("model.subsample: {min: 0.5, max: 2}", "`subsample` must be"),
    ] {
        let error = project.fails(
            2,
            &[
                "check",
                "p.yaml",
                "--set",
                &format!("tuned.space={{{space}}}"),
            ],
        );
        assert!(error.contains(cause), "{space}: {error}");
    }
}

#[test]
fn a_sweep_over_what_a_tuner_reads_indirectly_equals_its_separate_runs() {
    let project = nested();
    project.write(
        "p.yaml",
        project.read("p.yaml") + "  spare: {kind: detrend, input: ta}\n",
    );
    let spare = [
        "--set",
        "tuned.space={model.input: [smooth, spare]}",
        // The explained variance then depends on the folds in which `smooth` wins.
        "--set",
        "reduced.variance=0.6",
        "--only",
        "trade",
    ];
    for (path, values) in [
        ("trade.cost_bps", ["0", "300"]),
        ("spare.method", ["percent", "difference"]),
        ("seed", ["0", "1"]),
    ] {
        let with = |setting: String| project.run(&[&spare[..], &["--set", &setting]].concat());
        let swept = with(format!("sweep={{{path}: [{}]}}", values.join(", ")));
        let alone =
            values.map(|value| with(format!("{path}={value}"))["variants"][0]["metrics"].clone());
        assert_ne!(alone[0]["tuned"], alone[1]["tuned"], "{path}");
        assert_eq!(
            crate::fixtures::scores(&swept),
            [&alone[0], &alone[1]],
            "{path}"
        );
    }
}

#[test]
fn a_program_that_only_trials_read_still_needs_leave_and_an_audit() {
    let project = nested();
    let program = "spare={kind: command, input: ta, run: [cp, '{input}', '{output}']}";
    let spare = [
        "--set",
        program,
        "--set",
        "tuned.space={model.input: [smooth, spare]}",
        "--only",
        "trade",
    ];
    assert!(
        project
            .fails(2, &[&["run", "p.yaml"][..], &spare].concat())
            .contains("--allow-commands")
    );
    assert_eq!(
        project.run(&[&spare[..], &["--allow-commands"]].concat())["variants"][0]["unverified"],
        true
    );
}

#[test]
fn a_search_in_which_nothing_trades_takes_its_first_trial() {
    let idle = [
        "--set",
        "tuned.objectives=sharpe",
        "--set",
        "trade={kind: backtest, input: tuned, threshold: 1}",
    ];
    assert!(warns(&nested().run(&idle), "so the first was taken: 8"));
}

#[test]
fn importance_follows_the_seed_of_each_configuration() {
    let project = nested();
    let with = |setting| {
        project.run(&[
            "--set",
            "weight={kind: importance, input: other}",
            "--only",
            "weight",
            "--set",
            setting,
        ])
    };
    let (swept, alone) = (with("sweep={seed: [0, 1]}"), with("seed=1"));
    assert_ne!(
        swept["variants"][0]["metrics"],
        swept["variants"][1]["metrics"]
    );
    assert_eq!(
        swept["variants"][1]["metrics"],
        alone["variants"][0]["metrics"]
    );
}

#[test]
fn the_default_objectives_suit_the_labels() {
    let project = nested();
    let search = [
        "--set",
        "tuned={kind: tune, input: model, method: grid, space: {model.trees: [1, 2]}}",
        "--set",
        "trade=null",
        "--set",
        "stack=null",
        "--set",
        "other=null",
    ];
    let regressor = [
        "--set",
        "target.method=return",
        "--set",
        "model.kind=regressor",
    ];
    for (labels, objective) in [
        (&regressor[..], "rmse"),
        (&["--set", "target.horizon=[1, 5]"], "accuracy_5"),
    ] {
        let trials = project.show(
            "tuned",
            &[&search[..], labels, &["--table", "trials"]].concat(),
        );
        assert!(trials.numbers(objective).iter().all(|value| *value > 0.0));
        let error = project.fails(
            2,
            &[
                &["check", "p.yaml"][..],
                &search,
                labels,
                &["--set", "tuned.objectives=auc"],
            ]
            .concat(),
        );
        assert!(error.contains("no metric `auc`"), "{error}");
    }
}

const PLANTED: &str = "\
split: {train: 1000, test: 1000}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 2, bars: 3000, signal: 0.4}
  ta:     {kind: indicators, input: prices, columns: {move: 'pct_change(close, 1)', noise: 'pct_change(volume, 1)'}}
  scaled: {kind: scale, input: ta}
  target: {kind: label, input: prices, method: direction}
  trees:  {kind: classifier, input: scaled, labels: target, trees: 20, max_depth: 2}
  linear: {kind: classifier, input: scaled, labels: target, model: logistic}
  vote:   {kind: ensemble, input: [trees, linear]}
  stack:  {kind: ensemble, input: [trees, linear], method: stack}
  tuned:  {kind: tune, input: stack, method: grid, space: {trees.max_depth: [1, 3], linear.c: [0.01, 1]}}
  weight: {kind: importance, input: tuned}
  again:  {kind: importance, input: stack, metric: accuracy}
";

#[test]
fn planted_signal_is_found_and_traced_to_its_feature() {
    for scope in ["scope=symbol", "scope=pooled"] {
        let project = Project::new(PLANTED);
        let run = project.run(&["--set", scope]);
        for node in ["vote", "stack", "tuned"] {
            assert!(metric(&run, node, "accuracy") > 0.59, "{node}: {run}");
        }
        for node in ["weight", "again"] {
            assert!(
                metric(&run, node, "move") > 0.05 && metric(&run, node, "noise").abs() < 0.01,
                "{run}"
            );
        }
        assert_eq!(
            project.show("weight", &["--set", scope]).texts("feature"),
            ["move", "noise"]
        );
    }
}

/// A leak would show in every seed, so the mean over seeds and symbols is held to what chance allows.
#[test]
fn on_a_random_walk_no_stack_or_tuner_has_an_edge() {
    let project = Project::new(PLANTED);
    for horizon in [1, 20] {
        let settings = [
            "prices.signal=0",
            "prices.symbols=4",
            "prices.bars=1500",
            "split={train: 500, test: 250}",
            "weight=null",
            "again=null",
            "ta.columns={move: 'pct_change(close, 1)', trend: 'pct_change(close, 20)', rsi: 'rsi(close, 14)'}",
            "tuned={kind: tune, input: trees, population: 4, generations: 2, space: {trees.max_depth: {min: 1, max: 8}}}",
            &format!("target.horizon={horizon}"),
            "sweep={seed: [0, 1, 2, 3]}",
        ];
        let settings = settings.map(|setting| ["--set", setting]).concat();
        let run = project.run(&[&settings[..], &["--only", "stack", "--only", "tuned"]].concat());
        for node in ["stack", "tuned"] {
            let seeds = crate::fixtures::scores(&run);
            let mean = seeds
                .iter()
                .map(|scores| scores[node]["overall"]["accuracy"].as_f64().unwrap())
                .sum::<f64>()
                / 4.0;
            // 16,000 test rows, of which one in `horizon` is independent; three deviations.
            let chance = 3.0 * 0.5 / (16_000.0 / f64::from(horizon)).sqrt();
            assert!(
                seeds.len() == 4 && mean < 0.5 + chance,
                "{node} at horizon {horizon}: {mean}"
            );
        }
    }
}
