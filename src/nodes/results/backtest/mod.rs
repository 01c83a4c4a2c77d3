//! The `backtest` node: from predictions to accounts, and from accounts to scores.

mod accounts;
mod benchmark;
mod groups;
mod listing;
mod metrics;
mod opinion;
mod settings;
mod target;
mod track;
mod trades;

use anyhow::Result;

pub use metrics::METRICS;
pub use settings::Backtest;

use crate::nodes::{Context, Evaluator, Inputs};
use crate::table::{Curve, Evidence, Findings, Metrics, Panel};
use opinion::Opening;

/// The internal column of a backtest with the weight held going into each close.
pub const HELD: &str = "held";

// The other internal columns, which carry what `conclude` needs. Like `equity`, the first three are
// the whole account's even where symbols share it.
const BENCHMARK: &str = "benchmark";
const COSTS: &str = "costs";
const TRADED: &str = "traded";
/// The profit of the trade that was entered on this bar.
const PROFIT: &str = "profit";
const SCORE: &str = "score";
const CLOSE: &str = "close";

impl Backtest {
    /// The overall metrics alone, for comparing trials. So that all are scored on the same bars,
    /// accounts open at the first row of `input`, with or without a prediction.
    pub fn metrics(&self, inputs: &Inputs) -> Result<Metrics> {
        let ledgers = self.trade(inputs, Opening::FirstRow, &mut Findings::default())?;
        let panel: Panel = ledgers.into_iter().map(|ledger| ledger.frame).collect();
        Ok(self.score(&self.track(&panel.frames)))
    }
}

impl Evaluator for Backtest {
    fn evaluate(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let findings = &mut context.findings;
        let ledgers = self.trade(inputs, Opening::FirstPrediction, findings)?;
        findings.table(trades::table(&ledgers));
        let panel: Panel = ledgers.into_iter().map(|ledger| ledger.frame).collect();
        for frame in &panel.frames {
            let scores = self.score_symbol(frame);
            findings.scores.symbols.insert(frame.symbol.clone(), scores);
        }
        Ok(panel)
    }

    fn conclude(&self, evaluated: &Panel, context: &mut Context) -> Result<()> {
        let findings = &mut context.findings;
        let track = self.track(&evaluated.frames);
        findings.scores.overall = self.score(&track);
        findings.scores.folds = self.score_folds(evaluated, self.year(&track));
        if let Some(frame) = evaluated.frames.first()
            && !track.time.is_empty()
        {
            findings.details.curve = Some(Curve {
                clock: frame.index.clock,
                periods_per_year: self.year(&track).periods,
                risk_free: self.risk_free,
                time: track.time,
                equity: track.equity,
                benchmark: track.benchmark,
                evidence: Evidence {
                    traded_suffix: Some(self.traded_suffix()),
                    ..Evidence::default()
                },
            });
        }
        self.stratify(evaluated, findings);
        Ok(())
    }
}
