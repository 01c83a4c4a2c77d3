//! Yahoo's chart reply, whose last row may be unfinished, repeated, or stamped at the last trade.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value as Json, json};

use super::reply::{Bar, number};
use crate::sources::cells::{self, Stamp, excerpt};
use crate::table::time::{self, DAY, HOUR, MINUTE, SECOND};
use crate::table::{Span, Time};

const FIELDS: [&str; 5] = ["open", "high", "low", "close", "volume"];

/// The rows of a reply that was saved as a file; None for any other document.
pub fn saved_reply(document: &Json) -> Result<Option<Json>> {
    if document.pointer("/chart/result").is_none() {
        return Ok(None);
    }
    let chart = Chart::of(document)?;
    let meta = &chart.0["meta"];
    let bars = chart.bars(chart.interval().unwrap_or(Span::Fixed(DAY)), Time::MAX)?;
    let is_adjusted = bars.iter().any(|bar| !bar.values[5].is_nan());
    let row = |bar: &Bar| {
        let mut row = json!({"time": bar.stamp.to_string(), "symbol": meta["symbol"]});
        let fields = FIELDS.into_iter().chain(is_adjusted.then_some("adj_close"));
        fields
            .zip(bar.values)
            .for_each(|(field, value)| row[field] = value.into());
        row
    };
    ensure!(!bars.is_empty(), "the reply holds no bars");
    Ok(Some(bars.iter().map(row).collect()))
}

pub struct Chart<'a>(&'a Json);

impl<'a> Chart<'a> {
    pub fn of(reply: &'a Json) -> Result<Self> {
        match &reply["chart"]["result"][0] {
            Json::Null => {
                let said = reply["chart"]["error"]["description"].as_str();
                bail!(
                    "the reply holds no chart: {}",
                    excerpt(said.unwrap_or("no reason given"), 200)
                )
            }
            chart => Ok(Self(chart)),
        }
    }

    pub fn interval(&self) -> Option<Span> {
        let code = self.0["meta"]["dataGranularity"].as_str()?;
        code.replace("wk", "w")
            .parse()
            .ok()
            .filter(|span: &Span| !span.is_zero())
    }

    pub fn first_trade(&self) -> Option<Time> {
        self.0["meta"]["firstTradeDate"]
            .as_i64()?
            .checked_mul(SECOND)
    }

    /// The bars that had ended by `now`.
    pub fn bars(&self, interval: Span, now: Time) -> Result<Vec<Bar>> {
        let Some(stamps) = self.0["timestamp"].as_array() else {
            return Ok(Vec::new());
        };
        let (meta, indicators) = (&self.0["meta"], &self.0["indicators"]);
        // `gmtoffset` is today's, which is not every bar's.
        let zone = cells::zone(meta["exchangeTimezoneName"].as_str().unwrap_or_default())?;
        let stamp = |seconds: &Json| {
            let instant = Stamp::new(seconds.as_i64()?.checked_mul(SECOND)?, Some(0))?;
            Some(instant.seen_in(&zone))
        };
        let quote = &indicators["quote"][0];
        let is_whole = |field| {
            quote[field]
                .as_array()
                .is_some_and(|v| v.len() == stamps.len())
        };
        ensure!(
            FIELDS.into_iter().all(is_whole),
            "the reply's lists differ in length"
        );
        let session = &meta["currentTradingPeriod"]["regular"];
        let (opens, closes) = (stamp(&session["start"]), stamp(&session["end"]));
        let running = opens.filter(|_| closes.is_some_and(|closes| now < closes.time()));
        let mut bars = Vec::<Bar>::new();
        for (row, seconds) in stamps.iter().enumerate() {
            let stamp = stamp(seconds).context("the reply has a bar without a time")?;
            let mut values = [number(&indicators["adjclose"][0]["adjclose"][row])?; 6];
            for (value, field) in values.iter_mut().zip(FIELDS) {
                *value = number(&quote[field][row])?;
            }
            if let Span::Fixed(length @ ..DAY) = interval {
                let previous = bars.last().filter(|_| row + 1 == stamps.len());
                let is_last_trade = stamp.wall % MINUTE != 0
                    || previous.is_some_and(|bar| stamp.time() - bar.stamp.time() < length);
                if !is_last_trade && stamp.time() + length <= now {
                    bars.push(Bar { stamp, values });
                }
                continue;
            }
            // Where the clocks change at midnight, as Brazil's did, a day may start an hour early.
            let is_early =
                stamp.wall.rem_euclid(DAY) == 23 * HOUR && *seconds != meta["regularMarketTime"];
            let day = time::start_of_day(stamp.wall) + if is_early { DAY } else { 0 };
            let is_unfinished = match interval {
                Span::Fixed(DAY) => running.is_some_and(|opens| {
                    stamp.time() >= opens.time()
                        || day >= time::start_of_day(opens.wall) && stamp.is_midnight()
                }),
                _ => {
                    interval.period_start(interval.period(day) + 1) - stamp.wall + stamp.time()
                        > now
                }
            };
            let bar = Bar {
                stamp: Stamp {
                    wall: day,
                    offset: None,
                },
                values,
            };
            // A week may start on any weekday, so its live row need not share its calendar week.
            let is_live = |last: &Bar| {
                row + 1 == stamps.len()
                    && interval == Span::Fixed(7 * DAY)
                    && !stamp.is_midnight()
                    && day < last.stamp.wall + 5 * DAY
            };
            match bars.last_mut() {
                _ if is_unfinished => {}
                Some(last)
                    if interval.period(last.stamp.wall) == interval.period(day)
                        || is_live(last) =>
                {
                    last.merge(bar, interval != Span::Fixed(DAY))
                }
                _ => bars.push(bar),
            }
        }
        Ok(bars)
    }
}

impl Bar {
    /// Takes in a second row for the same period: a later look at a day, or a longer bar's last day.
    fn merge(&mut self, later: Bar, is_its_last_day: bool) {
        let ([open, high, low, _, volume, _], mut values) = (self.values, later.values);
        if values[3].is_nan() {
            return;
        }
        if is_its_last_day && !open.is_nan() {
            (values[0], values[1], values[2]) = (open, high.max(values[1]), low.min(values[2]));
            // The longer bar's volume holds that day's already.
            values[4] = volume.max(values[4]);
        }
        self.values = values;
    }
}
