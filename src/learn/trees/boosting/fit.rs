//! The rounds of boosting: draw rows and features, grow a tree for each output, watch the holdout.

use rand::seq::index;

use super::gradients::Gradients;
use super::margins::{Margins, starting_margins};
use super::split::{Buffers, GradientSplitter};
use super::sums::Cells;
use super::{Boosting, BoostingModel};
use crate::cancel::Cancelled;
use crate::learn::trees::bins::{Edges, MAX_BINS};
use crate::learn::trees::grow::grow;
use crate::learn::trees::masks::Rows;
use crate::learn::trees::tree::Tree;
use crate::learn::{Dataset, Loss, Problem};
use crate::numeric::rng;

pub fn fit(
    settings: &Boosting,
    problem: &Problem,
    history: &mut Vec<Loss>,
) -> Result<BoostingModel, Cancelled> {
    let Problem { task, train, .. } = problem;
    let (count, features) = (train.y.len(), train.samples.columns().features());
    let bins = settings.max_bins.clamp(3, MAX_BINS);
    let edges = Edges::fit(train.samples.columns(), bins);
    let start = starting_margins(*task, train);
    let margins_of =
        |data: &Dataset| Margins::new(*task, &start, edges.apply(data.samples.columns()));
    let mut margins = margins_of(train);
    let mut holdout = (problem.holdout.as_ref()).map(|data| (data, margins_of(data)));

    let mut gradients = Gradients::new(*task, &start, train);
    let mut cells = Cells::new(&margins.x, edges.bins());
    let mut buffers = Buffers::default();
    let mut trees: Vec<Tree> = Vec::new();
    let (mut best_loss, mut best_rounds) = (f64::INFINITY, 0);

    for round in 0..settings.trees {
        problem.cancel.check()?;
        let mut rng = rng(problem.seed, round as u64);
        let rows = Rows::draw(count, settings.subsample, &mut rng);
        if settings.colsample < 1.0 {
            let kept = ((settings.colsample * features as f64) as usize).max(1);
            let mut kept = index::sample(&mut rng, features, kept).into_vec();
            kept.sort_unstable();
            cells.features = kept;
        }
        gradients.update(&margins);
        for output in 0..start.len() {
            let (pairs, scale) = gradients.quantize(output, settings.lambda);
            let mut splitter = GradientSplitter::new(settings, &cells, pairs, scale, buffers);
            let root = splitter.root(&rows);
            trees.push(grow(&mut splitter, &margins.x, root, rows.clone()).into());
            buffers = splitter.buffers;
        }
        let added = &trees[round * start.len()..];
        margins.add(added);

        let Some((data, held)) = &mut holdout else {
            continue;
        };
        held.add(added);
        let loss = held.loss(data);
        history.push(Loss {
            train: margins.loss(train),
            holdout: Some(loss),
        });
        if loss < best_loss {
            (best_loss, best_rounds) = (loss, round + 1);
        } else if Some(round + 1 - best_rounds) == settings.early_stopping {
            break;
        }
    }
    if holdout.is_some() && settings.early_stopping.is_some() {
        trees.truncate(best_rounds * start.len());
    }
    Ok(BoostingModel {
        task: *task,
        edges,
        start,
        trees,
    })
}
