//! Correlations between columns that may have gaps. Each pair uses the rows on which both have a
//! value, as pandas does; a constant column's correlations are NaN.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::series::all_finite;
use crate::numeric::simd::{Start, product};
use crate::numeric::stats::rank_correlation;
use crate::numeric::stats::{correlation, ranks, sum_by};

const BLOCK: usize = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Correlation {
    /// Of the values.
    #[default]
    Pearson,
    /// Of their ranks.
    Spearman,
}

impl Correlation {
    pub fn between(self, x: &[f64], y: &[f64]) -> f64 {
        let pairs = x
            .iter()
            .zip(y)
            .filter(|(x, y)| x.is_finite() && y.is_finite());
        let (x, y): (Vec<f64>, Vec<f64>) = pairs.unzip();
        match self {
            Self::Pearson => correlation(&x, &y),
            Self::Spearman => rank_correlation(&x, &y),
        }
    }

    /// Every column against every other.
    pub fn matrix(self, columns: &[&[f64]]) -> Array2<f64> {
        if self == Self::Pearson {
            return pearson_matrix(columns.len(), &[columns.to_vec()]);
        }
        let whole: Vec<bool> = columns.iter().map(|column| all_finite(column)).collect();
        let ranked: Vec<Vec<f64>> = columns.par_iter().map(|column| ranks(column)).collect();
        let mut matrix =
            pearson_matrix(columns.len(), &[ranked.iter().map(Vec::as_slice).collect()]);
        // A gap in one column changes the other's ranks, so such pairs are ranked anew.
        let pairs = (0..columns.len()).flat_map(|i| (0..=i).map(move |j| (i, j)));
        let ragged: Vec<_> = pairs.filter(|&(i, j)| !whole[i] || !whole[j]).collect();
        let anew = |&(i, j): &(usize, usize)| {
            let is_shared =
                |&row: &usize| columns[i][row].is_finite() && columns[j][row].is_finite();
            let rows = Vec::from_iter((0..columns[i].len()).filter(is_shared));
            let [x, y] = [i, j].map(|own| ranks_among(&ranked[own], &rows));
            correlation(&x, &y).clamp(-1.0, 1.0)
        };
        let values: Vec<f64> = ragged.par_iter().map(anew).collect();
        for ((i, j), value) in ragged.into_iter().zip(values) {
            (matrix[[i, j]], matrix[[j, i]]) = (value, value);
        }
        matrix
    }
}

/// The ranks of some rows among themselves, from their ranks among all, which saves sorting again.
fn ranks_among(ranks: &[f64], rows: &[usize]) -> Vec<f64> {
    // The mean ranks of unequal values are at least 1 apart.
    let place = |&row: &usize| ranks[row] as usize;
    let mut up_to = vec![0_u32; ranks.len() + 1];
    rows.iter().for_each(|row| up_to[place(row)] += 1);
    for place in 1..up_to.len() {
        up_to[place] += up_to[place - 1];
    }
    let rank = |place: usize| f64::from(up_to[place - 1] + up_to[place] + 1) / 2.0;
    rows.iter().map(place).map(rank).collect()
}

/// Pearson's correlations over the rows of all `parts`, each of which has `width` columns.
///
/// With X a block of values (0 where missing) and M the mask of those present, one row for each
/// column, the sums for all pairs are MMᵀ, XMᵀ, (X∘X)Mᵀ and XXᵀ. Without gaps only the last is a
/// matrix product.
pub fn pearson_matrix(width: usize, parts: &[Vec<&[f64]>]) -> Array2<f64> {
    // Measured from its first value, a constant column has exactly no spread.
    let origin = |column: usize| {
        let mut values = parts.iter().flat_map(|part| part[column]);
        *values.find(|value| value.is_finite()).unwrap_or(&0.0)
    };
    let origins: Vec<f64> = (0..width).map(origin).collect();
    let [mut count, mut sum, mut square, mut cross] =
        [(); 4].map(|()| Array2::<f64>::zeros((width, width)));
    let mut block = Vec::new();
    for part in parts {
        let rows = part.first().map_or(0, |column| column.len());
        for start in (0..rows).step_by(BLOCK) {
            let length = BLOCK.min(rows - start);
            block.clear();
            for (column, origin) in part.iter().zip(&origins) {
                block.extend(
                    column[start..start + length]
                        .iter()
                        .map(|value| value - origin),
                );
            }
            let x = ArrayView2::from_shape((width, length), &block).expect("the block was filled");
            if all_finite(&block) {
                count += length as f64;
                for (column, values) in block.chunks(length).enumerate() {
                    let [total, squares] = [sum_by(values, |x| x), sum_by(values, |x| x * x)];
                    sum.row_mut(column).mapv_inplace(|sum| sum + total);
                    square
                        .row_mut(column)
                        .mapv_inplace(|square| square + squares);
                }
                product(cross.view_mut(), Start::Out, x, x.t());
            } else {
                let mask = x.mapv(|x| f64::from(x.is_finite()));
                let x = x.mapv(|x| if x.is_finite() { x } else { 0.0 });
                product(count.view_mut(), Start::Out, mask.view(), mask.t());
                product(sum.view_mut(), Start::Out, x.view(), mask.t());
                product(square.view_mut(), Start::Out, (&x * &x).view(), mask.t());
                product(cross.view_mut(), Start::Out, x.view(), x.t());
            }
        }
    }
    Array2::from_shape_fn((width, width), |(a, b)| {
        let rows = count[[a, b]];
        let spread = |a, b| (square[[a, b]] - sum[[a, b]] * sum[[a, b]] / rows).sqrt();
        let covariance = cross[[a, b]] - sum[[a, b]] * sum[[b, a]] / rows;
        match spread(a, b) * spread(b, a) {
            scale if scale > 0.0 && rows > 1.0 => (covariance / scale).clamp(-1.0, 1.0),
            _ => f64::NAN,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_matrix_holds_each_pair_with_and_without_gaps() {
        let wave = |speed: f64| {
            (0..1200).map(move |row| 1e4 + (f64::from(row) * speed).sin() + f64::from(row) / 500.0)
        };
        let mut columns: Vec<Vec<f64>> = [0.1, 0.7, 1.3].map(|speed| wave(speed).collect()).into();
        columns[1][600..650].fill(f64::NAN);
        // Ties, and a gap of its own.
        columns[2]
            .iter_mut()
            .for_each(|value| *value = (*value * 4.0).round());
        columns[2][630..700].fill(f64::NAN);
        columns.push(vec![0.1; 1200]);
        let columns: Vec<&[f64]> = columns.iter().map(Vec::as_slice).collect();
        for kind in [Correlation::Pearson, Correlation::Spearman] {
            for ((a, b), &value) in kind.matrix(&columns).indexed_iter() {
                match a.max(b) {
                    3 => assert!(value.is_nan()),
                    _ => assert!((value - kind.between(columns[a], columns[b])).abs() < 1e-10),
                }
            }
        }
    }
}
