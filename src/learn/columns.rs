//! Features that are read a column at a time, one part after another, and never held as one matrix.

use std::ops::Range;

use ndarray::Array2;

use super::chunks;
use crate::table::Time;

/// Writes one feature's values on some of a part's rows. NaN is missing, and nothing is infinite.
pub type Reader<'a, T = f32> = Box<dyn Fn(usize, Range<usize>, &mut [T]) + Sync + 'a>;

/// Rows in parts, such as one for each symbol.
pub trait Columns: Send + Sync {
    fn features(&self) -> usize;

    /// The count of rows in each part.
    fn parts(&self) -> Vec<usize>;

    /// Opening a part may compute it, and its reader holds it in memory.
    fn open(&self, part: usize) -> Reader<'_>;

    /// The same in double precision.
    fn open_double(&self, part: usize) -> Reader<'_, f64>;

    fn rows(&self) -> usize {
        self.parts().iter().sum()
    }

    /// Whether a feature's values are 0, 1, 2 and so on for categories, the most common first.
    fn is_category(&self, _feature: usize) -> bool {
        false
    }

    /// Each row's stamp, if the rows have any.
    fn dates(&self) -> Option<Vec<Time>> {
        None
    }
}

/// Single precision, as XGBoost and scikit-learn use. Infinities become the extreme values.
#[inline]
pub fn narrow(value: f64) -> f32 {
    (value as f32).clamp(f32::MIN, f32::MAX)
}

impl Columns for Array2<f64> {
    fn features(&self) -> usize {
        self.ncols()
    }

    fn parts(&self) -> Vec<usize> {
        vec![self.nrows()]
    }

    fn open(&self, _: usize) -> Reader<'_> {
        reader(self, narrow)
    }

    fn open_double(&self, _: usize) -> Reader<'_, f64> {
        reader(self, |value| value)
    }
}

fn reader<'a, T>(x: &'a Array2<f64>, convert: impl Fn(f64) -> T + Sync + 'a) -> Reader<'a, T> {
    Box::new(move |feature, rows, out| {
        let rows = chunks::rows_of(x, rows).chunks_exact(x.ncols());
        for (out, row) in out.iter_mut().zip(rows) {
            *out = convert(row[feature]);
        }
    })
}

/// Divides `values` into consecutive pieces of these lengths.
pub fn pieces<T>(mut values: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    let piece = |length| values.split_off_mut(..length).expect("the pieces fit");
    lengths.into_iter().map(piece).collect()
}
