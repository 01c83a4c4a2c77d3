//! A pack: a file of records that one run appends to.
//!
//! Each record is its id (16 bytes), its payload's length (8, little-endian), an XXH3 checksum of id and
//! payload (8), and the payload. Nothing is synced: a record cut short is ignored, and recomputed.

use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use twox_hash::XxHash3_64;

use crate::store::Hash;

const SUFFIX: &str = ".qdpack";
const HEADER: usize = 32;
/// Clean-up removes whole packs, so they stay small.
const FULL: u64 = 16 << 20;
/// A larger payload is not held in memory, but goes to a pack of its own as it is made.
const LARGE: usize = 2 << 20;

#[derive(Clone, Debug)]
pub struct Pack {
    pub path: Arc<Path>,
    pub size: u64,
    pub last_used: SystemTime,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Record {
    pub id: Hash,
    pub start: u64,
    pub length: u64,
}

/// A new file's name is the time, so that files sort by age, and a random number.
pub fn new_path(folder: &Path, suffix: &str) -> PathBuf {
    let micros = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_micros() as u64;
    folder.join(format!(
        "{micros:016x}{:016x}{suffix}",
        rand::random::<u64>()
    ))
}

/// The files that are named as [`new_path`] names them, oldest first.
pub fn own_files(folder: &Path, suffix: &str) -> io::Result<Vec<(PathBuf, fs::Metadata)>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let own = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let stem = name.to_str()?.strip_suffix(suffix)?;
        let is_ours = stem.len() == 32 && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
        Some((
            entry.path(),
            entry
                .metadata()
                .ok()
                .filter(|file| is_ours && file.is_file())?,
        ))
    };
    let mut files: Vec<_> = entries.flatten().filter_map(own).collect();
    files.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(files)
}

impl Pack {
    /// Oldest first.
    pub fn list(folder: &Path) -> io::Result<Vec<Pack>> {
        let pack = |(path, file): (PathBuf, fs::Metadata)| {
            Some(Pack {
                path: path.into(),
                size: file.len(),
                last_used: file.modified().ok()?,
            })
        };
        Ok(own_files(folder, SUFFIX)?
            .into_iter()
            .filter_map(pack)
            .collect())
    }

    /// Indexes list a pack under its name and size, so one that has grown or shrunk is scanned again.
    pub fn key(&self) -> Hash {
        Hash::of(&(
            self.path.file_name().map(|name| name.as_encoded_bytes()),
            self.size,
        ))
    }

    /// The records up to the first that is cut short.
    pub fn scan(&self) -> Vec<Record> {
        let Ok(mut file) = File::open(&self.path).map(BufReader::new) else {
            return Vec::new();
        };
        let mut start = 0;
        let next = || {
            let mut header = [0; HEADER];
            file.read_exact(&mut header).ok()?;
            let (id, rest) = header.split_first_chunk()?;
            let length = u64::from_le_bytes(*rest.first_chunk()?);
            let record = Record {
                id: Hash(*id),
                start,
                length,
            };
            start = record.end().filter(|&end| end <= self.size)?;
            file.seek_relative(length as i64).ok()?;
            Some(record)
        };
        std::iter::from_fn(next).collect()
    }

    /// A record's payload, if it is intact.
    pub fn read(&self, record: &Record) -> Option<Vec<u8>> {
        record.end().filter(|&end| end <= self.size)?;
        let mut file = File::open(&self.path).ok()?;
        file.seek(SeekFrom::Start(record.start)).ok()?;
        let mut stored = [0; HEADER];
        file.read_exact(&mut stored).ok()?;
        let mut payload = Vec::with_capacity(record.length as usize);
        file.take(record.length).read_to_end(&mut payload).ok()?;
        (stored == Checksum::of(&payload).header(record.id)).then_some(payload)
    }

    pub fn is_intact(&self) -> bool {
        let records = self.scan();
        records.last().map_or(Some(0), Record::end) == Some(self.size)
            && records.iter().all(|record| self.read(record).is_some())
    }

    /// A pack's time of last use is its file's. Failing to set it only makes clean-up less wise.
    pub fn mark_used(&self) {
        let file = File::options().write(true).open(&self.path);
        file.and_then(|file| file.set_modified(SystemTime::now()))
            .ok();
    }
}

impl Record {
    /// With its header.
    pub fn size(&self) -> u64 {
        self.length.saturating_add(HEADER as u64)
    }

    fn end(&self) -> Option<u64> {
        self.length.checked_add(self.start + HEADER as u64)
    }
}

/// It only has to reveal damage, so it need not be a hash that keys could rest on.
#[derive(Default)]
struct Checksum {
    hasher: XxHash3_64,
    length: u64,
}

impl Checksum {
    fn of(bytes: &[u8]) -> Self {
        let mut checksum = Self::default();
        checksum.add(bytes);
        checksum
    }

    fn add(&mut self, bytes: &[u8]) {
        self.hasher.write(bytes);
        self.length += bytes.len() as u64;
    }

    fn header(mut self, id: Hash) -> [u8; HEADER] {
        self.hasher.write(&id.0);
        let mut bytes = [0; HEADER];
        bytes[..16].copy_from_slice(&id.0);
        bytes[16..24].copy_from_slice(&self.length.to_le_bytes());
        bytes[24..].copy_from_slice(&self.hasher.finish().to_le_bytes());
        bytes
    }
}

pub struct Writer {
    file: File,
    pack: Pack,
}

impl Writer {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let path = new_path(folder, SUFFIX);
        Ok(Self {
            file: File::create_new(&path)?,
            pack: Pack {
                path: path.into(),
                size: 0,
                last_used: SystemTime::now(),
            },
        })
    }

    pub fn pack(&self) -> &Pack {
        &self.pack
    }

    pub fn is_full(&self) -> bool {
        self.pack.size >= FULL
    }

    pub fn append(&mut self, id: Hash, payload: &[u8]) -> io::Result<Record> {
        // Most records are small, and then this makes one call to the system.
        let mut out = BufWriter::with_capacity(1 << 16, &self.file);
        out.write_all(&Checksum::of(payload).header(id))?;
        out.write_all(payload)?;
        out.flush()?;
        let (start, length) = (self.pack.size, payload.len() as u64);
        self.pack.size += HEADER as u64 + length;
        Ok(Record { id, start, length })
    }
}

/// A record whose payload is being written.
pub struct Draft<F> {
    /// The end of the payload.
    held: Vec<u8>,
    /// The pack that has the rest, if the payload is large.
    own: Option<Writer>,
    /// Of that rest.
    checksum: Checksum,
    new_pack: F,
}

pub enum Finished {
    /// A payload that has yet to be appended to some pack.
    Small(Vec<u8>),
    Large(Pack, Record),
}

impl<F: Fn() -> io::Result<Writer>> Draft<F> {
    pub fn new(new_pack: F) -> Self {
        Self {
            held: Vec::new(),
            own: None,
            checksum: Checksum::default(),
            new_pack,
        }
    }

    pub fn finish(mut self, id: Hash) -> io::Result<Finished> {
        let Some(Writer { mut file, mut pack }) = self.own else {
            return Ok(Finished::Small(self.held));
        };
        self.checksum.add(&self.held);
        let (start, length) = (0, self.checksum.length);
        // The header goes first, since other runs remember a pack's records by its size.
        file.rewind()?;
        file.write_all(&self.checksum.header(id))?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(&self.held)?;
        pack.size = HEADER as u64 + length;
        Ok(Finished::Large(pack, Record { id, start, length }))
    }

    #[cold]
    fn write_out(&mut self) -> io::Result<()> {
        let own = match &mut self.own {
            Some(own) => own,
            none => {
                let own = none.insert((self.new_pack)()?);
                // No record can be as long as this header says.
                own.file.write_all(&[u8::MAX; HEADER])?;
                own
            }
        };
        own.file.write_all(&self.held)?;
        self.checksum.add(&self.held);
        self.held.clear();
        Ok(())
    }
}

impl<F: Fn() -> io::Result<Writer>> Write for Draft<F> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.held.len() == LARGE {
            self.write_out()?;
        }
        let taken = bytes.len().min(LARGE - self.held.len());
        self.held.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
