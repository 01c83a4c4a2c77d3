//! What an account is compared with: its own symbols, or other bars, bought and held.

use anyhow::{Context as _, Result, ensure};

use super::Backtest;
use super::listing::{Listing, as_of, lacks_opens};
use super::opinion::Opinion;
use crate::table::clock;
use crate::table::{Findings, Frame, Index, Panel, Time};
use crate::trading::strategy::{Hold, LONGEST_CLOSURE};
use crate::trading::{Fill, Market, Terms, ledger};

/// The equity at each stamp of `timeline`, which is the union of the listings' stamps.
pub fn buy_and_hold(listings: &[&Listing], timeline: &Index, terms: Terms) -> Vec<f64> {
    let markets: Vec<Market> = listings.iter().map(|listing| listing.market()).collect();
    let members = listings.iter().map(|l| l.index.member.as_deref()).collect();
    let terms = terms.without_stops();
    ledger::run(&timeline.time, &markets, terms, &mut Hold { members }).equity
}

impl Backtest {
    /// The equity of `bars` as of each of the account's closes.
    pub(super) fn named_benchmark(
        &self,
        bars: &Panel,
        opinions: &[Opinion],
        account: &Index,
        findings: &mut Findings,
    ) -> Result<Vec<f64>> {
        if account.is_empty() {
            return Ok(Vec::new());
        }
        let frames: Vec<&Frame> = if self.shares_account() {
            bars.frames.iter().collect()
        } else {
            let symbol = &opinions[0].symbol;
            vec![bars.serving(symbol).with_context(|| {
                format!("`benchmark` has no bars for {symbol}; give it that symbol, or just one")
            })?]
        };
        // A stated delay says when a bar is published, not when it ends.
        let by_stamp = account.delay_stated || frames.iter().any(|f| f.index.delay_stated);
        let ends = |index: &Index| if by_stamp { &index.time } else { &index.known }.clone();
        let closes = ends(account);
        let (first, last) = (closes[0], closes[closes.len() - 1]);

        let listing = |frame: &&Frame| {
            let until = |time: Time| ends(&frame.index).partition_point(|&end| end <= time);
            Listing::new(frame, until(first).saturating_sub(1)..until(last))
        };
        let listings: Vec<Listing> = frames.iter().map(listing).collect::<Result<_>>()?;
        let listings: Vec<&Listing> = listings.iter().collect();
        let timeline = clock::timeline(&listings.iter().map(|l| &l.index).collect::<Vec<_>>());
        let own = ends(&timeline);
        ensure!(
            own.last().is_some_and(|&end| end >= first),
            "`benchmark` has no bars from {} to {}",
            account.format(0),
            account.format(account.len() - 1)
        );
        let interval = own[own.len() - 1] - own[own.len().saturating_sub(2)];
        let reach = own[0]..=own[own.len() - 1] + interval + LONGEST_CLOSURE;
        findings.count(
            closes.iter().filter(|close| !reach.contains(close)).count(),
            "`benchmark` does not cover {n} bars, on which it earns nothing",
        );

        let mut terms = self.terms();
        if frames.iter().copied().any(lacks_opens) {
            terms.fill = Fill::Close;
        }
        let equity = buy_and_hold(&listings, &timeline, terms);
        let rows = as_of(closes.iter().copied(), &own);
        Ok(rows.map(|row| row.map_or(1.0, |row| equity[row])).collect())
    }
}
