//! The rounds of boosting: draw rows and features, grow a tree for each output, watch the holdout.

use std::mem::take;

use anyhow::Result;
use rand::seq::index;

use super::cells::Cells;
use super::criterion::Criterion;
use super::gradients::Gradients;
use super::margins::Margins;
use super::split::{GradientSplitter, Shared, locked};
use super::{Boosting, BoostingModel, best_first};
use crate::learn::trees::bins::{Edges, MAX_BINS};
use crate::learn::trees::grow::grow;
use crate::learn::trees::masks::Rows;
use crate::learn::trees::tree::{Content, Leaf, Node, Tree, content};
use crate::learn::{Dataset, Loss, Problem};
use crate::numeric::rng;

pub fn fit(
    settings: &Boosting,
    problem: &Problem,
    history: &mut Vec<Loss>,
) -> Result<BoostingModel> {
    let Problem { task, train, .. } = problem;
    let (count, features) = (train.y.len(), train.samples.columns().features());
    let criterion = Criterion::new(settings, train)?;
    let start = criterion.starting_margins(*task, train);
    let edges = Edges::fit(
        train.samples.columns(),
        settings.max_bins.clamp(3, MAX_BINS),
    );
    let mut cells = Cells::new(train.samples.columns(), &edges);
    let mut margins = Margins::new(*task, &start, count);
    let watch = |data: &Dataset| {
        let (x, margins) = (
            edges.apply(data.samples.columns()),
            Margins::new(*task, &start, data.y.len()),
        );
        anyhow::Ok((criterion.on(data)?, x, margins))
    };
    let mut watched = problem.holdout.as_ref().map(watch).transpose()?;

    let mut gradients = Gradients::new(*task, &criterion, &start, train);
    let shared = Shared::default();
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
        gradients.update(&margins, round);
        for output in 0..start.len() {
            let (pairs, scale) = gradients.quantize(output, settings.lambda);
            let mut splitter = GradientSplitter::new(settings, &cells, pairs, scale, &shared);
            let root = splitter.root(&rows);
            let tree = match settings.max_leaves {
                Some(most) => best_first::grow(&mut splitter, root, rows.clone(), most),
                None => grow(&mut splitter, root, rows.clone()),
            };
            if cells.columns().is_none() {
                let mut leaves = take(&mut *locked(&shared.leaves));
                route(&cells, &tree, 0, rows.complement(count), &mut leaves);
                margins.add_leaves(output, &leaves);
            }
            trees.push(tree.into());
        }
        let added = &trees[round * start.len()..];
        if let Some(x) = cells.columns() {
            margins.add(added, x);
        }

        let Some((data, (held_criterion, x, held))) =
            problem.holdout.as_ref().zip(watched.as_mut())
        else {
            continue;
        };
        held.add(added, x);
        let loss = held.loss(held_criterion, data);
        history.push(Loss {
            train: margins.loss(&criterion, train),
            holdout: Some(loss),
        });
        if loss < best_loss {
            (best_loss, best_rounds) = (loss, round + 1);
        } else if Some(round + 1 - best_rounds) == settings.early_stopping {
            break;
        }
    }
    if watched.is_some() && settings.early_stopping.is_some() {
        trees.truncate(best_rounds * start.len());
    }
    Ok(BoostingModel {
        task: *task,
        edges,
        start,
        trees,
    })
}

/// Finds the leaves of rows that the tree was not grown on.
fn route(cells: &Cells, tree: &[Node], at: usize, rows: Rows, leaves: &mut Vec<(Leaf, Rows)>) {
    match content(tree, at) {
        _ if rows.count == 0 => {}
        Content::Leaf(leaf) => leaves.push((leaf, rows)),
        Content::Branch(rule, left) => {
            for (rows, child) in cells.divide(rows, &rule).into_iter().zip(left..) {
                route(cells, tree, child, rows, leaves);
            }
        }
    }
}
