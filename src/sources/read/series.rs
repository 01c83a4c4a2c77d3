//! One symbol's rows as a file gave them, and their way to a frame: on one clock, in order, once each.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use jiff::tz::TimeZone;

use super::fields::Fields;
use super::lines::Lines;
use super::parse::{Parsed, Parser};
use crate::numeric::pages;
use crate::signal::series::finite;
use crate::sources::bars::ADJUSTED_CLOSE;
use crate::sources::cells::Stamp;
use crate::sources::layout::Field;
use crate::sources::merge;
use crate::table::time::{self, DAY, SECOND};
use crate::table::{Buffer, Categories, Clock, Column, Frame, Index, Role, Time};

const NO_OFFSET: i32 = i32::MIN;
/// A long series gets its memory ready for this many rows at a time.
const PREPARED_ROWS: usize = 1 << 19;

pub struct Series {
    /// On the wall clock.
    times: Vec<Time>,
    /// Empty while no row has one.
    offsets: Vec<i32>,
    lines: Lines,
    known: Vec<Stamp>,
    fields: Fields,
}

pub struct Finished {
    pub frame: Frame,
    /// The repeated rows that it lost.
    pub repeats: merge::Repeats,
    pub assumed_missing: usize,
}

/// Two different rows of one symbol at one time.
#[derive(Debug, thiserror::Error)]
#[error("{lines} give different values for {row}; remove one{hint}")]
pub struct Clash {
    pub lines: String,
    pub symbol: String,
    row: String,
    hint: &'static str,
}

impl Series {
    pub fn new(parser: &Parser) -> Self {
        Self {
            times: Vec::new(),
            offsets: Vec::new(),
            lines: Lines::default(),
            known: Vec::new(),
            fields: Fields::new(parser.fields(), parser.closes),
        }
    }

    /// Makes room for `times` as many rows again.
    pub fn reserve(&mut self, times: usize) {
        let rows = self.times.len() * times;
        self.times.reserve_exact(rows);
        self.fields.reserve(rows);
    }

    /// The values of row `r` start at `r * stride + first`.
    #[inline]
    pub fn extend(&mut self, parsed: &Parsed, rows: Range<usize>, first: usize, stride: usize) {
        let value = |row: usize, field: usize| parsed.values[row * stride + first + field];
        if rows.len() > 1 && self.times.len() % PREPARED_ROWS + rows.len() >= PREPARED_ROWS {
            rayon::join(
                || self.fields.prepare(PREPARED_ROWS),
                || pages::prepare(&mut self.times, PREPARED_ROWS),
            );
        }
        self.fields.extend(rows.clone(), value);
        self.lines.extend(&parsed.lines[rows.clone()]);
        let stamps = &parsed.stamps[rows.clone()];
        if rows.len() > 1 && parsed.known.is_empty() && stamps.iter().all(|s| s.offset.is_none()) {
            return self.times.extend(stamps.iter().map(|stamp| stamp.wall));
        }
        for (row, stamp) in rows.zip(stamps) {
            if let Some(offset) = stamp.offset {
                self.offsets.resize(self.times.len(), NO_OFFSET);
                self.offsets.push(offset);
            }
            self.times.push(stamp.wall);
            self.known.extend(parsed.known.get(row));
        }
    }

    /// The rows of one symbol. They are known at their stamp, unless a column says when.
    pub fn finish(
        mut self,
        symbol: String,
        parser: &Parser,
        zone: Option<&TimeZone>,
        names: &Arc<Categories>,
    ) -> Result<Finished> {
        self.pad_offsets(zone);
        if self.times.first() > self.times.last() {
            self.reverse();
        }
        let read = self.take_frame(symbol, parser, zone, names)?;
        let (frame, repeats) =
            merge::in_order(&read.frame).map_err(|rows| self.clash(&read.frame, rows, parser))?;
        Ok(Finished {
            frame,
            repeats,
            ..read
        })
    }

    /// The rows of many `symbols`, whose times rise within each.
    pub fn finish_stack(
        mut self,
        symbols: Column,
        parser: &Parser,
        zone: Option<&TimeZone>,
        names: &Arc<Categories>,
    ) -> Result<Finished> {
        self.pad_offsets(zone);
        let mut read = self.take_frame(String::new(), parser, zone, names)?;
        read.frame.columns.push(symbols);
        Ok(read)
    }

    fn pad_offsets(&mut self, zone: Option<&TimeZone>) {
        if zone.is_some() || !self.offsets.is_empty() {
            self.offsets.resize(self.times.len(), NO_OFFSET);
        }
    }

    fn take_frame(
        &mut self,
        symbol: String,
        parser: &Parser,
        zone: Option<&TimeZone>,
        names: &Arc<Categories>,
    ) -> Result<Finished> {
        if let Some(zone) = zone {
            self.move_to(zone, !symbol.is_empty());
        }
        let mut index = self.index(parser.unit, zone)?;
        index.named_months = parser.conventions.named_months;
        if parser.layout.time.is_none() {
            index.clock = Clock::Undated;
        }
        let (columns, assumed_missing) = self.columns(parser, names);
        Ok(Finished {
            frame: Frame::new(symbol, index, columns),
            repeats: merge::Repeats::default(),
            assumed_missing,
        })
    }

    fn clash(&self, frame: &Frame, rows: [usize; 2], parser: &Parser) -> Clash {
        let mut lines = rows.map(|row| self.lines.get(row));
        lines.sort();
        let stamp = merge::stamp(&frame.index, rows[0]);
        let hint = match (stamp.offset, time::to_civil(stamp.wall).hour()) {
            _ if parser.layout.time.is_none() => ", or name a column of dates in `columns`",
            (None, 1..=3) => ", or set `timezone` if the clocks went back then",
            _ if parser.layout.symbol.is_none() => ", or name a column of symbols in `columns`",
            _ => ", or `exclude` the symbol",
        };
        Clash {
            lines: format!("{}s {} and {}", parser.unit, lines[0], lines[1]),
            symbol: frame.symbol.clone(),
            row: merge::describe(frame, rows[0]),
            hint,
        }
    }

    /// Also counts the values that were assumed to be codes for a missing one.
    fn columns(&mut self, parser: &Parser, names: &Arc<Categories>) -> (Vec<Column>, usize) {
        let layout = parser.layout;
        let mut parsed = self.fields.take().into_iter();
        let (mut columns, mut assumed_missing) = (Vec::<Column>::new(), 0);
        let sources = parser.shared.iter().zip(&layout.groups[0].columns);
        for (field, (shared, source)) in layout.fields.iter().zip(sources) {
            let values = match shared {
                Some(shared) => shared.take(&self.lines),
                None => parsed.next().unwrap_or_default(),
            };
            let source = source.and_then(|column| layout.names.get(column));
            let (values, assumed) = layout.codes.decode(source.map_or("", |name| name), values);
            assumed_missing += assumed;
            let earlier = |name: &str| {
                let column = columns.iter().find(|column| column.name == name);
                column.into_iter().flat_map(|column| column.values.iter())
            };
            let with_closes = values.iter().zip(earlier("close"));
            let column = match field {
                Field::Shown(name) => Column::new(name, values),
                Field::Category(name) => Column::new(name, Vec::new())
                    .with_role(Role::Category(names.clone()))
                    .with_values(values),
                Field::AdjustedClose => Column::internal(ADJUSTED_CLOSE, values),
                // Back to the shares that were traded, as `adjust` scales those.
                Field::AdjustedVolume => {
                    let all = with_closes.zip(earlier(ADJUSTED_CLOSE));
                    let traded =
                        all.map(|((volume, close), adjusted)| finite(volume * adjusted / close));
                    Column::new("volume", Vec::from_iter(traded))
                }
                Field::SplitFactor => {
                    let adjusted = with_closes.map(|(factor, close)| finite(close / factor));
                    Column::internal(ADJUSTED_CLOSE, Vec::from_iter(adjusted))
                }
            };
            columns.push(column);
        }
        (columns, assumed_missing)
    }

    fn reverse(&mut self) {
        self.times.reverse();
        self.offsets.reverse();
        self.lines.reverse();
        self.known.reverse();
        self.fields.reverse();
    }

    /// Only within one symbol does a time that repeats show that the clocks went back.
    fn move_to(&mut self, zone: &TimeZone, is_one_symbol: bool) {
        // Midnights are dates, which no zone moves.
        let are_dates = self.times.iter().all(|wall| wall % DAY == 0);
        let mut previous = Time::MIN;
        for (wall, offset) in self.times.iter_mut().zip(&mut self.offsets) {
            let stamp = Stamp {
                wall: *wall,
                offset: (*offset != NO_OFFSET).then_some(*offset),
            };
            if !are_dates || stamp.offset.is_none() {
                let moved = stamp.in_zone(zone, previous);
                (*wall, *offset) = (moved.wall, moved.offset.unwrap_or(0));
                if is_one_symbol {
                    previous = moved.time();
                }
            }
        }
    }

    fn index(&mut self, unit: &str, zone: Option<&TimeZone>) -> Result<Index> {
        let has_offset = |&offset: &i32| offset != NO_OFFSET;
        let mut zoned = self.offsets.iter().position(has_offset);
        let naive = self.offsets.iter().position(|offset| !has_offset(offset));
        if let (Some(with), Some(without)) = (zoned, naive) {
            if self.times.iter().any(|wall| wall % DAY != 0) {
                let (with, without) = (self.lines.get(with), self.lines.get(without));
                bail!(
                    "{unit} {with} has an offset from UTC and {unit} {without} has none; set `timezone`"
                );
            }
            zoned = None;
        }
        let mut offsets = std::mem::take(&mut self.offsets);
        if zoned.is_none() || offsets.iter().all(|&offset| offset == 0) {
            offsets = Vec::new();
        }
        for (time, offset) in self.times.iter_mut().zip(&offsets) {
            *time -= Time::from(*offset) * SECOND;
        }
        let known = |(row, &stamp): (usize, &Stamp)| {
            // A date does not say at what hour, so it counts from its end.
            let wall = stamp.wall + if stamp.is_midnight() { DAY } else { 0 };
            let stamp = Stamp { wall, ..stamp };
            match (zoned, stamp.offset, zone) {
                (None, ..) => wall,
                (_, Some(_), _) => stamp.time(),
                (_, None, Some(zone)) => stamp.in_zone(zone, Time::MAX).time(),
                _ => wall - Time::from(offsets.get(row).copied().unwrap_or(0)) * SECOND,
            }
        };
        let known: Buffer<Time> = self.known.iter().enumerate().map(known).collect();
        let time: Buffer<Time> = std::mem::take(&mut self.times).into();
        Ok(Index {
            clock: zoned.map_or(Clock::Naive, |_| Clock::Zoned),
            delay_stated: !known.is_empty(),
            known: if known.is_empty() {
                time.clone()
            } else {
                known
            },
            time,
            offsets: (!offsets.is_empty()).then(|| offsets.into()),
            ..Index::days(0)
        })
    }
}
