//! Comparisons of made-up curves whose truth is known.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;
use crate::report::{html, json, spreadsheet, terminal};
use crate::table::time::DAY;
use crate::table::{Clock, ConfigurationOutcome, Curve, NodeOutcome};
use crate::trading::performance::{Year, compound, curve_metrics};

const BARS: usize = 1500;

/// Daily returns with a deviation of 1%.
fn noise(seed: u64, mean: f64) -> Vec<f64> {
    let mut rng = crate::numeric::rng(seed, 0);
    (0..BARS)
        .map(|_| mean + 0.01 * rng.sample::<f64, _>(StandardNormal))
        .collect()
}

fn traded(name: &str, first_day: i64, own: &[f64], market: &[f64]) -> ConfigurationOutcome {
    let curve = Curve {
        clock: Clock::Date,
        time: (0..=own.len() as i64)
            .map(|day| (first_day + day) * DAY)
            .collect(),
        equity: compound(own.to_vec()).into(),
        benchmark: compound(market.to_vec()).into(),
        periods_per_year: 252.0,
        risk_free: 0.0,
        evidence: Default::default(),
    };
    let mut node = NodeOutcome {
        kind: "backtest".into(),
        ..Default::default()
    };
    node.scores.overall = curve_metrics(&curve.equity, Year::of(&curve));
    node.curve = Some(curve);
    ConfigurationOutcome {
        name: name.into(),
        id: name.into(),
        nodes: [("trade".to_owned(), node)].into(),
        ..Default::default()
    }
}

fn source(configurations: Vec<ConfigurationOutcome>) -> [Source; 1] {
    let outcome = Outcome {
        configurations,
        ..Default::default()
    };
    [Source::new("p".into(), outcome, None)]
}

/// Fifty strategies that take `position(coin, return)` in `market`.
fn sweep(market: &[f64], position: impl Fn(f64, f64) -> f64) -> [Source; 1] {
    let strategy = |seed: u64| {
        let coins = noise(1000 + seed, 0.0);
        let own = coins
            .iter()
            .zip(market)
            .map(|(&coin, &gain)| position(coin, gain) * gain);
        traded(&seed.to_string(), 0, &Vec::from_iter(own), market)
    };
    source((0..50).map(strategy).collect())
}

#[test]
fn the_luckiest_of_fifty_coins_has_no_skill() {
    for seed in 0..3 {
        let sources = sweep(&noise(seed, 0.0), |coin, _| coin.signum());
        let comparison = Comparison::new(&sources);
        assert!(comparison.entries[0].metric("sharpe") > 0.6);
        assert_eq!(
            (comparison.verdict, comparison.trials),
            (Verdict::NoSkill, 50)
        );
    }
}

#[test]
fn foresight_is_skill_unless_it_is_leaky_or_unverified() {
    let mut sources = sweep(&noise(0, 0.0), |coin, gain| (coin + 0.2 * gain).signum());
    assert_eq!(Comparison::new(&sources).verdict, Verdict::Skill);
    sources[0]
        .outcome
        .configurations
        .iter_mut()
        .for_each(|c| c.nodes[0].unverified = true);
    assert_eq!(Comparison::new(&sources).verdict, Verdict::Unverified);
    sources[0]
        .outcome
        .configurations
        .iter_mut()
        .for_each(|c| c.leaky = true);
    assert_eq!(Comparison::new(&sources).verdict, Verdict::Leaky);
}

#[test]
fn being_long_in_a_rising_market_is_not_skill() {
    let market = noise(0, 0.002);
    for least in [-0.015, -1.0] {
        let sources = sweep(&market, |coin, _| f64::from(coin > least));
        let comparison = Comparison::new(&sources);
        assert!(comparison.entries[0].luck.as_ref().unwrap().deflated_sharpe > 0.99);
        assert_eq!(
            comparison.verdict,
            Verdict::NoSkill,
            "{}",
            comparison.sentence
        );
    }
}

#[test]
fn beating_zero_is_not_beating_buy_and_hold() {
    let sources = source(vec![traded("a", 0, &noise(1, 0.001), &noise(2, 0.002))]);
    assert_eq!(Comparison::new(&sources).verdict, Verdict::Inconclusive);
}

#[test]
fn earlier_trials_raise_the_bar() {
    let mut sources = source(vec![traded("a", 0, &noise(1, 0.001), &noise(2, -0.001))]);
    assert_eq!(Comparison::new(&sources).verdict, Verdict::Skill);
    sources[0].tried = (0..100_000)
        .map(|id| id.to_string())
        .chain(["a".into()])
        .collect();
    let comparison = Comparison::new(&sources);
    assert_eq!(
        (comparison.verdict, comparison.trials),
        (Verdict::NoSkill, 100_001)
    );
}

#[test]
fn figures_cover_only_the_shared_bars() {
    let early = traded("early", 0, &[1.0, 0.1, -0.5], &[3.0, 0.0, 0.2]);
    let late = traded("late", 1, &[0.25, -0.2, 9.0], &[0.0, 0.2, 0.0]);
    let sources = source(vec![early, late]);
    let comparison = Comparison::new(&sources);
    let shown = |entry: &LeaderboardRow| {
        let figures =
            ["total_return", "max_drawdown"].map(|name| text::metric(name, entry.metric(name)));
        format!(
            "{} {} {}",
            entry.name,
            figures.join(" "),
            text::percent(entry.held("total_return"))
        )
    };
    assert_eq!(
        Vec::from_iter(comparison.entries.iter().map(shown)),
        ["late 0.0% 20.0% 20.0%", "early -45.0% 50.0% 20.0%"]
    );
    assert!(
        comparison.notes[0].contains("1970-01-02 to 1970-01-04"),
        "{:?}",
        comparison.notes
    );
}

#[test]
fn every_view_copes_with_any_mix_of_odd_results() {
    let market = noise(0, 0.0);
    let mut ruined = noise(1, 0.0);
    ruined[5] = -1.0;
    let mut failed = traded("failed", 0, &[], &[]);
    failed.nodes[0] = NodeOutcome {
        kind: "backtest".into(),
        inputs: vec!["gone".into()],
        ..Default::default()
    };
    let odd = [
        ConfigurationOutcome::default(),
        failed,
        traded("one bar", 0, &[], &[]),
        traded("idle", 0, &[0.0; 100], &market[..100]),
        traded("ruined", 0, &ruined[..100], &market[..100]),
        traded("after the ruin", 10, &market[..100], &market[..100]),
        traded("much later", 9000, &market[..100], &[0.0; 100]),
    ];
    let pairs = odd
        .iter()
        .flat_map(|a| odd.iter().map(|b| vec![a.clone(), b.clone()]));
    for configurations in pairs
        .chain(odd.iter().map(|one| vec![one.clone()]))
        .chain([Vec::new()])
    {
        let sources = source(configurations);
        let comparison = Comparison::new(&sources);
        assert_ne!(comparison.verdict, Verdict::Skill);
        let text = terminal::comparison(&comparison, 9);
        assert!(
            text.starts_with(comparison.verdict.opening()) && !text.contains("NaN"),
            "{text}"
        );
        assert!(html::page(&comparison)[..200].contains(html::MARK));
        let rows = json::comparison(&comparison)["configurations"]
            .as_array()
            .unwrap()
            .len();
        assert_eq!(
            [rows, spreadsheet::comparison(&comparison).rows.len()],
            [sources[0].outcome.configurations.len(); 2]
        );
    }
}
