//! Nodes that bring in bars and dated tables.

mod fetch;

use super::Kind;

pub const KINDS: &[Kind] = &[Kind::of::<fetch::Fetch>(
    "fetch",
    &["{source: synthetic, symbols: 2, bars: 300, signal: 0.2}"],
)];
