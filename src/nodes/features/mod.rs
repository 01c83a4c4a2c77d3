//! Nodes that derive and prepare features.

mod columns;
mod detrend;
mod dwt;
mod impute;
mod indicators;
mod outliers;
mod scale;
mod select;
mod sets;
pub(super) mod streaming;

use super::Kind;

pub const KINDS: &[Kind] = &[
    Kind::of::<indicators::Indicators>(
        "indicators",
        &[
            "{input: prices, set: classic31}",
            "{input: prices, set: ratio14}",
            "{input: prices, set: alpha158}",
            "{input: prices, columns: {fast: 'sma(close, 9)', gap: 'close / fast - 1'}}",
            "{input: prices, columns: {flow: '-corr(cs_rank(open), cs_rank(volume), 10)', day: weekday}}",
            "{input: prices, set: ratio14, each: 'cs_zscore(cs_winsorize(x, 0.1))'}",
            "{input: features, columns: {own: 'cs_residual(move, range)', size: 'cs_scale(cs_demean(move))', \
             gap: 'cs_mean(move, rsi > 0.5) - cs_median(move)'}}",
            "{input: prices, columns: {event: 'cusum(pct_change(close), 0.03)', age: bars_since(event), \
             price: 'value_when(event, close)', memory: 'fracdiff(log(close), 0.4, 20)', \
             growth: 'product(close / lag(close), 5)', season: 'month() + hour()'}}",
        ],
    ),
    Kind::of::<detrend::Detrend>(
        "detrend",
        &[
            "{input: prices}",
            "{input: features, method: difference}",
            "{input: prices, method: log, columns: [open, close]}",
        ],
    ),
    Kind::of::<impute::Impute>(
        "impute",
        &[
            "{input: features}",
            "{input: features, method: mean}",
            "{input: features, method: median}",
            "{input: prices, method: zero, columns: volume}",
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
    Kind::of::<outliers::Outliers>(
        "outliers",
        &[
            "{input: features}",
            "{input: features, method: distance_iqr}",
            "{input: features, method: distance_iqr, action: clip}",
            "{input: features, method: zscore, factor: 2, action: median}",
            "{input: features, action: sample}",
            "{input: prices, method: bounds, min: 1, action: mean, columns: volume}",
            "{input: features, method: bounds, min: -3, max: 3, action: clip}",
        ],
    ),
    Kind::of::<select::Select>(
        "select",
        &[
            "{input: prices, drop: volume}",
            "{input: features, min_variance: 0, max_correlation: 0.9, correlation: spearman}",
            "{input: features, labels: forward, min_correlation: 0.001}",
            "{input: features, labels: target, top: 2}",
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
