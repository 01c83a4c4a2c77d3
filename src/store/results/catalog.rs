//! Where each record is. Those of recent packs are held in memory, and the rest are in segments.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::pack::{Pack, Record};
use super::segment::{Listed, Segment};
use crate::store::Hash;

/// With more recent records than this, they move to a segment.
const MOST_RECENT: usize = 20_000;

#[derive(Default)]
pub struct Catalog {
    /// Oldest first.
    pub packs: Vec<KnownPack>,
    /// By id, with the position of the pack. Absent for a record that turned out to be damaged.
    recent: HashMap<Hash, Option<Listed>>,
    /// Each with the positions of its packs, where they are still as it listed them.
    segments: Vec<(Segment, Vec<Option<usize>>)>,
}

pub struct KnownPack {
    pub pack: Pack,
    /// The present call has written it.
    pub is_new: bool,
    /// Where the records start that the present call has looked up, and their length in all.
    pub used: HashSet<u64>,
    pub used_bytes: u64,
    /// Absent if a segment lists them.
    pub records: Option<Vec<Record>>,
}

impl Catalog {
    /// `contents` gives the records of the packs that no segment lists.
    pub fn of(
        folder: &Path,
        contents: impl FnOnce(&[Pack]) -> Result<Vec<Vec<Record>>>,
    ) -> Result<Self> {
        let packs = Pack::list(folder)?;
        let positions: HashMap<_, _> = packs.iter().map(Pack::key).zip(0..).collect();
        let mut is_recent = vec![true; packs.len()];
        let mut catalog = Self::default();
        for segment in Segment::paths(folder)
            .iter()
            .filter_map(|path| Segment::open(path))
        {
            let own = Vec::from_iter(
                segment
                    .packs()
                    .iter()
                    .map(|key| positions.get(key).copied()),
            );
            own.iter()
                .flatten()
                .for_each(|&position| is_recent[position] = false);
            catalog.segments.push((segment, own));
        }
        let recent = packs
            .iter()
            .zip(&is_recent)
            .filter(|(_, is_recent)| **is_recent);
        let mut contents =
            contents(&Vec::from_iter(recent.map(|(pack, _)| pack.clone())))?.into_iter();
        // Oldest first, so a record that was written again replaces its first copy.
        for (pack, is_recent) in packs.into_iter().zip(is_recent) {
            catalog.add_pack(pack, is_recent.then(|| contents.next()).flatten());
        }
        Ok(catalog)
    }

    pub fn find(&mut self, id: Hash) -> Option<(&mut KnownPack, Record)> {
        let in_segment = |(segment, packs): &mut (Segment, Vec<Option<usize>>)| {
            let (pack, record) = segment.find(id)?;
            Some(((*packs.get(pack)?)?, record))
        };
        let (position, record) = match self.recent.get(&id) {
            Some(recent) => (*recent)?,
            None => self.segments.iter_mut().rev().find_map(in_segment)?,
        };
        Some((&mut self.packs[position], record))
    }

    /// Lists a record that was just appended to `pack`.
    pub fn add(&mut self, pack: &Pack, record: Record) {
        let known = self
            .packs
            .iter()
            .rposition(|known| known.pack.path == pack.path);
        let position = known.unwrap_or_else(|| self.add_pack(pack.clone(), None));
        let known = &mut self.packs[position];
        (known.pack.size, known.is_new) = (pack.size, true);
        known.records.get_or_insert_default().push(record);
        self.recent.insert(record.id, Some((position, record)));
    }

    pub fn mark_damaged(&mut self, id: Hash) {
        self.recent.insert(id, None);
    }

    pub fn is_crowded(&self) -> bool {
        self.recent.len() > MOST_RECENT
    }

    /// Writes the recent records as a segment. It takes in the segments that are not much larger, so
    /// that there are few of them and each record is rewritten only a few times.
    pub fn write_segment(&mut self, folder: &Path) -> Result<()> {
        let recent = self.packs.iter().enumerate().flat_map(|(position, known)| {
            known
                .records
                .iter()
                .flatten()
                .map(move |record| (position, *record))
        });
        let (mut records, mut merged) = (Vec::from_iter(recent), Vec::new());
        let mut is_listed = Vec::from_iter(self.packs.iter().map(|known| known.records.is_some()));
        for (segment, packs) in self.segments.iter_mut().rev() {
            let present = packs.iter().flatten().count();
            if segment.len() > 4 * records.len() && 2 * present > packs.len() {
                continue;
            }
            let moved = |(pack, record): Listed| Some(((*packs.get(pack)?)?, record));
            records.splice(
                ..0,
                segment.read(0..segment.len()).into_iter().filter_map(moved),
            );
            packs
                .iter()
                .flatten()
                .for_each(|&position| is_listed[position] = true);
            merged.push(segment.path.clone());
        }
        let listed = Vec::from_iter((0..self.packs.len()).filter(|&position| is_listed[position]));
        for (position, _) in &mut records {
            *position = listed.partition_point(|other| other < position);
        }
        let keys = listed
            .iter()
            .map(|&position| self.packs[position].pack.key());
        Segment::write(folder, keys.collect(), records)?;
        for path in merged {
            std::fs::remove_file(path).ok();
        }
        Ok(())
    }

    fn add_pack(&mut self, pack: Pack, records: Option<Vec<Record>>) -> usize {
        let position = self.packs.len();
        let listed = |record: &Record| (record.id, Some((position, *record)));
        self.recent.extend(records.iter().flatten().map(listed));
        self.packs.push(KnownPack {
            pack,
            is_new: false,
            used: HashSet::new(),
            used_bytes: 0,
            records,
        });
        position
    }
}
