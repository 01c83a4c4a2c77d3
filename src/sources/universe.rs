//! Which bars of a symbol lie in its spells of membership, from a file of `symbol, from, to`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::cells::{self, DateInference};
use super::formats::{self, Input, Row, Table};
use super::layout::{HEAD, names};
use super::options::Options;
use crate::table::time::{self, DAY};
use crate::table::{Buffer, Findings, Frame, Time};

const FROM: [&str; 6] = [
    "from",
    "start",
    "startdate",
    "fromdate",
    "added",
    "dateadded",
];
const TO: [&str; 7] = [
    "to",
    "end",
    "enddate",
    "todate",
    "thru",
    "removed",
    "dateremoved",
];

/// 1 for each row that is in the universe. Both dates are included, and an empty one is open.
pub fn members(path: &Path, frame: &Frame, findings: &mut Findings) -> Result<Buffer<u8>> {
    let name = path.file_name().unwrap_or_default().display().to_string();
    let mut spells = None;
    formats::tables(Input::File(path), &Options::default(), &mut |_, table| {
        if spells.is_none() {
            spells = Some(spells_of(table, &frame.symbol)?);
        }
        Ok(())
    })
    .with_context(|| name.clone())?;
    let spells = spells.unwrap_or_default();
    if spells.is_empty() {
        let symbol = &frame.symbol;
        findings.warn(format!(
            "{symbol} is not in {name}, so it is never trained on or bought; upper and lower case must match"
        ));
    }
    let is_member = |row| {
        let day = frame.index.local(row);
        u8::from(spells.iter().any(|spell| spell.contains(&day)))
    };
    Ok((0..frame.len()).map(is_member).collect())
}

fn spells_of(table: &mut dyn Table, symbol: &str) -> Result<Vec<std::ops::Range<Time>>> {
    let header = |row: Row| {
        let texts: Vec<String> = row.cells().map(|cell| cell.to_string()).collect();
        let find = |keys: &[&str]| texts.iter().position(|t| keys.contains(&&*names::key(t)));
        let ranks = names::meanings(&texts).into_iter().enumerate();
        let symbols = ranks.filter_map(|(column, found)| match found? {
            (names::Meaning::Symbol, rank) => Some((rank, column)),
            _ => None,
        });
        Some((row.line, symbols.min()?.1, [find(&FROM)?, find(&TO)?]))
    };
    let head = table.head(HEAD.min(20))?;
    let Some((header, symbols, ends)) = head.iter().find_map(|record| header(record.row())) else {
        bail!("a universe needs the columns `symbol`, `from` and `to`");
    };
    let (unit, mut inference, mut own) = (table.unit(), DateInference::default(), Vec::new());
    table.rows(&mut |row| {
        if row.line > header {
            if !inference.is_settled() {
                ends.iter()
                    .for_each(|&end| inference.see(row.get(end), row.line));
            }
            if cells::symbol(row.get(symbols)) == symbol {
                own.push(row.to_record());
            }
        }
        Ok(true)
    })?;
    let dates = inference
        .decide(unit)
        .context("write the dates as 2024-03-08")?;
    let spell = |row: Row| {
        let day = |column: usize| match row.get(column) {
            cell if cells::is_missing(cell) => Ok(None),
            cell => match dates.read(cell) {
                Some(stamp) => Ok(Some(time::start_of_day(stamp.wall))),
                None => Err(anyhow!(
                    "{unit} {}: {} is not a date",
                    row.line,
                    cell.quoted()
                )),
            },
        };
        let from = day(ends[0])?.unwrap_or(Time::MIN);
        let until = day(ends[1])?.map_or(Time::MAX, |last| last + DAY);
        ensure!(from < until, "{unit} {}: `to` is before `from`", row.line);
        Ok(from..until)
    };
    own.iter().map(|record| spell(record.row())).collect()
}
