//! Where a row's symbol comes from: a column, a partition folder, or the file's name.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};

use super::Columns;
use super::names::{self, Meaning};
use crate::sources::cells::Cell;
use crate::sources::formats::{Row, stem};
use crate::sources::options::Options;
use crate::sources::partitions::{self, Folder};

/// Columns that part one symbol's rows into kinds, with the kinds that are the symbol itself:
/// the NSE's series of shares, and Compustat's formats.
const KINDS: [(&[&str], &[&str]); 3] = [
    (
        &["series", "sctysrs"],
        &["EQ", "BE", "BZ", "SM", "ST", "SZ"],
    ),
    (&["indfmt"], &["INDL"]),
    (&["datafmt"], &["STD"]),
];

pub struct SymbolColumn {
    pub column: usize,
    kinds: Vec<(usize, &'static [&'static str])>,
}

impl SymbolColumn {
    /// A row's symbol as it is written, and empty if it has none. Another kind of row than the
    /// usual is a symbol of its own, such as `ABC.N1`.
    #[inline]
    pub fn read<'a>(&self, row: Row<'a>, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        match row.get(self.column) {
            Cell::Empty => b"",
            Cell::Text(text) if self.kinds.is_empty() => text,
            cell => {
                scratch.clear();
                _ = write!(scratch, "{cell}");
                for kind in self.other_kinds(row) {
                    scratch.push(b'.');
                    scratch.extend(kind);
                }
                scratch
            }
        }
    }

    pub fn has_kinds(&self) -> bool {
        !self.kinds.is_empty()
    }

    pub fn other_kinds<'a>(&self, row: Row<'a>) -> impl Iterator<Item = &'a [u8]> {
        self.kinds
            .iter()
            .filter_map(move |&(column, usual)| match row.get(column) {
                Cell::Text(kind) if !usual.iter().any(|usual| usual.as_bytes() == kind) => {
                    Some(kind)
                }
                _ => None,
            })
    }
}

/// The column of symbols, if there is one, and the symbol of a file without it.
pub(super) fn find(
    columns: &mut Columns,
    name: &str,
    options: &Options,
    is_dated: bool,
) -> Result<(Option<SymbolColumn>, String)> {
    let folders = partitions::folders(Path::new(name));
    let (column, folder) = match &options.columns.symbol {
        Some(given) => match folders
            .iter()
            .find(|f| names::key(&f.key) == names::key(given))
        {
            Some(folder) => (None, Some(folder)),
            None => (Some(columns.claim(given)?), None),
        },
        None => match best_named(columns, &folders) {
            // The symbols of attributes may be an index with no name.
            (None, None) if !is_dated => (Some(0), None),
            found => found,
        },
    };
    let symbol = match (&options.symbol, folder) {
        (Some(symbol), _) => symbol.clone(),
        (None, Some(folder)) => {
            ensure!(
                !folder.value.is_empty(),
                "its rows have no `{}`",
                folder.key
            );
            folder.value.clone()
        }
        (None, None) => of_file(name),
    };
    let column = columns.take(column).map(|column| SymbolColumn {
        column,
        kinds: kinds(columns),
    });
    Ok((column, symbol))
}

/// The symbol that a file's name and folders give.
pub fn of_file(name: &str) -> String {
    let path = Path::new(name);
    let folders = partitions::folders(path);
    if let Some((_, folder)) = best_folder(&folders) {
        return folder.value.clone();
    }
    if !partitions::is_numbered(path) {
        return stem(name.rsplit('/').next().unwrap_or(name)).to_owned();
    }
    let values = folders.iter().filter(|folder| !folder.is_calendar());
    match values
        .map(|folder| folder.value.as_str())
        .collect::<Vec<_>>()[..]
    {
        [] => stem(name.split('/').next().unwrap_or(name)).to_owned(),
        ref values => values.join("."),
    }
}

fn best_folder(folders: &[Folder]) -> Option<(usize, &Folder)> {
    let ranked = folders
        .iter()
        .filter_map(|folder| match names::meaning(&folder.key)? {
            (Meaning::Symbol, rank) => Some((rank, folder)),
            _ => None,
        });
    ranked.min_by_key(|ranked| ranked.0)
}

/// A column or a folder, whichever is better named.
fn best_named<'a>(columns: &Columns, folders: &'a [Folder]) -> (Option<usize>, Option<&'a Folder>) {
    let column = match columns.header.is_named {
        _ if columns.header.tickers.is_some() => None,
        true => columns.ranked(Meaning::Symbol).first().copied(),
        false => columns
            .free()
            .take(1)
            .find(|&c| !columns.is_numeric(c))
            .map(|c| (0, c)),
    };
    match (column, best_folder(folders)) {
        (Some((own, column)), folder) if folder.is_none_or(|folder| own <= folder.0) => {
            (Some(column), None)
        }
        (_, folder) => (None, folder.map(|folder| folder.1)),
    }
}

fn kinds(columns: &mut Columns) -> Vec<(usize, &'static [&'static str])> {
    let kind = |&(keys, usual): &(&[&str], &'static [&'static str])| {
        let is_named = |&column: &usize| keys.contains(&names::key(columns.name(column)).as_str());
        let column = columns.free().find(is_named)?;
        // `series` is a common word; the NSE's have two letters.
        let is_series = |cell| matches!(cell, Cell::Text([b'A'..=b'Z', b'A'..=b'Z' | b'0'..=b'9']));
        let first = columns.header.first().get(column);
        (usual.len() == 1 || is_series(first)).then_some((column, usual))
    };
    let kinds: Vec<_> = KINDS.iter().filter_map(kind).collect();
    kinds.iter().for_each(|kind| _ = columns.take(Some(kind.0)));
    kinds
}
