//! Data sets that are split over folders, as in `prices/Ticker=AAPL/year=2024/part-0.parquet`.
//! The values in the folders' names are left out of the files.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::cells::{Cell, looks_like_stamp};

const CALENDAR_KEYS: [&str; 7] = ["year", "quarter", "month", "week", "day", "date", "hour"];
const COLUMNAR_ENDINGS: [&str; 6] = ["parquet", "pq", "feather", "arrow", "arrows", "ipc"];

/// A folder named `key=value`.
#[derive(Clone)]
pub struct Folder {
    pub key: String,
    /// Empty where the value was missing.
    pub value: String,
}

impl Folder {
    fn of(path: &Path) -> Option<Self> {
        let (key, value) = path.file_name()?.to_str()?.split_once('=')?;
        let value = match value {
            "__HIVE_DEFAULT_PARTITION__" => String::new(),
            _ => unescaped(value),
        };
        Some(Self {
            key: unescaped(key),
            value,
        })
    }

    pub fn is_date(&self) -> bool {
        let is_packed = self.value.len() == 8 && self.key.to_lowercase().contains("date");
        is_packed || looks_like_stamp(Cell::from_text(self.value.as_bytes()))
    }

    pub fn is_calendar(&self) -> bool {
        self.is_date() || CALENDAR_KEYS.contains(&self.key.to_lowercase().as_str())
    }
}

/// The partition folders directly above a file, the outermost first.
pub fn folders(file: &Path) -> Vec<Folder> {
    let mut folders: Vec<_> = file.ancestors().skip(1).map_while(Folder::of).collect();
    folders.reverse();
    folders
}

/// The end of a file's path that bears on what it holds: its name, its partition folders and,
/// where those do not tell the symbol, the data set's own folder.
pub fn name(file: &Path) -> String {
    let folders = folders(file);
    let needs_data_set = is_numbered(file) && folders.iter().all(Folder::is_calendar);
    let kept = 1 + folders.len() + usize::from(needs_data_set);
    let names = file.ancestors().take(kept).filter_map(Path::file_name);
    let mut names: Vec<_> = names.map(|name| name.display().to_string()).collect();
    names.reverse();
    names.join("/")
}

/// Whether a file has a name that its writer made up, which is no symbol.
pub fn is_numbered(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let digits_after = |prefix: &str| {
        let rest = name.strip_prefix(prefix).unwrap_or_default();
        rest.bytes().take_while(u8::is_ascii_digit).count()
    };
    let is_partitioned = file.parent().and_then(Folder::of).is_some();
    let is_made_up = ["part-", "part.", "data_", "chunk-"]
        .iter()
        .any(|prefix| digits_after(prefix) > 0)
        || name.bytes().take_while(u8::is_ascii_hexdigit).count() >= 8
        || name.starts_with("data.")
        || name.starts_with("0.");
    digits_after("part-") >= 5 || is_partitioned && is_made_up
}

/// The files of the data set in `folder`: its Parquet and Feather files, and all in its partition
/// folders. Writers keep their own records under names that start with `_` or `.`.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    ensure!(
        !folder.join("_delta_log").exists(),
        "`{}` is a Delta table, which also holds deleted rows and is not supported; save it as Parquet",
        folder.display()
    );
    let mut found = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_columnar = COLUMNAR_ENDINGS
            .iter()
            .any(|ending| path.extension() == Some(ending.as_ref()));
        if is_partition(&path) {
            found.extend(files(&path)?);
        } else if path.is_file()
            && !name.starts_with(['_', '.'])
            && (is_columnar || is_partition(folder))
        {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

pub fn is_partition(path: &Path) -> bool {
    Folder::of(path).is_some() && path.is_dir()
}

/// Writers escape a folder's name as in a URL: `%5EGSPC`.
fn unescaped(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}
