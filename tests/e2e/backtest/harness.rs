//! Builds small inputs, and calls an evaluator as the engine would.

use quantdag::nodes::{Context, Inputs, Work, kinds};
use quantdag::table::{Cell, Class, Evidence, Findings, Forecast, Frame, Panel, ResultTable, Role};
use serde_json::Value;

pub const NAN: f64 = f64::NAN;

pub struct Evaluated {
    pub panel: Panel,
    pub findings: Findings,
}

/// Bars on consecutive days that open at their close.
pub fn closes(symbol: &str, close: &[f64]) -> Frame {
    Frame::daily(symbol, &[("open", close), ("close", close)])
}

pub fn candles(symbol: &str, bars: &[[f64; 4]]) -> Frame {
    let [o, h, l, c] = [0, 1, 2, 3].map(|n| bars.iter().map(|bar| bar[n]).collect::<Vec<_>>());
    Frame::daily(
        symbol,
        &[("open", &o), ("high", &h), ("low", &l), ("close", &c)],
    )
}

/// A regressor's predictions on the rows of `bars`.
pub fn scores(bars: &Frame, score: &[f64]) -> Frame {
    let forecast = Forecast {
        suffix: String::new(),
        role: Role::Value,
        prediction: score.to_vec().into(),
        probabilities: Vec::new(),
        score: score.to_vec().into(),
        baseline: None,
    };
    bars.with_columns(forecast.into_columns())
}

/// A classifier's probabilities of long, short and flat.
pub fn classes(bars: &Frame, rows: &[[f64; 3]]) -> Frame {
    let classes = Class::list(&[("long", 1), ("short", -1), ("flat", 0)]);
    let column = |class: usize| rows.iter().map(|row| row[class]).collect();
    let forecast = Forecast::from_probabilities("", &classes, (0..3).map(column).collect(), None);
    bars.with_columns(forecast.into_columns())
}

/// A rule's predictions: 1, -1 or 0.
pub fn sides(bars: &Frame, sides: &[i8]) -> Frame {
    let certain = |side: &i8| [1, -1, 0].map(|class| f64::from(class == *side));
    classes(bars, &sides.iter().map(certain).collect::<Vec<_>>())
}

/// One symbol's bars and predictions, from its closes and scores.
pub fn symbol(name: &str, close: &[f64], score: &[f64]) -> (Frame, Frame) {
    let bars = closes(name, close);
    (bars.clone(), scores(&bars, score))
}

/// Only these rows of a symbol.
pub fn only((bars, predictions): (Frame, Frame), rows: &[usize]) -> (Frame, Frame) {
    (bars.take(rows), predictions.take(rows))
}

/// Symbols A, B, … at constant prices, from one row of scores for each bar.
pub fn ranked<const N: usize>(rows: &[[f64; N]]) -> Inputs {
    inputs(["A", "B", "C", "D"].iter().zip(0..N).map(|(name, n)| {
        let score: Vec<f64> = rows.iter().map(|row| row[n]).collect();
        symbol(name, &vec![10.0; rows.len()], &score)
    }))
}

/// From each symbol's bars and predictions.
pub fn inputs(symbols: impl IntoIterator<Item = (Frame, Frame)>) -> Inputs {
    let (bars, predictions): (Vec<_>, Vec<_>) = symbols.into_iter().unzip();
    Inputs::new(Panel::from_iter(predictions)).with("prices", Panel::from_iter(bars))
}

/// One symbol, from its bars and scores.
pub fn scored(bars: Frame, score: &[f64]) -> Inputs {
    inputs([(bars.clone(), scores(&bars, score))])
}

pub fn parameters(yaml: &str) -> Value {
    serde_yaml::from_str(&format!("{{input: model, {yaml}}}")).unwrap()
}

pub fn evaluate(kind: &str, yaml: &str, inputs: &Inputs) -> anyhow::Result<Evaluated> {
    let kind = kinds().find(|known| known.name == kind).unwrap();
    let (node, _) = (kind.parse)(parameters(yaml))?;
    node.check()
        .map_err(|invalid| anyhow::anyhow!(invalid.message))?;
    let Work::Evaluator(evaluator) = node.work() else {
        panic!("not an evaluator");
    };
    let mut context = Context::default();
    let panel = evaluator.evaluate(inputs, &mut context)?;
    evaluator.conclude(&panel, &mut context)?;
    let findings = context.findings;
    Ok(Evaluated { panel, findings })
}

#[track_caller]
pub fn backtest(yaml: &str, inputs: &Inputs) -> Evaluated {
    evaluate("backtest", yaml, inputs).unwrap()
}

#[track_caller]
pub fn refusal(yaml: &str, inputs: &Inputs) -> String {
    format!("{:#}", evaluate("backtest", yaml, inputs).err().unwrap())
}

impl Evaluated {
    pub fn metric(&self, name: &str) -> f64 {
        self.findings.scores.overall[name]
    }

    pub fn column(&self, symbol: &str, name: &str) -> &[f64] {
        let frame = self.panel.get(symbol).unwrap();
        &frame.get(name).or(frame.internal(name)).unwrap().values
    }

    /// The overall curve.
    pub fn equity(&self) -> &[f64] {
        &self.findings.details.curve.as_ref().unwrap().equity
    }

    pub fn evidence(&self) -> &Evidence {
        &self.findings.details.curve.as_ref().unwrap().evidence
    }

    /// Each symbol's last decision.
    pub fn last_weights(&self) -> Vec<f64> {
        let last = |frame: &Frame| *frame.values("position").unwrap().last().unwrap();
        self.panel.frames.iter().map(last).collect()
    }

    pub fn table(&self, name: &str) -> &ResultTable {
        let tables = &self.findings.details.tables;
        tables.iter().find(|table| table.name == name).unwrap()
    }

    fn cells(&self, table: &str, column: &str) -> impl Iterator<Item = &Cell> {
        let table = self.table(table);
        let column = table.columns.iter().position(|c| c == column).unwrap();
        table.rows.iter().map(move |row| &row[column])
    }

    pub fn numbers(&self, table: &str, column: &str) -> Vec<f64> {
        let number = |cell: &Cell| match cell {
            Cell::Number(number) => *number,
            other => panic!("{other:?} is not a number"),
        };
        self.cells(table, column).map(number).collect()
    }

    pub fn texts(&self, table: &str, column: &str) -> Vec<String> {
        let texts = self.cells(table, column).map(|cell| match cell {
            Cell::Text(text) => text.clone(),
            Cell::Time {
                time,
                clock,
                offset,
            } => clock.format(*time, *offset),
            other => panic!("{other:?} is not text"),
        });
        texts.collect()
    }

    pub fn warns(&self, words: &str) -> bool {
        self.findings.notes.iter().any(|n| n.text.contains(words))
    }
}

#[track_caller]
pub fn assert_near(actual: &[f64], expected: &[f64]) {
    let near = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-9 || (a.is_nan() && b.is_nan());
    let same = actual.len() == expected.len() && actual.iter().zip(expected).all(near);
    assert!(same, "{actual:?} is not {expected:?}");
}
