//! Loads the Python code of one pipeline, once for each set of parameters.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use quantdag::nodes::interpreter::{Description, Hold, Object, Refusal, Request, Session};

use super::object::PythonObject;

/// The code, or else nothing; and its description, or else the refusal, as JSON.
type Answer = (Option<Arc<dyn Object>>, String);

pub struct PythonSession {
    handed: Arc<Option<Py<PyAny>>>,
    /// It is never locked under the interpreter lock.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Made for the first node that needs it.
    shared: Option<Arc<Shared>>,
    answers: HashMap<String, Answer>,
}

/// A `quantdag._user_code.session.Session`, and the engine's present hold on it.
pub struct Shared {
    session: Py<PyAny>,
    held: Mutex<Weak<Held>>,
}

struct Held(Arc<Shared>);

impl PythonSession {
    pub fn new(handed: Arc<Option<Py<PyAny>>>) -> Self {
        let state = Mutex::default();
        Self { handed, state }
    }

    fn answer(&self, request: String) -> PyResult<Answer> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = state.answers.get(&request) {
            return Ok(known.clone());
        }
        let answer = Python::attach(|py| {
            let shared = match state.shared.clone() {
                Some(shared) => shared,
                None => state.shared.insert(self.start(py)?).clone(),
            };
            let loaded = shared.session.call_method1(py, "load", (&request,))?;
            let (code, json): (Option<Py<PyAny>>, String) = loaded.extract(py)?;
            let object = |code| Arc::new(PythonObject::new(code, shared)) as Arc<dyn Object>;
            PyResult::Ok((code.map(object), json))
        })?;
        state.answers.insert(request, answer.clone());
        Ok(answer)
    }

    fn start(&self, py: Python) -> PyResult<Arc<Shared>> {
        let none = || PyDict::new(py).into_any();
        let objects = (self.handed.as_ref().as_ref()).map_or_else(none, |own| own.bind(py).clone());
        let module = py.import("quantdag._user_code.session")?;
        Ok(Arc::new(Shared {
            session: module.call_method1("Session", (objects,))?.unbind(),
            held: Mutex::default(),
        }))
    }
}

impl Session for PythonSession {
    fn load(&self, request: &Request) -> Result<(Arc<dyn Object>, Description), Refusal> {
        let load = || {
            anyhow::Ok(match self.answer(serde_json::to_string(request)?)? {
                (Some(object), json) => Ok((object, serde_json::from_str(&json)?)),
                (None, json) => Err(serde_json::from_str(&json)?),
            })
        };
        load().unwrap_or_else(|error| {
            Err(Refusal {
                message: format!("cannot load `{}`: {error:#}", request.name),
                help: None,
                parameter: None,
            })
        })
    }
}

impl Shared {
    pub fn hold(self: &Arc<Self>) -> PyResult<Hold> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(held) = held.upgrade() {
            return Ok(held);
        }
        Python::attach(|py| self.session.call_method0(py, "begin").map(drop))?;
        let new = Arc::new(Held(self.clone()));
        *held = Arc::downgrade(&new);
        Ok(new)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        Python::attach(|py| {
            if let Err(error) = self.0.session.call_method0(py, "end") {
                error.write_unraisable(py, None);
            }
        });
    }
}
