//! How many bars make a year.

use crate::table::time::{DAY, Time};

/// Enough days to tell a calendar by, however long the series is.
const DAYS_READ: usize = 120;
/// Of the days since 1970-01-01, a Thursday, modulo 7.
const WEEKEND: [i64; 2] = [2, 3];

/// The conventional figure nearest the data's frequency: 252 or 365 days, 52 weeks or 12 months,
/// times the bars in a day. Any other spacing is counted as it is.
pub fn periods_per_year(times: &[Time]) -> f64 {
    let day_of = |time: &Time| time.div_euclid(DAY);
    let by_day = times.chunk_by(|a, b| day_of(a) == day_of(b)).rev();
    let by_day = by_day.take(DAYS_READ);
    let (days, mut bars): (Vec<i64>, Vec<usize>) =
        by_day.map(|day| (day_of(&day[0]), day.len())).unzip();
    let mut gaps: Vec<i64> = days.windows(2).map(|pair| pair[0] - pair[1]).collect();
    gaps.sort_unstable();
    bars.sort_unstable();

    let days_per_year = match gaps.get(gaps.len().saturating_sub(1) / 2) {
        None | Some(1) => {
            let trades_on = |weekday: &i64| days.iter().any(|day| day.rem_euclid(7) == *weekday);
            let share_open = gaps.len() as f64 / gaps.iter().sum::<i64>() as f64;
            let every_day = WEEKEND.iter().all(trades_on) && share_open > 0.85;
            if every_day { 365.0 } else { 252.0 }
        }
        Some(6..=8) => 52.0,
        Some(28..=33) => 12.0,
        Some(&gap @ ..=366) => (365.25 / gap as f64).round(),
        Some(&gap) => 365.25 / gap as f64,
    };
    days_per_year * bars.get(bars.len() / 2).map_or(1.0, |&bars| bars as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Span;
    use crate::table::time::HOUR;

    fn hours(days: impl Iterator<Item = i64>, hours: std::ops::Range<i64>) -> f64 {
        let stamps = days.flat_map(|day| hours.clone().map(move |hour| day * DAY + hour * HOUR));
        periods_per_year(&stamps.collect::<Vec<_>>())
    }

    #[test]
    fn each_calendar_gets_its_conventional_year() {
        let weekdays = || (0..400).filter(|day| !WEEKEND.contains(&(day % 7)));
        assert_eq!(hours(weekdays(), 0..1), 252.0);
        assert_eq!(hours(weekdays().take(4), 0..1), 252.0);
        assert_eq!(hours(weekdays(), 9..16), 252.0 * 7.0);
        // Friday's session runs past midnight in UTC.
        assert_eq!(hours(weekdays(), 9..25), 252.0 * 16.0);
        assert_eq!(hours(0..400, 0..1), 365.0);
        assert_eq!(hours(0..400, 0..24), 365.0 * 24.0);
        assert_eq!(hours((0..400).step_by(7), 0..1), 52.0);
        for (months, expected) in [(1, 12.0), (3, 4.0), (12, 1.0)] {
            let stamps: Vec<_> = (0..5).map(|n| Span::Months(months).shift(0, n)).collect();
            assert_eq!(periods_per_year(&stamps), expected);
        }
        assert_eq!(periods_per_year(&[]), 252.0);
    }
}
