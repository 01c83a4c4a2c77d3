//! Safe names for the files of records, and lists of them.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};

/// A user's name as one path component. A name that had to change ends in its hash, so that
/// different names stay apart.
pub fn file_name(name: &str) -> String {
    let allowed = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    let kept = name.trim_matches(['.', '-']).chars().take(50);
    let plain: String = kept.map(|c| if allowed(c) { c } else { '_' }).collect();
    if plain == name && !name.is_empty() && !crate::disk::is_device(name) {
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
