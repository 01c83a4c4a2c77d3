//! The commands that give one answer: as JSON, which is that of `--json`, or as a table.

use pyo3::prelude::*;
use quantdag::{Configuration, Engine, Result, Selection};
use serde_json::json;

use crate::call::Call;
use crate::source::{Named, Source, ensure_read, pipeline_of};
use crate::tables::Batches;

pub fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(plan, module)?)?;
    module.add_function(wrap_pyfunction!(show, module)?)?;
    module.add_function(wrap_pyfunction!(audit, module)?)?;
    module.add_function(wrap_pyfunction!(reproduce, module)?)?;
    module.add_function(wrap_pyfunction!(diff, module)?)?;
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
    call.run_on(py, source, |engine, pipeline| {
        let versions = pipeline.versions_of(node)?;
        let (rows, mut warnings) = shown(engine, &versions[0], node, Selection { fold, table })?;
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
fn runs(py: Python, call: Call) -> PyResult<String> {
    call.run(py, |engine| Ok(json!(engine.history()?).to_string()))
}

#[pyfunction]
fn reproduce(py: Python, call: Call, run: &str) -> PyResult<String> {
    call.run(py, |engine| {
        Ok(json!(engine.reproduce(&engine.record(run)?)?).to_string())
    })
}

/// As JSON, and as text.
#[pyfunction]
fn diff(py: Python, mut call: Call, before: Named, after: Named) -> PyResult<(String, String)> {
    let tables = call.tables();
    call.audit_functions = true;
    call.run(py, |engine| {
        let (before, after) = (before.load(engine)?.1, after.load(engine)?.1);
        ensure_read(
            &tables,
            [&before, &after].into_iter().filter_map(pipeline_of),
        )?;
        let difference = engine.diff(before, after)?;
        Ok((json!(difference).to_string(), difference.text(usize::MAX)))
    })
}
