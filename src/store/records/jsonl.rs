//! An append-only file of JSON lines that several processes share. Its first line names its kind
//! and format.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::check_format;
use crate::disk::{self, Turn};

pub struct JsonLines {
    pub path: PathBuf,
    pub kind: &'static str,
    pub format: u64,
}

#[derive(Serialize, Deserialize)]
struct Header {
    quantdag: String,
    format: u64,
}

impl JsonLines {
    /// Every entry, oldest first; none if the file is absent.
    pub fn read<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let read = || match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            file => {
                let mut file = file?;
                // Where there are no locks, a line that is being written is left out.
                file.lock_shared().ok();
                self.parse(&contents(&mut file)?)
            }
        };
        read().with_context(|| format!("cannot read {}", self.path.display()))
    }

    /// Appends what `new` makes of the present entries, while no other process can.
    pub fn append<T: Serialize + DeserializeOwned>(
        &self,
        new: impl FnOnce(Vec<T>) -> Vec<T>,
    ) -> Result<()> {
        let append = || -> Result<()> {
            let mut file = match self.open_to_add() {
                // Adding nothing needs no leave to write.
                Err(error) if disk::is_read_only(&error) => {
                    return new(self.read()?).first().map_or(Ok(()), |_| Err(error));
                }
                file => file?,
            };
            let _turn = Turn::take(&file, &self.path)?;
            let present = contents(&mut file)?;
            let entries = new(self.parse(&present)?);
            if entries.is_empty() {
                return Ok(());
            }
            let mut text = Vec::new();
            if present.is_empty() {
                let quantdag = self.kind.to_owned();
                serde_json::to_writer(
                    &mut text,
                    &Header {
                        quantdag,
                        format: self.format,
                    },
                )?;
            }
            // This also ends a line that a crash cut short.
            if !present.ends_with(b"\n") {
                text.push(b'\n');
            }
            for entry in &entries {
                serde_json::to_writer(&mut text, entry)?;
                text.push(b'\n');
            }
            if let Err(error) = file.write_all(&text) {
                // A full disk must not leave half a header behind.
                file.set_len(present.len() as u64)?;
                return Err(error.into());
            }
            Ok(file.sync_data()?)
        };
        append().with_context(|| format!("cannot add to {}", self.path.display()))
    }

    /// Windows cannot shorten a file that is open for appending. Reading it leads to its end too.
    fn open_to_add(&self) -> Result<File> {
        fs::create_dir_all(self.path.with_file_name(""))?;
        let mut options = File::options();
        options.read(true).write(true).append(!cfg!(windows));
        Ok(options.create(true).truncate(false).open(&self.path)?)
    }

    fn parse<T: DeserializeOwned>(&self, text: &[u8]) -> Result<Vec<T>> {
        if text.is_empty() {
            return Ok(Vec::new());
        }
        let mut lines = text.trim_ascii_end().split(|&byte| byte == b'\n');
        match serde_json::from_slice::<Header>(lines.next().unwrap_or_default()) {
            Ok(header) if header.quantdag == self.kind => check_format(header.format, self.format)?,
            _ => bail!(
                "it does not start as quantdag's log of {}; move it away",
                self.kind
            ),
        }
        let entry = |(line, number): (&[u8], usize)| {
            let entry = serde_json::from_slice(line).ok();
            if entry.is_none() {
                tracing::warn!(
                    "{}: line {number} is damaged, and is left out",
                    self.path.display()
                );
            }
            entry
        };
        Ok(lines.zip(2..).filter_map(entry).collect())
    }
}

fn contents(file: &mut File) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    file.read_to_end(&mut text)?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(folder: &tempfile::TempDir) -> JsonLines {
        let path = folder.path().join("log.jsonl");
        JsonLines {
            path,
            kind: "tests",
            format: 1,
        }
    }

    #[test]
    fn writers_take_turns() {
        let folder = tempfile::tempdir().unwrap();
        let count_on = || {
            for _ in 0..10 {
                log(&folder)
                    .append(|seen: Vec<usize>| vec![seen.len()])
                    .unwrap();
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(count_on))));
        assert_eq!(log(&folder).read::<usize>().unwrap(), Vec::from_iter(0..40));
    }

    #[test]
    fn a_line_cut_short_costs_only_itself() {
        let folder = tempfile::tempdir().unwrap();
        let log = log(&folder);
        log.append(|_| vec![[1], [2]]).unwrap();
        let text = fs::read(&log.path).unwrap();
        fs::write(&log.path, &text[..text.len() - 2]).unwrap();
        log.append(|_| vec![[3]]).unwrap();
        assert_eq!(log.read::<[u8; 1]>().unwrap(), [[1], [3]]);
    }

    #[test]
    fn foreign_and_newer_files_are_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let log = log(&folder);
        let newer = "{\"quantdag\":\"tests\",\"format\":2}\n";
        for (text, cause) in [("my notes\n", "move it away"), (newer, "format 2")] {
            fs::write(&log.path, text).unwrap();
            let error = format!("{:#}", log.append(|_| vec![1]).unwrap_err());
            assert!(
                error.contains(cause) && error.contains("log.jsonl"),
                "{error}"
            );
            assert_eq!(fs::read_to_string(&log.path).unwrap(), text);
        }
    }
}
