//! Seeded prices, written as the CSV files that a pipeline reads.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use quantdag::numeric::{Rng, rng};
use quantdag::table::Clock;
use quantdag::table::time::DAY;
use rand::RngExt;
use rand_distr::{StandardNormal, StudentT};

pub const YEAR: usize = 252;
pub const DECADE: usize = 10 * YEAR + 1;
/// 2000-01-03.
const FIRST_MONDAY: i64 = 10_959;

pub struct Market {
    random: Rng,
    files: BTreeMap<&'static str, String>,
}

/// One symbol's columns, on weekdays from `first` on unless it trades `every_day`.
#[derive(Clone, Default)]
pub struct Bars {
    pub columns: BTreeMap<&'static str, Vec<f64>>,
    pub first: usize,
    pub every_day: bool,
}

impl Market {
    pub fn new(kind: &str, seed: u64) -> Self {
        Self {
            random: rng(seed, twox_hash::XxHash3_64::oneshot(kind.as_bytes())),
            files: BTreeMap::new(),
        }
    }

    pub fn normal(&mut self) -> f64 {
        self.random.sample(StandardNormal)
    }

    /// Student's t with three degrees of freedom, scaled to a deviation of 1.
    pub fn fat_tailed(&mut self) -> f64 {
        self.random.sample(StudentT::new(3.0).unwrap()) / 3.0_f64.sqrt()
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    pub fn sign(&mut self) -> f64 {
        if self.chance(0.5) { 1.0 } else { -1.0 }
    }

    /// Independent daily returns with a yearly `drift`.
    pub fn returns(&mut self, bars: usize, drift: f64, deviation: f64) -> Vec<f64> {
        let daily = |_| drift / YEAR as f64 + deviation * self.normal();
        (0..bars).map(daily).collect()
    }

    /// A random walk from 100.
    pub fn walk(&mut self, bars: usize, drift: f64, deviation: f64) -> Vec<f64> {
        prices(self.returns(bars, drift, deviation))
    }

    /// A series with a deviation of 1 that changes sign about twice a month.
    pub fn signal(&mut self, bars: usize) -> Vec<f64> {
        let mut level = self.normal();
        let next = |_| {
            level = 0.95 * level + (1.0 - 0.95_f64.powi(2)).sqrt() * self.normal();
            level
        };
        (0..bars).map(next).collect()
    }

    /// Adds symbols `S0`, `S1` and so on to `bars.csv`.
    pub fn symbols(&mut self, count: usize, mut make: impl FnMut(&mut Self, usize) -> Bars) {
        for number in 0..count {
            let bars = make(self, number);
            self.add("bars.csv", &format!("S{number}"), &bars);
        }
    }

    pub fn add(&mut self, file: &'static str, symbol: &str, bars: &Bars) {
        let names = Vec::from_iter(bars.columns.keys().copied()).join(",");
        let header = || format!("symbol,date,{names}\n");
        let text = self.files.entry(file).or_insert_with(header);
        for bar in bars.first..bars.columns.values().map(Vec::len).min().unwrap_or(0) {
            let weekends = if bars.every_day { 0 } else { bar / 5 * 2 };
            let day = FIRST_MONDAY + (bar + weekends) as i64;
            write!(text, "{symbol},{}", Clock::Date.format(day * DAY, 0)).unwrap();
            for column in bars.columns.values() {
                write!(text, ",{}", column[bar] as f32).unwrap();
            }
            text.push('\n');
        }
    }

    pub fn file(&mut self, name: &'static str, text: String) {
        self.files.insert(name, text);
    }

    pub fn write(&self, folder: &Path) -> std::io::Result<()> {
        let mut files = self.files.iter();
        files.try_for_each(|(name, text)| std::fs::write(folder.join(name), text))
    }
}

pub fn prices(returns: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let grow = |price: &mut f64, change: f64| {
        *price *= 1.0 + change.clamp(-0.9, 0.9);
        Some(*price)
    };
    returns.into_iter().scan(100.0, grow).collect()
}

impl Bars {
    pub fn closes(close: Vec<f64>) -> Self {
        Self::default().with("close", close)
    }

    /// Each bar opens at the close before it.
    pub fn gapless(close: Vec<f64>) -> Self {
        let open = [&close[..1], &close[..close.len() - 1]].concat();
        Self::closes(close).with("open", open)
    }

    /// From `steps` prices for each bar.
    pub fn traded(prices: &[f64], steps: usize) -> Self {
        let each = |pick: fn(f64, f64) -> f64| {
            let bars = prices.chunks(steps);
            Vec::from_iter(bars.flat_map(|bar| bar.iter().copied().reduce(pick)))
        };
        Self::closes(each(|_, later| later))
            .with("open", each(|first, _| first))
            .with("high", each(f64::max))
            .with("low", each(f64::min))
    }

    pub fn with(mut self, name: &'static str, values: Vec<f64>) -> Self {
        self.columns.insert(name, values);
        self
    }

    /// With every column multiplied, bar by bar.
    pub fn scaled(mut self, factor: impl Fn(usize) -> f64) -> Self {
        for column in self.columns.values_mut() {
            for (bar, value) in column.iter_mut().enumerate() {
                *value *= factor(bar);
            }
        }
        self
    }
}
