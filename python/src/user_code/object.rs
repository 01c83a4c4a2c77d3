//! Calls a function or an estimator. Arrays are moved into numpy without a copy, so the interpreter
//! lock is held for little but the user's own code.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use quantdag::nodes::interpreter::{Cells, FittedObject, Hold, Object, Rows, State, Training};

use super::session::Shared;

/// A name, and either numbers, or positions among some texts.
type Column<'py> = (String, Bound<'py, PyAny>, Option<Vec<String>>);

pub struct PythonObject {
    /// A `quantdag._user_code.session.Code`.
    code: Arc<Py<PyAny>>,
    session: Arc<Shared>,
}

struct Restored {
    code: Arc<Py<PyAny>>,
    state: Py<PyList>,
}

impl PythonObject {
    pub fn new(code: Py<PyAny>, session: Arc<Shared>) -> Self {
        let code = Arc::new(code);
        Self { code, session }
    }
}

impl Object for PythonObject {
    fn hold(&self) -> Result<Hold> {
        Ok(self.session.hold()?)
    }

    fn call(&self, rows: Rows, seed: u64) -> Result<Vec<(String, Cells)>> {
        attached(|py| {
            let column = |(name, cells)| match cells {
                Cells::Numbers(values) => (name, values.into_pyarray(py).into_any(), None),
                Cells::Texts(codes, texts) => {
                    (name, codes.into_pyarray(py).into_any(), Some(texts))
                }
            };
            let rows = (
                rows.time.into_pyarray(py),
                rows.zone,
                rows.symbols,
                rows.symbol.map(|symbol| symbol.into_pyarray(py)),
                Vec::<Column>::from_iter(rows.columns.into_iter().map(column)),
            );
            let answer = (self.code.bind(py)).call_method1("call", (rows, small(seed)))?;
            let columns: Vec<Column> = answer.extract()?;
            columns.into_iter().map(cells).collect()
        })
    }

    fn why_unauditable(&self) -> Result<Option<String>> {
        attached(|py| self.code.call_method0(py, "why_unauditable")?.extract(py))
    }

    fn fit(&self, training: Training) -> Result<State> {
        attached(|py| {
            let rows = (
                training.x.into_pyarray(py),
                training.features,
                training.y.map(|y| y.into_pyarray(py)),
                training.classes,
                training.weights.map(|weights| weights.into_pyarray(py)),
            );
            let fitted = (self.code.bind(py)).call_method1("fit", (rows, small(training.seed)))?;
            let (pickle, columns): (Bound<PyBytes>, _) = fitted.extract()?;
            let pickle = pickle.as_bytes();
            let pickle = py.detach(|| pickle.to_vec().into());
            Ok(State { pickle, columns })
        })
    }

    fn pickled(&self) -> Result<Vec<u8>> {
        attached(|py| self.code.bind(py).call_method0("pickled")?.extract())
    }

    fn restore(&self, state: &State) -> Result<Box<dyn FittedObject>> {
        let state =
            attached(|py| Ok(PyList::new(py, [PyBytes::new(py, &state.pickle)])?.unbind()))?;
        let code = self.code.clone();
        Ok(Box::new(Restored { code, state }))
    }
}

impl FittedObject for Restored {
    fn apply(&self, x: Array2<f64>) -> Result<Array2<f64>> {
        attached(|py| {
            let arguments = (&self.state, x.into_pyarray(py));
            let results = self.code.bind(py).call_method1("apply", arguments)?;
            let results: PyReadonlyArray2<f64> = results.extract()?;
            Ok(results.as_array().to_owned())
        })
    }
}

fn cells((name, values, texts): Column) -> PyResult<(String, Cells)> {
    let cells = match texts {
        None => Cells::Numbers(
            values
                .extract::<PyReadonlyArray1<f64>>()?
                .as_array()
                .to_vec(),
        ),
        Some(texts) => {
            let codes: PyReadonlyArray1<i32> = values.extract()?;
            Cells::Texts(codes.as_array().to_vec(), texts)
        }
    };
    Ok((name, cells))
}

/// Most libraries take a seed of 31 bits.
fn small(seed: u64) -> u64 {
    seed >> 33
}

/// An exception's text is the whole cause of the task's failure.
fn attached<T>(work: impl FnOnce(Python) -> PyResult<T>) -> Result<T> {
    Python::attach(|py| work(py).map_err(|error| anyhow!("{}", error.value(py))))
}
