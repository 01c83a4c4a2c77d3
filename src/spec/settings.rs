//! What a pipeline says beside its nodes: the seed, the scope and the split.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::yaml::Yaml;
use super::{Params, SpecError, schema, validate::validate};
use crate::table::Length;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Every random stream derives from it.
    pub seed: u64,
    pub scope: Scope,
    /// How bars are divided into training and test rows.
    pub split: Split,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Each symbol has its own models.
    #[default]
    Symbol,
    /// One model learns from all symbols.
    Pooled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "scheme", rename_all = "snake_case")]
#[schemars(extend("default-variant" = "walk_forward"))]
pub enum Split {
    /// Refits before each test period.
    WalkForward {
        #[serde(default = "default_train")]
        train: Length,
        #[serde(default = "default_test")]
        test: Length,
        #[serde(default)]
        window: Window,
        #[serde(default = "no_embargo")]
        embargo: Length,
        #[schemars(extend("format" = "moment"))]
        first_test: Option<String>,
    },
    /// One fit, tested on the last bars.
    Holdout {
        #[serde(default = "default_period")]
        test: TestPeriod,
        #[serde(default = "no_embargo")]
        embargo: Length,
    },
    /// Random test rows, with nothing purged. It leaks, and exists to show how much.
    Shuffled {
        #[serde(default = "default_share")]
        #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
        test: f64,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Window {
    #[default]
    Expanding,
    Rolling,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum TestPeriod {
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    Share(f64),
    #[schemars(extend("format" = "moment"))]
    From(String),
}

fn default_train() -> Length {
    Length::Bars(1000)
}

fn default_test() -> Length {
    Length::Bars(250)
}

fn no_embargo() -> Length {
    Length::Bars(0)
}

fn default_share() -> f64 {
    0.2
}

fn default_period() -> TestPeriod {
    TestPeriod::Share(default_share())
}

impl Default for Split {
    fn default() -> Self {
        Split::WalkForward {
            train: default_train(),
            test: default_test(),
            window: Window::default(),
            embargo: no_embargo(),
            first_test: None,
        }
    }
}

impl Split {
    pub fn is_leaky(&self) -> bool {
        matches!(self, Split::Shuffled { .. })
    }

    /// About the most of a series of so many bars that one fold trains on.
    pub fn training_share(&self, bars: u64) -> f64 {
        match *self {
            Split::Holdout {
                test: TestPeriod::Share(test),
                ..
            }
            | Split::Shuffled { test } => 1.0 - test,
            Split::WalkForward {
                window: Window::Rolling,
                train: Length::Bars(train),
                ..
            } => (train as f64 / bars as f64).min(1.0),
            _ => 1.0,
        }
    }

    /// About how much of a series of so many bars one fold tests on, and how much all folds do.
    /// A length in time or a date counts as the default share.
    pub fn test_shares(&self, bars: u64) -> [f64; 2] {
        let share = |length| match length {
            Length::Bars(count) => (count as f64 / bars as f64).min(1.0),
            Length::Span(_) => default_share(),
        };
        match *self {
            Split::Holdout {
                test: TestPeriod::Share(test),
                ..
            }
            | Split::Shuffled { test } => [test; 2],
            Split::WalkForward {
                train,
                test,
                first_test: None,
                ..
            } => [share(test), 1.0 - share(train)],
            Split::WalkForward { test, .. } => [share(test), default_share()],
            Split::Holdout { .. } => [default_share(); 2],
        }
    }

    pub fn embargo(&self) -> Length {
        match self {
            Split::WalkForward { embargo, .. } | Split::Holdout { embargo, .. } => *embargo,
            Split::Shuffled { .. } => no_embargo(),
        }
    }
}

impl Settings {
    pub(super) const KEYS: [&str; 3] = ["seed", "scope", "split"];

    /// The part of a pipeline that they are read from.
    pub(super) fn written(root: &Yaml) -> Yaml {
        let mut own = root.clone();
        own.entries_mut()
            .retain(|key, _| Self::KEYS.contains(&key.as_str()));
        own
    }

    pub(super) fn read(root: &Yaml, params: &Params) -> Result<Self, SpecError> {
        let own = params.fill(root, schema::of_settings())?;
        let json = validate(&own, schema::of_settings(), "the pipeline")
            .map_err(|error| params.blame(root, error))?;
        let settings: Self =
            serde_json::from_value(json).map_err(|e| root.place.error(e.to_string()))?;
        if let Split::WalkForward { train, test, .. } = settings.split {
            for (key, length) in [("train", train), ("test", test)] {
                if length.is_zero() {
                    return Err(root
                        .place_of(&["split", key])
                        .error(format!("`{key}` cannot be zero")));
                }
            }
        }
        Ok(settings)
    }
}
