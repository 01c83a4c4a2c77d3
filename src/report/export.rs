//! Writes a comparison to a file, which appears whole or not at all.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::{Comparison, html, json, spreadsheet};
use crate::disk;
use crate::sources::export::write_table_csv;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Html,
    Csv,
    Json,
}

impl Format {
    /// By the ending of a file's name.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "html" | "htm" => Some(Format::Html),
            "csv" => Some(Format::Csv),
            "json" => Some(Format::Json),
            _ => None,
        }
    }
}

impl Comparison<'_> {
    /// The report, as one page that needs no network.
    pub fn html(&self) -> String {
        html::page(self)
    }

    pub fn write(&self, path: &Path, format: Format) -> Result<()> {
        let mut text = Vec::new();
        match format {
            Format::Html => text = self.html().into_bytes(),
            Format::Csv => write_table_csv(&spreadsheet::comparison(self), &mut text)?,
            Format::Json => serde_json::to_writer_pretty(&mut text, &json::comparison(self))?,
        }
        disk::replace(path, |mut file| Ok(file.write_all(&text)?))
    }
}

/// Whether nothing would be lost: the file is absent, an earlier report, or empty after a crash.
pub fn is_replaceable(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    match File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
        read => read.with_context(|| format!("cannot write {}", path.display()))?,
    };
    Ok(start.is_empty() || String::from_utf8_lossy(&start).contains(html::MARK))
}
