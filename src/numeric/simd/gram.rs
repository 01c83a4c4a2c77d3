//! The dot product of every pair of a few columns. faer would first copy them into another layout,
//! and for a few dozen columns takes 1.7 times as long.

use pulp::Simd;

use super::with_simd;

/// Adds the product of columns `i` and `j` to `products[j * width + i]`, at least for `i ≥ j`.
/// `block` holds the `width` columns one after another.
pub fn add_column_products(products: &mut [f64], block: &[f64], width: usize) {
    with_simd!(|simd| by_registers(simd, products, block, width))
}

#[inline(always)]
fn by_registers<S: Simd>(simd: S, products: &mut [f64], block: &[f64], width: usize) {
    match S::REGISTER_COUNT >= 32 {
        true => by_tiles::<S, 5>(simd, products, block, width),
        false => by_tiles::<S, 3>(simd, products, block, width),
    }
}

/// The sums of `SIDE` columns with `SIDE` others stay in registers while the rows pass by.
#[inline(always)]
fn by_tiles<S: Simd, const SIDE: usize>(
    simd: S,
    products: &mut [f64],
    block: &[f64],
    width: usize,
) {
    let height = block.len() / width;
    let whole = height / S::F64_LANES;
    // Past the last column, the last one stands in.
    let column = |place: usize| S::as_simd_f64s(&block[place.min(width - 1) * height..][..height]);
    for first in (0..width).step_by(SIDE) {
        for other in (first..width).step_by(SIDE) {
            let (mut left, mut right) = ([&[][..]; SIDE], [&[][..]; SIDE]);
            let mut rests = [[simd.splat_f64s(0.0); SIDE]; 2];
            for at in 0..SIDE {
                let (own, others) = (column(first + at), column(other + at));
                (left[at], right[at]) = (&own.0[..whole], &others.0[..whole]);
                rests[0][at] = simd.partial_load_f64s(own.1);
                rests[1][at] = simd.partial_load_f64s(others.1);
            }
            let mut sums = [rests[1]; SIDE];
            for j in 0..SIDE {
                for sum in &mut sums[j] {
                    *sum = simd.mul_f64s(rests[0][j], *sum);
                }
            }
            for row in 0..whole {
                for j in 0..SIDE {
                    for i in 0..SIDE {
                        sums[j][i] = simd.mul_add_e_f64s(left[j][row], right[i][row], sums[j][i]);
                    }
                }
            }
            for (j, sums) in (first..width).zip(sums) {
                for (i, sum) in (other..width).zip(sums) {
                    products[j * width + i] += simd.reduce_sum_f64s(sum);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numeric::rng;

    /// Small whole numbers make every order of summing exact.
    #[test]
    fn any_shape_gives_the_plain_products() {
        let rng = &mut rng(1, 0);
        for (width, height) in (1..14).flat_map(|width| [1, 7, 8, 35].map(|own| (width, own))) {
            let block = Vec::from_iter((0..width * height).map(|_| rng.random_range(-9..9).into()));
            let mut both = [(); 2].map(|()| vec![1.0; width * width]);
            add_column_products(&mut both[0], &block, width);
            by_tiles::<_, 3>(pulp::Scalar::new(), &mut both[1], &block, width);
            for (j, i) in (0..width).flat_map(|j| (j..width).map(move |i| (j, i))) {
                let term = |row: usize| block[i * height + row] * block[j * height + row];
                let expected = 1.0 + (0..height).map(term).sum::<f64>();
                assert_eq!(both.each_ref().map(|own| own[j * width + i]), [expected; 2]);
            }
        }
    }
}
