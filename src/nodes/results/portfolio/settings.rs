//! The parameters of `portfolio`, the defaults that follow from them, and the rules between them.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::bounds::{Bounds, Range};
use crate::nodes::params::Many;
use crate::nodes::results::backtest::Horizon;
use crate::nodes::{Edge, Invalid, Node, Port, Reads, Targets, Traits, Width, Work};
use crate::table::Length;
use crate::trading::portfolio::{self, Bound, Estimator, Interval, Limits, Policy};

const RISK_AVERSION: f64 = 5.0;

/// Turns predictions into portfolio weights, which a backtest then trades. The weights are its
/// `score` column. By default it is long only and fully invested. The table `decisions` describes
/// each rebalance.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Portfolio {
    /// The predictions of a model or a rule.
    pub input: String,
    /// Which horizon to use when the labels have several: `5` or `label_5`.
    #[schemars(with = "Option<String>")]
    pub target: Option<Horizon>,
    /// How scores become weights.
    #[serde(default)]
    pub method: Method,
    /// How often to choose new weights: every so many bars, or on the first bar of each calendar
    /// period (`1w`, `1mo`). The default is every bar.
    pub rebalance: Option<Length>,
    /// How many trailing returns the covariance is estimated from.
    #[serde(default = "default_window")]
    #[schemars(range(min = 2, max = 10_000))]
    pub window: usize,
    /// How many returns a symbol needs within `window` before it can be held. The default is a
    /// quarter of `window`.
    #[schemars(range(min = 2, max = 10_000))]
    pub min_history: Option<usize>,
    /// How far the covariance is drawn towards equal variances and no correlation, from 0 to 1.
    #[serde(default)]
    pub shrinkage: Shrinkage,
    /// Keep only this many principal components of the returns, and each symbol's own variance.
    #[schemars(range(min = 1, max = 10_000))]
    pub factors: Option<usize>,
    /// For `mean_variance`: declares that the scores are expected returns over this many bars. By
    /// default they are rescaled to a standard deviation of 2% a year on each date.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub horizon: Option<usize>,
    /// For `mean_variance`: λ in the objective, annual return - λ ÷ 2 × annual variance. The
    /// default is 5, or 0 with a `target_volatility`.
    #[schemars(range(min = 0, max = 1e9))]
    pub risk_aversion: Option<f64>,
    /// The lowest weight of a symbol; a negative one allows shorts. Unless given it is 0, or
    /// `-max_weight` if `net` or `gross` calls for shorts.
    #[schemars(range(min = -100, max = 100))]
    pub min_weight: Option<f64>,
    /// The highest weight of a symbol: 0.05 is 5%.
    #[schemars(range(max = 100), extend("exclusiveMinimum" = 0))]
    pub max_weight: Option<f64>,
    /// The highest gross exposure: longs plus shorts. The default is `net`, or `net` + 1 if shorts
    /// are allowed.
    #[schemars(range(max = 100), extend("exclusiveMinimum" = 0))]
    pub gross: Option<f64>,
    /// The net exposure, which is longs minus shorts: a number, or `[lowest, highest]`. 0 is
    /// dollar-neutral. The default is 1, or `gross` if that is given and there are no shorts.
    pub net: Option<Range>,
    /// Tables or features that hold the columns which `bounds` names.
    pub categories: Option<Many<String>>,
    /// Limits by column, as in `{sector: 0.25}`. For a category, give the largest net weight in
    /// each of its values, or `[lowest, highest]`, or a map of these by value, in which `*` means
    /// any other. For a column of numbers, the limit is on the exposure, the sum of weight × value.
    pub bounds: Option<IndexMap<String, Bounds>>,
    /// The highest predicted annual volatility: 0.1 is 10%. `mean_variance` seeks the best return
    /// within it. The other methods hold cash to meet it.
    #[schemars(range(max = 100), extend("exclusiveMinimum" = 0))]
    pub target_volatility: Option<f64>,
    /// The highest turnover of one rebalance: purchases plus sales as a fraction of equity,
    /// measured from the drifted weights.
    #[schemars(range(min = 0, max = 100))]
    pub max_turnover: Option<f64>,
    /// The penalty for each unit of turnover. For `mean_variance` it is in annual return: the cost
    /// of a trade times the number of rebalances in a year.
    #[serde(default)]
    #[schemars(range(min = 0, max = 1000))]
    pub turnover_penalty: f64,
    /// Bars in a year. Unless given, they are counted over the window.
    #[schemars(range(max = 1e12), extend("exclusiveMinimum" = 0))]
    pub periods_per_year: Option<f64>,
}

fn default_window() -> usize {
    252
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// In proportion to the scores.
    #[default]
    Proportional,
    /// The best trade-off between expected return and variance.
    MeanVariance,
    /// The least variance, among the symbols with a positive score.
    MinVariance,
    /// Equal shares of the risk, among the symbols with a positive score.
    RiskParity,
    /// Hierarchical risk parity, among the symbols with a positive score.
    Hrp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shrinkage {
    #[default]
    LedoitWolf,
    #[serde(untagged)]
    Share(f64),
}

impl JsonSchema for Shrinkage {
    fn schema_name() -> Cow<'static, str> {
        "shrinkage".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let estimated = "Estimated on each date, after Ledoit and Wolf (2004).";
        json_schema!({"anyOf": [
            {"type": "number", "minimum": 0, "maximum": 1},
            {"type": "string", "const": "ledoit_wolf", "description": estimated},
        ]})
    }
}

impl Portfolio {
    pub(super) fn policy(&self, bounds: Vec<Bound>) -> Policy {
        let has_target = self.method == Method::MeanVariance && self.target_volatility.is_some();
        let usual_aversion = if has_target { 0.0 } else { RISK_AVERSION };
        Policy {
            method: match self.method {
                Method::Proportional => portfolio::Method::Proportional,
                Method::MeanVariance => portfolio::Method::MeanVariance,
                Method::MinVariance => portfolio::Method::MinVariance,
                Method::RiskParity => portfolio::Method::RiskParity,
                Method::Hrp => portfolio::Method::HierarchicalRiskParity,
            },
            limits: self.limits(bounds),
            estimator: Estimator {
                window: self.window,
                min_history: self.min_history.unwrap_or(self.window.div_ceil(4).max(2)),
                shrinkage: match self.shrinkage {
                    Shrinkage::LedoitWolf => None,
                    Shrinkage::Share(share) => Some(share),
                },
                factors: self.factors,
                periods_per_year: self.periods_per_year,
            },
            risk_aversion: self.risk_aversion.unwrap_or(usual_aversion),
            turnover_penalty: self.turnover_penalty,
            horizon: self.horizon,
            rebalance: self.rebalance,
        }
    }

    fn limits(&self, bounds: Vec<Bound>) -> Limits {
        let stated = self.net.map(Range::exactly);
        let calls_for_shorts = stated.is_some_and(|net| {
            net.low < 0.0 || net.high <= 0.0 || self.gross.is_some_and(|gross| gross > net.high)
        });
        let high = self.max_weight.unwrap_or(f64::INFINITY);
        let low = (self.min_weight).unwrap_or(if calls_for_shorts { -high } else { 0.0 });
        let gross = self.gross.unwrap_or_else(|| {
            let size = stated.map_or(1.0, |net| net.high.max(-net.low));
            size + f64::from(low < 0.0)
        });
        let invested = if low < 0.0 { gross.min(1.0) } else { gross };
        let holds_cash = self.target_volatility.is_some() && self.method != Method::MeanVariance;
        let usual = Interval::new(if holds_cash { 0.0 } else { invested }, invested);
        let net = stated.unwrap_or(usual);
        Limits {
            weight: Interval::new(low, high),
            gross,
            net: Interval::new(net.low.max(-gross), net.high.min(gross)),
            bounds,
            target_volatility: self.target_volatility,
            max_turnover: self.max_turnover,
        }
    }

    fn check_limits(&self) -> Result<(), Invalid> {
        self.net.map_or(Ok(()), |net| net.check(&["net"]))?;
        let Limits { weight, net, .. } = self.limits(Vec::new());
        if weight.low > weight.high {
            return Err(Invalid::new(
                "min_weight",
                "`min_weight` is above `max_weight`",
            ));
        }
        if net.low > net.high {
            let invalid = Invalid::new("gross", "`gross` is less than the size of `net`");
            return Err(
                invalid.help("`gross` is longs plus shorts, and `net` is longs less shorts")
            );
        }
        if net.high <= 0.0 && weight.low >= 0.0 {
            let invalid = Invalid::new(
                "min_weight",
                "this `net` needs shorts, which `min_weight` forbids",
            );
            return Err(invalid.help("remove `min_weight`, or make it negative"));
        }
        if net.high <= 0.0 && self.method == Method::MinVariance {
            let invalid = Invalid::new("net", "`min_variance` needs a `net` above 0");
            return Err(invalid.help("for a neutral book, use `mean_variance` or `risk_parity`"));
        }
        Ok(())
    }

    fn check_bounds(&self) -> Result<(), Invalid> {
        let bounds = self.bounds.iter().flatten();
        match (&self.categories, bounds.clone().next()) {
            (Some(_), None) => Err(
                Invalid::new("categories", "`categories` has no effect here")
                    .help("remove it, or add `bounds`, such as `bounds: {sector: 0.3}`"),
            ),
            (None, Some((column, _))) => Err(Invalid::new("bounds", "`bounds` needs `categories`")
                .help(format!("set it to the node that has the column `{column}`"))),
            _ => (bounds.into_iter()).try_for_each(|(column, bounds)| bounds.check(column)),
        }
    }
}

impl Node for Portfolio {
    fn ports(&self) -> Vec<Port> {
        let input = Port::new("input", Reads::Predictions, &self.input);
        let categories = self.categories.iter();
        [input, Port::own_bars()]
            .into_iter()
            .chain(categories.map(|nodes| Port::list("categories", Reads::Joined, nodes)))
            .collect()
    }

    fn output(&self) -> Edge {
        Edge::Predictions
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        let for_mean_variance = [
            ("risk_aversion", self.risk_aversion.is_some()),
            ("horizon", self.horizon.is_some()),
        ];
        let is_idle = |(_, given): &(_, bool)| *given && self.method != Method::MeanVariance;
        if let Some((parameter, _)) = for_mean_variance.into_iter().find(is_idle) {
            let invalid = Invalid::new(parameter, format!("`{parameter}` has no effect here"));
            return Err(invalid.help("remove it, or set `method: mean_variance`"));
        }
        if self.min_history.is_some_and(|least| least > self.window) {
            return Err(Invalid::new(
                "min_history",
                "`min_history` is longer than `window`",
            ));
        }
        if self.rebalance.is_some_and(Length::is_zero) {
            let invalid = Invalid::new("rebalance", "`rebalance` cannot be zero");
            return Err(invalid.help("write a number of bars, or a span such as `1mo`"));
        }
        self.check_limits()?;
        self.check_bounds()
    }

    fn check_targets(&self, targets: &Targets) -> Result<(), Invalid> {
        let suffixes = Vec::from_iter(targets.suffixes.iter().map(String::as_str));
        Horizon::position(self.target.as_ref(), &self.input, &suffixes)
            .map_err(|error| Invalid::new("target", error.to_string()))?;
        if self.horizon.is_some() && targets.are_classes {
            let invalid = Invalid::new("horizon", "a classifier's score is not an expected return");
            return Err(invalid.help("remove `horizon`, or use a regressor of returns"));
        }
        Ok(())
    }

    /// Each bar's score, close, return and step.
    fn working_bytes(&self, _input: Width) -> usize {
        40
    }

    fn traits(&self) -> Traits {
        Traits {
            lookback: Traits::ALL_HISTORY,
            across_symbols: true,
            any_scope: true,
            ..Traits::default()
        }
    }
}
