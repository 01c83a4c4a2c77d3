//! Divides a panel's bars into folds.

use anyhow::Result;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::Cut;
use crate::nodes::inner::InnerSplit;

use crate::numeric::rng;
use crate::spec::{Split, TestPeriod, Window};
use crate::table::{Buffer, Index, Length, Panel, Time, clock, time};

/// Rows known in `(train_after, train_until]` train, and those in `(train_until, test_until]` test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fold {
    pub number: usize,
    pub train_after: Time,
    pub train_until: Time,
    pub test_until: Time,
    /// Labels that resolve later are purged.
    pub labels_until: Time,
    /// The test rows of a shuffled split, which lie inside the training window.
    pub withheld: Option<Buffer<Time>>,
    /// The rows in the window and in the test period, over all symbols.
    pub rows: usize,
    pub test_rows: usize,
    /// The stamps of the first and last training bars, and of the first and last test bars.
    pub stamps: [String; 4],
}

impl Fold {
    pub fn all(spine: &Panel, split: &Split, seed: u64) -> Result<Vec<Fold>> {
        if let Some(frame) = spine.longest() {
            anyhow::ensure!(
                frame.index.clock != time::Clock::Undated,
                "its first input has no dates to divide into folds; list the bars first"
            );
            if let Split::WalkForward { train, test, .. } = split {
                train.ensure_covers_a_bar("split.train", &frame.index)?;
                test.ensure_covers_a_bar("split.test", &frame.index)?;
            }
            split
                .embargo()
                .ensure_covers_a_bar("split.embargo", &frame.index)?;
        }
        let line = Timeline::of(spine, Time::MIN, Time::MAX);
        let bars = line.known.len();
        let ranges = match split {
            Split::WalkForward {
                train,
                test,
                window,
                first_test,
                ..
            } => {
                let rolling = (*window == Window::Rolling).then_some(*train);
                line.walk_forward(*train, *test, rolling, first_test.as_deref())
            }
            Split::Holdout {
                test: TestPeriod::Share(share),
                ..
            } => vec![[0, bars - part(*share, bars), bars]],
            Split::Holdout {
                test: TestPeriod::From(date),
                ..
            } => vec![[0, line.first_from(moment(date)), bars]],
            Split::Shuffled { test } => {
                return Ok(Vec::from_iter(line.shuffled(*test, seed)));
            }
        };
        Ok(line.folds(ranges, split.embargo()))
    }

    /// Walk-forward folds within this one's training window.
    pub fn inner(&self, spine: &Panel, split: InnerSplit, embargo: Length) -> Vec<Fold> {
        let line = Timeline::of(spine, self.train_after, self.train_until);
        let (bars, validation) = (line.known.len(), part(split.share, line.known.len()));
        let start = |fold: usize| {
            (bars - validation + fold * validation / split.folds)
                .max(1)
                .min(bars)
        };
        let ranges = (0..split.folds).map(|fold| [0, start(fold), start(fold + 1)]);
        let within = |fold| Fold {
            number: self.number,
            train_after: self.train_after,
            withheld: self.withheld.clone(),
            ..fold
        };
        line.folds(ranges.collect(), embargo)
            .into_iter()
            .map(within)
            .collect()
    }

    /// Whether the test rows are the withheld ones rather than a period.
    pub fn is_scattered(&self) -> bool {
        self.train_until == self.test_until
    }

    pub fn tests(&self, known: Time) -> bool {
        match self.withheld.as_ref().filter(|_| self.is_scattered()) {
            Some(withheld) => withheld.binary_search(&known).is_ok(),
            None => known > self.train_until,
        }
    }

    /// Whether about twice its own rows, or more, lie before its window.
    pub fn starts_late(&self) -> bool {
        self.train_after != Time::MIN && self.number * self.test_rows >= 2 * self.rows
    }

    /// The training and test rows, with up to `history` before them.
    pub fn window(&self, history: usize) -> Cut {
        Cut::period(self.train_after, self.test_until, history)
    }

    pub fn training(&self, history: usize) -> Cut {
        Cut {
            hide: self.withheld.clone(),
            ..Cut::period(self.train_after, self.train_until, history)
        }
    }

    pub fn training_labels(&self) -> Cut {
        Cut {
            purge_after: Some(self.labels_until),
            ..self.training(0)
        }
    }

    pub fn test(&self, history: usize) -> Cut {
        match (self.is_scattered(), history) {
            (false, _) => Cut {
                compact: true,
                ..Cut::period(self.train_until, self.test_until, history)
            },
            (true, 0) => Cut {
                only: self.withheld.clone(),
                ..self.window(0)
            },
            (true, _) => self.window(0),
        }
    }
}

/// How many small folds a fold of so many rows counts as. A large one keeps all threads busy alone.
pub fn weight(rows: usize) -> usize {
    rows / 250_000 + 1
}

/// `floor(share · count)`, forgiving the binary form of a share such as 0.29.
fn part(share: f64, count: usize) -> usize {
    (share * count as f64 + 1e-9) as usize
}

fn moment(date: &str) -> Time {
    time::from_civil(date.parse().expect("the loader checked the date"))
}

/// The bars of a panel: each time at which some of its rows became known.
struct Timeline<'a> {
    spine: &'a Panel,
    known: Vec<Time>,
}

impl<'a> Timeline<'a> {
    fn of(spine: &'a Panel, after: Time, until: Time) -> Self {
        let indexes = spine.frames.iter().map(|frame| &frame.index);
        let known = indexes.map(|own| &own.known[own.known_by(after)..own.known_by(until)]);
        let known = clock::union(known);
        Self { spine, known }
    }

    /// The first row that became known at a bar's time.
    fn row(&self, known: Time) -> (&Index, usize) {
        let indexes = self.spine.frames.iter().map(|frame| &frame.index);
        let mut rows = indexes.map(|own| (own, own.known.partition_point(|&time| time < known)));
        let found = rows.find(|(own, row)| own.known.get(*row) == Some(&known));
        found.expect("each bar is some row's")
    }

    /// A bar's stamp on the wall clock.
    fn stamp(&self, known: Time) -> Time {
        let (index, row) = self.row(known);
        index.local(row)
    }

    fn first_from(&self, stamp: Time) -> usize {
        (self.known).partition_point(|&known| self.stamp(known) < stamp)
    }

    /// The first training bar, the first test bar, and the end of each fold.
    fn walk_forward(
        &self,
        train: Length,
        test: Length,
        rolling: Option<Length>,
        first_test: Option<&str>,
    ) -> Vec<[usize; 3]> {
        let bars = &self.known;
        let origin = match (first_test, train, bars.first()) {
            (Some(date), ..) => Some(moment(date)),
            (None, Length::Span(span), first) => first.map(|&bar| span.shift(self.stamp(bar), 1)),
            (None, Length::Bars(count), _) => bars.get(count).map(|&bar| self.stamp(bar)),
        };
        let Some(origin) = origin else {
            return Vec::new();
        };
        let mut start = match (first_test, train) {
            (None, Length::Bars(count)) => count,
            _ => self.first_from(origin),
        };
        let (mut ranges, mut spans) = (Vec::new(), 0);
        while start < bars.len() {
            let stamp = self.stamp(bars[start]);
            let (from, end) = match test {
                Length::Bars(count) => (stamp, (start + count).min(bars.len())),
                Length::Span(span) => {
                    // Periods without a bar are passed over in strides that double.
                    while span.shift(origin, spans + 1) <= stamp {
                        let strides = std::iter::successors(Some(1), |stride| Some(stride * 2));
                        let fitting = strides
                            .take_while(|stride| span.shift(origin, spans + stride) <= stamp);
                        spans += fitting.last().unwrap_or(1);
                    }
                    (
                        span.shift(origin, spans),
                        self.first_from(span.shift(origin, spans + 1))
                            .max(start + 1),
                    )
                }
            };
            let first = match rolling {
                None => 0,
                Some(Length::Bars(count)) => start.saturating_sub(count),
                Some(Length::Span(span)) => self.first_from(span.shift(from, -1)),
            };
            ranges.push([first, start, end]);
            start = end;
        }
        ranges
    }

    fn folds(&self, mut ranges: Vec<[usize; 3]>, embargo: Length) -> Vec<Fold> {
        ranges.retain(|[first, start, end]| first < start && start < end);
        let known_before = |bar: usize| bar.checked_sub(1).map_or(Time::MIN, |bar| self.known[bar]);
        let fold = |(number, [first, start, end]): (usize, [usize; 3])| {
            let (train_after, train_until, test_until) =
                (known_before(first), known_before(start), known_before(end));
            Fold {
                number,
                train_after,
                train_until,
                test_until,
                labels_until: match embargo {
                    Length::Bars(count) => known_before(start.saturating_sub(count)),
                    Length::Span(span) => span.shift(train_until, -1),
                },
                withheld: None,
                rows: count_rows(self.spine, train_after, test_until),
                test_rows: count_rows(self.spine, train_until, test_until),
                stamps: [first, start - 1, start, end - 1].map(|bar| self.format(bar)),
            }
        };
        ranges.into_iter().enumerate().map(fold).collect()
    }

    fn shuffled(&self, share: f64, seed: u64) -> Option<Fold> {
        let (spine, mut times) = (self.spine, self.known.clone());
        let last = *times.last()?;
        times.shuffle(&mut rng(seed, 0));
        times.truncate(part(share, times.len()));
        times.sort_unstable();
        let known = spine
            .frames
            .iter()
            .flat_map(|frame| frame.index.known.iter());
        let test_rows = known
            .filter(|known| times.binary_search(known).is_ok())
            .count();
        (test_rows > 0).then(|| Fold {
            number: 0,
            train_after: Time::MIN,
            train_until: last,
            test_until: last,
            labels_until: last,
            withheld: Some(times.into()),
            rows: spine.rows(),
            test_rows,
            stamps: [0, self.known.len() - 1, 0, self.known.len() - 1].map(|bar| self.format(bar)),
        })
    }

    fn format(&self, bar: usize) -> String {
        let (index, row) = self.row(self.known[bar]);
        index.format(row)
    }
}

fn count_rows(spine: &Panel, after: Time, until: Time) -> usize {
    spine
        .frames
        .iter()
        .map(|frame| frame.index.known_by(until) - frame.index.known_by(after))
        .sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::table::Frame;

    fn days(count: usize) -> Panel {
        Frame::daily("A", &[("close", &vec![1.0; count])]).into()
    }

    fn walk(train: Length, test: Length, window: Window, embargo: usize) -> Split {
        Split::WalkForward {
            train,
            test,
            window,
            embargo: Length::Bars(embargo),
            first_test: None,
        }
    }

    #[test]
    fn calendar_folds_follow_the_months() {
        let month = |text: &str| Length::Span(text.parse().unwrap());
        let folds = Fold::all(
            &days(130),
            &walk(month("2mo"), month("1mo"), Window::Rolling, 0),
            0,
        )
        .unwrap();
        let stamps: Vec<_> = folds.iter().map(|fold| fold.stamps.join(" ")).collect();
        assert_eq!(
            stamps,
            [
                "1970-01-01 1970-02-28 1970-03-01 1970-03-31",
                "1970-02-01 1970-03-31 1970-04-01 1970-04-30",
                "1970-03-01 1970-04-30 1970-05-01 1970-05-10"
            ]
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn test_periods_tile_the_bars_after_the_first_window(
            bars in 0..200usize, train in 1..60usize, test in 1..40usize, embargo in 0..5usize, rolling: bool,
        ) {
            let window = if rolling { Window::Rolling } else { Window::Expanding };
            let spine = days(bars);
            let folds = Fold::all(&spine, &walk(Length::Bars(train), Length::Bars(test), window, embargo), 0).unwrap();
            prop_assert_eq!(folds.iter().map(|fold| fold.test_rows).sum::<usize>(), bars.saturating_sub(train));
            for (number, fold) in folds.iter().enumerate() {
                let start = train + number * test;
                let index = &spine.frames[0].index;
                prop_assert_eq!(index.known_by(fold.train_until), start);
                prop_assert_eq!(index.known_by(fold.labels_until), start.saturating_sub(embargo));
                prop_assert_eq!(fold.rows - fold.test_rows, if rolling { train } else { start });
                for inner in fold.inner(&spine, InnerSplit { share: 0.5, folds: 3 }, Length::Bars(0)) {
                    prop_assert!(inner.train_until < inner.test_until && inner.test_until <= fold.train_until);
                }
            }
        }
    }
}
