//! Parses a table's blocks in parallel, and hands their rows to the symbols in order.

use std::collections::{HashSet, VecDeque};
use std::sync::mpsc::{self, Receiver};

use anyhow::Result;
use indexmap::IndexMap;

use super::parse::{Parsed, Parser};
use super::remarks::Remarks;
use super::series::Series;
use super::stacked;
use crate::sources::cells;
use crate::sources::formats::{Cell, Table};
use crate::table::Column;

/// The blocks held at once, which bounds the memory beside the result.
const BATCH: usize = 32;

pub struct BySymbol<'a> {
    parser: &'a Parser<'a>,
    /// Each symbol as written, with its place in `series`.
    places: IndexMap<Vec<u8>, usize>,
    /// The entry of `places` that is tried first: symbols tend to recur in the same order.
    guess: usize,
    pub series: IndexMap<String, Series>,
    /// In place of `series`, the rows of all symbols, and the symbol of each.
    pub stack: Option<(Series, Column)>,
    /// The texts of every category.
    pub names: HashSet<String>,
    pub remarks: Remarks,
}

impl<'a> BySymbol<'a> {
    pub fn from(table: &mut dyn Table, parser: &'a Parser, may_stack: bool) -> Result<Self> {
        let mut sorted = Self {
            parser,
            places: IndexMap::new(),
            guess: 0,
            series: IndexMap::new(),
            stack: None,
            names: HashSet::new(),
            remarks: Remarks::default(),
        };
        let (batches, mut done) = (table.expected_blocks().unwrap_or(0) / BATCH + 1, 0);
        let mut waiting = VecDeque::new();
        // This thread reads and distributes, and parses only while it has to wait.
        let last = rayon::in_place_scope_fifo(|scope| {
            table.blocks(&mut |block| {
                let (sender, receiver) = mpsc::sync_channel(1);
                scope.spawn_fifo(move |_| _ = sender.send(parser.parse(&*block)));
                waiting.push_back(receiver);
                if waiting.len() == BATCH {
                    sorted.distribute(&finished(waiting.pop_front().expect("it is full"))?);
                    done += 1;
                    // Room for the rest at the first batch's rate saves copying as the columns grow.
                    if done == BATCH {
                        let all = sorted.series.values_mut();
                        all.for_each(|series| series.reserve(batches));
                    }
                }
                Ok(true)
            })?;
            waiting.drain(..).map(finished).collect::<Result<Vec<_>>>()
        })?;
        if may_stack && done == 0 {
            sorted.stack = stacked::rows(&last, parser);
        }
        for parsed in &last {
            match sorted.stack {
                Some(_) => sorted.note(parsed),
                None => sorted.distribute(parsed),
            }
        }
        Ok(sorted)
    }

    fn note(&mut self, parsed: &Parsed) {
        self.remarks.add(&parsed.remarks);
        self.names.extend(parsed.names.iter().cloned());
    }

    fn distribute(&mut self, parsed: &Parsed) {
        self.note(parsed);
        let (parser, layout) = (self.parser, self.parser.layout);
        let fields = parser.fields();
        let stride = fields * parser.symbols.len();
        for (symbol, rows) in parsed.runs() {
            for (position, own) in parser.symbols.iter().enumerate() {
                let series = self.series_of(if symbol.is_empty() {
                    own.as_bytes()
                } else {
                    symbol
                });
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
        }
    }

    fn series_of(&mut self, written: &[u8]) -> &mut Series {
        let guessed = self
            .places
            .get_index(self.guess)
            .filter(|entry| entry.0 == written);
        let found = guessed
            .map(|_| self.guess)
            .or_else(|| self.places.get_index_of(written));
        let found = found.unwrap_or_else(|| {
            let entry = self.series.entry(match self.parser.layout.symbol {
                Some(_) => cells::symbol(Cell::Text(written)),
                None => String::from_utf8_lossy(written).into_owned(),
            });
            let place = entry.index();
            entry.or_insert_with(|| Series::new(self.parser));
            self.places.insert_full(written.to_vec(), place).0
        });
        self.guess = found + 1;
        &mut self.series[self.places[found]]
    }
}

/// Waits for a block, and meanwhile parses those that no other thread has taken.
fn finished(block: Receiver<Result<Parsed>>) -> Result<Parsed> {
    loop {
        if let Ok(parsed) = block.try_recv() {
            return parsed;
        }
        if rayon::yield_local() != Some(rayon::Yield::Executed) {
            return block.recv()?;
        }
    }
}
