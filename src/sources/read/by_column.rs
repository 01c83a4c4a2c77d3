//! Reads a plain block one column after another, which is faster than row by row.
//! Any doubt leaves the block to [`parse`](super::parse), which alone judges faults.

use super::parse::{Found, Parsed, Parser};
use crate::sources::cells::{self, Cell};
use crate::sources::formats::{Block, ByColumn, Grid};

impl Parser<'_> {
    pub(super) fn by_column(&self, block: &dyn Block) -> Option<Parsed> {
        let layout = self.layout;
        let has_kinds = (layout.symbol.as_ref()).is_some_and(|symbols| symbols.has_kinds());
        if has_kinds || layout.time_of_day.or(layout.known_at).is_some() {
            return None;
        }
        let time = layout.time?;
        let (mut parsed, lines) = match block.grid(layout.lines.start, layout.names.len()) {
            Some(grid) => (self.text_columns(&grid, time)?, grid.lines),
            None if self.columns.is_empty() && self.filter.takes_all() => {
                let block = block.by_column()?;
                (self.typed_columns(&block, time)?, block.lines)
            }
            None => return None,
        };
        if lines.start < layout.lines.start || lines.end > layout.lines.end {
            return None;
        }
        if layout.symbol.is_none() {
            parsed.runs.push((0, lines.len()));
        }
        parsed.lines = lines.map(|line| line as u32).collect();
        Some(parsed)
    }

    fn text_columns(&self, grid: &Grid, time: usize) -> Option<Parsed> {
        let mut parsed = Parsed::default();
        if let Some(symbols) = &self.layout.symbol {
            for (row, text) in grid.column(symbols.column).enumerate() {
                match Cell::from_text(text) {
                    Cell::Text(symbol) if self.filter.has_symbol(symbol) => {
                        parsed.end_rows(symbol, row + 1)
                    }
                    _ => return None,
                }
            }
        }
        let takes_all = self.filter.takes_all();
        let is_chosen = |stamp| takes_all || self.filter.has_time(stamp);
        parsed.stamps = (self.conventions.dates).read_all(grid.column(time), is_chosen)?;
        let stride = self.columns.len();
        let mut spans = vec![[0; 2]; grid.lines.len() * stride];
        for (first, &found) in self.columns.iter().enumerate() {
            if let Found::Number(column) = found {
                for (row, span) in grid.spans(column).enumerate() {
                    spans[row * stride + first] = span;
                }
            }
        }
        parsed.values = cells::numbers(grid.text, &spans, self.conventions.decimal)?;
        for (first, &found) in self.columns.iter().enumerate() {
            if let Found::Text(column) = found {
                let values = parsed.values[first..].iter_mut().step_by(stride);
                for (value, text) in values.zip(grid.column(column)) {
                    *value = self.category(Cell::from_text(text), &mut parsed.names);
                }
            }
        }
        Some(parsed)
    }

    /// All values are shared, so only times and symbols are left to read.
    fn typed_columns(&self, block: &ByColumn, time: usize) -> Option<Parsed> {
        let rows = block.lines.len();
        let mut parsed = Parsed {
            stamps: block.columns.get(time)?.stamps(rows)?,
            ..Parsed::default()
        };
        if let Some(symbols) = &self.layout.symbol {
            let column = block.columns.get(symbols.column)?;
            let (mut row, mut scratch) = (0, Vec::new());
            while row < rows {
                let symbol = Some(symbols.read(block.row(row), &mut scratch));
                parsed.symbols.extend(symbol.filter(|own| !own.is_empty())?);
                row += column.run_length(row..rows);
                parsed.runs.push((parsed.symbols.len(), row));
            }
        }
        Some(parsed)
    }
}
