//! Runs fused row terms: every instruction on one tile of rows, then on the next.
//!
//! A register holds one term for the rows of a tile, and for the `reach` rows before it that lagged
//! readers need. Those are computed again, so nothing passes between tiles. Registers are few and
//! reused, and stay in the processor's nearest caches.

use std::ops::Range;

use crate::numeric::simd::vectorized;
use crate::signal::formula::Precision;
use crate::signal::formula::graph::Compute;
use crate::signal::series::finite;
use crate::table::Values;

/// The values in the widest vector, and in a cache line. Tiles and reaches are multiples of it.
pub const VECTOR: usize = 8;
const TILE: usize = 512;
const MOST_OPERANDS: usize = 6;

#[derive(Default)]
pub struct Kernel {
    pub instructions: Vec<Instruction>,
    pub registers: usize,
    /// The longest of any instruction.
    pub reach: usize,
    pub outputs: Vec<Precision>,
}

pub struct Instruction {
    pub action: Action,
    /// Each with its lag.
    pub operands: Vec<(Source, usize)>,
    /// The rows before the tile that it computes too.
    pub reach: usize,
}

pub enum Action {
    /// With these parameters, into this register.
    Compute(Compute, Vec<f64>, usize),
    /// Appends its operand to this output.
    Keep(usize),
}

#[derive(Clone, Copy)]
pub enum Source {
    Column(usize),
    Register(usize),
}

/// The memory of the registers, which one kernel leaves to the next.
#[derive(Default)]
pub struct Scratch(Vec<f64>);

impl Scratch {
    /// Each starts on a cache line.
    fn registers(&mut self, count: usize, rows: usize) -> Vec<&mut [f64]> {
        let size = rows.max(1).next_multiple_of(VECTOR);
        if self.0.len() < count * size + VECTOR {
            self.0 = vec![0.0; count * size + VECTOR];
        }
        let start = self.0.as_ptr().addr().wrapping_neg() / size_of::<f64>() % VECTOR;
        self.0[start..].chunks_exact_mut(size).take(count).collect()
    }
}

pub enum Output {
    Double(Vec<f64>),
    Single(Vec<f32>),
}

impl Output {
    fn append(&mut self, values: &[f64]) {
        #[inline(always)]
        fn append<T>(output: &mut Vec<T>, values: &[f64], convert: impl Fn(f64) -> T) {
            // `extend` is not always inlined, and would then miss the wide vectors.
            let spare = &mut output.spare_capacity_mut()[..values.len()];
            vectorized(
                #[inline(always)]
                || {
                    for (spare, &value) in spare.iter_mut().zip(values) {
                        spare.write(convert(value));
                    }
                },
            );
            // SAFETY: that many values after the last have just been written.
            unsafe { output.set_len(output.len() + values.len()) };
        }
        match self {
            Output::Double(output) => append(output, values, finite),
            Output::Single(output) => append(output, values, |value| {
                let value = value as f32;
                if value.is_finite() { value } else { f32::NAN }
            }),
        }
    }

    pub fn double(self) -> Option<Vec<f64>> {
        match self {
            Output::Double(values) => Some(values),
            Output::Single(_) => None,
        }
    }
}

impl From<Output> for Values {
    fn from(output: Output) -> Self {
        match output {
            Output::Double(values) => values.into(),
            Output::Single(values) => Values::single(values),
        }
    }
}

impl Kernel {
    /// Each output holds `leading` missing values, then one for each of the columns' `rows`.
    pub(super) fn run(
        &self,
        columns: &[&[f64]],
        rows: usize,
        leading: usize,
        scratch: &mut Scratch,
    ) -> Vec<Output> {
        let missing = vec![f64::NAN; leading];
        let start = |precision: &Precision| {
            let mut output = match precision {
                Precision::Double => Output::Double(Vec::with_capacity(leading + rows)),
                Precision::Single => Output::Single(Vec::with_capacity(leading + rows)),
            };
            output.append(&missing);
            output
        };
        let mut outputs: Vec<Output> = self.outputs.iter().map(start).collect();
        // Long enough that what is computed again stays a small share, however long the windows.
        let tile = TILE.max(4 * self.reach);
        let mut registers = scratch.registers(self.registers, rows.min(tile + self.reach));
        for start in (0..rows).step_by(tile) {
            let tile = start..rows.min(start + tile);
            self.tile(tile, columns, &mut registers, &mut outputs);
        }
        outputs
    }

    fn tile(
        &self,
        tile: Range<usize>,
        columns: &[&[f64]],
        registers: &mut [&mut [f64]],
        outputs: &mut [Output],
    ) {
        // The row that stands first in every register.
        let origin = tile.start.saturating_sub(self.reach);
        for Instruction {
            action,
            operands,
            reach,
        } in &self.instructions
        {
            let start = tile.start.saturating_sub(*reach);
            let (compute, parameters, register) = match action {
                Action::Compute(compute, parameters, register) => (compute, parameters, *register),
                Action::Keep(output) => {
                    let values = read(operands[0], tile.clone(), columns, registers, origin);
                    outputs[*output].append(values);
                    continue;
                }
            };
            let lag = operands.iter().map(|operand| operand.1).max().unwrap_or(0);
            let rows = lag.clamp(start, tile.end)..tile.end;
            let out = std::mem::take(&mut registers[register]);
            out[start - origin..rows.start - origin].fill(f64::NAN);
            if !rows.is_empty() {
                let mut inputs: [&[f64]; MOST_OPERANDS] = Default::default();
                for (input, &operand) in inputs.iter_mut().zip(operands) {
                    *input = read(operand, rows.clone(), columns, registers, origin);
                }
                let out = &mut out[rows.start - origin..rows.end - origin];
                compute(out, &inputs, parameters);
            }
            registers[register] = out;
        }
    }
}

#[inline]
fn read<'a>(
    (source, lag): (Source, usize),
    rows: Range<usize>,
    columns: &[&'a [f64]],
    registers: &'a [&mut [f64]],
    origin: usize,
) -> &'a [f64] {
    let values = match source {
        Source::Column(column) => &columns[column][rows.start - lag..],
        Source::Register(register) => &registers[register][rows.start - lag - origin..],
    };
    &values[..rows.len()]
}
