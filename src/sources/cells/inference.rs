//! Decides how columns write their numbers and dates, from as many cells as it takes.
//!
//! Inference stops once it is settled. A later cell that contradicts it then fails to read, so
//! nothing is misread and appending rows never changes the earlier ones.

use anyhow::{Result, bail};

use super::cell::Cell;
use super::dates::{self, Dates, TimesOfDay};
use super::number::{Decimal, number};
use super::spelling::{self, Spelled};
use crate::table::time::DAY;

/// Enough cells that one stray cell does not decide.
const ENOUGH_CELLS: usize = 32;

/// A cell that could be read in two ways, and its line.
type Ambiguity = Option<(usize, String)>;

#[derive(Default)]
pub struct NumberInference {
    points: usize,
    commas: usize,
    ambiguous_point: Ambiguity,
    ambiguous_comma: Ambiguity,
}

impl NumberInference {
    pub fn see(&mut self, cell: Cell, line: usize) {
        let Cell::Text(text) = cell else {
            return;
        };
        if text.iter().all(u8::is_ascii_digit) {
            return;
        }
        match (number(cell, Decimal::Point), number(cell, Decimal::Comma)) {
            (Some(_), None) => self.points += 1,
            (None, Some(_)) => self.commas += 1,
            (Some(point), Some(comma)) if point.to_bits() != comma.to_bits() => {
                let ambiguous = match text.contains(&b',') {
                    true => &mut self.ambiguous_comma,
                    false => &mut self.ambiguous_point,
                };
                ambiguous.get_or_insert_with(|| (line, cell.quoted()));
            }
            _ => {}
        }
    }

    pub fn is_settled(&self) -> bool {
        self.points.max(self.commas) >= ENOUGH_CELLS
    }

    /// With no evidence, `1.234` has a decimal point, unless semicolons part the cells: those
    /// come from countries that write it for a thousand.
    pub fn decide(self, separator: Option<u8>, unit: &str) -> Result<Decimal> {
        if self.commas > self.points {
            return Ok(Decimal::Comma);
        }
        let ambiguous_point = self.ambiguous_point.filter(|_| separator == Some(b';'));
        match self.ambiguous_comma.or(ambiguous_point) {
            Some((line, text)) if self.points == 0 => bail!(
                "{unit} {line}: {text} may have a decimal mark or a thousands mark, and no other \
                 number tells; set `decimal: point` or `decimal: comma`"
            ),
            _ => Ok(Decimal::Point),
        }
    }
}

#[derive(Default)]
pub struct DateInference {
    /// Cells that read the same under every convention.
    plain: usize,
    day_first: usize,
    month_first: usize,
    ambiguous: Ambiguity,
    /// Cells such as `1990.08`, and those of them that are not `1990.1`, which may be a quarter.
    decimal_months: [usize; 2],
    short_years: ShortYears,
    counts: Counts,
}

/// Cells that are plain numbers.
#[derive(Default)]
struct Counts {
    all: usize,
    packed: usize,
    serial: usize,
    /// Those that fall between 1990 and 2100 in the unit that their size suggests.
    recent: usize,
    largest: u64,
    first: Ambiguity,
}

#[derive(Default)]
struct ShortYears {
    last: Option<Spelled>,
    /// How often the year's place, and how often the first place, differs from the row above.
    year_changes: usize,
    first_changes: usize,
    crosses_century: Ambiguity,
}

impl DateInference {
    pub fn see(&mut self, cell: Cell, line: usize) {
        let here = || (line, cell.quoted());
        if let Some(month) = dates::decimal_month(cell) {
            self.decimal_months[0] += 1;
            self.decimal_months[1] += usize::from(month % 100 != 10);
        }
        if let Some((whole, fraction)) = dates::count(cell) {
            let counts = &mut self.counts;
            let instant = dates::epoch(whole, fraction, dates::epoch_unit(whole));
            let is_recent = instant.is_some_and(|at| (7305..47_482).contains(&(at.wall / DAY)));
            counts.all += 1;
            counts.packed += usize::from(dates::packed(whole).is_some() && fraction == 0.0);
            counts.serial += usize::from((2200..100_000).contains(&whole));
            counts.recent += usize::from(is_recent);
            counts.largest = counts.largest.max(whole.unsigned_abs());
            counts.first.get_or_insert_with(here);
        } else if let Cell::Text(text) = cell
            && let Some(spelled) = spelling::date(text)
        {
            match (dates::settle(spelled, true), dates::settle(spelled, false)) {
                (Some(_), None) => self.day_first += 1,
                (None, Some(_)) => self.month_first += 1,
                (one, other) if one != other => _ = self.ambiguous.get_or_insert_with(here),
                _ => self.plain += usize::from(!spelled.either_order),
            }
            let short = &mut self.short_years;
            if spelled.short_year
                && let Some(last) = short.last.replace(spelled)
            {
                short.year_changes +=
                    usize::from(spelled.either_order && last.year != spelled.year);
                short.first_changes += usize::from(last.pair != spelled.pair);
                if (last.year - spelled.year).abs() > 95 {
                    short.crosses_century.get_or_insert_with(here);
                }
            }
        } else if let Cell::Stamp(_) = cell {
            self.plain += 1;
        }
    }

    pub fn are_decimal_months(&self) -> bool {
        let [all, certain] = self.decimal_months;
        certain > 0 && 2 * all > self.counts.all + self.plain
    }

    pub fn is_settled(&self) -> bool {
        let ordered = self.day_first.max(self.month_first);
        let unordered = if self.ambiguous.is_none() {
            self.plain
        } else {
            0
        };
        let counted = self
            .counts
            .packed
            .max(self.counts.recent)
            .max(self.decimal_months[0]);
        let is_counted = counted >= ENOUGH_CELLS && counted == self.counts.all;
        (ordered.max(unordered) >= ENOUGH_CELLS && self.short_years.last.is_none()) || is_counted
    }

    pub fn decide(self, unit: &str) -> Result<Dates> {
        if self.are_decimal_months() {
            return Ok(Dates::DecimalMonths);
        }
        let spelled = self.plain + self.day_first + self.month_first;
        if self.counts.all > spelled {
            return self.counts.decide(unit);
        }
        let short = self.short_years;
        if let Some((line, text)) = short.crosses_century {
            bail!(
                "{unit} {line}: {text} is a century from the row above, as two-digit years stand \
                 for 1950 to 2049; save the file with four-digit years"
            );
        }
        if short.year_changes > short.first_changes {
            bail!(
                "the dates have two-digit years, which may come first or last; set `date_format`, \
                 such as \"%y/%m/%d\" or \"%d/%m/%y\""
            );
        }
        match self.ambiguous {
            Some((line, text)) if self.day_first + self.month_first == 0 => bail!(
                "{unit} {line}: {text} is ambiguous, as no day in the column is over 12; set \
                 `date_format: day_first` or `date_format: month_first`"
            ),
            _ => Ok(Dates::Spelled {
                day_first: self.day_first > self.month_first,
            }),
        }
    }
}

impl Counts {
    fn decide(self, unit: &str) -> Result<Dates> {
        let most = |count: usize| 2 * count > self.all;
        let largest = i64::try_from(self.largest).unwrap_or(i64::MAX);
        Ok(match self.first {
            _ if most(self.packed) => Dates::Packed,
            _ if most(self.serial) => Dates::Serial,
            _ if self.recent == self.all => Dates::Epoch(None),
            Some((line, text)) if largest < 100_000_000 => bail!(
                "{unit} {line}: {text} is not a date; name the column of dates in `columns`, or \
                 set `date_format`"
            ),
            _ => Dates::Epoch(Some(dates::epoch_unit(largest))),
        })
    }
}

#[derive(Default)]
pub struct TimeOfDayInference {
    largest: i64,
    is_spelled: bool,
}

impl TimeOfDayInference {
    pub fn see(&mut self, cell: Cell) {
        match (dates::count(cell), cell) {
            (Some(_), Cell::Text(digits @ [b'0', ..])) if digits.len() == 6 => {
                self.largest = self.largest.max(10_000)
            }
            (Some((whole, _)), _) => self.largest = self.largest.max(whole),
            (None, Cell::Text(text)) => self.is_spelled |= spelling::time_of_day(text).is_some(),
            _ => {}
        }
    }

    pub fn is_settled(&self) -> bool {
        self.is_spelled || self.largest >= 2400
    }

    pub fn decide(self) -> TimesOfDay {
        TimesOfDay(match self.largest {
            ..24 => 10_000,
            24..2400 => 100,
            _ => 1,
        })
    }
}
