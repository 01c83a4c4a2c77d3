//! The statistics of luck say what they claim to, over many seeds.

use quantdag::numeric::rng;
use quantdag::table::time::DAY;
use quantdag::trading::luck::*;
use quantdag::trading::performance::{Year, sharpe};
use rand_distr::{Distribution, StandardNormal};

const YEAR: Year = Year {
    periods: 252.0,
    risk_free: 0.0,
};

/// Returns with a deviation of 1% and this autocorrelation.
fn returns(seed: u64, bars: usize, mean: f64, autocorrelation: f64) -> Vec<f64> {
    let (mut random, mut shock) = (rng(seed, 1), 0.0);
    let next = |_| {
        let fresh: f64 = StandardNormal.sample(&mut random);
        shock = autocorrelation * shock + (1.0 - autocorrelation.powi(2)).sqrt() * fresh;
        mean + 0.01 * shock
    };
    (0..bars).map(next).collect()
}

/// Following, and opposing, the sign of the last 1 to 25 returns.
fn sweep(market: &[f64]) -> Vec<Vec<f64>> {
    let trial = |n: usize| {
        let (window, side) = (n / 2 + 1, if n.is_multiple_of(2) { 1.0 } else { -1.0 });
        let earned = |bar: usize| {
            let trend: f64 = market[bar - window..bar].iter().sum();
            side * trend.signum() * market[bar]
        };
        (25..market.len()).map(earned).collect()
    };
    (0..50).map(trial).collect()
}

/// The deflated Sharpe ratio of the best trial, and the same with no allowance for the others.
fn best_of(trials: &[Vec<f64>]) -> (f64, f64) {
    let sharpes: Vec<f64> = trials.iter().map(|trial| sharpe(trial, YEAR)).collect();
    let best = (0..trials.len()).max_by(|&a, &b| sharpes[a].total_cmp(&sharpes[b]));
    let best = &trials[best.unwrap()];
    let hurdle = expected_best_sharpe(trials.len(), best.len(), YEAR);
    (
        deflated_sharpe(best, hurdle, YEAR),
        deflated_sharpe(best, 0.0, YEAR),
    )
}

#[test]
fn intervals_cover_the_truth_about_90_times_in_100() {
    let truth = 0.1 * YEAR.periods.sqrt();
    let (mut own, mut differences) = (0, 0);
    for seed in 0..200 {
        let [one, other] = [seed, !seed].map(|seed| returns(seed, 500, 0.001, 0.2));
        let intervals = sharpe_intervals(&one, &other, YEAR, seed);
        let covers = |interval: Interval, value| (interval.low..interval.high).contains(&value);
        own += usize::from(covers(intervals.sharpe, truth));
        differences += usize::from(covers(intervals.difference, 0.0));
    }
    assert!((168..=190).contains(&own), "{own}");
    assert!((168..=190).contains(&differences), "{differences}");
}

#[test]
fn the_difference_is_paired_and_seeded() {
    let market = returns(1, 500, 0.0, 0.0);
    let ahead: Vec<f64> = market.iter().map(|r| r + 0.0001).collect();
    let intervals = sharpe_intervals(&ahead, &market, YEAR, 3);
    assert!(intervals.sharpe.high - intervals.sharpe.low > 2.0);
    assert!(intervals.difference.low > 0.1 && intervals.difference.high < 0.2);
    assert_eq!(intervals, sharpe_intervals(&ahead, &market, YEAR, 3));
    assert_ne!(intervals, sharpe_intervals(&ahead, &market, YEAR, 4));
}

#[test]
fn the_best_of_a_sweep_is_skill_only_where_there_is_signal() {
    let skilled = |signal: f64| {
        let best = |seed| best_of(&sweep(&returns(seed, 1500, 0.0, signal)));
        let results: Vec<(f64, f64)> = (0..40).map(best).collect();
        let count =
            |pick: fn(&(f64, f64)) -> f64| results.iter().filter(|r| pick(r) > 0.95).count();
        (count(|result| result.0), count(|result| result.1))
    };
    let (deflated, naive) = skilled(0.0);
    assert!(deflated <= 2 && naive >= 15, "{deflated}, {naive}");
    let (deflated, _) = skilled(0.3);
    assert!(deflated >= 36, "{deflated}");
}

#[test]
fn choosing_among_equals_overfits_half_of_the_time() {
    let probability = |seed: u64, edge: f64| {
        let trial = |n: u64| returns(seed * 8 + n, 800, if n == 3 { edge } else { 0.0 }, 0.0);
        let trials: Vec<Vec<f64>> = (0..8).map(trial).collect();
        overfitting_probability(&trials.iter().map(Vec::as_slice).collect::<Vec<_>>(), YEAR)
    };
    let mean = (0..60).map(|seed| probability(seed, 0.0)).sum::<f64>() / 60.0;
    assert!((0.42..0.58).contains(&mean), "{mean}");
    assert!(probability(0, 0.003) < 0.01);
}

#[test]
fn too_little_to_judge_is_undefined() {
    let (idle, market) = ([0.0; 100], returns(1, 100, 0.0, 0.0));
    for own in [&idle[..], &market[..10], &[]] {
        let interval = sharpe_intervals(own, &market[..own.len()], YEAR, 0).sharpe;
        assert!(interval.low.is_nan() && deflated_sharpe(own, 0.0, YEAR).is_nan());
    }
    assert!(overfitting_probability(&[&market], YEAR).is_nan());
    assert_eq!(overfitting_probability(&[&market, &market], YEAR), 0.5);
}

/// The independent trials that `count` are worth, when any two have this correlation.
fn independent(seed: u64, count: u64, correlation: f64) -> f64 {
    let time = Vec::from_iter((0..2000).map(|day| day * DAY));
    let shared = returns(seed << 32, 2000, 0.0, 0.0);
    let trial = |n: u64| {
        let own = returns(seed << 32 | n, 2000, 0.0, 0.0);
        let mix = |(a, b)| correlation.sqrt() * a + (1.0 - correlation).sqrt() * b;
        Draws::of(&time, &Vec::from_iter(shared.iter().zip(own).map(mix)))
    };
    let all = (1..=count).fold(Draws::default(), |all, n| all.with(&trial(n)));
    // The true count would cap the estimate, and hide one that is too high.
    all.independent(usize::MAX)
}

/// The references are ln 0.95 ÷ ln(2Φ(c) − 1), with c solved by SciPy's `quad` and `brentq` from
/// ∫ φ(u) [Φ((c − √ρ u) ÷ √(1 − ρ)) − Φ((−c − √ρ u) ÷ √(1 − ρ))]ⁿ du = 0.95.
#[test]
fn trials_count_by_their_correlation() {
    for (count, correlation, exact) in [
        (20, 0.99, 1.56),
        (20, 0.9, 3.87),
        (20, 0.5, 13.96),
        (20, 0.0, 20.00),
        (200, 0.5, 90.92),
    ] {
        let estimates = (0..8).map(|seed| independent(seed, count, correlation));
        let mean = estimates.sum::<f64>() / 8.0;
        assert!((mean / exact - 1.0).abs() < 0.12, "{mean} for {exact}");
    }
}

#[test]
fn luck_passes_for_alpha_once_in_forty_times_even_in_streaks() {
    for autocorrelation in [0.0, 0.3] {
        let passes = |&seed: &u64| {
            let market = returns(!seed, 1000, 0.002, 0.0);
            let own = returns(seed, 1000, 0.0, autocorrelation);
            let own = Vec::from_iter(own.iter().zip(&market).map(|(a, b)| a + 0.7 * b));
            beyond_luck(Hedged::new(&own, &market).score(), 1.0) >= CONFIDENCE
        };
        let passed = (0..2000).filter(passes).count();
        assert!((25..=75).contains(&passed), "{passed}");
    }
}

#[test]
fn a_choice_of_symbols_counts_by_how_good_they_were() {
    assert_eq!(tries_in_choice(&[0], 100, 1), 100.0);
    assert_eq!(tries_in_choice(&[99], 100, 1), 100.0);
    assert!(tries_in_choice(&[50], 101, 1) < 1.001);
    // Dropping the worst of 100 gives a lead of 2.5 ÷ √99 = 0.25, and 2Φ(−2.21) = 0.05 ÷ 1.9.
    let dropped = tries_in_choice(&Vec::from_iter(0..99), 100, 99);
    assert!((dropped - 1.9).abs() < 0.05, "{dropped}");
    assert!(tries_in_choice(&Vec::from_iter(0..10), 100, 10) > 1e9);
    assert!(tries_in_choice(&Vec::from_iter(0..2500), 5000, 2500).is_finite());
}
