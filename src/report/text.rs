//! How numbers, parameters and names are written for people.

use serde_json::Value;

/// Stands for a value that is undefined or does not apply.
pub const ABSENT: &str = "–";

/// The metrics that are shown as percentages.
pub const SHARES: &[&str] = &[
    "accuracy",
    "baseline_accuracy",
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
];

pub fn is_share(metric: &str) -> bool {
    SHARES.contains(&metric)
}

/// A metric's own name, and the suffix of its horizon if there are several: `accuracy` and `_5`.
pub fn split_horizon(metric: &str) -> (&str, &str) {
    let starts_suffix = |&at: &usize| metric[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    metric.split_at(
        metric
            .rfind('_')
            .filter(starts_suffix)
            .unwrap_or(metric.len()),
    )
}

pub fn metric(name: &str, value: f64) -> String {
    let (name, _) = split_horizon(name);
    match name {
        _ if !value.is_finite() => number(value),
        _ if is_share(name) => percent(value),
        "sharpe" | "benchmark_sharpe" | "sortino" | "calmar" => fixed(value, 2),
        "auc" | "f1" | "log_loss" | "ic" | "rank_ic" | "r2" => fixed(value, 3),
        _ => number(value),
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
            let entry = |(key, value)| format!("{key}: {}", parameter(value));
            format!("{{{}}}", join(map.iter().map(entry)))
        }
        other => other.to_string(),
    }
}

pub fn join(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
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

pub fn interval([low, high]: [f64; 2]) -> String {
    match low.is_nan() || high.is_nan() {
        true => ABSENT.to_owned(),
        false => format!("{} to {}", fixed(low, 2), fixed(high, 2)),
    }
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
