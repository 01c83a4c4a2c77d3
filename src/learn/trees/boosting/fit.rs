//! The rounds of boosting: draw rows and features, grow a tree for each output, watch the holdout.

use std::mem::take;

use anyhow::Result;
use rand::seq::index;

use super::cells::Cells;
use super::criterion::Criterion;
use super::gradients::{Gradients, Pair, Scale};
use super::leaves::route;
use super::margins::Margins;
use super::masks::Rows;
use super::residuals::Residuals;
use super::split::{GradientSplitter, Shared, locked};
use super::{Boosting, BoostingModel, best_first, depth_first};
use crate::learn::trees::bins::{Edges, MAX_BINS};
use crate::learn::trees::tree::Tree;
use crate::learn::{Dataset, Loss, Problem};
use crate::numeric::rng;

/// Fewer trees than this do not repay the search for bundles.
const BUNDLED_TREES: usize = 20;

enum Derivatives<'a> {
    Carried(Residuals),
    Computed(Gradients<'a>),
}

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
    let bundled = settings.has_large_leaves(count) && settings.trees * start.len() >= BUNDLED_TREES;
    let mut cells = Cells::new(train.samples.columns(), &edges, bundled);
    let mut margins = Margins::new(*task, &start, count);
    let watch = |data: &Dataset| {
        let (x, margins) = (
            edges.apply(data.samples.columns()),
            Margins::new(*task, &start, data.y.len()),
        );
        anyhow::Ok((criterion.on(data)?, x, margins))
    };
    let mut watched = problem.holdout.as_ref().map(watch).transpose()?;

    let mut derivatives = match Residuals::new(settings, (*task, &criterion), &start, train) {
        Some(residuals) => Derivatives::Carried(residuals),
        None => {
            let mut gradients = Gradients::new(settings, (*task, &criterion), &start, train);
            gradients.update(&mut margins, None, 0);
            Derivatives::Computed(gradients)
        }
    };
    let shared = Shared::default();
    let (mut trees, mut rows) = (Vec::<Tree>::new(), Rows::default());
    let (mut best_loss, mut best_rounds) = (f64::INFINITY, 0);

    for round in 0..settings.trees {
        problem.cancel.check()?;
        let mut rng = rng(problem.seed, round as u64);
        if round == 0 || settings.subsample < 1.0 {
            rows = Rows::draw(count, settings.subsample, &mut rng);
        }
        if settings.colsample < 1.0 {
            let kept = ((settings.colsample * features as f64) as usize).max(1);
            let mut kept = index::sample(&mut rng, features, kept).into_vec();
            kept.sort_unstable();
            let sums_all = matches!(derivatives, Derivatives::Carried(_));
            cells.selection = cells.layout.select(&kept, sums_all);
        }
        match &mut derivatives {
            Derivatives::Carried(residuals) => {
                let pairs = (&residuals.pairs[..], residuals.scale);
                trees.push(grow_tree(
                    settings,
                    &cells,
                    pairs,
                    Some(residuals),
                    &shared,
                    &rows,
                ));
                let leaves = take(&mut *locked(&shared.leaves));
                residuals.add_leaves(&leaves);
                if watched.is_some() {
                    margins.add_leaves(0, &leaves);
                }
            }
            Derivatives::Computed(gradients) => {
                for output in 0..start.len() {
                    let pairs = gradients.pairs(output);
                    let tree = grow_tree(settings, &cells, pairs, None, &shared, &rows);
                    if cells.cached_columns().is_none() {
                        let mut leaves = take(&mut *locked(&shared.leaves));
                        route(&cells, &tree, 0, rows.complement(count), &mut leaves);
                        margins.add_leaves(output, &leaves);
                    }
                    trees.push(tree);
                }
                if round + 1 == settings.trees && watched.is_none() {
                    break;
                }
                let latest = &trees[round * start.len()..];
                let unadded = cells.cached_columns().map(|x| (latest, x));
                gradients.update(&mut margins, unadded, round + 1);
            }
        }

        let Some((data, (held_criterion, x, held))) =
            problem.holdout.as_ref().zip(watched.as_mut())
        else {
            continue;
        };
        held.add(&trees[round * start.len()..], x);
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

fn grow_tree(
    settings: &Boosting,
    cells: &Cells,
    pairs: (&[Pair], Scale),
    carried: Option<&Residuals>,
    shared: &Shared,
    rows: &Rows,
) -> Tree {
    let mut splitter = GradientSplitter::new(settings, cells, pairs, carried, shared);
    let root = splitter.root(rows);
    match settings.max_leaves {
        Some(most) => best_first::grow(&mut splitter, root, rows.clone(), most).into(),
        None => depth_first::grow(&mut splitter, root, rows.clone()).into(),
    }
}
