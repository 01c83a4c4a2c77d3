//! Elementary functions without branches or calls, so that a loop over them vectorises.
//!
//! Each is a fixed sequence of exactly rounded operations, so a value gives the same bits in a
//! vector, in a loop's tail and on any machine. Call them inside [`super::vectorized`]: outside it,
//! on x86, a fused multiply-add is a function call.

/// `f32` or `f64`.
pub trait Real: Copy {
    /// Adding it rounds to a whole number, which then stands in the sum's low bits. Unlike `as`,
    /// that vectorises.
    const ROUNDER: Self;

    fn vector_exp(self) -> Self;
    fn vector_ln(self) -> Self;
    fn vector_sigmoid(self) -> Self;
}

/// `eˣ`, within two units in the last place. It is 0 below -87 (`f32`) or -708 (`f64`), never a
/// slow subnormal, and infinite above 88 or 709.
#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    x.vector_exp()
}

/// The natural logarithm, within three units in the last place. A subnormal counts as 0.
#[inline(always)]
pub fn ln<T: Real>(x: T) -> T {
    x.vector_ln()
}

/// `1 / (1 + e⁻ˣ)`.
#[inline(always)]
pub fn sigmoid<T: Real>(x: T) -> T {
    x.vector_sigmoid()
}

/// The hyperbolic tangent, within 4e-7: the minimax ratio of polynomials of degrees 9 and 8 on
/// `|x| ≤ 9`, beyond which it rounds to ±1.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    const ABOVE: [f32; 4] = [1.333_777_3e-8, 2.059_588_4e-5, 3.494_746_3e-3, 0.133_803_07];
    const BELOW: [f32; 4] = [7.769_343e-7, 3.284_285e-4, 0.025_873_747, 0.467_136_26];
    #[inline(always)]
    fn polynomial([a, b, c, d]: [f32; 4], z: f32) -> f32 {
        a.mul_add(z, b).mul_add(z, c).mul_add(z, d).mul_add(z, 1.0)
    }
    let x = x.clamp(-9.0, 9.0);
    x * polynomial(ABOVE, x * x) / polynomial(BELOW, x * x)
}

macro_rules! real {
    ($float:ident, $bits:ty, exp: $low:literal..$high:literal, $exp_degree:literal,
     ln_terms: $ln_terms:literal, ln_2_rest: $ln_2_rest:literal) => {
        const _: () = {
            use std::$float::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const ONE: $bits = (1.0 as $float).to_bits();
            const INVERSE_FACTORIALS: [$float; $exp_degree + 1] = {
                let (mut terms, mut k) = ([1.0; $exp_degree + 1], 1);
                while k < terms.len() {
                    terms[k] = terms[k - 1] / k as $float;
                    k += 1;
                }
                terms
            };

            impl Real for $float {
                const ROUNDER: Self = ((3 as $bits) << (FRACTION_BITS - 1)) as Self;

                /// `eˣ = 2ᵏ·eʳ` with `|r| ≤ ln 2 / 2`, and a Taylor series for `eʳ`.
                #[inline(always)]
                fn vector_exp(self) -> Self {
                    let rounded = self.mul_add(LOG2_E, Self::ROUNDER);
                    let k = rounded - Self::ROUNDER;
                    let r = k.mul_add(-$ln_2_rest, k.mul_add(-LN_2, self));
                    // Two terms at a time, which halves the chain of dependent operations.
                    let (pairs, _) = INVERSE_FACTORIALS.as_chunks::<2>();
                    let [even, odd] = pairs[pairs.len() - 1];
                    let mut series = odd.mul_add(r, even);
                    for &[even, odd] in pairs[..pairs.len() - 1].iter().rev() {
                        series = series.mul_add(r * r, odd.mul_add(r, even));
                    }
                    let power = (rounded.to_bits() << FRACTION_BITS).wrapping_add(ONE);
                    let power = if self < $low { 0 } else { power };
                    let value = series * Self::from_bits(power);
                    let value = if self < $low { 0.0 } else { value };
                    if self > $high { Self::INFINITY } else { value }
                }

                /// `ln x = k·ln 2 + 2·atanh((m - 1) / (m + 1))` with `√½ ≤ m < √2`.
                #[inline(always)]
                fn vector_ln(self) -> Self {
                    let origin = FRAC_1_SQRT_2.to_bits();
                    let shifted = self.to_bits().wrapping_add(ONE - origin);
                    let m = Self::from_bits((shifted & ((1 << FRACTION_BITS) - 1)) + origin);
                    let k = Self::from_bits(Self::ROUNDER.to_bits() + (shifted >> FRACTION_BITS))
                        - (Self::ROUNDER + (ONE >> FRACTION_BITS) as Self);
                    let s = (m - 1.0) / (m + 1.0);
                    let mut series: Self = 0.0;
                    for term in (0..$ln_terms).rev() {
                        series = series.mul_add(s * s, 2.0 / (2 * term + 1) as Self);
                    }
                    let value = k.mul_add(LN_2, s * series);
                    let value = if self < Self::INFINITY { value } else { self };
                    let tiny = if self < 0.0 {
                        Self::NAN
                    } else {
                        Self::NEG_INFINITY
                    };
                    if self < Self::MIN_POSITIVE {
                        tiny
                    } else {
                        value
                    }
                }

                #[inline(always)]
                fn vector_sigmoid(self) -> Self {
                    1.0 / (1.0 + exp(-self))
                }
            }
        };
    };
}

real!(f32, u32, exp: -87.0..88.0, 7, ln_terms: 5, ln_2_rest: -1.904_654_2e-9);
real!(f64, u64, exp: -708.0..709.0, 13, ln_terms: 11, ln_2_rest: 2.319_046_813_846_299_6e-17);

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! agrees_with_the_standard_library {
        ($name:ident, $float:ident, $reach:literal) => {
            #[test]
            fn $name() {
                let close = |ours: $float, exact: f64, units: f64, scale: f64| {
                    let allowed = units * $float::EPSILON as f64 * scale.abs();
                    assert!((ours as f64 - exact).abs() <= allowed, "{ours} {exact}");
                };
                for step in -5000..=5000 {
                    let wide = step as $float * $reach / 5000.0;
                    for x in [wide, wide / 97.0] {
                        let (exact, power) = (x as f64, x.exp());
                        close(exp(x), exact.exp(), 2.0, exact.exp());
                        close(ln(power), (power as f64).ln(), 3.0, exact);
                        assert!((f64::from(tanh(exact as f32)) - exact.tanh()).abs() < 4e-7);
                        close(sigmoid(x), 1.0 / (1.0 + (-exact).exp()), 2.0, 1.0);
                    }
                }
                let (nan, infinity) = ($float::NAN, $float::INFINITY);
                assert_eq!([-infinity, -1e4, 0.0].map(exp), [0.0, 0.0, 1.0]);
                assert_eq!([1e4, infinity].map(exp), [infinity; 2]);
                assert_eq!([0.0, 1.0, infinity].map(ln), [-infinity, 0.0, infinity]);

                assert_eq!([-infinity, 0.0, infinity].map(sigmoid), [0.0, 0.5, 1.0]);
                for value in [exp(nan), ln(nan), ln(-1.0), sigmoid(nan)] {
                    assert!(value.is_nan());
                }
            }
        };
    }

    agrees_with_the_standard_library!(single_precision_is_accurate, f32, 86.0);
    agrees_with_the_standard_library!(double_precision_is_accurate, f64, 700.0);
}
