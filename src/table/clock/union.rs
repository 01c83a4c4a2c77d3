//! The union of several symbols' times.

use std::ops::Range;

use crate::table::{Index, Time};

/// Every time of any series, rising and once each. No series may fall.
pub fn union<'a>(series: impl IntoIterator<Item = &'a [Time]>) -> Vec<Time> {
    let mut all: Vec<Time> = Vec::new();
    for times in series {
        // Most symbols bring no new time, which is far quicker to see than to sort out.
        if !times.is_empty() && place_of(times, &all).is_none() {
            all.extend_from_slice(times);
            all.sort();
            all.dedup();
        }
    }
    all
}

/// The position of each of `times` in a [`union`] that holds them all.
pub fn steps(times: &[Time], union: &[Time]) -> impl Iterator<Item = usize> {
    let mut step = union.partition_point(|time| Some(time) < times.first());
    times.iter().map(move |&time| {
        while union[step] < time {
            step += 1;
        }
        step
    })
}

/// Where `times` lie side by side in `all`, if they do.
pub fn place_of(times: &[Time], all: &[Time]) -> Option<Range<usize>> {
    let first = times.first()?;
    let start = all.partition_point(|time| time < first);
    (all[start..].starts_with(times)).then(|| start..start + times.len())
}

/// Every stamp of any index. Each is known when the last of its rows is, and has that row's offset.
pub fn timeline(indexes: &[&Index]) -> Index {
    let Some((&first, others)) = indexes.split_first() else {
        return Index::days(0);
    };
    if others
        .iter()
        .all(|other| other.time == first.time && other.known == first.known)
    {
        return first.clone();
    }
    let time = union(indexes.iter().map(|index| &*index.time));
    let (mut known, mut offsets) = (vec![Time::MIN; time.len()], vec![0; time.len()]);
    for index in indexes {
        for (row, step) in steps(&index.time, &time).enumerate() {
            if index.known[row] > known[step] {
                (known[step], offsets[step]) = (index.known[row], index.offset(row));
            }
        }
    }
    for step in 1..known.len() {
        known[step] = known[step].max(known[step - 1]);
    }
    Index {
        time: time.into(),
        known: known.into(),
        offsets: Some(offsets.into()),
        decides: None,
        expires: None,
        member: None,
        ..first.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_union_holds_each_time_once() {
        let all = union([&[2, 4, 4, 6][..], &[4, 6], &[], &[1, 5, 9]]);
        assert_eq!(all, [1, 2, 4, 5, 6, 9]);
        assert_eq!(Vec::from_iter(steps(&[2, 5, 5, 9], &all)), [1, 3, 3, 5]);
    }
}
