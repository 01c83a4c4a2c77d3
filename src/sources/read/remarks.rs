//! Counts the rows that were not read as they stand, and tells the user.

use std::collections::HashMap;

use crate::sources::cells::excerpt;
use crate::table::Findings;

#[derive(Default)]
pub struct Remarks {
    /// Totals, footnotes and repeated names.
    pub words: Lines,
    pub unpublished: Lines,
    pub other_kinds: Lines,
    pub assumed_missing: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Lines {
    pub count: usize,
    first: usize,
}

impl Lines {
    pub fn add(&mut self, count: usize, first: usize) {
        if self.count == 0 {
            self.first = first;
        }
        self.count += count;
    }
}

impl Remarks {
    pub fn add(&mut self, later: &Remarks) {
        let own = [
            &mut self.words,
            &mut self.unpublished,
            &mut self.other_kinds,
        ];
        for (own, later) in own
            .into_iter()
            .zip([later.words, later.unpublished, later.other_kinds])
        {
            own.add(later.count, later.first);
        }
    }

    pub fn report(&self, unit: &str, notes: &mut Findings) {
        for (lines, what) in [
            (self.words, "rows of totals or words are left out"),
            (
                self.unpublished,
                "rows with no `known_at` date are left out",
            ),
            (
                self.other_kinds,
                "rows of another series or format are symbols of their own, such as `ABC.N1`",
            ),
        ] {
            let first = format!("{unit} {}", lines.first);
            notes.about(&first, lines.count, format!("{what}: {{n}}"));
        }
        notes.count(
            self.assumed_missing,
            "values of -99.99 or -999 are taken as missing: {n}; list the codes in `missing`, or set `missing: []` if there are none",
        );
    }
}

/// Warns of symbols or categories that differ only in case, in width, or in marks at their ends. They are kept
/// apart, as some vendors write a preferred share with a small `p`.
pub fn report_alike<'a>(
    what: &str,
    symbols: impl Iterator<Item = &'a str> + Clone,
    notes: &mut Findings,
) {
    let is_plain = |symbol: &str| {
        let is_inner = |byte: u8| byte.is_ascii_graphic() && !byte.is_ascii_lowercase();
        symbol.bytes().all(is_inner) && symbol.trim_matches(['.', ',', ';']) == symbol
    };
    if symbols.clone().all(is_plain) {
        return;
    }
    let narrow = |letter: char| match letter {
        '！'..='～' => char::from((letter as u32 - '！' as u32) as u8 + b'!'),
        _ => letter,
    };
    let is_stray =
        |letter: char| letter.is_control() || letter.is_whitespace() || ".,;".contains(letter);
    let mut seen = HashMap::new();
    let alike = symbols.filter_map(|symbol| {
        let key: String = symbol.trim_matches(is_stray).chars().map(narrow).collect();
        let other = seen.insert(key.to_uppercase(), symbol)?;
        Some(format!(
            "`{}` and `{}`",
            excerpt(other, 20),
            excerpt(symbol, 20)
        ))
    });
    let alike: Vec<_> = alike.collect();
    if !alike.is_empty() {
        let pairs = excerpt(&alike.join(", "), 200);
        notes.warn(format!("{what} that look alike are read as different ones: {pairs}; if they are one, spell them alike"));
    }
}
