//! The metrics that a search can aim at.

use crate::nodes::params::suggest;
use crate::nodes::{Invalid, Targets, models, results};

const OF_NUMBERS: [&str; 4] = ["rmse", "baseline_rmse", "rmse_lead", "r2"];
const OF_ANY_SCORE: [&str; 5] = ["ic", "rank_ic", "tradable_ic", "icir", "scored_rows"];

pub struct Objective {
    pub name: String,
    pub higher_is_better: bool,
    /// It is measured by a backtest.
    pub trades: bool,
    /// The name without a target's suffix.
    stem: &'static str,
}

impl Objective {
    /// With several horizons a name has its target's suffix: `accuracy_5`.
    pub fn named(name: &str) -> Result<Self, Invalid> {
        let horizon = name
            .rsplit_once('_')
            .filter(|(_, suffix)| suffix.starts_with(|c: char| c.is_ascii_digit()));
        let stem = horizon.map_or(name, |(stem, _)| stem);
        let of_models = models::METRICS.iter().map(|metric| (metric, false));
        let mut known = of_models.chain(results::METRICS.iter().map(|metric| (metric, true)));
        let names = known.clone().map(|(metric, _)| metric.0);
        match known.find(|(metric, _)| metric.0 == stem) {
            Some((metric, trades)) => Ok(Self {
                name: name.to_owned(),
                higher_is_better: metric.1,
                trades,
                stem: metric.0,
            }),
            None => {
                let help = suggest(name, names)
                    .unwrap_or("try accuracy, log_loss, auc, ic or sharpe".to_owned());
                Err(Invalid::new("objectives", format!("there is no metric `{name}`")).help(help))
            }
        }
    }

    pub fn check(&self, targets: &Targets) -> Result<(), Invalid> {
        let (name, stem) = (&self.name, self.stem);
        let invalid = || Invalid::new("objectives", format!("this model has no metric `{name}`"));
        if self.trades {
            Ok(())
        } else if !OF_ANY_SCORE.contains(&stem) && OF_NUMBERS.contains(&stem) == targets.are_classes
        {
            Err(invalid().help(if targets.are_classes {
                "try accuracy, log_loss or auc"
            } else {
                "try rmse, r2 or ic"
            }))
        } else if targets
            .suffixes
            .iter()
            .all(|suffix| *suffix != name[stem.len()..])
        {
            Err(invalid().help(format!("try {stem}{}", targets.suffixes[0])))
        } else {
            Ok(())
        }
    }

    /// Searches minimise.
    pub fn cost(&self, value: f64) -> f64 {
        if self.higher_is_better { -value } else { value }
    }
}
