//! What a user may say about a file, where its content leaves something open.

use anyhow::{Context, Result, bail};
use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cells::{self, Dates, Decimal};

/// What is looked for in a file.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    /// Prices, and the columns named in `extra`.
    Bars { extra: &'a [String] },
    /// The columns named in `keep`, or else every column of numbers or text.
    Table {
        keep: &'a [String],
        /// Columns that are text, whatever they look like.
        categories: &'a [String],
        known_at: Option<&'a str>,
        /// Whether the rows have dates, if the user says.
        dated: Option<bool>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Options {
    /// Which column of the file holds each field, by name or by number from 1, as in
    /// `{close: Last}`. It is needed only if the names are unusual.
    #[serde(default)]
    pub columns: ColumnNames,
    /// How dates are written: `day_first`, `month_first`, `serial` (a spreadsheet's), `epoch_s`,
    /// `epoch_ms`, `epoch_us`, `epoch_ns`, or a pattern such as `"%d/%m/%Y %H:%M"`. By default the
    /// column decides.
    pub date_format: Option<String>,
    /// The exchange's time zone, such as `America/New_York`. Times without an offset are in it, and
    /// times with one are shown in it.
    pub timezone: Option<String>,
    /// The text encoding, such as `windows-1252` or `gbk`. By default UTF-8, or what a byte-order
    /// mark says.
    pub encoding: Option<String>,
    /// The decimal mark. By default it is detected from the numbers.
    pub decimal: Option<Decimal>,
    /// Further codes for a missing value, such as `[ND, -999]`.
    pub missing: Option<Missing>,
    /// The character between cells, or `tab`. By default it is detected from the file.
    pub separator: Option<String>,
    /// The sheet of a workbook. By default the first that holds a dated table.
    pub sheet: Option<String>,
    /// The symbol of files that have no column of symbols. The default is each file's name without
    /// its extension.
    pub symbol: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ColumnNames {
    /// The dates, with or without times.
    pub date: Option<String>,
    /// The dates and times, or beside `date` the time of day.
    pub time: Option<String>,
    /// The symbols.
    pub symbol: Option<String>,
    /// The opening prices.
    pub open: Option<String>,
    /// The highest prices.
    pub high: Option<String>,
    /// The lowest prices.
    pub low: Option<String>,
    /// The closing prices.
    pub close: Option<String>,
    /// The volumes.
    pub volume: Option<String>,
    /// The closes adjusted for splits and dividends.
    pub adj_close: Option<String>,
}

/// One code or a list of them, which may be empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Missing {
    One(String),
    List(Vec<String>),
}

impl Missing {
    pub fn codes(&self) -> Vec<String> {
        match self {
            Missing::One(code) => vec![code.clone()],
            Missing::List(codes) => codes.clone(),
        }
    }
}

impl ColumnNames {
    pub fn prices(&self) -> [&Option<String>; 6] {
        [
            &self.open,
            &self.high,
            &self.low,
            &self.close,
            &self.volume,
            &self.adj_close,
        ]
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        let others = [&self.date, &self.time, &self.symbol];
        others.into_iter().chain(self.prices()).flatten()
    }
}

impl Options {
    pub fn dates(&self) -> Result<Option<Dates>> {
        let read = |format: &String| {
            Dates::named(format).with_context(|| {
                format!(
                    "`{format}` is not day_first, month_first, serial, epoch_s, epoch_ms, \
                     epoch_us, epoch_ns or a pattern such as \"%d/%m/%Y\""
                )
            })
        };
        self.date_format.as_ref().map(read).transpose()
    }

    pub fn zone(&self) -> Result<Option<TimeZone>> {
        self.timezone.as_deref().map(cells::zone).transpose()
    }

    pub fn encoding(&self) -> Result<&'static Encoding> {
        let name = self.encoding.as_deref().unwrap_or("utf-8");
        // Python's spellings, too.
        let label = match name.to_lowercase().as_str() {
            "latin-1" => "latin1".to_owned(),
            "utf-8-sig" => "utf-8".to_owned(),
            other => other.to_owned(),
        };
        Encoding::for_label_no_replacement(label.as_bytes()).with_context(|| {
            format!("`{name}` is not an encoding such as utf-8, windows-1252, gbk or shift_jis")
        })
    }

    pub fn separator(&self) -> Result<Option<u8>> {
        Ok(match self.separator.as_deref().map(str::as_bytes) {
            None => None,
            Some(b"tab" | b"\\t") => Some(b'\t'),
            Some(&[mark]) if !b"\"\r\n".contains(&mark) => Some(mark),
            Some(_) => bail!("a separator is one ASCII character, or `tab`"),
        })
    }
}
