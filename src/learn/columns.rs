//! Features that are read a column at a time, one part after another, and never held as one matrix.

use std::ops::Range;

use ndarray::Array2;

/// Writes one feature's values on some of a part's rows. NaN is missing, and nothing is infinite.
pub type Reader<'a> = Box<dyn Fn(usize, Range<usize>, &mut [f32]) + Sync + 'a>;

/// Rows in parts, such as one for each symbol.
pub trait Columns: Send + Sync {
    fn features(&self) -> usize;

    /// The count of rows in each part.
    fn parts(&self) -> Vec<usize>;

    /// Opening a part may compute it, and its reader holds it in memory.
    fn open(&self, part: usize) -> Reader<'_>;

    fn rows(&self) -> usize {
        self.parts().iter().sum()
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
        Box::new(|feature, rows, out| {
            let column = self.column(feature);
            out.iter_mut()
                .zip(rows)
                .for_each(|(out, row)| *out = narrow(column[row]));
        })
    }
}

/// Divides `values` into consecutive pieces of these lengths.
pub fn pieces<T>(mut values: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    let piece = |length| values.split_off_mut(..length).expect("the pieces fit");
    lengths.into_iter().map(piece).collect()
}
