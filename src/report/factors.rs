//! Finds a configuration's factor studies, and words what they show.

use super::comparison::{LeaderboardRow, Standing};
use super::text::{self, count, fixed};
use crate::table::{
    ConfigurationOutcome, FactorStudy, FactorSummary, NodeOutcome, Plot, split_horizon,
};

/// The study of one node.
pub struct Studied<'a> {
    pub name: &'a str,
    pub study: &'a FactorStudy,
    pub standing: Standing,
    node: &'a NodeOutcome,
}

impl<'a> Studied<'a> {
    /// A record has none, since it holds no figures.
    pub fn all(configuration: &'a ConfigurationOutcome) -> impl Iterator<Item = Self> {
        configuration.nodes.iter().flat_map(move |(name, node)| {
            node.figures
                .iter()
                .filter_map(move |figure| match &figure.plot {
                    Plot::Factors(study) => Some(Self {
                        name,
                        study,
                        standing: Standing::of(configuration, node.unverified),
                        node,
                    }),
                    _ => None,
                })
        })
    }

    /// Whether a factor compares the symbols' price or volume levels, which hold later splits.
    pub fn is_price_level(&self, factor: &str) -> bool {
        let levels = &self.node.price_levels;
        let is_own = |level: &String| level.strip_suffix(factor).is_some_and(|s| s.ends_with('.'));
        // A score rests on every column that its model reads.
        let last = factor.rsplit('.').next().unwrap_or_default();
        let is_score = split_horizon(last).0 == "score";
        levels.iter().any(is_own) || is_score && !levels.is_empty()
    }

    pub fn price_levels(&self) -> Vec<&'a str> {
        let names = self.study.factors.iter().map(|factor| &*factor.name);
        names.filter(|name| self.is_price_level(name)).collect()
    }
}

/// Whether a node's scores are those of a factor study, which has a place of its own.
pub fn is_study(node: &NodeOutcome) -> bool {
    node.kind == "factors" && !node.scores.overall.is_empty()
}

/// How many factors a row's studies found beyond luck, unless they could test none, and how many
/// they looked at.
pub fn counts(row: &LeaderboardRow) -> Option<(Option<usize>, usize)> {
    let studies = || row.configuration.nodes.values().filter(|n| is_study(n));
    let total = |metric: &str| {
        let counts = studies().filter_map(|node| node.scores.overall.get(metric));
        counts
            .filter(|count| !count.is_nan())
            .map(|&count| count as usize)
            .reduce(|a, b| a + b)
    };
    Some((total("significant_factors"), total("factors")?))
}

pub fn tally(significant: Option<usize>, factors: usize) -> String {
    let Some(significant) = significant else {
        return "there is too little data to test any factor".to_owned();
    };
    let subject = match (significant, factors) {
        (0, 1) => "the factor does not rank".to_owned(),
        (_, 1) => "the factor ranks".to_owned(),
        (0, _) => format!("none of {factors} factors ranks"),
        (1, _) => format!("1 of {factors} factors ranks"),
        _ => format!("{significant} of {} rank", count(factors, "factor")),
    };
    format!("{subject} later returns beyond luck")
}

/// The headings of [`cells`].
pub const HEADINGS: [&str; 7] = [
    "ic",
    "rank ic",
    "icir",
    "t",
    "q",
    "top less bottom",
    "turnover",
];

pub fn cells(summary: &FactorSummary) -> [String; 7] {
    let spread = match summary.top_less_bottom {
        spread if spread.is_nan() => text::ABSENT.to_owned(),
        spread => fixed(100.0 * spread, 2) + "%",
    };
    [
        fixed(summary.ic, 3),
        fixed(summary.rank_ic, 3),
        fixed(summary.icir, 2),
        fixed(summary.t, 1),
        text::chance(summary.q),
        spread,
        text::percent(summary.turnover),
    ]
}
