//! A segment: the records of many packs in one file, sorted by id, and searched where it lies.
//!
//! It spares a run from loading what other pipelines have stored. The file holds the length of its
//! head (8 bytes, little-endian), the head's hash (16), the head, and then 32 bytes for each record.
//! Ids are hashes, so their leading bits deal them evenly into buckets, and a search reads one bucket.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::pack::{self, Record};
use crate::disk;
use crate::store::Hash;

const SUFFIX: &str = ".qdindex";
const PREFIX: usize = 24;
const RECORD: usize = 32;
const BUCKET_RECORDS: usize = 32;

pub struct Segment {
    pub path: PathBuf,
    file: File,
    head: Head,
    records_start: u64,
}

#[derive(Serialize, Deserialize)]
struct Head {
    /// The [`Pack::key`](super::pack::Pack::key) of each pack that it lists.
    packs: Vec<Hash>,
    /// Where each bucket starts among the records, and where the last one ends.
    buckets: Vec<u32>,
}

/// A record, and the position of its pack in [`Segment::packs`].
pub type Listed = (usize, Record);

impl Segment {
    /// Oldest first, with those that cannot be opened.
    pub fn paths(folder: &Path) -> Vec<PathBuf> {
        let files = pack::own_files(folder, SUFFIX).unwrap_or_default();
        files.into_iter().map(|(path, _)| path).collect()
    }

    pub fn open(path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let mut prefix = [0; PREFIX];
        file.read_exact(&mut prefix).ok()?;
        let (length, hash) = prefix.split_first_chunk()?;
        let (length, mut head) = (u64::from_le_bytes(*length), Vec::new());
        (&file).take(length).read_to_end(&mut head).ok()?;
        let head =
            (Hash::of_bytes(&head).0 == hash).then(|| postcard::from_bytes(&head).ok())??;
        let segment = Self {
            path: path.to_owned(),
            head,
            records_start: PREFIX as u64 + length,
            file,
        };
        let size = segment.records_start + (segment.len() * RECORD) as u64;
        (segment.file.metadata().ok()?.len() == size).then_some(segment)
    }

    /// Of records with one id, the last is kept.
    pub fn write(folder: &Path, packs: Vec<Hash>, mut records: Vec<Listed>) -> Result<()> {
        records.reverse();
        records.sort_by_key(|(_, record)| record.id);
        records.dedup_by_key(|(_, record)| record.id);
        let count = records.len() / BUCKET_RECORDS + 1;
        let start = |bucket| {
            records.partition_point(|(_, record)| bucket_of(record.id, count) < bucket) as u32
        };
        let buckets = (0..=count).map(start).collect();
        let head = postcard::to_stdvec(&Head { packs, buckets })?;
        disk::replace(&pack::new_path(folder, SUFFIX), |file| {
            let mut file = BufWriter::new(file);
            file.write_all(&(head.len() as u64).to_le_bytes())?;
            file.write_all(&Hash::of_bytes(&head).0)?;
            file.write_all(&head)?;
            for (pack, record) in &records {
                // A pack is closed long before a record could start beyond 32 bits.
                let place = (*pack as u64) << 32 | record.start;
                file.write_all(&record.id.0)?;
                file.write_all([place, record.length].map(u64::to_le_bytes).as_flattened())?;
            }
            Ok(file.flush()?)
        })
    }

    pub fn packs(&self) -> &[Hash] {
        &self.head.packs
    }

    pub fn len(&self) -> usize {
        self.head.buckets.last().map_or(0, |&end| end as usize)
    }

    pub fn find(&mut self, id: Hash) -> Option<Listed> {
        let bucket = bucket_of(id, self.head.buckets.len() - 1);
        let [start, end] = [bucket, bucket + 1].map(|bucket| self.head.buckets[bucket] as usize);
        self.read(start..end)
            .into_iter()
            .find(|(_, record)| record.id == id)
    }

    /// Nothing if it cannot be read, which only makes those results misses.
    pub fn read(&mut self, records: Range<usize>) -> Vec<Listed> {
        let mut bytes = vec![0; records.len() * RECORD];
        let start = SeekFrom::Start(self.records_start + (records.start * RECORD) as u64);
        if self
            .file
            .seek(start)
            .and_then(|_| self.file.read_exact(&mut bytes))
            .is_err()
        {
            return Vec::new();
        }
        let decode = |bytes: &[u8; RECORD]| {
            let [id, rest]: [[u8; 16]; 2] = bytemuck::cast(*bytes);
            let [place, length] = bytemuck::cast::<_, [[u8; 8]; 2]>(rest).map(u64::from_le_bytes);
            let start = place & u64::from(u32::MAX);
            (
                (place >> 32) as usize,
                Record {
                    id: Hash(id),
                    start,
                    length,
                },
            )
        };
        bytes.as_chunks().0.iter().map(decode).collect()
    }

    /// Removes the segments that list none of `packs`, or are damaged.
    pub fn remove_useless(folder: &Path, is_present: impl Fn(&Hash) -> bool) {
        for path in Self::paths(folder) {
            if Self::open(&path).is_none_or(|segment| !segment.packs().iter().any(&is_present)) {
                fs::remove_file(path).ok();
            }
        }
    }
}

fn bucket_of(id: Hash, buckets: usize) -> usize {
    (((u128::from_be_bytes(id.0) >> 64) * buckets as u128) >> 64) as usize
}
