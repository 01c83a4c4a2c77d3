//! Statistics of one or two series. The values hold no NaN; with too few, the result is NaN.

use crate::numeric::Order;
use crate::numeric::simd::vectorized;

/// Sums in eight fixed lanes, so that it vectorises and gives the same bits on every machine.
#[inline]
pub fn sum_by(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for chunk in chunks {
        for (lane, &value) in lanes.iter_mut().zip(chunk) {
            *lane += term(value);
        }
    }
    lanes.iter().sum::<f64>() + rest.iter().map(|&value| term(value)).sum::<f64>()
}

pub fn mean(values: &[f64]) -> f64 {
    sum_by(values, |value| value) / values.len() as f64
}

/// The mean and the population variance, in one pass.
///
/// Sums run from the first value. It lies within √n deviations of the mean, so the subtraction
/// loses few digits, and a constant series has a variance of exactly 0.
pub fn moments(values: &[f64]) -> (f64, f64) {
    let origin = values.first().copied().unwrap_or(f64::NAN);
    let (chunks, rest) = values.as_chunks::<8>();
    let padded = [std::array::from_fn(|lane| {
        *rest.get(lane).unwrap_or(&origin)
    })];
    let (sums, squares) = vectorized(
        #[inline(always)]
        || {
            let (mut sums, mut squares) = ([0.0; 8], [0.0; 8]);
            for part in [chunks, &padded] {
                for chunk in part {
                    for (lane, value) in chunk.iter().enumerate() {
                        sums[lane] += value - origin;
                        squares[lane] += (value - origin) * (value - origin);
                    }
                }
            }
            (sums, squares)
        },
    );
    let [shift, square] =
        [sums, squares].map(|lanes| lanes.iter().sum::<f64>() / values.len() as f64);
    (origin + shift, (square - shift * shift).abs())
}

/// Divides by the count less `lost_degrees`: 0 for the population's, 1 for a sample's.
pub fn deviation(values: &[f64], lost_degrees: usize) -> f64 {
    if values.len() <= lost_degrees {
        return f64::NAN;
    }
    let correction = values.len() as f64 / (values.len() - lost_degrees) as f64;
    (moments(values).1 * correction).sqrt()
}

/// The value below which `share` of the values lie, interpolated as NumPy does. Reorders `values`.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let position = share * (values.len() - 1) as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    match above.iter().copied().reduce(f64::min) {
        Some(high) => low + (high - low) * position.fract(),
        None => low,
    }
}

/// Ranks from 1; equal values share the mean of their ranks.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let (mut ranks, mut below) = (vec![f64::NAN; values.len()], 0);
    Order::default().ties(values, |tied| {
        for &position in tied {
            ranks[position as usize] = below as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        below += tied.len();
    });
    ranks
}

/// The least and the greatest of the values that are not missing. NaN if there are none.
pub fn extremes(values: &[f64]) -> [f64; 2] {
    let (mut lows, mut highs) = ([f64::INFINITY; 8], [f64::NEG_INFINITY; 8]);
    let mut widen = |some: &[f64]| {
        for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(some) {
            *low = if value < *low { value } else { *low };
            *high = if value > *high { value } else { *high };
        }
    };
    let (whole, rest) = values.as_chunks::<8>();
    whole.iter().for_each(|some| widen(some));
    widen(rest);
    let low = lows.into_iter().fold(lows[0], f64::min);
    let high = highs.into_iter().fold(highs[0], f64::max);
    if low <= high {
        [low, high]
    } else {
        [f64::NAN; 2]
    }
}

/// Pearson's correlation; NaN if either series is constant.
pub fn correlation(x: &[f64], y: &[f64]) -> f64 {
    let (mean_x, mean_y) = (mean(x), mean(y));
    let products = x.iter().zip(y).map(|(x, y)| (x - mean_x) * (y - mean_y));
    match deviation(x, 0) * deviation(y, 0) {
        spread if spread > 0.0 => products.sum::<f64>() / x.len() as f64 / spread,
        _ => f64::NAN,
    }
}

/// Pearson's correlation over the rows on which neither series is NaN.
pub fn pairwise_correlation(x: &[f64], y: &[f64]) -> f64 {
    // Measured from its first value, a constant series has exactly no spread.
    let Some((&x0, &y0)) = x.iter().zip(y).find(|(x, y)| !x.is_nan() && !y.is_nan()) else {
        return f64::NAN;
    };
    let [(xs, x_rest), (ys, y_rest)] = [x, y].map(<[f64]>::as_chunks::<8>);
    let padded = |rest: &[f64]| [std::array::from_fn(|at| *rest.get(at).unwrap_or(&f64::NAN))];
    let (x_last, y_last) = (padded(x_rest), padded(y_rest));
    let sums = vectorized(
        #[inline(always)]
        || {
            let mut sums = [[0.0; 8]; 6];
            for (xs, ys) in [(xs, ys), (&x_last[..], &y_last[..])] {
                for (x, y) in xs.iter().zip(ys) {
                    for lane in 0..8 {
                        let (x, y) = (x[lane] - x0, y[lane] - y0);
                        let has_both = !x.is_nan() & !y.is_nan();
                        let (one, x, y) = if has_both {
                            (1.0, x, y)
                        } else {
                            (0.0, 0.0, 0.0)
                        };
                        sums[0][lane] += one;
                        sums[1][lane] += x;
                        sums[2][lane] += y;
                        sums[3][lane] += x * x;
                        sums[4][lane] += y * y;
                        sums[5][lane] += x * y;
                    }
                }
            }
            sums
        },
    );
    let [count, x, y, xx, yy, xy] = sums.map(|lanes| lanes.iter().sum::<f64>());
    match (xx - x * x / count).sqrt() * (yy - y * y / count).sqrt() {
        spread if spread > 0.0 && spread.is_finite() => {
            ((xy - x * y / count) / spread).clamp(-1.0, 1.0)
        }
        _ => f64::NAN,
    }
}

/// The values that are not missing.
pub fn present(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    values.into_iter().filter(|value| !value.is_nan()).collect()
}

/// Spearman's correlation.
pub fn rank_correlation(x: &[f64], y: &[f64]) -> f64 {
    correlation(&ranks(x), &ranks(y))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statistics_match_sums_by_hand() {
        assert_eq!(deviation(&[2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0], 0), 2.0);
        assert_eq!(deviation(&[0.1; 30], 1), 0.0);
        assert_eq!(quantile(&mut [4.0, 1.0, 3.0, 2.0], 0.25), 1.75);
        assert_eq!(ranks(&[5.0, 1.0, 5.0]), [2.5, 1.0, 2.5]);
        assert!((correlation(&[1.0, 2.0, 3.0], &[1.0, 3.0, 2.0]) - 0.5).abs() < 1e-12);
    }
}
