//! Eight numbers that go through the same arithmetic side by side, each unaware of the others.

pub const LANES: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::all(0.0);

    #[inline(always)]
    pub const fn all(value: f64) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn map(self, each: impl Fn(f64) -> f64) -> Self {
        self.with(self, |a, _| each(a))
    }

    #[inline(always)]
    pub fn with(self, b: Self, each: impl Fn(f64, f64) -> f64) -> Self {
        self.with_two(b, b, |a, b, _| each(a, b))
    }

    #[inline(always)]
    pub fn with_two(mut self, b: Self, c: Self, each: impl Fn(f64, f64, f64) -> f64) -> Self {
        for lane in 0..LANES {
            self.0[lane] = each(self.0[lane], b.0[lane], c.0[lane]);
        }
        self
    }

    /// `self + a · b`
    #[inline(always)]
    pub fn add_product(self, a: Self, b: Self) -> Self {
        self.with_two(a, b, |sum, a, b| a.mul_add(b, sum))
    }

    /// `self`, held between `low` and `high`. None of them is NaN.
    #[inline(always)]
    pub fn between(self, low: Self, high: Self) -> Self {
        self.with_two(low, high, |value, low, high| {
            let raised = if value > low { value } else { low };
            if raised < high { raised } else { high }
        })
    }
}
