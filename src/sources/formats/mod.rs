//! Files to tables of cells. The format is told from the content, never from the name.

mod blocks;
mod delimited;
mod json;
mod parquet;
pub mod reply;
mod stream;
mod workbook;
pub mod yahoo_chart;

pub use super::cells::{Cell, excerpt};
pub use blocks::{Block, Record, Row, Table};

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use zip::ZipArchive;

use self::parquet::Parquet;
use super::options::Options;
use delimited::{Delimited, line_ends};
use stream::Bytes;
use workbook::Workbook;

const LARGEST_JSON: usize = 1 << 30;
const TEXT_ENDINGS: [&str; 6] = ["csv", "tsv", "txt", "json", "jsonl", "ndjson"];
const OTHER_ENDINGS: [&str; 7] = ["gz", "zip", "parquet", "pq", "xlsx", "xlsm", "dat"];

#[derive(Clone, Copy)]
pub enum Input<'a> {
    File(&'a Path),
    Memory(&'a [u8]),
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
    };
    let mut magic = Vec::new();
    File::open(path)?.take(4).read_to_end(&mut magic)?;
    match &magic[..] {
        b"PAR1" => each(Place::Whole, &mut Parquet::open(File::open(path)?)?),
        b"PK\x03\x04" | b"PK\x05\x06" => archive(path, options, each),
        b"\xd0\xcf\x11\xe0" => bail!("it is an xls or encrypted workbook; save it as xlsx or CSV"),
        b"\x28\xb5\x2f\xfd" | b"\xfd7zX" | b"7z\xbc\xaf" | b"Rar!" | [b'B', b'Z', b'h', _] => {
            bail!("it is packed with something other than gzip or zip; unpack it first")
        }
        _ => text(Bytes::File(path), Place::Whole, options, each),
    }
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
            text(bytes, Place::Member(name), options, each).with_context(|| name.clone())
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
