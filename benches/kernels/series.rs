//! Kernels that fit nothing, called through their nodes.

use anyhow::{Context as _, Result, bail};
use quantdag::nodes::results::Backtest;
use quantdag::nodes::{Context, Inputs, Work, kinds};
use quantdag::table::time::DAY;
use quantdag::table::{Buffer, Column, Forecast, Frame, Index, Panel, Role, Time};

use crate::job::{Job, columns};

const BARS: [&str; 5] = ["open", "high", "low", "close", "volume"];

pub fn dwt(job: &Job) -> Result<()> {
    let names = (0..).map(|position| format!("x{position}"));
    transform(job, frame(names, read_columns(job)?))
}

pub fn indicators(job: &Job) -> Result<()> {
    transform(job, frame(BARS.map(String::from), read_columns(job)?))
}

/// Every five columns are one symbol's bars, missing where it has none. Answers with the last day.
pub fn market(job: &Job) -> Result<()> {
    let columns = read_columns(job)?;
    let listed = |bars: &[Vec<f64>]| {
        let frame = frame(BARS.map(String::from), bars.to_vec());
        let complete = frame.complete();
        frame.take(&Vec::from_iter(
            (0..frame.len()).filter(|&row| complete[row]),
        ))
    };
    let output = apply(
        job,
        "indicators",
        columns.chunks(BARS.len()).map(listed).collect(),
    )?;
    let last_day = |frame: &Frame| {
        let days_before = (job.train as Time - 1) * DAY;
        frame.slice(frame.index.known_by(days_before)..frame.len())
    };
    let last_day = Vec::from_iter(output.frames.iter().map(last_day));
    let columns = last_day.iter().flat_map(Frame::shown);
    job.answer(columns.flat_map(|column| column.values.iter().copied()))
}

/// The columns are bars, then one of scores for each backtest. Answers with their Sharpe ratios.
pub fn backtest(job: &Job) -> Result<()> {
    let backtest: Backtest = serde_json::from_value(parameters(job))?;
    let mut columns = read_columns(job)?;
    let scores = columns.split_off(BARS.len());
    let bars = frame(BARS.map(String::from), columns);
    let inputs = |score: Vec<f64>| {
        let score = Buffer::from(score);
        let forecast = Forecast {
            suffix: String::new(),
            role: Role::Value,
            prediction: score.clone(),
            probabilities: Vec::new(),
            score,
            baseline: None,
        };
        Inputs::new(bars.with_columns(forecast.into_columns())).with("prices", bars.clone())
    };
    let every: Vec<Inputs> = scores.into_iter().map(inputs).collect();
    let sharpe = |inputs| Ok(backtest.metrics(inputs)?["sharpe"]);
    job.answer(job.time(|| every.iter().map(sharpe).collect::<Result<Vec<f64>>>())?)
}

/// Answers with every value of the node's output.
fn transform(job: &Job, input: Frame) -> Result<()> {
    let output = apply(job, &job.kernel, input.into())?;
    let columns = output.frames[0].shown();
    job.answer(columns.flat_map(|column| column.values.iter().copied()))
}

/// Times a node of this kind.
fn apply(job: &Job, name: &str, input: Panel) -> Result<Panel> {
    let kind = kinds().find(|kind| kind.name == name);
    let (node, _) = (kind.context("no node has this kind")?.parse)(parameters(job))?;
    let Work::Transform(transform) = node.work() else {
        bail!("`{name}` is not a transform");
    };
    let inputs = Inputs::new(input);
    let run = || transform.apply(&inputs, &mut Context::default());
    // As the peers do. A market's first run mostly waits for the system to hand out memory.
    run()?;
    job.time(run)
}

fn parameters(job: &Job) -> serde_json::Value {
    let mut parameters = job.settings.clone();
    parameters["input"] = "input".into();
    parameters
}

fn read_columns(job: &Job) -> Result<Vec<Vec<f64>>> {
    Ok(columns(job.split(0)?.0.view()))
}

fn frame(names: impl IntoIterator<Item = String>, columns: Vec<Vec<f64>>) -> Frame {
    let index = Index::days(columns[0].len());
    let named = names.into_iter().zip(columns);
    let columns = named.map(|(name, values)| Column::new(name, values));
    Frame::new("A", index, columns.collect())
}
