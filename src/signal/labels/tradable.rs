//! What a trade on each row would have earned, from the first fill that could follow its signal.

use super::relative;
use crate::table::time::LONGEST_GAP;
use crate::table::{Frame, Quality, Tradable, is_price};

/// Where an order that is decided on each bar is carried out.
pub struct NextFills<'a> {
    bars: &'a Frame,
    /// The row and the price.
    fills: Vec<Option<(usize, f64)>>,
    /// For each row, how many listings have ended before it.
    listings: Vec<usize>,
    /// On the scale of the fills; NaN for a bar that did not trade.
    closes: Vec<f64>,
}

impl<'a> NextFills<'a> {
    pub fn new(bars: &'a Frame) -> Self {
        let (index, (traded, closes)) = (&bars.index, traded_prices(bars));
        let mut listings = vec![0; bars.len()];
        for pair in traded.windows(2) {
            let (last, row) = (pair[0].0, pair[1].0);
            // From when the last bar ended, so that yearly bars have no gap.
            let gap = index.time[row] - index.known[last];
            listings[row] = listings[last] + usize::from(gap > LONGEST_GAP);
            let ended = listings[last];
            listings[last..row].fill(ended);
        }
        let mut next = 0;
        let fill = |row: usize| {
            // A bar that is published late is acted on once it has arrived.
            let unknown = |bar: usize| index.delay_stated && index.time[bar] < index.known[row];
            while traded
                .get(next)
                .is_some_and(|&(bar, _)| bar <= row || unknown(bar))
            {
                next += 1;
            }
            traded.get(next).copied()
        };
        Self {
            fills: (0..bars.len()).map(fill).collect(),
            bars,
            listings,
            closes,
        }
    }

    pub fn has_traded(&self, row: usize) -> bool {
        !self.closes[row].is_nan()
    }

    /// What a trade on a `row` that traded earns by `end`, between the next fills or between closes.
    /// It waits out a halt. If the listing ends first it is sold at the last close, since leaving it
    /// out would keep only the survivors.
    pub fn realised(&self, row: usize, end: usize, at_close: bool) -> Option<f64> {
        let fill = |at: usize| match at_close {
            true if self.has_traded(at) => Some((at, self.closes[at])),
            true => self.fills[at].map(|(next, _)| (next, self.closes[next])),
            false => self.fills[at],
        };
        let is_listed = |&(at, _): &(usize, f64)| self.listings[at] == self.listings[row];
        let (first, entry) = fill(row).filter(is_listed)?;
        let rows = self.closes.len();
        match Some(end)
            .filter(|&end| end < rows)
            .and_then(fill)
            .filter(is_listed)
        {
            Some((last, exit)) => (first < last).then(|| relative(entry, exit)),
            None => {
                let later = (first + usize::from(at_close)..rows.min(end + 1)).rev();
                let mut closes = later.map(|at| (at, self.closes[at]));
                let (_, exit) = closes.find(|last| self.has_traded(last.0) && is_listed(last))?;
                Some(relative(entry, exit))
            }
        }
    }

    /// From the fill after each row to the fill after its row in `ends`. A row has no return if the
    /// two are one, as in a halt that outlasts the horizon.
    pub fn returns(&self, ends: &[usize]) -> Tradable {
        let trade = |row: usize, end: usize| {
            let ((first, entry), (last, exit)) = (self.fills[row]?, (*self.fills.get(end)?)?);
            (first < last && self.listings[row] == self.listings[last])
                .then(|| (relative(entry, exit), self.bars.index.known[last] as f64))
        };
        let each = ends.iter().enumerate();
        let each = each.map(|(row, &end)| trade(row, end).unwrap_or((f64::NAN, f64::NAN)));
        let (change, resolved): (Vec<f64>, Vec<f64>) = each.unzip();
        Tradable {
            change: change.into(),
            resolved: resolved.into(),
        }
    }
}

/// Each bar that traded, with its open, or its close if it has no sound open. A likely split is
/// taken out of the prices, so that a trade across it neither gains nor loses by that bar.
/// Also every bar's close, likewise.
fn traded_prices(bars: &Frame) -> (Vec<(usize, f64)>, Vec<f64>) {
    let [open, close] = ["open", "close"].map(|name| {
        let column = bars.get(name).map(|column| &column.values[..]);
        move |row: usize| column.map(|values| values[row]).filter(|&v| is_price(v))
    });
    let (mut traded, mut scale, mut latest) = (Vec::with_capacity(bars.len()), 1.0, None);
    let mut closes = vec![f64::NAN; bars.len()];
    for (row, quality) in Quality::of(bars).into_iter().enumerate() {
        let first = open(row).filter(|_| !quality.bad_open).or(close(row));
        let Some(first) = first.filter(|_| !quality.untraded) else {
            continue;
        };
        let last = close(row).unwrap_or(first);
        if quality.jump {
            let before = latest.unwrap_or(first);
            traded.push((row, before));
            scale = (before / last).abs();
        } else {
            traded.push((row, first * scale));
        }
        closes[row] = last * scale;
        latest = Some(closes[row]);
    }
    (traded, closes)
}
