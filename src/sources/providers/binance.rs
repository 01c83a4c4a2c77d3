//! Binance's spot candles, a page at a time.

use anyhow::{Context, Result};
use serde_json::Value as Json;

use super::{Bar, Request, escaped, http, number};
use crate::sources::cells::Stamp;
use crate::table::Time;

pub const INTERVALS: [(&str, &str); 16] = [
    ("1s", "1s"),
    ("1m", "1m"),
    ("3m", "3m"),
    ("5m", "5m"),
    ("15m", "15m"),
    ("30m", "30m"),
    ("1h", "1h"),
    ("2h", "2h"),
    ("4h", "4h"),
    ("6h", "6h"),
    ("8h", "8h"),
    ("12h", "12h"),
    ("1d", "1d"),
    ("3d", "3d"),
    ("1w", "1w"),
    ("1mo", "1M"),
];

pub(super) fn fetch(request: &Request) -> Result<Vec<Bar>> {
    let mut bars = Vec::new();
    let mut next = request.from.unwrap_or(0).max(0) / 1000;
    loop {
        let url = format!(
            "{}/api/v3/klines?symbol={}&interval={}&startTime={next}&limit=1000",
            request.address,
            escaped(request.symbol),
            request.code
        );
        let page = http::get(&url, None)?;
        let held = bars.len();
        for candle in page
            .as_array()
            .context("the reply is not a list of candles")?
        {
            let (bar, closes) = candle_of(candle)?;
            let opens = bar.stamp.wall;
            if closes >= request.now || request.until.is_some_and(|until| opens >= until) {
                return Ok(bars);
            }
            if opens / 1000 >= next {
                next = opens / 1000 + 1;
                bars.push(bar);
            }
        }
        if bars.len() == held {
            return Ok(bars);
        }
    }
}

/// A bar, and when it closes.
fn candle_of(candle: &Json) -> Result<(Bar, Time)> {
    let time = |place: usize| {
        let stamp = candle[place]
            .as_i64()
            .and_then(|ms| Stamp::new(ms.checked_mul(1000)?, Some(0)));
        stamp.context("the reply has a candle without its times")
    };
    let mut values = [f64::NAN; 6];
    for (place, value) in values[..5].iter_mut().enumerate() {
        *value = number(&candle[place + 1])?;
    }
    let stamp = time(0)?;
    Ok((Bar { stamp, values }, time(6)?.wall))
}
