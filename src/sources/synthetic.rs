//! Made-up bars with a known amount of signal.
//!
//! The close-to-close return is `drift + x[t]`, where `x[t] = signal·x[t-1] + √(1 - signal²)·σ·ε`.
//! Every bar draws the same count of random numbers in order, so more bars only append.

use rand::Rng;
use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;

use crate::table::time::{self, DAY};
use crate::table::{Clock, Column, Frame, Index, Span, Time};

/// 2000-01-03, a Monday.
const FIRST_DAY: Time = 10_959 * DAY;
const TRADING_DAYS: f64 = 252.0;
/// The gap at the open, as a share of a bar's deviation: small, so that a signal can be earned.
const GAP: f64 = 0.05;
const FIRST_PRICE: f64 = 100.0;
/// Fewer bars than this are not worth handing to another thread.
const TASK_BARS: usize = 1 << 13;

pub struct Market {
    pub bars: usize,
    pub interval: Span,
    pub signal: f64,
    /// Yearly.
    pub drift: f64,
    /// Yearly.
    pub volatility: f64,
}

impl Market {
    /// Whether the last bar falls before the year 9000.
    pub fn fits_the_calendar(&self) -> bool {
        self.stamp(self.bars as i64) < time::from_date(jiff::civil::date(9000, 1, 1))
    }

    pub fn generate(&self, symbol: &str, rng: &mut (impl Rng + Send)) -> Frame {
        let (columns, index) = rayon::join(|| self.columns(rng), || self.index());
        Frame::new(symbol, index, columns)
    }

    fn columns(&self, rng: &mut impl Rng) -> Vec<Column> {
        let years = match self.interval {
            Span::Fixed(length) if length <= DAY => length as f64 / DAY as f64 / TRADING_DAYS,
            Span::Fixed(length) => length as f64 / DAY as f64 / 365.25,
            Span::Months(months) => months as f64 / 12.0,
        };
        let deviation = self.volatility * years.sqrt();
        let fresh = (1.0 - self.signal * self.signal).sqrt();
        let mut normal = || -> f64 { StandardNormal.sample(rng) };
        let mut columns: [Vec<f64>; 5] = std::array::from_fn(|_| Vec::with_capacity(self.bars));
        let (mut close, mut shock) = (FIRST_PRICE, normal());
        // Only the draws and the closes depend on the bar before, so the rest waits for all threads.
        for _ in 0..self.bars {
            shock = self.signal * shock + fresh * normal();
            close *= (1.0 + self.drift * years + deviation * shock).max(0.01);
            let drawn = [normal(), normal(), normal(), close, normal()];
            for (column, value) in columns.iter_mut().zip(drawn) {
                column.push(value);
            }
        }
        let [opens, highs, lows, closes, volumes] = &mut columns;
        let bars = (opens, highs, lows, volumes)
            .into_par_iter()
            .with_min_len(TASK_BARS);
        bars.enumerate()
            .for_each(|(bar, (open, high, low, volume))| {
                let before = bar.checked_sub(1).map_or(FIRST_PRICE, |bar| closes[bar]);
                *open = before * libm::exp(GAP * deviation * *open);
                *high = open.max(closes[bar]) * (1.0 + 0.5 * deviation * high.abs());
                *low = open.min(closes[bar]) / (1.0 + 0.5 * deviation * low.abs());
                *volume = (1e6 * libm::exp(0.3 * *volume)).round();
            });
        let named = super::bars::COLUMNS.into_iter().zip(columns);
        named
            .map(|(name, values)| Column::new(name, values))
            .collect()
    }

    fn index(&self) -> Index {
        let clock = match self.interval {
            Span::Fixed(length) if length % DAY != 0 => Clock::Naive,
            _ => Clock::Date,
        };
        let stamps = (0..self.bars as i64).map(|bar| self.stamp(bar));
        let mut index = Index::new(clock, stamps.collect(), 0);
        let end = |&stamp: &Time| self.interval.shift(stamp, 1);
        index.known = index.time.iter().map(end).collect();
        index
    }

    /// Bars of a day or less run round the clock on weekdays.
    fn stamp(&self, bar: i64) -> Time {
        match self.interval {
            Span::Fixed(length) if length <= DAY => {
                let (day, within) = (bar / (DAY / length), bar % (DAY / length));
                FIRST_DAY + (day / 5 * 7 + day % 5) * DAY + within * length
            }
            longer => longer.shift(longer.period_start(longer.period(FIRST_DAY)), bar),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::numeric::stats;

    fn generate(bars: usize, signal: f64) -> Frame {
        let market = Market {
            bars,
            interval: Span::Fixed(DAY),
            signal,
            drift: 0.0,
            volatility: 0.2,
        };
        let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        market.generate("A", &mut rng)
    }

    #[test]
    fn more_bars_only_append() {
        let short = generate(50, 0.3);
        assert_eq!(generate(80, 0.3).slice(0..50), short);
        assert_eq!(short.index.format(0), "2000-01-03");
        assert_eq!(short.index.format(5), "2000-01-10");
    }

    #[test]
    fn signal_is_the_autocorrelation_of_returns() {
        for signal in [-0.4, 0.0, 0.3] {
            let frame = generate(20_000, signal);
            let closes = frame.values("close").unwrap().windows(2);
            let returns: Vec<f64> = closes.map(|pair| pair[1] / pair[0] - 1.0).collect();
            let found = stats::correlation(&returns[1..], &returns[..returns.len() - 1]);
            assert!((found - signal).abs() < 0.025, "{found} for {signal}");
        }
    }
}
