//! Measures, verifies and trims the cache.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Engine;
use crate::engine::Result;
use crate::store::results::upkeep::{self, Collected, Usage};
use crate::table::Span;

/// What the cache folder holds. All but `results` are in bytes.
#[derive(Debug)]
pub struct CacheUsage {
    pub results: Usage,
    pub downloads: u64,
    pub runs: u64,
    pub predictions: u64,
}

impl Engine {
    pub fn cache_usage(&self) -> Result<CacheUsage> {
        let size = |folder| size_of(&self.cache().join(folder));
        Ok(CacheUsage {
            results: upkeep::usage(self.cache())?,
            downloads: size("downloads"),
            runs: size("runs"),
            predictions: size("predictions"),
        })
    }

    /// Checks every cached result. Returns how many packs there are, and the damaged ones, which
    /// `repair` removes.
    pub fn verify_cache(&self, repair: bool) -> Result<(usize, Vec<PathBuf>)> {
        let (packs, damaged) = self.install(|| upkeep::verify(self.cache()))?;
        upkeep::collect(self.cache(), None, None, &damaged, !repair)?;
        Ok((packs, damaged))
    }

    /// Removes results unused for longer than `max_age`, then the least recently used until the
    /// rest fit in `max_size` bytes. Downloads and records always stay.
    pub fn trim_cache(
        &self,
        max_size: Option<u64>,
        max_age: Option<Span>,
        dry_run: bool,
    ) -> Result<Collected> {
        let now = jiff::Timestamp::now().as_microsecond();
        let max_age = max_age.map(|age| Duration::from_micros(now.abs_diff(age.shift(now, -1))));
        Ok(upkeep::collect(
            self.cache(),
            max_size,
            max_age,
            &[],
            dry_run,
        )?)
    }
}

fn size_of(folder: &Path) -> u64 {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let size = |entry: std::fs::DirEntry| {
        entry.metadata().map_or(0, |file| {
            if file.is_dir() {
                size_of(&entry.path())
            } else {
                file.len()
            }
        })
    };
    entries.map(size).sum()
}
