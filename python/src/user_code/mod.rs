//! Users' Python functions and estimators as nodes.

use pyo3::prelude::*;
use quantdag::table::Failure;
use quantdag::{Engine, Pipeline, Registry};

/// The kinds of node and the learners that a pipeline may name.
pub fn registry(_: Python) -> PyResult<Registry> {
    Ok(Registry::default())
}

/// Audits the functions that no audit has seen, and returns warnings.
pub fn before_run(_: &Engine, _: &Pipeline) -> quantdag::Result<Vec<String>> {
    Ok(Vec::new())
}

/// The exception that the user's code raised, if that is why a task failed.
pub fn original(_: Python, _: &Failure) -> Option<PyErr> {
    None
}

pub fn add_to(_: &Bound<PyModule>) -> PyResult<()> {
    Ok(())
}
