//! The columns of figures in a leaderboard, for the terminal and the page.

use super::comparison::{Comparison, LeaderboardRow, headlines};
use super::text;

pub struct Column {
    pub heading: &'static str,
    /// Whether a terminal has room for it.
    pub is_essential: bool,
    pub reading: Reading,
}

#[derive(Clone, Copy)]
pub enum Reading {
    Metric(&'static str),
    Held(&'static str),
    SharpeInterval,
    DeflatedAlpha,
    ReplayedSharpe,
    Verdict,
}

const COLUMNS: [(&str, bool, Reading); 18] = [
    ("sharpe", true, Reading::Metric("sharpe")),
    ("held sharpe", true, Reading::Held("sharpe")),
    ("90% interval", false, Reading::SharpeInterval),
    ("replay sharpe", true, Reading::ReplayedSharpe),
    ("deflated alpha", true, Reading::DeflatedAlpha),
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
    ("tradable ic", false, Reading::Metric("tradable_ic")),
    ("verdict", false, Reading::Verdict),
];

/// What leads the scores of pooled models, in place of accuracy and error.
const OF_RANKING: [(&str, Reading); 3] = [
    ("ic", Reading::Metric("ic")),
    ("rank ic", Reading::Metric("rank_ic")),
    ("icir", Reading::Metric("icir")),
];

pub struct Leaderboard<'a> {
    pub columns: Vec<Column>,
    /// A row whose buy and hold is everyone's, so that it takes one row instead of columns.
    pub holder: Option<&'a LeaderboardRow<'a>>,
}

impl<'a> Leaderboard<'a> {
    pub fn new(comparison: &'a Comparison) -> Self {
        let rows = &comparison.rows;
        let mut traded = rows.iter().filter(|row| row.curve.is_some());
        let has_backtest = traded.clone().next().is_some();
        let shown = |row: &LeaderboardRow| {
            let held = ["total_return", "sharpe"].map(|m| text::metric(m, row.held(m)));
            (row.benchmark_name(), held)
        };
        let holder = traded
            .next()
            .filter(|first| traded.all(|other| shown(other) == shown(first)));
        let mut columns = Vec::from(COLUMNS);
        if headlines(rows).contains(&"ic") {
            columns.retain(|column| column.0 != "rank ic");
            let of_models = columns.iter().position(|column| column.0 == "accuracy");
            let of_models = of_models.expect("it is listed");
            columns[of_models..]
                .iter_mut()
                .for_each(|column| column.1 = false);
            // Beside a backtest, a terminal has room for one.
            let leading = OF_RANKING
                .map(|(heading, reading)| (heading, heading == "ic" || !has_backtest, reading));
            columns.splice(of_models..of_models, leading);
        }
        let columns = columns
            .into_iter()
            .map(|(heading, is_essential, reading)| Column {
                heading,
                is_essential,
                reading,
            });
        let is_useful = |column: &Column| {
            let is_in_row = holder.is_some() && matches!(column.reading, Reading::Held(_));
            !is_in_row && rows.iter().any(|row| !column.value(row).is_nan())
        };
        let mut columns: Vec<_> = columns.filter(is_useful).collect();
        for column in &mut columns {
            column.is_essential |=
                column.metric().is_some() && column.metric() == comparison.ranked_by;
            // With no backtest, it is what the verdict rests on.
            column.is_essential |= column.metric() == Some("tradable_ic") && !has_backtest;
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
    pub fn value(&self, row: &LeaderboardRow) -> f64 {
        match (self.reading, &row.luck) {
            (Reading::Metric(name), _) => row.metric(name),
            (Reading::Held(name), _) => row.held(name),
            (Reading::SharpeInterval, Some(luck)) => luck.tests.sharpe_interval[0],
            (Reading::DeflatedAlpha, Some(luck)) => luck.tests.deflated_alpha,
            (Reading::ReplayedSharpe, _) => row.replay().map_or(f64::NAN, |replay| replay.sharpe),
            (Reading::Verdict, _) => -f64::from(row.verdict() as u8),
            (_, None) => f64::NAN,
        }
    }

    pub fn text(&self, row: &LeaderboardRow) -> String {
        match (self.reading, &row.luck) {
            (Reading::Metric(name) | Reading::Held(name), _) => text::metric(name, self.value(row)),
            (Reading::SharpeInterval, Some(luck)) => text::interval(luck.tests.sharpe_interval),
            (Reading::ReplayedSharpe, _) => text::metric("sharpe", self.value(row)),
            (Reading::Verdict, _) => text::name(&row.verdict()).replace('_', " "),
            _ => text::chance(self.value(row)),
        }
    }

    /// Its cell in the row for buy and hold.
    pub fn held_text(&self, holder: &LeaderboardRow) -> String {
        let held = |name| Some(text::metric(name, *holder.held.get(name)?));
        self.metric().and_then(held).unwrap_or_default()
    }
}
