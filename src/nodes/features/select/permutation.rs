//! How much each column helps boosted trees, judged inside the training window.

use anyhow::Result;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::learn::metrics::{log_loss, rmse};
use crate::learn::trees::{Binned, Boosting};
use crate::learn::{Learner, Needs, Task, TooFewRows};
use crate::nodes::Context;
use crate::nodes::models::{Sampling, TrainingSet};
use crate::numeric::rng;
use crate::table::Panel;

const HOLDOUT: f64 = 0.25;
const MOST_SHUFFLES: usize = 5;
/// Shuffles repeat to average out luck, which this many shuffled rows do well enough.
const ENOUGH_ROWS: usize = 20_000;

/// For each column, the rise of the loss on the window's last rows when it is shuffled, as a share
/// of that loss. The trees learn from the earlier rows, purged against those.
pub fn importances(
    features: &Panel,
    labels: &Panel,
    target: usize,
    context: &mut Context,
) -> Result<Vec<f64>> {
    // Deeper trees fit noise, and then shuffling a useful column can lower the loss.
    let trees = Boosting {
        max_depth: Some(3),
        ..Boosting::default()
    };
    let sampling = Sampling {
        needs: Needs {
            holdout: Some(HOLDOUT),
            ..trees.needs()
        },
        ..Sampling::default()
    };
    let mut problem =
        TrainingSet::new(features, labels, target, sampling, &mut context.findings)?.problem;
    let holdout = problem.holdout.take().ok_or(TooFewRows)?;
    let columns = holdout.samples.columns().features();
    if problem.task == Task::Classes(1) {
        return Ok(vec![0.0; columns]);
    }
    let model = trees.fit(&problem, &mut Vec::new())?;
    let loss = |x: &Binned| {
        let predicted = model.predict(x);
        let given = |(row, &class): (usize, &f64)| predicted[[row, class as usize]];
        match problem.task {
            Task::Classes(_) => log_loss(holdout.y.iter().enumerate().map(given)),
            Task::Regression => rmse(&holdout.y, &predicted.column(0).to_vec()),
        }
    };
    let x = model.bin(&holdout.samples);
    let (intact, seed) = (loss(&x), context.seed);
    let shuffles = ENOUGH_ROWS.div_ceil(holdout.y.len()).min(MOST_SHUFFLES);
    let importance = |shuffled: &mut Binned, column: usize| {
        let mut rng = rng(seed, column as u64);
        let rise = |_| {
            shuffled.column_mut(column).shuffle(&mut rng);
            loss(shuffled) - intact
        };
        let total: f64 = (0..shuffles).map(rise).sum();
        shuffled
            .column_mut(column)
            .copy_from_slice(&x.column(column)[..x.rows]);
        total / shuffles as f64 / intact.max(f64::MIN_POSITIVE)
    };
    let each = (0..columns)
        .into_par_iter()
        .map_init(|| x.clone(), importance);
    Ok(each.collect())
}
