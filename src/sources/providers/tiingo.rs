//! Tiingo's end-of-day prices.

use anyhow::{Context, Result, bail};
use serde_json::Value as Json;

use super::{Bar, Request, escaped, http, number};
use crate::sources::cells::{Dates, Stamp};
use crate::sources::formats::{Cell, excerpt};
use crate::table::time::{self, HOUR};
use crate::table::{Clock, Time};

const KEY_VARIABLE: &str = "TIINGO_API_KEY";
const FIELDS: [&str; 6] = ["open", "high", "low", "close", "volume", "adjClose"];
/// 16:00 in New York in winter, in UTC.
const CLOSING_TIME: Time = 21 * HOUR;

pub(super) fn fetch(request: &Request) -> Result<Vec<Bar>> {
    let key = std::env::var(KEY_VARIABLE).unwrap_or_default();
    let key = key.trim();
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        bail!("set the environment variable {KEY_VARIABLE} to your Tiingo key");
    }
    let date = |time| Clock::Date.format(time, 0);
    let mut url = format!(
        "{}/tiingo/daily/{}/prices?startDate={}",
        request.address,
        escaped(request.symbol),
        request.from.map_or("1900-01-01".to_owned(), date)
    );
    url.extend(
        request
            .until
            .map(|until| format!("&endDate={}", date(until))),
    );
    let reply = http::get(&url, Some(key))?;
    let Some(rows) = reply.as_array() else {
        let said = reply.to_string().replace(key, "(the key)");
        bail!("the service answered with no bars: {}", excerpt(&said, 200));
    };
    let mut bars = rows.iter().map(bar_of).collect::<Result<Vec<_>>>()?;
    bars.retain(|bar| bar.stamp.wall + CLOSING_TIME <= request.now);
    Ok(bars)
}

fn bar_of(row: &Json) -> Result<Bar> {
    let date = Cell::from_text(row["date"].as_str().unwrap_or_default().as_bytes());
    let stamp = Dates::ISO
        .read(date)
        .context("the reply has a row without a date")?;
    let mut values = [f64::NAN; 6];
    for (value, field) in values.iter_mut().zip(FIELDS) {
        *value = number(&row[field])?;
    }
    let stamp = Stamp {
        wall: time::start_of_day(stamp.wall),
        offset: None,
    };
    Ok(Bar { stamp, values })
}
