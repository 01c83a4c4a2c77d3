//! The commands that give one answer: as JSON, which is that of `--json`, or as a table.

use pyo3::prelude::*;
use quantdag::table::Span;
use quantdag::{Configuration, Engine, Latest, Result, Selection, SpecError};
use serde_json::json;

use crate::call::Call;
use crate::source::Source;
use crate::tables::Batches;

pub fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(plan, module)?)?;
    module.add_function(wrap_pyfunction!(show, module)?)?;
    module.add_function(wrap_pyfunction!(audit, module)?)?;
    module.add_function(wrap_pyfunction!(predict, module)?)?;
    module.add_function(wrap_pyfunction!(runs, module)?)
}

#[pyfunction]
fn plan(py: Python, call: Call, source: Source) -> PyResult<String> {
    call.run_on(py, source, |engine, pipeline| {
        Ok(json!(engine.plan(&pipeline)?).to_string())
    })
}

#[pyfunction]
fn show(
    py: Python,
    call: Call,
    source: Source,
    node: &str,
    table: Option<String>,
    fold: Option<usize>,
) -> PyResult<(Batches, Vec<String>)> {
    call.run_on(py, source, |engine, mut pipeline| {
        pipeline.keep_nodes(&[node])?;
        let versions = pipeline.distinct();
        let (rows, mut warnings) = shown(engine, versions[0], node, Selection { fold, table })?;
        if versions.len() > 1 {
            warnings.push(format!(
                "showing `{}`, the first of {} versions; choose with `variant` and `set`",
                versions[0].label(),
                versions.len()
            ));
        }
        Ok((rows, warnings))
    })
}

/// A node's table, and warnings.
pub fn shown(
    engine: &Engine,
    configuration: &Configuration,
    node: &str,
    selection: Selection,
) -> Result<(Batches, Vec<String>)> {
    let shown = engine.show(configuration, node, &selection)?;
    Ok((Batches(shown.table.to_arrow()?), shown.warnings))
}

#[pyfunction]
fn audit(py: Python, call: Call, source: Source, cuts: usize) -> PyResult<String> {
    call.run_on(py, source, |engine, pipeline| {
        let audit = engine.audit(&pipeline, cuts)?;
        let mut found = json!(audit);
        found["sentence"] = audit.sentence(&pipeline).into();
        Ok(found.to_string())
    })
}

#[pyfunction]
fn predict(py: Python, call: Call, source: Source, max_age: Option<&str>) -> PyResult<String> {
    call.run_on(py, source, |engine, pipeline| {
        let max_age = max_age.map(str::parse::<Span>).transpose();
        let max_age = max_age.map_err(|cause| SpecError::new(format!("`max_age`: {cause}")))?;
        let found = engine.predict(&pipeline, max_age)?;
        let entry = |latest: &Latest| {
            let mut entry = json!(latest.prediction);
            entry["variant"] = json!(latest.variant);
            entry["provisional"] = json!(latest.provisional);
            entry
        };
        let predictions = Vec::from_iter(found.latest.iter().map(entry));
        Ok(json!({"predictions": predictions, "warnings": found.warnings}).to_string())
    })
}

#[pyfunction]
fn runs(py: Python, call: Call) -> PyResult<String> {
    call.run(py, |engine| {
        let listing = engine.records()?;
        Ok(json!({"runs": listing.runs, "warnings": listing.problems}).to_string())
    })
}
