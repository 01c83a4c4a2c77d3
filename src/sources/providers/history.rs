//! Adds newly fetched bars to those that are kept, and tells when the service has revised any.

use std::collections::BTreeMap;

use super::Bar;
use crate::table::Time;

const ADJUSTED: usize = 5;
/// Yahoo's adjusted closes have single precision, and their last digits change between requests.
const ADJUSTMENT_NOISE: f64 = 1e-5;

/// The bars in order, and the kept ones that changed. No kept bar is lost.
///
/// A dividend scales every earlier adjusted close alike, which changes no return. New bars are then
/// put on the scale of the kept ones, so that history keeps its bits and nothing is refitted.
pub(super) fn extend(kept: Vec<Bar>, mut fetched: Vec<Bar>) -> (Vec<Bar>, Vec<Bar>) {
    let by_time = |bar: Bar| (bar.stamp.time(), bar);
    let mut bars: BTreeMap<Time, Bar> = kept.into_iter().map(by_time).collect();
    let ratio = |new: &Bar| {
        let old = bars.get(&new.stamp.time())?;
        Some(old.values[ADJUSTED] / new.values[ADJUSTED]).filter(|ratio| ratio.is_normal())
    };
    let is_alike = |a: f64, b: f64| (a / b - 1.0).abs() < ADJUSTMENT_NOISE;
    if let Some(scale) = fetched.iter().find_map(ratio) {
        fetched
            .iter_mut()
            .for_each(|bar| bar.values[ADJUSTED] *= scale);
    }
    let mut revised = Vec::new();
    for new in fetched {
        let old = bars.entry(new.stamp.time()).or_insert(new);
        let differs = |field: usize| {
            let (old, new) = (old.values[field], new.values[field]);
            !(new.is_nan() || old == new || field == ADJUSTED && is_alike(old, new))
        };
        if (0..=ADJUSTED).any(differs) {
            revised.push(new);
            *old = new;
        }
    }
    (bars.into_values().collect(), revised)
}
