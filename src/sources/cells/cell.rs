//! One cell of a table, as its format gives it.

use std::fmt;

use super::stamp::Stamp;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<T> {
    Empty,
    /// Trimmed, and never empty.
    Text(T),
    Number(f64),
    /// Kept apart from numbers because nanoseconds since 1970 need all 64 bits.
    Integer(i64),
    Stamp(Stamp),
}

pub type Cell<'a> = Content<&'a [u8]>;
pub type Value = Content<Box<[u8]>>;

impl<'a> Cell<'a> {
    #[inline(always)]
    pub fn from_text(text: &'a [u8]) -> Self {
        if let [b'!'..=255, .., b'!'..=255] = text {
            return Cell::Text(text);
        }
        match text.trim_ascii() {
            [] => Cell::Empty,
            text => Cell::Text(text),
        }
    }

    pub fn to_value(self) -> Value {
        self.map(|text| (*text).into())
    }

    /// For a message: in backticks, and cut short if it is long.
    pub fn quoted(self) -> String {
        match self {
            Cell::Empty => "an empty cell".to_owned(),
            _ => format!("`{}`", excerpt(&self.to_string(), 60)),
        }
    }
}

impl Value {
    #[inline]
    pub fn cell(&self) -> Cell<'_> {
        self.map(|text| &**text)
    }
}

impl<T> Content<T> {
    #[inline]
    fn map<'a, U>(&'a self, convert: impl FnOnce(&'a T) -> U) -> Content<U> {
        match *self {
            Content::Empty => Content::Empty,
            Content::Text(ref text) => Content::Text(convert(text)),
            Content::Number(number) => Content::Number(number),
            Content::Integer(integer) => Content::Integer(integer),
            Content::Stamp(stamp) => Content::Stamp(stamp),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Cell::from_text(text.as_bytes()).to_value()
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cell::Empty => Ok(()),
            Cell::Text(text) => String::from_utf8_lossy(text).trim().fmt(f),
            Cell::Number(number) => number.fmt(f),
            Cell::Integer(integer) => integer.fmt(f),
            Cell::Stamp(stamp) => stamp.fmt(f),
        }
    }
}

/// The start of some text from outside, on one line and with nothing that a terminal would obey.
pub fn excerpt(text: &str, most: usize) -> String {
    let plain = |letter: char| if letter.is_control() { ' ' } else { letter };
    let mut shown: String = text.chars().take(most).map(plain).collect();
    if text.chars().nth(most).is_some() {
        shown.push('…');
    }
    shown
}
