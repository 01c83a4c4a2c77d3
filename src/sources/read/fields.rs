//! The growing columns of one symbol. An adjusted close takes no memory while it equals the close.

use std::ops::Range;

use rayon::prelude::*;

use crate::numeric::pages;
use crate::table::Buffer;

pub struct Fields {
    columns: Vec<Vec<f64>>,
    /// The adjusted close and the close, while they are equal and the first is empty.
    equal: Option<[usize; 2]>,
}

impl Fields {
    /// `closes` are the positions of the adjusted close and the close.
    pub fn new(count: usize, closes: Option<[usize; 2]>) -> Self {
        Self {
            columns: vec![Vec::new(); count],
            equal: closes,
        }
    }

    pub fn reserve(&mut self, rows: usize) {
        (self.columns.iter_mut()).for_each(|column| column.reserve_exact(rows));
    }

    /// Gets the memory of the next `rows` ready.
    pub fn prepare(&mut self, rows: usize) {
        let kept = self.columns.par_iter_mut().filter(|own| !own.is_empty());
        kept.for_each(|column| pages::prepare(column, rows));
    }

    /// `value` is given a row and a field.
    #[inline(always)]
    pub fn extend(&mut self, rows: Range<usize>, value: impl Fn(usize, usize) -> f64) {
        let differ = |&mut [adjusted, close]: &mut [usize; 2]| {
            (rows.clone()).any(|row| value(row, adjusted).to_bits() != value(row, close).to_bits())
        };
        if let Some(closes) = self.equal.take_if(differ) {
            let [adjusted, close] = self.columns.get_disjoint_mut(closes).expect("apart");
            adjusted.extend_from_slice(close);
        }
        for (field, column) in self.columns.iter_mut().enumerate() {
            if self.equal.is_none_or(|[adjusted, _]| field != adjusted) {
                match rows.len() {
                    // A file in order of time brings one row of each symbol in turn.
                    1 => column.push(value(rows.start, field)),
                    _ => column.extend(rows.clone().map(|row| value(row, field))),
                }
            }
        }
    }

    pub fn reverse(&mut self) {
        self.columns.iter_mut().for_each(|column| column.reverse());
    }

    pub fn take(&mut self) -> Vec<Buffer<f64>> {
        let mut columns = Vec::from_iter(self.columns.drain(..).map(Buffer::from));
        if let Some([adjusted, close]) = self.equal {
            columns[adjusted] = columns[close].clone();
        }
        columns
    }
}
