//! Results as text for a terminal of 80 to 100 columns.

use std::collections::{HashMap, HashSet};

use comfy_table::{CellAlignment, Table, presets};
use indexmap::IndexMap;

use super::comparison::{Comparison, LeaderboardRow, Standing};
use super::factors::{self, Studied};
use super::leaderboard::Leaderboard;
use super::scores::Scorecard;
use super::text::{self, printable};

const PROSE_WIDTH: usize = 80;
const TABLE_WIDTH: usize = 100;
const NAME_WIDTH: usize = 32;
const VALUE_WIDTH: usize = 28;
const BEST_FACTORS: usize = 8;

/// The sentence, then the scores of one configuration or the first `most` rows of a leaderboard.
/// Warnings and failures are left to the caller, for stderr.
pub fn comparison<'a>(comparison: &'a Comparison, most: usize) -> String {
    let mut blocks = vec![prose(&comparison.sentence)];
    match &comparison.rows[..] {
        [] => {}
        [only] => blocks.extend(scores(only)),
        _ => blocks.push(leaderboard(comparison, most)),
    }
    let studies = |row: &'a LeaderboardRow| Studied::all(row.configuration).map(move |s| (row, s));
    let mut shown = HashSet::new();
    for (row, studied) in comparison.rows.iter().take(most).flat_map(studies) {
        if shown.insert(std::ptr::from_ref(studied.study)) {
            let is_common = |other: &LeaderboardRow| {
                Studied::all(other.configuration)
                    .all(|s| s.name != studied.name || std::ptr::eq(s.study, studied.study))
            };
            let owner = (!comparison.rows.iter().all(is_common)).then_some(&*row.label);
            blocks.push(study(&studied, owner, &comparison.sentence));
        }
    }
    let notes = luck(comparison)
        .into_iter()
        .chain(comparison.notes.iter().cloned());
    blocks.push(notes.map(|note| prose(&note)).collect());
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn scores(row: &LeaderboardRow) -> Vec<String> {
    let mut blocks = Vec::new();
    for (name, node) in row.scored_nodes() {
        let card = Scorecard::new(row, name, node);
        let title = marked(name, Standing::of(row.configuration, node.unverified));
        let intervals = card.interval_heading();
        let line = |[metric, value, interval, baseline]: [&str; 4]| {
            let mut cells = vec![format!("{metric:16}"), format!("{value:>8}")];
            cells.extend(intervals.map(|_| interval.to_owned()));
            cells.push(format!("{baseline:>12}"));
            cells
        };
        let heading = [&title, "", intervals.unwrap_or_default(), &card.against];
        let mut lines = vec![line(heading)];
        for score in &card.compared {
            let metric = format!("  {}", score.metric);
            lines.push(line([
                &metric,
                &score.value,
                &score.interval,
                &score.baseline,
            ]));
        }
        let others = card
            .others
            .iter()
            .map(|(metric, value)| format!("{metric} {value}"));
        blocks.push(columns(lines, 1) + &flow(others, "   ", "  "));
    }
    blocks
}

/// The strongest factors: at every horizon if there is room, and else each at its strongest.
/// `owner` names its configuration, and what the `sentence` has said is not repeated.
fn study(studied: &Studied, owner: Option<&str>, sentence: &str) -> String {
    let study = studied.study;
    let name = owner.map_or(studied.name.to_owned(), |owner| {
        format!("{} ({owner})", studied.name)
    });
    let tally = factors::tally(study.significant(), study.factors.len());
    let found = if owner.is_none() && sentence.contains(&tally) {
        "returns"
    } else {
        &(tally + ",")
    };
    let mut text = prose(&format!(
        "{}: {found} from {}.",
        marked(&name, studied.standing),
        study.from
    ));
    let headings = ["", "horizon"].into_iter().chain(factors::HEADINGS);
    let mut lines = vec![Vec::from_iter(headings.map(String::from))];
    let has_room = study.factors.len() * study.horizons.len() <= BEST_FACTORS;
    let mut has_levels = false;
    for factor in study.factors.iter().take(BEST_FACTORS) {
        let is_level = studied.is_price_level(&factor.name);
        has_levels |= is_level;
        let name = text::shortened(&factor.name, VALUE_WIDTH - 4);
        let name = format!("  {name}{}", if is_level { " *" } else { "" });
        let each = factor.summaries.iter().enumerate();
        for (horizon, summary) in each.filter(|own| has_room || own.0 == factor.strongest().0) {
            let keys = [name.clone(), study.horizons[horizon].clone()];
            lines.push(keys.into_iter().chain(factors::cells(summary)).collect());
        }
    }
    text += &columns(lines, 1);
    if let more @ 1.. = study.factors.len().saturating_sub(BEST_FACTORS) {
        text += &format!("  and {more} more, which `quantdag show` lists\n");
    }
    if has_levels {
        text += "  * compares price levels across symbols, which vendors adjust for later splits\n";
    }
    text
}

fn leaderboard(comparison: &Comparison, most: usize) -> String {
    let Leaderboard {
        columns: mut figures,
        holder,
    } = Leaderboard::new(comparison);
    figures.retain(|column| column.is_essential);
    let rows = &comparison.rows[..most.min(comparison.rows.len())];
    let table = |keys: &[&str]| {
        let headings = keys
            .iter()
            .copied()
            .chain(figures.iter().map(|column| column.heading));
        let (upper, lower): (Vec<_>, Vec<_>) = [""].into_iter().chain(headings).map(halves).unzip();
        let mut lines = vec![upper, lower];
        lines.retain(|cells| cells.iter().any(|cell| !cell.is_empty()));
        for (row, rank) in rows.iter().zip(1..) {
            let name = format!("{rank:>2} {}", text::shortened(&row.name, NAME_WIDTH));
            let mut cells = vec![marked(name.trim_end(), row.standing)];
            cells.extend(keys.iter().map(|key| text::parameter(row.parameter(key))));
            cells.extend(figures.iter().map(|column| column.text(row)));
            lines.push(cells);
        }
        if let Some(holder) = holder {
            let mut cells = vec![String::new(); 1 + keys.len()];
            cells[0] = format!("   {}", holder.benchmark_name());
            cells.extend(figures.iter().map(|column| column.held_text(holder)));
            lines.push(cells);
        }
        columns(lines, 1 + keys.len())
    };
    let keys = Vec::from_iter(comparison.parameters.iter().map(String::as_str));
    let (mut board, mut legend) = (table(&keys), String::new());
    if board.lines().any(|line| line.chars().count() > TABLE_WIDTH) {
        // What is unusual about each row follows it instead.
        board.clear();
        let bare = table(&[]);
        let headings = bare.lines().count() - rows.len() - usize::from(holder.is_some());
        let width = bare
            .lines()
            .map(|line| line.chars().count())
            .max()
            .unwrap_or(0);
        let variants: HashMap<_, _> = comparison.rows.iter().map(|row| (&row.name, row)).collect();
        let variants = Vec::from_iter(variants.into_values());
        let room = TABLE_WIDTH.saturating_sub(width + 2).max(VALUE_WIDTH);
        for (position, line) in bare.lines().enumerate() {
            let row = position
                .checked_sub(headings)
                .and_then(|rank| rows.get(rank));
            let own = row.map(|row| peculiarities(row, &keys, &variants, room));
            board += format!("{line:width$}  {}", own.unwrap_or_default()).trim_end();
            board.push('\n');
        }
        legend = formulas(rows, &keys, room);
    }
    match comparison.rows.len() - rows.len() {
        0 => board + &legend,
        more => format!("{board}   and {more} more, which `quantdag compare` lists\n{legend}"),
    }
}

/// The texts that are too long to follow their rows, in full, each after the ranks that have it.
fn formulas(rows: &[LeaderboardRow], keys: &[&str], room: usize) -> String {
    let mut text = String::new();
    for key in keys {
        let mut ranks = IndexMap::<&str, Vec<String>>::new();
        for (row, rank) in rows.iter().zip(1_usize..) {
            if let Some(formula) = row.parameter(key).as_str() {
                ranks.entry(formula).or_default().push(rank.to_string());
            }
        }
        let fits = VALUE_WIDTH.min(room.saturating_sub(key.chars().count() + 1));
        if ranks
            .keys()
            .any(|formula| formula.chars().count() > fits && formula.contains([' ', '(']))
        {
            let line = |(formula, ranks): (&str, Vec<String>)| {
                vec![
                    format!("  {}", text::shortened(&ranks.join(", "), VALUE_WIDTH)),
                    formula.to_owned(),
                ]
            };
            text += &format!(
                "\n{}, by row:\n{}",
                printable(key),
                columns(ranks.into_iter().map(line).collect(), 2)
            );
        }
    }
    text
}

/// All of its sweep's values, then as many as fit in `room` of those that most variants lack.
fn peculiarities(
    row: &LeaderboardRow,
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
    let set = &row.configuration.set;
    let swept = set
        .iter()
        .map(|(key, value)| setting(&halves(key).1, value));
    let mut shown = Vec::from_iter(swept).join(" ");
    let is_unusual = |key: &&&str| {
        let value = row.parameter(key);
        let sharing = variants
            .iter()
            .filter(|other| other.parameter(key) == value);
        !value.is_null() && !set.contains_key(**key) && 2 * sharing.count() <= variants.len()
    };
    for key in keys.iter().filter(is_unusual) {
        let next = setting(key, row.parameter(key));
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
        .rows
        .first()
        .filter(|best| best.standing == Standing::Sound)?;
    let luck = best.luck.as_ref();
    let tests = &luck.filter(|luck| !luck.deflated_sharpe.is_nan())?.tests;
    let alphas = tests.deflated_alphas.iter();
    let alphas =
        alphas.map(|(of, &alpha)| format!("{} against {}", text::chance(alpha), of.name()));
    let mut facts = format!(
        "With 90% confidence, the {}Sharpe ratio is {}. The confidence that its alpha is not luck (deflated alpha) must reach 95%, and is {}.",
        if comparison.rows.len() > 1 {
            "best "
        } else {
            ""
        },
        text::interval(tests.sharpe_interval),
        text::join(alphas),
    );
    if let Some(replay) = best.replay() {
        let sharpe = text::fixed(replay.sharpe, 2);
        facts += &format!(" Replayed with harsher fills and costs, its Sharpe ratio is {sharpe}");
        facts.extend(replay.tests.as_ref().map(|tests| {
            let interval = text::interval(tests.sharpe_interval);
            let alpha = text::chance(tests.deflated_alpha);
            format!(" ({interval}) and deflated alpha {alpha}")
        }));
        facts.push('.');
    }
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
pub fn columns(lines: Vec<Vec<String>>, texts: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    for cells in lines {
        table.add_row(cells.iter().map(|cell| printable(cell)));
    }
    for (position, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if position >= texts {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}
