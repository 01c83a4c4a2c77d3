//! The prices at which an account trades, and what trading costs.

use crate::table::Time;

/// One symbol's bars. All slices have one length; a price that is not above zero is missing.
#[derive(Clone, Copy, Debug)]
pub struct Market<'a> {
    pub time: &'a [Time],
    pub known: &'a [Time],
    pub open: &'a [f64],
    pub high: &'a [f64],
    pub low: &'a [f64],
    pub close: &'a [f64],
}

/// The price at which a weight decided at a close is bought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fill {
    #[default]
    NextOpen,
    Close,
}

/// All as fractions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    pub fill: Fill,
    /// Of the value traded.
    pub cost: f64,
    /// Of the price, against the trader.
    pub slippage: f64,
    /// Of the value held short, for each 365 days.
    pub borrow_rate: f64,
    /// Distances from a trade's entry price.
    pub stop_loss: Option<f64>,
    pub take_profit: Option<f64>,
}

impl Terms {
    pub fn without_stops(self) -> Self {
        Self {
            stop_loss: None,
            take_profit: None,
            ..self
        }
    }
}

#[inline]
pub(super) fn is_price(value: f64) -> bool {
    value > 0.0 && value < f64::INFINITY
}

/// 1 for long, -1 for short, 0 for neither.
#[inline]
pub(super) fn side_of(weight: f64) -> i8 {
    i8::from(weight > 0.0) - i8::from(weight < 0.0)
}
