//! The test at a branch, which sends a row left or right by one feature's bin.

use super::bins::MAX_BINS;

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub feature: u16,
    pub test: Test,
}

#[derive(Clone, Copy, Debug)]
pub enum Test {
    Threshold(Threshold),
    /// The categories that go right.
    Among(BinSet),
}

/// Rows in bins `1..=last_left` go left, and missing ones as told.
#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    pub last_left: u8,
    pub missing_right: bool,
}

/// A bit for each bin.
#[derive(Clone, Copy, Debug)]
pub struct BinSet(pub [u64; MAX_BINS / 64]);

impl Test {
    #[inline(always)]
    pub fn goes_right(&self, bin: u8) -> bool {
        match self {
            Self::Threshold(threshold) => threshold.goes_right(bin),
            Self::Among(set) => set.contains(bin),
        }
    }
}

impl Threshold {
    /// Subtracting one wraps the missing values' bin round to the highest.
    #[inline(always)]
    pub fn goes_right(self, bin: u8) -> bool {
        let shift = u8::from(self.missing_right);
        bin.wrapping_sub(shift) > self.last_left.wrapping_sub(shift)
    }
}

impl BinSet {
    /// The bins that go right when the `lighter` child takes `bins`. A category that the node did
    /// not see in training thereby follows the majority.
    pub fn of_lighter(bins: impl IntoIterator<Item = u8>, lighter_is_right: bool) -> Self {
        let mut words = [if lighter_is_right { 0 } else { u64::MAX }; MAX_BINS / 64];
        for bin in bins {
            words[usize::from(bin / 64)] ^= 1 << (bin % 64);
        }
        Self(words)
    }

    #[inline(always)]
    pub fn contains(&self, bin: u8) -> bool {
        self.0[usize::from(bin / 64)] >> (bin % 64) & 1 == 1
    }
}
