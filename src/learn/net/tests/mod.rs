//! What the tests share. `tests/reference/networks.py` builds the same cases in PyTorch.

mod gradients;
mod learning;

use ndarray::Array2;

use crate::learn::Samples;

fn reference(group: &str, case: &str) -> Vec<f64> {
    let text = include_str!("../../../../tests/reference/networks.json");
    let all: serde_json::Value = serde_json::from_str(text).unwrap();
    serde_json::from_value(all[group][case].clone()).unwrap()
}

/// Even between -1.75 and 1.75.
fn noise(count: usize, mut state: u64) -> Vec<f64> {
    let draw = |_| {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        ((state >> 11) as f64 / (1_u64 << 53) as f64 - 0.5) * 3.5
    };
    (0..count).map(draw).collect()
}

fn samples(count: usize, window: usize, features: usize, seed: u64) -> Samples {
    let rows = count + window - 1;
    let x = Array2::from_shape_vec((rows, features), noise(rows * features, seed)).unwrap();
    Samples {
        source: None,
        x,
        ends: Some((window - 1..rows).collect()),
    }
}
