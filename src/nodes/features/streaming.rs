//! Learning from columns and rewriting them one symbol at a time, so that deferred features stay so.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::columns::Training;
use crate::learn::TooFewRows;
use crate::signal::scaling::Spread;
use crate::store::Hash;
use crate::table::deferred::Derivation;
use crate::table::{Frame, Panel};

/// `each` of every symbol's training rows, if it has any.
pub fn each_symbol<T: Send>(panel: &Panel, each: impl Fn(&Training) -> T + Sync) -> Vec<T> {
    let own = |frame: &Frame| Some(each(&Training::new(&frame.loaded().into()).ok()?));
    panel.frames.par_iter().filter_map(own).collect()
}

/// The spread of each picked column's training values.
pub fn spreads(panel: &Panel, picked: &[usize]) -> Result<Vec<Spread>, TooFewRows> {
    let each = each_symbol(panel, |own| {
        own.summarise(picked, |values| Spread::of(&values))
    });
    let merge = |all: Vec<Spread>, own: Vec<Spread>| {
        all.into_iter().zip(own).map(|(a, b)| a.merge(b)).collect()
    };
    each.into_iter().reduce(merge).ok_or(TooFewRows)
}

/// The panel with its values at hand. Of deferred columns, only the training rows are kept.
pub fn training_rows(panel: &Panel) -> Panel {
    let own = |frame: &Frame| match frame.is_deferred() {
        true => frame.loaded().take(&frame.trainable_rows()),
        false => frame.clone(),
    };
    let frames = panel.frames.par_iter().map(own).collect();
    Panel { frames }
}

/// `compute` of each frame, deferred if the frame is. It keeps a frame's rows, makes each from those
/// up to it, and does not lengthen the warm-up. `key` tells it from any other function.
pub fn derive(
    panel: &Panel,
    key: &impl Serialize,
    compute: impl Fn(&Frame) -> Frame + Send + Sync + 'static,
) -> Result<Panel> {
    if !panel.frames.iter().any(Frame::is_deferred) {
        return panel.map(|frame| Ok(compute(frame)));
    }
    let derivation = Arc::new(Derivation {
        key: Hash::of(key).0,
        compute: Box::new(move |frame| Ok(compute(frame))),
    });
    let defer = |frame: &Frame| {
        let start = frame.slice(0..frame.warmup).loaded();
        Ok(Frame::deferred(
            frame,
            &(derivation.compute)(&start)?,
            &derivation,
        ))
    };
    let frames = panel.frames.par_iter().map(defer).collect::<Result<_>>()?;
    Ok(Panel { frames })
}
