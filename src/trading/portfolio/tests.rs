//! Seeded properties of the optimiser, and sums by hand.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::constraints::Constraints;
use super::optimise::optimise;
use super::part::Part;
use super::program::{Objective, Program};
use super::risk::Risk;
use super::*;
use crate::numeric::rng;
use crate::table::Frame;

const ESTIMATOR: Estimator = Estimator {
    window: 60,
    min_history: 2,
    shrinkage: None,
    factors: None,
    periods_per_year: Some(252.0),
};

fn long_only() -> Limits {
    Limits {
        weight: Interval::new(0.0, f64::INFINITY),
        gross: 1.0,
        net: Interval::new(1.0, 1.0),
        bounds: Vec::new(),
        target_volatility: None,
        max_turnover: None,
    }
}

fn normals(seed: u64, count: usize) -> Vec<f64> {
    let mut random = rng(seed, 0);
    (0..count).map(|_| random.sample(StandardNormal)).collect()
}

/// A market factor, and noise of three sizes.
fn returns(seed: u64, bars: usize, assets: usize) -> faer::Mat<f64> {
    let noise = normals(seed, bars * (assets + 1));
    faer::Mat::from_fn(bars, assets, |bar, asset| {
        0.01 * (noise[bar] + (1 + asset % 3) as f64 * noise[bars * (asset + 1) + bar])
    })
}

fn risk(seed: u64, bars: usize, assets: usize) -> Risk {
    (ESTIMATOR.estimate(returns(seed, bars, assets), 252.0)).unwrap()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let pairs = found.iter().zip(expected);
    let error = pairs.fold(0.0, |most, (a, b)| (a - b).abs().max(most));
    assert!(
        found.len() == expected.len() && error < tolerance,
        "off by {error}: {found:?}"
    );
}

#[test]
fn the_search_among_few_assets_finds_the_optimum_of_all() {
    const ASSETS: usize = 90;
    for seed in 0..16 {
        let (risk, shorts) = (risk(seed, 20, ASSETS), seed % 2 == 1);
        let net = f64::from(!shorts);
        let limits = Limits {
            weight: Interval::new(if shorts { -0.06 } else { 0.0 }, 0.06),
            net: Interval::new(net, net),
            bounds: vec![Bound::Categories {
                name: "bounds".into(),
                own: Vec::new(),
                others: Some(Interval::new(0.1 * net, 0.25 * net)),
            }],
            target_volatility: (seed % 4 >= 2).then_some(if shorts { 0.03 } else { 0.16 }),
            ..long_only()
        };
        let constraints = || {
            let held = (0..ASSETS).map(|asset| {
                if seed >= 4 && asset < 20 {
                    0.05 * net
                } else {
                    0.0
                }
            });
            let mut all = Constraints::new(&limits, held.collect(), |_, asset| (asset % 7) as f64);
            all.max_turnover = (seed >= 4).then_some(0.9);
            all
        };
        let objective = || Objective {
            linear: normals(100 + seed, ASSETS)
                .iter()
                .map(|z| 0.02 * z)
                .collect(),
            risk_aversion: 8.0,
            turnover_penalty: 0.002,
            ..Objective::default()
        };
        let (found, unmet) = optimise(constraints(), objective(), Some(&risk)).unwrap();
        let all = Part::whole(ASSETS);
        let whole = Program::solve(&constraints(), Some(&objective()), Some(&risk), &all);
        assert_eq!(unmet, [""; 0], "seed {seed}");
        assert_near(&found, &whole.unwrap().weights, 2e-5);
    }
}

#[test]
fn prices_give_the_optimum_of_the_general_solver_or_nothing_if_limits_conflict() {
    let mut solved = 0;
    for seed in 0..300 {
        let mut random = rng(seed, 1);
        let (assets, shorts) = (random.random_range(3..120), random.random());
        let (net, cap) = (
            if shorts { 0.0 } else { 1.0 },
            random.random_range(1.0..8.0) / assets as f64,
        );
        let bounds = [
            Bound::Categories {
                name: "sectors".into(),
                own: Vec::new(),
                others: Some(Interval::new(0.1 * net, 0.4 * net)),
            },
            Bound::Exposure {
                name: "beta".into(),
                interval: Interval::new(-0.05, 0.02),
            },
        ];
        let limits = Limits {
            weight: Interval::new(if shorts { -cap } else { 0.0 }, cap),
            net: Interval::new(net - f64::from(seed % 5 == 0) / 4.0, net),
            bounds: bounds.into_iter().take(seed as usize % 3).collect(),
            ..long_only()
        };
        let [betas, held, scores] = [1, 2, 3].map(|stream| normals(4 * seed + stream, assets));
        let drifted = |own: &f64| if shorts { own.trunc() } else { own.max(0.0) * 2.5 } / assets as f64;
        let attribute = |bound, asset: usize| [(asset % 4) as f64, betas[asset]][bound];
        let mut constraints =
            Constraints::new(&limits, held.iter().map(drifted).collect(), attribute);
        constraints.max_turnover = (seed % 4 > 0).then(|| random.random_range(0.05..1.5));
        let size = [0.1, 3.0, 100.0][random.random_range(0..3)];
        let objective = Objective {
            linear: scores,
            curvature: (0..assets)
                .map(|_| size * random.random_range(0.5..4.0))
                .collect(),
            turnover_penalty: [0.0, 0.2][seed as usize % 2],
            ..Objective::default()
        };
        let general = Program::solve(&constraints, Some(&objective), None, &Part::whole(assets));
        let found = separable::solve(&constraints, &objective);
        assert_eq!(found.is_some(), general.is_some(), "seed {seed}");
        if let Some((found, general)) = found.zip(general) {
            assert_near(&found, &general.weights, 2e-5);
            solved += 1;
        }
    }
    assert!((150..300).contains(&solved), "{solved}");
}

#[test]
fn each_asset_adds_the_same_risk_under_parity() {
    for (bars, assets) in [(60, 1), (60, 8), (20, 50)] {
        let risk = risk(1, bars, assets);
        let weights = parity::risk_parity(&risk).unwrap();
        let variance = risk.volatility(&weights).powi(2);
        let shares = weights.iter().zip(risk.covariances(&weights));
        let shares = Vec::from_iter(shares.map(|(weight, own)| weight * own / variance));
        assert_near(&shares, &vec![1.0 / assets as f64; assets], 1e-8);
    }
}

#[test]
fn a_short_history_keeps_its_variance_and_its_beta() {
    let estimator = Estimator {
        shrinkage: Some(0.0),
        ..ESTIMATOR
    };
    let mut returns = returns(2, 2000, 30);
    let whole = estimator.estimate(returns.clone(), 252.0).unwrap();
    returns.col_as_slice_mut(0)[..1500].fill(f64::NAN);
    let short = estimator.estimate(returns, 252.0).unwrap();
    let measures = |risk: &Risk| [risk.variances[0], risk.covariances(&[1.0 / 30.0; 30])[0]];
    let ratios = [0, 1].map(|at| measures(&short)[at] / measures(&whole)[at]);
    assert_near(&ratios, &[1.0, 1.0], 0.15);
}

#[test]
fn scores_are_measured_from_the_point_that_meets_net() {
    let shorts = |gross, net| Limits {
        weight: Interval::new(f64::NEG_INFINITY, f64::INFINITY),
        gross,
        net: Interval::new(net, net),
        ..long_only()
    };
    let weights = ideal::proportional(&[1.0, 2.0, f64::NAN, 6.0], &shorts(1.0, 0.0));
    assert_near(&weights, &[-2.0 / 6.0, -1.0 / 6.0, 0.0, 0.5], 1e-12);
    let weights = ideal::proportional(&[1.0, 1.0, -1.0], &shorts(1.6, 1.0));
    assert_near(&weights, &[0.65, 0.65, -0.3], 1e-12);
    assert_eq!(
        ideal::proportional(&[3.0, 3.0], &shorts(1.0, 0.0)),
        [0.0, 0.0]
    );
}

/// Each symbol is its closes and its scores.
fn decide(limits: Limits, symbols: &[(&[f64], &[f64])]) -> Vec<Decision> {
    let frames = Vec::from_iter(
        symbols
            .iter()
            .map(|own| Frame::daily("", &[("close", own.0)])),
    );
    let assets = frames.iter().zip(symbols).map(|(bars, (_, scores))| Asset {
        bars,
        scores: scores.to_vec().into(),
        flat: vec![false; scores.len()],
        attributes: Vec::new(),
    });
    let policy = Policy {
        method: Method::Proportional,
        limits,
        estimator: ESTIMATOR,
        risk_aversion: 0.0,
        turnover_penalty: 0.0,
        horizon: None,
        rebalance: None,
    };
    (policy.decisions(&History::new(&Vec::from_iter(assets)), || Ok(()))).unwrap()
}

fn weights(decision: &Decision, count: usize) -> Vec<f64> {
    Vec::from_iter((0..count).map(|asset| weight_in(&decision.book, asset).unwrap_or(0.0)))
}

#[test]
fn turnover_is_measured_from_the_drifted_weights() {
    let symbols: [(&[f64], &[f64]); 2] = [(&[10.0, 15.0], &[1.0; 2]), (&[10.0; 2], &[1.0; 2])];
    let free = decide(long_only(), &symbols);
    assert_near(&[free[0].turnover, free[1].turnover], &[1.0, 0.2], 1e-12);
    let limits = Limits {
        max_turnover: Some(0.1),
        ..long_only()
    };
    assert_near(
        &weights(&decide(limits, &symbols)[1], 2),
        &[0.55, 0.45],
        1e-8,
    );
}

#[test]
fn a_cap_is_shared_out_in_proportion_and_a_conflict_is_named() {
    let limits = Limits {
        weight: Interval::new(0.0, 0.4),
        ..long_only()
    };
    let (closes, scores) = ([10.0; 2], [[7.0, 1.0], [2.0, 1.0], [1.0, -1.0]]);
    let decisions = decide(
        limits,
        &scores.each_ref().map(|own| (&closes[..], &own[..])),
    );
    assert_near(&weights(&decisions[0], 3), &[0.4, 0.4, 0.2], 1e-5);
    assert_eq!(weights(&decisions[1], 3), [0.4, 0.4, 0.0]);
    assert_eq!(decisions[0].unmet, [""; 0]);
    assert_eq!(decisions[1].unmet, ["max_weight", "net"]);
}

#[test]
fn turnover_gives_way_before_a_cap() {
    let limits = Limits {
        weight: Interval::new(0.0, 0.5),
        max_turnover: Some(0.1),
        ..long_only()
    };
    let decisions = decide(
        limits,
        &[(&[10.0, 15.0], &[1.0; 2]), (&[10.0; 2], &[1.0; 2])],
    );
    assert_eq!(weights(&decisions[1], 2), [0.5, 0.5]);
    assert!(decisions[1].unmet.contains(&"max_turnover".to_owned()));
}
