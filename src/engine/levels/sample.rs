//! A short stretch of bars as it would look after later splits, and whether a column shows them.

use std::sync::Arc;

use rand::RngExt;

use crate::numeric::rng;
use crate::numeric::stats::{deviation, mean};
use crate::store::Hash;
use crate::table::{Categories, Column, Forecast, Frame, Panel, Role, Target};

const ROWS: usize = 1500;
/// A power of two, so that ratios keep their bits, and large enough to cross any threshold.
pub const SPLIT: f64 = 256.0;
/// A column depends on the level if so large a split moves it by this share of its deviation. Less
/// is the trace of a guard such as `log(volume + 1)`.
const NOTICEABLE: f64 = 0.25;

/// The last rows, all taken to be in the universe.
pub fn stretch(frame: &Frame) -> Frame {
    let mut stretch = frame.slice(frame.len().saturating_sub(ROWS)..frame.len());
    stretch.index.member = None;
    stretch
}

/// So that no symbol of a small sample is alone in its sector, and has nothing to be compared with.
pub fn put_in_one_category(frame: &mut Frame) {
    const NAME: &str = "all";
    for column in frame.columns.iter_mut().filter(|c| c.is_category()) {
        column.values = vec![Categories::code(NAME); column.values.len()].into();
        column.role = Role::Category(Arc::new([NAME].into_iter().collect()));
    }
}

/// Random predictions in the columns that a model of these labels has.
pub fn made_up_predictions(labels: &Frame) -> Frame {
    let mut random = rng(Hash::of(&labels.symbol).to_seed(), 0);
    let mut draw = || Vec::from_iter((0..labels.len()).map(|_| random.random::<f64>()));
    let columns = |Target { suffix, role, .. }| {
        let Role::Class(classes) = role else {
            return Forecast::of_values(&suffix, draw().iter().map(|own| own - 0.5).collect());
        };
        let weights = Vec::from_iter(classes.iter().map(|_| draw()));
        let share = |(row, own): (usize, &f64)| own / weights.iter().map(|w| w[row]).sum::<f64>();
        let shares = |own: &Vec<f64>| own.iter().enumerate().map(share).collect();
        Forecast::from_probabilities(
            &suffix,
            &classes,
            weights.iter().map(shares).collect(),
            None,
        )
    };
    let forecasts = Target::all(labels).into_iter().map(columns);
    labels.with_columns(forecasts.flat_map(Forecast::into_columns).collect())
}

/// Prices are divided and volume is multiplied, so the value traded stays.
pub fn split(bars: &Frame, ratio: f64, splits_volume: bool) -> Frame {
    let close = bars.get("close").map_or(&[][..], |close| &close.values);
    // Such as a VWAP or a bid.
    let follows_close = |column: &Column| {
        let ratios = column
            .values
            .iter()
            .zip(close)
            .map(|(value, close)| value / close);
        let known = ratios.filter(|ratio| !ratio.is_nan());
        mean(&Vec::from_iter(
            known.map(|r| f64::from((0.8..1.25).contains(&r))),
        )) > 0.8
    };
    let column = |column: &Column| {
        let factor = match column.name.as_str() {
            "volume" if splits_volume => ratio,
            "volume" => 1.0,
            "open" | "high" | "low" | "close" => ratio.recip(),
            _ if column.classes().is_none() && follows_close(column) => ratio.recip(),
            _ => return column.clone(),
        };
        column.with_values(Vec::from_iter(column.values.iter().map(|v| v * factor)))
    };
    Frame {
        columns: bars.columns.iter().map(column).collect(),
        ..bars.clone()
    }
}

/// Whether a column swings about zero and ignores the level of prices, as `adosc` does. A split only
/// widens its swings, so it puts no symbol above another.
pub fn is_volume_oscillator(plain: &Panel, prices_split: &Panel, name: &str) -> bool {
    let swings = |column: &Column| {
        let count = |sign: f64| {
            column
                .values
                .iter()
                .filter(|&&value| value * sign > 0.0)
                .count()
        };
        let [above, below] = [count(1.0), count(-1.0)];
        above.min(below) * 10 > above + below
    };
    plain
        .frames
        .iter()
        .filter_map(|frame| frame.get(name))
        .all(swings)
        && !differs(plain, prices_split, name)
}

pub fn differs(before: &Panel, after: &Panel, name: &str) -> bool {
    let values = |panel: &Panel| {
        let columns = panel.frames.iter().filter_map(|frame| frame.get(name));
        Vec::from_iter(columns.flat_map(|column| column.values.to_vec()))
    };
    let (before, after) = (values(before), values(after));
    let pairs = || before.iter().zip(&after);
    let one_sided = pairs()
        .filter(|(a, b)| a.is_finite() != b.is_finite())
        .count();
    let both = pairs().filter(|(a, b)| a.is_finite() && b.is_finite());
    let (values, squares): (Vec<f64>, Vec<f64>) = both.map(|(a, b)| (a, (a - b).powi(2))).unzip();
    // The second term keeps rounding in a constant column from counting.
    let least = NOTICEABLE * deviation(&values, 0) + 1e-9 * mean(&values).abs();
    before.len() != after.len()
        || one_sided as f64 > NOTICEABLE * values.len() as f64
        || mean(&squares).sqrt() > least
}
