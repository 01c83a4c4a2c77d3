//! The rounds of boosting: draw rows and features, grow a tree for each output, watch the holdout.

use rand::Rng as _;
use rand::seq::index;

use super::gradients::Gradients;
use super::histogram::Lanes;
use super::margins::{Margins, starting_margins};
use super::split::GradientSplitter;
use super::{Boosting, BoostingModel};
use crate::learn::trees::bins::{Edges, MAX_BINS};
use crate::learn::trees::grow::grow;
use crate::learn::trees::tree::{Node, Trees};
use crate::learn::{Loss, Problem, Rng, rng};

pub fn fit(settings: &Boosting, problem: &Problem, history: &mut Vec<Loss>) -> BoostingModel {
    let Problem { task, train, .. } = problem;
    let (count, features) = train.samples.x.dim();
    let bins = settings.max_bins.unwrap_or(MAX_BINS).clamp(3, MAX_BINS);
    let edges = Edges::fit(train.samples.x.view(), bins);
    let start = starting_margins(*task, train);
    let margins_of = |x: &ndarray::Array2<f64>| Margins::new(*task, &start, edges.apply(x.view()));
    let mut margins = margins_of(&train.samples.x);
    let mut holdout = (problem.holdout.as_ref()).map(|data| (data, margins_of(&data.samples.x)));

    let mut gradients = Gradients::new(*task, &start, train);
    let mut lanes = Lanes::new(&margins.x, (0..features).collect(), edges.bins());
    let (mut drawn, mut rows, mut spare) = (vec![], vec![], vec![0; count]);
    let mut trees: Vec<Vec<Node>> = Vec::new();
    let (mut best_loss, mut best_rounds) = (f64::INFINITY, 0);

    for round in 0..settings.trees {
        let mut rng = rng(problem.seed, round as u64);
        if round == 0 || settings.subsample < 1.0 {
            draw_rows(&mut drawn, count, settings.subsample, &mut rng);
        }
        if settings.colsample < 1.0 {
            let kept = ((settings.colsample * features as f64) as usize).max(1);
            let mut kept = index::sample(&mut rng, features, kept).into_vec();
            kept.sort_unstable();
            lanes = Lanes::new(&margins.x, kept, edges.bins());
        }
        gradients.update(&margins);
        for output in 0..start.len() {
            let (pairs, scale) = gradients.quantize(output, settings.lambda);
            let mut splitter = GradientSplitter::new(settings, &lanes, pairs, scale);
            let root = splitter.root(&drawn);
            rows.clone_from(&drawn);
            let spare = &mut spare[..rows.len()];
            trees.push(grow(&mut splitter, &margins.x, root, &mut rows, spare));
        }
        let added = trees[round * start.len()..].iter().map(Vec::as_slice);
        margins.add(added.clone());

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
    BoostingModel {
        task: *task,
        edges,
        start,
        trees: Trees::new(&trees),
    }
}

/// Keeps each of `count` rows with probability `share`. One random number decides four rows.
fn draw_rows(rows: &mut Vec<u32>, count: usize, share: f64, rng: &mut Rng) {
    let limit = (share * 65536.0).ceil() as u64;
    rows.resize(count + 4, 0);
    let mut kept = 0;
    for first in (0..count as u32).step_by(4) {
        let bits = rng.next_u64();
        for k in 0..4 {
            rows[kept] = first + k;
            kept += usize::from((bits >> (16 * k)) & 0xffff < limit);
        }
    }
    rows.truncate(rows[..kept].partition_point(|&row| (row as usize) < count));
}
