//! Writes CSV that reads back to the same bits, and in which a spreadsheet runs nothing.

use std::io::{self, Write};
use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::shared_names;
use crate::table::{Cell, Clock, Frame, Panel, ResultTable, Role};

/// The rows that one thread formats at a time, and how many such blocks are held at once.
const BLOCK: usize = 4096;
const BLOCKS_HELD: usize = 32;

/// A failure to write is a plain [`io::Error`], so that a caller can tell a closed pipe.
pub fn write_csv(panel: &Panel, mut out: impl Write) -> Result<()> {
    let is_dated = panel.frames.iter().all(|f| f.index.clock != Clock::Undated);
    let leading = is_dated.then_some("time").into_iter().chain(["symbol"]);
    let names = leading.chain(shared_names(panel)?);
    out.write_all(&header(names)?)?;
    let mut blocks = Vec::new();
    for frame in &panel.frames {
        let starts = (0..frame.len()).step_by(BLOCK);
        blocks.extend(starts.map(|start| (frame, start..frame.len().min(start + BLOCK))));
    }
    for held in blocks.chunks(BLOCKS_HELD) {
        let texts = held.par_iter().map(|(f, rows)| block(f, rows.clone()));
        for text in texts.collect::<Vec<_>>() {
            out.write_all(&text?)?;
        }
    }
    Ok(out.flush()?)
}

pub fn write_table_csv(table: &ResultTable, mut out: impl Write) -> Result<()> {
    out.write_all(&header(table.columns.iter().map(String::as_str))?)?;
    let mut lines = Lines::new();
    for row in &table.rows {
        for cell in row {
            match cell {
                Cell::Number(number) => lines.number(*number)?,
                Cell::Text(text) => lines.text(text)?,
                Cell::Time {
                    time,
                    clock,
                    offset,
                } => lines.text(&clock.format(*time, *offset))?,
            }
        }
        lines.end()?;
    }
    out.write_all(&lines.finish()?)?;
    Ok(out.flush()?)
}

fn header<'a>(names: impl Iterator<Item = &'a str>) -> io::Result<Vec<u8>> {
    let mut lines = Lines::new();
    for name in names {
        lines.text(name)?;
    }
    lines.end()?;
    lines.finish()
}

fn block(frame: &Frame, rows: Range<usize>) -> io::Result<Vec<u8>> {
    let mut lines = Lines::new();
    for row in rows {
        if frame.index.clock != Clock::Undated {
            lines.text(&frame.index.format(row))?;
        }
        lines.text(&frame.symbol)?;
        for column in frame.shown() {
            match column.role {
                Role::Value => lines.number(column.values[row])?,
                _ => lines.text(column.text(row).unwrap_or_default())?,
            }
        }
        lines.end()?;
    }
    lines.finish()
}

struct Lines {
    writer: csv::Writer<Vec<u8>>,
    digits: Vec<u8>,
}

impl Lines {
    fn new() -> Self {
        Self {
            writer: csv::Writer::from_writer(Vec::new()),
            digits: Vec::new(),
        }
    }

    fn text(&mut self, text: &str) -> csv::Result<()> {
        let starts_a_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']);
        if starts_a_formula && !text.parse::<f64>().is_ok_and(f64::is_finite) {
            return self.writer.write_field(format!("'{text}"));
        }
        self.writer.write_field(text)
    }

    fn number(&mut self, number: f64) -> csv::Result<()> {
        self.digits.clear();
        if number == 0.0 || (1e-5..1e16).contains(&number.abs()) {
            write!(self.digits, "{number}")?;
        } else if !number.is_nan() {
            write!(self.digits, "{number:e}")?;
        }
        self.writer.write_field(&self.digits)
    }

    fn end(&mut self) -> csv::Result<()> {
        self.writer.write_record(None::<&[u8]>)
    }

    fn finish(self) -> io::Result<Vec<u8>> {
        self.writer.into_inner().map_err(|error| error.into_error())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Class, Column};

    #[test]
    fn text_stays_text_and_numbers_keep_their_bits() {
        let mut frame = Frame::daily("=1+1", &[("a,b", &[-0.1 - 0.2, f64::NAN, 1e-9])]);
        let role = Role::Class(Class::list(&[("up", 1), ("down", -1)]));
        let label = Column::new("label", vec![1.0, 0.0, f64::NAN]).with_role(role);
        frame.columns.push(label);
        frame.columns.push(Column::internal("x", vec![0.0; 3]));
        let mut text = Vec::new();
        write_csv(&frame.into(), &mut text).unwrap();
        assert_eq!(
            String::from_utf8(text).unwrap(),
            "time,symbol,\"a,b\",label\n1970-01-01,'=1+1,-0.30000000000000004,down\n\
             1970-01-02,'=1+1,,up\n1970-01-03,'=1+1,1e-9,\n"
        );
    }
}
