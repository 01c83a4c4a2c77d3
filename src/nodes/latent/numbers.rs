//! Keeps categories out of the arithmetic of a latent node, and passes them on beside its output.

use anyhow::{Result, ensure};
use ndarray::Array2;

use crate::learn::Needs;
use crate::nodes::models::samples::Picked;
use crate::table::{Frame, Panel};

/// The input without its categories.
pub fn of(input: &Panel) -> Result<Panel> {
    let without = |frame: &Frame| {
        let mut numbers = frame.clone();
        numbers.columns.retain(|column| !column.is_category());
        ensure!(
            frame.columns.is_empty() || !numbers.columns.is_empty(),
            "the input has only categories, and this node works on numbers"
        );
        Ok(numbers)
    };
    input.frames.iter().map(without).collect()
}

/// What `derive` makes of the input's numbers, followed by its categories.
pub fn apply(input: &Panel, derive: impl FnOnce(&Panel) -> Result<Panel>) -> Result<Panel> {
    let mut output = derive(&of(input)?)?;
    for (derived, frame) in output.frames.iter_mut().zip(&input.frames) {
        for category in frame.columns.iter().filter(|column| column.is_category()) {
            let name = &category.name;
            ensure!(
                derived.get(name).is_none(),
                "the input already has a column `{name}`; leave it out with a `select` node"
            );
            derived.columns.push(category.clone());
        }
    }
    Ok(output)
}

/// The same for a function from one symbol's complete rows to as many rows of results, whose
/// columns are named by their position. The other rows are missing.
pub fn apply_to_rows(
    input: &Panel,
    name: impl Fn(usize) -> String + Sync,
    results: impl Fn(&Array2<f64>) -> Array2<f64> + Sync,
) -> Result<Panel> {
    let derive = |frame: &Frame| {
        let own = &Panel::from(frame.clone());
        let picked = Picked::readable(own, Needs::default());
        let results = results(&picked.samples(own, None).x);
        Ok(picked.features(own, &results, &name).frames.remove(0))
    };
    apply(input, |input| input.map(derive))
}
