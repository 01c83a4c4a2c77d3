//! The command line: arguments, progress, printing and exit codes.
//!
//! Results go to stdout; progress, warnings and errors to stderr.

mod arguments;
mod audit;
mod cache;
mod compare;
mod console;
mod init;
mod inspect;
mod predict;
mod progress;
mod publish;
mod run;
mod runs;
mod show;
mod slurm;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::spec::SpecError;
use arguments::{Arguments, Command};

/// A task failed, or the audit found a leak.
const FAILED: u8 = 1;
/// The pipeline or the call is wrong.
const MISUSED: u8 = 2;

/// Whether a command that ran to its end has good news.
type Passed = bool;

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    console::start_logging(arguments.common.verbose);
    match dispatch(arguments) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(FAILED),
        Err(error) if console::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => match error.downcast::<SpecError>() {
            Ok(error) => {
                console::diagnose(&error);
                ExitCode::from(MISUSED)
            }
            Err(error) => {
                console::errors([format!("{error:#}")]);
                ExitCode::from(FAILED)
            }
        },
    }
}

fn dispatch(Arguments { common, command }: Arguments) -> Result<Passed> {
    let done = match command {
        Command::Run(arguments) => return run::run(&common, &arguments),
        Command::Compare(arguments) => return compare::compare(&common, &arguments),
        Command::Audit(arguments) => return audit::audit(&common, &arguments),
        Command::Cache(command) => return cache::cache(&common, &command),
        Command::Plan(file) => inspect::plan(&common, &file),
        Command::Check(file) => inspect::check(&common, &file),
        Command::Show(arguments) => show::show(&common, &arguments),
        Command::Predict(arguments) => predict::predict(&common, &arguments),
        Command::Runs(arguments) => runs::runs(&common, &arguments),
        Command::Graph(arguments) => inspect::graph(&arguments),
        Command::Nodes(arguments) => inspect::nodes(&common, &arguments),
        Command::Schema => console::print_json(&crate::spec::schema::of_file()),
        Command::Init { folder } => init::init(&folder),
        Command::Completions { shell } => inspect::completions(shell),
    };
    done.map(|()| true)
}
