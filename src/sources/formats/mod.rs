//! Files to tables of cells. The format is told from the content, never from the name.

mod arrow_column;
mod batches;
mod blocks;
mod delimited;
mod feather;
mod grid;
mod json;
mod parquet;
mod periods;
pub mod reply;
mod stream;
mod unsupported;
mod workbook;
pub mod yahoo_chart;

pub use super::cells::{Cell, excerpt};
pub use blocks::{Block, ByColumn, Record, Row, Table};
pub use grid::Grid;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::RecordBatch;
use zip::ZipArchive;

use super::options::Options;
use super::partitions;
use batches::Batches;
use delimited::{Delimited, line_ends};
use stream::Bytes;
use workbook::Workbook;

const LARGEST_JSON: usize = 1 << 30;
const TEXT_ENDINGS: [&str; 6] = ["csv", "tsv", "txt", "json", "jsonl", "ndjson"];
const OTHER_ENDINGS: [&str; 11] = [
    "gz", "zip", "parquet", "pq", "feather", "arrow", "arrows", "ipc", "xlsx", "xlsm", "dat",
];

#[derive(Clone, Copy)]
pub enum Input<'a> {
    File(&'a Path),
    /// Text, which may be gzipped.
    Memory(&'a [u8]),
    /// A table that is in memory already. The batches share one schema.
    Batches(&'a [RecordBatch]),
}

/// Where in its file a table is.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    Whole,
    /// One of several files in an archive.
    Member(&'a str),
    /// One of several sheets.
    Sheet(&'a str),
}

type Each<'a> = &'a mut dyn FnMut(Place, &mut dyn Table) -> Result<()>;

/// Hands over each table that a file holds.
pub fn tables(input: Input, options: &Options, each: Each) -> Result<()> {
    let path = match input {
        Input::File(path) => path,
        Input::Memory(bytes) => return text(Bytes::Memory(bytes), Place::Whole, options, each),
        Input::Batches(batches) => return each(Place::Whole, &mut Batches::in_memory(batches)?),
    };
    let mut magic = Vec::new();
    File::open(path)?.take(8).read_to_end(&mut magic)?;
    let batches = match magic[..] {
        [b'P', b'A', b'R', b'1', ..] => self::parquet::open(path)?,
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => feather::open(path, feather::Form::File)?,
        [0xff, 0xff, 0xff, 0xff, ..] => feather::open(path, feather::Form::Stream)?,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return archive(path, options, each),
        _ => return text(Bytes::File(path), Place::Whole, options, each),
    };
    each(
        Place::Whole,
        &mut batches.with_dates_of(partitions::folders(path)),
    )
}

/// A file's name without the endings that tell its format: `BRK.B` of `BRK.B.csv.gz`.
pub fn stem(mut name: &str) -> &str {
    while let Some((rest, ending)) = name.rsplit_once('.') {
        let mut known = TEXT_ENDINGS.iter().chain(&OTHER_ENDINGS);
        if rest.is_empty() || !known.any(|known| ending.eq_ignore_ascii_case(known)) {
            break;
        }
        name = rest;
    }
    name
}

fn text(mut bytes: Bytes, place: Place, options: &Options, each: Each) -> Result<()> {
    let encoding = options.encoding()?;
    let mut start = Vec::new();
    // A fault in unpacking is met again below, where its line is known.
    _ = bytes
        .unpacked()?
        .take(unsupported::START as u64)
        .read_to_end(&mut start);
    unsupported::check(&start)?;
    start.clear();
    let mut source = bytes.text(encoding)?;
    let mut fill = |start: &mut Vec<u8>, length| {
        let more = source.fill(start, length);
        more.with_context(|| format!("line {}", 1 + line_ends(start)))
    };
    fill(&mut start, 4096)?;
    let opening = start.trim_ascii_start();
    ensure!(!opening.is_empty(), "the file is empty");
    ensure!(
        !opening[..opening.len().min(64)].contains(&0),
        "it is not text; if it is UTF-16, set `encoding: utf-16le`"
    );
    let opens_with = |word: &[u8]| {
        let opening = opening.get(..word.len());
        opening.is_some_and(|opening| opening.eq_ignore_ascii_case(word))
    };
    ensure!(
        !opens_with(b"<!doctype") && !opens_with(b"<html") && !opens_with(b"<?xml"),
        "it is a web page or XML, not a table; the download may have failed"
    );
    // A title or a column's name may be in brackets too.
    let is_list = |rest: &[u8]| {
        !rest
            .trim_ascii()
            .first()
            .is_some_and(u8::is_ascii_alphabetic)
    };
    if opens_with(b"{") || opening.strip_prefix(b"[").is_some_and(is_list) {
        let more = fill(&mut start, LARGEST_JSON)?;
        ensure!(!more, "JSON over 1 GB is not read; use CSV or Parquet");
        let mut records = json::read(&mut start)?;
        drop(start);
        return each(place, &mut records);
    }
    let opens_json = |line: &[u8]| {
        line.trim_ascii() == b"[" || line.starts_with(b"[{") || line.starts_with(b"{\"")
    };
    ensure!(
        !opening.split(|&byte| byte == b'\n').take(3).any(opens_json),
        "it is JSON with something else above it; remove that"
    );
    drop(source);
    let separator = options.separator()?;
    each(
        place,
        &mut Delimited::new(bytes, encoding, separator, &start),
    )
}

fn archive(path: &Path, options: &Options, each: Each) -> Result<()> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut archive = ZipArchive::new(file)?;
    stream::check_sizes(&mut archive, size)?;
    if archive.index_for_name("xl/workbook.xml").is_some() {
        // The workbook's reader trusts the stated sizes, so they are tried first.
        for member in 0..archive.len() {
            let mut member = Bytes::Member(&mut archive, member);
            std::io::copy(&mut member.unpacked()?, &mut std::io::sink())?;
        }
        return sheets(Workbook::open(path)?, options, each);
    }
    unsupported::check_members(|name| archive.index_for_name(name).is_some())?;
    let mut members = Vec::new();
    for (member, name) in archive.file_names().enumerate() {
        let name = name?;
        let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let lower = name.to_lowercase();
        let is_note = [".", "readme", "license", "licence"].map(|note| lower.starts_with(note));
        let ending = lower.rsplit('.').next().unwrap_or_default();
        if TEXT_ENDINGS.contains(&ending) && !is_note.contains(&true) {
            members.push((member, name.to_owned()));
        }
    }
    match &members[..] {
        [] => bail!("the archive holds no CSV or JSON file; unpack it and name what it holds"),
        [(only, _)] => text(
            Bytes::Member(&mut archive, *only),
            Place::Whole,
            options,
            each,
        ),
        _ => members.iter().try_for_each(|(member, name)| {
            let bytes = Bytes::Member(&mut archive, *member);
            let read = text(bytes, Place::Member(name), options, each);
            let read = read.or_else(|mut fault| each(Place::Member(name), &mut fault));
            read.with_context(|| name.clone())
        }),
    }
}

fn sheets(mut workbook: Workbook, options: &Options, each: Each) -> Result<()> {
    let names = workbook.sheets();
    match (&options.sheet, &names[..]) {
        (Some(name), _) if !names.contains(name) => {
            bail!("there is no sheet `{name}`; there are {}", names.join(", "))
        }
        (Some(name), _) | (None, [name]) => each(Place::Whole, &mut workbook.sheet(name)?),
        (None, _) => names.iter().try_for_each(|name| {
            let read = each(Place::Sheet(name), &mut workbook.sheet(name)?);
            read.with_context(|| format!("sheet `{name}`"))
        }),
    }
}
