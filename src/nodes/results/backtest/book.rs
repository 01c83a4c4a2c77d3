//! A backtest's output, read back as one portfolio: its equity, and each symbol's part in it.

use super::Backtest;
use super::ledger::{Ledger, Series};
use super::track::Track;
use crate::table::{Buffer, Column, Frame, Index, Panel, clock};
use crate::trading::performance::Year;

/// The account that the symbols share, or the sum of their accounts.
pub struct Book {
    pub timeline: Index,
    /// It starts at 1.
    pub equity: Buffer<f64>,
    pub year: Year,
    /// If it comes from a table, the yearly rate from each stamp to the next.
    pub risk_free: Option<Buffer<f64>>,
    /// Those that had a prediction.
    pub symbols: Vec<BookEntry>,
}

/// Each series has a value for each row of `index`.
pub struct BookEntry {
    pub symbol: String,
    pub index: Index,
    /// Its share of the book's equity at the close, before any order that is decided then.
    pub weight: Vec<f64>,
    /// What it added to the book's return, after its costs. What it paid or lost while it had no
    /// bar counts on its next one, or its last. Moving capital between accounts is no symbol's cost.
    pub contribution: Vec<f64>,
}

impl Book {
    /// What cash earns from a stamp to the next.
    pub fn risk_free_per_bar(&self, step: usize) -> f64 {
        let rates = self.risk_free.as_ref();
        rates.map_or(self.year.risk_free, |rates| rates[step]) / self.year.periods
    }

    /// The account comes first, as a frame without a symbol.
    pub fn into_panel(self) -> Panel {
        let constant = |value: f64| vec![value; self.timeline.len()];
        let mut columns = vec![
            Column::new("equity", self.equity.clone()),
            Column::new("periods_per_year", constant(self.year.periods)),
            Column::new("yearly_risk_free", constant(self.year.risk_free)),
        ];
        columns.extend(self.risk_free.map(|rates| Column::new("risk_free", rates)));
        let frame = |own: BookEntry| {
            let columns = [("weight", own.weight), ("contribution", own.contribution)];
            let columns = columns.map(|(name, values)| Column::new(name, values));
            Frame::new(own.symbol, own.index, columns.into())
        };
        let account = Frame::new("", self.timeline, columns);
        let frames = [account]
            .into_iter()
            .chain(self.symbols.into_iter().map(frame));
        Panel {
            frames: frames.collect(),
        }
    }

    /// The inverse of [`Self::into_panel`].
    pub fn from_panel(panel: &Panel) -> Self {
        let (account, symbols) = panel.frames.split_first().expect("a book has an account");
        let values = |at: usize| Some(account.columns.get(at)?.values.double().clone());
        let constant = |at: usize| *account.columns[at].values.first().unwrap_or(&f64::NAN);
        let entry = |frame: &Frame| BookEntry {
            symbol: frame.symbol.clone(),
            index: frame.index.clone(),
            weight: frame.columns[0].values.to_vec(),
            contribution: frame.columns[1].values.to_vec(),
        };
        Self {
            timeline: account.index.clone(),
            equity: values(0).unwrap_or_default(),
            year: Year {
                periods: constant(1),
                risk_free: constant(2),
            },
            risk_free: values(3),
            symbols: symbols.iter().map(entry).collect(),
        }
    }
}

impl Backtest {
    /// `evaluated` is this backtest's output, for all symbols.
    pub fn book(&self, evaluated: &Panel) -> Book {
        let ledgers = Ledger::all(evaluated);
        let track = self.track(&ledgers);
        Book {
            symbols: self.entries(&ledgers, &track).collect(),
            year: self.year(&track, None),
            risk_free: track.series.get(Series::RiskFree).cloned(),
            equity: (track.series.get(Series::Equity).cloned()).unwrap_or_default(),
            timeline: track.index,
        }
    }

    /// One for each ledger that has a bar. `track` is that of all of them.
    pub(super) fn entries<'a>(
        &self,
        ledgers: &'a [Ledger],
        track: &'a Track,
    ) -> impl Iterator<Item = BookEntry> + use<'a> {
        let started = Vec::from_iter(ledgers.iter().filter(|own| !own.index.is_empty()));
        let is_sum = !self.shares_account() && started.len() > 1;
        let units = is_sum.then(|| self.units(&started, &track.index));
        let entry = move |(position, own): (usize, &Ledger)| {
            let equity = &*track.series[Series::Equity];
            let share = |amount: f64, step: usize| {
                if equity[step] > 0.0 {
                    amount / equity[step]
                } else {
                    0.0
                }
            };
            let (held, account) = (&*own.series[Series::Held], &*own.series[Series::Equity]);
            let gains = own.series.get(Series::Gain);
            let part = |(row, step): (usize, usize)| {
                let units = units.as_ref().map_or(1.0, |all| all[position][row]);
                let alone = account[row] - account[row.saturating_sub(1)];
                let gain = units * gains.map_or(alone, |gains| gains[row]);
                let value = units * held[row] * account[row];
                (share(value, step), share(gain, step.saturating_sub(1)))
            };
            let steps = clock::steps(&own.index.time, &track.index.time);
            let (weight, contribution) = steps.enumerate().map(part).unzip();
            BookEntry {
                symbol: own.symbol.clone(),
                index: own.index.clone(),
                weight,
                contribution,
            }
        };
        started.into_iter().enumerate().map(entry)
    }
}
