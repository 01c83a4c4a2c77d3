//! Limits that conflict, and settings that are wrong.

use super::{project, weights};
use crate::fixtures::{bars, warns};

#[test]
fn limits_that_are_never_met_fail_with_their_names_and_the_date() {
    for (settings, names) in [
        ("max_weight: 0.1", "`max_weight` and `net`"),
        ("min_weight: 0.3", "`min_weight` and `net`"),
        (
            "method: mean_variance, target_volatility: 0.001",
            "`net` and `target_volatility`",
        ),
        (
            "method: hrp, categories: sectors, bounds: {sector: 0.2}",
            "`bounds.sector` and `net`",
        ),
        (
            "max_weight: 0.3, categories: sectors, bounds: {sector: {Water: [0.5, 1]}}",
            "`bounds.sector.Water` and `max_weight`",
        ),
    ] {
        let error = project(&format!("rebalance: 50, {settings}")).fails(1, &["run", "p.yaml"]);
        let error = Vec::from_iter(error.split_whitespace()).join(" ");
        assert!(
            error.contains(&format!("{names} cannot be met together on 2020-01-")),
            "{error}"
        );
    }
}

#[test]
fn a_date_with_too_few_symbols_is_named_and_holds_cash() {
    let project = project("max_weight: 0.22, rebalance: 1mo");
    project.write("data/E.csv", bars(5, 100));
    let run = project.run(&[]);
    let words = "`max_weight` and `net` cannot be met together at 3 decisions, first on 2020-05-01, with 4 symbols";
    assert!(warns(&run, words), "{}", run["warnings"]);
    assert_eq!(weights(&project.show("book", &[]), "A")[199], 0.22);
    let decisions = project.show("book", &["--table", "decisions"]);
    assert_eq!(decisions.texts("unmet")[3..5], ["", "max_weight, net"]);
    assert!((decisions.numbers("net")[4] - 0.88).abs() < 1e-9);
}

#[test]
fn no_method_trades_more_than_max_turnover() {
    for method in [
        "proportional",
        "mean_variance",
        "min_variance",
        "risk_parity",
        "hrp",
    ] {
        let project = project(&format!(
            "method: {method}, rebalance: 20, max_turnover: 0.1"
        ));
        let picky = "signal={kind: rule, input: prices, long: 'close > lag(close, 5)'}";
        let decisions = project.show("book", &["--table", "decisions", "--set", picky]);
        let traded = &decisions.numbers("turnover")[1..];
        assert!(
            traded.iter().all(|&own| own < 0.1 + 1e-5),
            "{method}: {traded:?}"
        );
        assert!(
            traded.iter().any(|&own| own > 0.1 - 1e-5),
            "{method}: {traded:?}"
        );
    }
}

#[test]
fn wrong_settings_are_named() {
    for (code, settings, words) in [
        (
            2,
            "min_weight: 0.2, max_weight: 0.1",
            "`min_weight` is above",
        ),
        (2, "net: [1, 0]", "the first number is above"),
        (2, "net: [0, 0.5, 1]", "`net` must be"),
        (2, "net: 1, gross: 0.5", "`gross` is less"),
        (2, "net: 0, min_weight: 0", "needs shorts"),
        (2, "net: 0, method: min_variance", "needs a `net` above 0"),
        (2, "risk_aversion: 3", "has no effect"),
        (2, "min_history: 41", "longer than `window`"),
        (2, "shrinkage: 2", "`ledoit_wolf`"),
        (2, "rebalance: 0", "cannot be zero"),
        (2, "bounds: {sector: 0.3}", "needs `categories`"),
        (2, "categories: sectors", "has no effect"),
        (
            2,
            "categories: sectors, bounds: {sector: -1}",
            "cannot be negative",
        ),
        (1, "categories: sectors, bounds: {sectr: 0.5}", "`sector`?"),
        (
            1,
            "categories: sectors, bounds: {sector: {Enrgy: 0.5}}",
            "`Energy`?",
        ),
        (1, "rebalance: 1m", "`1mo`?"),
    ] {
        let error = project(settings).fails(code, &["run", "p.yaml"]);
        assert!(error.contains(words), "{settings}: {error}");
    }
}

#[test]
fn a_symbol_without_a_category_is_not_bounded() {
    let project = project("rebalance: 50, categories: sectors, bounds: {sector: 0.1}");
    project.write(
        "sectors.csv",
        "symbol,sector\nA,Energy\nB,Energy\nC,Banks\nD,Banks\n",
    );
    assert!((weights(&project.show("book", &[]), "E")[60] - 0.8).abs() < 1e-6);
}

#[test]
fn a_bound_that_no_symbol_falls_under_is_refused() {
    let project = project("categories: sectors, bounds: {sector: 0.6}");
    project.write("sectors.csv", "symbol,sector\nX,Energy\nY,Banks\n");
    let error = project.fails(1, &["run", "p.yaml"]);
    assert!(error.contains("would limit nothing"), "{error}");
}
