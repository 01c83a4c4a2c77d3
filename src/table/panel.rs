//! The frames of one or more symbols: what every node reads and writes.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Frame, Time, clock};

/// Frames in the order of their symbols, all with the same columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Panel {
    pub frames: Vec<Frame>,
}

impl Panel {
    pub fn get(&self, symbol: &str) -> Option<&Frame> {
        self.position(symbol).map(|position| &self.frames[position])
    }

    pub fn position(&self, symbol: &str) -> Option<usize> {
        self.frames
            .binary_search_by_key(&symbol, |f| &f.symbol)
            .ok()
    }

    /// The frame that goes with `symbol`: its own, or the only one.
    pub fn serving(&self, symbol: &str) -> Option<&Frame> {
        match &self.frames[..] {
            [only] => Some(only),
            _ => self.get(symbol),
        }
    }

    /// Its columns for the symbol and the rows of `rows`, missing where it has none. Absent only if
    /// it has no frames.
    pub fn frame_on(&self, rows: &Frame) -> Option<Frame> {
        let frame = match self.get(&rows.symbol) {
            Some(own) if own.index.time == rows.index.time => own.clone(),
            Some(own) => own.on_rows(&rows.index),
            None => (self.frames.first()?).gather(&rows.index, &vec![None; rows.len()]),
        };
        let symbol = rows.symbol.clone();
        Some(Frame { symbol, ..frame })
    }

    /// The same for all the symbols of `rows`.
    pub fn on_rows_of(&self, rows: &Panel) -> Panel {
        rows.frames
            .iter()
            .filter_map(|own| self.frame_on(own))
            .collect()
    }

    /// The names of the columns that users see.
    pub fn names(&self) -> Vec<&str> {
        self.frames.first().map(Frame::names).unwrap_or_default()
    }

    pub fn rows(&self) -> usize {
        self.frames.iter().map(Frame::len).sum()
    }

    /// Transforms each frame, in parallel and [loaded](Frame::loaded).
    /// Of several errors, the first symbol's is returned.
    pub fn map(&self, each: impl Fn(&Frame) -> Result<Frame> + Sync + Send) -> Result<Panel> {
        let each = |frame: &Frame| each(&frame.loaded());
        let frames: Vec<_> = self.frames.par_iter().map(each).collect();
        frames.into_iter().collect()
    }

    /// Like [`Self::map`], for work that cannot fail and that also finds something out about each frame.
    pub(crate) fn map_noting<T: Send>(
        &self,
        each: impl Fn(&Frame) -> (Frame, T) + Sync,
    ) -> (Panel, Vec<T>) {
        let (frames, notes) = self
            .frames
            .par_iter()
            .map(|frame| each(&frame.loaded()))
            .unzip();
        (Panel { frames }, notes)
    }

    /// Every stamp of any symbol, rising.
    pub fn timeline(&self) -> Vec<Time> {
        clock::union(self.frames.iter().map(|frame| &*frame.index.time))
    }

    /// For each stamp of [`Self::timeline`], the `(frame, row)` of every symbol that has it.
    pub fn cross_sections(&self) -> Vec<Vec<(usize, usize)>> {
        let times = self.timeline();
        let mut sections = vec![Vec::new(); times.len()];
        for (position, frame) in self.frames.iter().enumerate() {
            for (row, section) in clock::steps(&frame.index.time, &times).enumerate() {
                sections[section].push((position, row));
            }
        }
        sections
    }
}

impl From<Frame> for Panel {
    fn from(frame: Frame) -> Self {
        Self {
            frames: vec![frame],
        }
    }
}

impl FromIterator<Frame> for Panel {
    fn from_iter<I: IntoIterator<Item = Frame>>(frames: I) -> Self {
        let mut frames = Vec::from_iter(frames);
        frames.sort_by(|a, b| a.symbol.cmp(&b.symbol));
        Self { frames }
    }
}
