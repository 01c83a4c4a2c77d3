//! The line of its file that each of a symbol's rows came from.

use std::ops::Range;

pub enum Lines {
    /// As in most files of one symbol, where a list would take a fifteenth of the memory.
    Consecutive(Range<u32>),
    Listed(Vec<u32>),
}

impl Default for Lines {
    fn default() -> Self {
        Lines::Consecutive(0..0)
    }
}

impl Lines {
    /// `lines` rise.
    #[inline]
    pub fn extend(&mut self, lines: &[u32]) {
        if let (Lines::Consecutive(own), Some(&first), Some(&last)) =
            (&mut *self, lines.first(), lines.last())
            && (Range::is_empty(own) || own.end == first)
            && last.wrapping_sub(first) as usize + 1 == lines.len()
        {
            *own = first - own.len() as u32..last + 1;
            return;
        }
        match lines {
            [] => {}
            &[line] => self.listed().push(line),
            _ => self.listed().extend_from_slice(lines),
        }
    }

    pub fn get(&self, row: usize) -> u32 {
        match self {
            Lines::Consecutive(lines) => lines.start + row as u32,
            Lines::Listed(lines) => lines[row],
        }
    }

    pub fn reverse(&mut self) {
        self.listed().reverse();
    }

    #[inline]
    fn listed(&mut self) -> &mut Vec<u32> {
        if let Lines::Consecutive(lines) = self {
            *self = Lines::Listed(lines.collect());
        }
        match self {
            Lines::Listed(lines) => lines,
            Lines::Consecutive(_) => unreachable!("they were just listed"),
        }
    }
}
