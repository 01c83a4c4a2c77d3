//! The downloads that are kept: one CSV file for each provider, interval and symbol.
//!
//! They are the user's data. The first line gives the format and the dates asked for, as in
//! `# quantdag download format=1 from=2020-01-01`. A file is only ever replaced whole.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Bar, Provider, Request, escaped, history};
use crate::sources::bars::{ADJUSTED_CLOSE, COLUMNS};
use crate::sources::cells::Decimal;
use crate::sources::formats::Input;
use crate::sources::read::{self, Options, Selection, Wanted};
use crate::sources::window::{Bound, Window};
use crate::sources::{export, merge};
use crate::table::time::{self, DAY, SECOND};
use crate::table::{Clock, Column, Findings, Frame, Index, Span, Time};

const MARK: &str = "# quantdag download ";
const FORMAT: u32 = 1;
/// How many kept bars a refresh asks for again, where it does not ask for all.
const OVERLAP: usize = 24;

pub struct Download<'a> {
    pub provider: Provider,
    pub symbol: &'a str,
    pub interval: Span,
    pub window: Window,
    pub refresh: bool,
    pub offline: bool,
}

/// The days that were asked for; None is no limit.
#[derive(Clone, Copy, PartialEq)]
struct Dates {
    from: Option<Time>,
    until: Option<Time>,
}

impl Dates {
    fn with(self, other: Dates) -> Dates {
        Dates {
            from: self.from.min(other.from),
            until: self.until.zip(other.until).map(|(a, b)| a.max(b)),
        }
    }
}

impl Download<'_> {
    /// The file under `folder` that holds the bars, fetched or extended if need be.
    pub fn ensure(&self, folder: &Path, findings: &mut Findings) -> Result<PathBuf> {
        let folder = folder
            .join(self.provider.name())
            .join(self.interval.to_string());
        let path = folder.join(format!("{}.csv", escaped(self.symbol)));
        let about = || format!("{} from {}", self.symbol, self.provider.name());
        self.update(&folder, &path, findings).with_context(about)?;
        Ok(path)
    }

    /// A kept download's rows.
    pub fn read(path: &Path, symbol: &str, findings: &mut Findings) -> Result<Frame> {
        let options = Options {
            decimal: Some(Decimal::Point),
            separator: Some(",".to_owned()),
            ..Options::default()
        };
        let (name, wanted) = (
            format!("the download of {symbol}"),
            Wanted::Bars { extra: &[] },
        );
        let frames = read::file(
            Input::File(path),
            &name,
            &options,
            wanted,
            Selection::default(),
            findings,
        )?;
        let frame = frames.into_iter().next().context("the download is empty")?;
        let symbol = symbol.to_owned();
        Ok(Frame { symbol, ..frame })
    }

    fn update(&self, folder: &Path, path: &Path, findings: &mut Findings) -> Result<()> {
        // A day more at each end covers every time zone, and a longer bar that `end` cuts.
        let day = time::start_of_day;
        let wanted = Dates {
            from: self.window.start.map(|start| day(start.from) - DAY),
            until: self
                .window
                .end
                .map(|end| day(self.interval.shift(end.until, 1)) + DAY),
        };
        let will_do = |kept: Option<Dates>| {
            kept.is_some_and(|kept| kept.with(wanted) == kept) && (self.offline || !self.refresh)
        };
        if will_do(dates_of(path)?) {
            return Ok(());
        }
        ensure!(
            !self.offline,
            "these dates are not downloaded yet; `run` downloads them"
        );
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        // Without it, two runs could each extend the file and one lose the other's bars.
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        let kept = dates_of(path)?;
        if will_do(kept) {
            return Ok(());
        }
        // On threads of its own: a shared worker could take up a task that waits for this lock.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        let extend = || pool.install(|| self.extend(path, kept, wanted, findings));
        let outcome = std::thread::scope(|scope| scope.spawn(extend).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn extend(
        &self,
        path: &Path,
        kept_dates: Option<Dates>,
        wanted: Dates,
        findings: &mut Findings,
    ) -> Result<()> {
        let kept = match kept_dates {
            Some(_) => bars_of(&Self::read(path, self.symbol, &mut Findings::default())?),
            None => Vec::new(),
        };
        let dates = kept_dates.map_or(wanted, |kept| kept.with(wanted));
        let mut from = dates.from;
        // Adjusted history is asked for whole, since a split or a dividend rewrites all of it.
        if kept_dates.is_some_and(|kept| kept.from == dates.from) && !is_adjusted(&kept) {
            let overlap = kept.get(kept.len().saturating_sub(OVERLAP));
            from = overlap.map(|bar| bar.stamp.time());
        }
        let request = Request {
            address: &self.provider.address(),
            symbol: self.symbol,
            interval: self.interval,
            code: self.provider.interval_code(self.interval)?,
            from,
            until: dates.until,
            now: jiff::Timestamp::now().as_second() * SECOND,
        };
        let (bars, revised) = history::extend(kept, self.provider.fetch(&request, findings)?);
        ensure!(
            !bars.is_empty(),
            "the service has no finished bars in these dates"
        );
        self.write(path, dates, &bars)
            .with_context(|| format!("cannot write {}", path.display()))?;
        if let Some(first) = revised.first() {
            let (symbol, first) = (self.symbol, first.stamp);
            let text =
                format!("{symbol}: history was revised; bars changed: {{n}}, the first on {first}");
            findings.count(revised.len(), text);
        }
        Ok(())
    }

    fn write(&self, path: &Path, dates: Dates, bars: &[Bar]) -> Result<()> {
        let is_daily = !matches!(self.interval, Span::Fixed(..DAY));
        let clock = if is_daily { Clock::Date } else { Clock::Zoned };
        let mut index = Index::new(clock, bars.iter().map(|bar| bar.stamp.time()).collect(), 0);
        index.offsets = Some(
            bars.iter()
                .map(|bar| bar.stamp.offset.unwrap_or(0))
                .collect(),
        );
        let names = COLUMNS
            .into_iter()
            .chain(is_adjusted(bars).then_some(ADJUSTED_CLOSE));
        let column = |(field, name): (usize, &str)| {
            Column::new(
                name,
                Vec::from_iter(bars.iter().map(|bar| bar.values[field])),
            )
        };
        let frame = Frame::new(self.symbol, index, names.enumerate().map(column).collect());

        // The lock makes this name ours, and the next download replaces what a killed one left.
        let aside = path.with_extension("partial");
        let mut out = BufWriter::new(File::create(&aside)?);
        write!(out, "{MARK}format={FORMAT}")?;
        for (key, day) in [("from", dates.from), ("until", dates.until)] {
            if let Some(day) = day {
                write!(out, " {key}={}", Clock::Date.format(day, 0))?;
            }
        }
        writeln!(out)?;
        export::write_csv(&frame.into(), &mut out)?;
        out.get_ref().sync_all()?;
        Ok(fs::rename(aside, path)?)
    }
}

/// None if there is no such download.
fn dates_of(path: &Path) -> Result<Option<Dates>> {
    let (mut line, shown) = (Vec::new(), path.display());
    let file = match File::open(path) {
        Err(fault) if fault.kind() == ErrorKind::NotFound => return Ok(None),
        file => file.with_context(|| format!("cannot open {shown}"))?,
    };
    BufReader::new(file.take(1024)).read_until(b'\n', &mut line)?;
    let line = String::from_utf8_lossy(&line);
    let value = |key: &str| {
        let mut pairs = line.strip_prefix(MARK)?.split_whitespace();
        pairs.find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    };
    match value("format").and_then(|format| format.parse::<u32>().ok()) {
        Some(FORMAT) => {}
        Some(newer) if newer > FORMAT => bail!(
            "{shown} has format {newer}, and this quantdag reads format {FORMAT}; use a newer quantdag"
        ),
        _ => bail!("{shown} is not a download of quantdag's; move it away to download afresh"),
    }
    let day = |key| value(key).map(|date| Bound::parse(date).map(|day| day.from));
    Ok(Some(Dates {
        from: day("from").transpose()?,
        until: day("until").transpose()?,
    }))
}

fn is_adjusted(bars: &[Bar]) -> bool {
    bars.iter().any(|bar| !bar.values[5].is_nan())
}

fn bars_of(frame: &Frame) -> Vec<Bar> {
    let column = |field: usize| match COLUMNS.get(field) {
        Some(name) => frame.get(name),
        None => frame.internal(ADJUSTED_CLOSE),
    };
    let columns: [_; 6] = std::array::from_fn(column);
    let bar = |row| Bar {
        stamp: merge::stamp(&frame.index, row),
        values: columns.map(|column| column.map_or(f64::NAN, |column| column.values[row])),
    };
    (0..frame.len()).map(bar).collect()
}
