//! CSV and its kin, cut at row ends into blocks that threads split into cells side by side.

use anyhow::{Context, Result, bail, ensure};
use csv_core::ReadRecordResult;
use encoding_rs::Encoding;

use super::blocks::{Block, Cells, Row, Table, Visit};
use super::grid::Grid;
use super::stream::Bytes;

const BLOCK: usize = 128 << 10;
const LONGEST_ROW: usize = 8 << 20;
const MOST_COLUMNS: usize = 100_000;

pub struct Delimited<'a> {
    bytes: Bytes<'a>,
    encoding: &'static Encoding,
    separator: u8,
    /// Lines end in a carriage return alone.
    old_mac: bool,
}

impl<'a> Delimited<'a> {
    /// `start` is the first part of the text.
    pub fn new(
        bytes: Bytes<'a>,
        encoding: &'static Encoding,
        separator: Option<u8>,
        start: &[u8],
    ) -> Self {
        Self {
            bytes,
            encoding,
            separator: separator.unwrap_or_else(|| find_separator(start)),
            old_mac: !start.contains(&b'\n') && start.contains(&b'\r'),
        }
    }
}

/// The mark that stands outside quotes on most lines. The comma comes last, because it may also
/// be the decimal mark of every line.
fn find_separator(start: &[u8]) -> u8 {
    let lines = start.split(|byte| matches!(byte, b'\n' | b'\r')).take(400);
    let lines_with = |mark: u8| {
        let has_mark = |line: &&[u8]| {
            let mut unquoted = line.trim_ascii().split(|&byte| byte == b'"').step_by(2);
            unquoted.any(|part| part.contains(&mark))
        };
        lines.clone().filter(has_mark).count()
    };
    let counts = [b'\t', b';', b'|', b','].map(|mark| (mark, lines_with(mark)));
    let most = counts.iter().map(|count| count.1).max().unwrap_or(0);
    // The commas in a note must not decide for the lined-up figures below it.
    let is_lined_up = |line: &&[u8]| {
        let line = line.trim_ascii();
        line.first().is_some_and(u8::is_ascii_digit) && line.contains(&b' ')
    };
    if lines.clone().filter(is_lined_up).count() > 2 * most {
        return b' ';
    }
    let found = counts.into_iter().find(|count| 3 * count.1 > 2 * most);
    found.map_or(b' ', |count| count.0)
}

impl Table for Delimited<'_> {
    fn blocks(&mut self, each: Visit<Box<dyn Block>>) -> Result<()> {
        let mut source = self.bytes.text(self.encoding)?;
        let (mut bytes, mut line) = (Vec::new(), 1);
        loop {
            let wanted = bytes.len() + BLOCK.max(bytes.len());
            bytes.reserve(wanted + BLOCK);
            let more = source.fill(&mut bytes, wanted);
            let more = more.with_context(|| format!("line {}", line + line_ends(&bytes)))?;
            if self.old_mac {
                let returns = bytes.iter_mut().filter(|byte| **byte == b'\r');
                returns.for_each(|byte| *byte = b'\n');
            }
            let (whole, open_quote) = whole_rows(&bytes, self.separator);
            let too_long = bytes.len() - whole > LONGEST_ROW;
            if let Some(quote) = open_quote.filter(|_| too_long || !more) {
                let line = line + line_ends(&bytes[..quote]);
                bail!("line {line}: a quote is opened and never closed");
            }
            ensure!(!too_long, "line {line} is over 8 MB long");
            let rest = bytes.split_off(if more { whole } else { bytes.len() });
            let text = Text {
                lines: line_ends(&bytes) + 1,
                bytes: std::mem::replace(&mut bytes, rest),
                first_line: line,
                separator: self.separator,
            };
            line += text.lines - 1;
            if !each(Box::new(text))? || !more {
                return Ok(());
            }
        }
    }

    fn unit(&self) -> &'static str {
        "line"
    }

    fn expected_blocks(&self) -> Option<usize> {
        match self.bytes {
            Bytes::File(path) => Some(path.metadata().ok()?.len() as usize / BLOCK),
            _ => None,
        }
    }

    fn separator(&self) -> Option<u8> {
        Some(self.separator)
    }
}

pub fn line_ends(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// The length of the whole rows in `bytes`, and the place of a quote that is still open.
fn whole_rows(bytes: &[u8], separator: u8) -> (usize, Option<usize>) {
    let last_end =
        |from: usize, to: usize| memchr::memrchr(b'\n', &bytes[from..to]).map(|end| from + end + 1);
    let (mut whole, mut open, mut closed_at) = (0, None, 0);
    for quote in memchr::memchr_iter(b'"', bytes) {
        if open.take().is_some() {
            closed_at = quote + 1;
        } else if quote == closed_at || [separator, b'\n', b'\r'].contains(&bytes[quote - 1]) {
            whole = last_end(closed_at, quote).unwrap_or(whole);
            open = Some(quote);
        }
    }
    if open.is_none() {
        whole = last_end(closed_at, bytes.len()).unwrap_or(whole);
    }
    (whole, open)
}

struct Text {
    lines: usize,
    bytes: Vec<u8>,
    first_line: usize,
    separator: u8,
}

impl Block for Text {
    fn rows_at_most(&self) -> usize {
        self.lines
    }

    fn grid(&self, first_line: usize, width: usize) -> Option<Grid<'_>> {
        let ends = memchr::memchr_iter(b'\n', &self.bytes).map(|end| end + 1);
        let start =
            (std::iter::once(0).chain(ends)).nth(first_line.saturating_sub(self.first_line))?;
        let lines = first_line.max(self.first_line)..self.first_line + self.lines;
        // Any number of spaces may part two cells.
        (self.separator != b' ')
            .then(|| Grid::of(&self.bytes[start..], lines, self.separator, width))?
    }

    fn rows(&self, each: &mut dyn FnMut(Row) -> Result<bool>) -> Result<bool> {
        let (mut rest, mut line) = (&self.bytes[..], self.first_line);
        let mut spans = Vec::new();
        let mut quoted = None;
        while let Some(&first) = rest.first() {
            if matches!(first, b'\n' | b'\r') {
                line += usize::from(first == b'\n');
                rest = &rest[1..];
                continue;
            }
            spans.clear();
            let row_line = line;
            let bytes = if let Some(length) = split_plain(rest, self.separator, &mut spans) {
                let plain;
                (plain, rest) = rest.split_at(length);
                plain
            } else {
                spans.clear();
                let quoted = quoted.get_or_insert_with(|| Quoted::new(self));
                let length = quoted.split(rest, &mut spans);
                line += line_ends(&rest[..length]);
                rest = &rest[length..];
                &quoted.unescaped[..]
            };
            ensure!(
                spans.len() <= MOST_COLUMNS,
                "line {row_line} has over {MOST_COLUMNS} cells"
            );
            let spans = &spans;
            let row = Row {
                line: row_line,
                cells: Cells::Text { bytes, spans },
            };
            if !each(row)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Splits the line that starts `text` where it lies, and returns its length; None if it has a quote.
#[inline]
fn split_plain(text: &[u8], separator: u8, spans: &mut Vec<[usize; 2]>) -> Option<usize> {
    let mut start = 0;
    let mut end_cell = |end: usize| {
        // Columns that are lined up with spaces have any number between them.
        if (separator != b' ' || start < end) && spans.len() <= MOST_COLUMNS {
            spans.push([start, end]);
        }
        start = end + 1;
    };
    // Cells are too short for a search of their own, so eight bytes are tested at a time.
    for at in (0..text.len()).step_by(8) {
        let word = text[at..].first_chunk().copied().unwrap_or_else(|| {
            std::array::from_fn(|byte| text.get(at + byte).copied().unwrap_or(b'\n'))
        });
        let mut marks = may_be_marks(u64::from_le_bytes(word), separator);
        while marks != 0 {
            let byte = marks.trailing_zeros() as usize / 8;
            match word[byte] {
                mark if mark == separator => end_cell(at + byte),
                b'\n' | b'\r' => {
                    end_cell(at + byte);
                    return Some(at + byte);
                }
                b'"' => return None,
                _ => {}
            }
            marks &= marks - 1;
        }
    }
    end_cell(text.len());
    Some(text.len())
}

/// The top bit of each byte that is the separator or below `#`, as quotes and line ends are, and
/// perhaps of a few others.
#[inline]
fn may_be_marks(word: u64, separator: u8) -> u64 {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let below = |word: u64, limit: u8| word.wrapping_sub(each(limit)) & !word & each(0x80);
    below(word ^ each(separator), 1) | below(word, b'#')
}

struct Quoted {
    reader: csv_core::Reader,
    unescaped: Vec<u8>,
    ends: Vec<usize>,
}

impl Quoted {
    fn new(text: &Text) -> Self {
        let mut builder = csv_core::ReaderBuilder::new();
        Self {
            reader: builder.delimiter(text.separator).build(),
            unescaped: vec![0; text.bytes.len() + 1],
            ends: vec![0; MOST_COLUMNS.min(text.bytes.len()) + 1],
        }
    }

    /// Splits the row that starts `input`, and returns its length.
    fn split(&mut self, input: &[u8], spans: &mut Vec<[usize; 2]>) -> usize {
        let (mut length, mut written, mut cells) = (0, 0, 0);
        let mut result = ReadRecordResult::InputEmpty;
        while result == ReadRecordResult::InputEmpty {
            let (output, ends) = (&mut self.unescaped[written..], &mut self.ends[cells..]);
            let step = self.reader.read_record(&input[length..], output, ends);
            (result, length, written, cells) =
                (step.0, length + step.1, written + step.2, cells + step.3);
        }
        let mut start = 0;
        for &end in &self.ends[..cells] {
            spans.push([std::mem::replace(&mut start, end), end]);
        }
        length
    }
}
