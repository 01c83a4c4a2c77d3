//! The shares that an account holds, from a table of symbols and quantities such as brokers export.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::cells::{self, Cell, Decimal, NumberInference};
use super::formats::{self, Input, Place, Row, Table};
use super::layout::{HEAD, names};
use super::options::Options;

/// The names of the column of shares, the likeliest first.
const SHARES: &str = "shares quantity qty netquantity netqty position pos units holding holdings \
                      sharesheld noofshares numberofshares anzahl stück stueck menge bestand \
                      quantité cantidad quantidade 持仓数量 股票余额 数量";
const SIDES: [&str; 3] = ["side", "longshort", "direction"];
const DATES: [&str; 5] = ["date", "time", "asof", "asofdate", "reportdate"];
const MOST_ROWS: usize = 1_000_000;

/// One row of the table. A symbol may have several, one for each lot or account.
#[derive(Clone, Debug, PartialEq)]
pub struct Lot {
    /// It may be empty, as in a row of totals.
    pub symbol: String,
    /// Negative for a short. A row of cash or of totals has no number, and says what it has instead.
    pub shares: Result<f64, String>,
}

struct Header {
    line: usize,
    symbols: usize,
    shares: usize,
    side: Option<usize>,
    /// The names of the columns, in the form of [`names::key`].
    keys: Vec<String>,
}

impl Header {
    fn of(row: Row) -> Option<Self> {
        let texts = Vec::from_iter(row.cells().map(|cell| cell.to_string()));
        let keys = Vec::from_iter(texts.iter().map(|text| key(text)));
        let find = |name: &str| keys.iter().position(|key| key == name);
        let shares = SHARES.split(' ').find_map(find)?;
        // pandas leaves its index unnamed.
        let index = keys[0].is_empty().then_some(0);
        let symbols = find("financialinstrument").or(names::best_for_symbols(&texts));
        Some(Self {
            line: row.line,
            symbols: symbols.or(index.filter(|_| keys.len() == 2))?,
            shares,
            side: SIDES.into_iter().find_map(find),
            keys,
        })
    }

    fn is_repeated(&self, row: Row) -> bool {
        key(&row.get(self.shares).to_string()) == self.keys[self.shares]
    }

    fn shares(&self, row: Row, decimal: Decimal) -> Result<f64, String> {
        let cell = row.get(self.shares);
        if row.is_delimited()
            && row
                .cells()
                .skip(self.keys.len())
                .any(|own| own != Cell::Empty)
        {
            return Err("it has more cells than the header; quote a number such as 1,000".into());
        }
        let shares = cells::number(cell, decimal).filter(|shares| !shares.is_nan());
        let shares = shares.filter(|_| !cell.to_string().contains('%'));
        let shares =
            shares.ok_or_else(|| format!("{} is not a number of shares", cell.quoted()))?;
        let side = self.side.map(|side| key(&row.get(side).to_string()));
        let is_short = |(column, cell): (usize, Cell)| {
            column != self.symbols && key(&cell.to_string()) == "short"
        };
        match side.as_deref() {
            _ if row.cells().enumerate().any(is_short) => Ok(-shares.abs()),
            Some("short" | "s" | "sell" | "sold") => Ok(-shares.abs()),
            None | Some("" | "long" | "l" | "buy" | "b" | "bought") => Ok(shares),
            Some(other) => Err(format!(
                "`{}` is neither long nor short",
                cells::excerpt(other, 60)
            )),
        }
    }
}

/// `Qty (Quantity)` as `qty`.
fn key(name: &str) -> String {
    names::key(name.split('(').next().unwrap_or_default())
}

pub fn read(path: &Path) -> Result<Vec<Lot>> {
    let (mut lots, mut first_row) = (None, None);
    let mut each = |place: Place, table: &mut dyn Table| {
        let head = table.head(HEAD)?;
        let cells = head.iter().take(1).flat_map(|record| record.row().cells());
        first_row.get_or_insert_with(|| Vec::from_iter(cells.map(Cell::quoted)).join(", "));
        match (head.iter().find_map(|own| Header::of(own.row())), place) {
            (Some(_), Place::Sheet(part) | Place::Member(part)) if lots.is_some() => {
                bail!("`{part}` is a second table of holdings; keep only one")
            }
            (Some(header), _) => lots = Some(rows(table, &header)?),
            (None, _) => {}
        }
        Ok(())
    };
    let name = || path.display().to_string();
    formats::tables(Input::File(path), &Options::default(), &mut each).with_context(name)?;
    lots.with_context(|| {
        format!(
            "{}: holdings need the columns `symbol` and `shares`; its first row has {}",
            name(),
            cells::excerpt(&first_row.unwrap_or_default(), 200)
        )
    })
}

fn rows(table: &mut dyn Table, header: &Header) -> Result<Vec<Lot>> {
    let (unit, separator) = (table.unit(), table.separator());
    let mut inference = NumberInference::default();
    table.rows(&mut |row| {
        // Prices and values tell the decimal mark where whole shares do not.
        for cell in row.cells().filter(|_| row.line > header.line) {
            inference.see(cell, row.line);
        }
        Ok(!inference.is_settled())
    })?;
    let decimal = match inference.decide(separator, unit) {
        Ok(decimal) => Some(decimal),
        Err(_) => (separator == Some(b',')).then_some(Decimal::Point),
    };
    let dated = header
        .keys
        .iter()
        .position(|key| DATES.contains(&key.as_str()));
    let (mut lots, mut dates) = (Vec::new(), HashMap::new());
    table.rows(&mut |row| {
        let symbol = cells::symbol(row.get(header.symbols));
        if row.line <= header.line || row.filled() == 0 || header.is_repeated(row) {
            return Ok(true);
        }
        ensure!(lots.len() < MOST_ROWS, "it has over {MOST_ROWS} rows");
        let date = dated.map(|column| row.get(column).to_string());
        ensure!(
            symbol.is_empty() || *dates.entry(symbol.clone()).or_insert(date.clone()) == date,
            "{unit} {}: {} has rows of several dates; keep the latest, or if they are lots, remove the dates",
            row.line,
            cells::excerpt(&symbol, 60)
        );
        let read = |decimal| header.shares(row, decimal);
        let shares = match decimal.map(read) {
            Some(shares) => shares,
            None if read(Decimal::Point) == read(Decimal::Comma) => read(Decimal::Point),
            None => Err(format!(
                "{} may have a decimal mark or a thousands mark; write it without either",
                row.get(header.shares).quoted()
            )),
        };
        let shares = shares.map_err(|fault| format!("{unit} {}: {fault}", row.line));
        lots.push(Lot { symbol, shares });
        Ok(true)
    })?;
    let is_nameless = |lot: &Lot| lot.symbol.is_empty();
    ensure!(
        !lots.iter().all(is_nameless) || lots.iter().all(|lot| lot.shares.is_err()),
        "its rows have no symbols"
    );
    Ok(lots)
}
