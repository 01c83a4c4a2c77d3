//! Content hashes: 128 bits of BLAKE3.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// BLAKE3 fills its vector lanes only on long, aligned pieces.
const CHUNK: usize = 1 << 16;
/// From this size on, threads pay.
const PIECE: u64 = 1 << 22;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Hash(pub [u8; 16]);

impl Hash {
    /// The hash of a small value.
    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(&postcard::to_stdvec(value).expect("the value has a known length"))
    }

    /// The same hash for a value of any size, without a copy of it.
    pub fn of_large(value: &impl Serialize) -> Self {
        let mut sink = WholeChunks {
            hasher: blake3::Hasher::new(),
            rest: Vec::with_capacity(CHUNK),
        };
        postcard::to_io(value, &mut sink).expect("the value has a known length");
        sink.hasher.update(&sink.rest);
        sink.hasher.finalize().into()
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    /// A large file is hashed in pieces, side by side.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let piece = |number: u64| {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(number * PIECE))?;
            Ok(blake3::Hasher::new()
                .update_reader(file.take(PIECE))?
                .finalize()
                .into())
        };
        let pieces: io::Result<Vec<Self>> = match path.metadata()?.len() / PIECE {
            0 => (0..1).map(piece).collect(),
            last => (0..=last).into_par_iter().map(piece).collect(),
        };
        Ok(Self::of(&pieces?))
    }

    pub fn to_seed(self) -> u64 {
        u128::from_le_bytes(self.0) as u64
    }
}

/// Passes bytes on in multiples of [`CHUNK`].
struct WholeChunks {
    hasher: blake3::Hasher,
    rest: Vec<u8>,
}

impl Write for WholeChunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.rest.is_empty() && bytes.len() as u64 >= PIECE {
            let whole = bytes.len() / CHUNK * CHUNK;
            self.hasher.update_rayon(&bytes[..whole]);
            return Ok(whole);
        }
        let taken = bytes.len().min(CHUNK - self.rest.len());
        self.rest.extend_from_slice(&bytes[..taken]);
        if self.rest.len() == CHUNK {
            self.hasher.update(&self.rest);
            self.rest.clear();
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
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
    fn every_byte_of_a_large_file_counts() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut hashes = std::collections::HashSet::new();
        let size = 2 * PIECE as usize + 1;
        for changed in [0, size / 2 - 1, size / 2, size - 1] {
            let mut bytes = vec![0; size];
            bytes[changed] = 1;
            std::fs::write(&file, bytes).unwrap();
            assert!(hashes.insert(Hash::of_file(file.path()).unwrap()));
        }
    }

    #[test]
    fn a_streamed_hash_equals_a_direct_one() {
        let frame = Frame::daily("A", &[("close", &vec![1.5; 600_000])]);
        assert_eq!(Hash::of_large(&frame), Hash::of(&frame));
    }
}
