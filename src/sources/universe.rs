//! Which bars of a symbol lie in its spells of membership, from a file of `symbol, from, to`.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::cells::{self, Cell, DateInference, Dates, Stamp};
use super::formats::{self, Input, Place, Row, Table};
use super::layout::{HEAD, names};
use super::options::Options;
use crate::table::time::{self, DAY};
use crate::table::{self, Buffer, Findings, Frame, Index, ResultTable, Span, Time};

const FROM: &str = "from start startdate fromdate added dateadded mbrstartdt";
const TO: &str = "to end enddate todate thru removed dateremoved ending mbrenddt";
/// What stands for no last day, beside an empty cell. The number is 9999-12-31 in a spreadsheet.
const OPEN_ENDS: [&str; 6] = [
    "present",
    "current",
    "open",
    "e",
    "2958465",
    Stamp::TOO_LATE,
];

#[derive(Default)]
pub struct Universe {
    name: String,
    /// A fault counts only for a symbol that is read.
    spells: BTreeMap<String, Vec<Result<Range<Time>>>>,
    notes: Findings,
}

/// Keeps a universe for all the symbols of a run, so that its file is read once.
#[derive(Default)]
pub struct Cache(Mutex<Option<(Version, Arc<Universe>)>>);

/// A file's length, and when it was written.
type Version = (u64, SystemTime);

impl Cache {
    /// Reads the file afresh, as each run does once.
    pub fn reload(&self, path: &Path) -> Result<Arc<Universe>> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
        self.get(path)
    }

    pub fn get(&self, path: &Path) -> Result<Arc<Universe>> {
        let about = path
            .metadata()
            .with_context(|| format!("cannot open {}", path.display()))?;
        let version = (about.len(), about.modified()?);
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match &*kept {
            Some((read, universe)) if *read == version => Ok(universe.clone()),
            _ => Ok(kept
                .insert((version, Arc::new(Universe::read(path)?)))
                .1
                .clone()),
        }
    }
}

impl Universe {
    /// The first table that has the columns.
    fn read(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().display().to_string();
        let (mut universe, mut is_found) = (
            Self {
                name: name.clone(),
                ..Self::default()
            },
            false,
        );
        let mut first_row = String::new();
        let mut each = |place: Place, table: &mut dyn Table| {
            let head = table.head(HEAD.min(20))?;
            let cells = head.iter().take(1).flat_map(|record| record.row().cells());
            first_row = Vec::from_iter(cells.map(Cell::quoted)).join(", ");
            match (
                (head.iter().find_map(|record| Header::of(record.row())))
                    .or_else(|| Header::implied(head.first()?.row())),
                place,
            ) {
                (Some(_), Place::Sheet(part) | Place::Member(part)) if is_found => {
                    universe.notes.warn(format!(
                        "{name}: `{part}` is not read; put all the spells in one table"
                    ));
                }
                (Some(header), _) => {
                    universe.add(table, &header)?;
                    is_found = true;
                }
                (None, _) => {}
            }
            Ok(())
        };
        formats::tables(Input::File(path), &Options::default(), &mut each)
            .with_context(|| name.clone())?;
        ensure!(
            is_found,
            "{name}: a universe needs the columns `symbol`, `from` and `to`; its first row has {}",
            cells::excerpt(&first_row, 200)
        );
        Ok(universe)
    }

    fn add(&mut self, table: &mut dyn Table, header: &Header) -> Result<()> {
        let (unit, mut inference) = (table.unit(), DateInference::default());
        table.rows(&mut |row| {
            let ends = header.ends.map(|end| row.get(end));
            for cell in ends
                .into_iter()
                .filter(|&cell| row.line > header.line && !is_open(cell))
            {
                inference.see(cell, row.line);
            }
            Ok(!inference.is_settled())
        })?;
        let dates = inference
            .decide(unit)
            .context("write the dates as 2024-03-08")?;
        let mut nameless = Vec::new();
        table.rows(&mut |row| {
            if row.line > header.line && row.filled() > 0 {
                match cells::symbol(row.get(header.symbols)) {
                    symbol if symbol.is_empty() => nameless.push(row.line),
                    _ if names::key(&row.get(header.ends[0]).to_string()) == header.from => {}
                    symbol => {
                        let spell = spell(row, header.ends, &dates)
                            .with_context(|| format!("{unit} {}", row.line));
                        self.spells.entry(symbol).or_default().push(spell);
                    }
                }
            }
            Ok(true)
        })?;
        if let Some(first) = nameless.first() {
            let text = format!(
                "{}: rows with no symbol are left out: {{n}}, the first at {unit} {first}",
                self.name
            );
            self.notes.count(nameless.len(), text);
        }
        Ok(())
    }

    /// Warns of the rows that apply to none of the symbols `found`. A symbol that is not asked for
    /// is passed over, unless it differs from one that is only in its case.
    pub fn report(
        &self,
        found: &[String],
        is_asked: impl Fn(&str) -> bool,
        findings: &mut Findings,
    ) {
        findings.notes.extend(self.notes.notes.iter().cloned());
        let asked = found.iter().filter(|symbol| is_asked(symbol));
        let in_capitals: HashSet<String> = asked.map(|symbol| symbol.to_uppercase()).collect();
        let found: HashSet<&String> = found.iter().collect();
        let name = &self.name;
        for (symbol, spells) in self
            .spells
            .iter()
            .filter(|(symbol, _)| !found.contains(symbol))
        {
            let why = match in_capitals.contains(&symbol.to_uppercase()) {
                true => {
                    "differ from a symbol only in upper and lower case, and are not used: {n}; correct them"
                }
                false if is_asked(symbol) => {
                    "have no prices, so the universe lacks those members: {n}"
                }
                false => continue,
            };
            findings.about(symbol, spells.len(), format!("rows of {name} {why}"));
        }
    }

    /// Whether a time on the symbol's wall clock lies in one of its spells.
    pub fn holds(&self, symbol: &str, wall: Time) -> bool {
        let mut spells = self.spells.get(symbol).into_iter().flatten().flatten();
        spells.any(|spell| spell.contains(&wall))
    }

    /// The first wall time at which some symbol is a member of only one of the two.
    pub fn first_difference(&self, other: &Self) -> Option<Time> {
        let bounds = (self.spells.iter().chain(&other.spells)).flat_map(|(symbol, spells)| {
            let times = spells.iter().flatten().flat_map(|own| [own.start, own.end]);
            times.filter(move |&time| self.holds(symbol, time) != other.holds(symbol, time))
        });
        bounds.min()
    }

    /// 1 for each row that is in the universe.
    pub fn members(&self, frame: &Frame, findings: &mut Findings) -> Result<Buffer<u8>> {
        let name = &self.name;
        let spells = self.spells.get(&frame.symbol).into_iter().flatten();
        let spells =
            spells.map(|spell| spell.as_ref().map_err(|fault| anyhow!("{name}: {fault:#}")));
        let spells = spells.collect::<Result<Vec<_>>>()?;
        if spells.is_empty() && !frame.is_empty() {
            findings.warn(format!(
                "not in {name}, so never trained on or bought; upper and lower case must match"
            ));
        }
        let is_member = |row| {
            let day = frame.index.local(row);
            u8::from(spells.iter().any(|spell| spell.contains(&day)))
        };
        Ok((0..frame.len()).map(is_member).collect())
    }
}

/// Takes out of the universe the rows whose stamps lie outside `spells`, which rise.
pub fn restrict(index: &mut Index, spells: &[Range<Time>]) {
    let mut member = vec![0; index.len()];
    for spell in spells {
        let row_at = |time| index.time.partition_point(|&own| own < time);
        (row_at(spell.start)..row_at(spell.end))
            .for_each(|row| member[row] = index.is_member(row).into());
    }
    index.member = Some(member.into());
}

/// A symbol's first and last bar of each spell, as a universe's file gives them. The last is left
/// open while the spell lasts.
pub fn spells(index: &Index) -> Option<ResultTable> {
    let (mut table, mut start) = (ResultTable::new("universe", ["from", "to"]), 0);
    for run in index.member.as_ref()?.chunk_by(|a, b| a == b) {
        let (first, end) = (start, start + run.len());
        if run[0] != 0 {
            let last = (end < index.len()).then(|| table::Cell::time(index, end - 1));
            let last = last.unwrap_or(f64::NAN.into());
            table.rows.push(vec![table::Cell::time(index, first), last]);
        }
        start = end;
    }
    Some(table)
}

struct Header {
    line: usize,
    symbols: usize,
    ends: [usize; 2],
    /// The name of the first of `ends`, by which a repeated header is known.
    from: String,
}

impl Header {
    /// For a symbol and two dates with no names above them, as in Qlib's lists of instruments.
    fn implied(first: Row) -> Option<Self> {
        let is_date = |column| cells::looks_like_stamp(first.get(column));
        (first.width() == 3 && !is_date(0) && is_date(1) && is_date(2)).then(|| Self {
            line: first.line.saturating_sub(1),
            symbols: 0,
            ends: [1, 2],
            from: "from".to_owned(),
        })
    }

    fn of(row: Row) -> Option<Self> {
        let texts: Vec<String> = row.cells().map(|cell| cell.to_string()).collect();
        let find = |keys: &str| {
            texts
                .iter()
                .position(|text| keys.split(' ').any(|key| key == names::key(text)))
        };
        let ends = [find(FROM)?, find(TO)?];
        Some(Self {
            line: row.line,
            symbols: names::best_for_symbols(&texts)?,
            ends,
            from: names::key(&texts[ends[0]]),
        })
    }
}

/// Both dates are included.
fn spell(row: Row, ends: [usize; 2], dates: &Dates) -> Result<Range<Time>> {
    let day = |column: usize, is_open: fn(Cell) -> bool| match row.get(column) {
        cell if cells::is_missing(cell) || is_open(cell) => Ok(None),
        cell => match dates.read(cell) {
            Some(stamp) => Ok(Some(time::start_of_day(stamp.wall))),
            None => bail!("{} is not a date", cell.quoted()),
        },
    };
    let from = day(ends[0], is_open_start)?.unwrap_or(Time::MIN);
    let named = dates
        .named_months(row.get(ends[1]))
        .map_or(Span::Fixed(DAY), Span::Months);
    let until = day(ends[1], is_open_end)?.map_or(Time::MAX, |last| named.shift(last, 1));
    ensure!(from < until, "`to` is before `from`");
    Ok(from..until)
}

fn is_open(cell: Cell) -> bool {
    is_open_start(cell) || is_open_end(cell)
}

fn is_open_start(cell: Cell) -> bool {
    has_year(cell, "0001") || cell == Cell::Text(Stamp::TOO_EARLY.as_bytes())
}

fn is_open_end(cell: Cell) -> bool {
    has_year(cell, "9999") || OPEN_ENDS.contains(&cell.to_string().to_lowercase().as_str())
}

/// Databases mark an open end with the first or last year that they can hold.
fn has_year(cell: Cell, year: &str) -> bool {
    let text = cell.to_string();
    let numbers = text.split(|letter: char| !letter.is_ascii_digit());
    numbers
        .filter(|digits| !digits.is_empty())
        .take(3)
        .any(|digits| digits == year || digits.len() == 8 && digits.starts_with(year))
}
