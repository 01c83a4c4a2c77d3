//! The numbers of one column, in double or in single precision.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize, Serializer};

use super::Buffer;
use super::deferred::{Deferred, Slicer};

/// It reads as `[f64]` in every form. Single precision halves what is held, hashed and stored: it is
/// widened only for the rows that are read so, and a slice starts narrow again.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub enum Values {
    Double(Buffer<f64>),
    Single(Buffer<f32>, #[serde(skip)] Widened),
    /// Computed when it is read; see [`Frame::loaded`](super::Frame::loaded).
    #[serde(skip)]
    Deferred(Deferred),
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
            Values::Deferred(values) => values.read().double(),
        }
    }

    #[doc(hidden)]
    pub fn deferred(&self) -> Option<&Deferred> {
        match self {
            Values::Deferred(values) => Some(values),
            _ => None,
        }
    }

    /// The values if they are in single precision.
    pub fn as_single(&self) -> Option<&Buffer<f32>> {
        match self {
            Values::Double(_) => None,
            Values::Single(values, _) => Some(values),
            Values::Deferred(values) => values.read().as_single(),
        }
    }

    /// Other values in the precision of these.
    pub fn alike(&self, values: Vec<f64>) -> Self {
        let narrow = |&value: &f64| (value as f32).clamp(f32::MIN, f32::MAX);
        match self.as_single() {
            Some(_) => Values::single(Vec::from_iter(values.iter().map(narrow))),
            None => values.into(),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Values::Double(values) => values.len(),
            Values::Single(values, _) => values.len(),
            Values::Deferred(values) => values.rows().len(),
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
            Values::Deferred(values) => values.read().first_present(),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Values::Double(values) => values.bytes(),
            Values::Single(values, _) => values.bytes(),
            Values::Deferred(values) => values.read().bytes(),
        }
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Values::Double(values) => Values::Double(values.slice(rows)),
            Values::Single(values, _) => Values::single(values.slice(rows)),
            Values::Deferred(_) => Slicer::new(rows).slice(self),
        }
    }

    /// The same values. Single precision that is widened through them is freed with them, and does
    /// not stay with the original.
    pub(crate) fn short_lived(&self) -> Self {
        self.slice(0..self.len())
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        match self {
            Values::Double(values) => Values::Double(values.take(rows)),
            Values::Single(values, _) => Values::single(values.take(rows)),
            Values::Deferred(values) => values.read().take(rows),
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
            Values::Deferred(values) => values.read().gather(rows),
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

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.as_single() {
            None => serializer.serialize_newtype_variant("Values", 0, "Double", self.double()),
            Some(values) => serializer.serialize_newtype_variant("Values", 1, "Single", values),
        }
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
