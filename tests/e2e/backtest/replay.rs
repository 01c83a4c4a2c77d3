//! The measured spread, the harsher replay and the other evidence on a curve.

use quantdag::nodes::Inputs;
use quantdag::numeric::rng;
use quantdag::table::{Frame, Harshness, Replay};
use quantdag::trading::spread::{half_spreads, harsher_half_spreads};
use rand::RngExt;

use super::harness::*;

/// With the risk-free rate stated, the replay pays no financing.
const FREE: &str = "cost_bps: 0, risk_free: 0, periods_per_year: 1";

fn replay(yaml: &str, inputs: &Inputs) -> Replay {
    backtest(yaml, inputs).evidence().replay.clone().unwrap()
}

#[track_caller]
fn assert_blames(replay: &Replay, term: Harshness, yearly: f64) {
    assert_eq!(replay.losses[0].0, term, "{:?}", replay.losses);
    assert_near(&[replay.losses[0].1], &[yearly]);
}

/// A random walk of 20 prints a day, each `half_spread` above or below it.
fn bouncing(half_spread: f64) -> Vec<[f64; 4]> {
    let (mut random, mut middle) = (rng(7, 0), 100.0);
    let bar = |_| {
        let prints = [(); 20].map(|()| {
            middle *= 1.0 + random.random_range(-0.002..0.002);
            middle * (1.0 + half_spread * [-1.0, 1.0][random.random_range(0..2)])
        });
        let extreme = |pick: fn(f64, f64) -> f64| prints.into_iter().reduce(pick).unwrap();
        [prints[0], extreme(f64::max), extreme(f64::min), prints[19]]
    };
    (0..400).map(bar).collect()
}

fn measured(bars: &[[f64; 4]], rows: std::ops::Range<usize>) -> Vec<f64> {
    let columns = [0, 1, 2, 3].map(|n| Vec::from_iter(bars.iter().map(|bar| bar[n])));
    half_spreads(
        columns.each_ref().map(Vec::as_slice),
        &vec![false; bars.len()],
        rows,
    )
}

#[test]
fn the_spread_is_the_formula_written_out() {
    let bars = bouncing(0.01);
    let middle = |row: usize| (bars[row][1].ln() + bars[row][2].ln()) / 2.0;
    let around =
        |price: f64, row: usize| (price.ln() - middle(row - 1)) * (price.ln() - middle(row));
    let moment = |row: usize| (around(bars[row - 1][3], row) + around(bars[row][0], row)) / 2.0;
    let moments = Vec::from_iter((399 - 252..399).map(moment));
    let mean = moments.iter().sum::<f64>() / 252.0;
    let variance = moments.iter().map(|m| (m - mean).powi(2)).sum::<f64>() / 251.0;
    let expected = (mean - 2.0 * (variance / 252.0).sqrt()).sqrt();
    assert_near(&measured(&bars, 399..400), &[expected]);
    assert_near(&measured(&bars, 0..400)[399..], &[expected]);
    assert!((0.009..0.0101).contains(&expected), "{expected}");
}

#[test]
fn closes_alone_show_a_spread_and_a_smooth_market_shows_none() {
    let closes = Vec::from_iter(bouncing(0.01).iter().map(|bar| [NAN, NAN, NAN, bar[3]]));
    assert!((0.007..0.011).contains(&measured(&closes, 399..400)[0]));
    assert!(measured(&bouncing(0.0), 399..400)[0] < 0.001);
}

#[test]
fn slippage_is_measured_unless_stated_or_costs_are_zero() {
    let bars = bouncing(0.01);
    let score = Vec::from_iter((0..400).map(|row| if row == 398 { 1.0 } else { -1.0 }));
    let inputs = scored(candles("A", &bars), &score);
    let paid =
        |yaml| backtest(yaml, &inputs).numbers("trades", "entry_price")[0] / bars[399][0] - 1.0;
    let spread = measured(&bars, 399..400)[0];
    let settings = [
        "",
        "cost_bps: 0, slippage_bps: auto",
        "cost_bps: 0",
        "slippage_bps: 3",
    ];
    assert_near(&settings.map(paid), &[spread, spread, 0.0, 0.0003]);
    let columns = [0, 1, 2, 3].map(|n| Vec::from_iter(bars.iter().map(|bar| bar[n])));
    let prices = columns.each_ref().map(Vec::as_slice);
    let spread = harsher_half_spreads(prices, &[false; 400], 399..400)[0];
    assert_blames(
        &replay(FREE, &inputs),
        Harshness::Spread,
        spread / (1.0 + spread) / 399.0,
    );
}

#[test]
fn a_bad_print_does_not_hide_the_spread() {
    let mut bars = bouncing(0.01);
    bars[300] = bars[300].map(|price| price * 20.0);
    let mut score = [-1.0; 400];
    score[398] = 1.0;
    let paid = backtest("", &scored(candles("A", &bars), &score)).numbers("trades", "entry_price");
    assert!((0.009..0.0101).contains(&(paid[0] / bars[399][0] - 1.0)));
}

#[test]
fn the_replay_fills_on_the_next_bar() {
    let inputs = scored(closes("A", &[10.0, 11.0, 11.0]), &[1.0; 3]);
    let replay = replay(&format!("{FREE}, fill: close"), &inputs);
    assert_near(&replay.equity, &[1.0; 3]);
    assert_blames(&replay, Harshness::NextBar, 0.05);
}

#[test]
fn the_replay_fills_a_stop_at_the_close() {
    let inputs = scored(
        candles("A", &[[100.0; 4], [100.0, 100.0, 90.0, 91.0]]),
        &[1.0; 2],
    );
    let replay = replay(&format!("{FREE}, stop_loss: 0.01"), &inputs);
    assert_near(&replay.equity, &[1.0, 0.91]);
    assert_blames(&replay, Harshness::StopsAtClose, 0.08);
}

#[test]
fn the_replay_gains_nothing_on_a_split_and_equal_weights_lose_nothing() {
    let split = closes("A", &[100.0, 100.0, 50.0, 45.0]);
    let short = backtest(
        &format!("{FREE}, positions: long_short"),
        &scored(split.clone(), &[-1.0; 4]),
    );
    assert_near(short.equity(), &[1.0, 1.0, 1.5, 1.55]);
    let evidence = short.evidence();
    assert_near(
        &evidence.replay.as_ref().unwrap().equity,
        &[1.0, 1.0, 1.0, 1.1],
    );
    assert_blames(
        evidence.replay.as_ref().unwrap(),
        Harshness::SuspectBars,
        0.5 / 3.0,
    );
    assert_near(
        evidence.equal_weights.as_ref().unwrap(),
        &[1.0, 1.0, 1.0, 0.9],
    );
    assert_near(
        &replay(FREE, &scored(split, &[1.0; 4])).equity,
        &[1.0, 1.0, 0.5, 0.45],
    );
}

#[test]
fn a_spike_that_is_held_through_costs_the_replay_nothing() {
    let inputs = scored(closes("A", &[10.0, 10.0, 500.0, 10.0]), &[1.0; 4]);
    assert_near(&replay(FREE, &inputs).equity, &[1.0; 4]);
}

#[test]
fn the_replay_finances_net_exposure() {
    let inputs = scored(closes("A", &[10.0; 3]), &[1.0; 3]);
    let long = replay("cost_bps: 0, periods_per_year: 365", &inputs);
    assert_near(&long.equity, &[1.0, 1.0, 1.0 - 0.03 / 365.0]);
    assert_blames(&long, Harshness::Financing, 0.015);
    let hedged = replay(
        "positions: top, top: 1, bottom: 1, cost_bps: 0",
        &ranked(&[[1.0, -1.0]; 3]),
    );
    assert_near(&hedged.equity, &[1.0; 3]);
    assert_near(&replay(FREE, &inputs).equity, &[1.0; 3]);
}

#[test]
fn equal_weights_keep_the_schedule() {
    let inputs = inputs([
        symbol("A", &[10.0, 11.0, 10.0], &[1.0; 3]),
        symbol("B", &[10.0; 3], &[2.0; 3]),
    ]);
    for positions in ["positions: long_flat", "positions: top, top: 1"] {
        let last = |more: &str| {
            let result = backtest(
                &format!("{FREE}, fill: close, {positions}, {more}"),
                &inputs,
            );
            result.evidence().equal_weights.as_ref().unwrap()[2]
        };
        assert_near(&["", "rebalance: 2"].map(last), &[1.05 * 21.0 / 22.0, 1.0]);
    }
}

#[test]
fn the_evidence_names_the_benchmark_and_tells_survivors() {
    let listed =
        |n: usize, bars: usize| symbol(&format!("S{n}"), &vec![10.0; bars], &vec![1.0; bars]);
    let market = |last: usize| inputs((0..9).map(|n| listed(n, 50)).chain([listed(9, last)]));
    assert!(backtest("", &market(50)).evidence().survivors);
    assert!(!backtest("", &market(30)).evidence().survivors);
    assert!(!backtest("", &inputs([listed(0, 50)])).evidence().survivors);

    let index = Frame::daily("INDEX", &[("close", &[10.0; 40])]);
    let result = backtest("benchmark: index", &market(50).with("benchmark", index));
    let named = result.evidence().named_benchmark.as_ref().unwrap();
    assert_eq!(named.symbol.as_deref(), Some("INDEX"));
    assert_eq!(named.shared[..], [vec![1; 40], vec![0; 10]].concat());
}
