//! Columns of numbers that a table already holds in memory, which frames share with no copy.

use arrow_buffer::ScalarBuffer;

use super::lines::Lines;
use crate::table::Buffer;

pub struct SharedColumn {
    chunks: Vec<ScalarBuffer<f64>>,
    /// The line of each chunk's first row.
    starts: Vec<usize>,
}

impl SharedColumn {
    pub fn new(chunks: Vec<ScalarBuffer<f64>>) -> Self {
        let start = |next: &mut usize, chunk: &ScalarBuffer<f64>| {
            Some(std::mem::replace(next, *next + chunk.len()))
        };
        let starts = chunks.iter().scan(1, start).collect();
        Self { chunks, starts }
    }

    /// The values on `lines`. They are copied unless they lie side by side in one chunk.
    pub fn take(&self, lines: &Lines) -> Buffer<f64> {
        let place = |line: u32| {
            let chunk = self.starts.partition_point(|&start| start <= line as usize) - 1;
            (&self.chunks[chunk], line as usize - self.starts[chunk])
        };
        let value = |line: u32| {
            let (chunk, row) = place(line);
            chunk[row]
        };
        match lines {
            Lines::Consecutive(lines) => match lines.clone().next().map(place) {
                Some((chunk, row)) if row + lines.len() <= chunk.len() => {
                    chunk.slice(row, lines.len()).into()
                }
                _ => lines.clone().map(value).collect(),
            },
            Lines::Listed(lines) => lines.iter().copied().map(value).collect(),
        }
    }
}
