//! The `backtest` node: from predictions to accounts, and from accounts to scores.

mod accounts;
mod baselines;
mod benchmark;
mod book;
mod checks;
mod curve;
mod filter;
mod groups;
mod holdings;
mod layout;
mod ledger;
mod limits;
mod listing;
mod metrics;
mod phases;
mod places;
mod quotes;
mod rates;
mod sensitivity;
mod settings;
mod settled;
mod signals;
mod tables;
mod target;
mod track;
mod warnings;

use anyhow::{Result, ensure};

pub(crate) use accounts::ends_early;
pub use book::{Book, BookEntry};
pub use ledger::{HAS_ORDER, HELD};
pub use metrics::METRICS;
pub use settings::{Backtest, Fill};
pub use target::Horizon;

use crate::nodes::{Context, Evaluator, Inputs};
use crate::table::{Findings, Metrics, Panel};
use accounts::Purpose;
use ledger::{Ledger, Series};

impl Backtest {
    /// The overall metrics alone, for comparing trials. So that all are scored on the same bars,
    /// accounts open at the first row of `input`, with or without a prediction.
    pub fn metrics(&self, inputs: &Inputs) -> Result<Metrics> {
        let traded = self.trade(inputs, Purpose::Trial, &mut Findings::default())?;
        let track = self.track(&Vec::from_iter(traded.into_iter().map(|own| own.ledger)));
        Ok(self.score(&track, self.year(&track, None)))
    }
}

impl Evaluator for Backtest {
    fn evaluate(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let frame = |own: layout::Traded| own.ledger.into_frame(own.index);
        if context.only_positions {
            let purpose = Purpose::Positions { seed: context.seed };
            let traded = self.trade(inputs, purpose, &mut context.findings)?;
            return Ok(traded.into_iter().map(frame).collect());
        }
        let purpose = Purpose::Verdict {
            seed: context.seed,
            keeps_journal: context.tables.wants("orders") || context.tables.wants("holdings"),
        };
        let traded = self.trade(inputs, purpose, &mut context.findings)?;
        tables::of_symbols(&traded, self.capital.unwrap_or(1.0), context);
        let findings = &mut context.findings;
        findings.details.trading = Some(holdings::trades(&traded));
        for ledger in traded.iter().map(|own| &own.ledger) {
            let scores = self.score_symbol(ledger);
            findings
                .scores
                .symbols
                .insert(ledger.symbol.clone(), scores);
        }
        Ok(traded.into_iter().map(frame).collect())
    }

    fn for_readers(&self, evaluated: &Panel) -> Panel {
        self.book(evaluated).into_panel()
    }

    fn conclude(&self, evaluated: &Panel, context: &mut Context) -> Result<()> {
        let (ledgers, findings) = (Ledger::all(evaluated), &mut context.findings);
        warnings::of_untraded(&ledgers, findings);
        warnings::of_ruin(&ledgers, self.shares_account(), findings);
        if !self.shares_account() {
            warnings::of_dominance(&ledgers, findings);
        }
        let track = self.track(&ledgers);
        let year = self.year(&track, None);
        if let ([first, .., last], Some(shared)) =
            (&*track.index.time, track.series.get(Series::Shared))
        {
            let [first, last] = [first, last].map(|&time| ledgers[0].index.clock.format(time, 0));
            ensure!(
                shared.contains(&1.0),
                "`benchmark` has no bars from {first} to {last}"
            );
        }
        findings.scores.overall = self.score(&track, year);
        findings.scores.folds = self.score_folds(&ledgers, year);
        if !track.index.is_empty() {
            findings.details.curve = Some(self.curve(&ledgers, &track, year));
            findings.details.trading = Some(self.holdings(&ledgers, &track));
            tables::of_baselines(&track, context);
        }
        self.stratify(&ledgers, context);
        self.sensitivity(&track, year, context);
        Ok(())
    }
}
