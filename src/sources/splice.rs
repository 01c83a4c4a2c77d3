//! Continues a symbol's stored rows with recent ones, both as they were read.
//!
//! After a split or a dividend, vendors rescale all earlier prices. The bars that both have show by
//! how much, and the recent ones are put on the stored basis through their adjusted close. So a model
//! sees the levels that it was trained on, and the quoted prices stay as they are.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};

use super::bars::{ADJUSTED_CLOSE, COLUMNS, holds_prices};
use super::timing;
use crate::numeric::stats::quantile;
use crate::table::time::DAY;
use crate::table::{Clock, Column, Frame, Index, Time, is_price};

/// The two bases are linked this many common bars before the last, or else at the first.
const LINKED_WITHIN: usize = 60;
/// Prices are compared on this many bars from there.
const COMPARED: usize = 5;
/// How far a vendor's adjusted closes move from one download to the next with no event.
const JITTER: f64 = 1e-6;
/// How far rounding moves a rescaled price, beside half a cent.
const ROUNDING: f64 = 2e-4;
/// An older bar may have lost more digits, so once rescaled it counts as revised only beyond this.
const REVISION: f64 = 2e-3;

/// Two pieces of one symbol with no row in common, which [merge](super::merge) as two files do.
pub struct Spliced {
    /// The stored rows that stay.
    pub kept: Frame,
    /// The recent rows that are new or revised.
    pub added: Frame,
    /// The quoted prices have been rescaled.
    pub is_split: bool,
}

/// Bars. `adjusts` is the `adjust` of their node.
pub fn bars(stored: &Frame, recent: &Frame, adjusts: bool) -> Result<Spliced> {
    let mut stored = stored.clone();
    (stored.columns)
        .retain(|own| own.name != ADJUSTED_CLOSE || own.values.first_present().is_some());
    let (mut stored, mut recent) = alike(&stored, recent)?;
    let matches = recent.index.matches(&stored.index);
    let has_close = |frame: &Frame, row: usize| {
        let adjusted = frame.internal(ADJUSTED_CLOSE).filter(|_| adjusts);
        is_price(value(frame, "close", row)) && adjusted.is_none_or(|own| is_price(own.values[row]))
    };
    let common = (matches.iter().zip(0..)).filter_map(|(&old, new)| Some([old?, new]));
    let common = Vec::from_iter(
        common.filter(|&[old, new]| has_close(&stored, old) && has_close(&recent, new)),
    );
    let linked = &common[common.len().saturating_sub(LINKED_WITHIN)..];
    let linked = &linked[..linked.len().min(COMPARED)];
    let quoted = quoted_ratio(&stored, &recent, linked)?;
    let is_rescaled = match linked {
        [] => ensure_follows(&stored, &recent, adjusts).map(|()| false)?,
        &[first, ..] => rescale(&mut stored, &mut recent, first, quoted, adjusts)?,
    };
    let is_same = |old: usize, new: usize| {
        let factors = [(&stored, old), (&recent, new)].map(|(own, row)| factor(own, row));
        let is_same = |(a, b): (&Column, &Column)| {
            let [a_factor, b_factor] = match &*a.name {
                "volume" if is_rescaled => factors.map(f64::recip),
                _ if is_rescaled && holds_prices(a) => factors,
                _ => [1.0; 2],
            };
            let slack = match &*a.name {
                _ if a.is_category() => 0.0,
                _ if is_rescaled && old + COMPARED >= stored.len() => ROUNDING,
                _ if is_rescaled => REVISION,
                ADJUSTED_CLOSE if adjusts => JITTER,
                ADJUSTED_CLOSE => return true,
                _ => 0.0,
            };
            is_near(a.values[old] * a_factor, b.values[new] * b_factor, slack)
        };
        stored.columns.iter().zip(&recent.columns).all(is_same)
    };
    // Earlier bars would move the first one, to which the adjustment is anchored.
    let first = stored.index.time.first().copied().unwrap_or(Time::MIN);
    let changed = (matches.iter().zip(0..)).filter(|&(&old, new)| match old {
        Some(old) => !is_same(old, new),
        None => recent.index.time[new] > first,
    });
    let changed = Vec::from_iter(changed.map(|(&old, new)| (old, new)));
    Ok(Spliced {
        is_split: quoted != 1.0,
        ..replace(stored, &recent, &changed)
    })
}

/// The rows of a `table`. One with the same stamp and time of publication replaces the stored one.
pub fn table(stored: &Frame, recent: &Frame) -> Result<Spliced> {
    let (stored, recent) = alike(stored, recent)?;
    let key = |index: &Index, row: usize| (index.time[row], index.known[row]);
    let rows =
        HashMap::<_, _>::from_iter((0..stored.len()).map(|row| (key(&stored.index, row), row)));
    let is_changed = |&(old, new): &(Option<usize>, usize)| {
        let mut pairs = stored.columns.iter().zip(&recent.columns);
        old.is_none_or(|old| pairs.any(|(a, b)| !is_near(a.values[old], b.values[new], 0.0)))
    };
    let matched = (0..recent.len()).map(|new| (rows.get(&key(&recent.index, new)).copied(), new));
    let changed = Vec::from_iter(matched.filter(is_changed));
    Ok(replace(stored, &recent, &changed))
}

/// Whether two symbols have bars in common, and the same closes on them.
pub fn agree(stored: &Frame, recent: &Frame) -> bool {
    alike(stored, recent).is_ok_and(|(stored, recent)| {
        let matches = recent.index.matches(&stored.index).into_iter().zip(0..);
        let ratios = Vec::from_iter(matches.filter_map(|(old, new)| {
            Some(value(&stored, "close", old?) / value(&recent, "close", new))
        }));
        // A split rescales them all alike.
        let is_like = |usual: f64| {
            ratios
                .iter()
                .filter(|&&own| is_near(own, usual, REVISION))
                .count()
        };
        2 * is_like(1.0) > ratios.len() || ratios.len() > 2 && is_like(ratios[0]) == ratios.len()
    })
}

/// Both on one clock, and the recent rows with the stored columns.
fn alike(stored: &Frame, recent: &Frame) -> Result<(Frame, Frame)> {
    let (mut stored, mut recent) = (stored.clone(), recent.clone());
    let kind = |index: &Index, are_dates| match index.clock {
        Clock::Undated => "no dates",
        _ if are_dates => "dates alone",
        Clock::Zoned => "times with an offset from UTC",
        Clock::Naive | Clock::Date => "times with no offset from UTC",
    };
    let are_dates = timing::are_dates(&stored.index);
    let old = kind(&stored.index, are_dates);
    let new = kind(&recent.index, are_dates && timing::are_dates(&recent.index));
    ensure!(
        old == new,
        "the model has {old}, and the recent rows have {new}"
    );
    if are_dates && stored.index.clock != Clock::Undated {
        stored.index = timing::as_dates(&stored.index);
        recent.index = timing::as_dates(&recent.index);
    }
    let same = |column: &Column| {
        let found = recent.columns.iter().find(|own| own.name == column.name);
        match found {
            Some(own) => Ok(own.clone()),
            None => bail!(
                "the recent rows lack `{}`, which the model has",
                column.name
            ),
        }
    };
    let columns = stored.columns.iter().map(same).collect::<Result<_>>()?;
    Ok((stored, recent.with_columns(columns)))
}

/// With no bar in common, a gap or an adjustment must be ruled out some other way.
fn ensure_follows(stored: &Frame, recent: &Frame, adjusts: bool) -> Result<()> {
    let priced =
        |frame: &Frame| (0..frame.len()).rfind(|&row| is_price(value(frame, "close", row)));
    let (Some(last), Some(_)) = (priced(stored), priced(recent)) else {
        return Ok(());
    };
    let (time, first) = (&stored.index.time, recent.index.time[0]);
    let [ends, begins] = [(stored, last), (recent, 0)].map(|(own, row)| own.index.format(row));
    let (end, usual) = (time[time.len() - 1], &time[time.len().saturating_sub(60)..]);
    ensure!(
        first > end,
        "none of the bars that the model has too has its closes in both; give a few bars before {ends} as well"
    );
    let is_next = match stored.index.clock {
        Clock::Date => {
            let weekday = |time: &Time| time.div_euclid(DAY).rem_euclid(7);
            let open = HashSet::<_>::from_iter(usual.iter().map(weekday));
            !((end + DAY..first).step_by(DAY as usize)).any(|day| open.contains(&weekday(&day)))
        }
        _ => usual
            .windows(2)
            .all(|pair| first - end <= pair[1] - pair[0]),
    };
    ensure!(
        is_next,
        "the model's bars end on {ends} and the recent ones begin on {begins}, so some may be \
         missing; give the bars from {ends} on"
    );
    ensure!(
        !adjusts || stored.internal(ADJUSTED_CLOSE).is_none(),
        "a split or a dividend shows only on a bar that the model has too; give the bars from {ends} on"
    );
    Ok(())
}

/// Puts the recent bars on the stored basis, by one common bar and the `quoted` ratio. Tells whether
/// they were on another.
fn rescale(
    stored: &mut Frame,
    recent: &mut Frame,
    [old, new]: [usize; 2],
    quoted: f64,
    adjusts: bool,
) -> Result<bool> {
    let paid = factor(stored, old) / factor(recent, new);
    if quoted == 1.0 && (!adjusts || is_near(paid, 1.0, JITTER)) {
        return Ok(false);
    }
    ensure!(
        adjusts,
        "its prices have been rescaled by {:.4}, which `adjust: false` cannot undo; export the model again",
        quoted.recip()
    );
    if stored.internal(ADJUSTED_CLOSE).is_none() {
        for frame in [&mut *stored, &mut *recent] {
            let closes = frame.values("close")?.clone();
            frame.columns.push(Column::internal(ADJUSTED_CLOSE, closes));
        }
    }
    // The adjustment divides the volume, which is right only if the vendor has multiplied it.
    let volumes = value(stored, "volume", old) / value(recent, "volume", new);
    let kept_volume = volumes.ln().abs() < (volumes * quoted).ln().abs();
    for column in &mut recent.columns {
        let by = match &*column.name {
            ADJUSTED_CLOSE => quoted * paid,
            "volume" if kept_volume => quoted,
            _ => continue,
        };
        column.values = column.values.iter().map(|value| value * by).collect();
    }
    Ok(true)
}

/// The stored prices over the recent ones: 1 unless most differ by one and the same factor.
fn quoted_ratio(stored: &Frame, recent: &Frame, linked: &[[usize; 2]]) -> Result<f64> {
    let pairs = linked.iter().flat_map(|&[old, new]| {
        let pair = move |name: &&str| [value(stored, name, old), value(recent, name, new)];
        COLUMNS[..4].iter().map(pair)
    });
    let pairs = Vec::from_iter(pairs.filter(|pair| pair.iter().copied().all(is_price)));
    if 2 * pairs
        .iter()
        .filter(|[old, new]| is_near(*old, *new, JITTER))
        .count()
        >= pairs.len()
    {
        return Ok(1.0);
    }
    let ratio = quantile(
        &mut Vec::from_iter(pairs.iter().map(|[old, new]| old / new)),
        0.5,
    );
    let in_cents = |price: &f64| (price * 100.0 - (price * 100.0).round()).abs() < 1e-6;
    let cents = if pairs.as_flattened().iter().all(in_cents) {
        0.005 * (1.0 + ratio)
    } else {
        0.0
    };
    let fits = |[old, new]: &&[f64; 2]| (old - new * ratio).abs() <= ROUNDING * old.abs() + cents;
    let fitting = Vec::from_iter(pairs.iter().filter(fits));
    let [old, new] = linked[0];
    ensure!(
        2 * fitting.len() > pairs.len() && fitting.iter().any(|pair| pair[0] != fitting[0][0]),
        "on {} the model has a close of {} and the recent bars have {}, and no split explains it; \
         if that bar was revised, give a few bars before it too",
        stored.index.format(old),
        value(stored, "close", old),
        value(recent, "close", new)
    );
    Ok(ratio)
}

/// `changed` are rows of `recent`, each with the stored row that it replaces.
fn replace(mut kept: Frame, recent: &Frame, changed: &[(Option<usize>, usize)]) -> Spliced {
    let replaced = HashSet::<_>::from_iter(changed.iter().filter_map(|(old, _)| *old));
    if !replaced.is_empty() {
        let rows = (0..kept.len()).filter(|row| !replaced.contains(row));
        kept = kept.take(&Vec::from_iter(rows));
    }
    let added = recent.take(&Vec::from_iter(changed.iter().map(|(_, new)| *new)));
    Spliced {
        kept,
        added,
        is_split: false,
    }
}

fn value(frame: &Frame, name: &str, row: usize) -> f64 {
    frame
        .get(name)
        .map_or(f64::NAN, |column| column.values[row])
}

/// A bar's adjusted close over its close, or 1 if it lacks either.
fn factor(frame: &Frame, row: usize) -> f64 {
    let adjusted = frame.internal(ADJUSTED_CLOSE);
    let ratio = adjusted.map(|column| column.values[row] / value(frame, "close", row));
    ratio.filter(|&ratio| is_price(ratio)).unwrap_or(1.0)
}

/// Two missing values are near each other.
fn is_near(a: f64, b: f64, share: f64) -> bool {
    (a - b).abs() <= share * a.abs() || a.is_nan() && b.is_nan()
}
