//! What changed from one run to another, and how the scores moved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use super::comparison::{Edit, Standing, edits};
use super::terminal::columns;
use super::text::{self, printable, some_of};
use crate::table::{ConfigurationOutcome, Outcome, split_horizon};

/// The metrics whose moves are printed.
const PRINTED: [&str; 7] = [
    "sharpe",
    "total_return",
    "max_drawdown",
    "accuracy",
    "ic",
    "rmse",
    "significant_factors",
];

/// What sets one run apart from an earlier one. Configurations are matched by their labels.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Difference {
    /// The parameters and formulas that differ.
    pub parameters: Vec<ChangedParameter>,
    /// The nodes whose program, or a file that it depends on, differs.
    pub code: Vec<String>,
    /// The labels of the configurations that only the later run has.
    pub added_configurations: Vec<String>,
    pub removed_configurations: Vec<String>,
    /// Each as `before → after`. It is compared under its later label.
    pub renamed_configurations: Vec<String>,
    pub added_symbols: Vec<String>,
    pub removed_symbols: Vec<String>,
    /// Those with new or revised rows.
    pub changed_symbols: Vec<String>,
    /// Each overall score that differs.
    pub scores: Vec<MovedScore>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ChangedParameter {
    #[serde(flatten)]
    pub edit: Edit,
    /// The labels of the configurations that it changed in; none if it did in all.
    pub only_in: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct MovedScore {
    /// Its label, or `best` for each run's best, where the runs have different configurations.
    pub configuration: String,
    pub node: String,
    pub metric: String,
    /// NaN where a run lacks it.
    pub before: f64,
    pub after: f64,
    /// `leaky` or `unverified`, if either figure is.
    pub mark: Option<&'static str>,
}

impl Difference {
    pub fn between(before: &Outcome, after: &Outcome) -> Self {
        let (mut old, mut new) = (by_label(before), by_label(after));
        let mut pairs = Vec::new();
        new.retain(|label, own| {
            let earlier = old.shift_remove(label);
            pairs.extend(earlier.map(|earlier| (label.clone(), earlier, *own)));
            earlier.is_none()
        });
        let mut renamed = Vec::new();
        new.retain(|label, own| {
            let position = old.values().position(|earlier| earlier.set == own.set);
            let Some((old_label, earlier)) = position.and_then(|at| old.shift_remove_index(at))
            else {
                return true;
            };
            renamed.push(format!("{old_label} → {label}"));
            pairs.push((label.clone(), earlier, *own));
            false
        });
        // A sweep has other values throughout.
        if pairs.is_empty() && old.len() == new.len() {
            let both = old.drain(..).zip(new.drain(..));
            pairs.extend(both.map(|((_, earlier), (label, own))| (label, earlier, own)));
        }
        let mut scores = Vec::new();
        if let (false, Some(earlier), Some(own)) =
            (old.is_empty() && new.is_empty(), best(before), best(after))
        {
            scores = moved("best", earlier, own);
        }
        scores.extend(
            pairs
                .iter()
                .flat_map(|(label, earlier, own)| moved(label, earlier, own)),
        );
        if let (true, Some((_, earlier)), Some((label, own))) =
            (pairs.is_empty(), old.first(), new.first())
        {
            pairs.push((label.clone(), *earlier, *own));
        }

        let (mut changed, mut code) = (IndexMap::<Edit, Vec<String>>::new(), IndexSet::new());
        for (label, earlier, own) in &pairs {
            let mut edits = edits(&earlier.resolved, &own.resolved);
            // The labels of those that came and went tell of the sweep.
            edits.retain(|edit| new.is_empty() || !own.set.contains_key(&edit.path));
            edits.retain(|edit| {
                !(is_same_place(&edit.before, &edit.after) && earlier.data == own.data)
            });
            for edit in edits {
                changed.entry(edit).or_default().push(label.clone());
            }
            for (name, node) in &own.nodes {
                let both = earlier
                    .nodes
                    .get(name)
                    .and_then(|old| old.code.as_ref())
                    .zip(node.code.as_ref());
                code.extend(both.filter(|(old, new)| old != new).map(|_| name.clone()));
            }
        }
        let parameter = |(edit, labels): (Edit, Vec<String>)| ChangedParameter {
            only_in: if labels.len() < pairs.len() {
                labels
            } else {
                Vec::new()
            },
            edit,
        };
        let (earlier, own) = (bars(before), bars(after));
        let only = |these: &Bars, others: &Bars| {
            let symbols = these.keys().filter(|symbol| !others.contains_key(*symbol));
            symbols.map(|symbol| symbol.to_string()).collect()
        };
        let revised = own
            .iter()
            .filter(|(symbol, own)| earlier.get(*symbol).is_some_and(|old| old.is_disjoint(own)));
        Self {
            parameters: changed.into_iter().map(parameter).collect(),
            code: code.into_iter().collect(),
            added_configurations: new.into_keys().collect(),
            removed_configurations: old.into_keys().collect(),
            renamed_configurations: renamed,
            added_symbols: only(&own, &earlier),
            removed_symbols: only(&earlier, &own),
            changed_symbols: revised.map(|(symbol, _)| symbol.to_string()).collect(),
            scores,
        }
    }

    /// Each change in words, such as `model.max_depth 6 → 4`.
    pub fn changes(&self) -> Vec<String> {
        let parameter = |own: &ChangedParameter| match &own.only_in[..] {
            [] => own.edit.to_string(),
            labels => format!("{} (in {})", own.edit, some_of(labels)),
        };
        let lists = [
            ("new code in", &self.code),
            ("new configurations:", &self.added_configurations),
            ("dropped configurations:", &self.removed_configurations),
            ("renamed configurations:", &self.renamed_configurations),
            ("new symbols:", &self.added_symbols),
            ("dropped symbols:", &self.removed_symbols),
            ("new or revised rows:", &self.changed_symbols),
        ];
        let lists = lists.iter().filter(|(_, names)| !names.is_empty());
        let lists = lists.map(|(what, names)| format!("{what} {}", some_of(*names)));
        self.parameters
            .iter()
            .map(parameter)
            .chain(lists)
            .map(|line| printable(&line))
            .collect()
    }

    /// The changes, and then up to `most` moves of the main scores.
    pub fn text(&self, most: usize) -> String {
        let mut text = match &self.changes()[..] {
            [] => "The parameters, the code and the data are the same.\n".to_owned(),
            changes => changes.iter().map(|line| format!("{line}\n")).collect(),
        };
        let is_printed = |score: &&MovedScore| PRINTED.contains(&split_horizon(&score.metric).0);
        let printed = Vec::from_iter(self.scores.iter().filter(is_printed));
        if printed.is_empty() {
            let none = if self.scores.is_empty() {
                "No score"
            } else {
                "No main score"
            };
            return format!("{text}{none} moved.\n");
        }
        let mut lines = vec![["", "before", "after", "change"].map(String::from).to_vec()];
        lines.extend(printed.iter().take(most).map(|score| score.cells()));
        text += &format!("\n{}", columns(lines, 1));
        if let more @ 1.. = printed.len().saturating_sub(most) {
            text += &format!("and {more} more, which `quantdag diff` lists\n");
        }
        text
    }
}

impl MovedScore {
    fn cells(&self) -> Vec<String> {
        let owner = (self.configuration != "default").then(|| format!("{}: ", self.configuration));
        let mark = self
            .mark
            .map(|mark| format!(" [{mark}]"))
            .unwrap_or_default();
        let name = format!(
            "{}{}.{}{mark}",
            owner.unwrap_or_default(),
            self.node,
            self.metric
        );
        let change = self.after - self.before;
        let [before, after, size] =
            [self.before, self.after, change].map(|own| text::metric(&self.metric, own));
        vec![
            name,
            before,
            after,
            if change > 0.0 {
                format!("+{size}")
            } else {
                size
            },
        ]
    }
}

/// Whether one value is the other with its paths made absolute, as `runs RUN --yaml` may write them.
fn is_same_place(one: &Value, other: &Value) -> bool {
    let spells_out = |long: &str, short: &str| {
        let short = Path::new(short);
        Path::new(long).is_absolute()
            && Path::new(long).ends_with(short.strip_prefix(".").unwrap_or(short))
    };
    match (one, other) {
        (Value::String(one), Value::String(other)) => {
            spells_out(one, other) || spells_out(other, one)
        }
        (Value::Array(ones), Value::Array(others)) => {
            ones.len() == others.len()
                && ones
                    .iter()
                    .zip(others)
                    .all(|(one, other)| is_same_place(one, other))
        }
        _ => false,
    }
}

fn by_label(outcome: &Outcome) -> IndexMap<String, &ConfigurationOutcome> {
    let label = |own: &ConfigurationOutcome| {
        let set = own
            .set
            .iter()
            .map(|(path, value)| format!("{path}={}", text::parameter(value)));
        match &*own.name {
            name if own.set.is_empty() => name.to_owned(),
            "default" => text::join(set),
            name => format!("{name} ({})", text::join(set)),
        }
    };
    outcome
        .configurations
        .iter()
        .map(|own| (label(own), own))
        .collect()
}

fn best(outcome: &Outcome) -> Option<&ConfigurationOutcome> {
    let all = &outcome.configurations;
    super::best_first(all).first().map(|&best| &all[best])
}

fn moved(
    label: &str,
    before: &ConfigurationOutcome,
    after: &ConfigurationOutcome,
) -> Vec<MovedScore> {
    let mut scores = IndexMap::<(&String, &String), ([f64; 2], Standing)>::new();
    for (side, configuration) in [(1, after), (0, before)] {
        for (name, node) in &configuration.nodes {
            for (metric, &value) in &node.scores.overall {
                let (values, standing) = scores
                    .entry((name, metric))
                    .or_insert(([f64::NAN; 2], Standing::Sound));
                values[side] = value;
                *standing = Standing::of(configuration, node.unverified).max(*standing);
            }
        }
    }
    scores
        .retain(|_, ([before, after], _)| before != after && !(before.is_nan() && after.is_nan()));
    let score = |((node, metric), ([before, after], standing)): (
        (&String, &String),
        ([f64; 2], Standing),
    )| MovedScore {
        configuration: label.to_owned(),
        node: node.clone(),
        metric: metric.clone(),
        before,
        after,
        mark: standing.mark(),
    };
    scores.into_iter().map(score).collect()
}

/// The hashes of each symbol's rows, in any configuration.
type Bars<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

fn bars(outcome: &Outcome) -> Bars<'_> {
    let mut bars = Bars::new();
    for (symbol, hash) in outcome.configurations.iter().flat_map(|own| &own.data) {
        bars.entry(symbol).or_default().insert(hash);
    }
    bars
}
