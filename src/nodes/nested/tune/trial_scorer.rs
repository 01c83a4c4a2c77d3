//! Scores a trial. All trials are scored on the same rows, labels and prices.

use std::sync::Arc;

use serde_json::json;

use crate::nodes::inner::{Borrowed, InnerEvaluator, InnerSplit, Job, Request};
use crate::nodes::nested::frame_of;
use crate::nodes::results::Backtest;
use crate::nodes::{Inputs, models};
use crate::table::{Buffer, Forecast, Frame, Metrics, Role, Target};
use crate::tasks::{Handle, Output, TaskResult};

pub struct TrialScorer<'a> {
    inner: &'a dyn InnerEvaluator,
    split: InnerSplit,
    labels: Handle,
    backtest: Option<Borrowed>,
}

impl<'a> TrialScorer<'a> {
    pub async fn new(
        inner: &'a dyn InnerEvaluator,
        split: InnerSplit,
        trades: bool,
    ) -> TaskResult<Self> {
        let labels = inner.validation_labels(split).await?;
        let backtest = if trades {
            Some(inner.borrow(split).await?)
        } else {
            None
        };
        Ok(Self {
            inner,
            split,
            labels,
            backtest,
        })
    }

    pub async fn score(&self, request: Request) -> TaskResult<Metrics> {
        let parameters = self
            .backtest
            .as_ref()
            .map(|_| self.inner.settings(&request));
        let parameters = parameters.transpose()?;
        let predictions = self.inner.validate(request, self.split).await?;
        let borrowed = self.backtest.iter().flat_map(|backtest| &backtest.inputs);
        let ports: Vec<_> = borrowed
            .clone()
            .map(|(port, handle)| (*port, handle.is_some()))
            .collect();
        let others = self
            .backtest
            .as_ref()
            .map(|backtest| backtest.from_other_sources.clone())
            .unwrap_or_default();
        let pooled = self.inner.pooled();
        let job = Job {
            settings: json!(["score trial", pooled, parameters, ports, others]),
            inputs: [self.labels.clone(), predictions]
                .into_iter()
                .chain(borrowed.filter_map(|(_, handle)| handle.clone()))
                .collect(),
            is_fit: false,
            run: Arc::new(move |inputs, context| {
                let (labels, predictions) = (inputs[0].panel(), inputs[1].panel());
                let traded = predictions.on_rows_of(labels);
                let metrics = &mut context.findings.scores.overall;
                if labels.frames.iter().any(|own| !Target::all(own).is_empty()) {
                    let answer = |own: &Frame| {
                        Ok(frame_of(
                            Forecast::all(own).into_iter().map(or_baseline),
                            own,
                        ))
                    };
                    *metrics = models::metrics(&traded.map(answer)?, labels, pooled);
                }
                if let Some(parameters) = &parameters {
                    let mut given = inputs[2..].iter();
                    let add = |inputs: Inputs, &(port, is_given): &(&'static str, bool)| {
                        let panel = is_given
                            .then(|| given.next())
                            .flatten()
                            .map_or(&traded, |panel| panel.panel());
                        inputs.with(port, panel.clone())
                    };
                    let backtest: Backtest = serde_json::from_value(parameters.clone())?;
                    let sourced = others
                        .iter()
                        .copied()
                        .fold(Inputs::default(), Inputs::with_other_source);
                    metrics.extend(backtest.metrics(&ports.iter().fold(sourced, add))?);
                }
                Ok(Output::Bytes(Buffer::default()))
            }),
        };
        Ok(self
            .inner
            .compute(job)
            .await?
            .entry()
            .scores
            .overall
            .clone())
    }
}

/// Answers each unpredicted row as a model that knows nothing would.
fn or_baseline(mut forecast: Forecast) -> Forecast {
    let known = forecast
        .baseline
        .iter()
        .flat_map(|baseline| baseline.iter())
        .find(|value| !value.is_nan());
    let baseline = known.copied().unwrap_or(0.0);
    let fill = |values: &Buffer<f64>, with: f64| {
        values
            .iter()
            .map(|&value| if value.is_nan() { with } else { value })
            .collect()
    };
    let even = 1.0 / forecast.probabilities.len() as f64;
    forecast.prediction = fill(&forecast.prediction, baseline);
    forecast.score = fill(
        &forecast.score,
        if forecast.role == Role::Value {
            baseline
        } else {
            0.0
        },
    );
    forecast.probabilities = forecast
        .probabilities
        .iter()
        .map(|values| fill(values, even))
        .collect();
    forecast
}
