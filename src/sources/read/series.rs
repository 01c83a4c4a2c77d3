//! One symbol's rows as a file gave them, and their way to a frame: on one clock, in order, once each.

use std::ops::Range;

use anyhow::{Result, bail};
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::parse::{Parsed, Parser};
use crate::sources::bars::ADJUSTED_CLOSE;
use crate::sources::cells::Stamp;
use crate::sources::merge;
use crate::table::time::{self, DAY, SECOND};
use crate::table::{Buffer, Clock, Column, Frame, Index, Time};

const NO_OFFSET: i32 = i32::MIN;

pub struct Series {
    /// On the wall clock.
    times: Vec<Time>,
    /// Empty while no row has one.
    offsets: Vec<i32>,
    lines: Vec<u32>,
    known: Vec<Stamp>,
    columns: Vec<Vec<f64>>,
}

impl Series {
    pub fn new(fields: usize) -> Self {
        Self {
            times: Vec::new(),
            offsets: Vec::new(),
            lines: Vec::new(),
            known: Vec::new(),
            columns: vec![Vec::new(); fields],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// Makes room for `times` as many rows again.
    pub fn reserve(&mut self, times: usize) {
        let rows = self.times.len() * times;
        self.times.reserve_exact(rows);
        self.lines.reserve_exact(rows);
        self.columns
            .iter_mut()
            .for_each(|column| column.reserve_exact(rows));
    }

    /// The values of row `r` start at `r * stride + first`.
    #[inline]
    pub fn extend(&mut self, parsed: &Parsed, rows: Range<usize>, first: usize, stride: usize) {
        for row in rows {
            let stamp = parsed.stamps[row];
            if let Some(offset) = stamp.offset {
                self.offsets.resize(self.times.len(), NO_OFFSET);
                self.offsets.push(offset);
            }
            self.times.push(stamp.wall);
            self.lines.push(parsed.lines[row]);
            self.known.extend(parsed.known.get(row));
            let values = &parsed.values[row * stride + first..];
            for (column, &value) in self.columns.iter_mut().zip(values) {
                column.push(value);
            }
        }
    }

    /// The frame, and the repeated rows that it lost. Rows are known at their stamp,
    /// unless a column says when.
    pub fn finish(
        mut self,
        symbol: String,
        parser: &Parser,
        zone: Option<&TimeZone>,
        is_bars: bool,
    ) -> Result<(Frame, merge::Repeats)> {
        if zone.is_some() || !self.offsets.is_empty() {
            self.offsets.resize(self.times.len(), NO_OFFSET);
        }
        if self.times.first() > self.times.last() {
            self.reverse();
        }
        if let Some(zone) = zone {
            self.move_to(zone);
        }
        let index = self.index(parser.unit, zone)?;
        let named = parser.layout.fields.iter().zip(self.columns);
        let columns = named.map(|(name, values)| match is_bars && name == ADJUSTED_CLOSE {
            true => Column::internal(name, values),
            false => Column::new(name, values),
        });
        let frame = Frame::new(symbol, index, columns.collect());
        merge::in_order(&frame).or_else(|clash| {
            let mut lines = clash.map(|row| self.lines[row]);
            lines.sort();
            let stamp = merge::stamp(&frame.index, clash[0]);
            let hint = match (stamp.offset, time::to_civil(stamp.wall).hour()) {
                (None, 1..=3) => ", or set `timezone` if the clocks went back then",
                _ if parser.layout.symbol.is_none() => ", or name a column of symbols in `columns`",
                _ => "",
            };
            bail!(
                "{}s {} and {} give different values for {} at {stamp}; remove one{hint}",
                parser.unit,
                lines[0],
                lines[1],
                frame.symbol
            )
        })
    }

    fn reverse(&mut self) {
        self.times.reverse();
        self.offsets.reverse();
        self.lines.reverse();
        self.known.reverse();
        self.columns.iter_mut().for_each(|column| column.reverse());
    }

    fn move_to(&mut self, zone: &TimeZone) {
        // Midnights are dates, which no zone moves.
        let are_dates = self.times.iter().all(|wall| wall % DAY == 0);
        let mut previous = Time::MIN;
        for (wall, offset) in self.times.iter_mut().zip(&mut self.offsets) {
            let stamp = Stamp {
                wall: *wall,
                offset: (*offset != NO_OFFSET).then_some(*offset),
            };
            if !are_dates || stamp.offset.is_none() {
                let moved = in_zone(stamp, zone, previous);
                (*wall, *offset, previous) = (moved.wall, moved.offset.unwrap_or(0), moved.time());
            }
        }
    }

    fn index(&mut self, unit: &str, zone: Option<&TimeZone>) -> Result<Index> {
        let has_offset = |&offset: &i32| offset != NO_OFFSET;
        let mut zoned = self.offsets.iter().position(has_offset);
        let naive = self.offsets.iter().position(|offset| !has_offset(offset));
        if let (Some(with), Some(without)) = (zoned, naive) {
            if self.times.iter().any(|wall| wall % DAY != 0) {
                let (with, without) = (self.lines[with], self.lines[without]);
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
                (_, None, Some(zone)) => in_zone(stamp, zone, Time::MAX).time(),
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

/// Where the clocks go back, a wall time is the first of the two unless that is not after `previous`.
fn in_zone(stamp: Stamp, zone: &TimeZone, previous: Time) -> Stamp {
    if stamp.offset.is_some() {
        return stamp.seen_in(zone);
    }
    let at = |offset: jiff::tz::Offset| Stamp {
        offset: Some(offset.seconds()),
        ..stamp
    };
    match zone
        .to_ambiguous_timestamp(time::to_civil(stamp.wall))
        .offset()
    {
        AmbiguousOffset::Unambiguous { offset } => at(offset),
        AmbiguousOffset::Fold { before, after } if at(before).time() <= previous => at(after),
        AmbiguousOffset::Fold { before, .. } | AmbiguousOffset::Gap { before, .. } => at(before),
    }
}
