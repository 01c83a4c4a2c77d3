//! Measures, verifies and trims the cache of results. It touches packs and the index, nothing else.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use super::catalog::KnownPack;
use super::pack::{Pack, Writer};
use super::segment::Segment;
use super::{folder_in, index};

#[derive(Debug, Default, Serialize)]
pub struct Usage {
    pub packs: usize,
    pub records: usize,
    pub bytes: u64,
}

#[derive(Debug, Serialize)]
pub struct Collected {
    pub removed_packs: usize,
    pub removed_bytes: u64,
    pub kept_bytes: u64,
}

fn packs(cache: &Path) -> Result<Vec<Pack>> {
    Pack::list(&folder_in(cache))
        .with_context(|| format!("cannot read the cache in {}", cache.display()))
}

pub fn usage(cache: &Path) -> Result<Usage> {
    let packs = packs(cache)?;
    let segments = Segment::paths(&folder_in(cache))
        .into_iter()
        .flat_map(|path| path.metadata());
    let indexes = index::size(&folder_in(cache)) + segments.map(|file| file.len()).sum::<u64>();
    Ok(Usage {
        packs: packs.len(),
        records: packs.iter().map(|pack| pack.scan().len()).sum(),
        bytes: packs.iter().map(|pack| pack.size).sum::<u64>() + indexes,
    })
}

/// How many packs there are, and those that hold a damaged or unfinished record.
pub fn verify(cache: &Path) -> Result<(usize, Vec<PathBuf>)> {
    let packs = packs(cache)?;
    let damaged = packs.par_iter().filter(|pack| !pack.is_intact());
    Ok((
        packs.len(),
        damaged.map(|pack| pack.path.to_path_buf()).collect(),
    ))
}

/// Removes packs unused for longer than `max_age`, then the least recently used until the rest
/// fit in `max_size`, and those in `damaged`. A run that loses a pack under it recomputes.
pub fn collect(
    cache: &Path,
    max_size: Option<u64>,
    max_age: Option<Duration>,
    damaged: &[PathBuf],
    dry_run: bool,
) -> Result<Collected> {
    remove(&folder_in(cache), dry_run, |pack, kept| {
        let too_old =
            max_age.is_some_and(|age| pack.last_used.elapsed().is_ok_and(|unused| unused > age));
        too_old
            || max_size.is_some_and(|size| kept > size)
            || damaged.iter().any(|path| **path == *pack.path)
    })
}

/// Brings the folder down to `max_size` without losing what the present call has used of `known`.
/// Unused packs go first. Then those that are mostly unused give up their
/// used records, or a daily run that needs one record from each earlier day would keep them all.
pub(super) fn trim(folder: &Path, known: &[KnownPack], max_size: u64) -> Result<()> {
    let used = known.iter().filter(|k| k.is_new || !k.used.is_empty());
    let paths: HashSet<_> = used.clone().map(|known| &known.pack.path).collect();
    let goes = |pack: &Pack, kept| kept > max_size && !paths.contains(&pack.path);
    let mut size = remove(folder, false, goes)?.kept_bytes;
    let (mut emptied, mut writer) = (HashSet::new(), None::<Writer>);
    for known in used.filter(|known| !known.is_new && 2 * known.used_bytes < known.pack.size) {
        if size <= max_size {
            break;
        }
        let open = writer.take().filter(|writer| !writer.is_full());
        let writer = writer.insert(open.map_or_else(|| Writer::create(folder), Ok)?);
        let before = writer.pack().size;
        let records = known.pack.scan();
        for record in records.iter().filter(|r| known.used.contains(&r.start)) {
            if let Some(intact) = known.pack.read(record) {
                writer.append(record.id, &intact)?;
            }
        }
        size = (size + writer.pack().size - before).saturating_sub(known.pack.size);
        emptied.insert(&known.pack.path);
    }
    remove(folder, false, |pack, _| emptied.contains(&pack.path)).map(drop)
}

/// Offers each pack to `goes`, least recently used first, with the size of all that are left.
fn remove(folder: &Path, dry_run: bool, goes: impl Fn(&Pack, u64) -> bool) -> Result<Collected> {
    let mut packs =
        Pack::list(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    packs.sort_by_key(|pack| pack.last_used);
    let mut collected = Collected {
        removed_packs: 0,
        removed_bytes: 0,
        kept_bytes: packs.iter().map(|pack| pack.size).sum(),
    };
    let mut kept = HashSet::new();
    for pack in packs {
        if !goes(&pack, collected.kept_bytes) {
            kept.insert(pack.key());
            continue;
        }
        if !dry_run
            && let Err(error) = std::fs::remove_file(&pack.path)
            && error.kind() != ErrorKind::NotFound
        {
            return Err(error).with_context(|| format!("cannot remove {}", pack.path.display()));
        }
        collected.removed_packs += 1;
        collected.removed_bytes += pack.size;
        collected.kept_bytes -= pack.size;
    }
    if !dry_run && collected.removed_packs > 0 {
        Segment::remove_useless(folder, |pack| kept.contains(pack));
        index::discard(folder)?;
    }
    Ok(collected)
}
