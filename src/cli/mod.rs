//! The command line: arguments, progress, printing and exit codes.
//!
//! Results go to stdout; progress, warnings and errors to stderr.

mod arguments;
mod audit;
mod cache;
mod compare;
mod console;
mod inspect;
mod predict;
mod progress;
mod run;
mod runs;
mod show;
mod slurm;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::engine::Error;
use crate::nodes::Registry;
use crate::spec::SpecError;
use arguments::{Arguments, Command, Common};

/// A task failed, or the audit found a leak.
const FAILED: u8 = 1;
/// The pipeline or the call is wrong.
const MISUSED: u8 = 2;

/// Whether a command that ran to its end has good news.
type Passed = bool;

/// Runs the `quantdag` command with your own kinds and learners. The first of `arguments` is the
/// program's name, as in [`std::env::args_os`].
pub fn command_line(
    registry: Registry,
    arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>,
) -> ExitCode {
    let Arguments {
        mut common,
        command,
    } = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(message) => {
            message.print().ok();
            return ExitCode::from(message.exit_code() as u8);
        }
    };
    common.registry = registry;
    console::start_logging(common.verbose);
    match dispatch(&common, command) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(FAILED),
        Err(error) => report(error),
    }
}

fn report(error: anyhow::Error) -> ExitCode {
    let error = match error.downcast::<SpecError>() {
        Ok(invalid) => Error::Invalid(invalid),
        Err(error) => error.downcast().unwrap_or_else(Error::Io),
    };
    match error {
        Error::Io(error) if console::is_closed_pipe(&error) => return ExitCode::SUCCESS,
        Error::Invalid(error) => {
            console::diagnose(&error);
            return ExitCode::from(MISUSED);
        }
        Error::Failed(failures) => console::errors(failures),
        error => console::errors([error]),
    }
    ExitCode::from(FAILED)
}

fn dispatch(common: &Common, command: Command) -> Result<Passed> {
    let done = match command {
        Command::Run(arguments) => return run::run(common, &arguments),
        Command::Compare(arguments) => return compare::compare(common, &arguments),
        Command::Audit(arguments) => return audit::audit(common, &arguments),
        Command::Cache(command) => return cache::cache(common, &command),
        Command::Plan(file) => inspect::plan(common, &file),
        Command::Check(file) => inspect::check(common, &file),
        Command::Show(arguments) => show::show(common, &arguments),
        Command::Predict(arguments) => predict::predict(common, &arguments),
        Command::Runs(arguments) => runs::runs(common, &arguments),
        Command::Graph(arguments) => inspect::graph(common, &arguments),
        Command::Nodes(arguments) => inspect::nodes(common, &arguments),
        Command::Schema => console::print_json(&common.engine()?.0.schema()),
        Command::Init { folder } => inspect::init(common, &folder),
        Command::Completions { shell } => inspect::completions(shell),
    };
    done.map(|()| true)
}
