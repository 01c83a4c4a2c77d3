//! The parameters of `backtest`.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::places::Places;
use super::target::Horizon;
use crate::nodes::formulas::Distance;
use crate::table::Length;
use crate::trading::strategy::{Selection, Weighting};
use crate::trading::{self, Terms, replay};

pub(super) const BASIS_POINTS: f64 = 10_000.0;
const VOLATILITY_WINDOW: usize = 20;

/// Trades predictions on their own bars, with costs, and compares the result with buy and hold.
/// Gives the columns `position` (the weight decided at each close) and `equity`, and the tables
/// `trades`, `orders`, `holdings`, `benchmark`, `sensitivity` and, with several symbols, `groups`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Backtest {
    /// The predictions to trade.
    pub input: String,
    /// Which horizon to trade when the labels have several: `5` or `label_5`.
    #[schemars(with = "Option<String>")]
    pub target: Option<Horizon>,
    /// How scores become positions. If `input` is a `portfolio`, it is `weights` unless given.
    #[serde(default)]
    pub positions: Positions,
    /// Under `long_flat` and `long_short`, go long if the input's `score` is at least this. A
    /// classifier's score is `p_up` - `p_down`, so 0.1 asks for a `p_up` of 0.55 with two classes.
    /// A regressor's score is its predicted label. At the default, a score of exactly 0 is flat.
    #[serde(default)]
    pub threshold: f64,
    /// With `positions: top`, how many of the highest scores to buy: a count, or a share of the
    /// symbols that have a score, such as `10%`.
    pub top: Option<Places>,
    /// With `positions: top`, how many of the lowest scores to sell short. If there are both longs
    /// and shorts, each side gets half of the equity.
    pub bottom: Option<Places>,
    /// With `positions: top`, how each side is divided.
    #[serde(default)]
    pub weights: Weights,
    /// The bars over which `inverse_volatility` is measured; 20 unless given.
    #[schemars(range(min = 2, max = 10_000))]
    pub volatility_window: Option<usize>,
    /// With `positions: top`, the most holdings on each side that one rebalance may replace, like
    /// Qlib's `n_drop`.
    #[schemars(range(min = 0, max = 100_000))]
    pub replace: Option<usize>,
    /// How often to choose positions and restore their weights: every so many bars, or on the first
    /// bar of each calendar period (`1w`, `1mo`). By default positions are chosen on every bar, and
    /// only changes are traded.
    pub rebalance: Option<Length>,
    /// Hold nothing where the predicted class has a lower probability than this. If `input` is a
    /// rule, it applies to `filter`.
    #[schemars(range(min = 0, max = 1))]
    pub min_confidence: Option<f64>,
    /// Another model or rule. A position is entered only if it predicts the same side.
    pub filter: Option<String>,
    /// Close a trade once the price has moved this fraction against its entry: 0.02 is 2%. A
    /// formula, such as `2 * atr(high, low, close) / close`, is evaluated when the trade is
    /// entered.
    pub stop_loss: Option<Distance>,
    /// Close a trade once the price has moved this fraction in its favour. It may be a formula.
    pub take_profit: Option<Distance>,
    /// Close a trade once the price has fallen back by this fraction from its best since the entry.
    /// It may be a formula.
    pub trailing_stop: Option<Distance>,
    /// Close a trade once it has lasted so many bars, or such a span.
    pub max_hold: Option<Length>,
    /// The price at which a decision is traded.
    #[serde(default)]
    pub fill: Fill,
    /// The commission on each purchase and each sale, in basis points of the value traded.
    #[serde(default = "default_cost")]
    #[schemars(range(min = 0, max = 5000))]
    pub cost_bps: f64,
    /// How much worse than the quoted price each fill is, in basis points. The default is `auto`,
    /// or 0 if `cost_bps` is 0.
    pub slippage_bps: Option<Slippage>,
    /// The yearly fee on the value held short, charged by calendar time: 0.03 is 3%.
    #[serde(default)]
    #[schemars(range(min = 0, max = 10))]
    pub borrow_rate: f64,
    /// A table of funding rates, as of perpetual futures. Each row is one payment: the share of its
    /// value that a long holding pays and a short one gets.
    pub funding: Option<String>,
    /// The money that an account starts with, in the currency of the prices. It matters only for
    /// `max_participation`, `impact`, and the tables `orders` and `holdings`.
    #[schemars(range(max = 1e15), extend("exclusiveMinimum" = 0))]
    pub capital: Option<f64>,
    /// The largest fill in one bar, as a fraction of the latest known volume: 0.1 is 10%. The rest
    /// of the order waits for later bars.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub max_participation: Option<f64>,
    /// Square-root market impact: each fill is worse by this × a bar's volatility × √(shares ÷
    /// average volume). Values from 0.5 to 1 are usual.
    #[schemars(range(min = 0, max = 100))]
    pub impact: Option<f64>,
    /// The largest move from the last close that the exchange allows, or a formula for it: 0.1 is
    /// 10%. Nothing is bought at the upper limit, nor sold at the lower.
    pub price_limit: Option<Distance>,
    /// The return on the last price of a symbol whose bars end before the others': -0.3 is a loss
    /// of 30%.
    #[schemars(range(min = -1, max = 1))]
    pub delisting_return: Option<f64>,
    /// Other bars to compare with, such as an index. Adds `excess_return`, `beta` and
    /// `information_ratio`.
    pub benchmark: Option<String>,
    /// Where trading starts.
    #[serde(default)]
    pub start: Start,
    /// Bars in a year. Unless given, they are counted over the time that elapses.
    #[schemars(range(max = 1e12), extend("exclusiveMinimum" = 0))]
    pub periods_per_year: Option<f64>,
    /// The annual risk-free rate (0.03 is 3%), or a table of such rates. Sharpe and Sortino ratios
    /// are measured above it, and borrowed cash pays it. The default is 0, and the verdict's replay
    /// then charges 3% on net exposure.
    pub risk_free: Option<RiskFree>,
    /// How many score quantiles the table `groups` has.
    #[serde(default = "default_groups")]
    #[schemars(range(min = 2, max = 100))]
    pub groups: usize,
}

fn default_cost() -> f64 {
    5.0
}

fn default_groups() -> usize {
    5
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Positions {
    /// A separate account for each symbol, long if the score is at least `threshold` and otherwise
    /// in cash.
    #[default]
    LongFlat,
    /// A separate account for each symbol, long if the score is at least `threshold` and otherwise
    /// short.
    LongShort,
    /// One account that ranks the symbols by score.
    Top,
    /// One account, in which each symbol's score is its weight.
    Weights,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Weights {
    /// In equal parts.
    #[default]
    Equal,
    /// In proportion to the score. With one side, a score of the wrong sign gets nothing.
    Score,
    /// In inverse proportion to recent volatility.
    InverseVolatility,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fill {
    /// The open of the next bar, or its close if the symbol has no opens.
    #[default]
    NextOpen,
    /// The close of the next bar.
    NextClose,
    /// The close that the decision was made on, which flatters most strategies.
    Close,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// At the first bar that has a prediction.
    #[default]
    FirstPrediction,
    /// At the first bar that a model is tested on, so that a rule can be compared with models.
    FirstTest,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slippage {
    Auto,
    #[serde(untagged)]
    BasisPoints(f64),
}

impl Slippage {
    /// As a share of the price, unless it is to be measured.
    pub(super) fn fraction(self) -> Option<f64> {
        match self {
            Slippage::Auto => None,
            Slippage::BasisPoints(points) => Some(points / BASIS_POINTS),
        }
    }
}

impl JsonSchema for Slippage {
    fn schema_name() -> Cow<'static, str> {
        "slippage".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let auto = "Half the bid-ask spread, estimated from the symbol's earlier bars.";
        json_schema!({"anyOf": [
            {"type": "number", "minimum": 0, "maximum": 5000},
            {"type": "string", "const": "auto", "description": auto},
        ]})
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RiskFree {
    Rate(f64),
    Table(String),
}

impl JsonSchema for RiskFree {
    fn schema_name() -> Cow<'static, str> {
        "risk_free".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "number", "minimum": -1, "maximum": 1}, {"type": "string"}]})
    }
}

impl Backtest {
    /// What trading costs. A tuner that could choose these would choose to trade for nothing.
    pub const COSTS: &[&str] = &[
        "fill",
        "cost_bps",
        "slippage_bps",
        "borrow_rate",
        "funding",
        "capital",
        "max_participation",
        "impact",
        "price_limit",
        "delisting_return",
        "risk_free",
        "periods_per_year",
    ];

    /// What may change while an account runs. `positions` may too, but only between `long_flat` and
    /// `long_short`.
    pub const TUNABLE: &[&str] = &[
        "positions",
        "threshold",
        "min_confidence",
        "top",
        "bottom",
        "replace",
        "weights",
        "volatility_window",
        "rebalance",
        "stop_loss",
        "take_profit",
        "trailing_stop",
        "max_hold",
    ];

    /// The parameters that take a formula, by name.
    pub(super) fn distances(&self) -> [(&'static str, Option<&Distance>); 4] {
        [
            ("stop_loss", self.stop_loss.as_ref()),
            ("take_profit", self.take_profit.as_ref()),
            ("trailing_stop", self.trailing_stop.as_ref()),
            ("price_limit", self.price_limit.as_ref()),
        ]
    }

    pub(super) fn has_stops(&self) -> bool {
        self.distances()[..3].iter().any(|stop| stop.1.is_some())
    }

    /// Whether a fill depends on the size of its order.
    pub(super) fn minds_size(&self) -> bool {
        self.max_participation.is_some() || self.impact > Some(0.0)
    }

    pub(super) fn slippage(&self) -> Slippage {
        match self.slippage_bps {
            Some(stated) => stated,
            None if self.cost_bps == 0.0 => Slippage::BasisPoints(0.0),
            None => Slippage::Auto,
        }
    }

    /// What the replay pays on net exposure.
    pub(super) fn financing_rate(&self) -> f64 {
        self.risk_free
            .as_ref()
            .map_or(replay::FINANCING_RATE, |_| 0.0)
    }

    pub fn shares_account(&self) -> bool {
        matches!(self.positions, Positions::Top | Positions::Weights)
    }

    /// Those that a strategy and its baselines share.
    pub(super) fn terms(&self) -> Terms<'static> {
        Terms {
            fill: match self.fill {
                Fill::NextOpen => trading::Fill::NextOpen,
                Fill::NextClose => trading::Fill::NextClose,
                Fill::Close => trading::Fill::Close,
            },
            cost: self.cost_bps / BASIS_POINTS,
            borrow_rate: self.borrow_rate,
            delisting_return: self.delisting_return.unwrap_or(0.0),
            ..Terms::default()
        }
    }

    pub(super) fn selection(&self) -> Selection {
        let window = self.volatility_window.unwrap_or(VOLATILITY_WINDOW);
        Selection {
            top: Places::wanted(self.top.as_ref()),
            bottom: Places::wanted(self.bottom.as_ref()),
            replace: self.replace.unwrap_or(usize::MAX),
            weighting: match self.weights {
                Weights::Equal => Weighting::Equal,
                Weights::Score => Weighting::Score,
                Weights::InverseVolatility => Weighting::InverseVolatility(window),
            },
        }
    }
}
