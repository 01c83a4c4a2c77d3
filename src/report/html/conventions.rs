//! What each figure on the page means.

use std::collections::HashSet;

use maud::{Markup, html};

use crate::nodes::{models, results};
use crate::report::comparison::LeaderboardRow;
use crate::report::text;

const LUCK: [(&str, &str); 6] = [
    (
        "skill",
        "Claimed only if the deflated Sharpe ratio and the deflated alpha both reach 95%, and the interval for the difference from buy and hold lies above 0.",
    ),
    (
        "95% interval",
        "From a block bootstrap of the returns. The strategy and buy and hold are drawn on the same bars.",
    ),
    (
        "deflated Sharpe ratio",
        "The confidence that the Sharpe ratio is above what the best of that many independent trials would reach by luck, allowing for skew and fat tails (Bailey and López de Prado).",
    ),
    (
        "deflated alpha",
        "The same, for the returns that are left after hedging out buy and hold. Merely being in a rising market scores nothing here.",
    ),
    (
        "trials",
        "Every distinct configuration that this pipeline has run on any of these symbols with this cache.",
    ),
    (
        "chance of overfitting",
        "How often the best configuration on half of the history ranks in the worse half on the rest (combinatorially symmetric cross-validation). Configurations that are all equally good also give about 50%.",
    ),
];

pub fn list(entries: &[LeaderboardRow]) -> Markup {
    let nodes = entries.iter().flat_map(LeaderboardRow::scored_nodes);
    let used: HashSet<&str> = nodes
        .flat_map(|(_, node)| node.scores.overall.keys())
        .map(|metric| text::split_horizon(metric).0)
        .collect();
    let explained = |metrics: &'static [(&str, bool, &str)]| {
        let metrics = metrics.iter().filter(|(name, ..)| used.contains(name));
        Vec::from_iter(metrics.map(|&(name, _, meaning)| (name, meaning)))
    };
    let has_luck = entries.iter().any(|entry| entry.luck.is_some());
    let groups = [
        ("Luck", if has_luck { LUCK.to_vec() } else { Vec::new() }),
        ("Trading", explained(results::METRICS)),
        ("Predictions, on test rows only", explained(models::METRICS)),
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
