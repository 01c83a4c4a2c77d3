//! What a verdict needs beside an account: equal weights, and the replay on harsher terms.

use super::Backtest;
use super::accounts::Account;
use super::benchmark::hold;
use super::ledger::{Series, SeriesSet};
use crate::table::{Buffer, Findings, Harshness};
use crate::trading::ledger::Statement;
use crate::trading::replay::{self, Replayed};
use crate::trading::strategy::Schedule;
use crate::trading::{Fill, Market, SuspectBars, Terms};

impl Backtest {
    /// A symbol with an account of its own is just held; its weight is restored when the accounts
    /// are summed.
    pub(super) fn equal_weights(&self, account: &Account, held: &Buffer<f64>) -> Buffer<f64> {
        let listings = Vec::from_iter(account.signals.iter().map(|own| &own.listing));
        let schedule = match &account.rebalances {
            _ if listings.len() == 1 && !listings[0].is_suspect() => return held.clone(),
            _ if listings.len() == 1 => Schedule::OnChange,
            Some(due) => Schedule::Steps(due),
            None => Schedule::EveryBar,
        };
        let terms = Terms {
            suspect_bars: SuspectBars::Ignore,
            ..self.terms()
        };
        hold(&listings, account.timeline, terms, schedule).into()
    }

    pub(super) fn replay(
        &self,
        account: &Account,
        markets: &[Market],
        original: &Statement,
        series: &mut SeriesSet,
    ) {
        let listings = || account.signals.iter().map(|own| &own.listing);
        let slippages = Vec::from_iter(listings().map(|listing| listing.harsher_slippage()));
        let markets = markets
            .iter()
            .zip(&slippages)
            .map(|(market, slippage)| Market {
                slippage: slippage.as_deref().unwrap_or(market.slippage),
                ..*market
            });
        let markets = Vec::from_iter(markets);
        let fills_at_once = account.terms.fill == Fill::Close;
        let differs = fills_at_once
            || markets.iter().any(|market| market.stops.is_some())
            || slippages.iter().any(Option::is_some)
            || listings().any(|listing| listing.is_suspect())
            || self.delisting_return.is_some();
        let terms = replay::harsher(account.terms);
        let harsher = differs.then(|| self.run(account, &markets, terms, &mut Findings::default()));
        let replayed = Replayed {
            timeline: &account.timeline.time,
            original,
            harsher: harsher.as_ref().unwrap_or(original),
            financing_rate: self.financing_rate(),
        };
        series.insert(Series::Replay, replayed.equity());
        let terms = [
            (Harshness::NextBar, fills_at_once),
            (Harshness::Spread, self.slippage().fraction().is_some()),
            (
                Harshness::StopsAtClose,
                self.has_stops() || account.phases.are_tuned(),
            ),
            (Harshness::SuspectBars, true),
            (Harshness::Financing, true),
        ];
        for (term, _) in terms.into_iter().filter(|term| term.1) {
            series.insert(Series::Loss(term), replayed.losses(term));
        }
    }
}
