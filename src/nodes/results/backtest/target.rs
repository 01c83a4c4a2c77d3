//! The parameter `target`: which of several forecasts a backtest trades.

use anyhow::{Context as _, Result, bail};
use serde::{Deserialize, Serialize};

use super::Backtest;
use crate::table::Forecast;

const STEMS: [&str; 3] = ["label", "score", "prediction"];

/// A horizon, written as `5`, `label_5`, `score_5` or `prediction_5`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Horizon {
    suffix: String,
}

impl From<String> for Horizon {
    fn from(text: String) -> Self {
        let suffix = STEMS.iter().find_map(|stem| text.strip_prefix(stem));
        let suffix = suffix.map_or_else(|| format!("_{text}"), str::to_owned);
        Self { suffix }
    }
}

impl From<Horizon> for String {
    fn from(Horizon { suffix }: Horizon) -> Self {
        match suffix.strip_prefix('_') {
            Some(bare) if !STEMS.iter().any(|stem| bare.starts_with(stem)) => bare.to_owned(),
            _ => format!("label{suffix}"),
        }
    }
}

impl Horizon {
    /// Which of the forecasts of the node `input` is meant.
    pub fn position(target: Option<&Self>, input: &str, suffixes: &[&str]) -> Result<usize> {
        let named = |target: &Horizon| suffixes.iter().position(|suffix| *suffix == target.suffix);
        match (target, suffixes.len()) {
            (_, 0) => bail!("`{input}` has no column `score`"),
            (None, 1) => Ok(0),
            (target, _) => target.and_then(named).with_context(|| {
                let names = Vec::from_iter(suffixes.iter().map(|suffix| format!("label{suffix}")));
                format!("set `target` to one of {}", names.join(", "))
            }),
        }
    }
}

impl Backtest {
    /// The forecast that it trades, out of those of its `input`.
    pub fn traded<'a>(&self, forecasts: &'a [Forecast]) -> Result<&'a Forecast> {
        let suffixes = Vec::from_iter(forecasts.iter().map(|forecast| forecast.suffix.as_str()));
        Ok(&forecasts[self.traded_position(&suffixes)?])
    }

    pub(super) fn traded_position(&self, suffixes: &[&str]) -> Result<usize> {
        Horizon::position(self.target.as_ref(), &self.input, suffixes)
    }

    /// The suffix of the forecast that it trades, once it has found that forecast.
    pub(super) fn traded_suffix(&self) -> String {
        let suffix = self.target.as_ref().map(|target| target.suffix.clone());
        suffix.unwrap_or_default()
    }
}
