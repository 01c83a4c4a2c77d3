//! TA-Lib's functions, described and called through its abstract interface.
//!
//! All of them are causal as TA-Lib computes them: those that charts draw shifted (`dpo`,
//! `fractal`, `ichimoku`, `zigzag`) give their value on the row where it becomes known.

use ta_lib::abstract_api::{
    FUNCS, FuncId, FuncInfo, InputInfo, InputType, OptInputInfo, OptInputType, OutputInfo,
    OutputType, ParamHolder,
};
use ta_lib::{Core, RetCode};

use super::constant;
use super::functions::{Body, Function, Further, Parameter};
use super::graph::Window;

/// In the order of TA-Lib's flags, which is that of its arguments.
const PRICES: [&str; 5] = ["open", "high", "low", "close", "volume"];

pub fn functions() -> impl Iterator<Item = Function> {
    FUNCS.iter().flat_map(|info| {
        let function = move |(slot, output)| Function {
            name: output_name(info, output),
            about: info.hint,
            inputs: match info.id {
                // The order is easy to get wrong, and TA-Lib's own names do not tell it.
                FuncId::BETA => vec!["market", "x"],
                _ => info.inputs.iter().flat_map(input_names).collect(),
            },
            parameters: info.opt_inputs.iter().map(parameter).collect(),
            further: Further::None,
            body: Body::Window(Window::TaLib(info.id, slot)),
        };
        info.outputs.iter().enumerate().map(function)
    })
}

/// `sma`; `macd`, `macd_signal`; `bbands_upper`; `stoch_k`.
fn output_name(info: &FuncInfo, output: &OutputInfo) -> String {
    let name = info.name.to_lowercase();
    if info.outputs.len() == 1 {
        return name;
    }
    let label = output.param_name["out".len()..].to_lowercase();
    let last_word = name.rsplit('_').next().unwrap_or_default();
    let repeated = [last_word, "macd", "kst", "real", "slow", "fast"];
    let label = repeated
        .iter()
        .find_map(|word| label.strip_prefix(word))
        .unwrap_or(&label);
    match label.trim_end_matches("band") {
        "" => name,
        label => format!("{name}_{label}"),
    }
}

/// The positions in [`PRICES`] of those that an input reads.
fn prices(input: &InputInfo) -> impl Iterator<Item = usize> {
    (0..PRICES.len()).filter(|price| input.flags.bits() & (1 << price) != 0)
}

pub fn input_names(input: &InputInfo) -> Vec<&'static str> {
    match (input.kind, input.param_name) {
        (InputType::Price, _) => prices(input).map(|price| PRICES[price]).collect(),
        (_, "inReal1") => vec!["y"],
        (_, "inPeriods") => vec!["periods"],
        _ => vec!["x"],
    }
}

fn parameter(info: &OptInputInfo) -> Parameter {
    let (least, most, default) = match info.kind {
        OptInputType::RealRange {
            min, max, default, ..
        } => (min, max, default),
        OptInputType::IntegerRange {
            min, max, default, ..
        } => (min.into(), max.into(), default.into()),
        OptInputType::RealList { default, .. } => (f64::MIN, f64::MAX, default),
        OptInputType::IntegerList { values, default } => {
            (0.0, (values.len() - 1) as f64, default as f64)
        }
    };
    Parameter {
        name: info.param_name["optIn".len()..].to_lowercase(),
        default: Some(default),
        least,
        most,
        whole: is_whole(info),
    }
}

fn is_whole(info: &OptInputInfo) -> bool {
    matches!(
        info.kind,
        OptInputType::IntegerRange { .. } | OptInputType::IntegerList { .. }
    )
}

/// Whether an output's values are positions in the input.
pub fn gives_rows(id: FuncId, output: usize) -> bool {
    id.info().name.ends_with("INDEX") || id.info().outputs[output].param_name.ends_with("Idx")
}

fn prepare<'a>(id: FuncId, core: &'a Core, parameters: &[f64]) -> Result<ParamHolder<'a>, RetCode> {
    let mut call = id.new_call(core);
    for (slot, (info, &value)) in id.info().opt_inputs.iter().zip(parameters).enumerate() {
        if is_whole(info) {
            call.set_opt_input(slot, value as i32)?;
        } else {
            call.set_opt_input(slot, value)?;
        }
    }
    Ok(call)
}

pub fn accepts(id: FuncId, parameters: &[f64]) -> bool {
    prepare(id, &Core::new(), parameters).is_ok_and(|call| call.lookback().is_ok())
}

/// Writes every output but for its warm-up. They are as long as the inputs, which have no gaps.
pub fn run(
    id: FuncId,
    outputs: &mut [&mut [f64]],
    inputs: &[&[f64]],
    parameters: &[f64],
) -> Result<(), RetCode> {
    let (core, info, rows) = (Core::new(), id.info(), inputs[0].len());
    let mut call = prepare(id, &core, parameters)?;
    let warmup = call.lookback()?;
    if rows <= warmup {
        return Ok(());
    }

    let mut series = inputs.iter().copied();
    for (slot, input) in info.inputs.iter().enumerate() {
        if input.kind == InputType::Price {
            let mut given = [None; PRICES.len()];
            prices(input).for_each(|price| given[price] = series.next());
            let [open, high, low, close, volume] = given;
            call.set_price_input(slot, open, high, low, close, volume, None)?;
        } else {
            call.set_input(slot, series.next().unwrap_or_default())?;
        }
    }
    let integer_buffer = |output: &OutputInfo| match output.kind {
        OutputType::Integer => vec![0; rows - warmup],
        OutputType::Real => Vec::new(),
    };
    let mut integers: Vec<Vec<i32>> = info.outputs.iter().map(integer_buffer).collect();
    for (slot, (reals, integers)) in outputs.iter_mut().zip(&mut integers).enumerate() {
        if integers.is_empty() {
            call.set_output(slot, &mut reals[warmup..])?;
        } else {
            call.set_int_output(slot, integers)?;
        }
    }
    call.call(0, rows - 1)?;
    for (reals, integers) in outputs.iter_mut().zip(integers) {
        for (real, integer) in reals[warmup..].iter_mut().zip(integers) {
            *real = integer.into();
        }
    }
    constant::settle(id.info(), inputs, parameters, warmup + 1, outputs);
    Ok(())
}
