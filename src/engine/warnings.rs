//! Merges the notes of many tasks into one warning for each cause.

use std::collections::{BTreeMap, BTreeSet};

use crate::report::text;
pub use crate::report::text::some_of;
use crate::table::{LeftOut, Note, Omission, RowRun};
use crate::tasks::Group;

/// The notes of one step's tasks.
#[derive(Default)]
pub struct Notes {
    by_text: BTreeMap<String, Tally>,
    /// The folds in which drift was looked for, and in how many of them each feature drifted.
    drift_checks: usize,
    drifting: BTreeMap<String, usize>,
}

#[derive(Default)]
struct Tally {
    count: usize,
    /// Some task has seen that it does not hold.
    is_withdrawn: bool,
    /// The symbols concerned, each with the rows that were counted, if any were.
    symbols: BTreeMap<String, BTreeSet<RowRun>>,
}

impl Notes {
    pub fn add(&mut self, group: &Group, notes: &[Note]) {
        for note in notes {
            let tally = self.by_text.entry(note.text.clone()).or_default();
            tally.is_withdrawn |= note.count == 0;
            let runs = note.symbols.iter().flat_map(|(_, runs)| runs);
            tally.count += note.count - runs.map(|run| run.rows).sum::<usize>();
            for (symbol, runs) in &note.symbols {
                tally
                    .symbols
                    .entry(symbol.clone())
                    .or_default()
                    .extend(runs);
            }
            if let Some(symbol) = group.symbol().filter(|_| note.symbols.is_empty()) {
                tally.symbols.entry(symbol.to_owned()).or_default();
            }
        }
    }

    pub fn add_drift(&mut self, features: &[String]) {
        self.drift_checks += 1;
        for feature in features {
            *self.drifting.entry(feature.clone()).or_default() += 1;
        }
    }

    /// Each warning's text, its count, and the symbols that it is about.
    fn said(&self) -> impl Iterator<Item = (String, usize, Vec<&str>)> {
        let standing = self.by_text.iter().filter(|(_, tally)| !tally.is_withdrawn);
        let noted = standing.map(|(text, tally)| {
            let rows: usize = tally.symbols.values().map(distinct_rows).sum();
            let symbols = tally.symbols.keys().map(String::as_str).collect();
            (text.clone(), tally.count + rows, symbols)
        });
        let often = self
            .drifting
            .iter()
            .filter(|(_, folds)| *folds * 4 >= self.drift_checks);
        let features = some_of(often.map(|(feature, _)| feature.as_str()));
        let drift = (!features.is_empty()).then(|| {
            let text = format!("test values of {features} often lie mostly outside their training range, as price levels do; `detrend` them or use ratios");
            (text, 0, Vec::new())
        });
        noted.chain(drift)
    }
}

/// One line for each text, count and set of symbols, with the nodes that said it. Of a node's
/// versions in several configurations, the one with the highest count is reported.
pub fn worded<'a>(steps: impl Iterator<Item = (&'a str, &'a Notes)>) -> Vec<String> {
    let mut highest = BTreeMap::new();
    for (node, notes) in steps {
        for (text, count, symbols) in notes.said() {
            let known: &mut (usize, Vec<&str>) = highest.entry((node, text)).or_default();
            *known = std::mem::take(known).max((count, symbols));
        }
    }
    let mut lines: indexmap::IndexMap<_, Vec<&str>> = Default::default();
    for ((node, text), (count, symbols)) in highest {
        let text = text.replace("{n}", &count.to_string());
        lines.entry((text, symbols)).or_default().push(node);
    }
    let line = |((text, symbols), nodes): ((String, Vec<&str>), Vec<&str>)| {
        let mut words = text.split(|c: char| c.is_whitespace() || "`,:;()".contains(c));
        let nodes = some_of(nodes);
        match symbols[..] {
            [] => format!("{nodes}: {text}"),
            // A name in small letters, such as `a`, may be a word of the sentence.
            [only]
                if only.contains(|c: char| !c.is_lowercase()) && words.any(|word| word == only) =>
            {
                format!("{nodes}: {text}")
            }
            _ => format!("{nodes} ({}): {text}", some_of(symbols)),
        }
    };
    lines.into_iter().map(line).collect()
}

/// One line for each reason. What several nodes left out counts once.
pub fn of_left_out(left_out: &BTreeSet<LeftOut>) -> Vec<String> {
    let mut by_reason: BTreeMap<_, Vec<&LeftOut>> = BTreeMap::new();
    for one in left_out {
        let text = match one.reason {
            Omission::Unreadable(_) => ("cannot be read", "file"),
            Omission::NoRows => ("no rows", "symbol"),
            Omission::TooShort(_) => ("too few bars for one fold of the split", "symbol"),
            Omission::Fold(_) => ("too few usable training rows or features", "fold"),
        };
        by_reason.entry(text).or_default().push(one);
    }
    let line = |((reason, unit), all): ((&str, &str), Vec<&LeftOut>)| {
        let nodes = some_of(BTreeSet::from_iter(all.iter().map(|one| &*one.node)));
        let count = BTreeSet::from_iter(all.iter().map(|one| (&one.name, &one.reason))).len();
        let names = some_of(BTreeSet::from_iter(
            all.iter().filter_map(|one| one.name.as_deref()),
        ));
        let names = if names.is_empty() {
            names
        } else {
            format!(" ({names})")
        };
        let one_of = if count == 1 { "" } else { "for example, " };
        let example = match &all[0].reason {
            Omission::Unreadable(cause) => format!("; {one_of}{cause}"),
            Omission::TooShort(bars) => format!(
                "; {one_of}{} has only {bars}",
                all[0].name.as_deref().unwrap_or("the pool")
            ),
            _ => String::new(),
        };
        let (count, is) = (
            text::count(count, unit),
            if count == 1 { "is" } else { "are" },
        );
        format!("{nodes}{names}: {reason}, so {count} {is} left out{example}")
    };
    by_reason.into_iter().map(line).collect()
}

/// Folds overlap, so a row is counted once however many of them hold it. Two runs overlap in part
/// only if both are cut off by the ends of rolling windows; their rows are then taken as evenly spaced.
fn distinct_rows(runs: &BTreeSet<RowRun>) -> usize {
    let mut longest = Vec::from_iter(runs.iter().rev());
    longest.dedup_by_key(|run| run.first);
    let (mut rows, mut counted_until) = (0, None);
    for run in longest.into_iter().rev() {
        rows += match counted_until.filter(|&until| until >= run.first) {
            None => run.rows,
            Some(until) if until >= run.last => 0,
            Some(until) => {
                let share = (run.last - until) as f64 / (run.last - run.first) as f64;
                (share * (run.rows - 1) as f64).round() as usize
            }
        };
        counted_until = counted_until.max(Some(run.last));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Findings, Frame};

    #[test]
    fn a_row_in_several_folds_counts_once() {
        let frame = Frame::daily("A", &[("x", &[0.0; 30])]);
        let is_gap = |row: usize| row == 2 || (8..25).contains(&row);
        for windows in [
            [0..10, 0..20, 0..30],
            [0..14, 10..22, 20..30],
            [0..10, 10..20, 20..30],
        ] {
            let mut notes = Notes::default();
            for window in windows {
                let (rows, mut findings) = (frame.slice(window.clone()), Findings::default());
                let gaps = (0..rows.len()).filter(|row| is_gap(window.start + row));
                findings.rows(&rows, gaps, "{n} gaps");
                notes.add(&Group::All, &findings.notes);
            }
            let lines = worded([("model", &notes), ("other", &notes)].into_iter());
            assert_eq!(lines, ["model, other (A): 18 gaps"]);
        }
    }
}
