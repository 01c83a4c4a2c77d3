//! Numbers as people write them: `$1,234.50`, `1.234,5`, `(12)`, `32,88M`, `5%`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cell::Cell;
use super::short::short_number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    Point,
    Comma,
}

const MISSING: [&str; 18] = [
    "", "-", "--", "---", "–", "—", ".", "..", "na", "n/a", "#n/a", "#n/a n/a", "<na>", "nan",
    "-nan", "null", "none", "nat",
];
const CURRENCIES: [&str; 31] = [
    "US$", "HK$", "R$", "A$", "C$", "$", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "元", "円", "zł",
    "kr", "Rs.", "Rs", "USDT", "USD", "EUR", "GBP", "JPY", "CHF", "CNY", "INR", "CAD", "AUD",
    "HKD",
];
/// With the power of ten that each stands for.
const SUFFIXES: [(&str, i32); 11] = [
    ("%", -2),
    ("K", 3),
    ("k", 3),
    ("M", 6),
    ("m", 6),
    ("B", 9),
    ("b", 9),
    ("bn", 9),
    ("T", 12),
    ("万", 4),
    ("亿", 8),
];

/// A finite number, NaN for a missing one, and None for anything else.
#[inline(always)]
pub fn number(cell: Cell, decimal: Decimal) -> Option<f64> {
    match cell {
        Cell::Text(text) => short_number(text, decimal).or_else(|| long(text, decimal)),
        Cell::Empty => Some(f64::NAN),
        Cell::Number(number) if number.is_nan() => Some(f64::NAN),
        Cell::Number(number) => number.is_finite().then_some(number),
        Cell::Integer(integer) => Some(integer as f64),
        Cell::Stamp(_) => None,
    }
}

pub fn is_missing(cell: Cell) -> bool {
    number(cell, Decimal::Point).is_some_and(f64::is_nan)
}

pub fn looks_like_number(cell: Cell) -> bool {
    let read = number(cell, Decimal::Point).or_else(|| number(cell, Decimal::Comma));
    read.is_some_and(|number| !number.is_nan())
}

#[inline(never)]
fn long(text: &[u8], decimal: Decimal) -> Option<f64> {
    match fast_float2::parse::<f64, _>(text) {
        Ok(plain) if plain.is_finite() && decimal == Decimal::Point => Some(plain),
        _ => formatted(text, decimal),
    }
}

fn formatted(text: &[u8], decimal: Decimal) -> Option<f64> {
    let text = str::from_utf8(text).ok()?.trim();
    if !text.bytes().any(|byte| byte.is_ascii_digit()) {
        let is = |word: &&str| text.eq_ignore_ascii_case(word);
        // SAS and Stata tell kinds of missing values apart as `.A` or `.a`.
        let is_lettered = matches!(text.as_bytes(), [b'.', letter] if letter.is_ascii_alphabetic());
        return (is_lettered || MISSING.iter().any(is)).then_some(f64::NAN);
    }
    let (negative, digits, power) = strip_format(text)?;
    let (digits, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let mark = if decimal == Decimal::Point { '.' } else { ',' };
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    if !is_grouped(whole) || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    // Through text, so that `114.32K` has the bits of 114320.
    let mut plain = String::with_capacity(text.len() + 8);
    plain.extend(whole.chars().filter(char::is_ascii_digit));
    plain.extend([".", fraction]);
    match exponent.parse::<i32>().ok()?.checked_add(power)? {
        0 => {}
        power => plain.extend(["e", &power.to_string()]),
    }
    let size: f64 = fast_float2::parse(plain).ok()?;
    size.is_finite()
        .then_some(if negative { -size } else { size })
}

/// The sign, the digits with their marks, and the power of ten of a suffix.
fn strip_format(text: &str) -> Option<(bool, &str, i32)> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let (first, last) = (text.find(is_digit)?, text.rfind(is_digit)?);
    let (mut before, mut after) = (&text[..first], &text[last + 1..]);
    if before.ends_with(['.', ',']) && !before.ends_with("Rs.") {
        before = &before[..first - 1];
    }
    let digits = &text[before.len()..=last];
    let (mut minuses, mut power) = (0, None);
    if let (Some(left), Some(right)) = (before.strip_prefix('('), after.strip_suffix(')')) {
        (before, after, minuses) = (left, right, 1);
    }
    after = after.strip_prefix('.').unwrap_or(after);
    for (mut rest, is_suffix) in [(before.trim(), false), (after.trim(), true)] {
        while !rest.is_empty() {
            let currency = CURRENCIES.iter().find_map(|sign| rest.strip_prefix(sign));
            rest = if let Some(rest) = currency.or(rest.strip_prefix(['+', '\''])) {
                rest
            } else if let Some(rest) = rest.strip_prefix(['-', '−', '–']) {
                minuses += 1;
                rest
            } else {
                let suffix = SUFFIXES.iter().rfind(|suffix| rest.starts_with(suffix.0));
                let (suffix, tens) = suffix.filter(|_| is_suffix && power.is_none())?;
                power = Some(*tens);
                &rest[suffix.len()..]
            }
            .trim_start();
        }
    }
    (minuses < 2).then_some((minuses == 1, digits, power.unwrap_or(0)))
}

/// Digits alone, or in groups of three, or as in India: `57,77,575`.
fn is_grouped(whole: &str) -> bool {
    let Some(mark) = whole.chars().find(|letter| !letter.is_ascii_digit()) else {
        return true;
    };
    let is_mark = matches!(mark, '.' | ',' | '\'' | '’') || mark.is_whitespace();
    let last = whole.matches(mark).count();
    let fits = |(position, group): (usize, &str)| {
        let sized = match position {
            0 => (1..=3).contains(&group.len()) && !group.starts_with('0'),
            _ => group.len() == 3 || (group.len() == 2 && mark == ',' && position < last),
        };
        sized && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    is_mark && whole.split(mark).enumerate().all(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, decimal: Decimal) -> Option<f64> {
        number(Cell::from_text(text.as_bytes()), decimal)
    }

    #[test]
    fn formatted_numbers_have_the_bits_of_plain_ones() {
        for (text, value) in [
            ("$1,234.50", 1234.5),
            ("-$3", -3.0),
            ("($3.25)", -3.25),
            ("−.5", -0.5),
            ("7.1-", -7.1),
            ("114.32K", 114_320.0),
            ("1.1bn", 1.1e9),
            ("7,91,73,73,815.60", 7_917_373_815.6),
            ("1'234.5 CHF", 1234.5),
            ("2.48E+12", 2.48e12),
            ("5.1%", 0.051),
            ("3.5万", 35_000.0),
        ] {
            assert_eq!(read(text, Decimal::Point), Some(value), "{text}");
        }
        for (text, value) in [
            ("12.855,99", 12_855.99),
            ("32,88M", 32_880_000.0),
            ("1\u{202f}234,5 €", 1234.5),
            ("1.234", 1234.0),
            ("1,5E+03", 1500.0),
        ] {
            assert_eq!(read(text, Decimal::Comma), Some(value), "{text}");
        }
    }

    #[test]
    fn what_is_not_a_number_is_refused() {
        for text in [
            "12,5", "1.2.3", "0,123", "about 3", "inf", "1e999", "--3", "3KK", "K3", "#DIV/0!",
            "1-2", "12 5",
        ] {
            assert_eq!(read(text, Decimal::Point), None, "{text}");
        }
        assert_eq!(read("1.5", Decimal::Comma), None);
        assert!(read("#N/A", Decimal::Comma).unwrap().is_nan());
    }
}
