//! Labels that depend on the highs and lows on the way to the horizon.

use std::iter::successors;
use std::ops::RangeInclusive;

use super::{Fills, Outcomes, exceeds, forward_returns, relative};

/// The extremes of each bar.
pub struct Path<'a> {
    highs: Records<'a>,
    lows: Records<'a>,
    opens: Option<&'a [f64]>,
}

impl<'a> Path<'a> {
    pub fn new(opens: Option<&'a [f64]>, highs: &'a [f64], lows: &'a [f64]) -> Self {
        let (highs, lows) = (Records::new(highs, 1.0), Records::new(lows, -1.0));
        Self { highs, lows, opens }
    }
}

/// For each bar, the next that goes further one way. Following these links visits only the bars
/// that set a record, about √h of a horizon's h. A missing price sets none.
struct Records<'a> {
    prices: &'a [f64],
    next: Vec<usize>,
}

impl<'a> Records<'a> {
    fn new(prices: &'a [f64], side: f64) -> Self {
        let mut next = vec![prices.len(); prices.len()];
        for row in (0..prices.len()).rev() {
            let beats = |later: f64| {
                !later.is_nan() && (prices[row].is_nan() || side * later > side * prices[row])
            };
            let mut later = row + 1;
            while later < prices.len() && !beats(prices[later]) {
                later = next[later];
            }
            next[row] = later;
        }
        Self { prices, next }
    }

    /// The row and price of each record among `rows`.
    fn within(&self, rows: RangeInclusive<usize>) -> impl Iterator<Item = (usize, f64)> {
        let chain = successors(Some(*rows.start()), |&row| self.next.get(row).copied());
        let chain = chain.take_while(move |row| rows.contains(row));
        chain.filter_map(|row| Some((row, *self.prices.get(row).filter(|price| !price.is_nan())?)))
    }
}

/// The position of the most profitable of long hold, short hold, long swing and short swing. A
/// swing enters `capture` of the way to the adverse extreme. It then earns `capture` of the way
/// to the other extreme if that comes later, and is otherwise held to the end.
pub fn policies(fills: Fills, ends: &[usize], path: &Path, capture: f64) -> Outcomes {
    let best = |row: usize| {
        let (first, last, bars) = (
            fills.price(row),
            fills.price(ends[row]),
            row + fills.delay..=ends[row],
        );
        if (last - first).is_nan() {
            return None;
        }
        let (peak_row, peak) = path.highs.within(bars.clone()).last()?;
        let (trough_row, trough) = path.lows.within(bars).last()?;
        let (buy, sell) = (
            first + capture * (trough - first),
            first + capture * (peak - first),
        );
        let profits = [
            last - first,
            first - last,
            if trough_row < peak_row {
                capture * (peak - buy)
            } else {
                last - buy
            },
            if peak_row < trough_row {
                capture * (sell - trough)
            } else {
                sell - last
            },
        ];
        (0..profits.len()).reduce(|best, next| {
            if profits[next] > profits[best] {
                next
            } else {
                best
            }
        })
    };
    Outcomes {
        label: (0..ends.len())
            .map(|row| best(row).map_or(f64::NAN, |policy| policy as f64))
            .collect(),
        ..forward_returns(fills, ends)
    }
}

/// Where a trade ends early, as shares of its entry price.
#[derive(Clone, Copy)]
pub struct Barriers {
    /// 1 if a rise is its profit, -1 if a fall is.
    pub side: f64,
    pub take_profit: f64,
    pub stop_loss: f64,
}

/// 1 if the profit is touched first, -1 if the loss is, or 0 if the horizon comes first. Within one
/// bar the order is unknown, so the loss counts, unless the bar opens beyond the profit. A row
/// without barriers has no outcome.
pub fn barriers(
    fills: Fills,
    ends: &[usize],
    path: &Path,
    of_row: impl Fn(usize) -> Option<Barriers>,
) -> Outcomes {
    let mut outcomes = forward_returns(fills, ends);
    for (row, &end) in ends.iter().enumerate() {
        let entry = fills.price(row);
        let Some(Barriers {
            side,
            take_profit,
            stop_loss,
        }) = of_row(row)
        else {
            (outcomes.label[row], outcomes.forward_return[row]) = (f64::NAN, f64::NAN);
            continue;
        };
        if entry.is_nan() || entry == 0.0 {
            continue;
        }
        let (best, worst) = match side > 0.0 {
            true => (&path.highs, &path.lows),
            false => (&path.lows, &path.highs),
        };
        let profit = |price: f64| side * relative(entry, price);
        let gains = |price: f64| !exceeds(take_profit, profit(price)) && !price.is_nan();
        let loses = |price: f64| !exceeds(stop_loss, -profit(price));
        let first_gain = best.within(row + 1..=end).find(|&(_, price)| gains(price));
        let first_gain = first_gain.map(|(bar, _)| bar);
        let first_loss = worst
            .within(row + 1..=first_gain.unwrap_or(end))
            .find(|&(_, price)| loses(price));
        let opens_in_profit = |bar: usize| {
            first_gain == Some(bar) && path.opens.is_some_and(|opens| gains(opens[bar]))
        };
        let (touched, profit, bar) = match (first_loss, first_gain) {
            (Some((bar, _)), _) if !opens_in_profit(bar) => (-1.0, -stop_loss, bar),
            (_, Some(bar)) => (1.0, take_profit, bar),
            _ => {
                if !outcomes.label[row].is_nan() {
                    outcomes.label[row] = 0.0;
                }
                continue;
            }
        };
        outcomes.label[row] = touched;
        outcomes.forward_return[row] = side * profit;
        outcomes.ends[row] = bar;
        outcomes.resolved[row] = fills.known[bar] as f64;
    }
    outcomes
}
