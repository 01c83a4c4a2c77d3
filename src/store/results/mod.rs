//! The cache of computed results: records by id, in append-only packs under `CACHE/results`.
//!
//! Each run writes its own packs, so runs share a cache with no lock but a brief one on the index.
//! Every read is verified, and whatever is missing or damaged is a miss.

mod catalog;
mod compression;
mod index;
mod pack;
mod segment;
pub mod upkeep;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::Hash;
use crate::disk;
use catalog::{Catalog, KnownPack};
use pack::{Draft, Finished, Pack, Record, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadWrite,
    /// Changes nothing on disk.
    ReadOnly,
    /// Reads and writes packs but never opens sled, which network file systems do not suit.
    WithoutIndex,
    /// Finds nothing and keeps nothing.
    Unused,
}

pub struct Results {
    folder: PathBuf,
    access: Access,
    catalog: Mutex<Catalog>,
    writer: Mutex<Option<Writer>>,
    /// Where new results wait for the end of the run, if `folder` turned out to be read-only.
    spare: OnceLock<TempDir>,
}

fn folder_in(cache: &Path) -> PathBuf {
    cache.join("results")
}

/// Builds that lay payloads out differently must not find each other's records of equal content.
fn record_id(Hash(mut id): Hash) -> Hash {
    const LAYOUT: u8 = 1;
    id[15] ^= LAYOUT;
    Hash(id)
}

/// A panic while a lock was held leaves nothing that a verified read would trust.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(|poisoned| poisoned.into_inner())
}

impl Results {
    pub fn open(cache: &Path, access: Access) -> Result<Self> {
        let folder = folder_in(cache);
        let cannot = || format!("cannot use {} as the cache", cache.display());
        if access == Access::Unused {
            return Ok(Self::with(folder, access, Catalog::default()));
        }
        if access != Access::ReadOnly {
            std::fs::create_dir_all(&folder).with_context(cannot)?;
        }
        // The index only saves time, so a folder that cannot have one is scanned.
        let contents = |packs: &[Pack]| {
            let indexed = (access == Access::ReadWrite).then(|| index::contents(&folder, packs));
            if let Some(Err(error)) = &indexed {
                tracing::debug!("the index is not used: {error:#}");
            }
            let scanned = || packs.iter().map(Pack::scan).collect();
            Ok(indexed.and_then(Result::ok).unwrap_or_else(scanned))
        };
        let catalog = Catalog::of(&folder, contents).with_context(cannot)?;
        Ok(Self::with(folder, access, catalog))
    }

    fn with(folder: PathBuf, access: Access, catalog: Catalog) -> Self {
        Self {
            folder,
            access,
            catalog: Mutex::new(catalog),
            writer: Mutex::default(),
            spare: OnceLock::new(),
        }
    }

    /// Catches up with what other processes have added to the folder, or removed from it.
    pub fn refresh(&self) -> Result<()> {
        let cannot = || format!("cannot use {} for results", self.folder.display());
        std::fs::create_dir_all(&self.folder).with_context(cannot)?;
        let (mut writer, mut catalog) = (locked(&self.writer), locked(&self.catalog));
        let known = catalog
            .packs
            .iter_mut()
            .filter_map(|known| Some((known.pack.key(), known.records.take()?)));
        let mut known: HashMap<_, _> = known.collect();
        let mut contents = |pack: &Pack| known.remove(&pack.key()).unwrap_or_else(|| pack.scan());
        *catalog = Catalog::of(&self.folder, |packs| {
            Ok(packs.iter().map(&mut contents).collect())
        })
        .with_context(cannot)?;
        let is_recent = |own: &Pack| {
            catalog
                .packs
                .iter()
                .any(|known| known.records.is_some() && known.pack.key() == own.key())
        };
        writer.take_if(|writer| !is_recent(writer.pack()));
        Ok(())
    }

    /// Leaves the folder quick to open, and at most `max_size` bytes large if what the present call
    /// has used allows it.
    pub fn tidy(&self, max_size: u64) -> Result<()> {
        if self.access != Access::ReadWrite || self.spare.get().is_some() {
            return Ok(());
        }
        let (mut writer, mut catalog) = (locked(&self.writer), locked(&self.catalog));
        if catalog.is_crowded() {
            *writer = None;
            catalog.write_segment(&self.folder)?;
            index::discard(&self.folder)?;
        }
        let size: u64 = catalog.packs.iter().map(|known| known.pack.size).sum();
        if size > max_size {
            upkeep::trim(&self.folder, &catalog.packs, max_size)?;
        }
        Ok(())
    }

    /// A warning, if the present call has used more than `max_size` bytes.
    pub fn excess(&self, max_size: u64) -> Option<String> {
        let used = |known: &KnownPack| match known.is_new {
            true => known.pack.size,
            false => known.used_bytes,
        };
        let size: u64 = locked(&self.catalog).packs.iter().map(used).sum();
        (size > max_size).then(|| {
            format!(
                "this run's results take {} MB, which is over the cache's limit; they are kept only \
                 until another run needs the room, unless you raise `--cache-size`",
                size.div_ceil(1_000_000)
            )
        })
    }

    pub fn is_unused(&self) -> bool {
        self.access == Access::Unused
    }

    pub fn keeps_writes(&self) -> bool {
        self.access != Access::ReadOnly
    }

    /// Whether a record is listed; it may still turn out to be damaged. Counts as a use.
    pub fn has(&self, id: Hash) -> bool {
        self.find(id).is_some()
    }

    pub fn get<T: DeserializeOwned>(&self, id: Hash) -> Option<T> {
        let (pack, record) = self.find(id)?;
        let value = pack
            .read(&record)
            .and_then(compression::expand)
            .and_then(|bytes| postcard::from_bytes(&bytes).ok());
        if value.is_none() {
            tracing::debug!(%id, "a cached record is missing or damaged");
            locked(&self.catalog).mark_damaged(record.id);
        }
        value
    }

    fn find(&self, id: Hash) -> Option<(Pack, Record)> {
        let mut catalog = locked(&self.catalog);
        let (known, record) = catalog.find(record_id(id))?;
        if self.keeps_writes() && !known.is_new && known.used.insert(record.start) {
            known.used_bytes += record.size();
            if known.used.len() == 1 {
                known.pack.mark_used();
            }
        }
        Some((known.pack.clone(), record))
    }

    /// Stores a value under a key, in place of any earlier one.
    pub fn put(&self, id: Hash, value: &impl Serialize) -> Result<()> {
        if matches!(self.access, Access::ReadOnly | Access::Unused) {
            return Ok(());
        }
        let cannot = || format!("cannot write to the cache in {}", self.folder.display());
        let mut draft = Draft::new(|| self.new_pack().map_err(std::io::Error::other));
        compression::compress(value, &mut draft).with_context(cannot)?;
        let id = record_id(id);
        let payload = match draft.finish(id).with_context(cannot)? {
            Finished::Small(payload) => payload,
            Finished::Large(pack, record) => {
                locked(&self.catalog).add(&pack, record);
                return Ok(());
            }
        };
        let mut slot = locked(&self.writer);
        // Taken out, so that nothing is appended after a write that failed halfway.
        let mut writer = match slot.take().filter(|writer| !writer.is_full()) {
            Some(writer) => writer,
            None => self.new_pack().with_context(cannot)?,
        };
        let record = writer.append(id, &payload).with_context(cannot)?;
        locked(&self.catalog).add(writer.pack(), record);
        *slot = Some(writer);
        Ok(())
    }

    /// Whether the present call has results that the cache, being read-only, could not take.
    pub fn has_unkept(&self) -> bool {
        let is_unkept = |known: &KnownPack| !known.pack.path.starts_with(&self.folder);
        locked(&self.catalog).packs.iter().any(is_unkept)
    }

    /// A piece of a run is of no use unless its results are kept.
    fn new_pack(&self) -> Result<Writer> {
        match Writer::create(&self.folder).map_err(anyhow::Error::from) {
            Err(error) if self.access == Access::ReadWrite && disk::is_read_only(&error) => {
                let fresh = TempDir::with_prefix("quantdag-").context(error)?;
                Ok(Writer::create(self.spare.get_or_init(|| fresh).path())?)
            }
            created => created,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(results: &Results, numbers: std::ops::Range<u64>) {
        for number in numbers {
            results.put(Hash::of(&number), &(3 * number)).unwrap();
        }
        results.tidy(u64::MAX).unwrap();
    }

    #[test]
    fn records_are_found_after_they_move_to_segments_and_those_merge() {
        let cache = tempfile::tempdir().unwrap();
        let open = || Results::open(cache.path(), Access::ReadWrite).unwrap();
        let long_lived = open();
        fill(&long_lived, 0..25_000);
        open().put(Hash::of(&7_u64), &1_u64).unwrap();
        fill(&open(), 25_000..50_000);
        long_lived.refresh().unwrap();
        fill(&long_lived, 50_000..50_010);
        assert_eq!(segment::Segment::paths(&folder_in(cache.path())).len(), 1);
        for results in [open(), long_lived] {
            let in_memory = locked(&results.catalog)
                .packs
                .iter()
                .flat_map(|known| &known.records)
                .flatten()
                .count();
            assert_eq!(in_memory, 10);
            for number in (0..50_100_u64).step_by(7) {
                let expected =
                    (number < 50_010).then_some(if number == 7 { 1 } else { 3 * number });
                assert_eq!(results.get::<u64>(Hash::of(&number)), expected);
            }
        }
    }

    #[test]
    fn a_large_value_has_a_pack_of_its_own_and_is_a_miss_if_that_is_cut_short() {
        let cache = tempfile::tempdir().unwrap();
        let open = || Results::open(cache.path(), Access::ReadWrite).unwrap();
        let sizes = [10, (2 << 20) - 12, (2 << 20) - 11, 20, 7_000_001];
        let text = |size: usize| String::from_iter(('a'..='z').cycle().take(size));
        let found = |results: &Results| {
            sizes.map(|size| results.get::<String>(Hash::of(&size)) == Some(text(size)))
        };
        let results = open();
        for size in sizes {
            results.put(Hash::of(&size), &text(size)).unwrap();
        }
        assert_eq!([found(&results), found(&open())], [[true; 5]; 2]);
        assert_eq!(upkeep::verify(cache.path()).unwrap(), (3, Vec::new()));
        let last = Pack::list(&folder_in(cache.path())).unwrap().remove(2);
        let file = std::fs::File::options().write(true).open(&last.path);
        file.unwrap().set_len(last.size - 1).unwrap();
        assert_eq!(found(&open()), [true, true, true, true, false]);
    }

    #[test]
    fn one_record_in_use_does_not_keep_its_whole_pack() {
        let cache = tempfile::tempdir().unwrap();
        let (small, large) = (|day: u64| Hash::of(&day), |day: u64| Hash::of(&(day, 0)));
        for day in 0..20 {
            let results = Results::open(cache.path(), Access::ReadWrite).unwrap();
            for earlier in 0..day {
                assert_eq!(results.get::<u64>(small(earlier)), Some(earlier));
            }
            results.put(small(day), &day).unwrap();
            results.put(large(day), &vec![1_u8; 10_000]).unwrap();
            assert_eq!(results.excess(35_000), None);
            results.tidy(35_000).unwrap();
            let packs = Pack::list(&folder_in(cache.path())).unwrap();
            assert!(packs.iter().map(|pack| pack.size).sum::<u64>() <= 35_000);
        }
        let results = Results::open(cache.path(), Access::ReadWrite).unwrap();
        assert!(results.has(large(19)));
        assert!(results.excess(1000).is_some());
    }

    #[test]
    fn a_damaged_segment_gives_misses_or_the_right_values() {
        let cache = tempfile::tempdir().unwrap();
        let open = || Results::open(cache.path(), Access::ReadWrite).unwrap();
        fill(&open(), 0..21_000);
        let path = segment::Segment::paths(&folder_in(cache.path())).remove(0);
        let pristine = std::fs::read(&path).unwrap();
        for start in [0, 30, pristine.len() / 2] {
            let mut bytes = pristine.clone();
            bytes[start..]
                .iter_mut()
                .step_by(13)
                .for_each(|byte| *byte ^= 0x81);
            std::fs::write(&path, bytes).unwrap();
            let results = open();
            for number in (0..21_000_u64).step_by(11) {
                assert!(
                    results
                        .get::<u64>(Hash::of(&number))
                        .is_none_or(|value| value == 3 * number)
                );
            }
        }
    }
}
