//! Comparisons of made-up curves whose truth is known.

use rand::RngExt;
use rand_distr::StandardNormal;

use quantdag::report::{Baseline, ComparedRun, Comparison, LeaderboardRow, Verdict};
use quantdag::report::{html, json, spreadsheet, terminal, text};
use quantdag::table::time::DAY;
use quantdag::table::{Clock, ConfigurationOutcome, Curve, Evidence, Harshness, NamedBenchmark};
use quantdag::table::{NodeOutcome, NodeRole, Outcome, Replay};
use quantdag::trading::performance::{Year, compound, curve_metrics};

const BARS: usize = 1500;

/// Daily returns with a deviation of 1%.
fn noise(seed: u64, mean: f64) -> Vec<f64> {
    let mut rng = quantdag::numeric::rng(seed, 0);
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
        evidence: Evidence {
            equal_weights: Some(compound(market.to_vec()).into()),
            replay: Some(replay(own, &[])),
            ..Evidence::default()
        },
    };
    let mut node = NodeOutcome {
        role: NodeRole::Backtest,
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

fn replay(own: &[f64], losses: &[(Harshness, f64)]) -> Replay {
    Replay {
        equity: compound(own.to_vec()).into(),
        financing_rate: 0.0,
        losses: losses.to_vec(),
    }
}

/// The verdict and the sentence on one backtest, after a change to it.
fn judged(own: &[f64], market: &[f64], change: impl Fn(&mut NodeOutcome)) -> (Verdict, String) {
    let mut configuration = traded("a", 0, own, market);
    change(&mut configuration.nodes[0]);
    let runs = run(vec![configuration]);
    let comparison = Comparison::new(&runs);
    (comparison.verdict, comparison.sentence)
}

fn evidence(node: &mut NodeOutcome) -> &mut Evidence {
    &mut node.curve.as_mut().unwrap().evidence
}

fn run(configurations: Vec<ConfigurationOutcome>) -> [ComparedRun; 1] {
    let outcome = Outcome {
        configurations,
        ..Default::default()
    };
    [ComparedRun::new("p".into(), outcome, None)]
}

/// Fifty strategies that take `position(coin, return)` in `market`.
fn sweep(market: &[f64], position: impl Fn(f64, f64) -> f64) -> [ComparedRun; 1] {
    let strategy = |seed: u64| {
        let coins = noise(1000 + seed, 0.0);
        let own = coins
            .iter()
            .zip(market)
            .map(|(&coin, &gain)| position(coin, gain) * gain);
        traded(&seed.to_string(), 0, &Vec::from_iter(own), market)
    };
    run((0..50).map(strategy).collect())
}

#[test]
fn the_luckiest_of_fifty_coins_has_no_skill() {
    for seed in 0..3 {
        let runs = sweep(&noise(seed, 0.0), |coin, _| coin.signum());
        let comparison = Comparison::new(&runs);
        assert!(comparison.rows[0].metric("sharpe") > 0.6);
        assert_eq!(
            (comparison.verdict, comparison.trials.count),
            (Verdict::NoSkill, 50)
        );
    }
}

#[test]
fn foresight_is_skill_unless_it_is_leaky_or_unverified() {
    let mut runs = sweep(&noise(0, 0.0), |coin, gain| (coin + 0.2 * gain).signum());
    assert_eq!(Comparison::new(&runs).verdict, Verdict::Skill);
    runs[0]
        .outcome
        .configurations
        .iter_mut()
        .for_each(|c| c.nodes[0].unverified = true);
    assert_eq!(Comparison::new(&runs).verdict, Verdict::Unverified);
    runs[0]
        .outcome
        .configurations
        .iter_mut()
        .for_each(|c| c.leaky = true);
    assert_eq!(Comparison::new(&runs).verdict, Verdict::Leaky);
}

#[test]
fn being_long_in_a_rising_market_is_not_skill() {
    let market = noise(0, 0.002);
    for least in [-0.015, -1.0] {
        let runs = sweep(&market, |coin, _| f64::from(coin > least));
        let comparison = Comparison::new(&runs);
        assert!(comparison.rows[0].luck.as_ref().unwrap().deflated_sharpe > 0.99);
        assert_eq!(
            comparison.verdict,
            Verdict::NoSkill,
            "{}",
            comparison.sentence
        );
    }
}

#[test]
fn only_a_hedged_strategy_may_trail_the_market() {
    let (edge, market) = (noise(1, 0.0015), noise(2, 0.006));
    assert_eq!(judged(&edge, &market, |_| ()).0, Verdict::Skill);
    let exposed = Vec::from_iter(edge.iter().zip(&market).map(|(a, b)| a + b));
    assert_eq!(judged(&exposed, &market, |_| ()).0, Verdict::Inconclusive);
}

#[test]
fn alpha_is_not_skill_without_a_profit_or_on_one_jump() {
    let (edge, falling) = (noise(1, 0.0015), noise(2, -0.003));
    let exposed = Vec::from_iter(edge.iter().zip(&falling).map(|(a, b)| a + b));
    let mut ruined = noise(1, 0.005);
    ruined[BARS - 1] = -1.0;
    let mut spike = noise(3, 0.0003);
    spike[9] = 500.0;
    for (own, cause) in [(exposed, "lost"), (ruined, "lost 100.0%"), (spike, "luck")] {
        let (verdict, sentence) = judged(&own, &falling, |_| ());
        assert_eq!(verdict, Verdict::NoSkill, "{sentence}");
        assert!(sentence.contains(cause), "{sentence}");
    }
}

#[test]
fn alpha_is_needed_against_every_baseline() {
    let (own, other) = (noise(1, 0.0015), noise(2, 0.0));
    let same = || compound(own.clone()).into();
    let equal = judged(&own, &other, |node| {
        evidence(node).equal_weights = Some(same())
    });
    assert!(equal.0 == Verdict::NoSkill && equal.1.contains("equal weights"));
    let named = |held: &[f64], is_shared: fn(usize) -> bool| {
        Some(NamedBenchmark {
            symbol: Some("INDEX".into()),
            shared: (0..=BARS).map(|bar| u8::from(is_shared(bar))).collect(),
            buy_and_hold: compound(held.to_vec()).into(),
        })
    };
    let held = judged(&own, &other, |node| {
        evidence(node).named_benchmark = named(&own, |_| true)
    });
    assert!(held.0 == Verdict::NoSkill && held.1.contains("for holding INDEX"));

    // The benchmark is the strategy itself, but has only the last fifth of its bars.
    let mut late = traded("a", 0, &own, &other);
    let index = (0..BARS).map(|bar| if bar < 1200 { 0.0 } else { own[bar] });
    late.nodes[0].curve.as_mut().unwrap().benchmark = compound(index).into();
    evidence(&mut late.nodes[0]).named_benchmark = named(&other, |bar| bar >= 1200);
    let runs = run(vec![late]);
    let comparison = Comparison::new(&runs);
    let tests = &comparison.rows[0].luck.as_ref().unwrap().tests;
    assert_eq!(
        (tests.hardest(), tests.deflated_alpha),
        (Baseline::Benchmark, 0.0)
    );
    assert!(comparison.notes[0].contains("301 of 1501 bars"));

    for is_shared in [|_| false, |bar| bar == 7, |bar| bar < 9] {
        let apart = judged(&own, &other, |node| {
            evidence(node).named_benchmark = named(&other, is_shared)
        });
        assert_eq!(apart.0, Verdict::Untested, "{}", apart.1);
    }
}

#[test]
fn a_fragile_sentence_names_the_cause_and_what_is_left() {
    let (own, market) = (noise(1, 0.0015), noise(2, 0.0));
    // A mean of 0.01% and a deviation of 1% make a Sharpe ratio of 0.01 × √252 = 0.16.
    let left = Vec::from_iter((0..BARS).map(|bar| [0.0101, -0.0099][bar % 2]));
    let losses = [(Harshness::Spread, 0.3), (Harshness::Financing, 0.01)];
    let (verdict, sentence) = judged(&own, &market, |node| {
        evidence(node).replay = Some(replay(&left, &losses));
        evidence(node).survivors = true;
    });
    assert_eq!(verdict, Verdict::Fragile);
    assert!(sentence.starts_with("Fragile: among survivors, the strategy"));
    let cause = "with the measured spread paid the Sharpe ratio left is 0.16";
    assert!(sentence.contains(cause), "{sentence}");

    let levels = |node: &mut NodeOutcome| node.price_levels = vec!["ta.level".into()];
    let (verdict, sentence) = judged(&own, &market, levels);
    assert!(verdict == Verdict::Fragile && sentence.contains("`ta.level`"));
    assert_eq!(judged(&left, &market, levels).0, Verdict::NoSkill);
}

#[test]
fn a_record_with_no_replay_cannot_show_skill() {
    let forget = |node: &mut NodeOutcome| *evidence(node) = Evidence::default();
    let (verdict, sentence) = judged(&noise(1, 0.0015), &noise(2, 0.0), forget);
    assert!(verdict == Verdict::Inconclusive && sentence.contains("again"));
}

#[test]
fn a_model_is_judged_by_its_tradable_ic_among_all_trials() {
    let verdict = |ic: f64, tradable: f64, rivals: usize| {
        let model = |number: usize| {
            let mut node = NodeOutcome {
                role: NodeRole::Model,
                ..Default::default()
            };
            for (name, value) in [("ic", ic), ("tradable_ic", tradable)] {
                let bounds = [("", 0.0), ("_low", -0.04), ("_high", 0.04)];
                let bounds = bounds.map(|(end, offset)| (format!("{name}{end}"), value + offset));
                node.scores.overall.extend(bounds);
            }
            ConfigurationOutcome {
                id: number.to_string(),
                nodes: [("model".to_owned(), node)].into(),
                ..Default::default()
            }
        };
        Comparison::new(&run((0..=rivals).map(model).collect())).verdict
    };
    assert_eq!(verdict(0.039, 0.039, 0), Verdict::NoSkill);
    assert_eq!(verdict(0.041, 0.041, 0), Verdict::Inconclusive);
    assert_eq!(verdict(0.05, 0.05, 19), Verdict::NoSkill);
    assert_eq!(verdict(0.3, 0.01, 0), Verdict::Fragile);
    assert_eq!(verdict(0.3, f64::NAN, 0), Verdict::Untested);
}

#[test]
fn figures_cover_only_the_shared_bars() {
    let early = traded("early", 0, &[1.0, 0.1, -0.5], &[3.0, 0.0, 0.2]);
    let late = traded("late", 1, &[0.25, -0.2, 9.0], &[0.0, 0.2, 0.0]);
    let runs = run(vec![early, late]);
    let comparison = Comparison::new(&runs);
    let shown = |row: &LeaderboardRow| {
        let figures =
            ["total_return", "max_drawdown"].map(|name| text::metric(name, row.metric(name)));
        format!(
            "{} {} {}",
            row.name,
            figures.join(" "),
            text::percent(row.held("total_return"))
        )
    };
    assert_eq!(
        Vec::from_iter(comparison.rows.iter().map(shown)),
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
        role: NodeRole::Backtest,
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
        let runs = run(configurations);
        let comparison = Comparison::new(&runs);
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
            [runs[0].outcome.configurations.len(); 2]
        );
    }
}
