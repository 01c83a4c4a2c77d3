//! The settings of a backtest through time, which a tuner may change from fold to fold.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::Backtest;
use crate::table::{Index, Time};

/// Each holds for the decisions that are known after its time. There is at least one.
pub struct Phases<'a>(Vec<(Time, Cow<'a, Backtest>)>);

impl<'a> Phases<'a> {
    /// `changes` rise. Before the first, the settings are as `stated`.
    pub fn new(stated: &'a Backtest, changes: &[(Time, Value)]) -> Result<Self> {
        let mut phases = vec![(Time::MIN, Cow::Borrowed(stated))];
        for (time, parameters) in changes {
            let settings = Backtest::deserialize(parameters)?;
            ensure!(
                settings.positions == stated.positions
                    || !(settings.shares_account() || stated.shares_account()),
                "`positions` can be tuned only between `long_flat` and `long_short`"
            );
            phases.push((*time, Cow::Owned(settings)));
        }
        Ok(Self(phases))
    }

    pub fn are_tuned(&self) -> bool {
        self.0.len() > 1
    }

    pub fn all(&self) -> impl Iterator<Item = &Backtest> {
        self.0.iter().map(|(_, settings)| &**settings)
    }

    pub fn latest(&self) -> &Backtest {
        &self.0[self.0.len() - 1].1
    }

    pub fn map<T>(&self, of: impl Fn(&Backtest) -> T) -> Vec<(Time, T)> {
        let phases = self.0.iter();
        phases
            .map(|(time, settings)| (*time, of(settings)))
            .collect()
    }

    /// The rows of `index` that each decides, for those that decide any.
    pub fn rows(&self, index: &Index) -> impl Iterator<Item = (&Backtest, Range<usize>)> {
        let start = move |phase: usize| {
            let time = self.0.get(phase).map(|(time, _)| *time);
            time.map_or(index.len(), |time| index.known_by(time))
        };
        let rows = move |(phase, settings)| (settings, start(phase)..start(phase + 1));
        let phases = self.all().enumerate().map(rows);
        phases.filter(|(_, rows)| !rows.is_empty())
    }

    /// A value for each row of `index`, made by the settings that decide it.
    pub fn splice<T>(
        &self,
        index: &Index,
        of: impl Fn(&Backtest, Range<usize>) -> Vec<T>,
    ) -> Vec<T> {
        let parts = self.rows(index).map(|(settings, rows)| of(settings, rows));
        let join = |mut all: Vec<T>, more: Vec<T>| {
            all.extend(more);
            all
        };
        parts.reduce(join).unwrap_or_default()
    }
}
