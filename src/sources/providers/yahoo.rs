//! Requests to Yahoo's chart service.

use anyhow::{Result, ensure};

use super::http::{self, NoBars};
use super::{Bar, Request, escaped};
use crate::sources::formats::yahoo_chart::Chart;
use crate::table::time::{DAY, HOUR, MINUTE, SECOND};
use crate::table::{Findings, Span, Time};

/// Those longer than a day are built from days.
pub const INTERVALS: [(&str, &str); 11] = [
    ("1m", "1m"),
    ("2m", "2m"),
    ("5m", "5m"),
    ("15m", "15m"),
    ("30m", "30m"),
    ("1h", "1h"),
    ("90m", "90m"),
    ("1d", "1d"),
    ("1w", "1wk"),
    ("1mo", "1mo"),
    ("3mo", "3mo"),
];
/// 1900-01-02.
const EARLIEST: Time = -25_566 * DAY;

pub(super) fn fetch(request: &Request, findings: &mut Findings) -> Result<Vec<Bar>> {
    // The days that Yahoo keeps, and those that one request may cover.
    let (reach, page) = match request.interval {
        Span::Fixed(MINUTE) => (Some(30), 7),
        Span::Fixed(HOUR) => (Some(730), 730),
        Span::Fixed(..DAY) => (Some(60), 60),
        _ => (None, 99 * 365),
    };
    let earliest = reach.map_or(EARLIEST, |days| request.now - days * DAY + HOUR);
    if let Some(days) = reach.filter(|_| request.from.is_some_and(|from| from < earliest)) {
        let interval = request.interval;
        findings.warn(format!(
            "Yahoo serves bars of {interval} for the last {days} days only"
        ));
    }
    let from = request.from.unwrap_or(earliest).max(earliest);
    let until = request.until.unwrap_or(Time::MAX).min(request.now);
    let (mut pages, mut refusal, mut to) = (Vec::new(), None, until);
    let mut listed = from;
    // The latest first, as its reply tells whether there is anything earlier.
    while listed < to {
        let start = from.max(to - page * DAY);
        match chart(request, start, to) {
            Ok((bars, first_trade)) => {
                pages.push(bars);
                listed =
                    listed.max(first_trade.unwrap_or(if reach.is_some() { from } else { start }));
            }
            Err(fault) if fault.is::<NoBars>() && reach.is_some() => refusal = Some(fault),
            Err(fault) if fault.is::<NoBars>() && !pages.is_empty() => break,
            Err(fault) => return Err(fault),
        }
        to = start;
    }
    match refusal.filter(|_| pages.is_empty()) {
        Some(refusal) => Err(refusal),
        None => Ok(pages.into_iter().rev().flatten().collect()),
    }
}

/// The bars between two times, and when the symbol was first traded.
fn chart(request: &Request, from: Time, to: Time) -> Result<(Vec<Bar>, Option<Time>)> {
    let url = format!(
        "{}/v8/finance/chart/{}?period1={}&period2={}&interval={}&events=div,splits",
        request.address,
        escaped(request.symbol),
        from / SECOND,
        to / SECOND,
        request.code
    );
    let reply = http::get(&url, None)?;
    let chart = Chart::of(&reply)?;
    let sent = chart.interval().unwrap_or(request.interval);
    ensure!(
        sent == request.interval,
        "the service sent bars of {sent}, not of {}",
        request.interval
    );
    Ok((
        chart.bars(request.interval, request.now)?,
        chart.first_trade(),
    ))
}
