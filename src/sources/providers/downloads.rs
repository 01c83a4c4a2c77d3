//! Decides when a service is asked, and keeps one file for each provider, interval and symbol.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::http::NoBars;
use super::kept::{self, Dates, bars_of, dates_of, is_adjusted};
use super::{Provider, Request, escaped, history, longer_bars};
use crate::disk::Turn;
use crate::sources::currency;
use crate::sources::window::Window;
use crate::table::time::{self, DAY, SECOND};
use crate::table::{Findings, Frame, Span};

const DAILY: Span = Span::Fixed(DAY);
/// How many kept bars a refresh asks for again, where it does not ask for all.
const OVERLAP: usize = 24;

#[derive(Clone, Copy)]
pub struct Download<'a> {
    pub provider: Provider,
    pub symbol: &'a str,
    pub interval: Span,
    pub window: Window,
    pub refresh: bool,
    pub offline: bool,
}

impl Download<'_> {
    /// The file under `folder` that holds the bars, fetched or extended if need be. If the service
    /// has none, it is a file that fails to read, with the reason.
    pub fn ensure(&self, folder: &Path, findings: &mut Findings) -> Result<PathBuf> {
        let about = || format!("{} from {}", self.symbol, self.provider.name());
        self.file(folder, findings).with_context(about)
    }

    /// The rows of a file that [`ensure`](Self::ensure) gave. `adjust` says whether they will be adjusted.
    pub fn read(&self, path: &Path, adjust: bool, findings: &mut Findings) -> Result<Frame> {
        let about = || format!("{} from {}", self.symbol, self.provider.name());
        let mut frame = kept::read(path, self.symbol, findings).with_context(about)?;
        let is_daily = path
            .parent()
            .is_some_and(|folder| folder.ends_with(DAILY.to_string()));
        if is_daily
            && self.provider == Provider::Yahoo
            && self.symbol.to_uppercase().ends_with("=X")
        {
            let mut notes = Findings::default();
            frame = currency::repair(&frame, 0, &mut notes);
            notes
                .notes
                .into_iter()
                .for_each(|note| findings.about(self.symbol, 1, note.text));
        }
        match is_daily && self.is_built_from_days() {
            true => longer_bars::from_days(&frame, self.interval, adjust),
            false => Ok(frame),
        }
    }

    fn is_built_from_days(&self) -> bool {
        self.provider == Provider::Yahoo && !matches!(self.interval, Span::Fixed(..=DAY))
    }

    fn path(&self, folder: &Path) -> PathBuf {
        let folder = folder
            .join(self.provider.name())
            .join(self.interval.to_string());
        folder.join(format!("{}.csv", escaped(self.symbol)))
    }

    fn file(&self, folder: &Path, findings: &mut Findings) -> Result<PathBuf> {
        // A day more at each end covers every time zone, and a longer bar that `end` cuts.
        let day = time::start_of_day;
        let wanted = Dates {
            from: self.window.start.map(|start| day(start.from) - DAY),
            until: self
                .window
                .end
                .map(|end| day(self.interval.shift(end.until, 1)) + DAY),
        };
        let path = self.path(folder);
        if !self.is_built_from_days() {
            return self.update(&path, wanted, findings);
        }
        // Yahoo's own weeks and months, if they were kept, serve until there are days.
        let daily = Download {
            interval: DAILY,
            ..*self
        };
        let days = daily.path(folder);
        if daily.usable(&days, wanted)?.is_some() || self.usable(&path, wanted)?.is_none() {
            let days = daily.update(&days, wanted, findings)?;
            if !kept::is_refusal(&days) || dates_of(&path)?.is_none() {
                return Ok(days);
            }
        }
        let text = "these are Yahoo's own weeks or months, which can be faulty; `--refresh` builds them from its days";
        findings.about(self.symbol, 1, text);
        Ok(path)
    }

    /// The kept file that answers for these dates, if the service need not be asked.
    fn usable(&self, path: &Path, wanted: Dates) -> Result<Option<PathBuf>> {
        let file = if path.exists() {
            path.to_owned()
        } else {
            path.with_extension(kept::REFUSAL)
        };
        let covers = dates_of(&file)?.is_some_and(|kept| kept.with(wanted) == kept);
        Ok((covers && (self.offline || !self.refresh)).then_some(file))
    }

    fn update(&self, path: &Path, wanted: Dates, findings: &mut Findings) -> Result<PathBuf> {
        if let Some(file) = self.usable(path, wanted)? {
            return Ok(file);
        }
        ensure!(
            !self.offline,
            "these dates are not downloaded yet; `run` downloads them"
        );
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        // Without it, two runs could each extend the file and one lose the other's bars.
        let lock = path.with_extension("lock");
        let file =
            File::create(&lock).with_context(|| format!("cannot write in {}", folder.display()))?;
        let _turn = Turn::take(&file, &lock)?;
        if let Some(file) = self.usable(path, wanted)? {
            return Ok(file);
        }
        let kept = dates_of(path)?;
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
    ) -> Result<PathBuf> {
        let kept = match kept_dates {
            Some(_) => bars_of(&kept::read(path, self.symbol, &mut Findings::default())?),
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
        let (fetched, reason) = match self.provider.fetch(&request, findings) {
            Ok(fetched) => (fetched, None),
            Err(fault) => (Vec::new(), Some(fault.downcast::<NoBars>()?.0)),
        };
        let (bars, revised) = history::extend(kept, fetched);
        let cannot_write = || format!("cannot write {}", path.display());
        if bars.is_empty() {
            let reason = reason
                .as_deref()
                .unwrap_or("the service has no finished bars in these dates");
            let refusal = path.with_extension(kept::REFUSAL);
            kept::write_refusal(&refusal, dates, reason).with_context(cannot_write)?;
            return Ok(refusal);
        }
        kept::write(path, self.symbol, self.interval, dates, &bars).with_context(cannot_write)?;
        if reason.is_some() {
            findings.about(
                self.symbol,
                1,
                "the service no longer has the symbol, so the kept bars are used",
            );
        }
        if let Some(first) = revised.first() {
            let place = format!("{} from {}", self.symbol, first.stamp);
            findings.about(
                &place,
                revised.len(),
                "history was revised; bars changed: {n}",
            );
        }
        Ok(path.to_owned())
    }
}
