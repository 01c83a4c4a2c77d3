//! What `fetch` and `table` share: finding and reading files, and joining a symbol's pieces.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use crate::nodes::params::Relative;
use crate::nodes::{Invalid, Part};
use crate::sources::formats::Input;
use crate::sources::merge;
use crate::sources::partitions;
use crate::sources::read::{self, Options, Selection, Wanted};
use crate::sources::sample;
use crate::sources::timing::Timing;
use crate::sources::window::{Bound, Window};
use crate::table::{Clock, Findings, Frame, Span};

/// The files that a name or a glob stands for, in order; at least one.
pub fn matching(written: &Relative) -> Result<Vec<PathBuf>> {
    let (literal, text) = (written.path(), &written.text);
    if literal.is_file() {
        return Ok(vec![literal]);
    }
    if literal.is_dir() {
        let files = partitions::files(&literal)?;
        ensure!(
            !files.is_empty(),
            "`{text}` is a folder; name its files, as in `{}/*.csv`",
            text.trim_end_matches('/')
        );
        return Ok(files);
    }
    // Only what the user wrote is a pattern.
    let folder = glob::Pattern::escape(&written.folder.to_string_lossy());
    let pattern = Path::new(&folder).join(text);
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let found = glob::glob_with(&pattern.to_string_lossy(), options);
    let found = found.with_context(|| format!("`{text}` is not a valid glob"))?;
    let mut files = found.collect::<Result<Vec<_>, _>>()?;
    for folder in files
        .clone()
        .iter()
        .filter(|path| partitions::is_partition(path))
    {
        files.extend(partitions::files(folder)?);
    }
    // Excel keeps a lock file beside an open workbook.
    files.retain(|file| file.is_file() && !file_name(file).starts_with("~$"));
    ensure!(!files.is_empty(), "no file matches `{}`", literal.display());
    Ok(files)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

pub fn parts(paths: &[Relative]) -> Result<Vec<Part>> {
    let mut files = BTreeSet::new();
    for path in paths {
        files.extend(matching(path)?);
    }
    let part = |file: PathBuf| Part {
        name: partitions::name(&file),
        is_optional: paths.iter().all(|named| named.path() != file),
        file: Some(file),
        table: None,
    };
    Ok(files.into_iter().map(part).collect())
}

fn input(part: &Part) -> Input<'_> {
    match (&part.table, &part.file) {
        (Some(table), _) => Input::Batches(&table.batches),
        (_, Some(file)) => Input::File(file),
        _ => Input::Memory(sample::BYTES),
    }
}

pub fn symbols(part: &Part, options: &Options, wanted: Wanted) -> Result<Vec<String>> {
    read::symbols(input(part), &part.name, options, wanted)
}

pub fn read(
    part: &Part,
    options: &Options,
    wanted: Wanted,
    symbols: Option<&[String]>,
    window: Window,
    findings: &mut Findings,
) -> Result<Vec<Frame>> {
    let selection = Selection {
        symbols,
        window,
        is_part: true,
    };
    read::file(
        input(part),
        &part.name,
        options,
        wanted,
        selection,
        findings,
    )
}

pub fn window(start: &Option<String>, end: &Option<String>) -> Result<Window, Invalid> {
    let bound = |name, text: &Option<String>| {
        let bound = text.as_deref().map(Bound::parse).transpose();
        bound.map_err(|fault| Invalid::new(name, fault.to_string()))
    };
    let (start, end) = (bound("start", start)?, bound("end", end)?);
    match start.zip(end) {
        Some((start, end)) if end.until <= start.from => {
            Err(Invalid::new("end", "`end` is before `start`"))
        }
        _ => Ok(Window { start, end }),
    }
}

/// The window of a node that has passed its check.
pub fn checked_window(start: &Option<String>, end: &Option<String>) -> Result<Window> {
    window(start, end).map_err(|invalid| anyhow!(invalid.message))
}

pub fn check_options(options: &Options) -> Result<(), Invalid> {
    let faults = [
        ("date_format", options.dates().err()),
        ("timezone", options.zone().err()),
        ("encoding", options.encoding().err()),
        ("separator", options.separator().err()),
    ];
    let invalid =
        |(name, fault): (_, Option<anyhow::Error>)| Some(Invalid::new(name, fault?.to_string()));
    faults.into_iter().find_map(invalid).map_or(Ok(()), Err)
}

pub fn check_max_age(max_age: Option<Span>) -> Result<(), Invalid> {
    match max_age.is_some_and(Span::is_zero) {
        true => Err(Invalid::new(
            "max_age",
            "with no age, no row could be joined",
        )),
        false => Ok(()),
    }
}

/// Names of further columns must differ from each other and from `taken`.
pub fn check_names(parameter: &str, names: &[String], taken: &[&str]) -> Result<(), Invalid> {
    for (position, name) in names.iter().enumerate() {
        if names[..position].contains(name) || taken.contains(&name.as_str()) {
            let message = format!("there is already a column `{name}`");
            return Err(Invalid::new(parameter, message).inside(position));
        }
    }
    Ok(())
}

/// A symbol's rows in the window, each with the time at which it became known.
pub fn assemble(
    pieces: Vec<(String, Frame)>,
    timing: Timing,
    window: Window,
    findings: &mut Findings,
) -> Result<Frame> {
    let frame = merge::pieces(pieces, findings)?;
    if frame.index.clock == Clock::Undated {
        return Ok(frame);
    }
    let frame = timing.apply(&frame, findings)?;
    let kept = frame.slice(window.rows(&frame.index));
    Ok(kept.with_columns(kept.columns.to_vec()))
}
