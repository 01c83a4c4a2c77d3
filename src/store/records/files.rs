//! Safe file names, and files that appear whole or not at all.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// A user's name as one path component. A name that had to change ends in its hash, so that
/// different names stay apart.
pub fn file_name(name: &str) -> String {
    let allowed = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    let kept = name.trim_matches(['.', '-']).chars().take(50);
    let plain: String = kept.map(|c| if allowed(c) { c } else { '_' }).collect();
    if plain == name && !name.is_empty() {
        return plain;
    }
    let hash = blake3::hash(name.as_bytes()).to_hex();
    format!("{plain}_{}", &hash[..8])
}

/// The names of what is in a folder, in order; none if it is absent.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    let names = entries.flatten().map(|entry| entry.file_name());
    let mut names = Vec::from_iter(names.filter_map(|name| name.into_string().ok()));
    names.sort();
    Ok(names)
}

/// An empty file in `folder`, to be filled and then renamed. It vanishes if it is dropped.
pub fn aside(folder: &Path) -> Result<NamedTempFile> {
    let create = || {
        fs::create_dir_all(folder)?;
        // Opened like any other file, so that it is as readable as the user's umask says.
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(".quantdag-")
            .make_in(folder, |path| fs::File::create_new(path))
    };
    create().with_context(|| format!("cannot write in {}", folder.display()))
}

/// Writes a file aside and then renames it, so that a failure leaves an earlier file as it was.
pub fn replace(path: &Path, write: impl FnOnce(fs::File) -> Result<()>) -> Result<()> {
    let replace = || {
        let file = aside(path.parent().unwrap_or(Path::new("")))?;
        write(file.as_file().try_clone()?)?;
        anyhow::Ok(file.persist(path).map(drop)?)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn names_stay_inside_their_folder_and_apart() {
        assert_eq!(file_name("direction_v1.2"), "direction_v1.2");
        let long = "語".repeat(300);
        let names = [
            "", ".", "..", "../up", "a/b", "a_b", "a\\b", "-rf", "a\0", &long,
        ];
        let safe: HashSet<_> = names.map(file_name).into();
        assert_eq!(safe.len(), names.len());
        for name in safe {
            assert!(
                !name.contains(['/', '\\', '\0']) && !name.starts_with(['.', '-']),
                "{name}"
            );
            assert!(name.len() < 240);
        }
    }
}
