//! Keeps the rows of a file with a few for each symbol together, as a [stack](crate::sources::stack).

use std::collections::HashMap;
use std::sync::Arc;

use super::parse::{Parsed, Parser};
use super::series::Series;
use crate::sources::cells::{self, Cell};
use crate::sources::stack::SYMBOLS;
use crate::table::{Categories, Column, Role, Time};

const FEWEST_SYMBOLS: usize = 8;
/// With more rows than this for each symbol, a frame for each costs little.
const MOST_ROWS_EACH: usize = 32;

/// All the rows as one series, and their symbols. A file that needs judging symbol by symbol has
/// none: one whose times repeat or fall, or of which only some have an offset.
pub fn rows(blocks: &[Parsed], parser: &Parser) -> Option<(Series, Column)> {
    let layout = parser.layout;
    if layout.symbol.is_none() || layout.time.is_none() || layout.known_at.is_some() {
        return None;
    }
    let stamps = || blocks.iter().flat_map(|parsed| &parsed.stamps);
    let (rows, zoned) = (
        stamps().count(),
        stamps().filter(|s| s.offset.is_some()).count(),
    );
    let runs = blocks.iter().map(|parsed| parsed.runs.len()).sum();
    let (mut latest, mut names) = (HashMap::with_capacity(runs), Vec::new());
    let mut codes = Vec::with_capacity(rows);
    for parsed in blocks {
        for (written, rows) in parsed.runs() {
            let name = cells::symbol(Cell::Text(written));
            let code = Categories::code(&name);
            let latest = latest.entry(code.to_bits()).or_insert_with(|| {
                names.push(name);
                Time::MIN
            });
            for stamp in &parsed.stamps[rows] {
                if stamp.time() <= std::mem::replace(latest, stamp.time()) {
                    return None;
                }
                codes.push(code);
            }
        }
    }
    let is_short = names.len() >= FEWEST_SYMBOLS && rows <= MOST_ROWS_EACH * names.len();
    if !is_short || (1..rows).contains(&zoned) {
        return None;
    }
    let mut series = Series::new(parser);
    for parsed in blocks {
        series.extend(parsed, 0..parsed.stamps.len(), 0, parser.fields());
    }
    let names = Role::Category(Arc::new(Categories::from_iter(names)));
    Some((series, Column::new(SYMBOLS, codes).with_role(names)))
}
