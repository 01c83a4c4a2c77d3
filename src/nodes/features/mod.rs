//! Nodes that derive and prepare features.

mod columns;
mod dwt;
pub(super) mod formulas;
mod indicators;
mod scale;

use super::Kind;

pub const KINDS: &[Kind] = &[
    Kind::of::<indicators::Indicators>(
        "indicators",
        &[
            "{input: prices, set: classic31}",
            "{input: prices, set: ratio14}",
            "{input: prices, columns: {fast: 'sma(close, 9)', gap: 'close / fast - 1'}}",
        ],
    ),
    Kind::of::<scale::Scale>(
        "scale",
        &[
            "{input: features}",
            "{input: features, method: robust}",
            "{input: prices, method: minmax, columns: [close, 'vol*']}",
            "{input: features, method: quantile, buckets: 5}",
            "{input: features, method: rank}",
        ],
    ),
    Kind::of::<dwt::Dwt>(
        "dwt",
        &[
            "{input: features, wavelet: db3, level: 2, window: 32}",
            "{input: features, wavelet: haar, window: 16, threshold: universal, mode: hard}",
            "{input: prices, wavelet: sym4, window: 32, output: bands, columns: close}",
        ],
    ),
];
