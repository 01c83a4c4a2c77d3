//! What each figure on the page means.

use std::collections::HashSet;

use maud::{Markup, html};

use super::labels::{capitalised, label};
use crate::nodes::{models, results};
use crate::report::comparison::LeaderboardRow;
use crate::report::factors;
use crate::report::scores::scores_features;
use crate::table::split_horizon;

const LUCK: [(&str, &str); 8] = [
    (
        "skill",
        "Claimed only with a profit, a Sharpe ratio whose interval lies above 0, and 95% confidence in its alpha over each baseline, both as the backtest ran and in the harsher replay.",
    ),
    (
        "fragile",
        "The backtest passes, but its replay does not, or its score compares price levels across symbols.",
    ),
    (
        "harsher replay",
        "The same decisions with fills on the next bar, the measured spread paid, stops filled at the close of the bar that touched them, nothing gained on bad ticks or likely splits, and net exposure financed at 3% unless the backtest states a risk-free rate.",
    ),
    (
        "90% interval",
        "From a block bootstrap of the returns, so the Sharpe ratio is above its lower end with 95% confidence. The strategy and its benchmark are drawn on the same bars.",
    ),
    (
        "confidence in alpha",
        "Also called deflated alpha: the confidence that what is left after hedging out a baseline is more than the luckiest trial would show. The baselines are buy and hold, equal weights on the same schedule, and any named benchmark. Merely being in a rising market scores nothing here.",
    ),
    (
        "deflated Sharpe ratio",
        "The confidence that the Sharpe ratio is above the one expected of the luckiest trial (Bailey and López de Prado). It does not enter the verdict.",
    ),
    (
        "tries",
        "Every distinct result on any of these price series with this cache, and the choice among symbols that were already scored. Tries whose returns are alike count as fewer.",
    ),
    (
        "chance of overfitting",
        "How often the best configuration on half of the history ranks in the worse half on the rest (combinatorially symmetric cross-validation). Configurations that are all equally good also give about 50%.",
    ),
];

#[rustfmt::skip]
const FACTORS: [(&str, &str); 9] = [
    ("IC, rank IC", "The mean over dates of Pearson's and Spearman's correlation between the factor and the later return, among the universe's members that traded on the date."),
    ("ICIR", "The mean of each date's IC over its deviation; not annualised."),
    ("t-statistic", "The rank IC over its Newey–West error, whose lags cover overlapping horizons three times."),
    ("q-value", "Of all the factors and horizons with a q-value up to 5%, 5% are expected to be luck (Benjamini and Hochberg)."),
    ("top less bottom", "The highest group's mean return over the horizon, less the lowest group's, before costs."),
    ("turnover", "The share of the top and bottom groups that was not in them one horizon earlier."),
    ("autocorrelation", "The correlation of the factor's ranks with those of one horizon earlier."),
    ("returns", "A halt is waited out, a delisted symbol is sold at its last close, and nothing is earned on a bad tick or a likely split."),
    ("price level", "The factor compares prices or volumes across symbols. Vendors adjust those for later splits, so its IC may come from the future."),
];

pub fn list(rows: &[LeaderboardRow]) -> Markup {
    let nodes = rows.iter().flat_map(LeaderboardRow::scored_nodes);
    let used: HashSet<&str> = nodes
        .filter(|(_, node)| !scores_features(node))
        .flat_map(|(_, node)| node.scores.overall.keys())
        .map(|metric| split_horizon(metric).0)
        .collect();
    let explained = |metrics: &'static [(&str, bool, &str)]| {
        let metrics = metrics.iter().filter(|(name, ..)| used.contains(name));
        let term = |name: &str| html! { (label(name)) " " code { (name) } };
        Vec::from_iter(metrics.map(|&(name, _, meaning)| (term(name), meaning)))
    };
    let listed = |terms: &[(&str, &'static str)], are_used: bool| {
        let terms = terms.iter().filter(|_| are_used);
        Vec::from_iter(terms.map(|&(term, meaning)| (html! { (capitalised(term)) }, meaning)))
    };
    let has_luck = rows.iter().any(|row| row.luck.is_some());
    let has_study = rows.iter().any(|row| factors::counts(row).is_some());
    let mut predictions = explained(models::METRICS);
    let intervals = [("95% interval", models::INTERVALS)];
    predictions.extend(listed(&intervals, used.contains("tradable_ic_low")));
    let groups = [
        ("Luck", listed(&LUCK, has_luck)),
        ("Trading", explained(results::METRICS)),
        ("Factors", listed(&FACTORS, has_study)),
        ("Attribution", explained(results::ATTRIBUTION_METRICS)),
        ("Predictions, on test rows only", predictions),
    ];
    html! {
        @for (title, terms) in groups.iter().filter(|(_, terms)| !terms.is_empty()) {
            details.card.conventions {
                summary { (title) }
                dl { @for (term, meaning) in terms { dt { (term) } dd { (meaning) } } }
            }
        }
    }
}
