//! Writes to the terminal. A closed pipe is an error to return, never a panic.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use tracing::Level;

use crate::report::text::printable;
use crate::spec::SpecError;

/// Of more warnings or errors than this, only the count is printed.
const MOST_MESSAGES: usize = 30;

pub fn print(text: &str) -> Result<()> {
    let written = io::stdout().lock().write_all(text.as_bytes());
    written.context("cannot write to stdout")
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// A line on stderr.
pub fn say(text: &str) {
    writeln!(io::stderr(), "{text}").ok();
}

pub fn warnings(warnings: impl IntoIterator<Item = impl Display>) {
    list("warning", warnings);
}

pub fn errors(errors: impl IntoIterator<Item = impl Display>) {
    list("error", errors);
}

fn list(kind: &str, messages: impl IntoIterator<Item = impl Display>) {
    let mut messages = messages.into_iter();
    for message in messages.by_ref().take(MOST_MESSAGES) {
        let lines: Vec<_> = message.to_string().lines().map(printable).collect();
        say(&format!("{kind}: {}", lines.join("\n  ")));
    }
    if let more @ 1.. = messages.count() {
        say(&format!("{kind}: and {more} more; --json lists them all"));
    }
}

/// The fault, with the line that holds it.
pub fn diagnose(error: &SpecError) {
    say(&error.quoted("error:", io::stderr().is_terminal()));
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

pub fn start_logging(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(io::stderr)
        // It would tell of a closed stderr on stderr, and panic.
        .log_internal_errors(false)
        .with_target(false)
        .without_time()
        .try_init()
        .ok();
}
