//! Parses a table's blocks in parallel, and deals their rows out to the symbols in order.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::parse::{Parsed, Parser};
use super::series::Series;
use crate::sources::cells;
use crate::sources::formats::{Block, Cell, Table};

/// The blocks held at once, which bounds the memory beside the result.
const BATCH: usize = 32;

pub struct Gathered<'a> {
    parser: &'a Parser<'a>,
    /// The symbol of rows that name none.
    default_symbol: &'a str,
    /// Each symbol as written, with its place in `series`.
    places: HashMap<Vec<u8>, usize>,
    pub series: IndexMap<String, Series>,
    pub skipped: usize,
    pub first_skipped: Option<usize>,
}

impl<'a> Gathered<'a> {
    pub fn from(
        table: &mut dyn Table,
        parser: &'a Parser,
        default_symbol: &'a str,
    ) -> Result<Self> {
        let mut gathered = Self {
            parser,
            default_symbol,
            places: HashMap::new(),
            series: IndexMap::new(),
            skipped: 0,
            first_skipped: None,
        };
        let (mut blocks, mut parsed) = (Vec::new(), Vec::new());
        table.blocks(&mut |block| {
            blocks.push(block);
            if blocks.len() == BATCH {
                parsed = gathered.step(std::mem::take(&mut blocks), &parsed)?;
            }
            Ok(true)
        })?;
        let last = gathered.step(blocks, &parsed)?;
        last.iter().for_each(|parsed| gathered.deal(parsed));
        Ok(gathered)
    }

    /// Parses one batch while the batch before it is dealt out.
    fn step(&mut self, blocks: Vec<Block>, earlier: &[Parsed]) -> Result<Vec<Parsed>> {
        let parser = self.parser;
        let parse = || blocks.into_par_iter().map(|block| parser.parse(&block));
        let ((), parsed) = rayon::join(
            || earlier.iter().for_each(|parsed| self.deal(parsed)),
            || parse().collect::<Vec<_>>(),
        );
        parsed.into_iter().collect()
    }

    fn deal(&mut self, parsed: &Parsed) {
        self.skipped += parsed.skipped.len();
        self.first_skipped = self.first_skipped.or(parsed.skipped.first().copied());
        let layout = self.parser.layout;
        let fields = layout.fields.len();
        let stride = fields * layout.groups.len();
        let (mut symbol_start, mut row_start) = (0, 0);
        for &(symbol_end, row_end) in &parsed.runs {
            let (symbol, rows) = (
                &parsed.symbols[symbol_start..symbol_end],
                row_start..row_end,
            );
            for (position, group) in layout.groups.iter().enumerate() {
                let series = self.series_of(group.symbol.as_ref().map_or(symbol, |s| s.as_bytes()));
                let first = position * fields;
                if layout.groups.len() == 1 {
                    series.extend(parsed, rows.clone(), first, stride);
                    continue;
                }
                // Side by side, an empty stretch is a day on which only other symbols traded.
                for row in rows.clone() {
                    let values = &parsed.values[row * stride + first..][..fields];
                    if values.iter().any(|value| !value.is_nan()) {
                        series.extend(parsed, row..row + 1, first, stride);
                    }
                }
            }
            (symbol_start, row_start) = (symbol_end, row_end);
        }
    }

    fn series_of(&mut self, written: &[u8]) -> &mut Series {
        let place = self.places.get(written).copied().unwrap_or_else(|| {
            let entry = self.series.entry(match written {
                [] => self.default_symbol.to_owned(),
                _ => cells::symbol(Cell::Text(written)),
            });
            let place = entry.index();
            entry.or_insert_with(|| Series::new(self.parser.layout.fields.len()));
            self.places.insert(written.to_vec(), place);
            place
        });
        &mut self.series[place]
    }
}
