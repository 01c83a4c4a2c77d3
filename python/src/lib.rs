//! The extension module `quantdag._engine`. The package in `python/quantdag` is its only caller.

mod call;
mod commands;
mod compared;
mod errors;
mod production;
mod source;
mod tables;
mod user_code;

use std::ffi::OsString;
use std::io::Write;

use pyo3::prelude::*;

/// As in the binary. It serves the engine alone, and leaves Python's own allocations as they are.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the `quantdag` command, which `host` starts again, and returns its exit code.
#[pyfunction]
fn command_line(py: Python, host: Vec<OsString>, arguments: Vec<OsString>) -> PyResult<u8> {
    let registry = user_code::registry(py)?;
    Ok(py.detach(|| {
        let code = quantdag::hosted_command_line(registry, Some(host), arguments);
        // Only a Rust program does this by itself.
        std::io::stdout().flush().ok();
        code
    }))
}

#[pymodule]
fn _engine(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(command_line, module)?)?;
    module.add_function(wrap_pyfunction!(call::stop_all, module)?)?;
    module.add_class::<compared::Compared>()?;
    module.add_function(wrap_pyfunction!(compared::compare, module)?)?;
    production::add_to(module)?;
    commands::add_to(module)
}
