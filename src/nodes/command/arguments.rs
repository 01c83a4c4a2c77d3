//! A program's arguments: the placeholders in them, and the scripts that they name.

use std::path::PathBuf;

use crate::nodes::params::Relative;

pub const INPUT: &str = "input";
pub const OUTPUT: &str = "output";
pub const MODEL: &str = "model";
pub const SEED: &str = "seed";
pub const PARAMS: &str = "params";
pub const RESERVED: [&str; 5] = [INPUT, OUTPUT, MODEL, SEED, PARAMS];
const SCRIPTS: [&str; 13] = [
    "py", "r", "sh", "bash", "jl", "js", "mjs", "ts", "rb", "pl", "lua", "m", "jar",
];

pub fn mentions(words: &[Relative], name: &str) -> bool {
    let placeholder = format!("{{{name}}}");
    words.iter().any(|word| word.text.contains(&placeholder))
}

/// Replaces each `{name}` that has a value. Other braces stay, and a value is never read again.
pub fn filled(words: &[Relative], value: impl Fn(&str) -> Option<String>) -> Vec<Relative> {
    let fill = |word: &Relative| {
        let mut pieces = word.text.split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let known = piece.split_once('}');
            match known.and_then(|(name, rest)| Some((value(name)?, rest))) {
                Some((value, rest)) => text.extend([&value, rest]),
                None => text.extend(["{", piece]),
            }
        }
        let folder = word.folder.clone();
        Relative { text, folder }
    };
    words.iter().map(fill).collect()
}

pub fn is_path(program: &Relative) -> bool {
    program.text.contains(std::path::is_separator)
}

/// The code that they name. Other arguments may be files that the program writes.
pub fn scripts(words: &[Relative]) -> Vec<PathBuf> {
    let is_code = |&(position, word): &(usize, &Relative)| {
        let ending = word.text.rsplit_once('.').map(|name| name.1.to_lowercase());
        (position == 0 && is_path(word)) || ending.is_some_and(|e| SCRIPTS.contains(&e.as_str()))
    };
    let paths = words
        .iter()
        .enumerate()
        .filter(is_code)
        .map(|(_, word)| word.path());
    paths.filter(|path| path.is_file()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_names_are_filled_and_only_once() {
        let value = |name: &str| (name == "a").then(|| "{a}{b}".to_owned());
        for (written, expected) in [
            ("--x={a},{a}", "--x={a}{b},{a}{b}"),
            ("{print $1} {{a}} {", "{print $1} {{a}{b}} {"),
        ] {
            let (text, folder) = (written.to_owned(), PathBuf::new());
            assert_eq!(
                filled(&[Relative { text, folder }], value)[0].text,
                expected
            );
        }
    }
}
