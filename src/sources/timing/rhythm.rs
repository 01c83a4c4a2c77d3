//! What a stretch of stamps says about their period: its length, and where in it they fall.

use jiff::civil::Weekday;

use crate::table::spacing::{LONG_WEEKEND, SHORTEST_DAY, nominal};
use crate::table::time::{self, DAY, HOUR};
use crate::table::{Span, Time};

pub const ONE_DAY: Span = Span::Fixed(DAY);
pub const ONE_WEEK: Span = Span::Fixed(time::WEEK);
pub const ONE_MONTH: Span = Span::Months(1);
/// The rows in a stretch.
pub const STRETCH: usize = 16;
/// A month's first trading day is this day or earlier, and its last is after the other.
const FIRST_DAYS: i8 = 4;
const LAST_DAYS: i8 = 25;

pub struct Rhythm {
    pub interval: Span,
    /// Whether most gaps are as long as `interval`.
    pub is_regular: bool,
    /// Of weeks, the day on which most stamps fall.
    pub weekday: Option<Weekday>,
    /// Of months, where the stamps fall.
    pub days: Days,
    pub on_the_hour: bool,
    /// Whether the periods differ in length, so that `interval` is only an upper bound.
    pub is_uneven: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Days {
    /// On each month's first trading day, or always on one later day.
    Opening,
    /// At the end of a month, or a few days past it, as fiscal quarters end.
    Closing,
    Scattered,
}

impl Rhythm {
    /// `stamps` rise, and `wall` puts one of them, by its position, on the wall clock.
    pub fn of(stamps: &[Time], wall: impl Fn(usize) -> Time, stated: Option<Span>) -> Self {
        let mut gaps = Vec::from_iter(stamps.windows(2).map(|pair| pair[1] - pair[0]));
        gaps.retain(|&gap| gap > 0);
        gaps.sort_unstable();
        let interval = stated.or_else(|| usual_gap(&gaps)).unwrap_or(ONE_DAY);
        let walls = || (0..stamps.len()).map(&wall);
        let mostly = |weekday: &Weekday| {
            let on_it = walls().filter(|&wall| time::to_civil(wall).weekday() == *weekday);
            2 * on_it.count() > stamps.len()
        };
        let mut weekdays = Weekday::Monday.cycle_forward().take(7);
        let days = match interval {
            Span::Months(_) => Days::of(&Vec::from_iter(walls())),
            Span::Fixed(_) => Days::Scattered,
        };
        let alike = gaps.iter().filter(|&&gap| fits(gap, interval)).count();
        let is_calendar =
            days != Days::Scattered && matches!(interval, Span::Months(1 | 3 | 6 | 12));
        Self {
            interval,
            is_regular: stated.is_some() || 2 * alike > gaps.len() && (alike > 1 || is_calendar),
            weekday: (interval == ONE_WEEK)
                .then(|| weekdays.find(mostly))
                .flatten(),
            days,
            on_the_hour: walls().all(|wall| wall % HOUR == 0),
            is_uneven: false,
        }
    }

    /// Periods of several days that keep to no weekday or day of the month take their length from
    /// their gaps. Bars whose gaps differ a little, as those of so many trading days do, may last
    /// as long as the longest and a weekend more.
    pub fn cover_gaps(&mut self, stamps: &[Time], are_bars: bool) {
        const LEAST_GAPS: usize = 3;
        let days = || {
            stamps
                .windows(2)
                .map(|pair| (pair[1] - pair[0] + DAY / 2) / DAY)
        };
        let keeps_calendar = self.weekday.is_some() || self.days != Days::Scattered;
        if keeps_calendar || days().len() < LEAST_GAPS || days().any(|gap| gap < 2) {
            return;
        }
        let mut gaps = Vec::from_iter(days());
        gaps.sort_unstable();
        let usual = gaps[gaps.len() / 2];
        gaps.retain(|gap| (gap - usual).abs() <= (usual / 4).max(3));
        let (shortest, longest) = (gaps[0], gaps[gaps.len() - 1]);
        let is_uneven = shortest < longest;
        if 8 * gaps.len() >= 7 * days().len()
            && (are_bars || !is_uneven && longest < i64::from(LAST_DAYS))
        {
            self.interval = Span::Fixed((longest + if is_uneven { 3 } else { 0 }) * DAY);
            (self.is_regular, self.is_uneven) = (true, is_uneven);
        }
    }

    pub fn is_intraday(&self) -> bool {
        self.interval.longest() < DAY
    }

    pub fn is_slower_than_daily(&self) -> bool {
        self.interval.longest() > DAY
    }

    /// The end of a period of whole days that opens on `day`, or a few days earlier if those were
    /// holidays.
    #[inline]
    pub fn end_from(&self, day: Time) -> Time {
        match self.interval {
            ONE_DAY => day + DAY,
            _ => self.end_of_several_days(day),
        }
    }

    fn end_of_several_days(&self, day: Time) -> Time {
        let date = time::to_civil(day);
        match (self.interval, self.weekday) {
            // The day before the usual one may be the usual one in another time zone.
            (_, Some(usual)) if date.weekday().next() != usual => {
                day + Time::from(7 - date.weekday().since(usual)) * DAY
            }
            (Span::Months(_), _) if date.day() > LAST_DAYS => {
                self.interval.shift(next_month(day), 1)
            }
            (Span::Months(months), _) if date.day() <= FIRST_DAYS => {
                ONE_MONTH.shift(next_month(day), months - 1)
            }
            _ => self.interval.shift(day, 1),
        }
    }

    /// The end of a period whose last trading day is `day`.
    pub fn end_on(&self, day: Time) -> Time {
        match self.days == Days::Closing && time::to_civil(day).day() > LAST_DAYS {
            true => next_month(day),
            false => day + DAY,
        }
    }
}

impl Days {
    fn of(walls: &[Time]) -> Self {
        let days = || walls.iter().map(|&wall| time::to_civil(wall).day());
        let first = days().next();
        if days().all(|day| day <= FIRST_DAYS)
            || days().all(|day| day <= LAST_DAYS && Some(day) == first)
        {
            Days::Opening
        } else if walls.iter().all(|&wall| is_turn_of_month(wall)) {
            Days::Closing
        } else {
            Days::Scattered
        }
    }
}

pub fn is_turn_of_month(wall: Time) -> bool {
    !(FIRST_DAYS + 1..=LAST_DAYS).contains(&time::to_civil(wall).day())
}

fn next_month(day: Time) -> Time {
    ONE_MONTH.period_start(ONE_MONTH.period(day) + 1)
}

/// The commonest of the sorted gaps, and the shortest of equally common ones.
fn usual_gap(gaps: &[Time]) -> Option<Span> {
    let runs = gaps.chunk_by(|&a, &b| a == b || nominal(a) == nominal(b));
    let run = runs.min_by_key(|run| std::cmp::Reverse(run.len()))?;
    Some(match nominal(run[0]) {
        // Gaps of a few days are weekends and holidays, unless nearly all are alike.
        Span::Fixed(DAY..=LONG_WEEKEND) if run.len() < STRETCH - 2 => ONE_DAY,
        span => span,
    })
}

/// Whether a gap is one `interval`, give or take holidays.
pub fn fits(gap: Time, interval: Span) -> bool {
    match interval {
        Span::Fixed(length @ ..DAY) => gap == length,
        ONE_DAY => (SHORTEST_DAY..=LONG_WEEKEND + HOUR).contains(&gap),
        Span::Fixed(length) => (gap - length).abs() <= DAY + HOUR,
        Span::Months(months) => (gap - months * 1461 * DAY / 48).abs() <= 7 * DAY,
    }
}
