//! `attribution`: the regression agrees with statsmodels (`tests/reference/attribution.py`), and
//! categories add up to the backtest.

use serde_json::Value;

use super::{assert_close, only};
use crate::fixtures::{bars, ran, warns};
use crate::support::{Project, metric};

/// The account holds the fund from its first close, at no cost.
const FUND: &str = "\
nodes:
  fund:   {kind: fetch, path: fund.csv}
  french: {kind: table, path: daily.csv}
  hold:   {kind: rule, input: fund, long: close > 0}
  trade:  {kind: backtest, input: hold, fill: close, cost_bps: 0, slippage_bps: 0}
  why:    {kind: attribution, input: trade, factors: french}
";

fn fund() -> (Project, Value) {
    let reference: Value =
        serde_json::from_str(include_str!("../../reference/attribution.json")).unwrap();
    let project = Project::new(FUND);
    project.write("fund.csv", reference["fund"].as_str().unwrap());
    for name in ["daily", "monthly"] {
        project.write(
            &format!("{name}.csv"),
            reference[name]["file"].as_str().unwrap(),
        );
    }
    (project, reference)
}

#[test]
fn the_regression_agrees_with_statsmodels_whenever_the_factors_became_known() {
    let (project, reference) = fund();
    for name in ["daily", "monthly"] {
        let path = format!("french.path={name}.csv");
        for delay in ["french.delay=null", "french.delay=3mo"] {
            let table = project.show("why", &["--set", &path, "--set", delay]);
            assert_eq!(table.texts("term"), ["alpha", "Mkt-RF", "SMB", "HML"]);
            for (column, expected) in reference[name]["regression"].as_object().unwrap() {
                let expected: Vec<f64> = serde_json::from_value(expected.clone()).unwrap();
                assert_close(
                    &table.numbers(column),
                    &expected,
                    1e-7,
                    &format!("{name} {column}"),
                );
            }
        }
    }
}

#[test]
fn a_run_scores_the_backtest_and_its_attribution_once() {
    let (project, reference) = fund();
    let run = project.run(&[]);
    let beta = reference["daily"]["regression"]["coefficient"][1]
        .as_f64()
        .unwrap();
    assert_close(&[metric(&run, "why", "beta_Mkt-RF")], &[beta], 1e-7, "beta");
    let r2 = reference["daily"]["r2"].as_f64().unwrap();
    assert_close(&[metric(&run, "why", "factor_r2")], &[r2], 1e-9, "r2");
    assert!(metric(&run, "trade", "sharpe").is_finite());
    assert_eq!(ran(&project.run(&[])), [""; 0]);
    assert_eq!(ran(&project.run(&["--set", "why.lags=2"])), ["why"]);
    assert!(project.ok(&["run", "p.yaml"]).contains("factor_alpha"));
    let predicted = project.ok(&["predict", "p.yaml"]);
    assert_eq!(
        predicted,
        project.ok(&["predict", "p.yaml", "--set", "why=null"])
    );
    let error = project.fails(2, &["check", "p.yaml", "--set", "why.columns=smb"]);
    assert!(error.contains("no column matches `smb`"), "{error}");
    project.ok(&["audit", "p.yaml", "--cuts", "1"]);
}

#[test]
fn fractions_and_monthly_bars_give_the_same_loadings() {
    let (project, _) = fund();
    let loadings = |set: &[&str]| {
        let set = Vec::from_iter(set.iter().flat_map(|&setting| ["--set", setting]));
        project.show("why", &set).numbers("coefficient")
    };
    let columns = "{a: '\"Mkt-RF\" / 100', b: SMB / 100, c: HML / 100, rf: RF / 100}";
    let shares = format!("shares={{kind: indicators, input: french, columns: {columns}}}");
    assert_close(
        &loadings(&[&shares, "why.factors=shares"]),
        &loadings(&[]),
        1e-9,
        "fractions",
    );
    let months = [
        "months={kind: resample, input: fund, every: 1mo}",
        "hold.input=months",
        "fund.end=2020-11-30",
    ];
    let [compounded, given] = ["french.path=daily.csv", "french.path=monthly.csv"]
        .map(|path| loadings(&[&months[..], &[path]].concat()));
    assert_close(&compounded[1..], &given[1..], 1e-2, "daily factors");
    assert_close(
        &given,
        &loadings(&["french.path=monthly.csv"]),
        1e-9,
        "monthly bars",
    );
}

#[test]
fn a_table_that_would_mislead_is_named() {
    let (project, _) = fund();
    let twice = "french2={kind: indicators, input: french, columns: {a: SMB, b: 2 * SMB}}";
    let weeks = "weeks={kind: resample, input: fund, every: 1w}";
    let cases: [(&[&str], &str); 6] = [
        (&["why.factors=fund"], "`close` holds levels, not returns"),
        (&["why.units=fraction"], "a loss of over 100%"),
        (&["why.risk_free=RFF"], "did you mean `RF`?"),
        (&["french.end=2019-01-20"], "share 3 whole periods of 1d"),
        (
            &[twice, "why.factors=french2"],
            "a combination of the other factors",
        ),
        (
            &[weeks, "hold.input=weeks", "french.path=monthly.csv"],
            "give daily factor returns",
        ),
    ];
    for (set, words) in cases {
        let set = set.iter().flat_map(|&setting| ["--set", setting]);
        let error = project.fails(1, &Vec::from_iter(["run", "p.yaml"].into_iter().chain(set)));
        assert!(error.contains(words), "{error}");
    }
    let late = "late={kind: indicators, input: french, columns: {a: 'lag(\"Mkt-RF\")'}}";
    assert!(warns(
        &project.run(&["--set", late, "--set", "why.factors=late"]),
        "off by one period"
    ));
    assert!(warns(
        &project.run(&["--set", "french.end=2019-12-31"]),
        "covers only 50%"
    ));
    for rate in ["trade.risk_free=null", "trade.risk_free=0.05"] {
        let half = ["--set", "hold.long=close > lag(close)", "--set", rate];
        let words = "pays no interest on cash, which lowers alpha";
        assert!(warns(&project.run(&half), words), "{rate}");
    }
    let error = project.fails(2, &["check", "p.yaml", "--set", "why.input=hold"]);
    assert!(error.contains("takes a backtest"), "{error}");
}

#[test]
fn categories_add_up_to_the_backtest() {
    let project = Project::new(
        "\
split: {train: 60, test: 30}
nodes:
  prices:  {kind: fetch, path: data/*.csv}
  sectors: {kind: table, path: sectors.csv}
  ta:      {kind: indicators, input: prices, columns: {move: pct_change(close)}}
  target:  {kind: label, input: prices, method: return}
  model:   {kind: regressor, input: ta, labels: target, model: linear}
  trade:   {kind: backtest, input: model, positions: top, top: 2, bottom: 2}
  why:     {kind: attribution, input: trade, by: sector, categories: sectors}
",
    );
    for seed in 0..5 {
        project.write(&format!("data/S{seed}.csv"), bars(seed, 150));
    }
    project.write(
        "sectors.csv",
        "symbol,sector\nS0,Oil\nS1,Oil\nS2,Banks\nS3,Banks\n",
    );
    let table = project.show("why", &[]);
    assert_eq!(table.texts("category"), ["Banks", "Oil", "(none)"]);
    let run = project.run(&[]);
    let dates = project.show("why", &["--table", "exposure"]);
    let each = ["Banks", "Oil", "(none)"]
        .map(|name| only(&dates, &[("category", name)]).numbers("contribution"));
    let grown: f64 = (0..each[0].len())
        .map(|bar| 1.0 + each.iter().map(|own| own[bar]).sum::<f64>())
        .product();
    assert_close(
        &[grown - 1.0],
        &[metric(&run, "trade", "total_return")],
        1e-9,
        "return",
    );
    let total = |name| table.numbers(name).iter().sum::<f64>();
    assert!(
        total("net").abs() < 0.02 && total("gross") > 0.9,
        "{table:?}"
    );

    // Separate accounts, each always long.
    let set = [
        "--set",
        "trade={kind: backtest, input: hold}",
        "--set",
        "hold={kind: rule, input: prices, long: close > 0}",
    ];
    let long = project.show("why", &set).numbers("long");
    assert_close(&long[..3], &[0.4, 0.4, 0.2], 0.15, "exposure");
}

#[test]
fn a_rate_that_steps_each_month_stays_on_its_own_days_unless_a_rule_reads_it() {
    let (project, reference) = fund();
    let stepped = |line: &str| match line.rsplit_once(',') {
        Some((start, _)) if line.starts_with("20") => format!("{start},0.0{}\n", &line[4..6]),
        _ => format!("{line}\n"),
    };
    let lines = reference["daily"]["file"].as_str().unwrap().lines();
    project.write("daily.csv", String::from_iter(lines.map(stepped)));
    let returns = project.show("why", &["--table", "returns"]);
    let march = only(&returns, &[("time", "2020-03-04")]).numbers("risk_free");
    assert_close(&march, &[0.00003], 1e-9, "rate");
    assert!(!warns(&project.run(&[]), "held back"));
    assert!(warns(
        &project.run(&["--set", "hold.input=[fund, french]"]),
        "held back"
    ));
}
