//! Where to cut. A leak shows only at a cut just after a row that it touches, so a rare one is
//! looked for where a program's output stands out.

use std::collections::{HashMap, HashSet};

use rand::RngExt;

use crate::numeric::rng;
use crate::numeric::stats::{mean, present};
use crate::table::{FOLD, Frame, Panel, Span, Time, clock};

/// The last row that is left as it is.
#[derive(Clone)]
pub struct CutPoint {
    pub symbol: String,
    pub known: Time,
    pub stamp: String,
}

impl CutPoint {
    fn at(frame: &Frame, row: usize) -> Self {
        Self {
            symbol: frame.symbol.clone(),
            known: frame.index.known[row],
            stamp: frame.index.format(row),
        }
    }
}

/// `count` cuts spread evenly over the times of `panels`, and one at the start of a fold.
pub fn spread(panels: &[&Panel], count: usize) -> Vec<CutPoint> {
    let frames = || panels.iter().flat_map(|panel| &panel.frames);
    let times = clock::union(frames().map(|frame| &*frame.index.known));
    let at = |cut: usize| {
        let time = times.get((2 * cut + 1) * times.len() / (2 * count))?;
        frames().find_map(|f| Some(CutPoint::at(f, f.index.known.binary_search(time).ok()?)))
    };
    let starts = panels
        .iter()
        .flat_map(|panel| best(panel, count.min(1), &fold_starts));
    let mut cuts = Vec::from_iter((0..count).filter_map(at).chain(starts.take(1)));
    cuts.sort_by_key(|cut| cut.known);
    cuts.dedup_by_key(|cut| cut.known);
    cuts
}

/// A weight for each row of a frame. The heaviest rows are cut first, and missing ones never.
type Ranking<'a> = dyn Fn(&Frame) -> Vec<f64> + 'a;
type ColumnRanking<'a> = dyn Fn(&Frame, &[f64]) -> Vec<f64> + 'a;

/// About `count` + 2 cuts for one program, and one more for each column up to as many again. They are
/// taken in turn from every way in which a row can stand out.
pub fn telling(output: &Panel, inputs: &[&Panel], bars: &Panel, count: usize) -> Vec<CutPoint> {
    let names = output.names();
    let count = count + names.len().min(count) + 2;
    let ranked = |ranking: &Ranking| best(output, count, ranking);
    let mut lists = vec![
        ranked(&fold_starts),
        ranked(&|frame| gaps(frame, inputs)),
        best(output, 1, &month_ends),
        best(output, 1, &|frame| coming_volume(frame, bars)),
        best(output, 1, &|frame| {
            Vec::from_iter((0..frame.len()).map(|row| -(row as f64)))
        }),
    ];
    let by_column: [&ColumnRanking; 5] = [
        &|_, values| rarity(values),
        &|_, values| changes(values),
        &|frame, values| foresight(frame, values, bars),
        &|_, values| values.to_vec(),
        &|_, values| values.iter().map(|value| -value).collect(),
    ];
    for ranking in by_column {
        // Rankings that no cut would be left for are not worked out.
        for name in names.iter().take((count + 3).saturating_sub(lists.len())) {
            lists.push(ranked(&|frame| {
                (frame.get(name)).map_or(Vec::new(), |column| ranking(frame, &column.values))
            }));
        }
    }
    lists.push(ranked(&|frame| vec![0.0; frame.len()]));
    let in_turn = (0..count).flat_map(|turn| lists.iter().filter_map(move |list| list.get(turn)));
    let mut seen = HashSet::new();
    let distinct = in_turn.filter(|cut| seen.insert((&cut.symbol, cut.known)));
    distinct.take(count).cloned().collect()
}

/// The `count` heaviest rows that have a row after them. Ties are broken at random.
fn best(panel: &Panel, count: usize, ranking: &Ranking) -> Vec<CutPoint> {
    type Row<'a> = (f64, u64, &'a Frame, usize);
    let order = |a: &Row, b: &Row| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    let (mut random, mut rows) = (rng(0, 0), Vec::new());
    for frame in &panel.frames {
        let weights = (0..frame.len().saturating_sub(1)).zip(ranking(frame));
        let weighed = weights.filter(|(_, weight)| !weight.is_nan());
        rows.extend(weighed.map(|(row, weight)| (weight, random.random(), frame, row)));
        if rows.len() > count {
            rows.select_nth_unstable_by(count, order);
            rows.truncate(count);
        }
    }
    rows.sort_by(order);
    rows.iter().map(|row| CutPoint::at(row.2, row.3)).collect()
}

fn only(holds: bool) -> f64 {
    if holds { 0.0 } else { f64::NAN }
}

/// A label that was not purged shows on a fold's first test row.
fn fold_starts(frame: &Frame) -> Vec<f64> {
    let folds = frame.internal(FOLD).map_or(&[][..], |fold| &fold.values);
    let starts = |row: usize| only(row == 0 || folds[row] != folds[row - 1]);
    (0..folds.len()).map(starts).collect()
}

/// Filling a gap backwards shows on a row at which an input is missing.
fn gaps(frame: &Frame, inputs: &[&Panel]) -> Vec<f64> {
    let mut weights = vec![f64::NAN; frame.len()];
    for input in inputs
        .iter()
        .filter_map(|input| input.serving(&frame.symbol))
    {
        for column in input.on_rows(&frame.index).shown() {
            for (weight, pair) in weights.iter_mut().zip(column.values.windows(2)) {
                *weight = weight.max(only(pair[0].is_nan() && !pair[1].is_nan()));
            }
        }
    }
    weights
}

fn month_ends(frame: &Frame) -> Vec<f64> {
    let month = |row| Span::Months(1).period(frame.index.local(row));
    Vec::from_iter((1..frame.len()).map(|row| only(month(row - 1) != month(row))))
}

/// The rise in volume on the next bar.
fn coming_volume(frame: &Frame, bars: &Panel) -> Vec<f64> {
    let bars = bars
        .get(&frame.symbol)
        .map(|bars| bars.on_rows(&frame.index));
    let volume = bars.as_ref().and_then(|bars| bars.get("volume"));
    let pairs = volume
        .into_iter()
        .flat_map(|volume| volume.values.windows(2));
    pairs.map(|pair| pair[1] / pair[0]).collect()
}

fn rarity(values: &[f64]) -> Vec<f64> {
    let mut counts: HashMap<u64, f64> = HashMap::new();
    for value in values {
        *counts.entry(value.to_bits()).or_default() += 1.0;
    }
    values.iter().map(|v| -counts[&v.to_bits()]).collect()
}

/// A value that appears or vanishes is the largest change.
fn changes(values: &[f64]) -> Vec<f64> {
    let change = |pair: &[f64]| match pair[0].is_nan() != pair[1].is_nan() {
        true => f64::INFINITY,
        false => (pair[1] - pair[0]).abs(),
    };
    [f64::NAN]
        .into_iter()
        .chain(values.windows(2).map(change))
        .collect()
}

/// An unusual value just before a large move: the rows on which a leak would pay.
fn foresight(frame: &Frame, values: &[f64], bars: &Panel) -> Vec<f64> {
    let bars = bars
        .get(&frame.symbol)
        .map(|bars| bars.on_rows(&frame.index));
    let Some(close) = bars.as_ref().and_then(|bars| bars.get("close")) else {
        return Vec::new();
    };
    let usual = mean(&present(values.iter().copied()));
    let weight =
        |(value, next): (&f64, &[f64])| ((value - usual) * (next[1] / next[0] - 1.0)).abs();
    values
        .iter()
        .zip(close.values.windows(2))
        .map(weight)
        .collect()
}
