//! The columns of figures in a leaderboard, for the terminal and the page.

use super::comparison::{Comparison, LeaderboardRow};
use super::text;

pub struct Column {
    pub heading: &'static str,
    /// Whether a terminal has room for it.
    pub is_essential: bool,
    reading: Reading,
}

#[derive(Clone, Copy)]
enum Reading {
    Metric(&'static str),
    Held(&'static str),
    SharpeInterval,
    DeflatedSharpe,
}

const COLUMNS: [(&str, bool, Reading); 15] = [
    ("sharpe", true, Reading::Metric("sharpe")),
    ("held sharpe", true, Reading::Held("sharpe")),
    ("95% interval", false, Reading::SharpeInterval),
    ("deflated", true, Reading::DeflatedSharpe),
    ("return", true, Reading::Metric("total_return")),
    ("held return", false, Reading::Held("total_return")),
    ("cagr", false, Reading::Metric("cagr")),
    ("drawdown", true, Reading::Metric("max_drawdown")),
    ("trades", false, Reading::Metric("trades")),
    ("accuracy", true, Reading::Metric("accuracy")),
    ("baseline", true, Reading::Metric("baseline_accuracy")),
    ("auc", false, Reading::Metric("auc")),
    ("rmse", true, Reading::Metric("rmse")),
    ("baseline", true, Reading::Metric("baseline_rmse")),
    ("rank ic", false, Reading::Metric("rank_ic")),
];

pub struct Leaderboard<'a> {
    pub columns: Vec<Column>,
    /// An entry whose buy and hold is everyone's, so that it takes one row instead of columns.
    pub holder: Option<&'a LeaderboardRow<'a>>,
}

impl<'a> Leaderboard<'a> {
    pub fn new(comparison: &'a Comparison) -> Self {
        let entries = &comparison.entries;
        let mut traded = entries.iter().filter(|entry| entry.curve.is_some());
        let shown = |entry: &LeaderboardRow| {
            ["total_return", "sharpe"].map(|m| text::metric(m, entry.held(m)))
        };
        let holder = traded
            .next()
            .filter(|first| traded.all(|other| shown(other) == shown(first)));
        let columns = COLUMNS.map(|(heading, is_essential, reading)| Column {
            heading,
            is_essential,
            reading,
        });
        let is_useful = |column: &Column| {
            let is_in_row = holder.is_some() && matches!(column.reading, Reading::Held(_));
            !is_in_row && entries.iter().any(|entry| !column.value(entry).is_nan())
        };
        let mut columns: Vec<_> = columns.into_iter().filter(is_useful).collect();
        for column in &mut columns {
            column.is_essential |= column.metric() == comparison.ranked_by;
        }
        Self { columns, holder }
    }
}

impl Column {
    pub fn metric(&self) -> Option<&'static str> {
        match self.reading {
            Reading::Metric(name) => Some(name),
            _ => None,
        }
    }

    /// What the column sorts by.
    pub fn value(&self, entry: &LeaderboardRow) -> f64 {
        match (self.reading, &entry.luck) {
            (Reading::Metric(name), _) => entry.metric(name),
            (Reading::Held(name), _) => entry.held(name),
            (Reading::SharpeInterval, Some(luck)) => luck.sharpe_interval[0],
            (Reading::DeflatedSharpe, Some(luck)) => luck.deflated_sharpe,
            (_, None) => f64::NAN,
        }
    }

    pub fn text(&self, entry: &LeaderboardRow) -> String {
        match (self.reading, &entry.luck) {
            (Reading::Metric(name) | Reading::Held(name), _) => {
                text::metric(name, self.value(entry))
            }
            (Reading::SharpeInterval, Some(luck)) => text::interval(luck.sharpe_interval),
            _ => text::chance(self.value(entry)),
        }
    }

    /// Its cell in the row for buy and hold.
    pub fn held_text(&self, holder: &LeaderboardRow) -> String {
        let held = |name| Some(text::metric(name, *holder.held.get(name)?));
        self.metric().and_then(held).unwrap_or_default()
    }
}
