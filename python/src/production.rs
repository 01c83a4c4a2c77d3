//! The commands of daily use. Each answers with the JSON of `--json`.

use std::path::PathBuf;

use pyo3::prelude::*;
use quantdag::table::Span;
use quantdag::{Engine, Holdings, Model, Pipeline, Result, SpecError};
use serde_json::json;

use crate::call::Call;
use crate::source::{Source, ensure_read};

pub fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(export, module)?)?;
    module.add_function(wrap_pyfunction!(predict, module)?)?;
    module.add_function(wrap_pyfunction!(review, module)?)
}

/// A source, and whether its path is that of an exported model.
#[derive(FromPyObject)]
struct Predictor(Source, bool);

enum Loaded {
    Pipeline(Pipeline),
    Model(Box<Model>),
}

impl Predictor {
    fn load(&self, engine: &Engine, tables: &[String]) -> Result<Loaded> {
        let Predictor(source, is_model) = self;
        if *is_model {
            let model = source.load_model(engine)?;
            ensure_read(tables, [model.pipeline()])?;
            return Ok(Loaded::Model(model.into()));
        }
        let pipeline = source.load(engine)?;
        ensure_read(tables, [&pipeline])?;
        Ok(Loaded::Pipeline(pipeline))
    }
}

#[derive(FromPyObject)]
enum Held {
    File(PathBuf),
    Shares(Vec<(String, f64)>),
}

#[pyfunction]
fn export(py: Python, call: Call, source: Source, path: PathBuf) -> PyResult<String> {
    call.run_on(py, source, |engine, pipeline| {
        Ok(json!(engine.export(&pipeline, path)?).to_string())
    })
}

/// With the capital and the holdings of an `account`, it also works out the orders.
#[pyfunction]
fn predict(
    py: Python,
    call: Call,
    predictor: Predictor,
    max_age: Option<&str>,
    account: Option<(f64, Held)>,
) -> PyResult<String> {
    let tables = call.tables();
    call.run(py, |engine| {
        let max_age = max_age.map(str::parse::<Span>).transpose();
        let max_age = max_age.map_err(|cause| SpecError::new(format!("`max_age`: {cause}")))?;
        let account = match account {
            Some((capital, Held::File(path))) => Some((capital, engine.read_holdings(path)?)),
            Some((capital, Held::Shares(shares))) => Some((capital, Holdings::from_iter(shares))),
            None => None,
        };
        let mut predictions = match predictor.load(engine, &tables)? {
            Loaded::Pipeline(pipeline) => engine.predict(&pipeline, max_age)?,
            Loaded::Model(model) => engine.predict_model(&model, max_age)?,
        };
        let Some((capital, holdings)) = account else {
            return Ok(json!(predictions).to_string());
        };
        let mut orders = engine.orders(&predictions, &holdings, capital)?;
        orders.warnings.splice(..0, predictions.warnings.drain(..));
        Ok(json!(orders).to_string())
    })
}

#[pyfunction]
fn review(py: Python, call: Call, predictor: Predictor) -> PyResult<String> {
    let tables = call.tables();
    call.run(py, |engine| {
        let review = match predictor.load(engine, &tables)? {
            Loaded::Pipeline(pipeline) => engine.review(&pipeline)?,
            Loaded::Model(model) => engine.review_model(&model)?,
        };
        Ok(json!(review).to_string())
    })
}
