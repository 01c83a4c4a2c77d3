//! Boosted trees and random forests, on binned features.
//!
//! `bins` turns features into bytes, and each ensemble grows a `tree` of `rule`s on those.
//! `shap` explains the trees of either.

mod bins;
mod boosting;
mod forest;
mod rule;
mod search;
mod shap;
mod tree;

pub(crate) use bins::Binned;
pub use boosting::{Boosting, BoostingModel, Objective};
pub use forest::{FeatureRule, Forest, ForestModel, MaxFeatures};

/// Rows that a vector kernel takes at once. Columns are padded to a whole number of blocks.
const BLOCK: usize = 128;

/// Passes over fewer blocks than this are not worth handing to another thread.
const TASK_BLOCKS: usize = 128;

/// Trees compute in single precision; this leaves room to add values up.
const LARGEST_TARGET: f64 = 1e25;

/// Refuses what does not fit the learner's row numbers, feature numbers and sums.
fn check_size(train: &super::Dataset) -> anyhow::Result<()> {
    let (rows, features) = (train.y.len(), train.samples.columns().features());
    anyhow::ensure!(
        (1..=usize::from(u16::MAX)).contains(&features),
        "trees take 1 to 65535 features, not {features}; reduce them with `select` or `pca`"
    );
    anyhow::ensure!(
        rows <= 100_000_000,
        "trees take at most 100 million rows, not {rows}; use `sample` or a rolling window"
    );
    match train
        .y
        .iter()
        .find(|y| y.is_nan() || y.abs() > LARGEST_TARGET)
    {
        Some(y) => anyhow::bail!("a label of {y:e} is too large for trees; check the prices"),
        None => Ok(()),
    }
}
