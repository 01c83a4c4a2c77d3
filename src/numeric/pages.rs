//! The system clears each page of new memory when it is first written, which takes longer than a
//! simple loop takes to fill it. Threads can share that work even where they cannot share the loop.

use rayon::prelude::*;

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// Writes to each page that the next `count` values will lie in, as far as there is room for them,
/// if they are enough for two threads.
pub fn prepare<T: Default + Send>(values: &mut Vec<T>, count: usize) {
    let spare = values.spare_capacity_mut();
    let (count, size) = (count.min(spare.len()), size_of::<T>());
    if count * size < 2 * HUGE_PAGE {
        return;
    }
    (spare[..count].par_chunks_mut(HUGE_PAGE / size)).for_each(|piece| {
        for value in piece.iter_mut().step_by(PAGE / size) {
            value.write(T::default());
        }
    });
}
