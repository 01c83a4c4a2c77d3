//! How a run is carried out. Nothing here changes a result.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use crate::tasks::Listener;

#[derive(Clone)]
pub struct Options {
    /// The folder of cached results, downloads and run records.
    pub cache: PathBuf,
    /// Worker threads; 0 is one for each core.
    pub jobs: usize,
    /// In bytes. Beyond it, the least recently used results are removed at the end of a call.
    pub cache_size: u64,
    /// The bytes of memory to fit in. The default is what the machine or its container has.
    pub memory: Option<u64>,
    /// Extend downloads.
    pub refresh: bool,
    /// Let `command` nodes start their programs, and pipelines import Python code.
    pub allow_commands: bool,
    /// Let a run audit each Python function that no audit has seen.
    pub audit_functions: bool,
    /// Told how far the work has come, for a progress bar.
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// Told of each task that starts, ends or is found in the cache.
    pub on_task: Option<Listener>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cache: "cache".into(),
            jobs: 0,
            cache_size: 4_000_000_000,
            memory: None,
            refresh: false,
            allow_commands: false,
            audit_functions: true,
            on_progress: None,
            on_task: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// From 0 to 1.
    pub share: f64,
    pub ran: usize,
    pub cached: usize,
}

/// One of several pieces of a run, written `I/N` with I from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 0.
    pub position: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Shard = Shard {
        position: 0,
        count: 1,
    };

    /// This shard's part in one of `items`: all of it, a share if there are more shards than
    /// items, or none.
    pub(super) fn part_in(self, item: usize, items: usize) -> Option<Shard> {
        if self.count <= items {
            return (item % self.count == self.position).then_some(Self::WHOLE);
        }
        let count = (self.count - item).div_ceil(items);
        (self.position % items == item).then_some(Shard {
            position: self.position / items,
            count,
        })
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(i, n)| Some((i.parse::<usize>().ok()?, n.parse().ok()?)));
        match numbers {
            Some((number, count)) if (1..=count).contains(&number) => Ok(Self {
                position: number - 1,
                count,
            }),
            _ => Err("write I/N with I from 1 to N, such as 3/8".to_owned()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.position + 1, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shards_of_an_item_cover_it_exactly_once() {
        for (count, items) in (1..12).flat_map(|count| (1..8).map(move |items| (count, items))) {
            for item in 0..items {
                let parts: Vec<_> = (0..count)
                    .filter_map(|position| Shard { position, count }.part_in(item, items))
                    .collect();
                let expected: Vec<_> = (0..parts.len())
                    .map(|position| Shard {
                        position,
                        count: parts.len(),
                    })
                    .collect();
                assert!(!parts.is_empty());
                assert_eq!(parts, expected);
            }
        }
    }
}
