//! The element-wise part of one LSTM step, in both directions of training.
//!
//! The gates are `[row][i, f, g, o][unit]`, and all else is `[row][unit]`. `σ(x) = ½ + ½·tanh(x / 2)`.

use crate::learn::net::adam::flush;
use crate::numeric::simd::{tanh, vectorized};

/// One step forward: squashes the gates in place, and fills the last three.
pub fn advance(
    units: usize,
    gates: &mut [f32],
    before: &[f32],
    cells: &mut [f32],
    squashed: &mut [f32],
    hidden: &mut [f32],
) {
    vectorized(
        #[inline(always)]
        move || {
            // Short loops, since each tanh is a long chain and only a short loop overlaps several.
            for gates in gates.chunks_exact_mut(4 * units) {
                let (input_and_forget, rest) = gates.split_at_mut(2 * units);
                let (update, output) = rest.split_at_mut(units);
                for gate in [input_and_forget, output] {
                    for value in gate {
                        *value = tanh(0.5 * *value).mul_add(0.5, 0.5);
                    }
                }
                for value in update {
                    *value = tanh(*value);
                }
            }
            for (row, gates) in gates.chunks_exact_mut(4 * units).enumerate() {
                let [i, f, g, o] = quarters(gates, units);
                let before = &before[row * units..][..units];
                let cells = &mut cells[row * units..][..units];
                let squashed = &mut squashed[row * units..][..units];
                let hidden = &mut hidden[row * units..][..units];
                for u in 0..units {
                    let cell = f[u].mul_add(before[u], i[u] * g[u]);
                    let s = tanh(cell);
                    (cells[u], squashed[u], hidden[u]) = (cell, s, o[u] * s);
                }
            }
        },
    );
}

/// One step back: turns the gates into their gradients, and `d_cells` into the step before's.
pub fn retrace(
    units: usize,
    gates: &mut [f32],
    before: &[f32],
    squashed: &[f32],
    d_hidden: &[f32],
    d_cells: &mut [f32],
) {
    vectorized(
        #[inline(always)]
        move || {
            for (row, gates) in gates.chunks_exact_mut(4 * units).enumerate() {
                let [input, forget, update, output] = quarters(gates, units);
                let before = &before[row * units..][..units];
                let squashed = &squashed[row * units..][..units];
                let d_hidden = &d_hidden[row * units..][..units];
                let d_cells = &mut d_cells[row * units..][..units];
                for u in 0..units {
                    let (i, f, g, o, s) = (input[u], forget[u], update[u], output[u], squashed[u]);
                    let (d_hidden, before) = (d_hidden[u], before[u]);
                    let d_cell = d_cells[u] + d_hidden * o * (1.0 - s * s);
                    input[u] = flush(d_cell * g * i * (1.0 - i));
                    forget[u] = flush(d_cell * before * f * (1.0 - f));
                    update[u] = flush(d_cell * i * (1.0 - g * g));
                    output[u] = flush(d_hidden * s * o * (1.0 - o));
                    d_cells[u] = flush(d_cell * f);
                }
            }
        },
    );
}

#[inline(always)]
fn quarters(gates: &mut [f32], units: usize) -> [&mut [f32]; 4] {
    let (i, rest) = gates.split_at_mut(units);
    let (f, rest) = rest.split_at_mut(units);
    let (g, rest) = rest.split_at_mut(units);
    [i, f, g, &mut rest[..units]]
}
