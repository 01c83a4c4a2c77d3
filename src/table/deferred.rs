//! Columns that are computed when they are read, so that a whole market's need not be held at once.
//!
//! A frame of them holds only its input and the function that makes them. It is cut and joined like
//! any other. Whoever takes [`Frame::loaded`] of one symbol after another holds one symbol's values
//! at a time. Read in any other way, a symbol's values are computed once and then kept.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use rayon::prelude::*;

use super::{Column, Frame, Panel, Values};

type Compute = dyn Fn(&Frame) -> Result<Frame> + Send + Sync;

/// What makes the deferred columns of a panel.
pub struct Derivation {
    /// Tells `compute` from any other function.
    pub key: [u8; 16],
    /// It keeps a frame's rows, and each depends only on the rows up to it.
    pub compute: Box<Compute>,
}

/// What the deferred columns of one symbol share.
pub struct DeferredFrame {
    pub derivation: Arc<Derivation>,
    pub input: Frame,

    kept: OnceLock<Vec<Values>>,
}

pub struct Deferred {
    pub frame: Arc<DeferredFrame>,
    pub column: usize,
    pub rows: Range<usize>,
    /// Its own rows of the kept values.
    read: OnceLock<Values>,
}

impl Frame {
    /// What `derivation` makes of `input`. `start` is what it makes of enough first rows to end the
    /// warm-up, and gives the columns their names.
    pub fn deferred(input: &Frame, start: &Frame, derivation: &Arc<Derivation>) -> Self {
        let frame = Arc::new(DeferredFrame {
            derivation: derivation.clone(),
            input: input.clone(),
            kept: OnceLock::new(),
        });
        let defer = |(column, like): (usize, &Column)| {
            let (frame, rows) = (frame.clone(), 0..input.len());
            like.with_values(Values::Deferred(Arc::new(Deferred {
                frame,
                column,
                rows,
                read: OnceLock::new(),
            })))
        };
        Self {
            columns: start.columns.iter().enumerate().map(defer).collect(),
            warmup: start.warmup,
            ..input.clone()
        }
    }

    pub fn is_deferred(&self) -> bool {
        self.columns
            .iter()
            .any(|column| column.values.deferred().is_some())
    }

    /// The frame with values at hand, which are freed with it.
    pub fn loaded(&self) -> Self {
        self.load(false)
    }

    fn load(&self, keep: bool) -> Self {
        let mut computed: Vec<(&Deferred, Vec<Values>)> = Vec::new();
        let mut columns = Vec::with_capacity(self.columns.len());
        for column in &self.columns {
            let Some(own) = column.values.deferred() else {
                // A slice, so that single precision that is widened here does not stay so.
                columns.push(column.with_values(column.values.slice(0..self.len())));
                continue;
            };
            let known = computed
                .iter()
                .position(|(other, _)| own.shares_rows_with(other));
            let position = known.unwrap_or_else(|| {
                computed.push((own, own.frame.values(own.rows.end, keep)));
                computed.len() - 1
            });
            columns
                .push(column.with_values(computed[position].1[own.column].slice(own.rows.clone())));
        }
        Self {
            symbol: self.symbol.clone(),
            index: self.index.clone(),
            columns,
            hidden: self.hidden.clone(),
            warmup: self.warmup,
        }
    }
}

impl Panel {
    /// The panel with all of its values at hand, which are freed with it.
    pub fn loaded(&self) -> Self {
        self.load(false)
    }

    /// The same, but the values are also kept for whoever reads them next.
    pub fn kept(&self) -> Self {
        self.load(true)
    }

    fn load(&self, keep: bool) -> Self {
        match self.frames.iter().any(Frame::is_deferred) {
            true => Self {
                frames: self
                    .frames
                    .par_iter()
                    .map(|frame| frame.load(keep))
                    .collect(),
            },
            false => self.clone(),
        }
    }
}

impl DeferredFrame {
    /// Every column, over at least the first `rows`.
    fn values(&self, rows: usize, keep: bool) -> Vec<Values> {
        if let Some(kept) = self.kept.get() {
            return kept.clone();
        }
        let input = self
            .input
            .slice(0..if keep { self.input.len() } else { rows });
        let output =
            (self.derivation.compute)(&input.loaded()).expect("it worked on the first rows");
        let values = Vec::from_iter(output.columns.into_iter().map(|column| column.values));
        // No lock is held while computing, since a worker that waits for another can deadlock.
        if keep {
            self.kept.set(values.clone()).ok();
        }
        values
    }
}

impl Deferred {
    pub fn shares_rows_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.frame, &other.frame) && self.rows == other.rows
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.rows.len());
        let rows = self.rows.start + rows.start..self.rows.start + rows.end;
        Self {
            frame: self.frame.clone(),
            column: self.column,
            rows,
            read: OnceLock::new(),
        }
    }

    #[cold]
    pub(super) fn read(&self) -> &Values {
        self.read.get().unwrap_or_else(|| {
            let all = self.frame.values(self.rows.end, true);
            self.read
                .get_or_init(|| all[self.column].slice(self.rows.clone()))
        })
    }
}

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "rows {:?} of deferred column {}", self.rows, self.column)
    }
}
