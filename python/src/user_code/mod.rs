//! Lends the engine this interpreter, so that users' functions and estimators can be nodes. The
//! work in Python is done by `quantdag._user_code`.

mod object;
mod session;

use std::sync::Arc;

use pyo3::prelude::*;
use quantdag::Registry;
use quantdag::nodes::interpreter::{Interpreter, Session};

use session::PythonSession;

/// The objects that this thread has put in pipelines since its last call, by their names.
struct Handed(Arc<Option<Py<PyAny>>>);

impl Interpreter for Handed {
    fn session(&self) -> Arc<dyn Session> {
        Arc::new(PythonSession::new(self.0.clone()))
    }
}

/// The built-in kinds, with a way into Python.
pub fn registry(py: Python) -> PyResult<Registry> {
    let handed = loaded(py, "quantdag._user_code.handed")?;
    let objects = handed
        .map(|handed| handed.call_method0("take"))
        .transpose()?;
    let mut registry = Registry::default();
    registry.python = Some(Arc::new(Handed(Arc::new(objects.map(Bound::unbind)))));
    Ok(registry)
}

/// The exception that the user's code raised, if that is what `message` tells of.
pub fn original(py: Python, message: &str) -> Option<PyErr> {
    let errors = loaded(py, "quantdag._user_code.errors").ok()??;
    let found = errors.call_method1("original", (message,)).ok()?;
    (!found.is_none()).then(|| PyErr::from_value(found))
}

/// A module, if it has been imported. A pipeline without Python code needs none of them.
fn loaded<'py>(py: Python<'py>, module: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
    let modules = py.import("sys")?.getattr("modules")?;
    let is_loaded = modules.contains(module)?;
    is_loaded
        .then(|| Ok(py.import(module)?.into_any()))
        .transpose()
}
