//! What a study of factors found, as the report and the terminal show it.

use serde::{Deserialize, Serialize};

use super::{Clock, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FactorStudy {
    pub horizons: Vec<String>,
    /// Where returns start, such as `the next open`.
    pub from: String,
    pub clock: Clock,
    /// The last date of each stretch that the curves are drawn in.
    pub times: Vec<Time>,
    pub years: Vec<String>,
    /// The column that names the categories.
    pub by: Option<String>,
    pub categories: Vec<String>,
    /// The strongest first.
    pub factors: Vec<StudiedFactor>,
    /// Between the first few factors.
    pub correlations: Vec<Vec<f64>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StudiedFactor {
    pub name: String,
    /// One for each horizon.
    pub summaries: Vec<FactorSummary>,
    /// One for each horizon; none for the weakest of very many factors.
    pub sheets: Vec<TearSheet>,
    /// The factors that it is most correlated with.
    pub nearest: Vec<(String, f64)>,
}

/// One factor at one horizon. `docs/factors.md` defines each figure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FactorSummary {
    pub ic: f64,
    pub rank_ic: f64,
    pub icir: f64,
    pub rank_icir: f64,
    pub t: f64,
    pub p: f64,
    pub q: f64,
    pub top_less_bottom: f64,
    pub top_less_bottom_t: f64,
    pub turnover: f64,
    pub autocorrelation: f64,
    pub dates: f64,
    pub symbols: f64,
    pub lags: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TearSheet {
    /// Each group's mean return above that of all symbols.
    pub groups: Vec<f64>,
    /// The mean of each stretch.
    pub rank_ic: Vec<f64>,
    /// Top less bottom for each bar held, summed up to the end of each stretch.
    pub cumulative: Vec<f64>,
    /// The rank IC of each year, and within each category.
    pub years: Vec<f64>,
    pub categories: Vec<f64>,
}

impl FactorStudy {
    /// The q-value up to which a factor counts as beyond luck.
    pub const SIGNIFICANT: f64 = 0.05;

    /// How many factors are beyond luck at some horizon, unless none could be tested.
    pub fn significant(&self) -> Option<usize> {
        let least = |factor: &StudiedFactor| {
            factor
                .summaries
                .iter()
                .map(|own| own.q)
                .fold(f64::NAN, f64::min)
        };
        let mut tested = self
            .factors
            .iter()
            .map(least)
            .filter(|q| !q.is_nan())
            .peekable();
        tested.peek()?;
        Some(tested.filter(|&q| q <= Self::SIGNIFICANT).count())
    }
}

impl StudiedFactor {
    /// The horizon with the lowest p-value, and its summary.
    pub fn strongest(&self) -> (usize, &FactorSummary) {
        // `min` puts a missing p-value last.
        let p = |summary: &FactorSummary| summary.p.min(2.0);
        let each = self.summaries.iter().enumerate();
        each.min_by(|a, b| p(a.1).total_cmp(&p(b.1)))
            .expect("a study has a horizon")
    }
}

impl FactorSummary {
    pub fn named(&self) -> [(&'static str, f64); 14] {
        [
            ("ic", self.ic),
            ("rank_ic", self.rank_ic),
            ("icir", self.icir),
            ("rank_icir", self.rank_icir),
            ("t", self.t),
            ("p", self.p),
            ("q", self.q),
            ("top_less_bottom", self.top_less_bottom),
            ("top_less_bottom_t", self.top_less_bottom_t),
            ("turnover", self.turnover),
            ("autocorrelation", self.autocorrelation),
            ("dates", self.dates),
            ("symbols", self.symbols),
            ("lags", self.lags),
        ]
    }
}
