//! The cache of computed results: records by id, in append-only packs under `CACHE/results`.
//!
//! Each run writes its own packs, so runs share a cache with no lock but a brief one on the index.
//! Every read is verified, and whatever is missing or damaged is a miss.

mod index;
mod pack;
pub mod upkeep;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Hash;
use pack::{Header, Pack, Record, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadWrite,
    /// Changes nothing on disk.
    ReadOnly,
    /// Reads and writes packs but never opens sled, which network file systems do not suit.
    WithoutIndex,
}

pub struct Results {
    folder: PathBuf,
    access: Access,
    catalog: Mutex<Catalog>,
    /// With its position in the catalog.
    writer: Mutex<Option<(usize, Writer)>>,
}

#[derive(Default)]
struct Catalog {
    /// Each with whether this run has marked it as used.
    packs: Vec<(Pack, bool)>,
    records: HashMap<Hash, (usize, Record)>,
}

impl Catalog {
    fn add(&mut self, pack: Pack, records: Vec<Record>) -> usize {
        let position = self.packs.len();
        self.packs.push((pack, false));
        self.records.extend(
            records
                .into_iter()
                .map(|record| (record.id, (position, record))),
        );
        position
    }
}

fn folder_in(cache: &Path) -> PathBuf {
    cache.join("results")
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
        if access != Access::ReadOnly {
            std::fs::create_dir_all(&folder).with_context(cannot)?;
        }
        let packs = Pack::list(&folder).with_context(cannot)?;
        let contents = match access {
            Access::ReadWrite => index::contents(&folder, &packs).with_context(cannot)?,
            _ => packs.iter().map(Pack::scan).collect(),
        };
        let mut catalog = Catalog::default();
        catalog.records.reserve(contents.iter().map(Vec::len).sum());
        // Packs are listed oldest first, so a record that was written again replaces its first copy.
        for (pack, records) in packs.into_iter().zip(contents) {
            catalog.add(pack, records);
        }
        Ok(Self {
            folder,
            access,
            catalog: Mutex::new(catalog),
            writer: Mutex::default(),
        })
    }

    /// Catches up with what other processes have added to the folder, or removed from it.
    pub fn refresh(&self) -> Result<()> {
        let cannot = || format!("cannot use {} for results", self.folder.display());
        std::fs::create_dir_all(&self.folder).with_context(cannot)?;
        let (mut writer, mut catalog) = (locked(&self.writer), locked(&self.catalog));
        let mut listed: BTreeMap<_, _> = Pack::list(&self.folder)
            .with_context(cannot)?
            .into_iter()
            .map(|pack| (pack.path.clone(), pack))
            .collect();
        let mut unchanged = Vec::new();
        for (pack, used) in &mut catalog.packs {
            let is_same = listed
                .get(&pack.path)
                .is_some_and(|now| now.size == pack.size);
            unchanged.push(is_same && listed.remove(&pack.path).is_some());
            *used = false;
        }
        if unchanged.contains(&false) {
            catalog
                .records
                .retain(|_, (position, _)| unchanged[*position]);
            writer.take_if(|(position, _)| !unchanged[*position]);
        }
        for pack in listed.into_values() {
            let records = pack.scan();
            catalog.add(pack, records);
        }
        Ok(())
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
            .and_then(|bytes| postcard::from_bytes(&bytes).ok());
        if value.is_none() {
            tracing::debug!(%id, "a cached record is missing or damaged");
            locked(&self.catalog).records.remove(&id);
        }
        value
    }

    /// Stores a value under its own hash.
    pub fn put_object(&self, value: &impl Serialize) -> Result<Hash> {
        let hash = Hash::of_large(value);
        if !self.has(hash) {
            self.put(hash, value)?;
        }
        Ok(hash)
    }

    fn find(&self, id: Hash) -> Option<(Pack, Record)> {
        let mut catalog = locked(&self.catalog);
        let (position, record) = *catalog.records.get(&id)?;
        let (pack, used) = &mut catalog.packs[position];
        if self.keeps_writes() && !std::mem::replace(used, true) {
            pack.mark_used();
        }
        Some((pack.clone(), record))
    }

    /// Stores a value under a key, in place of any earlier one.
    pub fn put(&self, id: Hash, value: &impl Serialize) -> Result<()> {
        if !self.keeps_writes() {
            return Ok(());
        }
        let cannot = || format!("cannot write to the cache in {}", self.folder.display());
        let header = Header::of(id, value);
        let mut slot = locked(&self.writer);
        // Taken out, so that nothing is appended after a write that failed halfway.
        let (position, mut writer) = match slot.take().filter(|(_, writer)| !writer.is_full()) {
            Some(open) => open,
            None => {
                let (pack, writer) = Writer::create(&self.folder).with_context(cannot)?;
                (locked(&self.catalog).add(pack, Vec::new()), writer)
            }
        };
        let record = writer.append(header, value).with_context(cannot)?;
        let mut catalog = locked(&self.catalog);
        catalog.packs[position].0.size = writer.size();
        catalog.records.insert(id, (position, record));
        *slot = Some((position, writer));
        Ok(())
    }
}
