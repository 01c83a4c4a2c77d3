//! Values that stand for something else: codes for a missing value, and CRSP's signed prices.

use super::header::Header;
use super::names;
use crate::sources::cells::{Cell, Decimal, number};
use crate::sources::options::Options;
use crate::table::Buffer;

/// Ken French's codes. In a table of one series, the first is hardly ever a value.
const FRENCH: [f64; 2] = [-99.99, -999.0];
const CRSP_PRICES: [&str; 7] = [
    "prc", "openprc", "bidlo", "askhi", "altprc", "dlyprc", "mthprc",
];
const CRSP_RETURNS: [&str; 4] = ["ret", "retx", "dlret", "dlretx"];
const CRSP_MISSING: [f64; 6] = [-44.0, -55.0, -66.0, -77.0, -88.0, -99.0];

#[derive(Default)]
pub struct Codes {
    words: Vec<String>,
    /// Stated by the user, or by a note above the table.
    numbers: Vec<f64>,
    /// Stated by no one, so their use is reported.
    assumed: &'static [f64],
    is_crsp: bool,
    /// The user says that there are none.
    has_none: bool,
}

impl Codes {
    pub(super) fn of(header: &Header, options: &Options) -> Self {
        let is_crsp =
            |name: &String| ["permno", "lpermno", "prc"].contains(&names::key(name).as_str());
        let mut codes = Self {
            is_crsp: header.names.iter().any(is_crsp),
            has_none: (options.missing.as_ref()).is_some_and(|codes| codes.codes().is_empty()),
            ..Self::default()
        };
        for code in options.missing.iter().flat_map(|missing| missing.codes()) {
            match code.parse() {
                Ok(number) => codes.numbers.push(number),
                Err(_) => codes.words.push(code),
            }
        }
        let notes = header
            .titles
            .iter()
            .filter(|title| title.to_lowercase().contains("missing"));
        let words = notes.flat_map(|note| note.split([' ', ',', ';', '(', ')', '=', ':']));
        let numbers = words.filter_map(|word| word.trim_end_matches('.').parse::<f64>().ok());
        codes.numbers.extend(numbers.filter(|&number| number < 0.0));
        codes
    }

    /// For a table of one series. Ken French's tables leave their column of dates unnamed.
    pub(super) fn assume_french(&mut self, has_unnamed_dates: bool) {
        self.assumed = &FRENCH[..if has_unnamed_dates { 2 } else { 1 }];
    }

    /// Whether a cell that is no number stands for a missing one.
    pub fn is_missing(&self, cell: Cell) -> bool {
        let Cell::Text(text) = cell else {
            return false;
        };
        self.is_crsp && matches!(text, [b'A'..=b'Z'])
            || self.words.iter().any(|word| word.as_bytes() == text)
    }

    /// Whether a cell of a category is missing. With `missing: []`, `NA` and the like are names.
    pub fn is_missing_text(&self, cell: Cell) -> bool {
        let is_stated = |number: f64| self.numbers.contains(&number);
        match cell {
            Cell::Text(_) if self.has_none => false,
            Cell::Text(text) if self.words.iter().any(|word| word.as_bytes() == text) => true,
            _ => number(cell, Decimal::Point).is_some_and(|n| n.is_nan() || is_stated(n)),
        }
    }

    /// The values of the column `name` as they are meant, and how many were only assumed missing.
    pub fn decode(&self, name: &str, values: Buffer<f64>) -> (Buffer<f64>, usize) {
        if !self.is_crsp && self.numbers.is_empty() && self.assumed.is_empty() {
            return (values, 0);
        }
        let key = names::key(name);
        let is_among = |names: &[&str]| self.is_crsp && names.contains(&key.as_str());
        let (is_price, is_coded) = (
            is_among(&CRSP_PRICES),
            is_among(&CRSP_RETURNS) || is_among(&["vol"]),
        );
        let is_stated = |value: &f64| self.numbers.contains(value);
        let decoded = |value: &f64| match *value {
            _ if is_stated(value) || self.assumed.contains(value) => f64::NAN,
            _ if is_coded && CRSP_MISSING.contains(value) => f64::NAN,
            0.0 if is_price => f64::NAN,
            // A minus marks the midpoint of the bid and the ask, on a day with no trade.
            price if is_price => price.abs(),
            value => value,
        };
        if values
            .iter()
            .all(|value| decoded(value).to_bits() == value.to_bits())
        {
            return (values, 0);
        }
        let assumed = values
            .iter()
            .filter(|value| self.assumed.contains(value) && !is_stated(value));
        (values.iter().map(decoded).collect(), assumed.count())
    }
}
