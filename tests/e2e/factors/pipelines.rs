//! A study in whole pipelines: its inputs, its refusals, and what a run prints.

use super::{assert_close, only};
use crate::fixtures::{bars, ran, warns};
use crate::support::{Project, metric};

const PIPELINE: &str = "\
split: {train: 150, test: 100}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 12, bars: 350, signal: 0.3}
  alpha:  {kind: indicators, input: prices, columns: {move: pct_change(close), against: -pct_change(close), busy: volume / lag(volume), level: close, odd: volume > 1e6}}
  study:  {kind: factors, input: alpha, horizons: [1, 1w]}
";

const MODEL: &str = "  target: {kind: label, input: prices, method: return}
  model:  {kind: regressor, input: alpha, labels: target, model: linear}
";

#[test]
fn a_run_names_the_factors_that_predict() {
    let project = Project::new(PIPELINE);
    let printed = project.ok(&["run", "p.yaml"]);
    assert!(
        printed.starts_with("Factor study: 2 of 5 factors rank later returns"),
        "{printed}"
    );
    assert!(
        printed.contains("level *") && !printed.contains("move *"),
        "{printed}"
    );
    let run = project.run(&[]);
    assert_eq!(ran(&run), [""; 0]);
    assert_eq!(metric(&run, "study", "significant_factors"), 2.0);
    let best = &run["variants"][0]["factors"]["study"][0];
    assert!(best["rank_ic"].as_f64().unwrap().abs() > 0.2 && best["horizon"] == 1);

    let correlation = project.show("study", &["--table", "correlation"]);
    let opposite = only(&correlation, &[("factor", "move")]).numbers("against");
    assert_close(&opposite, &[-1.0], 1e-6, "correlation");
    // Two values make two groups, which still have a difference.
    let summary = project.show("study", &[]);
    assert!(only(&summary, &[("factor", "odd")]).numbers("top_less_bottom")[0].is_finite());
    assert_eq!(
        only(&summary, &[("factor", "move")]).texts("horizon"),
        ["1", "1w"]
    );
}

#[test]
fn predictions_are_judged_on_test_rows_under_either_scope() {
    let project = Project::new(&format!("{PIPELINE}{MODEL}"));
    for scope in ["scope=symbol", "scope=pooled"] {
        let set = [
            "--set",
            scope,
            "--set",
            "study.input=model",
            "--set",
            "study.by=odd",
        ];
        let summary = project.show("study", &set);
        assert_eq!(summary.texts("factor"), ["score", "score"]);
        assert_eq!(summary.numbers("dates")[0], 198.0);
        let parts = project.show("study", &[&set[..], &["--table", "by_category"]].concat());
        assert_eq!(parts.texts("category"), ["0", "1", "0", "1"]);
        if scope == "scope=pooled" {
            let scored = metric(&project.run(&set), "model", "tradable_ic");
            assert_close(&summary.numbers("ic")[..1], &[scored], 1e-9, "ic");
        }
    }
}

#[test]
fn another_category_is_another_result() {
    let project = Project::new(PIPELINE);
    project.run(&["--set", "study.by=odd"]);
    let error = project.fails(1, &["run", "p.yaml", "--set", "study.by=busy"]);
    assert!(error.contains("`busy` is a quantity"), "{error}");
    let error = project.fails(1, &["run", "p.yaml", "--set", "study.by=od"]);
    assert!(error.contains("did you mean `odd`?"), "{error}");
}

#[test]
fn too_little_gives_missing_values_and_says_why() {
    let project = Project::new(PIPELINE);
    for (set, words) in [
        ("prices.symbols=2", "no date has 3 symbols"),
        ("alpha.columns={flat: close * 0}", "no IC for `flat`"),
        (
            "study.horizons=100",
            "too few dates to test the horizon 100",
        ),
        ("study.horizons=1000", "reaches past the last bar"),
    ] {
        let run = project.run(&["--set", set]);
        assert!(warns(&run, words), "{set}: {}", run["warnings"]);
        let sentence = run["evidence"]["sentence"].as_str().unwrap();
        assert!(
            set.contains("flat") || sentence.contains("too little data"),
            "{sentence}"
        );
        let summary = project.show("study", &["--set", set]);
        let own = if set.contains("flat") {
            only(&summary, &[("factor", "flat")])
        } else {
            summary
        };
        assert!(own.numbers("q").iter().all(|q| q.is_nan()));
    }
    for (set, words) in [
        ("study.horizons=[5, 5]", "listed twice"),
        ("study.horizons=0", "at least one bar"),
        ("study.by=od", "did you mean `odd`?"),
        ("study.columns=y", "no column matches `y`"),
    ] {
        assert!(
            project
                .fails(2, &["check", "p.yaml", "--set", set])
                .contains(words)
        );
    }
}

#[test]
fn a_pooled_model_leads_with_ic() {
    let project = Project::new(&format!(
        "scope: pooled\n{PIPELINE}{MODEL}sweep: {{model.alpha: [0.1, 1000000]}}\n"
    ));
    assert_eq!(project.run(&[])["evidence"]["ranked_by"], "ic");
    let printed = project.ok(&["run", "p.yaml"]);
    let headings = printed.lines().find(|line| line.contains("icir")).unwrap();
    assert!(
        headings
            .split_whitespace()
            .skip(1)
            .take(3)
            .eq(["ic", "ic", "icir"]),
        "{printed}"
    );
    assert_eq!(
        project.run(&["--set", "scope=symbol"])["evidence"]["ranked_by"],
        "rank_ic"
    );
}

#[test]
fn a_category_is_found_in_a_table_that_the_input_does_not_pass_on() {
    let project = Project::new(
        "\
nodes:
  prices:  {kind: fetch, path: data/*.csv}
  sectors: {kind: table, path: sectors.csv}
  alpha:   {kind: indicators, input: [prices, sectors], columns: {move: 'cs_zscore(pct_change(close), \"GICS Sector\")'}}
  follow:  {kind: rule, input: alpha, score: move}
  study:   {kind: factors, input: alpha, horizons: 1, by: GICS Sector}
",
    );
    let mut sectors = "Symbol,GICS Sector\n".to_owned();
    for (seed, sector) in (0..).zip([
        "Oil", "Oil", "Oil", "Oil", "Banks", "Banks", "Banks", "Alone", "",
    ]) {
        project.write(&format!("data/S{seed}.csv"), bars(seed, 60));
        sectors.extend((!sector.is_empty()).then(|| format!("S{seed},{sector}\n")));
    }
    project.write("sectors.csv", sectors);
    for input in ["study.input=alpha", "study.input=follow"] {
        let parts = project.show("study", &["--table", "by_category", "--set", input]);
        assert_eq!(parts.texts("category"), ["Banks", "Oil"]);
        assert_eq!(parts.numbers("symbols"), [3.0, 4.0]);
    }
    let error = project.fails(1, &["run", "p.yaml", "--set", "study.by=zzz"]);
    assert!(error.contains("the categories are GICS Sector"), "{error}");
}

#[test]
fn the_winner_of_a_long_sweep_has_its_own_figures() {
    let costs = Vec::from_iter((0..20).rev());
    let project = Project::new(&format!(
        "{PIPELINE}  follow: {{kind: rule, input: alpha, score: move}}
  trade: {{kind: backtest, input: follow, positions: top, top: 2}}
sweep: {{trade.cost_bps: {costs:?}}}"
    ));
    project.ok(&["run", "p.yaml", "--only", "trade", "--out", "."]);
    let page = project.read("index.html");
    let data = page.split(r#"type="application/json">"#).nth(1).unwrap();
    let data: serde_json::Value =
        serde_json::from_str(data.split("</script>").next().unwrap()).unwrap();
    let best = &data["rows"][0];
    assert_eq!(
        (&best["label"], &best["figures"][0]["node"]),
        (&"trade.cost_bps=0".into(), &"trade".into())
    );
}

#[test]
fn several_predictions_give_one_factor_each() {
    let rule = "  follow: {kind: rule, input: alpha, long: move > 0}\n";
    let project = Project::new(&format!("{PIPELINE}{MODEL}{rule}"));
    let summary = project.show(
        "study",
        &[
            "--set",
            "study.input=[model, follow]",
            "--set",
            "study.horizons=1",
        ],
    );
    assert_eq!(summary.texts("factor"), ["model.score", "follow.score"]);
    let alone = project.show(
        "study",
        &["--set", "study.input=model", "--set", "study.horizons=1"],
    );
    assert_eq!(summary.numbers("rank_ic")[0], alone.numbers("rank_ic")[0]);
    assert!(summary.numbers("t")[1] > 5.0, "{summary:?}");
}

#[test]
fn unequal_barriers_give_a_pooled_model_no_ic_on_noise() {
    let project = Project::new(
        "\
scope: pooled
split: {train: 600, test: 400}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 5, bars: 1400}
  trend: {kind: rule, input: prices, long: 'close > sma(close,30)', short: 'close < sma(close,30)'}
  gap: {kind: indicators, input: prices, columns: {gap: 'abs(close/sma(close,30)-1)', g: 'close/sma(close,30)-1'}}
  calls: {kind: label, input: prices, side: trend, method: barrier, take_profit: 0.01, stop_loss: 0.05, horizon: 20}
  meta: {kind: classifier, input: [gap, trend], labels: calls, model: logistic}
",
    );
    let run = project.run(&[]);
    assert_eq!(run["evidence"]["verdict"], "no_skill");
    let scores = &run["evidence"]["configurations"][0]["metrics"];
    for name in ["rank_ic", "tradable_ic"] {
        assert!(scores[name].as_f64().unwrap().abs() < 0.07, "{scores}");
    }
}
