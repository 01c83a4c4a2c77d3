//! Files that appear whole or not at all, and locks between processes.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// A marker that one process has kept for this long was left behind by a crash.
const ABANDONED: Duration = Duration::from_secs(30);

/// An empty file in `folder`, to be filled and then renamed. It vanishes if it is dropped.
pub fn aside(folder: &Path) -> Result<NamedTempFile> {
    let create = || {
        fs::create_dir_all(folder)?;
        // Opened like any other file, so that it is as readable as the user's umask says.
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(".quantdag-")
            .make_in(folder, |path| File::create_new(path))
    };
    create().with_context(|| format!("cannot write in {}", folder.display()))
}

/// Writes a file aside and then renames it, so that a failure leaves an earlier file as it was.
/// That file's permissions are kept, and so is a link to it.
pub fn replace(path: &Path, write: impl FnOnce(File) -> Result<()>) -> Result<()> {
    let replace = || {
        let earlier = path.metadata().ok();
        // A named pipe or a device has no content to lose.
        if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
            return write(File::create(path)?);
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let file = aside(target.parent().unwrap_or(Path::new("")))?;
        if let Some(earlier) = earlier {
            // Some file systems have none.
            file.as_file().set_permissions(earlier.permissions()).ok();
        }
        write(file.as_file().try_clone()?)?;
        // A network file system may tell only now that it is full.
        file.as_file().sync_data()?;
        Ok(file
            .persist(target)
            .map(drop)
            .map_err(|failed| failed.error)?)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Whether an error comes of a file or a file system that this user may not change.
pub fn is_read_only(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|c| c.downcast_ref::<io::Error>());
    causes.any(|cause| {
        matches!(
            cause.kind(),
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
        )
    })
}

/// Whether this system takes a file's name for a device. `PRN` is also a ticker.
pub fn is_device(name: &str) -> bool {
    cfg!(windows) && is_device_on_windows(name)
}

fn is_device_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    matches!(
        stem.to_ascii_uppercase().as_bytes(),
        b"CON"
            | b"PRN"
            | b"AUX"
            | b"NUL"
            | [b'C', b'O', b'M', b'0'..=b'9']
            | [b'L', b'P', b'T', b'0'..=b'9']
    )
}

/// One process's turn at a file. It lasts until both this and the file are dropped.
pub struct Turn {
    marker: Option<PathBuf>,
}

impl Turn {
    /// Waits for the lock of `file`, which is open at `path`. The file systems of some clusters have
    /// no locks; there, the turn goes to whoever makes a marker beside the file.
    pub fn take(file: &File, path: &Path) -> io::Result<Self> {
        if file.lock().is_ok() {
            return Ok(Self { marker: None });
        }
        let marker = path.with_added_extension("held");
        let (mut holder, mut since) = (None, Instant::now());
        loop {
            match File::create_new(&marker) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => {
                    return made.map(|_| Self {
                        marker: Some(marker),
                    });
                }
            }
            // Timed by our own clock, since the server's may differ.
            let made_at = marker.metadata().and_then(|file| file.modified()).ok();
            if made_at != holder {
                (holder, since) = (made_at, Instant::now());
            } else if since.elapsed() > ABANDONED {
                fs::remove_file(&marker)?;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some(marker) = &self.marker {
            fs::remove_file(marker).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_keeps_some_names_whatever_their_case_and_ending() {
        assert!(
            ["PRN", "con.csv", "Com1", "nul.a.b"]
                .into_iter()
                .all(is_device_on_windows)
        );
        assert!(
            !["PRNT", "a.con", "COM", "LPT10"]
                .into_iter()
                .any(is_device_on_windows)
        );
    }
}
