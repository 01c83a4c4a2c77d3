//! The parameters of `backtest`, and the rules that hold between them.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::target::Horizon;
use crate::nodes::{Edge, Invalid, Node, Port, Reads, Targets, Traits, Work};
use crate::table::Length;
use crate::trading::strategy::{Selection, Weighting};
use crate::trading::{self, Terms, replay};

const BASIS_POINTS: f64 = 10_000.0;
const VOLATILITY_WINDOW: usize = 20;

/// Trades predictions on their own bars, with costs, and compares the result with buy and hold.
/// Gives the columns `position` (the weight decided at each close) and `equity`, and the tables
/// `trades` and, with several symbols, `groups`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Backtest {
    /// The predictions to trade.
    pub input: String,
    /// Which horizon to trade when the labels have several: `5` or `label_5`.
    #[schemars(with = "Option<String>")]
    pub target: Option<Horizon>,
    /// How scores become positions.
    #[serde(default)]
    pub positions: Positions,
    /// The lowest score that is bought, under `long_flat` and `long_short`. If it is 0, a score of
    /// exactly 0 is flat.
    #[serde(default)]
    pub threshold: f64,
    /// With `positions: top`, how many of the highest scores to buy.
    #[schemars(range(min = 0, max = 100_000))]
    pub top: Option<usize>,
    /// With `positions: top`, how many of the lowest scores to sell short. If there are both longs
    /// and shorts, each side gets half of the equity.
    #[schemars(range(min = 0, max = 100_000))]
    pub bottom: Option<usize>,
    /// With `positions: top`, how each side is divided.
    #[serde(default)]
    pub weights: Weights,
    /// The bars over which `inverse_volatility` is measured; 20 unless given.
    #[schemars(range(min = 2, max = 10_000))]
    pub volatility_window: Option<usize>,
    /// With `positions: top`, the most holdings on each side that one rebalance swaps.
    #[schemars(range(min = 0, max = 100_000))]
    pub replace: Option<usize>,
    /// Decide, and restore the weights, only every so many bars or on the first bar of each
    /// calendar period (`1w`, `1mo`). Unless given, every bar decides and only changes are traded.
    pub rebalance: Option<Length>,
    /// Hold nothing where the predicted class has a lower probability than this. If `input` is a
    /// rule, it applies to `filter`.
    #[schemars(range(min = 0, max = 1))]
    pub min_confidence: Option<f64>,
    /// Other predictions. A position is entered only where they predict the same side.
    pub filter: Option<String>,
    /// Close a trade once the price is this share worse than its entry: 0.02 is 2%.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub stop_loss: Option<f64>,
    /// Close a trade once the price is this share better than its entry.
    #[schemars(range(max = 100), extend("exclusiveMinimum" = 0))]
    pub take_profit: Option<f64>,
    /// The price at which a decision is traded.
    #[serde(default)]
    pub fill: Fill,
    /// Commission, in hundredths of a percent of the value traded, each way.
    #[serde(default = "default_cost")]
    #[schemars(range(min = 0, max = 5000))]
    pub cost_bps: f64,
    /// How much worse than the quoted price each fill is, in hundredths of a percent. Unless given
    /// it is `auto`, or 0 if `cost_bps` is 0.
    pub slippage_bps: Option<Slippage>,
    /// The yearly fee on the value held short, charged by calendar time: 0.03 is 3%.
    #[serde(default)]
    #[schemars(range(min = 0, max = 10))]
    pub borrow_rate: f64,
    /// Other bars to compare with, such as an index. Adds `excess_return`, `beta` and
    /// `information_ratio`.
    pub benchmark: Option<String>,
    /// Where trading starts.
    #[serde(default)]
    pub start: Start,
    /// Bars in a year. Unless given, they are counted over the time that elapses.
    #[schemars(range(max = 1e12), extend("exclusiveMinimum" = 0))]
    pub periods_per_year: Option<f64>,
    /// The yearly rate that Sharpe and Sortino ratios are measured above: 0.03 is 3%. Unless given
    /// it is 0, and the verdict's replay pays 3% on net exposure.
    #[schemars(range(min = -1, max = 1))]
    pub risk_free: Option<f64>,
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
    /// An account for each symbol: long if the score reaches `threshold`, else in cash.
    #[default]
    LongFlat,
    /// An account for each symbol: long if the score reaches `threshold`, else short.
    LongShort,
    /// One account that ranks the symbols by score.
    Top,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Weights {
    /// In equal parts.
    #[default]
    Equal,
    /// In proportion to the score. With one side, a score of the wrong sign gets nothing.
    Score,
    /// In inverse proportion to the deviation of recent returns.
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
        let auto = "The half-spread that the symbol's earlier bars show.";
        json_schema!({"anyOf": [
            {"type": "number", "minimum": 0, "maximum": 5000},
            {"type": "string", "const": "auto", "description": auto},
        ]})
    }
}

impl Backtest {
    /// How many symbols `positions: top` holds.
    pub(super) fn places(&self) -> usize {
        self.top.unwrap_or(0) + self.bottom.unwrap_or(0)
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
        self.risk_free.map_or(replay::FINANCING_RATE, |_| 0.0)
    }

    pub(super) fn shares_account(&self) -> bool {
        self.positions == Positions::Top
    }

    pub(super) fn terms(&self) -> Terms {
        Terms {
            fill: match self.fill {
                Fill::NextOpen => trading::Fill::NextOpen,
                Fill::NextClose => trading::Fill::NextClose,
                Fill::Close => trading::Fill::Close,
            },
            cost: self.cost_bps / BASIS_POINTS,
            borrow_rate: self.borrow_rate,
            stop_loss: self.stop_loss,
            take_profit: self.take_profit,
            ..Terms::default()
        }
    }

    pub(super) fn selection(&self) -> Selection {
        let window = self.volatility_window.unwrap_or(VOLATILITY_WINDOW);
        Selection {
            top: self.top.unwrap_or(0),
            bottom: self.bottom.unwrap_or(0),
            replace: self.replace.unwrap_or(usize::MAX),
            weighting: match self.weights {
                Weights::Equal => Weighting::Equal,
                Weights::Score => Weighting::Score,
                Weights::InverseVolatility => Weighting::InverseVolatility(window),
            },
        }
    }
}

impl Node for Backtest {
    fn ports(&self) -> Vec<Port> {
        let input = Port::new("input", Reads::Predictions, &self.input);
        let filter = self.filter.iter();
        let benchmark = self.benchmark.iter();
        [input, Port::own_bars()]
            .into_iter()
            .chain(filter.map(|node| Port::new("filter", Reads::Predictions, node)))
            .chain(benchmark.map(|node| Port::new("benchmark", Reads::Bars, node)))
            .collect()
    }

    fn output(&self) -> Edge {
        Edge::Backtest
    }

    fn work(&self) -> Work<'_> {
        Work::Evaluator(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        let idle = |parameter: &str, needs: &str| {
            let message = format!("`{parameter}` has no effect here");
            Err(Invalid::new(parameter, message).help(format!("remove it, or set {needs}")))
        };
        let for_top = [
            ("top", self.top.is_some()),
            ("bottom", self.bottom.is_some()),
            ("replace", self.replace.is_some()),
            ("weights", self.weights != Weights::Equal),
        ];
        if self.shares_account() {
            if self.places() == 0 {
                let invalid = Invalid::new("positions", "`positions: top` would hold nothing");
                return Err(invalid.help("say how many symbols to hold, as in `top: 5`"));
            }
            if self.threshold != 0.0 {
                return idle("threshold", "`positions` to `long_flat` or `long_short`");
            }
            let widest = self.top.max(self.bottom).unwrap_or(0);
            if self.replace.is_some_and(|most| most >= widest) {
                return idle("replace", &format!("it below {widest}"));
            }
            // With one place and one side, `score` still leaves out a score of the wrong sign.
            let chooses_cash = self.weights == Weights::Score && self.places() == 1;
            if widest == 1 && self.weights != Weights::Equal && !chooses_cash {
                return idle("weights", "`top` or `bottom` above 1");
            }
        } else if let Some((parameter, _)) = for_top.iter().find(|(_, given)| *given) {
            return idle(parameter, "`positions: top`");
        }
        let shorts = self.positions == Positions::LongShort || self.bottom > Some(0);
        if self.borrow_rate > 0.0 && !shorts {
            return idle("borrow_rate", "`positions: long_short` or `bottom`");
        }
        if self.volatility_window.is_some() && self.weights != Weights::InverseVolatility {
            return idle("volatility_window", "`weights: inverse_volatility`");
        }
        if self.rebalance.is_some_and(Length::is_zero) {
            let invalid = Invalid::new("rebalance", "`rebalance` cannot be zero");
            return Err(invalid.help("write a number of bars, or a span such as `1mo`"));
        }
        Ok(())
    }

    fn check_targets(&self, targets: &Targets) -> Result<(), Invalid> {
        let suffixes = Vec::from_iter(targets.suffixes.iter().map(String::as_str));
        self.traded_position(&suffixes)
            .map_err(|error| Invalid::new("target", error.to_string()))?;
        if self.min_confidence.is_some() && self.filter.is_none() && !targets.are_classes {
            let invalid = Invalid::new(
                "min_confidence",
                "`min_confidence` needs a classifier's probabilities",
            );
            return Err(invalid.help("for a regressor, set `threshold`"));
        }
        if self.threshold.abs() > 1.0 && targets.are_classes {
            let invalid = Invalid::new("threshold", "a classifier's score lies between -1 and 1");
            return Err(invalid.help("a score of 0.1 is 55% up against 45% down"));
        }
        Ok(())
    }

    fn traits(&self) -> Traits {
        Traits {
            across_symbols: self.shares_account(),
            seeded: self.shares_account(),
            from_first_test: self.start == Start::FirstTest,
            ..Traits::default()
        }
    }
}
