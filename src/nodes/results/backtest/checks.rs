//! What `backtest` reads, and the rules that hold between its parameters.

use super::settings::{Backtest, Positions, RiskFree, Start, Weights};
use crate::nodes::formulas::Distance;
use crate::nodes::{Edge, Invalid, Node, Port, Reads, Targets, Traits, Work};
use crate::table::Length;
use crate::trading::strategy::{Places, Selection};

impl Node for Backtest {
    fn ports(&self) -> Vec<Port> {
        let input = Port::new("input", Reads::Predictions, &self.input);
        let filter = self.filter.iter();
        let benchmark = self.benchmark.iter();
        let risk_free = self.risk_free.iter().filter_map(|rate| match rate {
            RiskFree::Table(node) => Some(("risk_free", node)),
            RiskFree::Rate(_) => None,
        });
        let tables = risk_free.chain(self.funding.iter().map(|node| ("funding", node)));
        [input, Port::own_bars()]
            .into_iter()
            .chain(filter.map(|node| Port::new("filter", Reads::Predictions, node)))
            .chain(benchmark.map(|node| Port::new("benchmark", Reads::Bars, node)))
            .chain(tables.map(|(port, node)| Port::new(port, Reads::Features, node)))
            .chain(self.reads_features().then(Port::upstream))
            .collect()
    }

    fn output(&self) -> Edge {
        Edge::Backtest
    }

    fn work(&self) -> Work<'_> {
        Work::Evaluator(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        let for_top = [
            ("top", self.top.is_some()),
            ("bottom", self.bottom.is_some()),
            ("replace", self.replace.is_some()),
            ("weights", self.weights != Weights::Equal),
        ];
        if self.positions == Positions::Top {
            self.check_ranking()?;
        } else if let Some((parameter, _)) = for_top.iter().find(|(_, given)| *given) {
            return idle(parameter, "`positions: top`");
        }
        if self.shares_account() && self.threshold != 0.0 {
            return idle("threshold", "`positions` to `long_flat` or `long_short`");
        }
        if self.volatility_window.is_some() && self.weights != Weights::InverseVolatility {
            return idle("volatility_window", "`weights: inverse_volatility`");
        }
        for (parameter, length) in [("rebalance", self.rebalance), ("max_hold", self.max_hold)] {
            if length.is_some_and(Length::is_zero) {
                let invalid = Invalid::new(parameter, format!("`{parameter}` cannot be zero"));
                return Err(invalid.help("write a number of bars, or a span such as `1mo`"));
            }
        }
        for (parameter, distance) in self.distances() {
            distance.map_or(Ok(()), |distance| distance.check(parameter))?;
        }
        self.check_frictions()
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
            // Only beside the others can a symbol be seen to end early, or to lack funding rates.
            across_symbols: self.shares_account()
                || self.delisting_return.is_some()
                || self.funding.is_some()
                || self.distances_across().next().is_some(),
            seeded: self.positions == Positions::Top,
            tables_on_request: true,
            streams: true,
            from_first_test: self.start == Start::FirstTest,
            ..Traits::default()
        }
    }
}

fn idle(parameter: &str, needs: &str) -> Result<(), Invalid> {
    let message = format!("`{parameter}` has no effect here");
    Err(Invalid::new(parameter, message).help(format!("remove it, or set {needs}")))
}

impl Backtest {
    /// Whether a formula reads anything but prices and volume.
    fn reads_features(&self) -> bool {
        let mut distances = self.distances().into_iter();
        distances.any(|(_, distance)| distance.is_some_and(Distance::reads_features))
    }

    fn check_ranking(&self) -> Result<(), Invalid> {
        for (parameter, places) in [("top", &self.top), ("bottom", &self.bottom)] {
            places.iter().try_for_each(|own| own.check(parameter))?;
        }
        let widest = match self.selection() {
            Selection {
                top: Places::NONE,
                bottom: Places::NONE,
                ..
            } => {
                let invalid = Invalid::new("positions", "`positions: top` would hold nothing");
                return Err(invalid.help("say how many symbols to hold, as in `top: 5`"));
            }
            Selection {
                top: Places::Count(top),
                bottom: Places::Count(bottom),
                ..
            } => (top.max(bottom), top + bottom),
            Selection {
                top: Places::Share(top),
                bottom: Places::Share(bottom),
                ..
            } if top + bottom > 1.0 + 1e-9 => {
                return Err(Invalid::new(
                    "bottom",
                    "`top` and `bottom` add up to over 100%",
                ));
            }
            _ => return Ok(()),
        };
        let (widest, places) = widest;
        if self.replace.is_some_and(|most| most >= widest) {
            return idle("replace", &format!("it below {widest}"));
        }
        // With one place and one side, `score` still leaves out a score of the wrong sign.
        let chooses_cash = self.weights == Weights::Score && places == 1;
        if widest == 1 && self.weights != Weights::Equal && !chooses_cash {
            return idle("weights", "`top` or `bottom` above 1");
        }
        Ok(())
    }

    fn check_frictions(&self) -> Result<(), Invalid> {
        let shorts = matches!(self.positions, Positions::LongShort | Positions::Weights);
        if self.borrow_rate > 0.0 && !shorts && self.selection().bottom == Places::NONE {
            return idle("borrow_rate", "`positions: long_short` or `bottom`");
        }
        if self.minds_size() && self.capital.is_none() {
            let parameter = self
                .max_participation
                .map_or("impact", |_| "max_participation");
            let invalid = Invalid::new(parameter, format!("`{parameter}` needs `capital`"));
            return Err(
                invalid.help("say how much the account starts with, as in `capital: 1000000`")
            );
        }
        match &self.risk_free {
            Some(RiskFree::Table(text)) if text.trim_end_matches('%').parse::<f64>().is_ok() => {
                let message = format!(
                    "`risk_free` must be a number from -1 up to 1, or a table, not `{text}`"
                );
                Err(Invalid::new("risk_free", message).help("0.03 is 3% a year"))
            }
            _ => Ok(()),
        }
    }
}
