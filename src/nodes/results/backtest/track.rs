//! The frames of a backtest, read back as one record through time.

use super::settings::{Backtest, Fill};
use super::{BENCHMARK, COSTS, HELD, PROFIT, TRADED};
use crate::table::clock;
use crate::table::{Buffer, Frame, Index, Time};
use crate::trading::performance::{change, compound};

/// Each series has a value for each stamp. The first stamp is the base: only what happens after
/// it is counted.
#[derive(Default)]
pub struct Track {
    pub time: Buffer<Time>,
    pub equity: Buffer<f64>,
    pub benchmark: Buffer<f64>,
    pub costs: Buffer<f64>,
    pub traded: Buffer<f64>,
    /// The share of the accounts that hold something.
    pub invested: Buffer<f64>,
    /// Of each trade.
    pub profits: Vec<f64>,
}

/// The rows of a backtest's frame from its first prediction on.
pub fn traded_rows(frame: &Frame) -> Frame {
    frame.slice(frame.warmup..frame.len())
}

pub fn series(frame: &Frame, name: &str) -> Buffer<f64> {
    let column = frame.columns.iter().find(|column| column.name == name);
    column
        .expect("a backtest has this column")
        .values
        .double()
        .clone()
}

/// The profit of each trade that was entered on the frame's rows.
pub fn profits(frame: &Frame) -> Vec<f64> {
    let mut profits = series(frame, PROFIT).to_vec();
    let mut count = 0;
    // Without a branch, since trades come at random.
    for row in 0..profits.len() {
        profits[count] = profits[row];
        count += usize::from(!profits[row].is_nan());
    }
    profits.truncate(count);
    profits
}

impl Backtest {
    /// The account that the frames share, or else the average of their accounts.
    pub(super) fn track(&self, frames: &[Frame]) -> Track {
        let frames = frames.iter().map(traded_rows);
        let frames: Vec<Frame> = frames.filter(|frame| !frame.is_empty()).collect();
        let indexes: Vec<&Index> = frames.iter().map(|frame| &frame.index).collect();
        let track = match &frames[..] {
            [] => Track::default(),
            [only] => Track::single(only),
            _ if self.shares_account() => {
                Track::shared(&frames, clock::timeline(&indexes).time, self.fill)
            }
            _ => Track::average(&frames, clock::timeline(&indexes).time, self.fill),
        };
        let profits = frames.iter().map(profits).collect::<Vec<_>>().concat();
        Track { profits, ..track }
    }
}

impl Track {
    /// Whether one symbol was held while its market was closed, between `row` and the row before.
    fn invested_before(&self, row: usize, fill: Fill) -> f64 {
        self.invested[row - usize::from(fill == Fill::NextOpen)]
    }

    fn single(frame: &Frame) -> Self {
        let held = series(frame, HELD);
        Self {
            time: frame.index.time.clone(),
            equity: series(frame, "equity"),
            benchmark: series(frame, BENCHMARK),
            costs: series(frame, COSTS),
            traded: series(frame, TRADED),
            invested: held.iter().map(|&held| f64::from(held != 0.0)).collect(),
            profits: Vec::new(),
        }
    }

    fn shared(frames: &[Frame], time: Buffer<Time>, fill: Fill) -> Self {
        let mut all = [(); 5].map(|()| vec![0.0; time.len()]);
        for own in frames.iter().map(Self::single) {
            let [equity, benchmark, costs, traded, invested] = &mut all;
            let mut since = 0;
            for (row, step) in clock::steps(&own.time, &time).enumerate() {
                (equity[step], benchmark[step]) = (own.equity[row], own.benchmark[row]);
                (costs[step], traded[step]) = (own.costs[row], own.traded[row]);
                if row > 0 && own.invested_before(row, fill) > 0.0 {
                    invested[since + 1..step].fill(1.0);
                }
                invested[step] = own.invested[row].max(invested[step]);
                since = step;
            }
        }
        Self::from_series(time, all)
    }

    /// Each bar's return is the mean over the live accounts. One whose market is closed that bar
    /// is live and returns nothing.
    fn average(frames: &[Frame], time: Buffer<Time>, fill: Fill) -> Self {
        let mut sums = vec![Sums::default(); time.len()];
        for frame in frames {
            let own = Self::single(frame);
            let steps: Vec<usize> = clock::steps(&own.time, &time).collect();
            for row in 1..steps.len() {
                let (before, step) = (own.equity[row - 1], steps[row]);
                // The bar after leaving the universe still holds the sale.
                let member = (1..=2).any(|back| frame.index.is_member(row.saturating_sub(back)));
                let live = before > 0.0 && (member || own.invested[row - 1] > 0.0);
                for sum in &mut sums[steps[row - 1] + 1..=step] {
                    sum.members += f64::from(member);
                    sum.live += f64::from(live);
                }
                for closed in &mut sums[steps[row - 1] + 1..step] {
                    closed.invested += f64::from(live) * own.invested_before(row, fill);
                }
                let sum = &mut sums[step];
                if member {
                    sum.benchmark += change(own.benchmark[row - 1], own.benchmark[row]);
                }
                if live {
                    sum.change += change(before, own.equity[row]);
                    sum.costs += own.costs[row] / before;
                    sum.traded += own.traded[row] / before;
                    sum.invested += own.invested[row];
                }
            }
        }
        let mean = |total: f64, count: f64| total / count.max(1.0);
        let equity = compound(sums[1..].iter().map(|s| mean(s.change, s.live)));
        let benchmark = compound(sums[1..].iter().map(|s| mean(s.benchmark, s.members)));
        let amount = |share: fn(&Sums) -> f64| {
            let before = std::iter::once(&1.0).chain(&equity);
            let amount = |(sum, before): (&Sums, &f64)| before * mean(share(sum), sum.live);
            sums.iter().zip(before).map(amount).collect()
        };
        let (costs, traded) = (amount(|sum| sum.costs), amount(|sum| sum.traded));
        let invested = sums.iter().map(|s| mean(s.invested, s.live)).collect();
        Self::from_series(time, [equity, benchmark, costs, traded, invested])
    }

    fn from_series(time: Buffer<Time>, series: [Vec<f64>; 5]) -> Self {
        let [equity, benchmark, costs, traded, invested] = series.map(Buffer::from);
        Self {
            time,
            equity,
            benchmark,
            costs,
            traded,
            invested,
            profits: Vec::new(),
        }
    }
}

/// Over the accounts at one stamp. Amounts are shares of each account's equity a bar earlier.
#[derive(Clone, Default)]
struct Sums {
    live: f64,
    change: f64,
    costs: f64,
    traded: f64,
    invested: f64,
    /// A benchmark lives on after its account's ruin.
    members: f64,
    benchmark: f64,
}
