//! Hashes a task's output in chunks of rows, so that a cut of it need not be hashed again.
//!
//! A chunk starts at each row whose stamp passes a fixed test. The boundaries thus follow from the
//! rows themselves, and equal tables have equal hashes however they were cut. Where an output shares
//! its memory with an input, the chunks that both hold whole take their hashes from the input.

use std::ops::Range;

use rayon::prelude::*;

use super::Output;
use crate::numeric::load::least_share;
use crate::store::Hash;
use crate::table::Frame;
use crate::table::deferred::Deferred;

/// The usual size of a chunk. BLAKE3 fills its vector lanes only on long pieces.
const CHUNK_BYTES: usize = 1 << 16;
/// The fewest chunks for one thread: if a worker is spare, and otherwise.
const TASK_CHUNKS: [usize; 2] = [8, 32];

pub struct Digest {
    pub hash: Hash,
    /// One for each frame of a panel.
    pub frames: Vec<FrameDigest>,
}

pub struct FrameDigest {
    pub hash: Hash,
    chunks: Vec<(Range<usize>, Hash)>,
}

impl Digest {
    /// The `key` of a task tells its output from others as well, but misses that two are equal.
    pub fn named(output: &Output, key: Hash) -> Self {
        let frames = match output {
            Output::Panel(panel) => &panel.frames[..],
            Output::Bytes(_) => &[],
        };
        let named = |frame: &Frame| FrameDigest {
            hash: Hash::of(&(key, &frame.symbol)),
            chunks: Vec::new(),
        };
        Self {
            // The key itself names the task's entry in the cache.
            hash: Hash::of(&("output", key)),
            frames: frames.iter().map(named).collect(),
        }
    }

    /// `inputs` are outputs that it may have been cut from, with their digests.
    pub fn of(output: &Output, inputs: &[(&Output, &Digest)]) -> Self {
        let Output::Panel(panel) = output else {
            return Self {
                hash: Hash::of_large(output),
                frames: Vec::new(),
            };
        };
        let mut known = Vec::new();
        for (input, digest) in inputs {
            let Output::Panel(input) = input else {
                continue;
            };
            if input.frames.len() <= panel.frames.len() {
                known.extend(input.frames.iter().zip(&digest.frames));
                continue;
            }
            // One symbol may be put together from hundreds of files that each hold thousands.
            let places = panel
                .frames
                .iter()
                .filter_map(|frame| input.position(&frame.symbol));
            known.extend(places.map(|place| (&input.frames[place], &digest.frames[place])));
        }
        known.sort_by_key(|(frame, _)| &frame.symbol);
        let digest = |frame: &Frame| {
            let first = known.partition_point(|(other, _)| other.symbol < frame.symbol);
            let same_symbol = known[first..]
                .iter()
                .take_while(|(other, _)| other.symbol == frame.symbol);
            FrameDigest::of(frame, same_symbol.copied())
        };
        let frames: Vec<_> = panel
            .frames
            .par_iter()
            .with_min_len(8)
            .map(digest)
            .collect();
        let hash = Hash::of(&(
            "panel",
            Vec::from_iter(frames.iter().map(|frame| frame.hash)),
        ));
        Self { hash, frames }
    }
}

impl FrameDigest {
    fn of<'a>(
        frame: &Frame,
        mut inputs: impl Iterator<Item = (&'a Frame, &'a FrameDigest)>,
    ) -> Self {
        let (buffers, rows) = (frame.row_buffers(), frame.len());
        let shared =
            inputs.find_map(|(input, digest)| Some((offset_in(&buffers, rows, input)?, digest)));
        let hash = |scratch: &mut Vec<u8>, chunk: Range<usize>| {
            let known = shared.and_then(|(offset, digest)| {
                digest.chunk(chunk.start + offset..chunk.end + offset)
            });
            let hash = known.unwrap_or_else(|| {
                scratch.clear();
                for bytes in &buffers {
                    let width = bytes.len() / rows;
                    scratch.extend_from_slice(&bytes[chunk.start * width..chunk.end * width]);
                }
                Hash::of_bytes(scratch)
            });
            (chunk, hash)
        };
        let chunks = chunks(frame, buffers.iter().map(|bytes| bytes.len()).sum());
        let chunks: Vec<_> = chunks
            .into_par_iter()
            .with_min_len(least_share(TASK_CHUNKS[0]).min(TASK_CHUNKS[1]))
            .map_init(Vec::new, hash)
            .collect();
        // A frame without its rows is all that the chunks leave out: names, types and the clock.
        let hash = Hash::of(&(frame.slice(0..0), frame.warmup, &chunks, derivations(frame)));
        Self { hash, chunks }
    }

    fn chunk(&self, rows: Range<usize>) -> Option<Hash> {
        let position = self
            .chunks
            .partition_point(|(own, _)| own.start < rows.start);
        self.chunks
            .get(position)
            .filter(|(own, _)| *own == rows)
            .map(|(_, hash)| *hash)
    }
}

/// What stands for the values of each deferred column: its function, and its input up to its last row.
fn derivations(frame: &Frame) -> Vec<(usize, usize, usize, Hash)> {
    let (mut last, mut all): (Option<(&Deferred, Hash)>, _) = (None, Vec::new());
    for (position, column) in frame.columns.iter().enumerate() {
        let Some(own) = column.values.deferred() else {
            continue;
        };
        let known = last.filter(|(other, _)| own.shares_rows_with(other));
        let hash = known.map(|(_, hash)| hash).unwrap_or_else(|| {
            let input = FrameDigest::of(
                &own.frame().input.slice(0..own.rows().end),
                std::iter::empty(),
            );
            Hash::of(&(own.frame().derivation.key, input.hash))
        });
        last = Some((own, hash));
        all.push((position, own.column, own.rows().start, hash));
    }
    all
}

fn chunks(frame: &Frame, bytes: usize) -> Vec<Range<usize>> {
    let Some(row_bytes) = bytes.checked_div(frame.len()) else {
        return Vec::new();
    };
    // Multiplying by the golden ratio spreads regular stamps evenly, so chunks are of like length.
    let limit = u64::MAX / (CHUNK_BYTES / row_bytes).max(64) as u64;
    let is_start = |time: i64| (time as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) < limit;
    let (mut chunks, mut start) = (Vec::new(), 0);
    for (row, _) in frame
        .index
        .time
        .iter()
        .enumerate()
        .skip(1)
        .filter(|(_, time)| is_start(**time))
    {
        chunks.push(std::mem::replace(&mut start, row)..row);
    }
    chunks.push(start..frame.len());
    chunks
}

/// The row of `input` at which all of `buffers` start, if they are the very same memory.
fn offset_in(buffers: &[&[u8]], rows: usize, input: &Frame) -> Option<usize> {
    let whole = input.row_buffers();
    let offset = |(part, whole): (&&[u8], &&[u8])| {
        let width = part.len().checked_div(rows)?;
        let bytes = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
        let is_inside = whole.len() == width * input.len() && bytes + part.len() <= whole.len();
        (is_inside && bytes % width == 0).then_some(bytes / width)
    };
    let mut offsets = buffers.iter().zip(&whole).map(offset);
    let first = offsets.next()??;
    (buffers.len() == whole.len() && offsets.all(|other| other == Some(first))).then_some(first)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numeric::rng;
    use crate::table::{Column, Index, Values};

    fn frame(rows: usize) -> Frame {
        let mut random = rng(1, 0);
        let mut columns = Vec::from_iter((0..40).map(|name| {
            Column::new(
                format!("c{name}"),
                Vec::from_iter((0..rows).map(|_| random.random::<f64>())),
            )
        }));
        columns.push(Column::new("single", Values::single(vec![0.5; rows])));
        Frame::new("A", Index::days(rows), columns)
    }

    fn output(frame: Frame) -> Output {
        Output::Panel(frame.into())
    }

    #[test]
    fn a_cut_has_the_hash_of_a_copy_of_its_rows() {
        let whole = output(frame(3000));
        let (digest, frame) = (Digest::of(&whole, &[]), &whole.panel().frames[0]);
        let mut random = rng(2, 0);
        for _ in 0..50 {
            let start = random.random_range(0..3000);
            let rows = start..random.random_range(start..=3000);
            let cut = Digest::of(&output(frame.slice(rows.clone())), &[(&whole, &digest)]);
            let copy = Digest::of(&output(frame.take(&Vec::from_iter(rows))), &[]);
            assert_eq!(cut.hash, copy.hash);
        }
    }

    #[test]
    fn a_cut_hashes_only_its_two_ends() {
        let whole = output(frame(3000));
        let mut digest = Digest::of(&whole, &[]);
        digest.frames[0]
            .chunks
            .iter_mut()
            .for_each(|(_, hash)| *hash = Hash::default());
        let cut = Digest::of(
            &output(whole.panel().frames[0].slice(100..2900)),
            &[(&whole, &digest)],
        );
        let chunks = &cut.frames[0].chunks;
        assert!(chunks.len() > 8);
        assert!(
            chunks
                .iter()
                .filter(|(_, hash)| *hash != Hash::default())
                .count()
                <= 2
        );
    }

    #[test]
    fn any_change_to_a_cut_changes_its_hash() {
        let whole = output(frame(1000));
        let digest = Digest::of(&whole, &[]);
        let changes: [fn(&mut Frame); 7] = [
            |_| {},
            |frame| frame.columns[3].name.push('x'),
            |frame| frame.columns.swap(0, 1),
            |frame| frame.warmup += 1,
            |frame| frame.symbol.push('B'),
            |frame| frame.hide(|row| row == 500),
            |frame| {
                let mut values = frame.columns[7].values.to_vec();
                values[500] += 1e-12;
                frame.columns[7].values = values.into();
            },
        ];
        let hashes = changes.map(|change| {
            let mut frame = whole.panel().frames[0].clone();
            change(&mut frame);
            Digest::of(&output(frame), &[(&whole, &digest)]).hash
        });
        assert_eq!(hashes[0], digest.hash);
        assert_eq!(std::collections::HashSet::from(hashes).len(), changes.len());
    }
}
