//! The columns of labels and of predictions. With several horizons there is one group of columns
//! for each, told apart by a suffix such as `_5`; with one horizon the suffix is empty.

use super::{Buffer, Column, Frame, Role};

/// The internal column that the engine adds to the test rows of all folds: each row's fold.
pub const FOLD: &str = "fold";

/// The internal column of predictions whose scores are weights: 1 on a row that decided them anew.
pub const REBALANCES: &str = "rebalances";

/// The classes of a meta-label, which judges another node's call.
pub const OUTCOMES: [(&str, i8); 2] = [("lost", -1), ("won", 1)];

/// One thing to predict.
#[derive(Clone, Debug)]
pub struct Target {
    pub suffix: String,
    /// [`Role::Class`] or [`Role::Value`].
    pub role: Role,
    pub label: Buffer<f64>,
    /// The `known` time of the bar that settles the label. Purging reads this.
    pub resolved: Buffer<f64>,
    /// The return over the label's horizon, which information coefficients correlate scores with.
    pub forward_return: Buffer<f64>,
    pub tradable: Option<Tradable>,
}

/// What a trade over a label's horizon would earn if it entered and left at the next fills.
#[derive(Clone, Debug)]
pub struct Tradable {
    pub change: Buffer<f64>,
    /// The `known` time of the bar of the exit, which can be later than the label's.
    pub resolved: Buffer<f64>,
}

impl Target {
    pub fn all(labels: &Frame) -> Vec<Target> {
        let target = |column: &Column| {
            let suffix = column.name.strip_prefix("label")?;
            let tradable = internal(labels, "tradable_return", suffix).zip(internal(
                labels,
                "tradable_resolved",
                suffix,
            ));
            Some(Target {
                tradable: tradable.map(|(change, resolved)| Tradable { change, resolved }),
                suffix: suffix.to_owned(),
                role: column.role.clone(),
                label: column.values.double().clone(),
                resolved: internal(labels, "resolved", suffix)?,
                forward_return: internal(labels, "return", suffix)?,
            })
        };
        labels.shown().filter_map(target).collect()
    }

    pub fn into_columns(self) -> Vec<Column> {
        let suffix = self.suffix;
        // Equal columns share their memory: a plain return is its own label, and one from the next
        // open is mostly the return that could be traded.
        let shared =
            |own: Buffer<f64>, other: &Buffer<f64>| if own == *other { other.clone() } else { own };
        let label = shared(self.label, &self.forward_return);
        let mut columns = vec![
            Column::new(format!("label{suffix}"), label).with_role(self.role),
            Column::internal(format!("resolved{suffix}"), self.resolved.clone()),
            Column::internal(format!("return{suffix}"), self.forward_return.clone()),
        ];
        if let Some(Tradable { change, resolved }) = self.tradable {
            let change = shared(change, &self.forward_return);
            let resolved = shared(resolved, &self.resolved);
            columns.push(Column::internal(format!("tradable_return{suffix}"), change));
            columns.push(Column::internal(
                format!("tradable_resolved{suffix}"),
                resolved,
            ));
        }
        columns
    }
}

/// The predictions for one target. A row without a prediction is missing in every column.
#[derive(Clone, Debug)]
pub struct Forecast {
    pub suffix: String,
    /// As the target's.
    pub role: Role,
    pub prediction: Buffer<f64>,
    /// One for each class; none for a regressor.
    pub probabilities: Vec<Buffer<f64>>,
    /// The long classes' probability less the short classes', or the predicted value.
    pub score: Buffer<f64>,
    /// What knowing only the training labels would predict: their majority class, or their mean.
    pub baseline: Option<Buffer<f64>>,
}

impl Forecast {
    /// One that is its own score, and has no baseline.
    pub fn of_values(suffix: &str, values: Buffer<f64>) -> Self {
        Self {
            suffix: suffix.to_owned(),
            role: Role::Value,
            prediction: values.clone(),
            probabilities: Vec::new(),
            score: values,
            baseline: None,
        }
    }

    /// Derives the prediction and the score. Ties go to the first class.
    pub fn from_probabilities(
        suffix: &str,
        classes: &std::sync::Arc<[super::Class]>,
        probabilities: Vec<Buffer<f64>>,
        baseline: Option<Buffer<f64>>,
    ) -> Self {
        let rows = probabilities.first().map_or(0, |column| column.len());
        let (mut prediction, mut score) = (vec![f64::NAN; rows], vec![0.0; rows]);
        let mut highest = vec![f64::NEG_INFINITY; rows];
        for (position, (class, column)) in classes.iter().zip(&probabilities).enumerate() {
            for (row, &probability) in column.iter().enumerate() {
                score[row] += f64::from(class.side) * probability;
                if probability > highest[row] {
                    (highest[row], prediction[row]) = (probability, position as f64);
                }
            }
        }
        Self {
            suffix: suffix.to_owned(),
            role: Role::Class(classes.clone()),
            prediction: prediction.into(),
            probabilities,
            score: score.into(),
            baseline,
        }
    }

    /// Whether its classes are [`OUTCOMES`].
    pub fn judges_calls(&self) -> bool {
        let named =
            |classes: &[super::Class]| classes.iter().map(|c| &c.name).eq(OUTCOMES.map(|c| c.0));
        matches!(&self.role, Role::Class(classes) if named(classes))
    }

    /// The side of the predicted class. For a value, or a call that is to win, the score's sign.
    pub fn side(&self, row: usize) -> Option<i8> {
        let predicted = Some(self.prediction[row]).filter(|value| !value.is_nan())?;
        Some(match &self.role {
            Role::Class(classes) if !self.judges_calls() => classes.get(predicted as usize)?.side,
            _ => self.score[row].partial_cmp(&0.0)? as i8,
        })
    }

    pub fn all(predictions: &Frame) -> Vec<Forecast> {
        let shown = |name: String| Some(predictions.get(&name)?.values.double().clone());
        let forecast = |column: &Column| {
            let suffix = column.name.strip_prefix("prediction")?;
            let classes = column.classes().map_or(&[][..], |classes| classes);
            let probabilities = classes
                .iter()
                .map(|c| shown(format!("p_{}{suffix}", c.name)));
            Some(Forecast {
                suffix: suffix.to_owned(),
                role: column.role.clone(),
                prediction: column.values.double().clone(),
                probabilities: probabilities.collect::<Option<_>>()?,
                score: shown(format!("score{suffix}"))?,
                baseline: internal(predictions, "baseline", suffix),
            })
        };
        predictions.shown().filter_map(forecast).collect()
    }

    pub fn into_columns(self) -> Vec<Column> {
        let suffix = self.suffix;
        let prediction = Column::new(format!("prediction{suffix}"), self.prediction);
        let mut columns = vec![prediction.with_role(self.role.clone())];
        if let Role::Class(classes) = &self.role {
            for (class, values) in classes.iter().zip(self.probabilities) {
                columns.push(Column::new(format!("p_{}{suffix}", class.name), values));
            }
        }
        columns.push(Column::new(format!("score{suffix}"), self.score));
        let baseline = |values| Column::internal(format!("baseline{suffix}"), values);
        columns.extend(self.baseline.map(baseline));
        columns
    }
}

fn internal(frame: &Frame, stem: &str, suffix: &str) -> Option<Buffer<f64>> {
    Some(
        frame
            .internal(&format!("{stem}{suffix}"))?
            .values
            .double()
            .clone(),
    )
}
