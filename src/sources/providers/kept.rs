//! The file that a download is kept in. It is the user's data, and is only ever replaced whole.
//!
//! The first line gives the format and the dates asked for, as in
//! `# quantdag download format=1 from=2020-01-01`. CSV follows, or in a `.none` file, the service's
//! reason for having no bars.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::Bar;
use crate::disk;
use crate::sources::bars::{ADJUSTED_CLOSE, COLUMNS};
use crate::sources::cells::Decimal;
use crate::sources::formats::Input;
use crate::sources::read::{self, Options, Selection, Wanted};
use crate::sources::window::Bound;
use crate::sources::{export, merge};
use crate::table::time::DAY;
use crate::table::{Clock, Column, Findings, Frame, Index, Span, Time};

const MARK: &str = "# quantdag download ";
const FORMAT: u32 = 1;
pub const REFUSAL: &str = "none";

/// The days that were asked for; None is no limit.
#[derive(Clone, Copy, PartialEq)]
pub struct Dates {
    pub from: Option<Time>,
    pub until: Option<Time>,
}

impl Dates {
    pub fn with(self, other: Dates) -> Dates {
        Dates {
            from: self.from.min(other.from),
            until: self.until.zip(other.until).map(|(a, b)| a.max(b)),
        }
    }
}

pub fn is_refusal(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == REFUSAL)
}

/// A kept download's rows.
pub fn read(path: &Path, symbol: &str, findings: &mut Findings) -> Result<Frame> {
    if is_refusal(path) {
        let text = fs::read_to_string(path)?;
        bail!(
            "{}; `--refresh` asks again",
            text.lines().nth(1).unwrap_or_default()
        );
    }
    let options = Options {
        decimal: Some(Decimal::Point),
        separator: Some(",".to_owned()),
        ..Options::default()
    };
    let (name, wanted) = (
        format!("the download of {symbol}"),
        Wanted::Bars { extra: &[] },
    );
    let frames = read::file(
        Input::File(path),
        &name,
        &options,
        wanted,
        Selection::default(),
        findings,
    )?;
    let frame = frames.into_iter().next().context("the download is empty")?;
    let symbol = symbol.to_owned();
    Ok(Frame { symbol, ..frame })
}

pub fn write(path: &Path, symbol: &str, interval: Span, dates: Dates, bars: &[Bar]) -> Result<()> {
    let is_daily = !matches!(interval, Span::Fixed(..DAY));
    let clock = if is_daily { Clock::Date } else { Clock::Zoned };
    let mut index = Index::new(clock, bars.iter().map(|bar| bar.stamp.time()).collect(), 0);
    index.offsets = Some(
        bars.iter()
            .map(|bar| bar.stamp.offset.unwrap_or(0))
            .collect(),
    );
    let names = COLUMNS
        .into_iter()
        .chain(is_adjusted(bars).then_some(ADJUSTED_CLOSE));
    let column = |(field, name): (usize, &str)| {
        Column::new(
            name,
            Vec::from_iter(bars.iter().map(|bar| bar.values[field])),
        )
    };
    let frame = Frame::new(symbol, index, names.enumerate().map(column).collect());

    replace(path, dates, |out| export::write_csv(&frame.into(), out))
}

/// Notes why there are no bars, so that the service is not asked again.
pub fn write_refusal(path: &Path, dates: Dates, reason: &str) -> Result<()> {
    replace(path, dates, |out| Ok(writeln!(out, "{reason}")?))
}

fn replace(
    path: &Path,
    dates: Dates,
    body: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
) -> Result<()> {
    disk::replace(path, |file| {
        let mut out = BufWriter::new(file);
        write!(out, "{MARK}format={FORMAT}")?;
        for (key, day) in [("from", dates.from), ("until", dates.until)] {
            if let Some(day) = day {
                write!(out, " {key}={}", Clock::Date.format(day, 0))?;
            }
        }
        writeln!(out)?;
        body(&mut out)?;
        Ok(out.flush()?)
    })
}

/// None if there is no such download.
pub fn dates_of(path: &Path) -> Result<Option<Dates>> {
    let (mut line, shown) = (Vec::new(), path.display());
    let file = match File::open(path) {
        Err(fault) if fault.kind() == ErrorKind::NotFound => return Ok(None),
        file => file.with_context(|| format!("cannot open {shown}"))?,
    };
    BufReader::new(file.take(1024)).read_until(b'\n', &mut line)?;
    let line = String::from_utf8_lossy(&line);
    let value = |key: &str| {
        let mut pairs = line.strip_prefix(MARK)?.split_whitespace();
        pairs.find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    };
    match value("format").and_then(|format| format.parse::<u32>().ok()) {
        Some(FORMAT) => {}
        Some(newer) if newer > FORMAT => bail!(
            "{shown} has format {newer}, and this quantdag reads format {FORMAT}; use a newer quantdag"
        ),
        _ => bail!("{shown} is not a download of quantdag's; move it away to download afresh"),
    }
    let day = |key| value(key).map(|date| Bound::parse(date).map(|day| day.from));
    Ok(Some(Dates {
        from: day("from").transpose()?,
        until: day("until").transpose()?,
    }))
}

pub fn is_adjusted(bars: &[Bar]) -> bool {
    bars.iter().any(|bar| !bar.values[5].is_nan())
}

pub fn bars_of(frame: &Frame) -> Vec<Bar> {
    let column = |field: usize| match COLUMNS.get(field) {
        Some(name) => frame.get(name),
        None => frame.internal(ADJUSTED_CLOSE),
    };
    let columns: [_; 6] = std::array::from_fn(column);
    let bar = |row| Bar {
        stamp: merge::stamp(&frame.index, row),
        values: columns.map(|column| column.map_or(f64::NAN, |column| column.values[row])),
    };
    (0..frame.len()).map(bar).collect()
}
