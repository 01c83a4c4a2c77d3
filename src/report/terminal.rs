//! Results as text for a terminal of 80 to 100 columns.

use std::collections::HashMap;

use comfy_table::{CellAlignment, Table, presets};

use super::comparison::{Comparison, LeaderboardRow, Standing};
use super::leaderboard::Leaderboard;
use super::scores::Scorecard;
use super::text::{self, printable};

const PROSE_WIDTH: usize = 80;
const TABLE_WIDTH: usize = 100;
const NAME_WIDTH: usize = 32;
const VALUE_WIDTH: usize = 28;

/// The sentence, then the scores of one configuration or the first `most` rows of a leaderboard.
/// Warnings and failures are left to the caller, for stderr.
pub fn comparison(comparison: &Comparison, most: usize) -> String {
    let mut blocks = vec![prose(&comparison.sentence)];
    match &comparison.entries[..] {
        [] => {}
        [only] => blocks.extend(scores(only)),
        _ => blocks.push(leaderboard(comparison, most)),
    }
    let notes = luck(comparison)
        .into_iter()
        .chain(comparison.notes.iter().cloned());
    blocks.push(notes.map(|note| prose(&note)).collect());
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn scores(entry: &LeaderboardRow) -> Vec<String> {
    let mut blocks = Vec::new();
    for (name, node) in entry.scored_nodes() {
        let card = Scorecard::new(entry, name, node);
        let title = marked(name, Standing::of(entry.configuration, node.unverified));
        let against = if card.compared.is_empty() {
            ""
        } else {
            card.against
        };
        let mut rows = vec![vec![title, String::new(), against.to_owned()]];
        let row = |(metric, value, baseline)| {
            vec![
                format!("  {metric:14}"),
                format!("{value:>8}"),
                format!("{baseline:>12}"),
            ]
        };
        rows.extend(card.compared.into_iter().map(row));
        let others = card
            .others
            .iter()
            .map(|(metric, value)| format!("{metric} {value}"));
        blocks.push(columns(rows, 1) + &flow(others, "   ", "  "));
    }
    blocks
}

fn leaderboard(comparison: &Comparison, most: usize) -> String {
    let Leaderboard {
        columns: mut figures,
        holder,
    } = Leaderboard::new(comparison);
    figures.retain(|column| column.is_essential);
    let entries = &comparison.entries[..most.min(comparison.entries.len())];
    let table = |keys: &[&str]| {
        let headings = keys
            .iter()
            .copied()
            .chain(figures.iter().map(|column| column.heading));
        let (upper, lower): (Vec<_>, Vec<_>) = [""].into_iter().chain(headings).map(halves).unzip();
        let mut rows = vec![upper, lower];
        rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));
        for (entry, rank) in entries.iter().zip(1..) {
            let name = format!("{rank:>2} {}", text::shortened(&entry.name, NAME_WIDTH));
            let mut row = vec![marked(name.trim_end(), entry.standing)];
            row.extend(keys.iter().map(|key| text::parameter(entry.parameter(key))));
            row.extend(figures.iter().map(|column| column.text(entry)));
            rows.push(row);
        }
        if let Some(holder) = holder {
            let mut row = vec![String::new(); 1 + keys.len()];
            row[0] = "   buy and hold".to_owned();
            row.extend(figures.iter().map(|column| column.held_text(holder)));
            rows.push(row);
        }
        columns(rows, 1 + keys.len())
    };
    let mut board = table(&comparison.parameters);
    if board.lines().any(|line| line.chars().count() > TABLE_WIDTH) {
        // What is unusual about each row follows it instead.
        board.clear();
        let bare = table(&[]);
        let headings = bare.lines().count() - entries.len() - usize::from(holder.is_some());
        let width = bare
            .lines()
            .map(|line| line.chars().count())
            .max()
            .unwrap_or(0);
        let variants: HashMap<_, _> = comparison.entries.iter().map(|e| (&e.name, e)).collect();
        let variants = Vec::from_iter(variants.into_values());
        let room = TABLE_WIDTH.saturating_sub(width + 2).max(VALUE_WIDTH);
        for (position, line) in bare.lines().enumerate() {
            let entry = position
                .checked_sub(headings)
                .and_then(|row| entries.get(row));
            let own =
                entry.map(|entry| peculiarities(entry, &comparison.parameters, &variants, room));
            board += format!("{line:width$}  {}", own.unwrap_or_default()).trim_end();
            board.push('\n');
        }
    }
    match comparison.entries.len() - entries.len() {
        0 => board,
        more => format!("{board}   and {more} more, which `quantdag compare` lists\n"),
    }
}

/// All of its sweep's values, then as many as fit in `room` of those that most variants lack.
fn peculiarities(
    entry: &LeaderboardRow,
    keys: &[&str],
    variants: &[&LeaderboardRow],
    room: usize,
) -> String {
    let setting = |key: &str, value| {
        format!(
            "{key}={}",
            text::shortened(&text::parameter(value), VALUE_WIDTH)
        )
    };
    let set = &entry.configuration.set;
    let swept = set
        .iter()
        .map(|(key, value)| setting(&halves(key).1, value));
    let mut shown = Vec::from_iter(swept).join(" ");
    let is_unusual = |key: &&&str| {
        let value = entry.parameter(key);
        let sharing = variants
            .iter()
            .filter(|other| other.parameter(key) == value);
        !value.is_null() && !set.contains_key(**key) && 2 * sharing.count() <= variants.len()
    };
    for key in keys.iter().filter(is_unusual) {
        let next = setting(key, entry.parameter(key));
        if shown.is_empty() {
            shown = text::shortened(&next, room);
        } else if shown.chars().count() + next.chars().count() + 2 < room {
            shown = format!("{shown} {next}");
        } else {
            shown += if shown.ends_with('…') { "" } else { " …" };
            break;
        }
    }
    printable(&shown)
}

/// A heading on two lines, so that its column stays narrow.
fn halves(heading: &str) -> (String, String) {
    let (upper, lower) = heading.split_at(heading.rfind(['.', ' ']).map_or(0, |at| at + 1));
    (upper.trim_end().to_owned(), lower.to_owned())
}

fn luck(comparison: &Comparison) -> Option<String> {
    let best = comparison
        .entries
        .first()
        .filter(|best| best.standing == Standing::Sound)?;
    let luck = best
        .luck
        .as_ref()
        .filter(|luck| !luck.deflated_sharpe.is_nan())?;
    let mut facts = format!(
        "With 95% confidence, the {}Sharpe ratio is {}, and its lead over buy and hold {}. Deflated Sharpe ratio: {} against holding cash, and {} with buy and hold hedged out; skill needs 95% in both.",
        if comparison.entries.len() > 1 {
            "best "
        } else {
            ""
        },
        text::interval(luck.sharpe_interval),
        text::interval(luck.difference_interval),
        text::chance(luck.deflated_sharpe),
        text::chance(luck.deflated_alpha),
    );
    if let Some(overfitting) = comparison.overfitting {
        facts += &format!(
            " Probability of overfitting: {}.",
            text::chance(overfitting)
        );
    }
    Some(facts)
}

fn marked(name: &str, standing: Standing) -> String {
    match standing.mark() {
        Some(mark) => format!("{name} [{mark}]"),
        None => name.to_owned(),
    }
}

fn prose(text: &str) -> String {
    flow(text.split(' ').map(String::from), " ", "")
}

/// Fills indented lines with whole items.
fn flow(items: impl Iterator<Item = String>, gap: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items.map(|item| printable(&item)) {
        match lines.last_mut() {
            Some(line)
                if line.chars().count() + gap.len() + item.chars().count() <= PROSE_WIDTH =>
            {
                line.extend([gap, &item])
            }
            _ => lines.push(format!("{indent}{item}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

/// Aligned columns: the first `texts` to the left, the others to the right.
pub fn columns(rows: Vec<Vec<String>>, texts: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    for (position, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if position >= texts {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}
