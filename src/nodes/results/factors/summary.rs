//! Sums up one factor's dates: all of them, or those of one year.

use std::ops::Range;

use super::daily::{Daily, Figure};
use crate::numeric::inference::MeanTest;
use crate::numeric::stats::{deviation, mean, present};
use crate::table::FactorSummary;
use crate::trading::performance::ratio;

/// One factor at one horizon, over some dates and symbols. Its q-value is still missing.
pub struct Summed {
    pub summary: FactorSummary,
    pub groups: Vec<Group>,
}

/// Means over the dates on which the group holds anything.
pub struct Group {
    pub earned: f64,
    /// Above the mean of all symbols.
    pub excess: f64,
    pub turnover: f64,
}

impl Summed {
    /// One for each horizon.
    pub fn all(daily: &Daily, sections: Range<usize>) -> Vec<Self> {
        let of = |horizon| Self::new(daily, horizon, sections.clone());
        (0..daily.overlaps.len()).map(of).collect()
    }

    fn new(daily: &Daily, horizon: usize, sections: Range<usize>) -> Self {
        let get = |section: usize, figure| daily.get(section, horizon, figure);
        let dates = Vec::from_iter(sections.filter(|&at| !get(at, Figure::RankIc).is_nan()));
        let series = |figure| present(dates.iter().map(|&date| get(date, figure)));
        let test = |figure| {
            let step = |date: &usize| daily.sections[*date].step - daily.sections[dates[0]].step;
            let mut spaced = vec![f64::NAN; dates.last().map_or(0, |last| step(last) + 1)];
            for date in &dates {
                spaced[step(date)] = get(*date, figure);
            }
            MeanTest::new(&spaced, daily.overlaps[horizon])
        };
        // For each group, a sum and a count for each of its three figures.
        let mut tallies = vec![[[0.0; 2]; 3]; daily.groups];
        for &date in &dates {
            let all = get(date, Figure::MeanReturn);
            for (group, tallies) in tallies.iter_mut().enumerate() {
                let earned = get(date, Figure::GroupReturn(group));
                let values = [
                    earned,
                    earned - all,
                    get(date, Figure::GroupTurnover(group)),
                ];
                for ([sum, count], value) in tallies.iter_mut().zip(values) {
                    *sum += if value.is_nan() { 0.0 } else { value };
                    *count += f64::from(!value.is_nan());
                }
            }
        }
        let group = |tallies: [[f64; 2]; 3]| {
            let [earned, excess, turnover] = tallies.map(|[sum, count]| ratio(sum, count));
            Group {
                earned,
                excess,
                turnover,
            }
        };
        let (ic, rank_ic, tested) = (
            series(Figure::Ic),
            series(Figure::RankIc),
            test(Figure::RankIc),
        );
        let summary = FactorSummary {
            ic: mean(&ic),
            rank_ic: mean(&rank_ic),
            icir: ratio(mean(&ic), deviation(&ic, 1)),
            rank_icir: ratio(mean(&rank_ic), deviation(&rank_ic, 1)),
            t: tested.t,
            p: tested.p,
            q: f64::NAN,
            top_less_bottom: mean(&series(Figure::TopLessBottom)),
            top_less_bottom_t: test(Figure::TopLessBottom).t,
            turnover: mean(&series(Figure::Turnover)),
            autocorrelation: mean(&series(Figure::Autocorrelation)),
            dates: dates.len() as f64,
            symbols: mean(&series(Figure::Symbols)),
            lags: tested.lags as f64,
        };
        let groups = tallies.into_iter().map(group).collect();
        Self { summary, groups }
    }
}
