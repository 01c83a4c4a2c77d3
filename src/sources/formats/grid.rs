//! Delimited text with no quotes and as many cells in every line, which can be read by column.

use std::ops::Range;

use crate::numeric::simd::{SPILL, mask_of_some, set_bits, vectorized};

pub struct Grid<'a> {
    pub text: &'a [u8],
    pub lines: Range<usize>,
    width: usize,
    /// Where each cell starts, row by row, and where one after the last would.
    starts: Vec<u32>,
    /// The bytes that end a line.
    line_end: u32,
}

impl<'a> Grid<'a> {
    /// The `lines` of `text` must have `width` cells each, or else be empty and come last.
    pub(super) fn of(
        mut text: &'a [u8],
        mut lines: Range<usize>,
        separator: u8,
        width: usize,
    ) -> Option<Self> {
        while let [earlier @ .., last @ (b'\r' | b'\n')] = text {
            (text, lines.end) = (earlier, lines.end - usize::from(*last == b'\n'));
        }
        let (mut starts, rows) = (Vec::new(), lines.len());
        let returns = vectorized(
            #[inline(always)]
            || {
                let mut masks = Vec::with_capacity(text.len() / 64 + 1);
                let (mut cells, mut others) = (1, 0);
                for bytes in text.chunks(64) {
                    let ends = mask_of_some(bytes, |byte| (byte == separator) | (byte == b'\n'));
                    let odd = mask_of_some(bytes, |byte| (byte == b'"') | (byte == b'\r'));
                    cells += ends.count_ones() as usize;
                    others += odd.count_ones() as usize;
                    masks.push(ends);
                }
                if cells != rows * width || others != 0 && others != rows - 1 {
                    return None;
                }
                starts = vec![0; cells + SPILL];
                set_bits((1..).step_by(64).zip(masks), &mut starts[1..]);
                Some(others)
            },
        )?;
        let line_end = if returns == 0 { 1 } else { 2 };
        starts.truncate(rows * width);
        // With every line end and return in its place, none is left over, and nor is any quote.
        for row in 1..rows {
            match text[..starts[row * width] as usize] {
                [.., b'\n'] if returns == 0 => {}
                [.., b'\r', b'\n'] => {}
                _ => return None,
            }
        }
        starts.push(text.len() as u32 + line_end);
        Some(Self {
            text,
            lines,
            width,
            starts,
            line_end,
        })
    }

    /// Where each cell of a column starts and ends in the text.
    #[inline(always)]
    pub fn spans(&self, column: usize) -> impl ExactSizeIterator<Item = [u32; 2]> {
        let mark = if column + 1 == self.width {
            self.line_end
        } else {
            1
        };
        let places = (0..self.lines.len()).map(move |row| row * self.width + column);
        places.map(move |at| [self.starts[at], self.starts[at + 1] - mark])
    }

    #[inline(always)]
    pub fn column(&self, column: usize) -> impl ExactSizeIterator<Item = &'a [u8]> {
        (self.spans(column)).map(|[start, end]| &self.text[start as usize..end as usize])
    }
}
