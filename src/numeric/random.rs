//! Seeded random streams.

use rand::SeedableRng;

pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// One of many independent random streams of a seed, so that parallel work needs no shared state.
pub fn rng(seed: u64, stream: u64) -> Rng {
    Rng::seed_from_u64(seed ^ stream.wrapping_mul(0xd134_2543_de82_ef95).rotate_left(32))
}
