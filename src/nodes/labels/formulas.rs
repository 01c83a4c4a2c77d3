//! The parameters of `label` that take formulas: `events`, and the barriers.

use anyhow::Result;

use super::label::Label;
use crate::nodes::Invalid;
use crate::nodes::formulas::{self, Distance, NamedFormula};
use crate::table::{Buffer, Findings, Frame, Panel};

/// Their values on one symbol's bars. What is not given is empty.
#[derive(Default)]
pub(super) struct Computed {
    events: Buffer<f64>,
    pub take_profit: Vec<f64>,
    pub stop_loss: Vec<f64>,
}

impl Computed {
    pub fn is_event(&self, row: usize) -> bool {
        self.events.get(row).is_none_or(|own| own.abs() > 0.0)
    }
}

impl Label {
    fn barriers(&self) -> [(&'static str, Option<&Distance>); 2] {
        [
            ("take_profit", self.take_profit.as_ref()),
            ("stop_loss", self.stop_loss.as_ref()),
        ]
    }

    pub(super) fn has_formula(&self) -> bool {
        let mut barriers = self.barriers().into_iter().filter_map(|(_, own)| own);
        self.events.is_some() || barriers.any(|own| own.formula().is_some())
    }

    pub(super) fn check_formulas(&self) -> Result<(), Invalid> {
        for (name, distance) in self.barriers() {
            distance.map_or(Ok(()), |own| own.check(name))?;
        }
        if self.input.len() > 1 && !self.has_formula() {
            let invalid = Invalid::new("input", "no formula reads the inputs after the first");
            return Err(invalid.help("they serve `events`, `take_profit` and `stop_loss`"));
        }
        let events = self.events.as_ref();
        events.map_or(Ok(()), |text| formulas::parse("events", text).map(drop))
    }

    /// `joined` has the symbols and rows of the bars.
    pub(super) fn compute(&self, joined: &Panel, findings: &mut Findings) -> Result<Vec<Computed>> {
        let mut events = vec![Buffer::default(); joined.frames.len()];
        if let Some(text) = &self.events {
            let formula = (self.compiled).get(|| Ok(vec![NamedFormula::new("events", text)?]))?;
            for frame in &joined.frames {
                formula.require_bar_columns(frame, findings)?;
            }
            let columns = formula.evaluate_all(&joined.frames)?;
            events = Vec::from_iter(columns.iter().map(|own| own[0].values.double().clone()));
        }
        let compute = |(frame, events): (&Frame, _)| {
            let values = |(name, own): (_, Option<&Distance>)| {
                own.map_or(Ok(Vec::new()), |own| {
                    own.values(name, &frame.loaded(), findings)
                })
            };
            let [take_profit, stop_loss] = self.barriers().map(values);
            Ok(Computed {
                events,
                take_profit: take_profit?,
                stop_loss: stop_loss?,
            })
        };
        joined.frames.iter().zip(events).map(compute).collect()
    }
}
