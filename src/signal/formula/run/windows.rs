//! Runs a group of windows on complete rows.

use anyhow::{Result, anyhow};
use ta_lib::abstract_api::FuncId;

use super::gaps::CompleteRows;
use super::kernel::{Kernel, Output, Scratch};
use crate::numeric::simd::vectorized;
use crate::signal::formula::graph::Compute;
use crate::signal::formula::{averages, order, talib};
use crate::signal::series::finite;

pub enum Call {
    /// The kernel's columns are the inputs at these positions.
    Merged(Vec<usize>, Kernel),
    Alone(Compute, Vec<f64>),
    Quantiles {
        rows: usize,
        shares: Vec<f64>,
    },
    /// The length of each.
    Averages(FuncId, Vec<usize>),
    /// Its parameters, and which of its outputs are wanted.
    TaLib(FuncId, Vec<f64>, Vec<usize>),
}

impl Call {
    /// A result for each complete row, after the leading missing ones.
    pub(super) fn run(
        &self,
        complete: &CompleteRows,
        scratch: &mut Scratch,
    ) -> Result<Vec<Vec<f64>>> {
        let (inputs, leading) = (complete.inputs(), complete.leading);
        let rows = inputs[0].len();
        match self {
            Call::Merged(positions, kernel) => {
                let columns: Vec<&[f64]> = positions.iter().map(|&input| inputs[input]).collect();
                let outputs = kernel.run(&columns, rows, leading, scratch).into_iter();
                Ok(outputs.filter_map(Output::double).collect())
            }
            Call::Alone(compute, parameters) => written(1, leading, rows, |outputs| {
                compute(outputs[0], &inputs, parameters);
                Ok(())
            }),
            Call::Quantiles { rows: n, shares } => {
                written(shares.len(), leading, rows, |outputs| {
                    order::quantiles(outputs, inputs[0], *n, shares);
                    Ok(())
                })
            }
            Call::Averages(id, windows) => written(windows.len(), leading, rows, |outputs| {
                averages::run(*id, outputs, inputs[0], windows);
                Ok(())
            }),
            Call::TaLib(id, parameters, wanted) => {
                let mut outputs = written(id.info().outputs.len(), leading, rows, |outputs| {
                    talib::run(*id, outputs, &inputs, parameters)
                        .map_err(|code| anyhow!("TA-Lib's {} failed: {code}", id.info().name))
                })?;
                let take = |&output: &usize| {
                    let mut values = std::mem::take(&mut outputs[output]);
                    if talib::gives_rows(*id, output) {
                        for value in values.iter_mut().filter(|value| **value >= 0.0) {
                            *value = complete.row(*value as usize) as f64;
                        }
                    }
                    values
                };
                Ok(wanted.iter().map(take).collect())
            }
        }
    }
}

/// Columns that are missing wherever `write` leaves them alone or puts an infinity.
fn written(
    count: usize,
    leading: usize,
    rows: usize,
    write: impl FnOnce(&mut [&mut [f64]]) -> Result<()>,
) -> Result<Vec<Vec<f64>>> {
    let missing = |_| {
        let mut column = Vec::with_capacity(leading + rows);
        vectorized(
            #[inline(always)]
            || column.extend(std::iter::repeat_n(f64::NAN, leading + rows)),
        );
        column
    };
    let mut columns: Vec<_> = (0..count).map(missing).collect();
    let mut outputs: Vec<_> = columns.iter_mut().map(|c| &mut c[leading..]).collect();
    write(&mut outputs)?;
    for output in outputs {
        vectorized(
            #[inline(always)]
            || output.iter_mut().for_each(|value| *value = finite(*value)),
        );
    }
    Ok(columns)
}
