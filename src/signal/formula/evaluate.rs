//! Runs formulas over named columns.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow};
use ta_lib::abstract_api::FuncId;

use super::functions::{Body, Function};
use super::{Formula, Step, talib};
use crate::signal::series::{all_finite, finite};
use crate::table::Buffer;

type Series = Buffer<f64>;

/// Columns of one length, by name.
pub struct Evaluator {
    rows: usize,
    columns: HashMap<String, Series>,
    /// Kept so that the outputs of one call, such as three bands, are computed once.
    last_call: Option<(Call, Vec<Series>)>,
}

type Call = (FuncId, Vec<f64>, Vec<Series>);

impl Evaluator {
    pub fn new(rows: usize) -> Self {
        Self {
            rows,
            columns: HashMap::new(),
            last_call: None,
        }
    }

    /// Gives a name to values, in place of what it stood for. They hold no infinity.
    pub fn define(&mut self, name: &str, values: Series) {
        self.columns.insert(name.to_owned(), values);
    }

    pub fn evaluate(&mut self, formula: &Formula) -> Result<Series> {
        let mut stack: Vec<Series> = Vec::new();
        for step in &formula.steps {
            let result = match step {
                Step::Number(number) => vec![*number; self.rows].into(),
                Step::Column(name) => {
                    let column = self.columns.get(name).cloned();
                    column.with_context(|| format!("there is no column `{name}`"))?
                }
                Step::Call(function, parameters) => {
                    let inputs = stack.split_off(stack.len() - function.inputs.len());
                    self.call(function, inputs, parameters)?
                }
            };
            stack.push(result);
        }
        Ok(stack.remove(0))
    }

    fn call(
        &mut self,
        function: &Function,
        inputs: Vec<Series>,
        parameters: &[f64],
    ) -> Result<Series> {
        match function.body {
            Body::Rows(compute) => Ok(compute(&slices(&inputs), parameters).into()),
            Body::Window(compute) => {
                let complete = CompleteRows::of(&inputs);
                Ok(complete.spread(compute(&slices(&complete.inputs), parameters)))
            }
            Body::TaLib(id, output) => {
                let call = (id, parameters.to_vec(), inputs);
                let outputs = match self.last_call.take().filter(|last| last.0 == call) {
                    Some((_, outputs)) => outputs,
                    None => talib_outputs(&call)?,
                };
                let result = outputs[output].clone();
                self.last_call = Some((call, outputs));
                Ok(result)
            }
        }
    }
}

fn slices(inputs: &[Series]) -> Vec<&[f64]> {
    inputs.iter().map(|input| &input[..]).collect()
}

fn talib_outputs((id, parameters, inputs): &Call) -> Result<Vec<Series>> {
    let complete = CompleteRows::of(inputs);
    let outputs = talib::run(*id, &slices(&complete.inputs), parameters)
        .map_err(|code| anyhow!("TA-Lib's {} failed: {code}", id.info().name))?;
    let finish = |(output, mut values): (usize, Vec<f64>)| {
        if let Some(rows) = complete
            .rows
            .as_ref()
            .filter(|_| talib::gives_rows(*id, output))
        {
            for value in values.iter_mut().filter(|value| **value >= 0.0) {
                *value = rows[*value as usize] as f64;
            }
        }
        complete.spread(values)
    };
    Ok(outputs.into_iter().enumerate().map(finish).collect())
}

/// The inputs without the rows on which any is missing. A window steps over those rows, because
/// one NaN in a running sum would spoil every later value.
struct CompleteRows {
    inputs: Vec<Series>,
    /// Absent if no row is left out.
    rows: Option<Vec<usize>>,
    length: usize,
}

impl CompleteRows {
    fn of(inputs: &[Series]) -> Self {
        let (length, columns) = (inputs[0].len(), slices(inputs));
        let complete = |&row: &usize| columns.iter().all(|column| column[row].is_finite());
        let gaps = !columns.iter().all(|column| all_finite(column));
        let rows: Option<Vec<usize>> = gaps.then(|| (0..length).filter(complete).collect());
        let inputs = match &rows {
            Some(rows) => inputs.iter().map(|input| input.take(rows)).collect(),
            None => inputs.to_vec(),
        };
        Self {
            inputs,
            rows,
            length,
        }
    }

    /// Puts each result back on its row.
    fn spread(&self, mut results: Vec<f64>) -> Series {
        results.iter_mut().for_each(|value| *value = finite(*value));
        let Some(rows) = &self.rows else {
            return results.into();
        };
        let mut values = vec![f64::NAN; self.length];
        for (&row, result) in rows.iter().zip(results) {
            values[row] = result;
        }
        values.into()
    }
}
