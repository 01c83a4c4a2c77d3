//! The LSTM layer, in one direction or both.
//!
//! ```text
//! i, f, g, o = σ, σ, tanh, σ of (x·W + h'·U + bias)     (' is the step before)
//! c = f·c' + i·g        h = o·tanh(c)
//! ```
//!
//! Each direction has the weights `W`, `U` and the bias, with the four gates side by side. It keeps
//! the gates of every step, and `h` and `c` with one more step for their zero start. The way back
//! overwrites the gates with their gradients.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::gates::{advance, retrace};
use super::{Backward, Layer, Pass, Shape, matrix, matrix_mut, sum_rows, uniform};
use crate::numeric::Rng;
use crate::numeric::simd::{Rounded, Start, has_wide_vectors, pack, product};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recurrent {
    pub input: Shape,
    pub units: usize,
    /// 1, or 2 to read the steps backwards as well. Their outputs stand side by side.
    pub directions: usize,
    /// Whether it puts out every step, or only each direction's last.
    pub sequence: bool,
}

/// One direction's memory.
struct Kept<'a> {
    gates: &'a mut [f32],
    hidden: &'a mut [f32],
    cells: &'a mut [f32],
    squashed: &'a mut [f32],
}

/// Where one step's values lie.
struct Step {
    gates: Range<usize>,
    squashed: Range<usize>,
    /// In `hidden` and `cells`.
    before: Range<usize>,
    after: Range<usize>,
    /// Where this direction's part of the first row begins in the output, if the step is put out.
    output: Option<usize>,
}

impl Recurrent {
    /// Where `W`, `U` and the bias lie.
    fn parts(&self, direction: usize) -> [Range<usize>; 3] {
        let (first, gates) = (direction * self.weights() / self.directions, 4 * self.units);
        let recurrent = first + self.input.width * gates;
        let bias = recurrent + self.units * gates;
        [first..recurrent, recurrent..bias, bias..bias + gates]
    }

    fn kept<'a>(&self, memory: &'a mut [f32], direction: usize, rows: usize) -> Kept<'a> {
        let (size, step) = (memory.len() / self.directions, rows * self.units);
        let memory = &mut memory[direction * size..][..size];
        let (gates, rest) = memory.split_at_mut(4 * self.input.steps * step);
        let (hidden, rest) = rest.split_at_mut((self.input.steps + 1) * step);
        let (cells, squashed) = rest.split_at_mut(hidden.len());
        Kept {
            gates,
            hidden,
            cells,
            squashed,
        }
    }

    /// The step that a direction takes after `taken` others.
    fn step(&self, direction: usize, taken: usize, rows: usize) -> Step {
        let last = self.input.steps - 1;
        let time = if direction == 0 { taken } else { last - taken };
        let size = rows * self.units;
        let slot = |slot: usize| slot * size..(slot + 1) * size;
        let output = if self.sequence {
            Some(time)
        } else {
            (taken == last).then_some(0)
        };
        Step {
            gates: 4 * time * size..4 * (time + 1) * size,
            squashed: slot(time),
            before: slot(time + direction),
            after: slot(time + 1 - direction),
            output: output.map(|time| time * size * self.directions + direction * self.units),
        }
    }
}

impl Layer for Recurrent {
    fn output(&self) -> Shape {
        let steps = if self.sequence { self.input.steps } else { 1 };
        Shape {
            steps,
            width: self.directions * self.units,
        }
    }

    fn weights(&self) -> usize {
        self.directions * (self.input.width + self.units + 1) * 4 * self.units
    }

    fn work(&self) -> usize {
        self.input.steps * self.weights()
    }

    fn memory(&self) -> usize {
        self.directions * (7 * self.input.steps + 2) * self.units
    }

    fn initialize(&self, weights: &mut [f32], rng: &mut Rng) {
        for direction in 0..self.directions {
            let [kernel, recurrent, _] = self.parts(direction);
            uniform(&mut weights[kernel.start..recurrent.end], self.units, rng);
        }
    }

    fn forward(&self, pass: &Pass, output: &mut [f32], memory: &mut [f32]) {
        let (units, width) = (self.units, 4 * self.units);
        for direction in 0..self.directions {
            let [kernel, recurrent, bias] = self.parts(direction).map(|part| &pass.weights[part]);
            let Kept {
                gates,
                hidden,
                cells,
                squashed,
            } = self.kept(memory, direction, pass.rows);
            let input = matrix(pass.input, self.input.width);
            product(
                matrix_mut(gates, width),
                Start::Row(bias),
                input,
                matrix(kernel, width),
            );
            for taken in 0..self.input.steps {
                let step = self.step(direction, taken, pass.rows);
                let gates = &mut gates[step.gates];
                let [cells_before, cells] = cells
                    .get_disjoint_mut([step.before.clone(), step.after.clone()])
                    .expect("apart");
                if taken == 0 {
                    hidden[step.before].fill(0.0);
                    cells_before.fill(0.0);
                } else {
                    let before = matrix(&hidden[step.before], units);
                    product(
                        matrix_mut(gates, width),
                        Start::Out,
                        before,
                        matrix(recurrent, width),
                    );
                }
                let hidden = &mut hidden[step.after];
                advance(
                    units,
                    gates,
                    cells_before,
                    cells,
                    &mut squashed[step.squashed],
                    hidden,
                );
                if let Some(first) = step.output {
                    pack(
                        matrix(hidden, units),
                        &mut output[first..],
                        self.directions * units,
                    );
                }
            }
        }
    }

    fn backward(&self, pass: &Pass, mut back: Backward) {
        let (units, width, size) = (self.units, 4 * self.units, pass.rows * self.units);
        let (mut d_hidden, mut d_cells) = (vec![0.0; size], vec![0.0; size]);
        let mut transposed = vec![0.0; width * units];
        // With fewer weights for each gate, rounding costs what it saves.
        let rounds = self.input.width + units >= 32 && has_wide_vectors();
        let rounded_input = rounds.then(|| Rounded::new(pass.input, self.input.width));
        for direction in 0..self.directions {
            let [kernel, recurrent, bias] = self.parts(direction);
            let Kept {
                gates,
                hidden,
                cells,
                squashed,
            } = self.kept(back.memory, direction, pass.rows);
            pack(
                matrix(&pass.weights[recurrent.clone()], width).t(),
                &mut transposed,
                units,
            );
            d_cells.fill(0.0);
            let mut next: Option<Range<usize>> = None;
            for taken in (0..self.input.steps).rev() {
                let step = self.step(direction, taken, pass.rows);
                if let Some(first) = step.output {
                    let d_output = back.d_output[first..].chunks(self.directions * units);
                    for (d_hidden, d_output) in d_hidden.chunks_exact_mut(units).zip(d_output) {
                        d_hidden.copy_from_slice(&d_output[..units]);
                    }
                }
                if let Some(next) = next.replace(step.gates.clone()) {
                    let start = step.output.map_or(Start::Zero, |_| Start::Out);
                    let (d_gates, weights) =
                        (matrix(&gates[next], width), matrix(&transposed, units));
                    product(matrix_mut(&mut d_hidden, units), start, d_gates, weights);
                }
                let (before, squashed) = (&cells[step.before], &squashed[step.squashed]);
                retrace(
                    units,
                    &mut gates[step.gates],
                    before,
                    squashed,
                    &d_hidden,
                    &mut d_cells,
                );
            }

            sum_rows(&mut back.d_weights[bias], back.start, gates);
            let d_gates = matrix(gates, width);
            let before = &hidden[direction * size..][..self.input.steps * size];
            let rounded = rounded_input
                .as_ref()
                .map(|input| (input, Rounded::new(gates, width)));
            if let Some((input, d_gates)) = rounded {
                input.transposed_times(&d_gates, back.start, &mut back.d_weights[kernel.clone()]);
                let d_recurrent = &mut back.d_weights[recurrent];
                Rounded::new(before, units).transposed_times(&d_gates, back.start, d_recurrent);
            } else {
                let (input, before) = (matrix(pass.input, self.input.width), matrix(before, units));
                for (part, source) in [(kernel.clone(), input), (recurrent, before)] {
                    let d_weights = matrix_mut(&mut back.d_weights[part], width);
                    product(d_weights, back.start, source.t(), d_gates);
                }
            }
            if let Some(d_input) = &mut back.d_input {
                let start = if direction == 0 {
                    Start::Zero
                } else {
                    Start::Out
                };
                let kernel = matrix(&pass.weights[kernel], width);
                product(
                    matrix_mut(d_input, self.input.width),
                    start,
                    d_gates,
                    kernel.t(),
                );
            }
        }
    }
}
