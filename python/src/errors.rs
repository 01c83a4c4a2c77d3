//! The engine's errors as the exceptions of `quantdag._errors`.

use pyo3::prelude::*;
use quantdag::Error;
use quantdag::table::Failure;

use crate::user_code;

pub fn exception(py: Python, error: &Error) -> PyErr {
    match error {
        Error::Invalid(fault) => {
            let error = new(py, "PipelineError", fault.quoted("", false));
            error.set_cause(py, user_code::original(py, fault.message()));
            error
        }
        Error::Failed(failures) => failed(py, failures),
        Error::Stale { .. } => new(py, "StaleDataError", error.to_string()),
        Error::Io(_) => new(py, "StorageError", error.to_string()),
        _ => new(py, "Error", error.to_string()),
    }
}

/// Its cause is the first exception that the user's own code raised, with that traceback.
pub fn failed(py: Python, failures: &[Failure]) -> PyErr {
    let texts = Vec::from_iter(failures.iter().map(Failure::to_string));
    let error = new(py, "TaskError", texts);
    let mut originals = failures
        .iter()
        .filter_map(|one| user_code::original(py, &one.cause));
    if let Some(original) = originals.next() {
        error.set_cause(py, Some(original));
    }
    error
}

fn new<'py>(py: Python<'py>, class: &str, argument: impl IntoPyObject<'py>) -> PyErr {
    let module = py.import("quantdag._errors");
    let made = module.and_then(|module| module.call_method1(class, (argument,)));
    made.map_or_else(|error| error, PyErr::from_value)
}
