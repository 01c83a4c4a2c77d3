//! What one symbol's part of a backtest holds, and its form as a frame. That is how it travels from
//! `evaluate` to `conclude`, and no other file knows the names of its columns.

use std::ops::{Index as At, Range};

use crate::table::{Buffer, Column, FOLD, Frame, Harshness, Index, Panel, Role};

/// The internal column with the weight held when each decision is taken, as prices have moved it.
pub const HELD: &str = "held";
/// The internal column that is 1 on the last bar if an order is open then. Only `predict` gets it.
pub const HAS_ORDER: &str = "has_order";
/// An internal column that says nothing but the symbol in its name, after this.
const BENCHMARK_SYMBOL: &str = "benchmark of ";

/// A value for each bar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Series {
    /// The weight decided.
    Position,
    Held,
    HasOrder,
    /// Of the trade that was entered on the bar.
    Profit,
    /// What the symbol added to an account that it shares with others.
    Gain,
    Score,
    /// Missing where the symbol was not traded.
    Close,
    Slippage,
    // The rest are the whole account's, even where symbols share it.
    Equity,
    Costs,
    Traded,
    BuyAndHold,
    /// The named benchmark, and 1 on the bars that it has too.
    Benchmark,
    Shared,
    EqualWeights,
    Replay,
    /// What a term of the replay took away, as a share of its equity a bar before.
    Loss(Harshness),
    /// Yearly, if it comes from a table.
    RiskFree,
    /// The equity of the same account with 10 to this power times the capital.
    Resized(i8),
}

impl Series {
    pub fn is_of_account(self) -> bool {
        use Series::*;
        !matches!(
            self,
            Position | Held | HasOrder | Profit | Gain | Score | Close | Slippage
        )
    }
}

#[rustfmt::skip]
const COLUMNS: [(Series, &str, Role); 26] = [
    (Series::Position, "position", Role::Value),
    (Series::Equity, "equity", Role::Value),
    (Series::Held, HELD, Role::Internal),
    (Series::HasOrder, HAS_ORDER, Role::Internal),
    (Series::Profit, "profit", Role::Internal),
    (Series::Gain, "gain", Role::Internal),
    (Series::Score, "score", Role::Internal),
    (Series::Close, "close", Role::Internal),
    (Series::Slippage, "slippage", Role::Internal),
    (Series::Costs, "costs", Role::Internal),
    (Series::Traded, "traded", Role::Internal),
    (Series::BuyAndHold, "buy_and_hold", Role::Internal),
    (Series::Benchmark, "benchmark", Role::Internal),
    (Series::Shared, "shared", Role::Internal),
    (Series::EqualWeights, "equal_weights", Role::Internal),
    (Series::Replay, "replay", Role::Internal),
    (Series::Loss(Harshness::NextBar), "lost_to_next_bar", Role::Internal),
    (Series::Loss(Harshness::Spread), "lost_to_spread", Role::Internal),
    (Series::Loss(Harshness::StopsAtClose), "lost_to_stops", Role::Internal),
    (Series::Loss(Harshness::SuspectBars), "lost_to_suspect_bars", Role::Internal),
    (Series::Loss(Harshness::Financing), "lost_to_financing", Role::Internal),
    (Series::RiskFree, "risk_free", Role::Internal),
    (Series::Resized(-2), "at_a_hundredth", Role::Internal),
    (Series::Resized(-1), "at_a_tenth", Role::Internal),
    (Series::Resized(1), "at_ten_times", Role::Internal),
    (Series::Resized(2), "at_a_hundred_times", Role::Internal),
];

/// Series of one length. Which there are depends on the backtest's parameters alone.
#[derive(Clone, Default)]
pub struct SeriesSet(Vec<(Series, Buffer<f64>)>);

impl SeriesSet {
    pub fn insert(&mut self, series: Series, values: impl Into<Buffer<f64>>) {
        self.0.push((series, values.into()));
    }

    pub fn get(&self, series: Series) -> Option<&Buffer<f64>> {
        let found = self.0.iter().find(|(own, _)| *own == series);
        found.map(|(_, values)| values)
    }

    pub fn kinds(&self) -> impl Iterator<Item = Series> {
        self.0.iter().map(|(series, _)| *series)
    }

    pub fn map(&self, each: impl Fn(&Buffer<f64>) -> Buffer<f64>) -> Self {
        Self(Vec::from_iter(
            self.0
                .iter()
                .map(|(series, values)| (*series, each(values))),
        ))
    }
}

impl At<Series> for SeriesSet {
    type Output = Buffer<f64>;

    fn index(&self, series: Series) -> &Buffer<f64> {
        self.get(series).expect("the backtest yields this series")
    }
}

/// One symbol's bars from its first prediction on.
#[derive(Clone)]
pub struct Ledger {
    pub symbol: String,
    pub index: Index,
    pub series: SeriesSet,
    pub fold: Option<Buffer<f64>>,
    /// The named benchmark's symbol, if it has just one and that is not this.
    pub benchmark_symbol: Option<String>,
}

impl Ledger {
    /// `index` ends with the ledger's rows. The rows before them are missing.
    pub fn into_frame(self, index: Index) -> Frame {
        let lead = vec![f64::NAN; index.len() - self.index.len()];
        let padded = |values: &Buffer<f64>| match lead.is_empty() {
            true => values.clone(),
            false => [&lead, &**values].concat().into(),
        };
        let column = |(series, name, role): (Series, &str, Role)| {
            Some(Column::new(name, padded(self.series.get(series)?)).with_role(role))
        };
        let mut columns = Vec::from_iter(COLUMNS.into_iter().filter_map(column));
        columns.extend(self.fold.map(|fold| Column::internal(FOLD, padded(&fold))));
        if let Some(symbol) = self.benchmark_symbol {
            let name = format!("{BENCHMARK_SYMBOL}{symbol}");
            columns.push(Column::internal(name, vec![f64::NAN; index.len()]));
        }
        Frame::new(self.symbol, index, columns)
    }

    pub fn all(evaluated: &Panel) -> Vec<Self> {
        evaluated.frames.iter().map(Self::from_frame).collect()
    }

    fn from_frame(frame: &Frame) -> Self {
        let frame = frame.slice(frame.warmup..frame.len());
        let mut series = SeriesSet::default();
        for column in &frame.columns {
            if let Some((kind, ..)) = COLUMNS.iter().find(|known| known.1 == column.name) {
                series.insert(*kind, column.values.double().clone());
            }
        }
        let symbol = |column: &Column| Some(column.name.strip_prefix(BENCHMARK_SYMBOL)?.to_owned());
        Self {
            series,
            fold: frame
                .internal(FOLD)
                .map(|column| column.values.double().clone()),
            benchmark_symbol: frame.columns.iter().find_map(symbol),
            symbol: frame.symbol,
            index: frame.index,
        }
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            symbol: self.symbol.clone(),
            index: self.index.slice(rows.clone()),
            series: self.series.map(|values| values.slice(rows.clone())),
            fold: self.fold.as_ref().map(|fold| fold.slice(rows)),
            benchmark_symbol: self.benchmark_symbol.clone(),
        }
    }

    /// Adds a series that is missing before its last bar.
    pub fn end_with(&mut self, series: Series, last: f64) {
        let value = |left: usize| if left == 0 { last } else { f64::NAN };
        let values = Vec::from_iter((0..self.index.len()).rev().map(value));
        self.series.insert(series, values);
    }

    /// Only what the metrics need.
    pub fn without_evidence(&self) -> Self {
        let mut ledger = self.clone();
        let is_evidence = |kind| {
            matches!(
                kind,
                Series::EqualWeights | Series::Replay | Series::Loss(_) | Series::Resized(_)
            )
        };
        ledger.series.0.retain(|(kind, _)| !is_evidence(*kind));
        ledger
    }

    /// The profit of each trade that was entered on its rows.
    pub fn profits(&self) -> Vec<f64> {
        let mut profits = self.series[Series::Profit].to_vec();
        let mut count = 0;
        // Without a branch, since trades come at random.
        for row in 0..profits.len() {
            profits[count] = profits[row];
            count += usize::from(!profits[row].is_nan());
        }
        profits.truncate(count);
        profits
    }
}
