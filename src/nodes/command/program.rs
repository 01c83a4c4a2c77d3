//! Starts the user's program, with no shell, and reports how it ended.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};

use super::arguments::is_path;
use super::watchdog::Watchdog;
use crate::nodes::Context;
use crate::nodes::params::Relative;
use crate::sources::formats::excerpt;

/// How much of the end of stderr an error shows.
const SHOWN_BYTES: u64 = 4000;
/// How soon a cancellation or a timeout is noticed.
const POLL: Duration = Duration::from_millis(50);

/// Runs a program that must write the file `answer`, whose stem is its placeholder and whose folder
/// is temporary.
pub fn run(
    words: &[Relative],
    answer: &Path,
    timeout: Option<Duration>,
    context: &Context,
) -> Result<()> {
    let (program, arguments) = words.split_first().context("no program is named")?;
    let mut command = Command::new(match is_path(program) {
        true => std::path::absolute(program.path())?,
        false => PathBuf::from(&program.text),
    });
    // Its stdout must not mix with the results on ours. A file, unlike a pipe, never fills.
    let mut said = tempfile::tempfile().context("cannot make a temporary file")?;
    command
        .args(arguments.iter().map(|word| &word.text))
        .current_dir(Path::new(".").join(&program.folder))
        .stdin(Stdio::null())
        .stdout(said.try_clone()?)
        .stderr(said.try_clone()?);
    let (name, start) = (&program.text, Instant::now());
    let scratch = answer.parent().context("the answer has no folder")?;
    let (mut child, watchdog) =
        Watchdog::spawn(&mut command, scratch).with_context(|| format!("cannot start `{name}`"))?;
    let overrun = move || timeout.filter(|&timeout| start.elapsed() >= timeout);
    let ((running, ended), cancel) = (mpsc::channel::<()>(), context.cancel.clone());
    std::thread::spawn(move || {
        let is_running = || ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout);
        while is_running() && cancel.check().is_ok() && overrun().is_none() {}
        drop(watchdog);
    });
    let status = child.wait()?;
    drop(running);

    context.cancel.check()?;
    let said = ending(&mut said)?;
    if let Some(timeout) = overrun() {
        let seconds = timeout.as_secs_f64();
        bail!("`{name}` was stopped at its `timeout` of {seconds} s{said}");
    }
    if !status.success() {
        bail!("`{name}` failed ({status}){said}");
    }
    let placeholder = answer.file_stem().unwrap_or_default().display();
    if answer.is_dir() {
        bail!("`{name}` made a folder at {{{placeholder}}}; write one file there, such as a zip");
    }
    if !answer.is_file() {
        bail!("`{name}` ended without writing the file named by {{{placeholder}}}{said}");
    }
    if !said.is_empty() {
        tracing::info!("`{name}` ran{said}");
    }
    Ok(())
}

/// The last lines that the program printed, ready to follow a message.
fn ending(file: &mut File) -> Result<String> {
    let mut bytes = Vec::new();
    let start = file.metadata()?.len().saturating_sub(SHOWN_BYTES);
    file.seek(SeekFrom::Start(start))?;
    file.take(SHOWN_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let line = |line| format!("\n    {}", excerpt(line, usize::MAX));
    Ok(match text.trim_end() {
        "" => String::new(),
        text => format!("; it said:{}", text.lines().map(line).collect::<String>()),
    })
}
