//! What an account is compared with: its own symbols in equal parts, or other bars.

use anyhow::{Context as _, Result};

use super::Backtest;
use super::listing::Listing;
use super::signals::Signals;
use crate::table::{Findings, Frame, Index, Panel, clock};
use crate::trading::strategy::{Hold, Schedule};
use crate::trading::{Fill, Market, Terms, ledger};

/// The equity at each stamp of `timeline`, which is the union of the listings' stamps.
pub fn hold(listings: &[&Listing], timeline: &Index, terms: Terms, schedule: Schedule) -> Vec<f64> {
    let markets: Vec<Market> = listings.iter().map(|listing| listing.market()).collect();
    let members = listings.iter().map(|l| l.index.member.as_deref()).collect();
    let mut hold = Hold { members, schedule };
    ledger::run(&timeline.time, &markets, terms, &mut hold).equity
}

/// Other bars, bought on the first date that they share with an account, at each of its closes.
pub struct Named {
    /// It stands still between shared dates.
    pub equity: Vec<f64>,
    /// 1 on a shared date.
    pub shared: Vec<f64>,
    pub symbol: Option<String>,
}

impl Backtest {
    pub(super) fn named_benchmark(
        &self,
        bars: &Panel,
        signals: &[Signals],
        account: &Index,
        findings: &mut Findings,
    ) -> Result<Named> {
        let own = &signals[0].symbol;
        let frames: Vec<&Frame> = match self.shares_account() {
            true => bars.frames.iter().collect(),
            false => vec![bars.serving(own).with_context(|| {
                format!("`benchmark` has no bars for {own}; give it that symbol, or just one")
            })?],
        };
        let whole = clock::timeline(&Vec::from_iter(frames.iter().map(|frame| &frame.index)));
        let mut pairs = clock::same_closes(account, &whole);
        if let [only] = frames[..] {
            let close = only.values("close")?;
            pairs
                .iter_mut()
                .for_each(|pair| *pair = pair.filter(|&row| !close[row].is_nan()));
        }
        let mut named = Named {
            equity: vec![1.0; account.len()],
            shared: pairs.iter().map(|pair| f64::from(pair.is_some())).collect(),
            symbol: match frames[..] {
                [only] if self.shares_account() || only.symbol != *own => Some(only.symbol.clone()),
                _ => None,
            },
        };
        let outside = pairs.iter().take_while(|pair| pair.is_none()).count()
            + pairs.iter().rev().take_while(|pair| pair.is_none()).count();
        findings.count(
            outside.min(pairs.len()),
            "`benchmark` does not cover {n} bars; it is compared on the dates that both have",
        );
        let mut rows = pairs.iter().flatten().copied();
        let Some((first, last)) = rows.next().zip(rows.next_back()) else {
            return Ok(named);
        };

        let listing = |frame: &&Frame| {
            let before = |row: usize| {
                frame
                    .index
                    .time
                    .partition_point(|time| *time < whole.time[row])
            };
            let until = frame
                .index
                .time
                .partition_point(|time| *time <= whole.time[last]);
            // An index is not traded, so its volume says nothing.
            let prices = frame.shown().filter(|column| column.name != "volume");
            let prices = frame.with_columns(prices.cloned().collect());
            Listing::new(&prices, before(first)..until, self.slippage())
        };
        let listings: Vec<Listing> = frames.iter().map(listing).collect::<Result<_>>()?;
        let mut terms = self.terms();
        terms.delisting_return = 0.0;
        // A close is nearer to the next open than the next close is.
        let own_has_opens = !signals.iter().all(|own| own.listing.starts_without_opens());
        if terms.fill == Fill::NextOpen
            && own_has_opens
            && listings.iter().all(Listing::starts_without_opens)
        {
            terms.fill = Fill::Close;
        }
        let (listings, timeline) = (Vec::from_iter(&listings), whole.slice(first..last + 1));
        let equity = hold(&listings, &timeline, terms, Schedule::OnChange);
        let mut latest = 1.0;
        for (value, pair) in named.equity.iter_mut().zip(pairs) {
            latest = pair.map_or(latest, |row| equity[row - first]);
            *value = latest;
        }
        Ok(named)
    }
}
