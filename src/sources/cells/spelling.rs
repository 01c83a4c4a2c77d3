//! Takes a written date or time apart, without yet deciding which number is the day.

use crate::table::Time;
use crate::table::time::{HOUR, MINUTE, SECOND};

/// The starts of each month's name in English, German, French, Spanish, Portuguese and Italian.
const MONTHS: [&[&str]; 12] = [
    &["jan", "jän", "ene", "gen"],
    &["feb", "fév", "fev"],
    &["mar", "mär", "mrz"],
    &["apr", "avr", "abr"],
    &["may", "mai", "mag"],
    &["jun", "juin", "giu"],
    &["jul", "juil", "lug"],
    &["aug", "aoû", "ago"],
    &["sep", "set"],
    &["oct", "okt", "out", "ott"],
    &["nov"],
    &["dec", "dez", "déc", "dic"],
];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
/// With the hours east of UTC. Only names that mean one thing are here.
const ZONES: [(&str, i32); 8] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("est", -5),
    ("edt", -4),
    ("cest", 2),
    ("cet", 1),
    ("jst", 9),
];
/// Two-digit years from this one on are in the 1900s.
const FIRST_OLD_YEAR: i64 = 50;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spelled {
    pub year: i64,
    /// The month and the day, unless `either_order`: then they stand as written.
    pub pair: [i64; 2],
    pub either_order: bool,
    pub short_year: bool,
    pub time_of_day: Time,
    pub offset: Option<i32>,
}

#[derive(Clone, Copy)]
enum Field {
    /// A value and its count of digits.
    Digits(i64, usize),
    Month(i64),
    Quarter(i64),
}

#[inline(always)]
pub fn date(text: &[u8]) -> Option<Spelled> {
    iso(text).or_else(|| free_form(text))
}

/// The months that a date without a day stands for: three for `2024Q1`, and one for `2024-01`.
pub fn named_months(text: &[u8]) -> Option<i64> {
    let (fields, count) = Cursor(text).fields()?;
    match fields[..count] {
        [Field::Quarter(_), _] | [_, Field::Quarter(_)] => Some(3),
        [_, _] => Some(1),
        _ => None,
    }
}

/// `2024-03-08` or `2024-03-08 09:30:00`, perhaps with an offset: every digit has its place.
#[inline(always)]
pub fn iso(text: &[u8]) -> Option<Spelled> {
    let [c, cc, y, yy, b'-', m, mm, b'-', d, dd, ref rest @ ..] = *text else {
        return None;
    };
    let (time_of_day, offset) = iso_time(rest)?;
    Some(Spelled {
        year: two(c, cc)? * 100 + two(y, yy)?,
        pair: [two(m, mm)?, two(d, dd)?],
        either_order: false,
        short_year: false,
        time_of_day,
        offset,
    })
}

/// The time of day and the offset in what follows the date of [`iso`].
#[inline(always)]
pub fn iso_time(text: &[u8]) -> Option<(Time, Option<i32>)> {
    let [
        b' ' | b'T',
        h,
        hh,
        b':',
        m @ ..b'6',
        mm,
        b':',
        s @ ..b'6',
        ss,
        ref zone @ ..,
    ] = *text
    else {
        return text.is_empty().then_some((0, None));
    };
    let hour = two(h, hh).filter(|&hour| hour < 24)?;
    let time = hour * HOUR + two(m, mm)? * MINUTE + two(s, ss)? * SECOND;
    match zone {
        [] => Some((time, None)),
        _ => Some((time, Some(offset(zone)?))),
    }
}

#[inline(always)]
fn two(tens: u8, ones: u8) -> Option<i64> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| i64::from(tens * 10 + ones))
}

fn free_form(text: &[u8]) -> Option<Spelled> {
    use Field::*;
    let mut rest = Cursor(text);
    let (fields, count) = rest.fields()?;
    let (year, pair, either_order) = match fields[..count] {
        [Digits(packed, 8)] => (
            Digits(packed / 10_000, 4),
            [packed / 100 % 100, packed % 100],
            false,
        ),
        [
            year @ Digits(_, 4),
            Digits(month, ..=2) | Month(month),
            Digits(day, ..=2),
        ]
        | [Digits(day, ..=2), Month(month), year]
        | [Month(month), Digits(day, ..=2), year] => (year, [month, day], false),
        [Digits(first, ..=2), Digits(second, ..=2), year] => (year, [first, second], true),
        [
            year @ Digits(_, 4),
            Digits(month, 2) | Month(month) | Quarter(month),
        ]
        | [
            Digits(month, ..=2) | Month(month) | Quarter(month),
            year @ Digits(_, 4),
        ] => (year, [month, 1], false),
        _ => return None,
    };
    let (year, short_year) = match year {
        Digits(year, 4) => (year, false),
        Digits(year, 2) if year >= FIRST_OLD_YEAR => (1900 + year, true),
        Digits(year, 2) => (2000 + year, true),
        _ => return None,
    };
    rest.skip(|byte| !byte.is_ascii_alphanumeric() || byte == b'T');
    let (time_of_day, offset) = match rest.0 {
        [] => (0, None),
        rest => time_of_day(rest)?,
    };
    Some(Spelled {
        year,
        pair,
        either_order,
        short_year,
        time_of_day,
        offset,
    })
}

/// `09:30`, `9:30:15.25 PM`, `09-AM` or `093000`, perhaps with an offset.
pub fn time_of_day(text: &[u8]) -> Option<(Time, Option<i32>)> {
    let mut rest = Cursor(text);
    let (mut hour, mut minute, mut second, mut micros) = (0, 0, 0, 0);
    let mut has_minutes = true;
    match rest.digits()? {
        (packed, 6) => (hour, minute, second) = (packed / 10_000, packed / 100 % 100, packed % 100),
        (packed, 4) => (hour, minute) = (packed / 100, packed % 100),
        (digits, ..=2) => {
            hour += digits;
            has_minutes = rest.eat(":");
            if has_minutes {
                minute = rest.digits()?.0;
            }
            if rest.eat(":") {
                second = rest.digits()?.0;
            }
        }
        _ => return None,
    }
    if rest.eat(".") || rest.eat(",") {
        let (fraction, digits) = rest.digits()?;
        micros = (i128::from(fraction) * 1_000_000 / 10_i128.pow(digits as u32)) as i64;
    }
    let mut after = rest;
    after.skip(|byte| matches!(byte, b' ' | b'-') || !byte.is_ascii());
    let afternoon = after.eat("pm");
    if afternoon || after.eat("am") {
        (1..=12).contains(&hour).then_some(())?;
        (hour, rest) = (hour % 12 + 12 * i64::from(afternoon), after);
    } else if !has_minutes {
        return None;
    }
    let ends_the_day = (hour, minute, second, micros) == (24, 0, 0, 0);
    ((hour < 24 && minute < 60 && second < 60) || ends_the_day).then_some(())?;
    let time = hour * HOUR + minute * MINUTE + second * SECOND + micros;
    match rest.0 {
        [] => Some((time, None)),
        rest => Some((time, Some(offset(rest)?))),
    }
}

/// `Z`, `+05:30`, `-0500`, `GMT+1` or `EDT`, in seconds east of UTC.
pub fn offset(text: &[u8]) -> Option<i32> {
    let mut rest = Cursor(text.trim_ascii());
    let named = ZONES.iter().find(|zone| rest.eat(zone.0));
    let mut east = named.map(|zone| zone.1 * 3600);
    let west = rest.eat("-");
    if (west || rest.eat("+")) && east.unwrap_or(0) == 0 {
        let (hours, minutes) = match rest.digits()? {
            (packed, 4) => (packed / 100, packed % 100),
            (hours, _) if rest.eat(":") => (hours, rest.digits()?.0),
            (hours, _) => (hours, 0),
        };
        (hours < 19 && minutes < 60).then_some(())?;
        east = Some((hours * 3600 + minutes * 60) as i32 * if west { -1 } else { 1 });
    }
    // A zone's name may follow in brackets.
    east.filter(|_| {
        matches!(
            rest.0.trim_ascii(),
            [] | [b'[', .., b']'] | [b'(', .., b')']
        )
    })
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn skip(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let length = self.0.iter().take_while(|&&byte| wanted(byte)).count();
        let skipped;
        (skipped, self.0) = self.0.split_at(length);
        skipped
    }

    #[inline]
    fn eat(&mut self, word: &str) -> bool {
        let start = self.0.get(..word.len());
        let found = start.is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        if found {
            self.0 = &self.0[word.len()..];
        }
        found
    }

    #[inline]
    fn digits(&mut self) -> Option<(i64, usize)> {
        let digits = self.skip(|byte| byte.is_ascii_digit());
        let append = |value: i64, digit: &u8| value * 10 + i64::from(digit - b'0');
        let fits = (1..=18).contains(&digits.len());
        fits.then(|| (digits.iter().fold(0, append), digits.len()))
    }

    fn fields(&mut self) -> Option<([Field; 3], usize)> {
        let (mut fields, mut count) = ([Field::Month(0); 3], 0);
        while count < 3 && !matches!(fields[0], Field::Digits(_, 8)) {
            let marks = self.skip(|byte| b" -/.,'".contains(&byte));
            if self.0.is_empty() {
                break;
            }
            if count == 0 && marks.contains(&b'-') {
                return None;
            }
            if let Some((value, digits)) = self.digits() {
                fields[count] = Field::Digits(value, digits);
                count += 1;
                continue;
            }
            let word = self.skip(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii());
            let word = str::from_utf8(word).ok()?.to_lowercase();
            let starts = |names: &[&str]| names.iter().any(|name| word.starts_with(name));
            fields[count] = match (word.as_str(), MONTHS.iter().position(|names| starts(names))) {
                (_, Some(month)) => Field::Month(month as i64 + 1),
                ("q", _) => Field::Quarter(self.digits().filter(|q| q.0 <= 4)?.0 * 3 - 2),
                ("st" | "nd" | "rd" | "th" | "de" | "m" | "年" | "月" | "년" | "월", _) => {
                    continue;
                }
                _ if starts(&WEEKDAYS) => continue,
                _ => return None,
            };
            count += 1;
        }
        Some((fields, count))
    }
}
