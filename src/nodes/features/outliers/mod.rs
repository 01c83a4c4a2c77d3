//! The `outliers` node.

mod detector;

use anyhow::{Result, ensure};
use rand::RngExt;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::columns::{Training, each_column, picked, with_values};
use super::streaming;
use crate::learn::TooFewRows;
use crate::nodes::params::Many;
use crate::nodes::{
    Context, Edge, Fit, Inputs, Invalid, Node, Port, Traits, Transform, Width, Work,
};
use crate::numeric::rng;
use crate::numeric::stats::{mean, present, quantile};
use crate::signal::fences::{Fences, distances};
use crate::table::{Findings, Frame, Panel};
use detector::{Counts, Detector};

/// The most training values that `sample` draws from.
const POOL: usize = 1000;

/// Finds outliers, and either keeps their rows out of training or replaces them. An outlier is a
/// value outside fences (lower and upper limits) that are learned from the training rows. The
/// metric `outlier_share` is the fraction of training rows affected, and the table `fences` gives
/// it for each column.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Outliers {
    /// Bars or features; a list is joined on the first one's rows.
    input: Many<String>,
    /// Where the fences stand.
    #[serde(default)]
    method: Method,
    /// How far out the fences stand. The default is 1.5 interquartile ranges or 3 standard
    /// deviations.
    #[schemars(range(min = 0, max = 1e6))]
    factor: Option<f64>,
    /// For `bounds`: the lowest value that is no outlier.
    min: Option<f64>,
    /// For `bounds`: the highest value that is no outlier.
    max: Option<f64>,
    /// What to do with an outlier.
    #[serde(default)]
    action: Action,
    /// Names or globs of the columns to examine; all unless given. The others pass through.
    columns: Option<Many<String>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// For each column, `factor` interquartile ranges beyond its quartiles.
    #[default]
    Iqr,
    /// The same rule, applied to each row's distance from the mean row, so that the whole row is
    /// the outlier. Scale the features first.
    DistanceIqr,
    /// For each column, `factor` standard deviations from its mean.
    Zscore,
    /// At `min` and `max`.
    Bounds,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// No later node learns from the row. It is still transformed, predicted and traded.
    #[default]
    Drop,
    /// The value moves to its fence; a distant row moves toward the mean row.
    Clip,
    /// The mean of the training values that are no outliers.
    Mean,
    /// The median of the training values that are no outliers.
    Median,
    /// One of the training values that are no outliers, drawn at random.
    Sample,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    detector: Detector,
    /// For each column, the values that may replace an outlier.
    pools: Vec<Vec<f64>>,
    seed: u64,
}

impl Outliers {
    fn bounds(&self, columns: usize) -> Detector {
        let (low, high) = (
            self.min.unwrap_or(f64::NEG_INFINITY),
            self.max.unwrap_or(f64::INFINITY),
        );
        Detector::EachColumn(vec![Fences { low, high }; columns])
    }

    /// Quantiles and replacements need all the values of a column at once.
    fn holds_training_rows(&self) -> bool {
        self.method == Method::Iqr || self.action.replaces()
    }

    /// Also returns each training row's distance, if the method measures any.
    fn detector(&self, input: &Panel, picked: &[usize]) -> Result<(Detector, Vec<f64>)> {
        let factor = self.factor.unwrap_or(match self.method {
            Method::Zscore => 3.0,
            _ => 1.5,
        });
        let spreads = || streaming::spreads(input, picked).map(Vec::into_iter);
        let detector = match self.method {
            Method::Bounds => self.bounds(picked.len()),
            Method::Zscore => Detector::EachColumn(Vec::from_iter(
                spreads()?.map(|spread| Fences::deviations(spread, factor)),
            )),
            Method::Iqr => {
                Detector::EachColumn(Training::new(input)?.summarise(picked, |mut values| {
                    Fences::quartiles(values.to_mut(), factor)
                }))
            }
            Method::DistanceIqr => {
                let centre = Vec::from_iter(spreads()?.map(|spread| spread.mean));
                let own = |own: &Training| own.with_columns(picked, |x| distances(x, &centre));
                let distances = streaming::each_symbol(input, own).concat();
                let fences = Fences::quartiles(&mut present(distances.iter().copied()), factor);
                return Ok((Detector::Distance { centre, fences }, distances));
            }
        };
        Ok((detector, Vec::new()))
    }

    /// What may replace an outlier, from a column's training values that are none.
    fn pool(&self, mut inside: Vec<f64>) -> Vec<f64> {
        match self.action {
            Action::Mean => vec![mean(&inside)],
            Action::Median => vec![quantile(&mut inside, 0.5)],
            _ => {
                let count = inside.len().min(POOL);
                (0..count)
                    .map(|draw| inside[draw * inside.len() / count])
                    .collect()
            }
        }
    }

    fn report(&self, counts: &Counts, findings: &mut Findings) {
        let share = counts.share_of_rows();
        findings.metric("outlier_share", share);
        if self.action == Action::Drop && share > 0.5 {
            findings.warn("over half of the training rows are dropped as outliers; raise `factor`, name fewer `columns`, or use `action: clip`");
        }
    }
}

impl Action {
    fn replaces(self) -> bool {
        !matches!(self, Self::Drop | Self::Clip)
    }
}

fn columns<'a>(frame: &'a Frame, picked: &[usize]) -> Vec<&'a [f64]> {
    Vec::from_iter(picked.iter().map(|&at| &frame.columns[at].values[..]))
}

impl State {
    /// A row's draw follows from its symbol and time, so it is the same in every slice of the
    /// frame. All its columns share it, so a row that is replaced whole becomes a real row.
    fn replace(&self, frame: &Frame, columns: &[&[f64]]) -> Vec<Vec<f64>> {
        let hits = self.detector.hits(columns);
        let mix = |seed, byte: u8| rng(seed, byte.into()).random();
        let seed = frame.symbol.bytes().fold(self.seed, mix);
        let replaced = |(place, (values, pool)): (usize, (&&[f64], &Vec<f64>))| {
            let mut values = values.to_vec();
            for (row, _) in hits
                .of_column(place)
                .iter()
                .enumerate()
                .filter(|(_, hit)| **hit)
            {
                let draw: f64 = rng(seed, frame.index.time[row] as u64).random();
                values[row] = *pool
                    .get((draw * pool.len() as f64) as usize)
                    .unwrap_or(&f64::NAN);
            }
            values
        };
        columns
            .iter()
            .zip(&self.pools)
            .enumerate()
            .map(replaced)
            .collect()
    }
}

impl Node for Outliers {
    fn ports(&self) -> Vec<Port> {
        vec![Port::features(&self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        match (self.method, self.action) {
            (Method::Bounds, Action::Drop | Action::Clip) => Work::Transform(self),
            _ => Work::Fitted(self),
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        let (parameter, message) = match (self.method == Method::Bounds, self.min, self.max) {
            (false, Some(_), _) => ("min", "`min` needs `method: bounds`"),
            (false, _, Some(_)) => ("max", "`max` needs `method: bounds`"),
            (true, None, None) => ("method", "`bounds` needs `min`, `max` or both"),
            (true, Some(min), Some(max)) if min > max => ("min", "`min` is above `max`"),
            (true, ..) if self.factor.is_some() => {
                ("factor", "`factor` does not apply to `bounds`")
            }
            _ => return Ok(()),
        };
        Err(Invalid::new(parameter, message))
    }

    fn working_bytes(&self, input: Width) -> usize {
        input.bytes * usize::from(self.holds_training_rows())
    }

    fn traits(&self) -> Traits {
        Traits {
            cheap: true,
            streams: true,
            stays_deferred: true,
            seeded: self.action == Action::Sample,
            ..Traits::default()
        }
    }
}

impl Fit for Outliers {
    type State = State;

    fn fit(&self, training: &Inputs, context: &mut Context) -> Result<State> {
        let input = training.input();
        let picked = picked(input, self.columns.as_ref())?;
        let input = &match self.holds_training_rows() {
            true => streaming::training_rows(input),
            false => input.clone(),
        };
        let training = Training::new(input)?;
        ensure!(
            !picked.is_empty(),
            "the input has only categories, which have no outliers"
        );
        let (detector, distances) = self.detector(input, &picked)?;
        let pool = |place: usize| match self.action.replaces() {
            true => self.pool(detector.inside(place, &training.column(picked[place]), &distances)),
            false => Vec::new(),
        };
        let pools = each_column(picked.len(), training.rows(), pool);

        let count = |own: &Training| own.with_columns(&picked, |x| Counts::of(&detector.hits(x)));
        let counts = streaming::each_symbol(input, count).into_iter();
        let counts = counts.reduce(Counts::merge).ok_or(TooFewRows)?;
        let names: Vec<&str> = picked
            .iter()
            .map(|&c| &*input.frames[0].columns[c].name)
            .collect();
        self.report(&counts, &mut context.findings);
        detector.describe(&names, &distances, &counts, &mut context.findings);
        Ok(State {
            detector,
            pools,
            seed: context.seed,
        })
    }

    fn apply(&self, state: &State, rows: &Inputs, _: &mut Context) -> Result<Panel> {
        let (input, action) = (rows.input(), self.action);
        let picked = picked(input, self.columns.as_ref())?;
        if action == Action::Drop {
            let hide = |frame: &Frame| {
                let hit = state
                    .detector
                    .hits(&columns(&frame.loaded(), &picked))
                    .rows();
                let mut frame = frame.clone();
                frame.hide(|row| hit[row]);
                frame
            };
            let frames = input.frames.par_iter().map(hide).collect();
            return Ok(Panel { frames });
        }
        let (key, own) = (("outliers", action, picked.clone(), state), state.clone());
        streaming::derive(input, &key, move |frame| {
            let columns = columns(frame, &picked);
            let treated = match action {
                Action::Clip => own.detector.clip(&columns),
                _ => own.replace(frame, &columns),
            };
            with_values(frame, &picked, treated)
        })
    }
}

/// Fixed bounds need no training rows. The fit is run only for what it reports.
impl Transform for Outliers {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let state = match self.fit(inputs, context) {
            Err(error) if error.is::<TooFewRows>() => State {
                detector: self.bounds(picked(inputs.input(), self.columns.as_ref())?.len()),
                pools: Vec::new(),
                seed: 0,
            },
            state => state?,
        };
        Fit::apply(self, &state, inputs, context)
    }
}
