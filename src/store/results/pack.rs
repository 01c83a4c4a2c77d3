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
        let mut checksum = Checksum::default();
        checksum.write_all(&payload).ok()?;
        (stored == checksum.header(record.id).bytes).then_some(payload)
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

pub struct Header {
    id: Hash,
    length: u64,
    bytes: [u8; HEADER],
}

impl Header {
    pub fn of(id: Hash, value: &impl Serialize) -> Self {
        let checksum = postcard::to_io(value, Checksum::default());
        checksum.expect("the value has a known length").header(id)
    }
}

/// It only has to reveal damage, so it need not be a hash that keys could rest on.
#[derive(Default)]
struct Checksum {
    hasher: XxHash3_64,
    length: u64,
}

impl Checksum {
    fn header(mut self, id: Hash) -> Header {
        self.hasher.write(&id.0);
        let mut bytes = [0; HEADER];
        bytes[..16].copy_from_slice(&id.0);
        bytes[16..24].copy_from_slice(&self.length.to_le_bytes());
        bytes[24..].copy_from_slice(&self.hasher.finish().to_le_bytes());
        Header {
            id,
            length: self.length,
            bytes,
        }
    }
}

impl Write for Checksum {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.write(bytes);
        self.length += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Writer {
    file: BufWriter<File>,
    pack: Pack,
}

impl Writer {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let path = new_path(folder, SUFFIX);
        let file = BufWriter::with_capacity(1 << 18, File::create_new(&path)?);
        Ok(Self {
            file,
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

    /// Appends a record of another pack, unless it is damaged.
    pub fn copy(&mut self, from: &Pack, record: &Record) -> io::Result<()> {
        let Some(payload) = from.read(record) else {
            return Ok(());
        };
        let mut checksum = Checksum::default();
        checksum.write_all(&payload)?;
        self.file.write_all(&checksum.header(record.id).bytes)?;
        self.file.write_all(&payload)?;
        self.pack.size += record.size();
        self.file.flush()
    }

    pub fn append(&mut self, header: Header, value: &impl Serialize) -> io::Result<Record> {
        let Header { id, length, bytes } = header;
        self.file.write_all(&bytes)?;
        let mut sink = Sink {
            file: &mut self.file,
            error: None,
        };
        postcard::to_io(value, &mut sink)
            .map(drop)
            .map_err(|error| sink.error.unwrap_or(io::Error::other(error)))?;
        let record = Record {
            id,
            start: self.pack.size,
            length,
        };
        self.pack.size += HEADER as u64 + length;
        Ok(record)
    }
}

/// Keeps the cause of a failed write, which postcard discards.
struct Sink<'a> {
    file: &'a mut BufWriter<File>,
    error: Option<io::Error>,
}

impl Sink<'_> {
    fn keep(&mut self, error: io::Error) -> io::Error {
        self.error.insert(error).kind().into()
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| self.keep(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|error| self.keep(error))
    }
}
