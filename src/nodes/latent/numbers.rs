//! Keeps categories out of the arithmetic of a latent node, and passes them on beside its output.

use anyhow::{Result, ensure};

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
