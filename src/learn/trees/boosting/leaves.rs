//! The rows that reached each leaf of a tree, visited one chunk of rows at a time.

use super::cells::Cells;
use super::masks::{self, Rows};
use crate::learn::trees::BLOCK;
use crate::learn::trees::tree::{Content, Leaf, Node, content};
use crate::numeric::simd::vectorized;

/// Rows that each leaf visits before the next leaf does. Their values fit the second-level cache.
pub const CHUNK: usize = 512 * BLOCK;

pub type LeafRows = (Leaf, Rows);

/// Calls `visit` with each leaf's value and its rows in one chunk, counted from the chunk's start.
pub fn each_in_chunk(
    leaves: &[LeafRows],
    chunk: usize,
    listed: &mut Vec<u32>,
    mut visit: impl FnMut(f32, InChunk),
) {
    let moving = leaves
        .iter()
        .filter(|own| f32::from_bits(own.0.value) != 0.0);
    for (leaf, Rows { stretches, .. }) in moving {
        let [from, to] = [chunk, chunk + 1]
            .map(|chunk| stretches.partition_point(|own| (own.first as usize) < chunk * CHUNK));
        let rows = vectorized(
            #[inline(always)]
            || masks::list(&stretches[from..to], CHUNK, listed),
        );
        visit(f32::from_bits(leaf.value), InChunk(rows.iter()));
    }
}

pub struct InChunk<'a>(std::slice::Iter<'a, u32>);

impl Iterator for InChunk<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        self.0.next().map(|&row| row as usize % CHUNK)
    }
}

/// Finds the leaves of rows that the tree was not grown on.
pub fn route(cells: &Cells, tree: &[Node], at: usize, rows: Rows, leaves: &mut Vec<LeafRows>) {
    match content(tree, at) {
        _ if rows.count == 0 => {}
        Content::Leaf(leaf) => leaves.push((leaf, rows)),
        Content::Branch(rule, left) => {
            for (rows, child) in cells.divide(rows, &rule).into_iter().zip(left..) {
                route(cells, tree, child, rows, leaves);
            }
        }
    }
}
