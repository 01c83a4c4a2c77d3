//! Whether an estimate is more than noise: Newey–West errors, p-values and q-values.

/// The Newey–West variance of the sum of `terms`, which have a mean of 0.
///
/// ```text
/// Σ over |k| ≤ lags of (1 − |k| ÷ (lags + 1)) Σₜ termₜ termₜ₊ₖ
/// ```
///
/// That is the sum of the squared sums of every window of `lags + 1` terms, over `lags + 1`.
pub fn newey_west_variance(terms: &[f64], lags: usize) -> f64 {
    let term = |at: Option<usize>| at.and_then(|at| terms.get(at)).unwrap_or(&0.0);
    let (mut window, mut squares) = (0.0, 0.0);
    for end in 0..terms.len() + lags {
        window += term(Some(end)) - term(end.checked_sub(lags + 1));
        squares += window * window;
    }
    squares / (lags + 1) as f64
}

/// Newey and West's (1994) number of lags for so many values.
pub fn usual_lags(count: usize) -> usize {
    (4.0 * libm::pow(count as f64 / 100.0, 2.0 / 9.0)) as usize
}

/// A test of whether a series has a mean of 0. With too few values, `t` and `p` are NaN.
#[derive(Clone, Copy, Debug)]
pub struct MeanTest {
    /// The mean over its Newey–West error.
    pub t: f64,
    pub lags: usize,
    /// Two-sided.
    pub p: f64,
}

impl MeanTest {
    /// `series` is evenly spaced, with NaN for a gap. Each value covers `overlap` steps, so it
    /// shares some of them with its neighbours.
    ///
    /// The weights of Newey and West miss a third of the variance if the lags only just cover the
    /// overlap, so they cover it three times. The p-value allows for what they still miss, for what
    /// taking out the mean removes, and for the error's own noise.
    pub fn new(series: &[f64], overlap: usize) -> Self {
        let present = || series.iter().filter(|value| !value.is_nan());
        let count = present().count() as f64;
        let mean = present().sum::<f64>() / count;
        let term = |value: &f64| if value.is_nan() { 0.0 } else { value - mean };
        let lags = usual_lags(series.len()) + 3 * overlap.saturating_sub(1);
        let (window, overlap) = ((lags + 1) as f64, overlap.max(1) as f64);
        let share = (window / series.len() as f64).max(1.0 / count);
        if share > 0.5 || count < 3.0 {
            let (t, p) = (f64::NAN, f64::NAN);
            return Self { t, lags, p };
        }
        let variance = newey_west_variance(&Vec::from_iter(series.iter().map(term)), lags);
        let t = mean * count / variance.sqrt();
        let missed = (overlap - 1.0 / overlap) / (3.0 * window);
        let seen = 1.0 - missed - share + share * share / 3.0;
        // One for each window that fits. The usual 1.5 for each lets a little too much noise pass.
        let degrees = 1.0 / share - 1.0;
        let p = student_tails(t * seen.sqrt(), degrees);
        Self { t, lags, p }
    }
}

/// The chance that Student's t lies further from 0 than `t`.
pub fn student_tails(t: f64, degrees: f64) -> f64 {
    incomplete_beta(degrees / (degrees + t * t), degrees / 2.0, 0.5)
}

/// The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22).
fn incomplete_beta(x: f64, a: f64, b: f64) -> f64 {
    if x > (a + 1.0) / (a + b + 2.0) {
        return 1.0 - incomplete_beta(1.0 - x, b, a);
    }
    // Where it converges slowest, it needs about √(a + b) terms.
    let terms = 20 + 4 * (a + b).sqrt().min(100.0) as u32;
    let fraction = (0..terms).rev().map(f64::from).fold(1.0, |rest, m| {
        let odd = -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0));
        let even = (m + 1.0) * (b - m - 1.0) * x / ((a + 2.0 * m + 1.0) * (a + 2.0 * m + 2.0));
        1.0 + odd / (1.0 + even / rest)
    });
    let log_beta = libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b);
    libm::exp(a * libm::log(x) + b * libm::log1p(-x) - log_beta) / (a * fraction)
}

/// Benjamini and Hochberg's q-values: of the tests with a q-value up to 5%, 5% are expected to be
/// false. A missing p-value is no test.
pub fn q_values(p_values: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter((0..p_values.len()).filter(|&test| !p_values[test].is_nan()));
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut q_values, mut least) = (vec![f64::NAN; p_values.len()], 1.0_f64);
    for (below, &test) in order.iter().enumerate().rev() {
        least = least.min(p_values[test] * order.len() as f64 / (below + 1) as f64);
        q_values[test] = least;
    }
    q_values
}

#[cfg(test)]
mod tests {
    use rand_distr::{Distribution, StandardNormal};

    use super::*;

    #[test]
    fn the_variance_is_the_weighted_sum_of_products() {
        let terms = [1.0, -2.0, 3.0, -2.0];
        assert_eq!(newey_west_variance(&terms, 0), 18.0);
        let by_hand = 18.0 + 2.0 * (2.0 / 3.0 * -14.0 + 1.0 / 3.0 * 7.0);
        assert!((newey_west_variance(&terms, 2) - by_hand).abs() < 1e-12);
    }

    #[test]
    fn tails_match_closed_forms() {
        for t in [0.0, 0.3, 1.0, 2.5, 40.0_f64] {
            let cauchy = 1.0 - t.atan() / std::f64::consts::FRAC_PI_2;
            assert!((student_tails(t, 1.0) - cauchy).abs() < 1e-12);
            assert!((student_tails(-t, 2.0) - (1.0 - t / (2.0 + t * t).sqrt())).abs() < 1e-12);
        }
        assert!((student_tails(1.959_964, 1e6) - 0.05).abs() < 1e-6);
        assert_eq!(student_tails(f64::INFINITY, 9.0), 0.0);
        assert!(student_tails(f64::NAN, 9.0).is_nan());
    }

    #[test]
    fn q_values_never_fall_as_p_values_rise() {
        let q = q_values(&[0.04, f64::NAN, 0.01, 0.03, 0.5]);
        assert_eq!(
            [q[0], q[2], q[3], q[4]],
            [0.16 / 3.0, 0.04, 0.16 / 3.0, 0.5]
        );
        assert!(q[1].is_nan());
    }

    /// Sums of overlapping windows are the hardest case: the IC of a factor that never changes.
    #[test]
    fn overlapping_noise_is_rarely_a_discovery() {
        const STUDIES: u64 = 200;
        for (dates, overlap) in [(250, 1), (250, 21), (700, 5), (1500, 21)] {
            let discovers = |&study: &u64| {
                let mut rng = crate::numeric::rng(study, dates as u64);
                let p = |_| {
                    let draws = StandardNormal.sample_iter(&mut rng).take(dates + overlap);
                    let levels = draws.scan(0.0, |level, draw: f64| {
                        *level += draw;
                        Some(*level)
                    });
                    let levels = Vec::from_iter(levels);
                    let sums = (0..dates).map(|date| levels[date + overlap] - levels[date]);
                    MeanTest::new(&Vec::from_iter(sums), overlap).p
                };
                let q = q_values(&Vec::from_iter((0..10).map(p)));
                assert!(q.iter().all(|q| !q.is_nan()));
                q.iter().any(|&q| q <= 0.05)
            };
            // 10 are expected, and 17 lie above the 98th percentile.
            let found = (0..STUDIES).filter(discovers).count();
            assert!(found <= 16, "{found} with {dates} dates of {overlap}");
        }
    }
}
