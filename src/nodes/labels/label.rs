//! The `label` node's parameters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nodes::formulas::{Compiled, Distance, crosses_symbols};
use crate::nodes::params::Many;
use crate::nodes::{Edge, Invalid, Node, Port, Reads, Targets, Traits, Work};
use crate::table::Length;

const MOST_HORIZONS: usize = 100;

/// Defines what a model should predict from each bar, in the column `label`. Each label records
/// when its outcome became known, so labels that overlap the test period are purged. Rows without a
/// label are still predicted.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Label {
    /// The bars. To let a formula here read features or predictions, list them after the bars.
    pub(super) input: Many<String>,
    /// What to predict.
    #[serde(default)]
    pub(super) method: Method,
    /// How far ahead, in bars or as a span: 1 unless given, or 20 for `policy`. A list of up to 100
    /// gives one target for each, such as `label_1` and `label_5`.
    horizon: Option<Many<Length>>,
    /// The prices between which a move is measured.
    #[serde(default)]
    pub(super) from: Origin,
    /// A formula. Only the rows on which it holds have a label; all are still predicted.
    pub(super) events: Option<String>,
    /// For meta-labelling: a rule or a model whose long and short calls are labelled `won` or
    /// `lost`, or under `return` by their profit. Rows on which it is flat have no label. A model
    /// of these labels trades the calls that it expects to win.
    pub(super) side: Option<String>,
    /// For `direction`: a return within ± this fraction is labelled `flat`.
    #[schemars(range(min = 0, max = 10))]
    pub(super) band: Option<f64>,
    /// For `direction` with a `band`, and for `barrier`: what becomes of flat rows; `keep` unless given.
    pub(super) flat: Option<Flat>,
    /// For `return`: replaces it by a comparison with the other symbols' returns on that date.
    /// Needs `scope: pooled`.
    pub(super) normalize: Option<Normalize>,
    /// For `policy`: the share of a move that a swing trade catches; 0.5 unless given.
    #[schemars(range(min = 0, max = 1))]
    pub(super) capture: Option<f64>,
    /// For `rank`: the share of the symbols at each end; 0.3 unless given.
    #[schemars(range(max = 0.5), extend("exclusiveMinimum" = 0))]
    pub(super) share: Option<f64>,
    /// For `rule`: the `rule` node whose trades are judged.
    signal: Option<String>,
    /// For `rule`, or with `side`: the cost of each fill, in basis points of its value; 0 unless given.
    #[schemars(range(min = 0, max = 10_000))]
    pub(super) cost_bps: Option<f64>,
    /// For `barrier`: the rise that makes a row `up`, or with `side` the profit that wins. A fraction
    /// up to 100, or a formula such as `2 * natr / 100`.
    pub(super) take_profit: Option<Distance>,
    /// For `barrier`: the fall that makes a row `down`, or with `side` the loss. A positive fraction
    /// up to 1, or a formula.
    pub(super) stop_loss: Option<Distance>,
    #[serde(skip)]
    pub(super) compiled: Compiled,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Method {
    /// `up` if the return over the horizon is 0 or more, else `down`.
    #[default]
    Direction,
    /// The return over the horizon, for regressors.
    Return,
    /// The most profitable of `long_hold`, `short_hold`, `long_swing` and `short_swing`.
    Policy,
    /// `up` for the symbols with the highest returns and `down` for those with the lowest. The
    /// rest have no label. Needs `scope: pooled`.
    Rank,
    /// Judges the trades of a rule. With `signal`, the bars of winning trades are labelled `long`
    /// or `short`, and all others `flat`. With `side`, each bar's call is judged as if held until
    /// the side changes.
    Rule,
    /// The triple barrier: `up` or `down` for the barrier that is touched first, or `flat` if the
    /// horizon comes first.
    Barrier,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Origin {
    /// From this bar's close to the close at the end of the horizon.
    #[default]
    Close,
    /// From the next bar's open to the open after the end of the horizon. This is what a backtest
    /// earns with its default fills.
    NextOpen,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Flat {
    /// They are a third class.
    Keep,
    /// They have no label, so no model trains on them. They are still predicted and traded.
    Drop,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Normalize {
    /// Its rank divided by their count, so the highest is 1.
    Rank,
    /// Its z-score among them, with the population standard deviation.
    Zscore,
}

impl Label {
    pub(super) fn horizons(&self) -> &[Length] {
        match (&self.horizon, self.method) {
            (Some(horizons), _) => horizons,
            (None, Method::Policy) => &[Length::Bars(20)],
            (None, _) => &[Length::Bars(1)],
        }
    }

    pub(super) fn suffix(&self, horizon: Length) -> String {
        if self.horizons().len() > 1 {
            format!("_{horizon}")
        } else {
            String::new()
        }
    }

    fn check_side(&self) -> Result<(), Invalid> {
        if self.side.is_none() {
            return Ok(());
        }
        if matches!(self.method, Method::Policy | Method::Rank) {
            let invalid = Invalid::new("side", "this `method` cannot judge the calls of `side`");
            return Err(invalid.help("use `direction`, `barrier`, `rule` or `return`"));
        }
        let misplaced = [
            ("band", self.band.is_some()),
            ("flat", self.flat.is_some()),
            ("normalize", self.normalize.is_some()),
            ("signal", self.signal.is_some()),
        ];
        match misplaced.into_iter().find(|(_, given)| *given) {
            Some((name, _)) => Err(
                Invalid::new(name, format!("`{name}` does not go with `side`"))
                    .help("a call wins if its trade earns more than `cost_bps`"),
            ),
            None => Ok(()),
        }
    }

    fn check_horizons(&self) -> Result<(), Invalid> {
        let horizons = self.horizons();
        for (position, horizon) in horizons.iter().enumerate() {
            let message = if position == MOST_HORIZONS {
                format!("a node may have at most {MOST_HORIZONS} horizons")
            } else if horizon.is_zero() {
                "a horizon cannot be zero".to_owned()
            } else if horizons[..position].contains(horizon) {
                format!("the horizon {horizon} is listed twice")
            } else {
                continue;
            };
            return Err(Invalid::new("horizon", message).inside(position));
        }
        Ok(())
    }
}

impl Node for Label {
    fn ports(&self) -> Vec<Port> {
        let mut ports = vec![Port::new("input", Reads::Bars, &self.input[0])];
        ports.extend((self.input.len() > 1).then(|| Port::features(&self.input)));
        for (name, node) in [("signal", &self.signal), ("side", &self.side)] {
            ports.extend(
                node.iter()
                    .map(|node| Port::new(name, Reads::Predictions, node)),
            );
        }
        ports
    }

    fn output(&self) -> Edge {
        Edge::Labels
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        self.check_side()?;
        let is_sided = self.side.is_some();
        // Each parameter, whether it is given, its method, and whether that method must have it.
        #[rustfmt::skip]
        let parameters = [
            ("band", self.band.is_some(), Method::Direction, "direction", false),
            ("normalize", self.normalize.is_some(), Method::Return, "return", false),
            ("capture", self.capture.is_some(), Method::Policy, "policy", false),
            ("share", self.share.is_some(), Method::Rank, "rank", false),
            ("signal", self.signal.is_some(), Method::Rule, "rule", !is_sided),
            ("cost_bps", self.cost_bps.is_some() && !is_sided, Method::Rule, "rule", false),
            ("take_profit", self.take_profit.is_some(), Method::Barrier, "barrier", true),
            ("stop_loss", self.stop_loss.is_some(), Method::Barrier, "barrier", true),
        ];
        for (parameter, given, method, name, required) in parameters {
            if given && method != self.method {
                return Err(Invalid::new(
                    parameter,
                    format!("`{parameter}` needs `method: {name}`"),
                ));
            }
            if required && !given && method == self.method {
                return Err(Invalid::new(
                    "method",
                    format!("`method: {name}` needs `{parameter}`"),
                ));
            }
        }
        if self.flat.is_some() && self.band.is_none() && self.method != Method::Barrier {
            return Err(Invalid::new(
                "flat",
                "`flat` needs a `band`, or `method: barrier`",
            ));
        }
        if self.method == Method::Rule && self.horizon.is_some() {
            let invalid = Invalid::new("horizon", "`method: rule` takes no horizon");
            return Err(invalid.help("each label reaches to the end of its trade"));
        }
        self.check_formulas()?;
        self.check_horizons()
    }

    fn targets(&self) -> Option<Targets> {
        Some(Targets {
            are_classes: self.method != Method::Return,
            suffixes: self
                .horizons()
                .iter()
                .map(|&horizon| self.suffix(horizon))
                .collect(),
        })
    }

    fn traits(&self) -> Traits {
        Traits {
            lookback: if self.method == Method::Rule || self.has_formula() {
                Traits::ALL_HISTORY
            } else {
                0
            },
            across_symbols: self.comparison().is_some()
                || self.events.as_deref().is_some_and(crosses_symbols),
            any_scope: self.comparison().is_none(),
            streams: true,
            ..Traits::default()
        }
    }
}
