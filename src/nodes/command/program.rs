//! Starts the user's program, with no shell, and reports how it ended.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::nodes::params::Relative;
use crate::sources::formats::excerpt;

pub const INPUT: &str = "{input}";
pub const OUTPUT: &str = "{output}";
pub const SEED: &str = "{seed}";
const SCRIPTS: [&str; 13] = [
    "py", "r", "sh", "bash", "jl", "js", "mjs", "ts", "rb", "pl", "lua", "m", "jar",
];
/// How much of the end of stderr an error shows.
const SHOWN_BYTES: u64 = 4000;

fn is_path(program: &Relative) -> bool {
    program.text.contains(std::path::is_separator)
}

/// The code that `run` names. Other arguments may be files that the program writes.
pub fn scripts(run: &[Relative]) -> Vec<PathBuf> {
    let is_code = |&(position, word): &(usize, &Relative)| {
        let ending = word.text.rsplit_once('.').map(|name| name.1.to_lowercase());
        (position == 0 && is_path(word)) || ending.is_some_and(|e| SCRIPTS.contains(&e.as_str()))
    };
    let paths = run
        .iter()
        .enumerate()
        .filter(is_code)
        .map(|(_, word)| word.path());
    paths.filter(|path| path.is_file()).collect()
}

pub fn run(words: &[Relative], input: &Path, output: &Path, seed: u64) -> Result<()> {
    let (program, arguments) = words.split_first().context("`run` is empty")?;
    let fill = |word: &Relative| {
        // Most libraries take a seed of 31 bits.
        let seeded = word.text.replace(SEED, &(seed >> 33).to_string());
        let with_input = seeded.replace(INPUT, &input.to_string_lossy());
        with_input.replace(OUTPUT, &output.to_string_lossy())
    };
    let mut command = Command::new(match is_path(program) {
        true => std::path::absolute(program.path())?,
        false => PathBuf::from(&program.text),
    });
    // Its stdout must not mix with the results on ours. A file, unlike a pipe, never fills.
    let mut said = tempfile::tempfile().context("cannot make a temporary file")?;
    command
        .args(arguments.iter().map(fill))
        .current_dir(Path::new(".").join(&program.folder))
        .stdin(Stdio::null())
        .stdout(said.try_clone()?)
        .stderr(said.try_clone()?);
    let name = &program.text;
    let status = command
        .status()
        .with_context(|| format!("cannot start `{name}`"))?;
    let said = ending(&mut said)?;
    if !status.success() {
        bail!("`{name}` failed ({status}){said}");
    }
    if !output.is_file() {
        bail!("`{name}` ended without writing the file named by {OUTPUT}{said}");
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
