//! The content of the files that a task reads.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use crate::store::Hash;

/// Files are always hashed. Their size and time only show whether one changed during the run, when
/// a result would otherwise be stored under the key of the old content.
#[derive(Clone, Debug, Default)]
pub struct Fingerprint {
    pub hash: Hash,
    /// Without any code.
    pub of_files: Hash,
    stamps: Vec<(PathBuf, Stamp)>,
}

type Stamp = (u64, Option<SystemTime>);

fn stamp(path: &Path) -> std::io::Result<Stamp> {
    path.metadata()
        .map(|file| (file.len(), file.modified().ok()))
}

impl Fingerprint {
    pub fn of(files: impl IntoIterator<Item = PathBuf>) -> Result<Self> {
        let (mut hashes, mut stamps) = (Vec::new(), Vec::new());
        for path in files {
            let read = stamp(&path).and_then(|stamp| Ok((stamp, Hash::of_file(&path)?)));
            let (stamp, hash) = read.with_context(|| format!("cannot read {}", path.display()))?;
            hashes.push(hash);
            stamps.push((path, stamp));
        }
        Ok(Self {
            hash: Hash::of(&hashes),
            of_files: Hash::of(&hashes),
            stamps,
        })
    }

    /// Also covers the code of a kind that a program registered.
    pub fn with_code(self, code: Option<Hash>) -> Self {
        Self {
            hash: Hash::of(&(self.hash, code)),
            ..self
        }
    }

    pub fn ensure_unchanged(&self) -> Result<()> {
        for (path, before) in &self.stamps {
            ensure!(
                stamp(path).is_ok_and(|now| now == *before),
                "{} changed during the run; run again",
                path.display()
            );
        }
        Ok(())
    }
}
