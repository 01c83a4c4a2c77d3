//! Finds the prices: by their names, by their order where there are no names, or one set for each
//! symbol side by side.

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;

use super::names::{self, Meaning};
use super::{Columns, Field, Group, label};
use crate::sources::bars::COLUMNS;
use crate::sources::cells::{Decimal, number};
use crate::sources::options::ColumnNames;
use crate::table::Findings;

/// In the order of [`COLUMNS`], then what adjusts them.
const MEANINGS: [Meaning; 8] = [
    Meaning::Open,
    Meaning::High,
    Meaning::Low,
    Meaning::Close,
    Meaning::Volume,
    Meaning::AdjustedClose,
    Meaning::AdjustedVolume,
    Meaning::SplitFactor,
];
const CLOSE: usize = 3;
const VOLUME: usize = 4;
const ADJUSTED: usize = 5;
const ADJUSTED_VOLUME: usize = 6;
const FACTOR: usize = 7;

/// Where each of [`MEANINGS`] is.
type Places = [Option<usize>; MEANINGS.len()];
type BySymbol = Vec<(Option<String>, Places)>;

pub(super) fn find(
    columns: &mut Columns,
    given: &ColumnNames,
    extra: &[String],
    has_symbols: bool,
    notes: &mut Findings,
) -> Result<(Vec<Field>, Vec<Group>)> {
    let mut places = Places::default();
    for (place, name) in places.iter_mut().zip(given.prices()) {
        *place = name.as_ref().map(|name| columns.claim(name)).transpose()?;
    }
    let is_given = places.iter().any(Option::is_some);
    let mut symbols = match columns.header.tickers.clone() {
        Some(tickers) if !is_given => under_tickers(columns, &tickers),
        _ if columns.header.is_named => by_name(columns, places, has_symbols, notes)?,
        _ if is_given => vec![(None, places)],
        _ => vec![(None, by_order(columns)?)],
    };
    for (_, places) in &mut symbols {
        if places[ADJUSTED].is_some() {
            places[FACTOR] = None;
        }
        // With one set of prices, the volume that goes with it is the volume.
        if places[CLOSE].is_none() {
            places.swap(CLOSE, ADJUSTED);
            places[VOLUME] = places[ADJUSTED_VOLUME].take().or(places[VOLUME]);
        } else if places[ADJUSTED].is_none() {
            places[VOLUME] = places[VOLUME].or(places[ADJUSTED_VOLUME].take());
        }
        let has_volume = places[VOLUME].is_some();
        places[ADJUSTED_VOLUME].take_if(|_| has_volume);
    }
    ensure!(
        symbols.iter().any(|(_, places)| places[CLOSE].is_some()),
        "no column of closing prices among {}; name it with `columns: {{close: NAME}}`",
        columns.listed()
    );
    ensure!(
        extra.is_empty() || symbols.len() == 1,
        "`extra` needs one symbol in each row, and this file has several side by side"
    );
    let extra_places = extra.iter().map(|name| columns.claim(name).map(Some));
    let extra_places = extra_places.collect::<Result<Vec<_>>>()?;
    let is_found = |&field: &usize| symbols.iter().any(|(_, places)| places[field].is_some());
    let found: Vec<usize> = (0..MEANINGS.len()).filter(is_found).collect();
    if !found.contains(&VOLUME) && !found.contains(&ADJUSTED_VOLUME) && symbols.len() == 1 {
        report_unused_volume(columns, notes);
    }
    let name = |&field: &usize| match field {
        ADJUSTED => Field::AdjustedClose,
        ADJUSTED_VOLUME => Field::AdjustedVolume,
        FACTOR => Field::SplitFactor,
        _ => Field::Shown(COLUMNS[field].to_owned()),
    };
    let group = |(symbol, places): (Option<String>, Places)| {
        let columns = found.iter().map(|&field| places[field]);
        let columns = columns.chain(extra_places.iter().copied()).collect();
        Group { symbol, columns }
    };
    let fields = found
        .iter()
        .map(name)
        .chain(extra.iter().cloned().map(Field::Shown));
    Ok((fields.collect(), symbols.into_iter().map(group).collect()))
}

fn report_unused_volume(columns: &Columns, notes: &mut Findings) {
    let is_likely =
        |&column: &usize| names::may_be_volume(columns.name(column)) && columns.is_numeric(column);
    if let Some(column) = columns.free().find(is_likely) {
        let (label, name) = (label(&columns.header.names, column), columns.name(column));
        notes.warn(format!(
            "column {label} may be the volume, and is not read; if it is, set `columns: {{volume: {name:?}}}`"
        ));
    }
}

fn by_name(
    columns: &Columns,
    mut places: Places,
    has_symbols: bool,
    notes: &mut Findings,
) -> Result<BySymbol> {
    let side_by_side = || {
        let split = |column| Some((names::symbol_and_meaning(columns.name(column))?, column));
        gather(columns.free().filter_map(split))
    };
    let has = |meaning| !columns.ranked(meaning).is_empty();
    let has_close = places[CLOSE].or(places[ADJUSTED]).is_some()
        || has(Meaning::Close)
        || has(Meaning::AdjustedClose);
    if !has_close && !has_symbols {
        let mut symbols = side_by_side();
        symbols.retain(|(_, places)| places[CLOSE].or(places[ADJUSTED]).is_some());
        // A lone `close_usd` or `Bid Close` names no symbol.
        if let [(symbol, _)] = &mut symbols[..] {
            symbol.take_if(|name| name.contains(char::is_lowercase) || name == "USD");
        }
        if !symbols.is_empty() {
            return Ok(symbols);
        }
    }
    for (place, meaning) in places.iter_mut().zip(MEANINGS) {
        match columns.ranked(meaning)[..] {
            _ if place.is_some() => {}
            [(rank, first), (next_rank, second), ..] if rank == next_rank && meaning.is_price() => {
                bail!(
                    "columns {} and {} are both named like {}; choose one by its number in `columns`",
                    first + 1,
                    second + 1,
                    label(&columns.header.names, first)
                )
            }
            [(_, column), ..] => *place = Some(column),
            [] => {}
        }
    }
    // One such name may be a ticker, as LOW is.
    let is_named = |&column: &usize| !columns.name(column).is_empty() && columns.is_numeric(column);
    let numeric: Vec<_> = columns.free().filter(is_named).collect();
    let is_field = |&column: &usize| columns.name(column).contains(char::is_lowercase);
    let recognised = places.iter().flatten();
    if has_close || recognised.clone().count() > 1 || recognised.clone().any(is_field) {
        return Ok(vec![(None, places)]);
    }
    Ok(match numeric[..] {
        [only] => vec![(None, closes(only))],
        _ if has_symbols => Vec::new(),
        _ => {
            let names: Vec<_> = numeric.iter().map(|&c| columns.name(c)).collect();
            if names
                .iter()
                .any(|name| name.contains(char::is_lowercase) || !name.is_ascii())
            {
                notes.warn(
                    "no column is named as a price, so each is read as the closes of a symbol; if \
                     they are one symbol's prices, name them in `columns`",
                );
            }
            let symbol = |&column: &usize| (Some(columns.name(column).to_owned()), closes(column));
            numeric.iter().map(symbol).collect()
        }
    })
}

fn closes(column: usize) -> Places {
    std::array::from_fn(|field| (field == CLOSE).then_some(column))
}

fn under_tickers(columns: &Columns, tickers: &[String]) -> BySymbol {
    gather(columns.free().filter_map(|column| {
        // pandas tells repeated names apart as `Close.1`.
        let name = columns
            .name(column)
            .trim_end_matches(|c: char| c.is_ascii_digit());
        let symbol = tickers.get(column).filter(|symbol| !symbol.is_empty())?;
        Some(((symbol.clone(), names::meaning(name)?.0), column))
    }))
}

fn gather(found: impl Iterator<Item = ((String, Meaning), usize)>) -> BySymbol {
    let mut symbols = IndexMap::<Option<String>, Places>::new();
    for ((symbol, meaning), column) in found {
        if let Some(field) = MEANINGS.iter().position(|&known| known == meaning) {
            symbols.entry(Some(symbol)).or_default()[field].get_or_insert(column);
        }
    }
    symbols.into_iter().collect()
}

/// One number is a close. Four or more are open, high, low, close and volume, if the values agree.
fn by_order(columns: &Columns) -> Result<Places> {
    let numeric: Vec<_> = columns.free().filter(|&c| columns.is_numeric(c)).collect();
    let place = |position: usize| numeric.get(position).copied();
    if let [only] = numeric[..] {
        return Ok(closes(only));
    }
    let is_bar = |record: &&crate::sources::formats::Record| {
        let [open, high, low, close] = [0, 1, 2, 3].map(|position| {
            let cell = record.row().get(place(position).unwrap_or(usize::MAX));
            let read = number(cell, Decimal::Point).or(number(cell, Decimal::Comma));
            read.unwrap_or(f64::NAN)
        });
        low <= open && low <= close && open <= high && close <= high
    };
    let rows = columns.header.data;
    ensure!(
        10 * rows.iter().filter(is_bar).count() >= 8 * rows.len(),
        "the columns have no names and are not open, high, low, close; number them from 1, as in \
         `columns: {{time: 1, close: 3}}`"
    );
    Ok(std::array::from_fn(|field| {
        place(field).filter(|_| field <= VOLUME)
    }))
}
