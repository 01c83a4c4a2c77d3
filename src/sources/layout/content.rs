//! Tells a column of text from one of numbers, so that a typo never turns numbers into categories.

use std::collections::HashSet;

use anyhow::Result;

use super::Columns;
use crate::sources::cells::{Cell, is_missing, looks_like_number, looks_like_stamp};
use crate::sources::formats::{Row, Table};

/// With so many more numbers than words, or different words than different numbers, a column's
/// other cells are not looked at.
const LEAD: usize = 8;
/// So many different words, in over a twentieth of the cells, are no typos.
const MANY_WORDS: usize = 5;

#[derive(Clone, PartialEq)]
pub enum Content {
    /// A word among them is an error.
    Numbers,
    Text,
    /// Neither for sure, with the place and the text of its first cell that is no number.
    Mixed(String, String),
}

#[derive(Default)]
struct Tally {
    numbers: Cells,
    words: Cells,
    /// The words that are nearly numbers or are dates, such as `1.2.3` or `09:30`.
    near_numbers: usize,
    first_word: (String, String),
}

#[derive(Default)]
struct Cells {
    count: usize,
    different: HashSet<String>,
}

/// What each of `wanted` holds. `time` is the column of dates, if there is one.
pub(super) fn of(
    columns: &Columns,
    table: &mut dyn Table,
    time: Option<usize>,
    wanted: &[usize],
) -> Result<Vec<Content>> {
    let mut tallies = Vec::from_iter(wanted.iter().map(|_| Tally::default()));
    let (unit, head) = (table.unit(), columns.header.data);
    let mut open = Vec::from_iter(0..wanted.len());
    let mut see = |row: Row| {
        let is_data = match time {
            Some(time) => row
                .get(time)
                .to_string()
                .contains(|c: char| c.is_ascii_digit()),
            None => row.filled() > 1,
        };
        open.retain(|&place| {
            let (cell, tally) = (row.get(wanted[place]), &mut tallies[place]);
            if is_data && !is_missing(cell) && !columns.codes.is_missing(cell) {
                tally.see(cell, columns.name(wanted[place]), || {
                    format!("{unit} {}", row.line)
                });
            }
            // Attributes have one row for each symbol, so all of them are looked at.
            time.is_none() || !tally.is_settled()
        });
        !open.is_empty()
    };
    if head.iter().all(|record| see(record.row())) {
        let seen = head[head.len() - 1].line;
        table.rows(&mut |row| Ok(row.line <= seen || see(row)))?;
    }
    let content = |tally: Tally| tally.content(time.is_none());
    Ok(tallies.into_iter().map(content).collect())
}

impl Tally {
    fn see(&mut self, cell: Cell, name: &str, place: impl FnOnce() -> String) {
        let text = cell.to_string();
        let cells = match looks_like_number(cell) {
            true => &mut self.numbers,
            false if text == name => return,
            false => {
                if self.words.count == 0 {
                    self.first_word = (place(), cell.quoted());
                }
                let digits = text.bytes().filter(u8::is_ascii_digit).count();
                let letters = text.chars().filter(|c| c.is_alphabetic()).count();
                let is_near = 2 * digits > text.len() && letters < 2 || looks_like_stamp(cell);
                self.near_numbers += usize::from(is_near);
                &mut self.words
            }
        };
        cells.count += 1;
        cells.different.insert(text);
    }

    fn is_settled(&self) -> bool {
        let (numbers, words) = (&self.numbers, &self.words);
        numbers.count >= words.count + LEAD
            || words.count > numbers.count
                && words.different.len() >= numbers.different.len() + LEAD
    }

    /// One word on most rows, among many different numbers, is a code for a missing value.
    fn content(self, is_undated: bool) -> Content {
        let (numbers, words) = (&self.numbers, &self.words);
        let are_many = words.different.len() >= MANY_WORDS && 20 * words.count > numbers.count;
        if numbers.count >= words.count && !(is_undated && are_many) {
            return Content::Numbers;
        }
        let plain_words = words.count - self.near_numbers;
        match plain_words > numbers.count + self.near_numbers
            && words.different.len() > numbers.different.len()
        {
            true => Content::Text,
            false => Content::Mixed(self.first_word.0, self.first_word.1),
        }
    }
}
