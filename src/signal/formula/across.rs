//! Functions that compare the symbols of one time.
//!
//! A statistic is taken over the universe's members that have a value. A symbol outside the universe
//! is measured against it and does not move it, so that its windows are full on the day it joins.

use super::builtin::{larger, smaller};
use super::functions::{Body, Function, Further};
use super::graph::Named;
use super::residual::residual;
use super::section::{Compare, Section};
use crate::numeric::simd::vectorized;
use crate::numeric::stats::{moments, quantile, sum_by};
use crate::signal::series::finite;

pub fn functions() -> Vec<Function> {
    let across = |name, further, about, compare: Compare| Function {
        further,
        ..Function::new(
            name,
            &["x"],
            about,
            Body::Across(Named(name, compare), further),
        )
    };
    let grouped = |name, about, compare: Compare| across(name, Further::Group, about, compare);
    vec![
        grouped(
            "cs_rank",
            "The rank of x among the symbols, divided by their count, so the highest is 1; ties \
             share their mean rank",
            rank,
        ),
        grouped(
            "cs_zscore",
            "x minus the symbols' mean, divided by their population standard deviation",
            |out, section, _| {
                let (mean, deviation) = centre_and_spread(section.members(2));
                let deviation = if deviation > 0.0 { deviation } else { f64::NAN };
                map(out, section, |x| (x - mean) / deviation);
            },
        ),
        grouped(
            "cs_demean",
            "x minus the symbols' mean",
            |out, section, _| {
                let (mean, _) = moments(section.members(2));
                map(out, section, |x| x - mean);
            },
        ),
        grouped("cs_mean", "The symbols' mean of x", |out, section, _| {
            out.fill(centre_and_spread(section.members(1)).0);
        }),
        grouped(
            "cs_median",
            "The symbols' median of x",
            |out, section, _| {
                out.fill(finite(quantile(section.members(1), 0.5)));
            },
        ),
        grouped(
            "cs_scale",
            "x divided by the sum of the symbols' absolute values, which gives weights with a \
             gross exposure of 1",
            |out, section, _| {
                let gross = finite(sum_by(section.members(1), f64::abs));
                map(out, section, |x| x / gross);
            },
        ),
        grouped(
            "cs_winsorize",
            "x, clipped to the symbols' quantiles at share and at 1 - share",
            winsorize,
        )
        .with_number("share", 0.0..=0.5),
        across(
            "cs_residual",
            Further::Regressors,
            "The residual of x in a least-squares regression across the symbols, with an \
             intercept, on the further arguments; each of those is a number or a category",
            residual,
        ),
    ]
}

/// The mean and the population deviation. One that is only rounding beside the other is made 0, or a
/// later comparison would blow it up.
fn centre_and_spread(values: &[f64]) -> (f64, f64) {
    const ROUNDING: f64 = 1e-13;
    let (mean, variance) = moments(values);
    let (mean, deviation) = (finite(mean), finite(variance.sqrt()));
    let unless_rounding = |value: f64, beside: f64| {
        if value.abs() < ROUNDING * beside.abs() {
            0.0
        } else {
            value
        }
    };
    (
        unless_rounding(mean, deviation),
        unless_rounding(deviation, mean),
    )
}

#[inline(always)]
fn map(out: &mut [f64], section: &Section, value: impl Fn(f64) -> f64) {
    vectorized(
        #[inline(always)]
        || {
            for (out, &x) in out.iter_mut().zip(section.inputs[0]) {
                *out = finite(value(x));
            }
        },
    );
}

/// An outsider gets the rank that it would have if it alone joined.
fn rank(out: &mut [f64], section: &mut Section, _: &[f64]) {
    let (x, is_member) = (section.inputs[0], section.is_member);
    let counts = |(x, &is_member): (&f64, &bool)| u32::from(is_member & !x.is_nan());
    let count: u32 = x.iter().zip(is_member).map(counts).sum();
    out.fill(f64::NAN);
    if count < 2 {
        return;
    }
    let mut below = 0;
    section.order().ties(
        x,
        #[inline(always)]
        |tied| {
            let member = |&cell: &u64| u32::from(is_member[cell as usize]);
            let members: u32 = tied.iter().map(member).sum();
            for cell in tied {
                let joins = 1 - member(cell);
                let halves = 2 * below + members + joins + 1;
                out[*cell as usize] = f64::from(halves) / f64::from(2 * (count + joins));
            }
            below += members;
        },
    );
}

fn winsorize(out: &mut [f64], section: &mut Section, share: &[f64]) {
    let members = section.members(1);
    let [low, high] = [share[0], 1.0 - share[0]].map(|share| quantile(members, share));
    match finite(high - low).is_nan() {
        true => out.fill(f64::NAN),
        false => map(out, section, |x| smaller(larger(x, low), high)),
    }
}
