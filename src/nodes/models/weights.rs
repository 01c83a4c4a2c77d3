//! `sample_weight`: how much each training row counts.

use anyhow::{Result, bail};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::samples::Picked;
use crate::nodes::formulas::{self, Compiled, NamedFormula};
use crate::nodes::{Inputs, Invalid};
use crate::table::{Column, Frame, Length, Panel, Role, Target, Time};

const PARAMETER: &str = "sample_weight";
const BAR_COLUMNS: [&str; 5] = ["open", "high", "low", "close", "volume"];
const UNIQUENESS: &str = "uniqueness";

/// A weight's least share of the largest, so that no sum of weights is 0 in single precision.
const LEAST_SHARE: f64 = 1e-15;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum SampleWeight {
    /// `uniqueness`, or a formula.
    Text(String),
    Decay(Decay),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decay {
    /// The age, as a span or in bars, at which a row counts half as much as the newest.
    pub half_life: Length,
}

impl SampleWeight {
    fn formula(&self) -> Option<&str> {
        match self {
            Self::Text(text) if text.trim() != UNIQUENESS => Some(text),
            _ => None,
        }
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        match (self, self.formula()) {
            (_, Some(text)) => formulas::parse(PARAMETER, text).map(drop),
            (Self::Decay(decay), _) if decay.half_life.is_zero() => {
                Err(Invalid::new(PARAMETER, "`half_life` cannot be zero"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn crosses_symbols(&self) -> bool {
        self.formula().is_some_and(formulas::crosses_symbols)
    }

    /// Whether it names a column of bars.
    pub(super) fn reads_bars(&self) -> bool {
        let formula = self
            .formula()
            .and_then(|text| formulas::parse(PARAMETER, text).ok());
        formula.is_some_and(|formula| formula.columns().any(|name| BAR_COLUMNS.contains(&name)))
    }
}

/// One target's weights.
#[derive(Default)]
pub struct Weighting<'a> {
    rules: &'a [SampleWeight],
    /// For each frame and row, the product of the formulas; none without formulas.
    by_formula: Vec<Vec<f64>>,
}

impl<'a> Weighting<'a> {
    /// `target` counts among [`Target::all`].
    pub(super) fn new(rules: &'a [SampleWeight], training: &Inputs, target: usize) -> Result<Self> {
        let mut by_formula: Vec<Vec<f64>> = Vec::new();
        for text in rules.iter().filter_map(SampleWeight::formula) {
            let own = evaluate(text, training, target)?;
            by_formula.resize(own.len(), Vec::new());
            for (product, own) in by_formula.iter_mut().zip(own) {
                product.resize(own.len(), 1.0);
                product.iter_mut().zip(own).for_each(|(p, own)| *p *= own);
            }
        }
        Ok(Self { rules, by_formula })
    }

    /// What the formulas give a row: 1 without any, and NaN if one is missing.
    pub(super) fn of_row(&self, frame: usize, row: usize) -> f64 {
        self.by_formula.get(frame).map_or(1.0, |own| own[row])
    }

    /// The weights of the picked rows, with a mean of 1.
    pub(super) fn of(
        &self,
        picked: &Picked,
        features: &Panel,
        targets: &[Target],
    ) -> Option<Vec<f64>> {
        self.rules.first()?;
        let mut weights = Vec::from_iter(picked.iter().map(|(frame, row)| self.of_row(frame, row)));
        for rule in self.rules.iter().filter(|rule| rule.formula().is_none()) {
            let factors = match rule {
                SampleWeight::Decay(decay) => decay.factors(picked, features),
                SampleWeight::Text(_) => {
                    let frames = (&features.frames, targets, &picked.0).into_par_iter();
                    let each = frames.map(|(frame, target, rows)| {
                        uniqueness(&frame.index.known, &target.resolved, rows)
                    });
                    each.collect::<Vec<_>>().concat()
                }
            };
            weights
                .iter_mut()
                .zip(factors)
                .for_each(|(w, factor)| *w *= factor);
        }
        let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        weights
            .iter_mut()
            .for_each(|w| *w = (*w / largest).max(LEAST_SHARE));
        let mean = crate::numeric::stats::mean(&weights);
        weights.iter_mut().for_each(|weight| *weight /= mean);
        Some(weights)
    }
}

/// A formula's value on each frame's rows. It reads the features, then the label, then the bars.
fn evaluate(text: &str, training: &Inputs, target: usize) -> Result<Vec<Vec<f64>>> {
    let (compiled, names) = (Compiled::default(), formulas::parse(PARAMETER, text).ok());
    let formula = compiled.get(|| Ok(vec![NamedFormula::new(PARAMETER, text)?]))?;
    let is_read = |own: &Column| {
        names
            .iter()
            .any(|all| all.columns().any(|name| name == own.name))
    };
    let (features, labels) = (training.input(), training.port("labels"));
    let readable = |(frame, labels): (&Frame, &Frame)| {
        let target = Target::all(labels).swap_remove(target);
        let label = match &target.role {
            Role::Class(classes) => {
                let side = |&class: &f64| {
                    if class.is_nan() {
                        class
                    } else {
                        classes[class as usize].side.into()
                    }
                };
                target.label.iter().map(side).collect()
            }
            _ => target.label,
        };
        let bars = training
            .optional("prices")
            .and_then(|bars| bars.get(&frame.symbol));
        let mut own = frame.clone();
        let others = [
            Column::new("label", label),
            Column::new("forward_return", target.forward_return),
        ];
        for column in others.into_iter().chain(
            bars.into_iter()
                .flat_map(|bars| bars.on_rows(&frame.index).columns),
        ) {
            if own.get(&column.name).is_none() {
                own.columns.push(column);
            }
        }
        // All are kept if one is unknown, so that the error can list them.
        let is_known = |name: &str| own.columns.iter().any(|column| column.name == name);
        if names.iter().all(|all| all.columns().all(is_known)) {
            own.columns.retain(is_read);
        }
        own
    };
    let frames: Vec<Frame> = features
        .frames
        .par_iter()
        .zip(&labels.frames)
        .map(readable)
        .collect();
    let weights = |(frame, columns): (&Frame, Vec<Column>)| {
        let values = columns[0].values.to_vec();
        let is_wrong = |row: &usize| values[*row] < 0.0 && frame.index.is_member(*row);
        if let Some(row) = (0..values.len()).find(is_wrong) {
            bail!(
                "`{PARAMETER}: {text}` is {} for {} on {}, and a weight cannot be negative",
                values[row],
                frame.symbol,
                frame.index.format(row)
            );
        }
        Ok(values)
    };
    frames
        .iter()
        .zip(formula.evaluate_all(&frames)?)
        .map(weights)
        .collect()
}

/// For each of a symbol's `rows`, the mean over its label's bars of one over the number of labels
/// that span the bar (López de Prado's average uniqueness).
fn uniqueness(known: &[Time], resolved: &[f64], rows: &[usize]) -> Vec<f64> {
    // A label spans the bars after its own, up to the one that settles it.
    let span = |&row: &usize| {
        let end = known.partition_point(|&time| time as f64 <= resolved[row]);
        row + 1..end.max(row + 2)
    };
    let spans = Vec::from_iter(rows.iter().map(span));
    let mut changes = vec![0.0; known.len() + 2];
    for span in &spans {
        changes[span.start] += 1.0;
        changes[span.end] -= 1.0;
    }
    let (mut open, mut total) = (0.0_f64, 0.0);
    let before = Vec::from_iter(changes.iter().map(|change| {
        open += change;
        let next = total + 1.0 / open.max(1.0);
        std::mem::replace(&mut total, next)
    }));
    let mean =
        |span: std::ops::Range<usize>| (before[span.end] - before[span.start]) / span.len() as f64;
    spans.into_iter().map(mean).collect()
}

impl Decay {
    /// A half to the power of each picked row's age in half-lives. Bars are those of all symbols.
    fn factors(self, picked: &Picked, features: &Panel) -> Vec<f64> {
        let times = picked
            .iter()
            .map(|(frame, row)| features.frames[frame].index.time[row]);
        let (moments, half_life) = match self.half_life {
            Length::Span(span) => {
                let times = Vec::from_iter(times);
                let newest = times.iter().copied().max().unwrap_or(0);
                (times, newest - span.shift(newest, -1))
            }
            Length::Bars(bars) => {
                let all = features.timeline();
                let bar = |time: Time| all.partition_point(|&other| other < time) as Time;
                (times.map(bar).collect(), bars as Time)
            }
        };
        let newest = moments.iter().copied().max().unwrap_or(0);
        let factor = |moment: Time| libm::exp2((moment - newest) as f64 / half_life as f64);
        moments.into_iter().map(factor).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Labels over the returns 1 to 3, 3 to 4 and 5 to 6, of which only the third is shared.
    #[test]
    fn uniqueness_agrees_with_a_sum_by_hand() {
        let known = [0, 1, 2, 3, 4, 5, 6];
        let resolved = [3.0, f64::NAN, 4.0, f64::NAN, 6.0];
        let ours = uniqueness(&known, &resolved, &[0, 2, 4]);
        for (ours, expected) in ours.iter().zip([5.0 / 6.0, 3.0 / 4.0, 1.0]) {
            assert!((ours - expected).abs() < 1e-12, "{ours}");
        }
    }
}
