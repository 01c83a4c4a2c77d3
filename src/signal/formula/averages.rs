//! Simple or exponential averages of one series over several windows, with TA-Lib's values bit for bit.
//!
//! Each row of an average waits for the row before, so three side by side take the time of one.

use ta_lib::abstract_api::FuncId;

use super::constant;
use crate::numeric::simd::vectorized;

/// `id` is `SMA` or `EMA`. Writes each output but for its warm-up.
pub fn run(id: FuncId, outputs: &mut [&mut [f64]], x: &[f64], windows: &[usize]) {
    let fitting = outputs
        .iter_mut()
        .zip(windows)
        .filter(|&(_, &n)| n <= x.len());
    let mut averages = Vec::from_iter(fitting.map(|(out, &n)| (&mut **out, n)));
    for some in averages.chunks_mut(3) {
        vectorized(
            #[inline(always)]
            || match some {
                [a] => side_by_side(id, [a], x),
                [a, b] => side_by_side(id, [a, b], x),
                [a, b, c, ..] => side_by_side(id, [a, b, c], x),
                [] => {}
            },
        );
    }
    for (out, n) in averages {
        constant::settle(id.info(), &[x], &[n as f64], n, &mut [out]);
    }
}

#[inline(always)]
fn side_by_side<const N: usize>(id: FuncId, averages: [&mut (&mut [f64], usize); N], x: &[f64]) {
    let windows: [usize; N] = std::array::from_fn(|own| averages[own].1);
    let mut outputs = averages.map(|(out, _)| &mut out[..x.len()]);
    let sums = windows.map(|n| x[..n].iter().fold(0.0, |sum, value| sum + value));
    if id == FuncId::EMA {
        // The two weights are rounded so that they add up to exactly 1.
        let shares = windows.map(|n| 1.0 - (n - 1) as f64 / (n + 1) as f64);
        let kept = shares.map(|share| 1.0 - share);
        let firsts = std::array::from_fn(|own| sums[own] / windows[own] as f64);
        return recur(
            &mut outputs,
            windows,
            firsts,
            #[inline(always)]
            |own, mean, row| kept[own].mul_add(mean, shares[own] * x[row]),
        );
    }
    recur(
        &mut outputs,
        windows,
        sums,
        #[inline(always)]
        |own, sum, row| sum - x[row - windows[own]] + x[row],
    );
    for (out, n) in outputs.into_iter().zip(windows) {
        for sum in &mut out[n - 1..] {
            *sum /= n as f64;
        }
    }
}

/// Each output starts at the end of its first window. `next` takes its position, its last value and a row.
#[inline(always)]
fn recur<const N: usize>(
    outputs: &mut [&mut [f64]; N],
    windows: [usize; N],
    mut values: [f64; N],
    next: impl Fn(usize, f64, usize) -> f64,
) {
    let longest = windows.into_iter().fold(0, usize::max);
    for (own, (value, out)) in values.iter_mut().zip(&mut *outputs).enumerate() {
        out[windows[own] - 1] = *value;
        for (row, out) in (windows[own]..).zip(&mut out[windows[own]..longest]) {
            *value = next(own, *value, row);
            *out = *value;
        }
    }
    for row in longest..outputs[0].len() {
        for (own, (value, out)) in values.iter_mut().zip(&mut *outputs).enumerate() {
            *value = next(own, *value, row);
            out[row] = *value;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numeric::rng;
    use crate::signal::formula::talib;

    #[test]
    fn any_windows_together_have_the_bits_of_talib() {
        let rng = &mut rng(0, 0);
        for id in [FuncId::SMA, FuncId::EMA].repeat(100) {
            let mut x =
                Vec::from_iter((0..200).map(|_| f64::from(rng.random_range(1..9999)) / 100.0));
            x[100..150].fill(10.1);
            let longest = [4, 40, 220][rng.random_range(0..3)];
            let windows =
                Vec::from_iter((0..rng.random_range(1..8)).map(|_| rng.random_range(1..longest)));
            let mut found = vec![vec![-1.0; x.len()]; windows.len()];
            run(
                id,
                &mut Vec::from_iter(found.iter_mut().map(|own| &mut own[..])),
                &x,
                &windows,
            );
            for (found, &n) in found.iter().zip(&windows) {
                let mut expected = vec![-1.0; x.len()];
                talib::run(id, &mut [&mut expected], &[&x], &[n as f64]).unwrap();
                assert_eq!(*found, expected, "{} {n}", id.info().name);
            }
        }
    }
}
