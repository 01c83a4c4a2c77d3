//! The orders, in whole shares, that turn an account's holdings into the predicted book.

use std::collections::HashMap;
use std::io::BufWriter;
use std::path::Path;

use anyhow::anyhow;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::{Latest, Predictions};
use crate::disk;
use crate::engine::{Engine, Result};
use crate::report::text::some_of;
use crate::sources::export::{write_table_csv, write_table_parquet};
use crate::sources::holdings::{self, Lot};
use crate::spec::SpecError;
use crate::table::{Cell, ResultTable};

const LARGEST_CAPITAL: f64 = 1e15;
/// So that 0.3 of 1,000 at 100 is three shares, although the product falls just short.
const ROUNDING: f64 = 1e-9;

/// What an account holds. Collect one from pairs of a symbol and its shares, negative for a short, or
/// see [`Engine::read_holdings`]. The default holds nothing.
#[derive(Clone, Debug, Default)]
pub struct Holdings(Vec<Lot>);

impl<S: Into<String>> FromIterator<(S, f64)> for Holdings {
    fn from_iter<I: IntoIterator<Item = (S, f64)>>(pairs: I) -> Self {
        let lot = |(symbol, shares): (S, f64)| Lot {
            symbol: symbol.into(),
            shares: (Some(shares).filter(|own| own.is_finite()))
                .ok_or_else(|| format!("{shares} is not a number of shares")),
        };
        Self(pairs.into_iter().map(lot).collect())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Order {
    /// As the holdings spell it, if they have it.
    pub symbol: String,
    /// `sell`, `short`, `cover` or `buy`. A change of side takes two orders.
    pub action: &'static str,
    /// Above zero. It is whole, unless it closes a holding that is not.
    pub shares: f64,
    /// The last close, as quoted.
    pub price: f64,
    /// What it adds to the holding: negative for a sale.
    pub value: f64,
    /// The shares before and after it.
    pub before: f64,
    pub after: f64,
    /// The share of the capital that is aimed at.
    pub weight: f64,
    /// The bar that it was decided on.
    pub time: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Orders {
    /// Those that close come first, since they free the capital.
    pub orders: Vec<Order>,
    /// The capital less the net value of the holdings afterwards, before costs.
    pub cash: f64,
    pub warnings: Vec<String>,
}

impl Orders {
    /// Writes a `.parquet` file, or else CSV.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let columns = [
            "symbol", "action", "shares", "price", "value", "before", "after", "weight", "time",
        ];
        let mut table = ResultTable::new("orders", columns);
        for own in &self.orders {
            let numbers = [
                own.shares, own.price, own.value, own.before, own.after, own.weight,
            ];
            let texts = [&*own.symbol, own.action].map(Cell::from).into_iter();
            let cells = texts
                .chain(numbers.map(Cell::from))
                .chain([own.time.as_str().into()]);
            table.rows.push(cells.collect());
        }
        let path = path.as_ref();
        Ok(disk::replace(path, |file| {
            match path
                .extension()
                .is_some_and(|own| own.eq_ignore_ascii_case("parquet"))
            {
                true => write_table_parquet(&table, file),
                false => write_table_csv(&table, BufWriter::new(file)),
            }
        })?)
    }
}

impl Engine {
    /// Reads a table of symbols and shares, in any format that `fetch` reads.
    pub fn read_holdings(&self, path: impl AsRef<Path>) -> Result<Holdings> {
        let path = path.as_ref();
        Ok(Holdings(self.install(|| holdings::read(path))?))
    }

    /// The orders that give each symbol its [`book_weight`](Latest::book_weight) of `capital`, at its
    /// last quoted close. A holding that the predictions do not cover is left alone, with a warning.
    pub fn orders(
        &self,
        predictions: &Predictions,
        holdings: &Holdings,
        capital: f64,
    ) -> Result<Orders> {
        if !(capital > 0.0 && capital <= LARGEST_CAPITAL) {
            let message = format!(
                "the capital must be above 0 and at most {LARGEST_CAPITAL:e}, not {capital}"
            );
            return Err(SpecError::new(message).into());
        }
        let book = book(predictions)?;
        let (held, unknown) = match_symbols(holdings, &book)?;
        let (mut closing, mut opening, mut cash) = (Vec::new(), Vec::new(), capital);
        let (mut unpriced, mut too_dear) = (Vec::new(), Vec::new());
        for (&symbol, &(latest, weight)) in &book {
            let (spelled, before) = held.get(symbol).copied().unwrap_or((symbol, 0.0));
            let Some(price) = latest.prediction.close.filter(|&close| close > 0.0) else {
                unpriced.extend((weight != 0.0 || before != 0.0).then_some(symbol));
                continue;
            };
            let exact = weight * capital / price;
            let after = shares_to_hold(before, exact);
            too_dear.extend((after == 0.0 && weight != 0.0).then_some(symbol));
            cash -= after * price;
            let order = |before: f64, after: f64| Order {
                symbol: spelled.to_owned(),
                action: match (after > before, before + after > 0.0) {
                    (true, true) => "buy",
                    (false, true) => "sell",
                    (false, false) => "short",
                    (true, false) => "cover",
                },
                shares: rounded((after - before).abs(), 1e8),
                price,
                value: rounded((after - before) * price, 1e6),
                before,
                after,
                weight,
                time: latest.prediction.time.clone(),
            };
            if before * after < 0.0 {
                closing.push(order(before, 0.0));
                opening.push(order(0.0, after));
            } else if after.abs() < before.abs() {
                closing.push(order(before, after));
            } else if after != before {
                opening.push(order(before, after));
            }
        }
        let warnings = [
            (
                unknown,
                "these holdings have no target, so they are left alone and are no part of the capital",
            ),
            (
                unpriced,
                "these have no price on their last bar, so they get no order",
            ),
            (too_dear, "the capital buys less than one share of these"),
        ];
        let warnings = warnings
            .into_iter()
            .filter(|(symbols, _)| !symbols.is_empty());
        closing.append(&mut opening);
        Ok(Orders {
            orders: closing,
            cash: rounded(cash, 1e6),
            warnings: warnings
                .map(|(symbols, text)| format!("{text}: {}", some_of(symbols)))
                .collect(),
        })
    }
}

/// Each symbol's entry and weight.
type Book<'a> = IndexMap<&'a str, (&'a Latest, f64)>;

fn book(predictions: &Predictions) -> Result<Book<'_>> {
    let weighted = || (predictions.latest.iter()).filter_map(|own| Some((own, own.book_weight?)));
    let name = |(own, _): (&Latest, f64)| format!("`{}` in `{}`", own.prediction.node, own.variant);
    let backtests = IndexSet::<_>::from_iter(weighted().map(name));
    let (message, help) = match backtests.len() {
        1 => {
            return Ok(weighted()
                .map(|own| (&*own.0.prediction.symbol, own))
                .collect());
        }
        0 => (
            "no symbol has a target weight, so there is nothing to order".to_owned(),
            "orders follow a `backtest` node",
        ),
        _ => (
            format!(
                "orders can follow only one backtest, and there are {}",
                some_of(backtests)
            ),
            "choose with --variant or --set, or remove a node with `--set NAME=null`",
        ),
    };
    Err(SpecError::new(message).help(help.to_owned()).into())
}

/// By the book's symbol: the holdings' spelling of it, and the sum of its lots.
type Held<'a> = HashMap<&'a str, (&'a str, f64)>;

/// Also gives the holdings that the book lacks. Brokers write `BRK.B`, `BRK B` or `brk/b` for `BRK-B`.
fn match_symbols<'a>(holdings: &'a Holdings, book: &Book<'a>) -> Result<(Held<'a>, Vec<&'a str>)> {
    let bare = |symbol: &str| {
        let parts = symbol
            .split(['.', '-', '/', ' ', '_', '*'])
            .filter(|part| !part.is_empty());
        // A spreadsheet drops the zeros of 000001.
        Vec::from_iter(parts.map(|part| part.trim_start_matches('0').to_uppercase()))
    };
    let mut alike = HashMap::<_, Vec<&str>>::new();
    book.keys()
        .for_each(|symbol| alike.entry(bare(symbol)).or_default().push(symbol));
    let (mut held, mut unknown) = (Held::new(), IndexSet::new());
    for Lot { symbol, shares } in &holdings.0 {
        let known = match (
            book.get_key_value(&**symbol),
            alike.get(&bare(symbol)).map(Vec::as_slice),
        ) {
            (Some((&known, _)), _) | (_, Some(&[known])) => known,
            (_, Some(several)) => {
                return Err(
                    anyhow!("the holding {symbol} could be any of {}", some_of(several)).into(),
                );
            }
            (None, None) => {
                let is_total = symbol
                    .split(' ')
                    .any(|word| word.eq_ignore_ascii_case("total"));
                if !is_total && shares.as_ref().is_ok_and(|&own| own != 0.0) {
                    unknown.insert(if symbol.is_empty() {
                        "a row with no symbol"
                    } else {
                        symbol
                    });
                }
                continue;
            }
        };
        let shares = shares
            .as_ref()
            .map_err(|fault| anyhow!("the holding of {symbol}, {fault}"))?;
        let total = &mut held.entry(known).or_insert((symbol, 0.0)).1;
        *total = rounded(*total + shares, 1e8);
    }
    Ok((held, unknown.into_iter().collect()))
}

/// Whole shares are traded, towards the `exact` number. No more is bought or sold short than that,
/// and a holding within one share of it stays, so that rounding alone gives no order.
fn shares_to_hold(before: f64, exact: f64) -> f64 {
    let kept = if before * exact > 0.0 { before } else { 0.0 };
    let change = exact - kept;
    let change = match change.abs() * (1.0 + ROUNDING) {
        ..1.0 => 0.0,
        size if change * exact > 0.0 => size.floor().copysign(change),
        _ => (change.abs() * (1.0 - ROUNDING))
            .ceil()
            .min(kept.abs())
            .copysign(change),
    };
    rounded(kept + change, 1e8)
}

/// To so many parts of one, and never -0.
fn rounded(value: f64, parts: f64) -> f64 {
    match value.abs() * parts < 1e15 {
        true => (value * parts).round() / parts + 0.0,
        false => value,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn shares_are_whole_and_rounding_alone_gives_no_order() {
        let cases = [
            [0.0, 0.3 * 1000.0 / 100.0, 3.0],
            [0.0, -7.9, -7.0],
            [10.0, 9.2, 10.0],
            [10.0, 8.9, 8.0],
            [10.5, 0.0, 0.0],
            [10.5, 13.0, 12.5],
            [10.5, -2.5, -2.0],
            [-10.0, -4.0, -4.0],
        ];
        for [before, exact, after] in cases {
            assert_eq!(shares_to_hold(before, exact), after, "{before} to {exact}");
        }
    }

    proptest! {
        #[test]
        fn a_second_call_orders_nothing(before in -500..500_i32, exact in -500.0..500.0_f64) {
            let after = shares_to_hold(before.into(), exact);
            prop_assert!(after.fract() == 0.0 && (after - exact).abs() < 1.0 && after * exact >= 0.0);
            prop_assert_eq!(shares_to_hold(after, exact), after);
        }
    }
}
