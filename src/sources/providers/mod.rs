//! Market-data services. Each download is kept as a file, and read like any other.

mod binance;
mod downloads;
mod history;
mod http;
mod kept;
mod longer_bars;
mod tiingo;
mod yahoo;

pub use downloads::Download;

use anyhow::{Context, Result};

use super::formats::reply::{Bar, number};
use crate::table::{Findings, Span, Time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    Yahoo,
    Binance,
    Tiingo,
}

/// One symbol's finished bars from `from` and before `until`, in UTC.
struct Request<'a> {
    address: &'a str,
    symbol: &'a str,
    interval: Span,
    /// The service's name for the interval.
    code: &'static str,
    from: Option<Time>,
    until: Option<Time>,
    now: Time,
}

impl Provider {
    pub fn name(self) -> &'static str {
        match self {
            Provider::Yahoo => "yahoo",
            Provider::Binance => "binance",
            Provider::Tiingo => "tiingo",
        }
    }

    /// The service's name for an interval that it offers.
    pub fn interval_code(self, interval: Span) -> Result<&'static str> {
        let offered: &[(&str, &str)] = match self {
            Provider::Yahoo => &yahoo::INTERVALS,
            Provider::Binance => &binance::INTERVALS,
            Provider::Tiingo => &[("1d", "daily")],
        };
        let found = offered
            .iter()
            .find(|(span, _)| span.parse() == Ok(interval));
        found.map(|found| found.1).with_context(|| {
            let spans: Vec<_> = offered.iter().map(|offer| offer.0).collect();
            format!(
                "{} has no bars of {interval}; it has {}",
                self.name(),
                spans.join(", ")
            )
        })
    }

    /// Only the environment can change it: a shared pipeline must not be able to send a key elsewhere.
    fn address(self) -> String {
        let variable = format!("QUANTDAG_{}_URL", self.name().to_uppercase());
        let address = std::env::var(variable).unwrap_or_else(|_| {
            String::from(match self {
                Provider::Yahoo => "https://query2.finance.yahoo.com",
                Provider::Binance => "https://data-api.binance.vision",
                Provider::Tiingo => "https://api.tiingo.com",
            })
        });
        address.trim_end_matches('/').to_owned()
    }

    fn fetch(self, request: &Request, findings: &mut Findings) -> Result<Vec<Bar>> {
        match self {
            Provider::Yahoo => yahoo::fetch(request, findings),
            Provider::Binance => binance::fetch(request),
            Provider::Tiingo => tiingo::fetch(request),
        }
    }
}

/// Text with nothing in it that means something in a URL or a path.
fn escaped(text: &str) -> String {
    let escape = |(position, byte): (usize, u8)| match byte {
        _ if position == 0 && crate::disk::is_device(text) => format!("%{byte:02X}"),
        b'.' if position > 0 => ".".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"-_".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().enumerate().map(escape).collect()
}
