//! The sled index: the list of records in each recent pack, which spares a run from scanning them.
//!
//! sled admits one process, so it is opened once, briefly, under a file lock. It can panic on a
//! damaged file, so it is opened only if its files are as they were left, and is rebuilt otherwise.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::pack::{Pack, Record};
use crate::store::Hash;

const DATABASE: &str = "index.sled";
/// Locked while the database is open, and holding the hash of its files while it is closed.
const SEAL: &str = "index.sled.seal";

/// The records of each pack. It fails where the folder is read-only or full, or has no locks.
pub fn contents(folder: &Path, packs: &[Pack]) -> Result<Vec<Vec<Record>>> {
    // sled starts its threads once, so a forked process would wait for them in vain.
    static FIRST_PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);
    ensure!(
        *FIRST_PROCESS == std::process::id(),
        "the process is a fork"
    );
    let mut lock = open_seal(folder)?;
    if packs.is_empty() {
        return Ok(Vec::new());
    }
    lock.lock()?;
    let (database, mut sealed) = (folder.join(DATABASE), Vec::new());
    lock.read_to_end(&mut sealed)?;
    if sealed != seal(&database).0 {
        tracing::debug!("rebuilding the index");
        for file in files(&database) {
            fs::remove_file(file)?;
        }
    }
    let contents = update(&open(&database)?, packs)?;
    lock.set_len(0)?;
    lock.rewind()?;
    lock.write_all(&seal(&database).0)?;
    Ok(contents)
}

/// On Windows, a file that is open only for appending can be neither locked nor shortened, and a
/// locked file can be read only through the handle that holds the lock.
fn open_seal(folder: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    options.open(folder.join(SEAL))
}

pub fn size(folder: &Path) -> u64 {
    files(&folder.join(DATABASE))
        .iter()
        .filter_map(|file| file.metadata().ok())
        .map(|file| file.len())
        .sum()
}

/// Makes the next run rebuild the index, which also gives back the space that sled keeps.
pub fn discard(folder: &Path) -> Result<()> {
    let lock = open_seal(folder)?;
    // Where there are no locks, nobody has the index open.
    lock.lock().ok();
    lock.set_len(0)?;
    Ok(files(&folder.join(DATABASE))
        .iter()
        .try_for_each(fs::remove_file)?)
}

fn open(database: &Path) -> sled::Result<sled::Db> {
    let config = sled::Config::new()
        .path(database)
        .flush_every_ms(None)
        .segment_size(1 << 16);
    // The process before may still be letting go of sled's own lock.
    for _ in 0..500 {
        match config.open() {
            Err(sled::Error::Io(error))
                if error.kind() == ErrorKind::WouldBlock
                    || error.to_string().contains("WouldBlock") =>
            {
                std::thread::sleep(Duration::from_millis(10));
            }
            opened => return opened,
        }
    }
    config.open()
}

fn update(database: &sled::Db, packs: &[Pack]) -> Result<Vec<Vec<Record>>> {
    let keys: Vec<_> = packs.iter().map(|pack| pack.key().0).collect();
    let mut contents = Vec::new();
    for (pack, key) in packs.iter().zip(&keys) {
        let listed = database
            .get(key)?
            .and_then(|bytes| postcard::from_bytes(&bytes).ok());
        contents.push(match listed {
            Some(records) => records,
            None => {
                let records = pack.scan();
                database.insert(key, postcard::to_stdvec(&records)?)?;
                records
            }
        });
    }
    let current: std::collections::HashSet<&[u8]> = keys.iter().map(|key| &key[..]).collect();
    for key in database.iter().keys() {
        let key = key?;
        if !current.contains(&*key) {
            database.remove(key)?;
        }
    }
    database.flush()?;
    Ok(contents)
}

/// The files that sled makes, and no others.
fn files(database: &Path) -> Vec<PathBuf> {
    let names = |folder: &Path, ours: fn(&str) -> bool| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let ours = entries.filter(|entry| entry.file_name().to_str().is_some_and(ours));
        ours.map(|entry| entry.path()).collect::<Vec<_>>()
    };
    let mut files = names(database, |name| {
        name == "conf" || name == "db" || name.starts_with("snap.")
    });
    files.extend(names(&database.join("blobs"), |name| {
        name.parse::<u64>().is_ok()
    }));
    files.sort();
    files
}

fn seal(database: &Path) -> Hash {
    Hash::of(&Vec::from_iter(
        files(database).iter().map(|file| Hash::of_file(file).ok()),
    ))
}
