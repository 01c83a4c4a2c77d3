//! What the page calls each metric, in plain words with units, and how it writes its values.

use serde::Serialize;

use crate::report::scores::BASELINES;
use crate::report::text;
use crate::table::split_horizon;

/// Stands for what a backtest is compared with, such as `buy and hold`.
pub const BENCHMARK: &str = "the benchmark";

const LABELS: &[(&str, &str)] = &[
    ("total_return", "Total return"),
    ("cagr", "Return a year"),
    ("volatility", "Volatility a year"),
    ("sharpe", "Sharpe ratio"),
    ("sortino", "Sortino ratio"),
    ("calmar", "Calmar ratio"),
    ("max_drawdown", "Worst drawdown"),
    ("win_rate", "Winning trades"),
    ("turnover", "Turnover (× equity a year)"),
    ("exposure", "Time in the market"),
    ("costs", "Costs (of starting equity)"),
    ("contribution", "Profit (of starting equity)"),
    ("benchmark_return", "Total return of the benchmark"),
    ("benchmark_sharpe", "Sharpe ratio of the benchmark"),
    ("excess_return", "Total return above the benchmark"),
    ("beta", "Beta to the benchmark"),
    ("accuracy_lead", "Accuracy above the baseline"),
    ("f1", "F1 score"),
    ("auc", "ROC area (AUC)"),
    ("rmse", "Error (RMSE)"),
    ("baseline_rmse", "Baseline's error (RMSE)"),
    ("rmse_lead", "Error below the baseline's"),
    ("r2", "R²"),
    ("ic", "IC"),
    ("rank_ic", "Rank IC"),
    ("tradable_ic", "Tradable IC"),
    ("icir", "ICIR"),
    ("scored_rows", "Rows scored"),
    ("factor_alpha", "Alpha a year"),
    ("factor_alpha_t", "t-statistic of alpha"),
    ("factor_r2", "R² of the factors"),
    ("explained_variance", "Share of variance explained"),
    ("outlier_share", "Share of outliers"),
    ("columns", "Columns kept"),
];

pub fn label(metric: &str) -> String {
    if let Some(factor) = metric.strip_prefix("beta_") {
        return format!("Beta to {factor}");
    }
    let (name, horizon) = split_horizon(metric);
    let known = LABELS.iter().find(|(own, _)| *own == name);
    let label = match (known, name.strip_suffix("_spread")) {
        (Some((_, label)), _) => (*label).to_owned(),
        (_, Some(name)) => format!("{}, deviation over seeds", label(name)),
        _ => capitalised(&name.replace('_', " ")),
    };
    match horizon.strip_prefix('_') {
        Some(horizon) => format!("{label}, horizon {horizon}"),
        None => label,
    }
}

pub fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

/// A metric, for the scripts that draw it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measure {
    label: String,
    is_share: bool,
    decimals: Option<usize>,
    /// The metric that it has to beat.
    baseline: Option<String>,
}

impl Measure {
    pub fn of(metric: &str) -> Self {
        let (name, horizon) = split_horizon(metric);
        let baseline = BASELINES.iter().find(|(of, _)| *of == name);
        Self {
            label: label(metric),
            is_share: text::is_share(name),
            decimals: text::decimals(name),
            baseline: baseline.map(|(_, baseline)| format!("{baseline}{horizon}")),
        }
    }
}
