//! Puts four versions of a few symbols' bars through the nodes: as they are, with the symbols split
//! in opposite ways and back, and with their prices alone split. It follows each column that differs
//! to where it was made.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use indexmap::IndexSet;

use super::is_start;
use super::sample::{SPLIT, differs, is_volume_oscillator, made_up_predictions, split, stretch};
use crate::cancel::Cancel;
use crate::engine::evaluate::{PortInput, wire};
use crate::engine::splits::unify;
use crate::nodes::{Edge, Inputs, Reads, Work};
use crate::spec::{Step, StepKey};
use crate::table::{Frame, Panel, clock};
use crate::tasks::{Context, Output};

/// Without a split, split one way, split the other way, and with only the prices split.
type Versions = [Panel; 4];
/// A column that depends on levels, and the columns that brought them in, as `node.column`.
type Levels = Vec<(String, Vec<String>)>;

pub struct Probe {
    cancel: Cancel,
    /// The starts whose only symbol serves all.
    single: HashSet<StepKey>,
    /// Absent for a step that cannot work on so little.
    outputs: HashMap<StepKey, Option<Rc<Versions>>>,
    levels: HashMap<StepKey, Levels>,
}

impl Probe {
    pub fn new(cancel: Cancel) -> Self {
        Self {
            cancel,
            single: HashSet::new(),
            outputs: HashMap::new(),
            levels: HashMap::new(),
        }
    }

    pub fn start(&mut self, step: &Step, rows: &Panel, symbols: &[Arc<str>], is_single: bool) {
        let version = |(way, splits_volume): (i32, bool)| {
            let frame = |frame: &Frame| {
                let place = symbols.iter().position(|symbol| **symbol == frame.symbol);
                let way = if place.unwrap_or(0) % 2 == 0 {
                    way
                } else {
                    -way
                };
                match step.output == Edge::Bars && !is_single {
                    true => split(&stretch(frame), SPLIT.powi(way), splits_volume),
                    false => stretch(frame),
                }
            };
            rows.frames.iter().map(frame).collect()
        };
        let versions = Rc::new([(0, true), (1, true), (-1, true), (1, false)].map(version));
        self.outputs.insert(step.key, Some(versions));
        self.single.extend(is_single.then_some(step.key));
    }

    /// The columns that bring levels into a step's output.
    pub fn columns(&mut self, step: &Arc<Step>) -> Vec<String> {
        origins(&self.levels(step))
    }

    fn levels(&mut self, step: &Arc<Step>) -> Levels {
        if !self.levels.contains_key(&step.key) {
            let levels = self.trace(step);
            self.levels.insert(step.key, levels);
        }
        self.levels[&step.key].clone()
    }

    fn trace(&mut self, step: &Arc<Step>) -> Levels {
        let mut given = Levels::new();
        if !is_start(step) {
            let ports = step
                .inputs
                .iter()
                .filter(|input| input.reads != Reads::Labels);
            // A portfolio takes only returns from its bars.
            let sizes = step.inputs[0].reads == Reads::Predictions;
            let inputs = ports.flat_map(|port| &port.steps);
            for input in inputs.filter(|input| !sizes || input.output != Edge::Bars) {
                for (column, origins) in self.levels(input) {
                    // A join may qualify the name.
                    given.push((format!("{}.{column}", input.name()), origins.clone()));
                    given.push((column, origins));
                }
            }
            if given.is_empty() {
                return given;
            }
        }
        // What cannot be tried is taken to pass on all that it is given.
        let Some(outputs) = self.output(step) else {
            return given;
        };
        let mut moved = moved(&outputs);
        if step.output == Edge::Predictions {
            moved.retain(|column| column.starts_with("score"));
        }
        let traced = |column: String| {
            let origins = match given.iter().find(|(name, _)| *name == column) {
                Some((_, origins)) => origins.clone(),
                None if matches!(step.work(), Work::Fitted(_)) => origins(&given),
                None => (self.decisive(step, &outputs[0], &column, &given))
                    .unwrap_or_else(|| vec![format!("{}.{column}", step.name())]),
            };
            (column, origins)
        };
        moved.into_iter().map(traced).collect()
    }

    /// The input of a rule without whose splits its score is as before, if there is one.
    fn decisive(
        &mut self,
        step: &Arc<Step>,
        before: &Panel,
        score: &str,
        given: &Levels,
    ) -> Option<Vec<String>> {
        if step.output != Edge::Predictions || step.needs_audit() {
            return None;
        }
        let [plain, split @ .., _] = self.port(&PortInput::all_of(step)[0]).ok()?;
        let decides = |(column, _): &&(String, Vec<String>)| {
            split.iter().all(|input| {
                let input = restored(input, &plain, |name| name == column);
                (self.run(step, &Inputs::new(input), None))
                    .is_ok_and(|(after, _)| !differs(before, &after, score))
            })
        };
        given.iter().find(decides).map(|level| level.1.clone())
    }

    fn output(&mut self, step: &Arc<Step>) -> Option<Rc<Versions>> {
        if !self.outputs.contains_key(&step.key) {
            let versions = self.compute(step).ok().map(Rc::new);
            self.outputs.insert(step.key, versions);
        }
        self.outputs[&step.key].clone()
    }

    fn port(&mut self, port: &PortInput) -> Result<Versions> {
        let output = |step| self.output(step).context("an input failed");
        let outputs = port.steps.iter().map(output).collect::<Result<Vec<_>>>()?;
        let [plain, up, down, prices] = [0, 1, 2, 3].map(|version| {
            let panels = Vec::from_iter(outputs.iter().map(|versions| &versions[version]));
            match port.reads {
                Reads::Labels => outputs[0][0].map(|labels| Ok(for_training(labels))),
                _ => port.joined(&panels, |step| self.single.contains(&step.spine().key)),
            }
        });
        Ok([plain?, up?, down?, prices?])
    }

    fn compute(&mut self, step: &Arc<Step>) -> Result<Versions> {
        // A model's own features are tried apart, so what reads it need not fit it.
        if step.is_learner() && !matches!(step.work(), Work::Transform(_)) {
            let Some(labels) = step.labels() else {
                return self.port(&PortInput::all_of(step)[0]);
            };
            let labels = self.output(labels).context("an input failed")?;
            let predictions = labels[0].map(|own| Ok(made_up_predictions(own)))?;
            return Ok(std::array::from_fn(|_| predictions.clone()));
        }
        let ports = PortInput::all_of(step);
        let given = ports.iter().map(|port| self.port(port));
        let (given, wire) = (given.collect::<Result<Vec<_>>>()?, wire(&ports, false));
        let together = step.traits.across_symbols || step.folded && step.is_pooled();
        let symbols = given[0][0].frames.iter().map(|frame| Some(&frame.symbol));
        let groups = if together {
            vec![None]
        } else {
            symbols.collect()
        };
        let mut state = None;
        let mut version = |version: usize| {
            let mut outputs = Vec::new();
            for symbol in &groups {
                let own = |versions: &Versions| {
                    let panel = &versions[version];
                    let frame = symbol.and_then(|symbol| panel.get(symbol)).cloned();
                    Arc::new(Output::Panel(frame.map_or(panel.clone(), Panel::from)))
                };
                let inputs = wire(&Vec::from_iter(given.iter().map(own)));
                // One symbol's own fit follows its split. A pooled one must serve every level.
                let output;
                (output, state) = self.run(step, &inputs, state.take().filter(|_| together))?;
                outputs.push(output);
            }
            anyhow::Ok(unify(outputs.iter()))
        };
        let plain = version(0)?;
        if given.iter().all(|[plain, up, ..]| plain == up) {
            return Ok(std::array::from_fn(|_| plain.clone()));
        }
        let mut versions = [plain, version(1)?, version(2)?, version(3)?];
        // Without this, a later node could magnify rounding.
        let mut moved = moved(&versions);
        if step.output == Edge::Features
            && !step.folded
            && !step.traits.across_symbols
            && step.upstream().all(|input| is_start(input))
        {
            moved.retain(|name| !is_volume_oscillator(&versions[0], &versions[3], name));
        }
        for version in [1, 2, 3] {
            let is_still = |name: &String| !moved.contains(name);
            versions[version] = restored(&versions[version], &versions[0], is_still);
        }
        Ok(versions)
    }

    /// A node's output, and its state if it has one. It is fitted unless that is given.
    fn run(
        &self,
        step: &Step,
        inputs: &Inputs,
        state: Option<Vec<u8>>,
    ) -> Result<(Panel, Option<Vec<u8>>)> {
        let context = &mut Context {
            cancel: self.cancel.clone(),
            ..Context::default()
        };
        match (step.declared.node.candidates(), step.work()) {
            (Some(transform), _) | (_, Work::Transform(transform)) => {
                Ok((transform.apply(inputs, context)?, None))
            }
            (_, Work::Fitted(fitted)) => {
                let state = state.map_or_else(|| fitted.fit_bytes(inputs, context), Ok)?;
                Ok((fitted.apply_bytes(&state, inputs, context)?, Some(state)))
            }
            _ => bail!("only the engine can run it"),
        }
    }
}

fn origins(levels: &Levels) -> Vec<String> {
    let all = levels.iter().flat_map(|(_, origins)| origins).cloned();
    Vec::from_iter(all.collect::<IndexSet<_>>())
}

fn moved([plain, split @ .., _]: &Versions) -> Vec<String> {
    let moves = |name: &&str| split.iter().any(|other| differs(plain, other, name));
    let names = plain.names().into_iter().filter(moves);
    names.map(String::from).collect()
}

/// `panel` with the `picked` columns taken from `plain`.
fn restored(panel: &Panel, plain: &Panel, picked: impl Fn(&String) -> bool) -> Panel {
    let mut panel = panel.clone();
    for (frame, plain) in panel.frames.iter_mut().zip(&plain.frames) {
        for column in frame.columns.iter_mut().filter(|c| picked(&c.name)) {
            *column = plain.get(&column.name).unwrap_or(column).clone();
        }
    }
    panel
}

/// A program is given labels on the first two thirds, so that it has rows to predict.
fn for_training(labels: &Frame) -> Frame {
    let limit = labels.index.known.get(labels.len() * 2 / 3);
    clock::purge(labels, limit.copied().unwrap_or_default())
}
