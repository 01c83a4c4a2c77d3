//! Each symbol's last row, and whether its bar has ended.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexSet;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::{Basis, Evaluated, Predictor};
use crate::engine::runtime::Runtime;
use crate::engine::schedule::split_of;
use crate::engine::{Error, Result};
use crate::nodes::results::{HAS_ORDER, HELD, ends_early};
use crate::report::text::some_of;
use crate::spec::Split;
use crate::store::records::{self, Prediction};
use crate::table::time::{self, DAY};
use crate::table::{Clock, Frame, Index, Span, Time};

#[derive(Clone, Debug, Serialize)]
pub struct Latest {
    #[serde(flatten)]
    pub prediction: Prediction,
    /// The configuration's label.
    pub variant: String,
    /// When the bar became known.
    #[serde(skip)]
    pub known: Time,
    /// The bar has not ended, by the clock or, if it is resampled, in the data.
    pub provisional: bool,
    /// Others in its shared account have a newer bar, so its figures are no part of today's book.
    pub late: bool,
    /// The backtest trades the symbol after this bar. Otherwise it lets the held weight drift.
    pub trades: bool,
    /// The share of all the capital to hold in it after this bar. Accounts of one symbol each get an
    /// equal part. Absent without a backtest, and for a symbol whose bars have ended.
    pub book_weight: Option<f64>,
}

/// Also adds the call's warnings to those of `basis`.
pub fn all(
    basis: &mut Basis,
    evaluated: &[Evaluated],
    max_age: Option<Span>,
) -> Result<Vec<Latest>> {
    let (mut latest, mut ended, mut outdated) = (Vec::new(), Vec::new(), None);
    let mut late = IndexSet::new();
    for (predictor, rows) in basis.predictors.iter().zip(evaluated) {
        let (has_ended, first) = (ends_early(&rows.bars), latest.len());
        let mut accounts = 0;
        // Sessions in other zones end at other times.
        let end = |bars: &Frame| {
            (
                bars.index.offset(bars.len() - 1),
                bars.index.time[bars.len() - 1],
            )
        };
        let ends = BTreeSet::from_iter(rows.bars.frames.iter().map(end));
        let is_late = |(offset, time): (i32, Time)| {
            ends.range((offset, time + 1)..(offset + 1, Time::MIN))
                .next()
                .is_some()
        };
        for bars in (rows.bars.frames.iter()).filter(|own| !basis.absent.contains(&own.symbol)) {
            let mut entry = of_symbol(&basis.runtime, predictor, rows, bars);
            if has_ended(bars) {
                entry.book_weight = None;
                // Its last weight is no part of the book that the other symbols now form.
                let is_unscored = !rows.is_whole && entry.prediction.score.is_none();
                if predictor.step.traits.across_symbols || is_unscored {
                    ended.push(entry);
                    continue;
                }
            } else if is_late(end(bars)) {
                late.insert(format!("{} on {}", bars.symbol, entry.prediction.time));
                if predictor.step.traits.across_symbols {
                    (entry.late, entry.trades, entry.book_weight) = (true, false, None);
                }
            }
            let is_funded = |weight: f64| weight != 0.0 || bars.index.is_member(bars.len() - 1);
            let target = entry.book_weight.and(entry.prediction.target_weight);
            accounts += usize::from(target.is_some_and(is_funded));
            outdated = outdated.or_else(|| refit(&basis.runtime, predictor, &entry.prediction));
            latest.push(entry);
        }
        if rows
            .backtest
            .as_ref()
            .is_some_and(|own| !own.shares_account())
        {
            let accounts = (accounts + basis.absent.len()).max(1) as f64;
            let weights = latest[first..]
                .iter_mut()
                .filter_map(|own| own.book_weight.as_mut());
            weights.for_each(|weight| *weight /= accounts);
        }
    }
    if let Some(max_age) = max_age {
        ensure_fresh(latest.iter().chain(&ended), max_age)?;
    }
    basis
        .warnings
        .extend(basis.runtime.collector.borrow().warnings());
    basis.warnings.extend(outdated);
    if !late.is_empty() {
        let effect = match latest.iter().any(|own| own.late) {
            true => {
                ". Until then the portfolio uses their last scores, and they get no order and no entry in the log"
            }
            false => "",
        };
        basis.warnings.push(format!(
            "these end before the newest bar: {}; if their bars are late, run again when they arrive{effect}",
            some_of(late)
        ));
    }
    if let Some(Latest { prediction, .. }) = ended.first() {
        let symbols = HashSet::<_>::from_iter(ended.iter().map(|own| &own.prediction.symbol));
        basis.warnings.push(format!(
            "{} symbols are left out because their bars end before the others', such as {} on {}",
            symbols.len(),
            prediction.symbol,
            prediction.time
        ));
    }
    let newest = latest.iter().map(|own| own.known).max();
    let is_unscored = |own: &&Latest| own.prediction.score.is_none() && Some(own.known) == newest;
    let unscored = IndexSet::<_>::from_iter(
        latest
            .iter()
            .filter(is_unscored)
            .map(|own| &own.prediction.symbol),
    );
    if basis.runtime.production.frozen.is_some() && !unscored.is_empty() {
        basis.warnings.push(format!(
            "these have no score, for lack of a fitted model, of earlier bars or of a feature: {}",
            some_of(unscored)
        ));
    }
    Ok(latest)
}

fn of_symbol(runtime: &Runtime, predictor: &Predictor, rows: &Evaluated, bars: &Frame) -> Latest {
    let (symbol, last) = (&bars.symbol, bars.len() - 1);
    let at_last = |frame: &&Frame| frame.index.time.last() == Some(&bars.index.time[last]);
    let account = rows.accounts.get(symbol).filter(at_last);
    let internal = |name| account.and_then(|frame| newest(&frame.internal(name)?.values));
    let (held, trades) = (internal(HELD), internal(HAS_ORDER) == Some(1.0));
    let target = account.and_then(|frame| newest(&frame.get("position")?.values));
    let close = bars.internal(Frame::QUOTED_CLOSE).or(bars.get("close"));
    let predictions = rows.predictions.get(symbol).filter(at_last);
    let (known, source) = (
        bars.index.known[last],
        rows.sources.get(symbol).unwrap_or(bars),
    );
    let source_end = source.index.known.last().copied().unwrap_or(known);
    let drifts = !trades
        && rows
            .backtest
            .as_ref()
            .is_some_and(|own| own.shares_account());
    Latest {
        prediction: Prediction {
            configuration: predictor.configuration.clone(),
            node: predictor.step.name().to_owned(),
            symbol: symbol.clone(),
            time: bars.index.format(last),
            close: close.and_then(|close| newest(&close.values)),
            training_end: training_end(runtime, predictor, symbol, known),
            score: predictions.and_then(|frame| newest(&rows.scores(frame)?)),
            held_weight: held,
            target_weight: target,
            logged_at: records::now(),
        },
        variant: predictor.variant.clone(),
        known: known.min(source_end),
        provisional: may_trade_before(&source.index, known)
            || is_ahead(source_end, source.index.clock),
        late: false,
        trades: trades && (held != Some(0.0) || target != Some(0.0)),
        // The backtest holds nothing of a symbol that has had no prediction.
        book_weight: account.map(|_| if drifts { held } else { target }.unwrap_or(0.0)),
    }
}

fn training_end(
    runtime: &Runtime,
    predictor: &Predictor,
    symbol: &str,
    known: Time,
) -> Option<String> {
    let key = (split_of(&predictor.step), predictor.group(symbol));
    match &runtime.production.frozen {
        _ if !predictor.step.folded => None,
        Some(frozen) => Some(frozen.folds.get(&key)?.fold.stamps[1].clone()),
        None => {
            let folds = runtime.folds.borrow();
            let mut own = folds.get(&key.0)?.get(&key.1)?.iter();
            Some(own.rfind(|fold| fold.train_until < known)?.stamps[1].clone())
        }
    }
}

/// A warning, if the pipeline would have a newer fit by now than the exported model has.
fn refit(runtime: &Runtime, predictor: &Predictor, prediction: &Prediction) -> Option<String> {
    let key = (
        split_of(&predictor.step),
        predictor.group(&prediction.symbol),
    );
    let frozen = &runtime.production.frozen.as_ref()?.folds.get(&key)?.fold;
    let folds = runtime.folds.borrow();
    let newest = folds.get(&key.0)?.get(&key.1)?.last()?;
    let walks = matches!(predictor.step.settings().split, Split::WalkForward { .. });
    (walks && newest.train_until > frozen.train_until).then(|| {
        format!(
            "the model was trained to {}, and the pipeline would have refitted on the bars to {}, so \
             their scores now differ; export it again",
            frozen.stamps[1], newest.stamps[1]
        )
    })
}

fn ensure_fresh<'a>(latest: impl Iterator<Item = &'a Latest>, max_age: Span) -> Result<()> {
    let oldest = max_age.shift(Timestamp::now().as_microsecond(), -1);
    let stale = latest
        .filter(|entry| entry.known < oldest)
        .map(|entry| &entry.prediction);
    let stale = IndexSet::<_>::from_iter(stale.map(|bar| (bar.symbol.clone(), bar.time.clone())));
    match stale.is_empty() {
        true => Ok(()),
        false => Err(Error::Stale {
            max_age,
            last_bars: stale.into_iter().collect(),
        }),
    }
}

/// Whether a time is still to come. One with no offset is read on this machine's clock.
pub fn is_ahead(time: Time, clock: Clock) -> bool {
    let now = Timestamp::now();
    match time - now.as_microsecond() {
        ahead if clock == Clock::Zoned || ahead.abs() > DAY => ahead > 0,
        _ => time > time::from_civil(TimeZone::system().to_datetime(now)),
    }
}

/// Whether more bars can be expected before `end`. Days of the week on which the source has had no
/// bar lately do not count, so that a Friday finishes a week.
fn may_trade_before(source: &Index, end: Time) -> bool {
    let weekday = |time: Time| time.div_euclid(DAY).rem_euclid(7);
    let recent = source.known_by(end - 60 * DAY)..source.len();
    let open: HashSet<_> = recent.map(|row| weekday(source.time[row])).collect();
    let mut days = (source.known.last().copied().unwrap_or(end)..end).step_by(DAY as usize);
    days.any(|day| open.is_empty() || open.contains(&weekday(day)))
}

fn newest(values: &[f64]) -> Option<f64> {
    values.last().copied().filter(|value| !value.is_nan())
}
