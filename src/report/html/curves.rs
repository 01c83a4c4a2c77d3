//! Equity curves as the page needs them: thinned for drawing, and compounded by month.

use indexmap::IndexSet;
use serde::Serialize;

use crate::table::time::{DAY, to_civil};
use crate::table::{Clock, Curve, Time};
use crate::trading::performance::{drawdowns, monthly_returns};

/// The stretches that a curve is thinned to. The leaders keep 50 years of daily bars whole, and the
/// others get a share of the budget.
const FINE_BUCKETS: usize = 4200;
const COARSE_BUCKETS: usize = 40;
const BUCKET_BUDGET: usize = 40_000;
const LEADERS: usize = 5;

/// A year, the return of each of its months, and its own.
type Year = (i16, [f64; 12], f64);

/// Each distinct list of times: its clock, the milliseconds in a step, and the steps from each time
/// to the next, starting at 1970.
#[derive(Default, Serialize)]
pub struct Timelines(IndexSet<(Clock, Time, Vec<Time>)>);

impl Timelines {
    pub fn unit(clock: Clock) -> Time {
        if clock == Clock::Date { DAY } else { 1000 }
    }

    pub fn add(&mut self, clock: Clock, times: impl Iterator<Item = Time>) -> usize {
        let (unit, mut before) = (Self::unit(clock), 0);
        let step = |time: Time| {
            let now = time.div_euclid(unit);
            now - std::mem::replace(&mut before, now)
        };
        let timeline = (clock, unit / 1000, times.map(step).collect());
        self.0.insert_full(timeline).0
    }
}

#[derive(Default, Serialize)]
pub struct Curves<'a> {
    pub timelines: Timelines,
    curves: Vec<Drawn>,
    /// Each with its times and its position in `curves`.
    #[serde(skip)]
    baselines: Vec<(&'a [f64], &'a [Time], usize)>,
}

/// A backtest's curves, as positions in [`Curves`]. Only the leaders have the last two.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Drawing {
    equity: usize,
    benchmark: usize,
    equal_weights: Option<usize>,
    replay: Option<usize>,
}

#[derive(Serialize)]
struct Drawn {
    timeline: usize,
    /// It starts at 1.
    equity: Vec<f64>,
    /// Of a thinned curve, whose points may lack the peak that they fell from.
    drawdown: Option<Vec<f64>>,
    years: Vec<Year>,
}

impl<'a> Curves<'a> {
    /// The curves of the row at `rank` among so many `rows`.
    pub fn draw(&mut self, curve: &'a Curve, rank: usize, rows: usize) -> Drawing {
        let buckets = match rank < LEADERS {
            true => FINE_BUCKETS,
            false => (BUCKET_BUDGET / rows).clamp(COARSE_BUCKETS, FINE_BUCKETS),
        };
        let evidence = Some(&curve.evidence).filter(|_| rank < LEADERS);
        let equal_weights = evidence.and_then(|own| own.equal_weights.as_ref());
        let replay = evidence.and_then(|own| own.replay.as_ref());
        Drawing {
            equity: self.add(curve, &curve.equity, buckets),
            benchmark: self.add_baseline(curve, &curve.benchmark, buckets),
            equal_weights: equal_weights.map(|own| self.add_baseline(curve, own, buckets)),
            replay: replay.map(|own| self.add(curve, &own.equity, buckets)),
        }
    }

    /// Keeps up to four points in each of `buckets` stretches.
    fn add(&mut self, curve: &Curve, equity: &[f64], buckets: usize) -> usize {
        let kept = thinned(equity, buckets);
        let (time, base) = (&*curve.time, equity[0].max(f64::MIN_POSITIVE));
        self.curves.push(Drawn {
            timeline: (self.timelines).add(curve.clock, kept.iter().map(|&bar| time[bar])),
            equity: kept.iter().map(|&bar| equity[bar] / base).collect(),
            drawdown: (kept.len() < equity.len()).then(|| {
                let falls = Vec::from_iter(drawdowns(equity));
                kept.iter()
                    .map(|&bar| (falls[bar] * -1e4).round() / 1e4)
                    .collect()
            }),
            years: years(time, equity),
        });
        self.curves.len() - 1
    }

    /// Most rows share theirs.
    fn add_baseline(&mut self, curve: &'a Curve, equity: &'a [f64], buckets: usize) -> usize {
        // Curves cut from different starts differ by rounding. Unlike ones differ most at the end.
        let is_same = |(other, time, _): &&(&[f64], &[Time], usize)| {
            let mut pairs = other.iter().zip(equity).rev();
            pairs.all(|(a, b)| (a - b).abs() <= 1e-9 * a.abs()) && **time == *curve.time
        };
        if let Some(&(.., drawn)) = self.baselines.iter().find(is_same) {
            return drawn;
        }
        let drawn = self.add(curve, equity, buckets);
        self.baselines.push((equity, &curve.time, drawn));
        drawn
    }
}

/// The ends, and of each stretch its highest and lowest bars and its deepest drawdown with the
/// peak that it fell from. So the points kept show every stretch's worst fall in full.
fn thinned(equity: &[f64], buckets: usize) -> Vec<usize> {
    let bars = equity.len();
    if bars <= 3 * buckets {
        return (0..bars).collect();
    }
    let mut kept = vec![0, bars - 1];
    let mut peak = 0;
    for bucket in 0..buckets {
        let (start, end) = (bucket * bars / buckets, (bucket + 1) * bars / buckets);
        let (mut high, mut low) = (start, start);
        let mut deepest = (f64::INFINITY, [start; 2]);
        for bar in start..end {
            peak = if equity[bar] > equity[peak] {
                bar
            } else {
                peak
            };
            high = if equity[bar] > equity[high] {
                bar
            } else {
                high
            };
            low = if equity[bar] < equity[low] { bar } else { low };
            if equity[bar] / equity[peak] < deepest.0 {
                deepest = (equity[bar] / equity[peak], [peak, bar]);
            }
        }
        kept.extend([high, low].into_iter().chain(deepest.1));
    }
    kept.sort_unstable();
    kept.dedup();
    kept
}

fn years(time: &[Time], equity: &[f64]) -> Vec<Year> {
    let mut years: Vec<Year> = Vec::new();
    for (start, earned) in monthly_returns(time, equity) {
        let start = to_civil(start);
        if years.last().is_none_or(|year| year.0 != start.year()) {
            years.push((start.year(), [f64::NAN; 12], 0.0));
        }
        let (_, months, total) = years.last_mut().expect("a year was just added");
        months[start.month() as usize - 1] = earned;
        *total = (1.0 + *total) * (1.0 + earned) - 1.0;
    }
    years
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use rand::RngExt;

    use super::*;
    use crate::table::time::from_date;

    #[test]
    fn thinning_hides_no_drawdown() {
        for seed in 0..50 {
            let (mut rng, mut level) = (crate::numeric::rng(seed, 0), 1.0);
            let step = |_| {
                level *= rng.random_range(0.9..1.11);
                level
            };
            let equity: Vec<f64> = (0..2000).map(step).collect();
            let kept = Vec::from_iter(thinned(&equity, 5).into_iter().map(|bar| equity[bar]));
            assert!(kept.len() <= 22);
            let worst = |equity| drawdowns(equity).fold(0.0, f64::max);
            assert_eq!(worst(&kept), worst(&equity));
        }
    }

    #[test]
    fn months_compound_from_the_close_before() {
        let days = [
            date(2023, 11, 30),
            date(2023, 12, 1),
            date(2023, 12, 29),
            date(2024, 1, 31),
            date(2024, 3, 1),
        ];
        let years = years(&days.map(from_date), &[1.0, 9.0, 2.0, 1.0, 1.5]);
        assert_eq!(
            Vec::from_iter(years.iter().map(|year| (year.0, year.2))),
            [(2023, 1.0), (2024, -0.25)]
        );
        assert_eq!(
            [years[0].1[11], years[1].1[0], years[1].1[2]],
            [1.0, -0.5, 0.5]
        );
        assert!(years[0].1[10].is_nan() && years[1].1[1].is_nan());
    }
}
