//! Functions of the calendar, and of events in a series.

use super::builtin::each;
use super::functions::{Body, Function};
use super::graph::{Compute, Expand, Fact, Graph, Kind, Named, Operand, Window};
use crate::table::Time;
use crate::table::time::{DAY, HOUR, to_civil};

/// 1970-01-01 was a Thursday.
const FIRST_WEEKDAY: Time = 3;

pub fn functions() -> Vec<Function> {
    let calendar =
        |name, about, expand: Expand| Function::new(name, &[], about, Body::Expanded(expand));
    let scan = |name, inputs: &[&'static str], about, compute: Compute| {
        Function::new(
            name,
            inputs,
            about,
            Body::Window(Window::Scan(Named(name, compute))),
        )
    };
    vec![
        calendar(
            "hour",
            "The hour of the row's timestamp, from 0 to 23",
            |graph, _, _| {
                of_stamp(graph, "hour", |out, x, _| {
                    each(out, x, |[time]| {
                        ((time as Time).rem_euclid(DAY) / HOUR) as f64
                    });
                })
            },
        ),
        calendar(
            "weekday",
            "The day of the row's timestamp, from 0 for Monday to 6 for Sunday",
            |graph, _, _| {
                of_stamp(graph, "weekday", |out, x, _| {
                    let days = |time: f64| (time as Time).div_euclid(DAY) + FIRST_WEEKDAY;
                    each(out, x, |[time]| days(time).rem_euclid(7) as f64);
                })
            },
        ),
        calendar(
            "month",
            "The month of the row's timestamp, from 1 to 12",
            |graph, _, _| {
                of_stamp(graph, "month", |out, x, _| {
                    each(out, x, |[time]| to_civil(time as Time).month().into());
                })
            },
        ),
        scan(
            "bars_since",
            &["condition"],
            "The number of rows since the condition was last true: 0 on such a row, and missing \
             before the first",
            |out, x, _| at_last_event(out, x[0], |event, row| (row - event) as f64),
        ),
        scan(
            "value_when",
            &["condition", "x"],
            "x on the last row where the condition was true, which may be the current one",
            |out, x, _| at_last_event(out, x[0], |event, _| x[1][event]),
        ),
        Function::new(
            "cusum",
            &["change", "threshold"],
            "The CUSUM filter: 1 where the cumulative change has risen above threshold, -1 where \
             it has fallen below -threshold, else 0. Give it changes or returns, not prices.",
            Body::Window(Window::Alone(Named("cusum", cusum))),
        ),
    ]
}

fn of_stamp(graph: &mut Graph, name: &'static str, compute: Compute) -> Operand {
    let time = graph.add(Kind::Fact(Fact::LocalTime), &[], &[]);
    graph.add(Kind::Row(Named(name, compute)), &[time], &[])
}

/// Leaves alone the rows before the first event, and those whose condition is missing.
fn at_last_event(out: &mut [f64], condition: &[f64], value: impl Fn(usize, usize) -> f64) {
    let mut last = None;
    for (row, &holds) in condition.iter().enumerate().filter(|(_, c)| !c.is_nan()) {
        last = if holds != 0.0 { Some(row) } else { last };
        out[row] = last.map_or(f64::NAN, |event| value(event, row));
    }
}

/// The symmetric filter: one sum never falls below 0 and the other never rises above it. Each starts
/// again once it has passed the threshold.
fn cusum(out: &mut [f64], x: &[&[f64]], _: &[f64]) {
    let (mut rise, mut fall) = (0.0_f64, 0.0_f64);
    for (out, (change, &threshold)) in out.iter_mut().zip(x[0].iter().zip(x[1])) {
        (rise, fall) = ((rise + change).max(0.0), (fall + change).min(0.0));
        if threshold < 0.0 {
            *out = f64::NAN;
        } else if fall < -threshold {
            (*out, fall) = (-1.0, 0.0);
        } else if rise > threshold {
            (*out, rise) = (1.0, 0.0);
        } else {
            *out = 0.0;
        }
    }
}
