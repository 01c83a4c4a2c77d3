//! The `tune` node.

mod objectives;
mod search;
mod space;
mod trial_scorer;
mod trials;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::learn::search::Evolution;
use crate::nodes::inner::Subject;
use crate::nodes::params::Many;
use crate::nodes::{Edge, Invalid, Node, Port, Reads, Targets, Traits, Work};
use objectives::Objective;
use space::Values;

const MOST_TRIALS: usize = 100_000;

/// Searches for the best parameters inside each training window, then refits the winner on the
/// whole window. Every trial is scored on the same rows, and a row that a trial does not predict
/// counts as the baseline's prediction. The table `trials` lists the search, and `front` its Pareto
/// front.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Tune {
    /// The model, ensemble, rule or portfolio to tune.
    input: String,
    /// What to search. Each key is `params.name` or `node.parameter`, and each value is a list or a
    /// range `{min, max, log}`. The node may be `input`, anything that it reads, or `backtest`.
    /// Data, labels, costs and the split cannot be tuned.
    #[schemars(extend("minProperties" = 1, "maxProperties" = 100))]
    space: IndexMap<String, Values>,
    /// The final fraction of the training window, on which trials are scored. If nothing is fitted,
    /// as for a rule, the default is the whole window.
    #[serde(default = "default_validation")]
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    validation: f64,
    /// How many walk-forward folds the `validation` rows are divided into.
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = 100))]
    inner_folds: usize,
    /// The metrics to optimise, of predictions or of a backtest. By default `accuracy`, or for a
    /// regressor `rmse`; with several horizons, that of each, as in `accuracy_5`. For a rule, a
    /// portfolio or the settings of `backtest`, it is `sharpe`.
    objectives: Option<Many<String>>,
    /// The backtest that measures trading metrics such as `sharpe`. If `space` names any of its
    /// settings, it trades each fold with the values that won in that fold.
    backtest: Option<String>,
    #[serde(default)]
    method: Method,
    /// For `random`, how many trials to run.
    #[serde(default = "default_trials")]
    #[schemars(range(min = 1, max = MOST_TRIALS))]
    trials: usize,
    /// For `nsga2`, the trials in a generation.
    #[serde(default = "default_population")]
    #[schemars(range(min = 2, max = 2000))]
    population: usize,
    /// For `nsga2`, the most generations, counting the first.
    #[serde(default = "default_generations")]
    #[schemars(range(min = 1, max = 10_000))]
    generations: usize,
    /// For `nsga2`, the chance of a two-point crossover.
    #[serde(default = "default_crossover")]
    #[schemars(range(min = 0, max = 1))]
    crossover: f64,
    /// For `nsga2`, the chance that each value of a child changes.
    #[serde(default = "default_mutation")]
    #[schemars(range(min = 0, max = 1))]
    mutation: f64,
    /// For `nsga2`, raise the chance of mutation while the Pareto front does not improve.
    #[serde(default = "default_hypermutation")]
    hypermutation: bool,
    /// For `nsga2`, stop after this many generations that do not improve the Pareto front.
    #[serde(default = "default_patience")]
    #[schemars(range(min = 1))]
    patience: usize,
    /// With several objectives, the one that picks the winner from the Pareto front. By default the
    /// winner is the trial nearest the ideal point, with each objective scaled from 0 to 1 along
    /// the front.
    pick: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// NSGA-II, a genetic search for the Pareto front of the objectives.
    #[default]
    Nsga2,
    /// Independent draws.
    Random,
    /// Every combination.
    Grid,
}

macro_rules! defaults {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(fn $name() -> $type { $value })*
    };
}
defaults! {
    one: usize = 1;
    default_validation: f64 = 0.25;
    default_trials: usize = 64;
    default_population: usize = Evolution::default().population;
    default_generations: usize = Evolution::default().generations;
    default_crossover: f64 = Evolution::default().crossover;
    default_mutation: f64 = Evolution::default().mutation;
    default_hypermutation: bool = Evolution::default().hypermutation;
    default_patience: usize = Evolution::default().patience;
}

impl Tune {
    fn objective_names(&self, targets: Option<&Targets>) -> Vec<String> {
        match (&self.objectives, targets) {
            (Some(names), _) => names.to_vec(),
            (None, None) => vec!["accuracy".to_owned()],
            (
                None,
                Some(Targets {
                    are_classes,
                    suffixes,
                }),
            ) => {
                let metric = if *are_classes { "accuracy" } else { "rmse" };
                suffixes
                    .iter()
                    .map(|suffix| format!("{metric}{suffix}"))
                    .collect()
            }
        }
    }

    fn suit(&self, subject: Subject) -> Result<Vec<(&'static str, Value)>, Invalid> {
        let (input, mut defaults) = (&self.input, Vec::new());
        if !subject.is_fitted {
            defaults.push(("validation", json!(1)));
        } else if self.validation == 1.0 {
            let message =
                format!("`validation` must be below 1, to leave `{input}` rows to learn from");
            return Err(Invalid::new("validation", message));
        }
        if subject.has_labels && !subject.has_settings {
            return Ok(defaults);
        }
        if self.backtest.is_none() {
            let message =
                format!("`{input}` learns no labels, so its trials must be judged by a backtest");
            return Err(Invalid::new("input", message).help("name one, as in `backtest: trade`"));
        }
        let default = ["sharpe".to_owned()];
        let names = self.objectives.as_deref().unwrap_or(&default);
        let trades = |name: &String| Objective::named(name).is_ok_and(|own| own.trades);
        let message = match names.iter().find(|name| !trades(name)) {
            Some(name) if !subject.has_labels => {
                format!("`{input}` learns no labels, so it has no `{name}`")
            }
            _ if !names.iter().any(trades) => {
                "no objective depends on the settings of the backtest".to_owned()
            }
            _ => {
                defaults.push(("objectives", json!(default)));
                return self.check_pick(names).map(|()| defaults);
            }
        };
        Err(Invalid::new("objectives", message).help("try sharpe, calmar or total_return"))
    }

    fn check_pick(&self, names: &[String]) -> Result<(), Invalid> {
        if let Some(pick) = self.pick.as_ref().filter(|pick| !names.contains(pick)) {
            let invalid = Invalid::new("pick", format!("`{pick}` is not among the objectives"));
            return Err(invalid.help(format!("they are {}", names.join(", "))));
        }
        Ok(())
    }
}

impl Node for Tune {
    fn ports(&self) -> Vec<Port> {
        let mut ports = vec![
            Port::new("input", Reads::Predictions, &self.input),
            Port::own_labels(),
        ];
        if let Some(backtest) = &self.backtest {
            ports.extend([
                Port::new("backtest", Reads::Settings, backtest),
                Port::own_bars(),
            ]);
        }
        ports
    }

    fn output(&self) -> Edge {
        Edge::Predictions
    }

    fn work(&self) -> Work<'_> {
        Work::Nested(self)
    }

    fn traits(&self) -> Traits {
        Traits {
            seeded: self.method != Method::Grid,
            ..Traits::default()
        }
    }

    fn check_targets(&self, targets: &Targets) -> Result<(), Invalid> {
        let names = self.objective_names(Some(targets));
        for (position, name) in names.iter().enumerate() {
            Objective::named(name)?
                .check(targets)
                .map_err(|invalid| invalid.inside(position))?;
        }
        self.check_pick(&names)
    }

    fn check(&self) -> Result<(), Invalid> {
        for (position, name) in self
            .objectives
            .iter()
            .flat_map(|names| names.iter())
            .enumerate()
        {
            let objective = Objective::named(name).map_err(|invalid| invalid.inside(position))?;
            if objective.trades && self.backtest.is_none() {
                let invalid = Invalid::new(
                    "objectives",
                    format!("`{name}` is a trading metric, so it needs `backtest`"),
                );
                return Err(invalid
                    .inside(position)
                    .help("name the backtest whose settings to borrow: `backtest: trade`"));
            }
        }
        let mut grid = 1f64;
        for (path, values) in &self.space {
            let count = values
                .check(self.method == Method::Grid)
                .map_err(|cause| Invalid::new("space", cause).inside(path))?;
            grid *= count;
        }
        let (parameter, trials) = match self.method {
            Method::Grid => ("space", grid),
            Method::Random => ("trials", self.trials as f64),
            Method::Nsga2 => ("generations", (self.population * self.generations) as f64),
        };
        if trials > MOST_TRIALS as f64 {
            return Err(Invalid::new(
                parameter,
                format!("{trials} trials are over the limit of {MOST_TRIALS}"),
            ));
        }
        Ok(())
    }
}
