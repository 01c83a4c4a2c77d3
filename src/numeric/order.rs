//! Sorts the positions of values, for ranks and groups.
//!
//! A key is a value's leading bits with its position in the rest, so the sort moves plain whole
//! numbers. The few values that differ only in the bits given up are put in order afterwards.

/// The memory for sorting, which serves one call after another.
#[derive(Default)]
pub struct Order(Vec<u64>);

impl Order {
    /// Calls `each` with the rising positions of every set of equal values, from the least value
    /// to the greatest. Missing values are left out.
    #[inline]
    pub fn ties(&mut self, values: &[f64], mut each: impl FnMut(&[u64])) {
        let mask = values.len().next_power_of_two() as u64 - 1;
        let (keys, mut count) = (&mut self.0, 0);
        keys.resize(values.len(), 0);
        for (position, &value) in (0..).zip(values) {
            keys[count] = ordered(value) & !mask | position;
            count += usize::from(!value.is_nan());
        }
        keys[..count].sort_unstable();
        let key = |&position: &u64| ordered(values[position as usize]);
        for near in keys[..count].chunk_by_mut(|a, b| a ^ b <= mask) {
            if let [only] = near {
                each(&[*only & mask]);
                continue;
            }
            near.iter_mut().for_each(|key| *key &= mask);
            near.sort_by_key(key);
            near.chunk_by(|a, b| key(a) == key(b)).for_each(&mut each);
        }
    }
}

/// A whole number that rises with the value, and is the same for 0 and -0.
#[inline]
fn ordered(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_differ_in_their_last_bit_are_told_apart() {
        let next = 1.0_f64.next_up();
        let values = [
            next,
            0.0,
            f64::NAN,
            1.0,
            -0.0,
            f64::NEG_INFINITY,
            next,
            -next,
            -1.0,
        ];
        let mut found = Vec::new();
        Order::default().ties(&values, |tied| found.push(tied.to_vec()));
        assert_eq!(found, [&[5][..], &[7], &[8], &[1, 4], &[3], &[0, 6]]);
    }
}
