//! The `rule` node.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nodes::formulas::{self, Compiled, Formulas, NamedFormula};
use crate::nodes::params::Many;
use crate::nodes::{Context, Edge, Inputs, Invalid, Node, Port, Traits, Transform, Work};
use crate::table::{Buffer, Class, Column, Findings, Forecast, Frame, Panel, Role, Target};

pub(super) const CLASSES: [(&str, i8); 3] = [("short", -1), ("flat", 0), ("long", 1)];

/// Makes predictions from formulas, with nothing to fit. Give one of three forms: a `score`; `long`
/// and `short`, which hold a position for as long as they are true; or entries and exits, which
/// hold it from one to the other. In the last two, the `score` is 1 for long, -1 for short and 0
/// for flat. A row has no prediction if a formula that it needs is missing, as during warm-up.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    /// Bars or features; a list is joined on the first one's rows.
    input: Many<String>,
    /// Any formula as the score, such as `pct_change(close, 252)`.
    score: Option<String>,
    /// When to be long, such as `sma(close, 9) > sma(close, 20)`; never unless given.
    long: Option<String>,
    /// When to be short; never unless given. Where both hold, the rule is flat.
    short: Option<String>,
    /// When to go long, such as `rsi(close, 14) < 30`. It also ends a short.
    enter_long: Option<String>,
    /// When to end a long, such as `rsi(close, 14) > 70`. It overrides an entry on the same row.
    exit_long: Option<String>,
    /// When to go short. It also ends a long.
    enter_short: Option<String>,
    /// When to end a short.
    exit_short: Option<String>,
    /// Labels to score the rule against, on the same test rows as a model. It learns nothing from them.
    labels: Option<String>,
    #[serde(skip)]
    compiled: Compiled,
}

/// A parameter's name, and its formula if it is given.
type Parameter<'a> = (&'static str, &'a Option<String>);

impl Rule {
    /// The three ways to write a rule, of which it uses one.
    fn forms(&self) -> [Vec<Parameter<'_>>; 3] {
        [
            vec![("score", &self.score)],
            vec![("long", &self.long), ("short", &self.short)],
            vec![
                ("enter_long", &self.enter_long),
                ("exit_long", &self.exit_long),
                ("enter_short", &self.enter_short),
                ("exit_short", &self.exit_short),
            ],
        ]
    }

    /// Those of the form that it uses. One that is not given never holds.
    fn texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let forms = self.forms().into_iter();
        let used = forms.filter(|form| first_given(form).is_some()).flatten();
        used.map(|(name, text)| (name, text.as_deref().unwrap_or("0")))
    }

    fn formulas(&self) -> Result<&Formulas> {
        let named = |(name, text)| {
            let mut named = NamedFormula::new(name, text)?;
            // Input columns called `long` and `short` keep their meaning in all of them.
            named.is_readable = false;
            Ok(named)
        };
        self.compiled.get(|| self.texts().map(named).collect())
    }
}

fn first_given(form: &[Parameter]) -> Option<&'static str> {
    form.iter()
        .find(|(_, text)| text.is_some())
        .map(|given| given.0)
}

impl Node for Rule {
    fn ports(&self) -> Vec<Port> {
        let labels = Port::labels(self.labels.as_deref());
        [Port::features(&self.input)]
            .into_iter()
            .chain(labels)
            .collect()
    }

    fn output(&self) -> Edge {
        Edge::Predictions
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        let forms = self.forms();
        match Vec::from_iter(forms.iter().filter_map(|form| first_given(form)))[..] {
            [] => {
                let message =
                    "a rule needs `score`, `long`, `short`, `enter_long` or `enter_short`";
                let help = "add a formula such as `long: close > sma(close, 50)`";
                return Err(Invalid::new("long", message).help(help));
            }
            [one, other, ..] => {
                let help = "give either `score`, or `long` and `short`, or entries and exits";
                let message = format!("`{other}` cannot be combined with `{one}`");
                return Err(Invalid::new(other, message).help(help));
            }
            [_] => {}
        }
        for side in forms[2].chunks(2) {
            if let [(entry, None), (exit, Some(_))] = side {
                return Err(Invalid::new(exit, format!("`{exit}` needs `{entry}`")));
            }
        }
        (self.texts()).try_for_each(|(name, text)| formulas::parse(name, text).map(drop))
    }

    fn traits(&self) -> Traits {
        let across_symbols = self
            .texts()
            .any(|(_, text)| formulas::crosses_symbols(text));
        Traits {
            lookback: Traits::ALL_HISTORY,
            across_symbols,
            any_scope: true,
            only_scored: true,
            cheap: true,
            streams: true,
            // A position that was entered may be held for any time.
            shortens: first_given(&self.forms()[2]).is_none(),
            ..Traits::default()
        }
    }
}

impl Transform for Rule {
    fn history_needed(&self, input: &Panel, wanted: &[usize]) -> Result<Vec<usize>> {
        self.formulas()?.history_needed(&input.frames, wanted)
    }

    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let formulas = self.formulas()?;
        let (frames, findings) = (&inputs.input().frames, &mut context.findings);
        formulas.review(frames, findings)?;
        let suffixes = match inputs.optional("labels").and_then(|l| l.frames.first()) {
            Some(labels) => Target::all(labels).into_iter().map(|t| t.suffix).collect(),
            None => vec![String::new()],
        };
        let predict = |(frame, columns): (&Frame, Vec<Column>)| {
            let forecast = match &Vec::from_iter(columns.iter().map(|c| c.values.double()))[..] {
                &[score] => Forecast::of_values("", score.clone()),
                &[long, short] => of_sides(&sides(frame, long, short, findings)),
                signals => of_sides(&positions(frame, signals, findings)),
            };
            let for_target = |suffix: &String| {
                let (suffix, forecast) = (suffix.clone(), forecast.clone());
                Forecast { suffix, ..forecast }.into_columns()
            };
            frame.with_columns(suffixes.iter().flat_map(for_target).collect())
        };
        Ok(frames
            .iter()
            .zip(formulas.evaluate_all(frames)?)
            .map(predict)
            .collect())
    }
}

fn truth(value: f64) -> Option<bool> {
    (!value.is_nan()).then_some(value != 0.0)
}

/// 1, -1, 0 or missing.
fn sides(frame: &Frame, long: &[f64], short: &[f64], findings: &mut Findings) -> Vec<f64> {
    let side = |(&long, &short): (&f64, &f64)| match (truth(long), truth(short)) {
        (Some(long), Some(short)) => f64::from(long) - f64::from(short),
        _ => f64::NAN,
    };
    let sides: Vec<f64> = long.iter().zip(short).map(side).collect();
    findings.rows(
        frame,
        (0..frame.len()).filter(|&row| (sides[row] == 0.0) & (long[row] != 0.0)),
        "`long` and `short` both hold on {n} rows, which are flat",
    );
    sides
}

/// The side that is held after each row's entries and exits. It is kept through a gap, unless the
/// gap is a time outside the universe.
fn positions(frame: &Frame, signals: &[&Buffer<f64>], findings: &mut Findings) -> Vec<f64> {
    let (mut held, mut clashes) = (0, Vec::new());
    let mut next = |held: i8, row: usize| {
        let holds = |signal: usize| truth(signals[signal][row]);
        // An exit is read only where it matters, so one that counts from an entry delays nothing.
        let enters = |entry: usize| Some(holds(entry)? && !holds(entry + 1)?);
        match (enters(0)?, enters(2)?) {
            (true, false) => return Some(1),
            (false, true) => return Some(-1),
            (true, true) => clashes.push(row),
            (false, false) => {}
        }
        let ends = held != 0 && holds(if held > 0 { 1 } else { 3 })?;
        Some(if ends { 0 } else { held })
    };
    let side = |row: usize| {
        let side = next(held, row);
        held = side.unwrap_or(held * i8::from(frame.index.is_member(row)));
        side.map_or(f64::NAN, f64::from)
    };
    let sides = (0..frame.len()).map(side).collect();
    let warning =
        "`enter_long` and `enter_short` both hold on {n} rows, on which neither is entered";
    findings.rows(frame, clashes, warning);
    sides
}

fn of_sides(sides: &[f64]) -> Forecast {
    let known = |side: f64, value: f64| if side.is_nan() { side } else { value };
    let certainty = |(_, class): (&str, i8)| {
        let is_class = |&side: &f64| known(side, f64::from(side == f64::from(class)));
        sides.iter().map(is_class).collect()
    };
    Forecast {
        role: Role::Class(Class::list(&CLASSES)),
        // The classes stand in the order of their sides.
        prediction: sides.iter().map(|&side| known(side, side + 1.0)).collect(),
        probabilities: CLASSES.map(certainty).into(),
        ..Forecast::of_values("", sides.to_vec().into())
    }
}
