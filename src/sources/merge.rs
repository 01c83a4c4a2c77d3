//! Puts rows in time order, once each: within a file, and across the files of one symbol.

use anyhow::{Context, Error, Result, anyhow, bail};

use super::cells::{Stamp, excerpt};
use super::timing;
use crate::table::{Clock, Column, Findings, Frame, Index, Time};

/// The rows that repeat an earlier row exactly.
#[derive(Clone, Copy, Default)]
pub struct Repeats(usize);

impl Repeats {
    pub fn report(self, findings: &mut Findings) {
        findings.count(self.0, "exact duplicate rows are merged: {n}");
    }
}

pub fn stamp(index: &Index, row: usize) -> Stamp {
    Stamp {
        wall: index.local(row),
        offset: (index.clock == Clock::Zoned).then(|| index.offset(row)),
    }
}

/// A row as a message names it.
pub fn describe(frame: &Frame, row: usize) -> String {
    match frame.index.clock {
        Clock::Undated => frame.symbol.clone(),
        _ => format!("{} at {}", frame.symbol, stamp(&frame.index, row)),
    }
}

/// The frame in order and the rows that it lost, or two rows that differ at one time. Rows of one
/// stamp that were published at different times all stay.
pub fn in_order(frame: &Frame) -> Result<(Frame, Repeats), [usize; 2]> {
    let time: &[Time] = &frame.index.time;
    if time.is_sorted_by(|earlier, later| earlier < later) {
        return Ok((frame.clone(), Repeats::default()));
    }
    let mut rows: Vec<usize> = (0..time.len()).collect();
    let known: &[Time] = &frame.index.known;
    rows.sort_by_key(|&row| (time[row], known[row]));
    let differ = |a: usize, b: usize| {
        let differs = |column: &Column| {
            let (a, b) = (column.values[a], column.values[b]);
            a != b && !(a.is_nan() && b.is_nan())
        };
        known[a] == known[b] && frame.columns.iter().any(differs)
    };
    let mut pairs = rows.windows(2).map(|pair| [pair[0], pair[1]]);
    if let Some(clash) = pairs.find(|&[a, b]| time[a] == time[b] && differ(a, b)) {
        return Err(clash);
    }
    rows.dedup_by_key(|row| (time[*row], known[*row]));
    let take = |column: &Column| column.with_values(column.values.take(&rows));
    let columns = frame.columns.iter().map(take).collect();
    let ordered = Frame::new(frame.symbol.clone(), frame.index.take(&rows), columns);
    Ok((ordered, Repeats(time.len() - rows.len())))
}

/// The fault of a column that holds `word` in `file`, and numbers in `other`.
pub fn text_among_numbers(column: &str, word: &str, file: &str, other: &str) -> Error {
    anyhow!(
        "{file}, column `{column}`: `{}` is not a number, as the values in {other} are; correct it, \
         or list it in `missing` if it stands for a missing value",
        excerpt(word, 60)
    )
}

/// One symbol's frames from several named files, as one. A column that a file lacks is missing there.
pub fn pieces(mut pieces: Vec<(String, Frame)>, findings: &mut Findings) -> Result<Frame> {
    if pieces.iter().any(|(_, frame)| !frame.is_empty()) {
        pieces.retain(|(_, frame)| !frame.is_empty());
    }
    if pieces.len() < 2 {
        return Ok(pieces.pop().context("there are no rows")?.1);
    }
    let is_undated = |piece: &&(String, Frame)| piece.1.index.clock == Clock::Undated;
    let undated = pieces.iter().find(is_undated);
    if let (Some((without, _)), Some((with, _))) = (undated, pieces.iter().find(|p| !is_undated(p)))
    {
        bail!("{with} has dates and {without} has none; read them with a `table` each");
    }
    let plain_clock = undated.map_or(Clock::Naive, |_| Clock::Undated);
    if undated.is_none() && pieces.iter().all(|(_, f)| timing::are_dates(&f.index)) {
        for (_, frame) in &mut pieces {
            frame.index = timing::as_dates(&frame.index);
        }
    }
    pieces.sort_by_key(|(_, frame)| frame.index.time.first().copied());
    let is_zoned = |piece: &&(String, Frame)| piece.1.index.clock == Clock::Zoned;
    let zoned = pieces.iter().find(is_zoned);
    if let (Some((with, _)), Some((without, _))) = (zoned, pieces.iter().find(|p| !is_zoned(p))) {
        bail!(
            "the times in {with} have offsets from UTC and those in {without} have none; set `timezone`"
        );
    }
    let frames = || pieces.iter().map(|(_, frame)| frame);
    let index = Index {
        clock: zoned.map_or(plain_clock, |_| Clock::Zoned),
        ..Index::concatenate(&Vec::from_iter(frames().map(|frame| &frame.index)))
    };
    let mut widest_first: Vec<_> = frames().collect();
    widest_first.sort_by_key(|frame| std::cmp::Reverse(frame.columns.len()));
    let mut columns = Vec::<Column>::new();
    for column in widest_first.iter().flat_map(|frame| &frame.columns) {
        if columns.iter().any(|done| done.name == column.name) {
            continue;
        }
        let mut values = Vec::with_capacity(index.len());
        for frame in frames() {
            match frame.columns.iter().find(|own| own.name == column.name) {
                Some(own) => values.extend(own.values.iter()),
                None => {
                    findings.warn(format!(
                        "some of a symbol's files lack `{}`, which is missing on their rows",
                        column.name
                    ));
                    values.resize(values.len() + frame.len(), f64::NAN)
                }
            }
        }
        let owners = pieces
            .iter()
            .filter_map(|(file, frame)| Some((file, frame.get(&column.name)?)));
        let column = match owners.clone().find(|(_, own)| own.is_category()) {
            Some((file, text)) => {
                let has_numbers =
                    |own: &Column| !own.is_category() && own.values.first_present().is_some();
                if let Some((other, _)) = owners.clone().find(|(_, own)| has_numbers(own)) {
                    let word = text.values.first_present().and_then(|row| text.text(row));
                    return Err(text_among_numbers(
                        &text.name,
                        word.unwrap_or_default(),
                        file,
                        other,
                    ));
                }
                text
            }
            None => column,
        };
        columns.push(column.with_values_from(owners.map(|(_, own)| own), values));
    }
    let joined = Frame::new(pieces[0].1.symbol.clone(), index, columns);
    let (frame, repeats) = in_order(&joined).or_else(|clash| {
        let [first, second] = clash.map(|mut row| {
            let holds = |(_, frame): &&(String, Frame)| {
                row.checked_sub(frame.len())
                    .inspect(|&rest| row = rest)
                    .is_none()
            };
            pieces.iter().find(holds).map_or("", |(name, _)| name)
        });
        let row = describe(&joined, clash[0]);
        bail!("{first} and {second} give different values for {row}; remove one")
    })?;
    repeats.report(findings);
    Ok(frame)
}
