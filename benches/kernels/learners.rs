//! Kernels that fit on the training rows and answer for the held-out rows.

use anyhow::{Context, Result};
use ndarray::Array2;
use quantdag::learn::latent::{Components, Covariance, Mixture, ModelSelection};
use quantdag::learn::net::Autoencoder;
use quantdag::learn::{Dataset, Learner, Problem, Samples, Task};
use quantdag::nodes::models::samples::Picked;
use quantdag::table::{Column, Frame, Index};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::job::{Job, columns};

/// Answers with the probability of the second of two classes.
pub fn classify<L: Learner + DeserializeOwned>(job: &Job) -> Result<()> {
    job.answer(predictions::<L>(job, Task::Classes(2))?.column(1).to_vec())
}

pub fn regress<L: Learner + DeserializeOwned>(job: &Job) -> Result<()> {
    job.answer(predictions::<L>(job, Task::Regression)?)
}

fn predictions<L: Learner + DeserializeOwned>(job: &Job, task: Task) -> Result<Array2<f64>> {
    let learner: L = job.settings()?;
    let window = learner.needs().window;
    let lookback = window.map_or(0, |window| window - 1);
    let samples = |x: Array2<f64>| Samples {
        source: None,
        ends: window.map(|_| (lookback..x.nrows()).collect()),
        x,
    };
    let (train, test) = job.split(lookback)?;
    let problem = Problem {
        task,
        train: Dataset {
            samples: samples(train),
            y: job.training_labels()?.split_off(lookback),
            weights: None,
        },
        holdout: None,
        seed: job.seed,
        cancel: Default::default(),
    };
    let test = samples(test);
    job.time(|| Ok(learner.predict(&learner.fit(&problem, &mut Vec::new())?, &test)))
}

/// Answers with the codes, row after row.
pub fn autoencoder(job: &Job) -> Result<()> {
    let autoencoder: Autoencoder = job.settings()?;
    let (train, test) = job.split(0)?;
    job.answer(job.time(|| {
        let encoder = autoencoder.fit(
            train.view(),
            None,
            job.seed,
            &Default::default(),
            &mut Vec::new(),
        )?;
        Ok(encoder.encode(test.view()))
    })?)
}

/// Answers with the likeliest cluster of the mixture with the lowest BIC.
pub fn gmm(job: &Job) -> Result<()> {
    #[derive(Deserialize)]
    struct Settings {
        clusters: [usize; 2],
    }
    let [fewest, most] = job.settings::<Settings>()?.clusters;
    let selection = ModelSelection {
        clusters: fewest..=most,
        covariance: Covariance::Full,
        restarts: 1,
        seed: job.seed,
    };
    let (train, test) = job.split(0)?;
    let clusters = job.time(|| {
        let candidates = selection.run(&train)?;
        let best = candidates.iter().min_by(|a, b| a.bic.total_cmp(&b.bic));
        let mixture = &best.context("no mixture was fitted")?.mixture;
        Ok(Mixture::likeliest(&mixture.probabilities(&test)))
    })?;
    job.answer(clusters.into_iter().map(|cluster| cluster as f64))
}

/// Answers with the components, row after row.
pub fn pca(job: &Job) -> Result<()> {
    #[derive(Deserialize)]
    struct Settings {
        variance: f64,
    }
    let Settings { variance } = job.settings()?;
    let (train, test) = job
        .split(0)
        .map(|(a, b)| (columns(a.view()), columns(b.view())))?;
    let test: Vec<&[f64]> = test.iter().map(Vec::as_slice).collect();
    let named = |(position, values)| Column::new(format!("x{position}"), values);
    let train = Vec::from_iter(train.into_iter().enumerate().map(named));
    let panel = Frame::new("A", Index::days(job.train), train).into();
    let training = Picked(vec![(0..job.train).collect()]).columns(&panel);
    let projected = job.time(|| {
        let mut components = Components::fit(&training)?;
        components.truncate(components.needed_for(variance));
        Ok(components.project(&test))
    })?;
    job.answer((0..test[0].len()).flat_map(|row| projected.iter().map(move |c| c[row])))
}
