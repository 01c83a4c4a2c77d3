//! How numbers, parameters and names are written for people.

use serde_json::Value;

use crate::table::{Harshness, LeftOut, Omission, split_horizon};

/// Stands for a value that is undefined or does not apply.
pub const ABSENT: &str = "–";

/// The metrics that are shown as percentages.
pub const SHARES: &[&str] = &[
    "accuracy",
    "baseline_accuracy",
    "accuracy_lead",
    "balanced_accuracy",
    "precision",
    "recall",
    "total_return",
    "benchmark_return",
    "excess_return",
    "cagr",
    "volatility",
    "max_drawdown",
    "win_rate",
    "exposure",
    "costs",
    "contribution",
    "factor_alpha",
    "yearly_return",
];

/// What follows a metric's name in the names of its interval's ends.
pub const BOUNDS: [&str; 2] = ["_low", "_high"];

pub fn is_share(metric: &str) -> bool {
    SHARES.contains(&metric)
}

pub fn metric(name: &str, value: f64) -> String {
    let (name, _) = split_horizon(name);
    match decimals(name) {
        _ if is_share(name) => percent(value),
        Some(decimals) => fixed(value, decimals),
        None => number(value),
    }
}

/// Of the metrics that always have the same number of them.
pub fn decimals(metric: &str) -> Option<usize> {
    match metric {
        "sharpe" | "benchmark_sharpe" | "sortino" | "calmar" => Some(2),
        "auc" | "f1" | "log_loss" | "ic" | "rank_ic" | "tradable_ic" | "icir" | "r2" => Some(3),
        _ => None,
    }
}

pub fn percent(share: f64) -> String {
    match share.abs() {
        _ if !share.is_finite() => number(share),
        10_000.0.. => format!("{:.1e}%", share * 100.0),
        10.0.. => format!("{:.0}%", share * 100.0),
        _ => fixed(share * 100.0, 1) + "%",
    }
}

/// A chance, which is never shown as a certainty.
pub fn chance(share: f64) -> String {
    match share {
        0.9995.. => ">99.9%".to_owned(),
        ..0.0005 => "<0.1%".to_owned(),
        _ => percent(share),
    }
}

/// Without the sign of a negative number that rounds to zero.
pub fn fixed(value: f64, decimals: usize) -> String {
    if !value.is_finite() || value.abs() >= 1e9 {
        return number(value);
    }
    let text = format!("{value:.decimals$}");
    match text.strip_prefix('-') {
        Some(zero) if zero.bytes().all(|byte| matches!(byte, b'0' | b'.')) => zero.to_owned(),
        _ => text,
    }
}

/// A whole number in full, any other to three significant digits or more.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => ABSENT.to_owned(),
        f64::INFINITY => if value > 0.0 { "∞" } else { "-∞" }.to_owned(),
        1e9.. => format!("{value:.2e}"),
        size if size >= 100.0 || size.fract() == 0.0 => fixed(value, 0),
        size @ 1e-4.. => fixed(value, (2.0 - size.log10().floor()) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// A parameter's value, much as it is typed in a pipeline.
pub fn parameter(value: &Value) -> String {
    match value {
        Value::Null => ABSENT.to_owned(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Array(items) => format!("[{}]", join(items.iter().map(parameter))),
        Value::Object(map) => {
            let pair = |(key, value)| format!("{key}: {}", parameter(value));
            format!("{{{}}}", join(map.iter().map(pair)))
        }
        other => other.to_string(),
    }
}

/// What JSON calls a variant, such as `no_skill`.
pub fn name(variant: &impl serde::Serialize) -> String {
    parameter(&serde_json::json!(variant))
}

pub fn join(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

/// The first few names, and how many more there are.
pub fn some_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let first = join(names.by_ref().take(5).map(|name| name.as_ref().to_owned()));
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// `1 symbol`, `20 symbols`.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// At most `most` characters, with an ellipsis for the rest.
pub fn shortened(text: &str, most: usize) -> String {
    match text.chars().count() > most {
        true => text.chars().take(most - 1).chain(['…']).collect(),
        false => text.to_owned(),
    }
}

/// Of a Sharpe ratio.
pub fn interval(bounds: [f64; 2]) -> String {
    metric_interval("sharpe", bounds)
}

pub fn metric_interval(name: &str, [low, high]: [f64; 2]) -> String {
    match low.is_nan() || high.is_nan() {
        true => ABSENT.to_owned(),
        false => format!("{} to {}", metric(name, low), metric(name, high)),
    }
}

/// A term of the harsher replay, to follow "with".
pub fn harshness(term: Harshness) -> &'static str {
    match term {
        Harshness::NextBar => "fills on the next bar",
        Harshness::Spread => "the measured spread paid",
        Harshness::StopsAtClose => "stops filled at their bar's close",
        Harshness::SuspectBars => "nothing gained on bad ticks or likely splits",
        Harshness::Financing => "net exposure financed",
    }
}

/// What is left out of the results, and why.
pub fn left_out(left_out: &LeftOut) -> String {
    let reason = match &left_out.reason {
        Omission::Unreadable(cause) => format!("it cannot be read: {cause}"),
        Omission::NoRows => "it has no rows".to_owned(),
        Omission::TooShort(bars) => format!("too short for one fold, with {}", count(*bars, "bar")),
        Omission::Fold(number) => format!("fold {number} had nothing to learn from"),
    };
    let name = left_out.name.as_deref().unwrap_or("all symbols");
    format!("{name} (`{}`): {reason}", left_out.node)
}

/// Without the control characters that would break a line or steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_keep_their_meaning() {
        assert_eq!(metric("accuracy", 0.5123), "51.2%");
        assert_eq!(metric("total_return", 23.456), "2346%");
        assert_eq!(metric("sharpe", -0.001), "0.00");
        assert_eq!(metric("sharpe", f64::NAN), ABSENT);
        assert_eq!(metric("profit_factor", f64::INFINITY), "∞");
        assert_eq!(metric("trades", 41.0), "41");
        assert_eq!(metric("rmse", 0.012345), "0.0123");
        assert_eq!(number(1.5e-7), "1.50e-7");
    }

    #[test]
    fn parameters_read_as_typed() {
        let value = json!({"layers": [8, 4], "c": 5.0, "rate": 0.001, "on": "x"});
        assert_eq!(
            parameter(&value),
            "{layers: [8, 4], c: 5, rate: 0.001, on: x}"
        );
    }
}
