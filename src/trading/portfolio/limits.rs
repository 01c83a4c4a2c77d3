//! The limits that hold on every date. All are shares of the equity.

/// Closed at both ends, either of which may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub(super) fn nearest(self, value: f64) -> f64 {
        value.max(self.low).min(self.high)
    }

    /// The least interval that also holds `value`.
    pub(super) fn reaching(self, value: f64) -> Self {
        Self::new(self.low.min(value), self.high.max(value))
    }
}

pub struct Limits {
    pub weight: Interval,
    /// The most that the sizes of the weights sum to.
    pub gross: f64,
    pub net: Interval,
    /// One for each of an asset's attributes.
    pub bounds: Vec<Bound>,
    pub target_volatility: Option<f64>,
    pub max_turnover: Option<f64>,
}

/// A limit that depends on an attribute of the assets. Its names are those that messages use.
pub enum Bound {
    /// On the summed weight of each category.
    Categories {
        name: String,
        /// By the category's code.
        own: Vec<(f64, String, Interval)>,
        others: Option<Interval>,
    },
    /// On the sum of weight × attribute.
    Exposure { name: String, interval: Interval },
}

impl Limits {
    pub(super) fn allows_shorts(&self) -> bool {
        self.weight.low < 0.0 && self.gross > self.net.low
    }
}
