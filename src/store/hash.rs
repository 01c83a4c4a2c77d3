//! Content hashes: 128 bits of BLAKE3.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// BLAKE3 is fastest on long pieces.
const CHUNK: usize = 1 << 16;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Hash(pub [u8; 16]);

impl Hash {
    /// The hash of a small value.
    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(&postcard::to_stdvec(value).expect("the value has a known length"))
    }

    /// The same hash for a value of any size, without a copy of it; and its size in bytes.
    pub fn of_large(value: &impl Serialize) -> (Self, u64) {
        let mut hasher = blake3::Hasher::new();
        postcard::to_io(value, BufWriter::with_capacity(CHUNK, &mut hasher))
            .expect("the value has a known length");
        (hasher.finalize().into(), hasher.count())
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        Ok(blake3::Hasher::new()
            .update_reader(File::open(path)?)?
            .finalize()
            .into())
    }

    pub fn to_seed(self) -> u64 {
        u128::from_le_bytes(self.0) as u64
    }
}

impl From<blake3::Hash> for Hash {
    fn from(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|byte| hash.as_bytes()[byte]))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Frame;

    #[test]
    fn a_column_is_hashed_with_its_name() {
        let hash = |name| Hash::of(&Frame::daily("A", &[(name, &[7.0, 8.0])]));
        assert_ne!(hash("open"), hash("close"));
    }

    #[test]
    fn a_streamed_hash_equals_a_direct_one() {
        let frame = Frame::daily("A", &[("close", &vec![1.5; 50_000])]);
        assert_eq!(Hash::of_large(&frame).0, Hash::of(&frame));
    }
}
