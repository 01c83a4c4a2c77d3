//! Repairs Yahoo's daily bars of currencies, whose close is really a price from the day's start.
//!
//! Left as they are, a bar's high and low give away the next close. Currencies trade around the
//! clock, so the true close is the next bar's open.

use crate::table::{Column, Findings, Frame};

/// How many bars must show the fault together.
const STRETCH: usize = 64;

/// Repairs bars from where they are known to have the fault: from the start if the first stretch
/// shows it, and else after the first stretch that does.
pub fn repair_if_faulty(frame: Frame, findings: &mut Findings) -> Frame {
    let Some(prices) = Prices::of(&frame) else {
        return frame;
    };
    let has_volume = frame
        .get("volume")
        .is_some_and(|volume| volume.values.iter().take(STRETCH).any(|&v| v > 0.0));
    let stretches = if has_volume { 0 } else { frame.len() / STRETCH };
    match (0..stretches).find(|stretch| prices.show_fault(stretch * STRETCH)) {
        Some(0) => repair(&frame, 0, findings),
        Some(stretch) => repair(&frame, (stretch + 1) * STRETCH, findings),
        None => frame,
    }
}

/// Gives each bar from `first` on the next open as its close. The last bar waits for the next.
pub fn repair(frame: &Frame, first: usize, findings: &mut Findings) -> Frame {
    let Some(prices) = Prices::of(frame).filter(|_| first < frame.len()) else {
        return frame.clone();
    };
    findings.warn(
        "the close of these currency bars is really their open, as in Yahoo's; each is replaced by the next bar's open",
    );
    let repaired = |column: &Column| {
        let value = |row: usize| {
            let (own, close) = (column.values[row], prices.open[row + 1]);
            match column.name.as_str() {
                _ if row < first || own.is_nan() => own,
                "close" => close,
                super::bars::ADJUSTED_CLOSE => own / prices.close[row] * close,
                "high" => own.max(close),
                "low" => own.min(close),
                _ => own,
            }
        };
        column.with_values(Vec::from_iter((0..frame.len() - 1).map(value)))
    };
    let columns = frame.columns.iter().map(repaired).collect();
    frame.slice(0..frame.len() - 1).with_columns(columns)
}

struct Prices<'a> {
    open: &'a [f64],
    high: &'a [f64],
    low: &'a [f64],
    close: &'a [f64],
}

impl<'a> Prices<'a> {
    fn of(frame: &'a Frame) -> Option<Self> {
        let column = |name| Some(&frame.get(name)?.values[..]);
        Some(Self {
            open: column("open")?,
            high: column("high")?,
            low: column("low")?,
            close: column("close")?,
        })
    }

    /// Whether the closes stay at the opens, while each range holds the next close and its middle
    /// points to it.
    fn show_fault(&self, start: usize) -> bool {
        let (mut bodies, mut moves, mut foretold, mut held) = (0.0, 0.0, 0, 0);
        for row in start..start + STRETCH - 1 {
            let close = self.close[row];
            let (body, next) = (close - self.open[row], self.close[row + 1] - close);
            let lean = (self.high[row] + self.low[row]) / 2.0 - close;
            if (body + next + lean).is_finite() {
                (bodies, moves) = (bodies + body.abs(), moves + next.abs());
                held += usize::from((next - lean).abs() <= 0.6 * (self.high[row] - self.low[row]));
                foretold += usize::from(lean * next > 0.0 && lean.abs() > 1e-6 * close);
            }
        }
        bodies < 0.15 * moves && 3 * foretold > 2 * STRETCH && 4 * held > 3 * STRETCH
    }
}
