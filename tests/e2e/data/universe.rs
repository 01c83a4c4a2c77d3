//! A `universe` that formulas decide.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::fixtures::{date, total, warns};
use crate::support::Project;

const DAYS: usize = 130;
const RULES: &str = "where: quoted_close > 5, top: 3, by: 'mean(close * volume, 3)'";

/// For each symbol and day on which it traded, its close and volume.
type Market = BTreeMap<String, BTreeMap<usize, [f64; 2]>>;
type Members = BTreeSet<(String, String)>;

/// Symbols list and end on different days, and are halted now and then.
fn market(seed: u64) -> Market {
    let mut random = rand::rngs::StdRng::seed_from_u64(seed);
    let symbol = |number: usize| {
        let days = (number % 3 * 20..DAYS - number % 4 * 15).filter_map(|day| {
            let bar = [random.random_range(4..9), random.random_range(1..1000)];
            (day % 17 != number).then_some((day, bar.map(f64::from)))
        });
        (format!("S{number}"), days.collect())
    };
    (0..9).map(symbol).collect()
}

fn write(project: &Project, market: &Market, days: usize) {
    for (symbol, bars) in market {
        let row = |(day, [close, volume]): (&usize, &[f64; 2])| {
            format!("{},{close},{close},{volume}\n", date(*day))
        };
        let rows = String::from_iter(bars.range(..days).map(row));
        project.write(
            &format!("d/{symbol}.csv"),
            format!("date,open,close,volume\n{rows}"),
        );
    }
}

fn project(universe: &str, market: &Market) -> Project {
    let project = Project::new(&format!(
        "nodes:
  prices: {{kind: fetch, path: 'd/*.csv', universe: {{{universe}}}}}
  count: {{kind: indicators, input: prices, columns: {{one: cs_mean(1 + 0 * close)}}}}
  long: {{kind: rule, input: prices, long: close > 0}}
  trade: {{kind: backtest, input: long}}"
    ));
    write(&project, market, DAYS);
    project
}

/// A function across symbols has a value for members alone.
fn members(project: &Project, more: &[&str]) -> Members {
    let shown = project.show("count", more);
    let rows = shown.rows.into_iter().filter(|row| !row[2].is_empty());
    rows.map(|row| (row[1].clone(), row[0].clone())).collect()
}

/// What `RULES` give, worked out day by day.
fn expected(
    market: &Market,
    is_due: fn(&str) -> bool,
    is_listed: fn(&str, usize) -> bool,
) -> Members {
    let (mut members, mut chosen) = (Members::new(), Vec::new());
    for day in 0..DAYS {
        if is_due(&date(day)) {
            let score = |(symbol, bars): (&String, &BTreeMap<usize, [f64; 2]>)| {
                let last = Vec::from_iter(bars.range(..day).rev().take(3));
                let traded: f64 = last.iter().map(|(_, [close, volume])| close * volume).sum();
                (last.len() == 3
                    && last[0].1[0] > 5.0
                    && day - last[0].0 <= 5
                    && is_listed(symbol, day))
                .then(|| (-traded as i64, symbol.clone()))
            };
            chosen = market.iter().filter_map(score).collect();
            chosen.sort();
            chosen.truncate(3);
        }
        let trading = chosen
            .iter()
            .filter(|(_, s)| market[s].contains_key(&day) && is_listed(s, day));
        members.extend(trading.map(|(_, symbol)| (symbol.clone(), date(day))));
    }
    assert!(members.len() > 100);
    members
}

#[test]
fn members_are_the_top_on_earlier_bars() {
    let monthly = |date: &str| date.ends_with("-01");
    for seed in 0..3 {
        let market = market(seed);
        let project = project(RULES, &market);
        assert_eq!(
            members(&project, &[]),
            expected(&market, |_| true, |_, _| true)
        );
        for scope in ["scope=symbol", "scope=pooled"] {
            let settings = ["--set", scope, "--set", "prices.universe.rebalance=1mo"];
            assert_eq!(
                members(&project, &settings),
                expected(&market, monthly, |_, _| true)
            );
        }
    }
}

#[test]
fn a_file_says_who_may_be_chosen() {
    let market = market(3);
    let project = project(&format!("{RULES}, rebalance: 1mo, file: u.csv"), &market);
    let others = String::from_iter((2..9).map(|number| format!("S{number},,\n")));
    project.write(
        "u.csv",
        format!("symbol,from,to\nS0,{},{}\n{others}", date(31), date(70)),
    );
    let is_listed =
        |symbol: &str, day| symbol != "S1" && (symbol != "S0" || (31..=70).contains(&day));
    assert_eq!(
        members(&project, &[]),
        expected(&market, |date| date.ends_with("-01"), is_listed)
    );
    assert_eq!(
        members(&project, &["--set", "prices.universe={file: u.csv}"]),
        members(&project, &["--set", "prices.universe=u.csv"])
    );
}

#[test]
fn the_table_of_spells_serves_as_a_file() {
    let project = project("where: cs_rank(volume) > 0.5, rebalance: 1w", &market(4));
    let ruled = members(&project, &[]);
    assert!((250..450).contains(&ruled.len()), "{}", ruled.len());
    project.ok(&[
        "show", "p.yaml", "prices", "--table", "universe", "--to", "u.csv",
    ]);
    assert_eq!(
        members(&project, &["--set", "prices.universe=u.csv"]),
        ruled
    );
    let spells = project
        .read("u.csv")
        .replace(",\n", ",2099-12-31\n")
        .replace(',', "\t");
    project.write("qlib.txt", spells.split_once('\n').unwrap().1);
    assert_eq!(
        members(&project, &["--set", "prices.universe=qlib.txt"]),
        ruled
    );
}

#[test]
fn later_bars_and_listings_move_no_earlier_member() {
    let mut market = market(5);
    let project = project(&format!("{RULES}, rebalance: 1w"), &market);
    let before =
        |members: Members| Members::from_iter(members.into_iter().filter(|m| m.1 < date(90)));
    let whole = members(&project, &[]);
    write(&project, &market, 90);
    assert_eq!(members(&project, &[]), before(whole.clone()));
    market.insert(
        "BIG".into(),
        (90..DAYS).map(|day| (day, [9.0, 1e6])).collect(),
    );
    write(&project, &market, DAYS);
    let with_newcomer = members(&project, &[]);
    assert_ne!(with_newcomer, whole);
    assert_eq!(before(with_newcomer), before(whole));
}

#[test]
fn it_is_cached_and_predict_holds_only_members() {
    let market = market(6);
    let project = project(RULES, &market);
    let first = project.run(&[]);
    assert_eq!(total(&project.run(&[]), "ran"), 0);
    // Every file is read once, rated and assembled, around one decision.
    assert_eq!(first["nodes"]["prices"]["ran"], 3 * 9 + 1);
    let other = project.run(&["--set", "prices.universe.top=2"]);
    assert_eq!(other["nodes"]["prices"]["cached"], 9);

    let predicted: Value =
        serde_json::from_str(&project.ok(&["predict", "p.yaml", "--json"])).unwrap();
    let members = expected(&market, |_| true, |_, _| true);
    let latest = predicted["predictions"].as_array().unwrap();
    assert_eq!(latest.len(), 9);
    for row in latest {
        let [symbol, time] = ["symbol", "time"].map(|key| row[key].as_str().unwrap().to_owned());
        let is_held = row["target_weight"].as_f64() > Some(0.0);
        assert_eq!(is_held, members.contains(&(symbol, time)), "{row}");
    }
}

#[test]
fn mistakes_are_named() {
    let market = market(7);
    for (universe, words) in [
        ("top: 3", "`top` needs `by`"),
        ("by: close", "`by` needs `top`"),
        ("rebalance: 1mo", "needs `where` or `top`"),
        ("", "needs `where`, `top` or `file`"),
        ("where: clse > 5", "did you mean `close`"),
        ("where: close >", "at character"),
        ("top: 0, by: close", "`top` must be"),
        ("wher: close > 5", "`wher`"),
    ] {
        let said = project(universe, &market).fails(2, &["check", "p.yaml"]);
        assert!(said.contains(words), "{said}");
    }
    let said = project("where: close > 5, rebalance: 1m", &market).fails(1, &["run", "p.yaml"]);
    assert!(said.contains("did you mean `1mo`"), "{said}");
    let project = project("where: close > 500", &market);
    project.write(
        "q.yaml",
        project.read("p.yaml").split("  count").next().unwrap(),
    );
    let run = serde_json::from_str(&project.ok(&["run", "q.yaml", "--json"])).unwrap();
    assert!(warns(&run, "no symbol is ever in the `universe`"));
}
