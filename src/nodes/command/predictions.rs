//! Makes a program's columns into predictions, deriving those that it left out.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::answer::{Answer, Written};
use crate::numeric::stats;
use crate::table::{Buffer, Class, Forecast, Frame, Panel, Role, Target};

pub fn is_column(name: &str) -> bool {
    ["prediction", "score", "p_"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// What the predictions need to know of one horizon's labels.
#[derive(Serialize, Deserialize)]
pub struct Horizon {
    suffix: String,
    role: Role,
    baseline: Option<f64>,
}

pub fn horizons(labels: &Panel) -> Vec<Horizon> {
    let targets: Vec<Vec<Target>> = labels.frames.iter().map(Target::all).collect();
    let horizon = |(position, target): (usize, &Target)| {
        let known = targets
            .iter()
            .flat_map(|own| own[position].label.iter().copied());
        Horizon {
            suffix: target.suffix.clone(),
            role: target.role.clone(),
            baseline: baseline(&target.role, &stats::present(known)),
        }
    };
    let first = targets.first().into_iter().flatten();
    first.enumerate().map(horizon).collect()
}

/// Without labels, there are no `horizons`.
pub fn from(answer: &Answer, given: &Panel, horizons: &[Horizon]) -> Result<Panel> {
    let unlabelled = [Horizon {
        suffix: String::new(),
        role: own_role(answer),
        baseline: None,
    }];
    let horizons = if horizons.is_empty() {
        &unlabelled
    } else {
        horizons
    };
    let frame = |(position, frame): (usize, &Frame)| {
        let mut columns = Vec::new();
        for Horizon {
            suffix,
            role,
            baseline,
        } in horizons
        {
            let mut forecast = forecast(answer, position, suffix, role)?;
            let where_predicted = |baseline: f64| {
                let value = |score: &f64| if score.is_nan() { f64::NAN } else { baseline };
                forecast.score.iter().map(value).collect()
            };
            forecast.baseline = baseline.map(where_predicted);
            columns.extend(forecast.into_columns());
        }
        Ok(frame.with_columns(columns))
    };
    given.frames.iter().enumerate().map(frame).collect()
}

/// Whether a class is derived from a `score` that is really the probability of one.
pub fn takes_probability_for_score(answer: &Answer, horizons: &[Horizon]) -> bool {
    let is_probability = |column: &Written| {
        let scores = stats::present(column.values.iter().flatten().copied());
        scores.iter().all(|&score| score > 0.0 && score <= 1.0) && scores.iter().any(|&s| s < 1.0)
    };
    horizons.iter().any(|horizon| horizon.role != Role::Value)
        && (answer.columns.iter()).all(|c| c.name.starts_with("score") && is_probability(c))
}

/// The commonest class, the first of equals, or the mean.
fn baseline(role: &Role, labels: &[f64]) -> Option<f64> {
    let count = |class: &usize| {
        labels
            .iter()
            .filter(|&&label| label == *class as f64)
            .count()
    };
    match role {
        _ if labels.is_empty() => None,
        Role::Class(classes) => (0..classes.len()).rev().max_by_key(count).map(|c| c as f64),
        _ => Some(stats::mean(labels)),
    }
}

/// With no labels to name the classes, a column of words has those of a direction or of a rule.
fn own_role(answer: &Answer) -> Role {
    let words = answer
        .columns
        .iter()
        .flat_map(|c| c.words.iter().map(String::as_str));
    let probabilities = answer
        .columns
        .iter()
        .filter_map(|c| c.name.strip_prefix("p_"));
    let named: Vec<&str> = words.chain(probabilities).collect();
    let has = |names: &[&str]| names.iter().any(|name| named.contains(name));
    if has(&["long", "short"]) {
        Role::Class(Class::list(&[("long", 1), ("short", -1), ("flat", 0)]))
    } else if has(&["up", "down", "flat"]) {
        Role::Class(Class::list(&[("up", 1), ("down", -1), ("flat", 0)]))
    } else {
        Role::Value
    }
}

fn forecast(answer: &Answer, frame: usize, suffix: &str, role: &Role) -> Result<Forecast> {
    let column = |stem: &str| {
        answer
            .columns
            .iter()
            .find(|c| c.name == format!("{stem}{suffix}"))
    };
    let numbers = |stem: &str| {
        let values = |c: &Written| {
            c.ensure_numbers()
                .map(|()| Buffer::from(c.values[frame].clone()))
        };
        column(stem).map(values).transpose()
    };
    let no_score = || format!("predictions need a column `score{suffix}`");
    let score = numbers("score")?;
    let Role::Class(classes) = role else {
        let score = score.with_context(no_score)?;
        return Ok(Forecast {
            suffix: suffix.to_owned(),
            role: Role::Value,
            prediction: numbers("prediction")?.unwrap_or(score.clone()),
            probabilities: Vec::new(),
            score,
            baseline: None,
        });
    };
    let names = || Vec::from_iter(classes.iter().map(|class| class.name.as_str())).join(", ");
    let given = classes
        .iter()
        .map(|class| numbers(&format!("p_{}", class.name)));
    let given: Vec<_> = given.collect::<Result<_>>()?;
    let predicted = column("prediction").map(|written| {
        ensure!(
            !written.words.is_empty() || written.values[frame].iter().all(|v| v.is_nan()),
            "`{}` holds numbers, not the classes {}",
            written.name,
            names()
        );
        let class = |word: &String| {
            let found = classes.iter().position(|class| class.name == *word);
            found.with_context(|| format!("`{word}` is not one of the classes {}", names()))
        };
        let places = written
            .words
            .iter()
            .map(class)
            .collect::<Result<Vec<_>>>()?;
        let place = |&word: &f64| {
            if word.is_nan() {
                word
            } else {
                places[word as usize] as f64
            }
        };
        Ok(written.values[frame]
            .iter()
            .map(place)
            .collect::<Buffer<f64>>())
    });
    let predicted = predicted.transpose()?;
    let probabilities = match (given.iter().flatten().next(), &score) {
        (Some(any), _) => checked(&given, any, &names())?,
        (None, Some(score)) => match &predicted {
            Some(predicted) => certain(classes, predicted),
            None => by_sign(classes, score),
        },
        (None, None) => bail!(
            "{}, or `p_CLASS{suffix}` for the classes {}",
            no_score(),
            names()
        ),
    };
    let mut forecast = Forecast::from_probabilities(suffix, classes, probabilities, None);
    forecast.score = score.unwrap_or(forecast.score);
    forecast.prediction = predicted.unwrap_or(forecast.prediction);
    Ok(forecast)
}

/// A class without a column has probability 0, unless it is the other of two and so has the rest.
fn checked(
    given: &[Option<Buffer<f64>>],
    any: &Buffer<f64>,
    names: &str,
) -> Result<Vec<Buffer<f64>>> {
    let absent = |p: &f64| if given.len() == 2 { 1.0 - p } else { p * 0.0 };
    let derived = || any.iter().map(absent).collect();
    let columns: Vec<Buffer<f64>> = given
        .iter()
        .map(|c| c.clone().unwrap_or_else(derived))
        .collect();
    for row in 0..any.len() {
        let values = columns.iter().map(|column| column[row]);
        let is_valid = (values.clone().sum::<f64>() - 1.0).abs() < 0.02
            && values
                .clone()
                .all(|probability| (0.0..=1.0).contains(&probability));
        ensure!(
            is_valid || values.clone().all(f64::is_nan),
            "the probabilities {:?} of {names} are not shares of 1",
            values.collect::<Vec<_>>()
        );
    }
    Ok(columns)
}

/// Certain of the first class on a score's side. A score of 0 is flat, and where no class is, it
/// gives them all one probability.
fn by_sign(classes: &[Class], score: &[f64]) -> Vec<Buffer<f64>> {
    let column = |class: usize| {
        let probability = |score: &f64| {
            let Some(side) = score.partial_cmp(&0.0) else {
                return f64::NAN;
            };
            match classes.iter().position(|class| class.side == side as i8) {
                Some(first) => f64::from(first == class),
                None => 1.0 / classes.len() as f64,
            }
        };
        score.iter().map(probability).collect()
    };
    (0..classes.len()).map(column).collect()
}

/// Probabilities of 1 and 0, for a program that only names the class.
fn certain(classes: &Arc<[Class]>, predicted: &[f64]) -> Vec<Buffer<f64>> {
    let column = |class: usize| {
        let probability = |&p: &f64| {
            if p.is_nan() {
                p
            } else {
                f64::from(p == class as f64)
            }
        };
        predicted.iter().map(probability).collect()
    };
    (0..classes.len()).map(column).collect()
}
