//! Turns a symbol's rows as read into bars that can be traded on.

use crate::table::{Column, Frame};

pub const COLUMNS: [&str; 5] = ["open", "high", "low", "close", "volume"];
pub const ADJUSTED_CLOSE: &str = "adj_close";

/// Scales prices by adjusted close ÷ close, anchored at the first bar.
pub fn finish(frame: &Frame, adjust: bool) -> Frame {
    let mut columns: Vec<Column> = frame.shown().cloned().collect();
    let Some(close) = frame.get("close") else {
        return frame.clone();
    };
    if let Some(adjusted) = frame.internal(ADJUSTED_CLOSE).filter(|_| adjust) {
        let ratios = adjusted.values.iter().zip(close.values.iter());
        let factors: Vec<f64> = ratios.map(|(adjusted, close)| adjusted / close).collect();
        let first = factors.iter().copied().find(|f| f.is_finite());
        for column in columns
            .iter_mut()
            .filter(|c| COLUMNS[..4].contains(&&*c.name))
        {
            let scaled = column.values.iter().zip(&factors);
            column.values = scaled
                .map(|(p, f)| p * (f / first.unwrap_or(1.0)))
                .collect();
        }
    }
    columns.push(Column::internal(Frame::QUOTED_CLOSE, close.values.clone()));
    frame.with_columns(columns)
}
