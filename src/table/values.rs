//! The numbers of one column, in double or in single precision.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::Buffer;

/// It reads as `[f64]` either way. Single precision halves what is held, hashed and stored: it is
/// widened only for the rows that are read so, and a slice starts narrow again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Values {
    Double(Buffer<f64>),
    Single(Buffer<f32>, #[serde(skip)] Widened),
}

/// Single-precision values as `f64`, once somebody has asked.
#[derive(Clone, Debug, Default)]
pub struct Widened(Arc<OnceLock<Buffer<f64>>>);

impl Values {
    /// Values that stay in single precision.
    pub fn single(values: impl Into<Buffer<f32>>) -> Self {
        Values::Single(values.into(), Widened::default())
    }

    #[inline]
    pub fn double(&self) -> &Buffer<f64> {
        match self {
            Values::Double(values) => values,
            Values::Single(values, widened) => widened.of(values),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Values::Double(values) => values.len(),
            Values::Single(values, _) => values.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The first row that is not missing.
    pub fn first_present(&self) -> Option<usize> {
        match self {
            Values::Double(values) => values.iter().position(|value| !value.is_nan()),
            Values::Single(values, _) => values.iter().position(|value| !value.is_nan()),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Values::Double(values) => values.bytes(),
            Values::Single(values, _) => values.bytes(),
        }
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Values::Double(values) => Values::Double(values.slice(rows)),
            Values::Single(values, _) => Values::single(values.slice(rows)),
        }
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        match self {
            Values::Double(values) => Values::Double(values.take(rows)),
            Values::Single(values, _) => Values::single(values.take(rows)),
        }
    }

    /// The values at `rows`, missing where there is no row.
    pub fn gather(&self, rows: &[Option<usize>]) -> Self {
        fn gather<T: Copy>(values: &[T], rows: &[Option<usize>], missing: T) -> Vec<T> {
            rows.iter()
                .map(|row| row.map_or(missing, |row| values[row]))
                .collect()
        }
        match self {
            Values::Double(values) => gather(values, rows, f64::NAN).into(),
            Values::Single(values, _) => Values::single(gather(values, rows, f32::NAN)),
        }
    }
}

impl Widened {
    #[cold]
    fn of(&self, values: &[f32]) -> &Buffer<f64> {
        self.0
            .get_or_init(|| values.iter().copied().map(f64::from).collect())
    }
}

impl Deref for Values {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        self.double()
    }
}

/// Bit for bit, so that a missing value equals itself.
impl PartialEq for Values {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.bytes() == other.bytes()
    }
}

impl From<Buffer<f64>> for Values {
    fn from(values: Buffer<f64>) -> Self {
        Values::Double(values)
    }
}

impl From<Vec<f64>> for Values {
    fn from(values: Vec<f64>) -> Self {
        Values::Double(values.into())
    }
}

impl FromIterator<f64> for Values {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Values::Double(values.into_iter().collect())
    }
}
