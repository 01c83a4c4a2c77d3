//! Downloads, from a server of the tests' own.

mod keeping;
mod network;
mod server;
mod services;
mod yahoo;

use serde_json::{Value, json};

use crate::support::Project;
use server::Reply;

const DAY: i64 = 86_400;
/// 2024-03-04 at 09:30 in New York.
const MONDAY: i64 = 1_709_562_600;

fn project(parameters: &str) -> Project {
    Project::new(&format!(
        "nodes:\n  prices: {{kind: fetch, {parameters}}}\n"
    ))
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// A Yahoo reply of flat bars: each a stamp, a price and an adjusted close.
fn chart(zone: &str, interval: &str, bars: &[(i64, f64, f64)]) -> Value {
    let stamps: Vec<_> = bars.iter().map(|bar| bar.0).collect();
    let prices: Vec<_> = bars.iter().map(|bar| bar.1).collect();
    let adjusted: Vec<_> = bars.iter().map(|bar| bar.2).collect();
    json!({"chart": {"error": null, "result": [{
        "meta": {"exchangeTimezoneName": zone, "gmtoffset": 0, "dataGranularity": interval},
        "timestamp": stamps,
        "indicators": {
            "quote": [{"open": prices, "high": prices, "low": prices, "close": prices, "volume": vec![1; bars.len()]}],
            "adjclose": [{"adjclose": adjusted}]}}]}})
}

/// Days in New York from [`MONDAY`], each a price and an adjusted close.
fn days(prices: &[(f64, f64)]) -> Reply {
    let dated = (0..)
        .zip(prices)
        .map(|(day, bar)| (MONDAY + day * DAY, bar.0, bar.1));
    Reply::new(200, chart("America/New_York", "1d", &Vec::from_iter(dated)))
}

/// The time and close of each row that `show` printed.
fn closes(stdout: &str) -> Vec<String> {
    let pair = |line: &str| {
        let cells: Vec<_> = line.split(',').collect();
        format!("{} {}", cells[0], cells[5])
    };
    stdout.lines().skip(1).map(pair).collect()
}
