//! Symbols that list, halt, delist or never move.

use super::{BARS, SYMBOLS, project, weights};
use crate::fixtures::{bars, date, warns};

/// The bars for which `keep` holds.
fn some_bars(seed: u64, keep: impl Fn(usize) -> bool) -> String {
    let text = bars(seed, BARS);
    let lines = text.split_inclusive('\n').enumerate();
    lines
        .filter(|(line, _)| *line == 0 || keep(line - 1))
        .map(|line| line.1)
        .collect()
}

#[test]
fn a_later_listing_moves_no_earlier_weight_and_waits_for_its_history() {
    let project = project("method: risk_parity, rebalance: 5");
    let before = project.show("book", &[]);
    project.write("data/NEW.csv", some_bars(9, |bar| bar >= 120));
    let after = project.show("book", &[]);
    for symbol in SYMBOLS {
        let [before, after] = [&before, &after].map(|shown| weights(shown, symbol));
        assert_eq!(before[10..130], after[10..130]);
        assert_ne!(before[130], after[130]);
    }
    let new = weights(&after, "NEW");
    assert!(new[..10] == [0.0; 10] && new[10] > 0.05, "{new:?}");
}

#[test]
fn a_halted_or_constant_symbol_gets_nothing_and_the_others_stay_invested() {
    let project = project("method: min_variance, rebalance: 10");
    project.write(
        "data/D.csv",
        some_bars(4, |bar| {
            !(79..81).contains(&bar) && !(100..125).contains(&bar)
        }),
    );
    let still = (0..BARS).map(|bar| format!("{},5,5,5,5,{}\n", date(bar), 100 + bar));
    let still = format!(
        "date,open,high,low,close,volume\n{}",
        String::from_iter(still)
    );
    project.write("data/E.csv", still);
    assert!(warns(&project.run(&[]), "a price that seldom moves"));
    assert!(
        weights(&project.show("book", &[]), "E")[10..]
            .iter()
            .all(|&weight| weight == 0.0)
    );
    let decisions = project.show("book", &["--table", "decisions"]);
    // The decisions are on bars 10, 20 and so on. A gap of two days is taken for a holiday.
    assert_eq!(
        decisions.numbers("longs")[7..13],
        [4.0, 4.0, 4.0, 3.0, 3.0, 4.0]
    );
    assert!(
        decisions
            .numbers("net")
            .iter()
            .all(|net| (net - 1.0).abs() < 1e-6)
    );
}

#[test]
fn a_bad_price_hardly_moves_the_risk() {
    let project = project("method: risk_parity, rebalance: 10, shrinkage: 0.1");
    let sound = weights(&project.show("book", &[]), "A");
    let spoiled = project.read("data/A.csv").replace(
        project.read("data/A.csv").lines().nth(96).unwrap(),
        &format!("{},9000,9000,9000,9000,500", date(95)),
    );
    project.write("data/A.csv", spoiled);
    assert!(warns(&project.run(&[]), "2 jumps look like splits"));
    assert!((weights(&project.show("book", &[]), "A")[110] - sound[110]).abs() < 0.02);
}

#[test]
fn a_bar_that_is_known_later_reaches_no_earlier_decision() {
    let project = project("method: mean_variance");
    project.write("data/E.csv", some_bars(5, |bar| bar % 7 == 5));
    project.ok(&[
        "audit",
        "p.yaml",
        "--cuts",
        "3",
        "--set",
        "prices.end=2020-04-30",
        "--set",
        "book.min_history=3",
    ]);
}
