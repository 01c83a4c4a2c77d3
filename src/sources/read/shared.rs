//! Columns of numbers that a table already holds in memory, which frames share with no copy.

use arrow_buffer::ScalarBuffer;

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
    pub fn take(&self, lines: &[u32]) -> Buffer<f64> {
        let place = |&line: &u32| {
            let chunk = self.starts.partition_point(|&start| start <= line as usize) - 1;
            (&self.chunks[chunk], line as usize - self.starts[chunk])
        };
        if let Some((chunk, row)) = lines.first().map(place)
            && row + lines.len() <= chunk.len()
            && are_consecutive(lines)
        {
            return chunk.slice(row, lines.len()).into();
        }
        lines
            .iter()
            .map(place)
            .map(|(chunk, row)| chunk[row])
            .collect()
    }
}

/// With no early exit, the loop is vectorised.
fn are_consecutive(lines: &[u32]) -> bool {
    let pairs = lines.iter().zip(&lines[1..]);
    pairs.fold(true, |all, (line, next)| all & (line + 1 == *next))
}
