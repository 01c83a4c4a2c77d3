//! How many bars make a year.

use crate::table::time::{DAY, Time};

/// Of the days since 1970-01-01, a Thursday, modulo 7.
const WEEKEND: [i64; 2] = [2, 3];

/// Over a shorter time, where it starts and ends in a week or a day would decide the count.
const SHORTEST_COUNTED: Time = 180 * DAY;
const DAYS_IN_A_YEAR: f64 = 365.25;

/// Returns for each year of elapsed time, or the calendar's usual figure if too little has elapsed.
pub fn periods_per_year(times: &[Time]) -> f64 {
    elapsed_periods_per_year(times).unwrap_or_else(|| conventional(times))
}

pub fn elapsed_periods_per_year(times: &[Time]) -> Option<f64> {
    let elapsed = times.last()? - times[0];
    let years = elapsed as f64 / DAY as f64 / DAYS_IN_A_YEAR;
    (elapsed >= SHORTEST_COUNTED).then(|| (times.len() - 1) as f64 / years)
}

/// The figure nearest the data's frequency: 252, 313 or 365 days, 52 weeks or 12 months, times the
/// bars in a day. Any other spacing is counted as it is.
fn conventional(times: &[Time]) -> f64 {
    let day_of = |time: &Time| time.div_euclid(DAY);
    let by_day = times.chunk_by(|a, b| day_of(a) == day_of(b)).rev();
    let (days, counts): (Vec<i64>, Vec<usize>) =
        by_day.map(|day| (day_of(&day[0]), day.len())).unzip();
    let mut gaps: Vec<i64> = days.windows(2).map(|pair| pair[0] - pair[1]).collect();
    gaps.sort_unstable();
    let mut bars = counts.clone();
    bars.sort_unstable();

    let days_per_year = match gaps.get(gaps.len().saturating_sub(1) / 2) {
        None | Some(1) => {
            // A session that only runs past a midnight does not make the next day a trading day.
            let trades_on = |weekday: &&i64| {
                let mut on = days
                    .iter()
                    .zip(&counts)
                    .filter(|(day, _)| day.rem_euclid(7) == **weekday);
                on.any(|(_, count)| 2 * count > bars[bars.len() / 2])
            };
            let share_open = gaps.len() as f64 / gaps.iter().sum::<i64>() as f64;
            match WEEKEND.iter().filter(trades_on).count() {
                2 if share_open > 0.85 => 365.0,
                1 if share_open > 0.8 && days.len() > 6 => 313.0,
                _ => 252.0,
            }
        }
        Some(6..=8) => 52.0,
        Some(28..=33) => 12.0,
        Some(&gap) => (DAYS_IN_A_YEAR / gap as f64).round(),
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
    fn a_short_series_gets_its_conventional_year() {
        let weekdays = || (0..100).filter(|day| !WEEKEND.contains(&(day % 7)));
        assert_eq!(hours(weekdays(), 0..1), 252.0);
        assert_eq!(hours(weekdays().take(4), 0..1), 252.0);
        assert_eq!(hours(weekdays(), 9..16), 252.0 * 7.0);
        // Friday's session runs past midnight in UTC.
        assert_eq!(hours(weekdays(), 9..25), 252.0 * 16.0);
        assert_eq!(hours(0..100, 0..1), 365.0);
        assert_eq!(hours(0..100, 0..24), 365.0 * 24.0);
        assert_eq!(hours((0..100).filter(|day| day % 7 != 2), 0..1), 313.0);
        assert_eq!(hours((0..100).step_by(7), 0..1), 52.0);
        let months: Vec<_> = (0..5).map(|n| Span::Months(1).shift(0, n)).collect();
        assert_eq!(periods_per_year(&months), 12.0);
        assert_eq!(periods_per_year(&[]), 252.0);
    }

    #[test]
    fn a_longer_series_is_counted() {
        // Four years are 1,461 days.
        assert_eq!(hours((0..=1461).step_by(3), 0..1), 487.0 / 4.0);
    }
}
