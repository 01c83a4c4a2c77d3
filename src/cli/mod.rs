//! The command line: arguments, progress, printing and exit codes.
//!
//! Results go to stdout; progress, warnings and errors to stderr.

mod arguments;
mod audit;
mod cache;
mod compare;
mod console;
mod diff;
mod export;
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
use crate::numeric::simd;
use crate::spec::SpecError;
pub use arguments::size;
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
    hosted_command_line(registry, None, arguments).into()
}

/// As [`command_line`], where the running program is an interpreter. `host` is the command that
/// starts quantdag again, for jobs on a cluster. It returns the exit code.
pub fn hosted_command_line(
    registry: Registry,
    host: Option<Vec<OsString>>,
    arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>,
) -> u8 {
    let Arguments {
        mut common,
        command,
    } = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(message) => {
            message.print().ok();
            return message.exit_code() as u8;
        }
    };
    (common.registry, common.host) = (registry, host);
    console::start_logging(common.verbose);
    match dispatch(&common, command) {
        Ok(true) => 0,
        Ok(false) => FAILED,
        Err(error) => report(error),
    }
}

fn classified(error: anyhow::Error) -> Error {
    match error.downcast::<SpecError>() {
        Ok(invalid) => Error::Invalid(invalid),
        Err(error) => error.downcast().unwrap_or_else(Error::Io),
    }
}

fn report(error: anyhow::Error) -> u8 {
    match classified(error) {
        Error::Io(error) if console::is_closed_pipe(&error) => return 0,
        Error::Invalid(error) => {
            console::diagnose(&error);
            return MISUSED;
        }
        Error::Failed(failures) => console::errors(failures),
        error => console::errors([error]),
    }
    FAILED
}

fn dispatch(common: &Common, command: Command) -> Result<Passed> {
    if let Some(set) = common.instructions.as_deref().filter(|set| !simd::pin(set)) {
        let error = SpecError::new(format!("this processor has no {set} instructions"));
        let help = "name a narrower set; every processor has `baseline`";
        return Err(error.help(help.to_owned()).into());
    }
    let done = match command {
        Command::Run(arguments) => return run::run(common, &arguments),
        Command::Compare(arguments) => return compare::compare(common, &arguments),
        Command::Audit(arguments) => return audit::audit(common, &arguments),
        Command::Cache(command) => return cache::cache(common, &command),
        Command::Plan(file) => inspect::plan(common, &file),
        Command::Check(file) => inspect::check(common, &file),
        Command::Show(arguments) => show::show(common, &arguments),
        Command::Predict(arguments) => predict::predict(common, &arguments),
        Command::Export(arguments) => export::export(common, &arguments),
        Command::Diff(arguments) => diff::diff(common, &arguments),
        Command::Runs(arguments) => runs::runs(common, &arguments),
        Command::Graph(arguments) => inspect::graph(common, &arguments),
        Command::Nodes(arguments) => inspect::nodes(common, &arguments),
        Command::Schema => console::print_json(&common.engine()?.0.schema()),
        Command::Init { folder } => inspect::init(common, &folder),
        Command::Completions { shell } => inspect::completions(shell),
    };
    done.map(|()| true)
}
