//! Soft and hard votes.

use anyhow::{Context as _, Result, bail, ensure};

use super::{Ensemble, Method};
use crate::nodes::nested::{forecasts_on, frame_of};
use crate::nodes::{Context, Inputs, Transform};
use crate::table::{Buffer, Class, Forecast, Panel, Role};

impl Transform for Ensemble {
    fn apply(&self, inputs: &Inputs, _: &mut Context) -> Result<Panel> {
        let members = inputs.list("input");
        members[0].map(|frame| {
            let all = Vec::from_iter(members.iter().map(|member| forecasts_on(member, frame)));
            // A rule has no baseline, and votes among the classes of the models.
            let has_learnt = |own: &&Vec<Forecast>| own.iter().any(|own| own.baseline.is_some());
            let model = all.iter().find(has_learnt).unwrap_or(&all[0]);
            let mut forecasts = Vec::new();
            for (name, own) in self.input.iter().zip(&all) {
                forecasts.push(like(model, own).with_context(|| {
                    format!(
                        "`{name}` predicts other classes or horizons than the other members; use \
                         `method: stack`, or a `rule` whose `score` combines theirs"
                    )
                })?);
            }
            let vote = |target: usize| {
                self.vote(&Vec::from_iter(
                    forecasts.iter().map(|member| &member[target]),
                ))
            };
            Ok(frame_of(
                (0..forecasts[0].len())
                    .map(vote)
                    .collect::<Result<Vec<_>>>()?,
                frame,
            ))
        })
    }
}

/// A member's forecasts in the classes and horizons of `model`, if they can be put so.
fn like(model: &[Forecast], own: &[Forecast]) -> Option<Vec<Forecast>> {
    let alike = |(a, b): (&Forecast, &Forecast)| a.suffix == b.suffix && a.role == b.role;
    match own {
        _ if own.len() == model.len() && own.iter().zip(model).all(alike) => Some(own.to_vec()),
        [rule] if rule.baseline.is_none() => model.iter().map(|m| by_side(m, rule)).collect(),
        _ => None,
    }
}

/// A rule's vote, shared among the classes of its side, or among all if none has that side.
fn by_side(model: &Forecast, rule: &Forecast) -> Option<Forecast> {
    let (Role::Class(classes), Role::Class(_)) = (&model.role, &rule.role) else {
        return None;
    };
    let share = |class: &Class| {
        let of_row = |row: usize| {
            let side = rule.side(row)?;
            Some(match classes.iter().filter(|c| c.side == side).count() {
                0 => 1.0 / classes.len() as f64,
                count => f64::from(class.side == side) / count as f64,
            })
        };
        let rows = 0..rule.score.len();
        rows.map(|row| of_row(row).unwrap_or(f64::NAN)).collect()
    };
    let shares = classes.iter().map(share).collect();
    let voted = Forecast::from_probabilities(&model.suffix, classes, shares, None);
    (!model.judges_calls()).then_some(voted)
}

impl Ensemble {
    fn vote(&self, members: &[&Forecast]) -> Result<Forecast> {
        let first = members[0];
        let baseline = members.iter().find_map(|member| member.baseline.clone());
        let Role::Class(classes) = &first.role else {
            ensure!(
                self.method == Method::Soft,
                "a hard vote needs classifiers; use `method: soft` for returns"
            );
            let score = self.mean(members, |_, member, row| member.prediction[row]);
            return Ok(Forecast {
                prediction: score.clone(),
                score,
                baseline,
                ..first.clone()
            });
        };
        let long = classes.iter().position(|class| class.side > 0);
        let long = match (&self.threshold, long) {
            (None, _) => 0,
            (Some(_), Some(long)) if classes.len() == 2 => long,
            _ => bail!(
                "`threshold` needs labels with two classes, but these have {}",
                classes.len()
            ),
        };
        let share = |class: usize| {
            self.mean(members, |position, member, row| {
                match (self.method, &self.threshold) {
                    _ if member.prediction[row].is_nan() => f64::NAN,
                    // A rule's probabilities are its vote, so one that is flat abstains.
                    _ if member.baseline.is_none() && baseline.is_some() => {
                        member.probabilities[class][row]
                    }
                    (Method::Hard, Some(cutoffs)) => f64::from(
                        (member.probabilities[long][row] >= cutoffs[position % cutoffs.len()])
                            == (class == long),
                    ),
                    (Method::Hard, None) => f64::from(member.prediction[row] == class as f64),
                    _ => member.probabilities[class][row],
                }
            })
        };
        Ok(Forecast::from_probabilities(
            &first.suffix,
            classes,
            (0..classes.len()).map(share).collect(),
            baseline.clone(),
        ))
    }

    /// For each row, the weighted mean of what `say` gives for each member.
    fn mean(
        &self,
        members: &[&Forecast],
        say: impl Fn(usize, &Forecast, usize) -> f64,
    ) -> Buffer<f64> {
        let weights = self
            .weights
            .clone()
            .unwrap_or_else(|| vec![1.0; members.len()]);
        let total: f64 = weights.iter().sum();
        let mean = |row| {
            let terms = members.iter().zip(&weights).enumerate();
            terms
                .map(|(position, (member, weight))| weight * say(position, member, row))
                .sum::<f64>()
                / total
        };
        (0..members[0].score.len()).map(mean).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::table::Frame;

    fn p_up(parameters: serde_json::Value) -> Vec<f64> {
        let rows = Frame::daily("A", &[("close", &[1.0; 3])]);
        let member = |up: [f64; 3]| {
            let probabilities = vec![up.iter().map(|up| 1.0 - up).collect(), up.to_vec().into()];
            frame_of(
                [Forecast::from_probabilities(
                    "",
                    &Class::list(&[("down", -1), ("up", 1)]),
                    probabilities,
                    None,
                )],
                &rows,
            )
        };
        let inputs =
            Inputs::new(member([0.875, 0.25, 0.5])).with("input", member([0.375, 0.625, f64::NAN]));
        let ensemble: Ensemble = serde_json::from_value(parameters).unwrap();
        let voted = ensemble.apply(&inputs, &mut Context::default()).unwrap();
        let up = voted.frames[0].values("p_up").unwrap();
        assert!(up[2].is_nan() && voted.frames[0].values("prediction").unwrap()[2].is_nan());
        up[..2].to_vec()
    }

    #[test]
    fn votes_match_sums_by_hand() {
        assert_eq!(p_up(json!({"input": ["a", "b"]})), [0.625, 0.4375]);
        assert_eq!(
            p_up(json!({"input": ["a", "b"], "weights": [3, 1]})),
            [0.75, 0.34375]
        );
        assert_eq!(
            p_up(json!({"input": ["a", "b"], "method": "hard"})),
            [0.5, 0.5]
        );
        assert_eq!(
            p_up(json!({"input": ["a", "b"], "method": "hard", "threshold": [0.2, 0.7]})),
            [0.5, 0.5]
        );
        assert_eq!(
            p_up(json!({"input": ["a", "b"], "method": "hard", "threshold": 0.7})),
            [0.5, 0.0]
        );
    }
}
