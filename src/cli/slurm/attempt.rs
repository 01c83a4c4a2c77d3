//! The folder of one job array: the script of its pieces, and the markers and logs that they leave.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::store::records::files;

/// Takes its values as arguments, so that the shell never reads them as code. What the piece prints
/// becomes its marker, under a name that holds its exit code. The trap lets the script outlive a
/// piece that Slurm ends.
const SCRIPT: &str = r#"#!/bin/sh
stem=$1/$SLURM_ARRAY_TASK_ID pieces=$2
shift 2
trap : TERM
"$@" --json --shard "$SLURM_ARRAY_TASK_ID/$pieces" >"$stem.part" 2>"$stem.log"
code=$?
mv "$stem.part" "$stem.exit$code"
exit $code
"#;
/// How many of a log's last lines are shown.
const SHOWN_LINES: usize = 4;

/// How a piece ended, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    /// With this exit code, before it had been through its work.
    Lost(u8),
    /// A task failed, which another attempt would only repeat.
    Failed,
    Done,
}

pub struct Attempt(PathBuf);

impl Attempt {
    pub fn new(folder: PathBuf) -> Result<Self> {
        let made =
            fs::create_dir(&folder).and_then(|()| fs::write(folder.join("piece.sh"), SCRIPT));
        made.with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(Self(folder))
    }

    /// The option that keeps Slurm's own messages. `%` starts a pattern there.
    pub fn output(&self) -> String {
        let folder = self.0.display().to_string();
        format!("--output={}/%a.slurm", folder.replace('%', "%%"))
    }

    /// The script and its arguments, which the command of a piece follows.
    pub fn script(&self, pieces: usize) -> [OsString; 3] {
        [
            self.0.join("piece.sh").into(),
            self.0.clone().into(),
            pieces.to_string().into(),
        ]
    }

    /// The pieces that have left a marker. The folder is listed, because a network file system
    /// remembers for a while that a name was absent.
    pub fn ends(&self) -> BTreeMap<usize, End> {
        let end = |name: &String| {
            let (piece, code) = name.split_once(".exit")?;
            let end = match code.parse().ok()? {
                0 => End::Done,
                // A loader that cannot start the binary exits with 1 too, but prints no results.
                1 if self.holds_results(name) => End::Failed,
                code => End::Lost(code),
            };
            Some((piece.parse().ok()?, end))
        };
        let mut ends = Vec::from_iter(
            files::names_in(&self.0)
                .unwrap_or_default()
                .iter()
                .filter_map(end),
        );
        // A piece that Slurm requeued has several, of which the best counts.
        ends.sort();
        ends.into_iter().collect()
    }

    fn holds_results(&self, marker: &str) -> bool {
        let text = fs::read(self.0.join(marker)).unwrap_or_default();
        serde_json::from_slice::<serde_json::Value>(&text).is_ok_and(|run| run["nodes"].is_object())
    }

    /// The last lines of the piece and of Slurm, ready to follow a message.
    pub fn said(&self, piece: usize) -> String {
        let mut said = String::new();
        for ending in ["log", "slurm"] {
            let bytes = fs::read(self.0.join(format!("{piece}.{ending}"))).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
            for line in &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
                said.extend(["\n", line.trim()]);
            }
        }
        said
    }
}
