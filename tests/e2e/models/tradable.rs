//! `tradable_ic`: the returns behind it by hand, and markets that can be predicted but not traded.

use quantdag::nodes::{Context, Inputs, Work, kinds};
use quantdag::numeric::rng;
use quantdag::table::clock::purge;
use quantdag::table::time::DAY;
use quantdag::table::{Clock, Frame, Index, Target};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::Value;

use crate::features::reference::{MISSING, assert_values};
use crate::support::{Project, metric};

fn labels(parameters: &str, bars: Frame) -> Frame {
    let kind = kinds().find(|known| known.name == "label").unwrap();
    let parameters = serde_yaml::from_str(&format!("{{input: prices, {parameters}}}")).unwrap();
    let (node, _) = (kind.parse)(parameters).unwrap();
    let Work::Transform(label) = node.work() else {
        panic!("not a transform")
    };
    let labels = label.apply(&Inputs::new(bars), &mut Context::default());
    labels.unwrap().frames.remove(0)
}

fn earned(labels: &Frame) -> Vec<f64> {
    Target::all(labels)
        .remove(0)
        .tradable
        .unwrap()
        .change
        .to_vec()
}

#[track_caller]
fn assert_earns(parameters: &str, columns: &[(&str, &[f64])], expected: &[f64]) {
    let labels = labels(parameters, Frame::daily("A", columns));
    assert_values(&earned(&labels), expected);
}

const OPEN: (&str, &[f64]) = ("open", &[90.0, 100.0, 110.0, 99.0, 108.9]);
const CLOSE: (&str, &[f64]) = ("close", &[95.0, 100.0, 105.0, 105.0, 94.5]);

#[test]
fn a_trade_fills_at_the_next_open_or_else_the_next_close() {
    for from in ["from: close", "from: next_open"] {
        assert_earns(from, &[OPEN, CLOSE], &[0.1, -0.1, 0.1, MISSING, MISSING]);
    }
    assert_earns("", &[CLOSE], &[0.05, 0.0, -0.1, MISSING, MISSING]);
    // The first row's barrier is touched on the third bar, so it leaves at the fourth open.
    let barrier = "method: barrier, take_profit: 0.1, stop_loss: 0.5, horizon: 4";
    assert_earns(
        barrier,
        &[OPEN, CLOSE],
        &[-0.01, MISSING, MISSING, MISSING, MISSING],
    );
}

#[test]
fn nothing_fills_without_volume_in_a_series_that_has_some() {
    let halted = ("volume", &[5.0, 5.0, 0.0, 5.0, 5.0][..]);
    assert_earns(
        "",
        &[OPEN, CLOSE, halted],
        &[-0.01, MISSING, 0.1, MISSING, MISSING],
    );
    let never = ("volume", &[0.0; 5][..]);
    assert_earns(
        "",
        &[OPEN, CLOSE, never],
        &[0.1, -0.1, 0.1, MISSING, MISSING],
    );
}

#[test]
fn a_split_earns_nothing_and_a_long_gap_ends_a_listing() {
    let split = ("close", &[100.0, 100.0, 110.0, 55.0, 60.5][..]);
    assert_earns(
        "horizon: 3",
        &[split],
        &[0.21, MISSING, MISSING, MISSING, MISSING],
    );
    let mut bars = Frame::daily("A", &[OPEN, CLOSE]);
    bars.index = Index::new(
        Clock::Date,
        [0, 1, 2, 400, 401].map(|day| day * DAY).into(),
        DAY,
    );
    assert_values(
        &earned(&labels("", bars)),
        &[0.1, MISSING, MISSING, MISSING, MISSING],
    );
}

#[test]
fn a_tuner_sees_no_trade_that_ends_after_its_window() {
    let purged = purge(&labels("", Frame::daily("A", &[OPEN, CLOSE])), 3 * DAY);
    assert_eq!(Target::all(&purged)[0].label[1], 1.0);
    assert_values(&earned(&purged), &[0.1, MISSING, MISSING, MISSING, MISSING]);
}

#[test]
fn a_rise_from_a_negative_price_is_a_gain() {
    let label = |parameters: &str| {
        let bars = Frame::daily("A", &[("close", &[20.0, -40.0, -30.0, 15.0])]);
        Target::all(&labels(parameters, bars)).remove(0).label
    };
    assert_values(&label("method: return"), &[-3.0, 0.25, 1.5, MISSING]);
    assert_values(&label(""), &[0.0, 1.0, 1.0, MISSING]);
    let barrier = label("method: barrier, take_profit: 0.5, stop_loss: 0.1");
    assert_values(&barrier, &[0.0, 1.0, 2.0, MISSING]);
}

/// Runs `nodes` on 2,000 days of symbols whose true price is a random walk in hourly steps, shared
/// in half. `bar` gives a symbol's cells from the day's 25 prices and a random sign.
fn run_on(
    nodes: &str,
    symbols: usize,
    header: &str,
    bar: impl Fn(usize, &[f64], f64) -> Vec<f64>,
) -> Value {
    let (mut random, mut prices) = (rng(5, 0), vec![100.0; symbols]);
    let mut text = format!("date,symbol,{header}\n");
    for day in 0..2000 {
        let world: [f64; 24] = std::array::from_fn(|_| random.sample(StandardNormal));
        for (symbol, price) in prices.iter_mut().enumerate() {
            let mut path = vec![*price];
            for shared in world {
                *price *= 1.0 + 0.002 * (shared + random.sample::<f64, _>(StandardNormal));
                path.push(*price);
            }
            let cells = bar(symbol, &path, if random.random() { 1.0 } else { -1.0 });
            let cells = Vec::from_iter(cells.iter().map(f64::to_string)).join(",");
            text += &format!("{},S{symbol},{cells}\n", Clock::Date.format(day * DAY, 0));
        }
    }
    let project = Project::new(&format!(
        "scope: pooled\nsplit: {{train: 500, test: 500}}\nnodes:\n  prices: {{kind: fetch, path: p.csv}}\n{nodes}"
    ));
    project.write("p.csv", text);
    project.run(&[])
}

fn regression_on(columns: &str) -> String {
    format!(
        "  ta: {{kind: indicators, input: prices, columns: {columns}}}
  target: {{kind: label, input: prices, method: return}}
  model: {{kind: regressor, input: ta, labels: target, model: linear, alpha: 0}}
  tuned: {{kind: tune, input: model, method: grid, space: {{model.alpha: [0, 1]}}, objectives: [tradable_ic]}}"
    )
}

#[test]
fn a_move_that_is_over_before_the_next_fill_is_predicted_but_not_tradable() {
    let day = regression_on("{day: pct_change(close)}");
    let against_others = day.replace("input: ta,", "input: ranked,")
        + "\n  ranked: {kind: scale, input: ta, method: rank}";
    let against_others = against_others.replace("return}", "return, normalize: zscore}");
    let range = regression_on("{up: high / close - 1, down: low / close - 1}");
    let bounce = run_on(&day, 6, "close", |_, path, sign| {
        vec![path[24] * (1.0 + 0.005 * sign)]
    });
    let two_markets = run_on(&against_others, 8, "open,close", |symbol, path, _| {
        [[0, 6], [14, 21]][symbol % 2].map(|hour| path[hour]).into()
    });
    // With volume, since the reader repairs the closes of what it takes for a currency.
    let close_is_open = run_on(&range, 1, "open,high,low,close,volume", |_, path, _| {
        let extreme = |pick: fn(f64, f64) -> f64| path.iter().copied().reduce(pick).unwrap();
        vec![
            path[0],
            extreme(f64::max),
            extreme(f64::min),
            path[0],
            1000.0,
        ]
    });
    for (name, run) in [
        ("bounce", bounce),
        ("markets", two_markets),
        ("open", close_is_open),
    ] {
        let [ic, tradable] = ["ic", "tradable_ic"].map(|name| metric(&run, "tuned", name));
        let [least, most] = ["ic_low", "tradable_ic_high"].map(|name| metric(&run, "tuned", name));
        // The standard error of each is 0.012 for several symbols, and 0.026 for one.
        assert!(
            least > most && tradable.abs() < 0.05,
            "{name}: {ic} and {tradable}"
        );
    }
}
