//! The one definition of a bar that was not traded, and of a suspect one: a bad tick or a likely
//! split. Each bar is judged from itself and earlier bars alone.

use super::Frame;
use crate::numeric::simd;

/// A price this many times above or below its neighbours is not believed.
const MANY_TIMES: f64 = 3.0;
/// How near a whole ratio a jump must be to look like a split whatever else the bar shows.
const WHOLE_RATIO_SLACK: f64 = 0.04;
/// A little under five for four, the smallest common split.
const SMALLEST_SPLIT: f64 = 1.2;
/// A move of this share, up or down, is well short of that.
const CALM: f64 = 0.15;
/// A split at any other ratio must be this many usual moves large.
const USUAL_MOVES: f64 = 6.0;
/// News brings this many times the usual volume, which a split does not.
const NEWS_VOLUME: f64 = 3.0;
/// The memory of the usual move and volume, in bars. They count once half of it is filled.
const MEMORY: usize = 20;

/// What is wrong with one bar. The default is a sound one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quality {
    /// Its volume is zero, in a series that has volume, or it was filled in from the bar before.
    /// Nothing else is then judged.
    pub untraded: bool,
    /// Bad ticks: many times beyond the rest of the bar.
    pub bad_open: bool,
    pub bad_high: bool,
    pub bad_low: bool,
    /// It moved as an unadjusted split would, or by many times.
    pub jump: bool,
}

impl Quality {
    /// One for each row of `bars`. Any column may be absent.
    pub fn of(bars: &Frame) -> Vec<Quality> {
        let (columns, mut past) = (columns(bars), Past::default());
        let mut qualities = vec![Quality::default(); bars.len()];
        for (row, quality) in qualities.iter_mut().enumerate() {
            let value = |column: usize| columns[column].get(row).copied().unwrap_or(f64::NAN);
            *quality = past.judge([value(0), value(1), value(2), value(3), value(4)]);
        }
        qualities
    }

    /// Whether a quick look shows that no bar is suspect, as it does for most intraday series.
    pub fn are_all_calm(bars: &Frame) -> bool {
        let (columns, rows) = (columns(bars), bars.len());
        if rows == 0 || columns.iter().any(|values| values.is_empty()) {
            return false;
        }
        let [open, high, low, close, volume] = columns.map(|values| &values[..rows]);
        let calm = simd::count_rows(
            1..rows,
            #[inline(always)]
            |row| {
                let before = close[row - 1];
                // An untraded bar that moves would part the last close from the last traded one.
                let holds = (volume[row] != 0.0) | (close[row] == before);
                holds & is_calm([open[row], high[row], low[row], close[row]], before)
            },
        );
        calm + 1 == rows && is_calm([open[0], high[0], low[0], close[0]], close[0])
    }

    pub fn has_bad_tick(self) -> bool {
        self.bad_open | self.bad_high | self.bad_low
    }

    pub fn is_suspect(self) -> bool {
        self.has_bad_tick() || self.jump
    }
}

/// Those that are absent are empty.
fn columns(bars: &Frame) -> [&[f64]; 5] {
    let names = ["open", "high", "low", "close", "volume"];
    names.map(|name| bars.get(name).map_or(&[][..], |column| &column.values))
}

/// Whether a bar stays so near the close `before` it that no rule could apply to it.
#[inline(always)]
fn is_calm([open, high, low, close]: [f64; 4], before: f64) -> bool {
    let (least, most) = (before * (1.0 - CALM), before * (1.0 + CALM));
    let is_far = |price: f64| (price < least) | (price > most);
    (least < close) & (close < most) & !(is_far(open) | is_far(high) | is_far(low))
}

/// A negative price is a price. Zero is how files write a missing one.
#[inline]
pub fn is_price(value: f64) -> bool {
    value != 0.0 && value.is_finite()
}

/// What the earlier traded bars showed.
#[derive(Default)]
struct Past {
    close: Option<f64>,
    has_volume: bool,
    bar: [f64; 5],
    /// How many bars in a row had another volume than the one before.
    volume_changes: usize,
    moves: usize,
    usual_move: f64,
    usual_volume: f64,
}

impl Past {
    #[inline(always)]
    fn judge(&mut self, bar: [f64; 5]) -> Quality {
        let [open, high, low, close, volume] = bar;
        let (close, before) = (price(close), self.close.unwrap_or(f64::NAN));
        // Until a series shows volume, only a bar that merely repeats the last close is idle.
        let repeats = (high == low) & (close == before);
        let is_copy = volume == self.bar[4]
            && (repeats || bar == self.bar)
            && 2 * self.volume_changes >= MEMORY;
        let is_filled_in = is_copy || repeats && self.has_volume && volume.is_nan();
        if is_filled_in || volume == 0.0 && (self.has_volume || repeats) {
            return Quality {
                untraded: true,
                ..Quality::default()
            };
        }
        let (quality, start, moved) = match is_calm([open, high, low, close], before) {
            true => (
                Quality::default(),
                before,
                close.max(before) / close.min(before),
            ),
            false => {
                let (quality, start) = self.inspect(bar, before);
                (quality, start, ratio(before, close))
            }
        };
        if !moved.is_nan() {
            self.moves += 1;
            let weight = 1.0 / self.moves.min(MEMORY) as f64;
            self.usual_move += weight * (moved.min(SMALLEST_SPLIT) - 1.0 - self.usual_move);
            self.usual_volume += weight * (volume.max(0.0) - self.usual_volume);
        }
        self.has_volume |= volume > 0.0;
        self.volume_changes = if volume == self.bar[4] {
            0
        } else {
            self.volume_changes + 1
        };
        self.bar = bar;
        if !(close.is_nan() && start.is_nan()) {
            self.close = Some(if close.is_nan() { start } else { close });
        }
        quality
    }

    /// A traded bar's quality, and the price at which it starts.
    #[inline]
    fn inspect(&self, [open, high, low, close, volume]: [f64; 5], before: f64) -> (Quality, f64) {
        let (open, close) = (price(open), price(close));
        let bad_open = !(before + close).is_nan() && is_beyond(open, before, close);
        let has_open = !open.is_nan() && !bad_open;
        let start = if has_open { open } else { before };
        // Some files copy the last close into the open.
        let first = if start == before || !has_open {
            close
        } else {
            open
        };
        let quality = Quality {
            untraded: false,
            bad_open,
            bad_high: is_beyond(high, start, close),
            bad_low: is_beyond(low, start, close),
            jump: ratio(before, close) > MANY_TIMES
                || ratio(start, close) > MANY_TIMES
                || self.is_split(ratio(before, first), volume),
        };
        (quality, start)
    }

    #[inline]
    fn is_split(&self, size: f64, volume: f64) -> bool {
        if size.is_nan() || size < SMALLEST_SPLIT {
            return false;
        }
        let is_whole = (size / size.round() - 1.0).abs() < WHOLE_RATIO_SLACK;
        let is_rare = 2 * self.moves >= MEMORY && size - 1.0 > USUAL_MOVES * self.usual_move;
        let is_news = volume > NEWS_VOLUME * size * self.usual_volume;
        size > MANY_TIMES || is_whole || (is_rare && !is_news)
    }
}

#[inline]
fn price(value: f64) -> f64 {
    if is_price(value) { value } else { f64::NAN }
}

/// The larger of two prices ÷ the smaller; NaN if one is missing or their signs differ.
#[inline]
fn ratio(a: f64, b: f64) -> f64 {
    match a * b > 0.0 {
        true => a.abs().max(b.abs()) / a.abs().min(b.abs()),
        false => f64::NAN,
    }
}

/// Whether `tick` lies many times outside the range of `a` and `b`, of which one may be missing.
#[inline]
fn is_beyond(tick: f64, a: f64, b: f64) -> bool {
    let is_large = tick.abs() > MANY_TIMES * a.abs().max(b.abs());
    is_large || (tick > 0.0 && tick * MANY_TIMES < a.min(b))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// The quality of `bar` after 30 that move by 1% around 100, on a volume of 1,000.
    fn after_calm(bar: [f64; 5]) -> Quality {
        let calm = (0..30).map(|row| {
            let close = 101.0 - f64::from(row % 2);
            [100.5, 102.0, 99.0, close, 1000.0]
        });
        last_of(&Vec::from_iter(calm.chain([bar])))
    }

    fn last_of(bars: &[[f64; 5]]) -> Quality {
        let mut past = Past::default();
        Vec::from_iter(bars.iter().map(|&bar| past.judge(bar)))[bars.len() - 1]
    }

    #[test]
    fn no_bar_of_a_calm_series_is_suspect() {
        let (mut rng, mut calm) = (crate::numeric::rng(0, 0), 0);
        for _ in 0..5000 {
            let (mut columns, mut close) = ([(); 5].map(|()| Vec::new()), 100.0);
            for _ in 0..14 {
                let is_idle = rng.random_bool(0.1);
                let mut near = |price: f64| match rng.random_range(0..100) {
                    0 => [f64::NAN, 0.0, -price, 4.0 * price][rng.random_range(0..4)],
                    1..20 => price * rng.random_range(0.84..1.16),
                    _ => price,
                };
                let bar = [(); 4].map(|()| near(close));
                close = if bar[3] > 0.0 { bar[3] } else { close };
                let values = bar.into_iter().chain([f64::from(!is_idle)]);
                columns
                    .iter_mut()
                    .zip(values)
                    .for_each(|(own, v)| own.push(v));
            }
            let names = ["open", "high", "low", "close", "volume"].into_iter();
            let bars = Frame::daily(
                "A",
                &Vec::from_iter(names.zip(columns.iter().map(|c| &c[..]))),
            );
            if Quality::are_all_calm(&bars) {
                calm += 1;
                assert!(
                    !Quality::of(&bars).into_iter().any(Quality::is_suspect),
                    "{columns:?}"
                );
            }
        }
        assert!((500..4500).contains(&calm), "{calm}");
    }

    #[test]
    fn a_split_is_a_large_gap_without_news() {
        let gap = |price: f64, volume| after_calm([price, price, price, price, volume]).jump;
        assert!(gap(66.0, 1500.0) && gap(80.0, 1200.0) && gap(66.0, f64::NAN));
        assert!(gap(50.5, 50_000.0) && gap(4500.0, 50_000.0));
        assert!(!gap(66.0, 20_000.0) && !gap(90.0, 1000.0));
        assert!(!after_calm([99.0, 99.0, 66.0, 66.0, 1000.0]).jump);
    }

    #[test]
    fn a_bad_tick_lies_many_times_beyond_its_bar() {
        assert!(after_calm([100.0, 1000.0, 99.0, 101.0, 9.0]).bad_high);
        assert!(after_calm([100.0, 101.0, 1.0, 101.0, 9.0]).bad_low);
        let opened = after_calm([1.0, 101.0, 1.0, 101.0, 9.0]);
        assert!(opened.bad_open && opened.bad_low && !opened.jump);
        assert!(!after_calm([99.0, 190.0, 50.0, 101.0, 9.0]).is_suspect());
        assert!(!after_calm([99.0, 101.0, -200.0, -180.0, 9.0]).is_suspect());
    }

    #[test]
    fn a_bar_filled_in_from_the_one_before_is_untraded() {
        assert!(after_calm([100.0, 100.0, 100.0, 100.0, f64::NAN]).untraded);
        let bar = |row: i32| [100.5, 102.0, 99.0, 101.0, f64::from(1000 + row.min(20))];
        assert!(!last_of(&Vec::from_iter((0..=20).map(bar))).untraded);
        assert!(last_of(&Vec::from_iter((0..=22).map(bar))).untraded);
        let flat = [101.0, 101.0, 101.0, 101.0, 1020.0];
        assert!(last_of(&Vec::from_iter((0..=20).map(bar).chain([flat]))).untraded);
        assert!(!last_of(&[bar(0); 30]).untraded);
    }

    #[test]
    fn no_volume_means_no_trade_only_where_there_is_volume() {
        assert!(after_calm([100.0, 101.0, 99.0, 101.0, 0.0]).untraded);
        assert!(!after_calm([100.0, 101.0, 99.0, 101.0, f64::NAN]).untraded);
        let fund = |price: f64| [price, price, price, price, 0.0];
        assert!(!last_of(&[fund(10.0), fund(10.1)]).untraded);
        assert!(last_of(&[fund(10.0), fund(10.0)]).untraded);
    }
}
