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

/// Some rows of a deferred frame. Its columns share this, which keeps each of them small.
struct DeferredRows {
    frame: Arc<DeferredFrame>,
    rows: Range<usize>,
    /// These rows of the kept values.
    read: OnceLock<Vec<Values>>,
}

#[derive(Clone)]
pub struct Deferred {
    of: Arc<DeferredRows>,
    pub column: usize,
}

/// Takes the same rows of one column after another.
pub(super) struct Slicer {
    rows: Range<usize>,
    /// What the last deferred column was part of, and the slice of that.
    last: Option<[Arc<DeferredRows>; 2]>,
}

impl Frame {
    /// What `derivation` makes of `input`. `start` is what it makes of at least the rows of its
    /// warm-up, and gives the columns their names.
    pub fn deferred(input: &Frame, start: &Frame, derivation: &Arc<Derivation>) -> Self {
        let frame = Arc::new(DeferredFrame {
            derivation: derivation.clone(),
            input: input.clone(),
            kept: OnceLock::new(),
        });
        let of = DeferredRows::new(frame, 0..input.len());
        let defer = |(column, like): (usize, &Column)| {
            let of = of.clone();
            like.with_values(Values::Deferred(Deferred { of, column }))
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
                columns.push(column.with_values(column.values.short_lived()));
                continue;
            };
            let known = computed
                .iter()
                .position(|(other, _)| own.shares_rows_with(other));
            let position = known.unwrap_or_else(|| {
                computed.push((own, own.frame().values(own.rows().end, keep)));
                computed.len() - 1
            });
            columns.push(column.with_values(computed[position].1[own.column].slice(own.rows())));
        }
        Self {
            symbol: self.symbol.clone(),
            index: self.index.clone(),
            columns: columns.into(),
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

    /// The same with copies of deferred values, so that the earlier rows computed with them are freed.
    pub fn held(&self) -> Self {
        let held = |frame: &Frame| match frame.is_deferred() {
            true => frame.loaded().take(&Vec::from_iter(0..frame.len())),
            false => frame.clone(),
        };
        let frames = self.frames.par_iter().map(held).collect();
        Self { frames }
    }

    /// The same as [`Self::loaded`], but the values are also kept for whoever reads them next.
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

impl DeferredRows {
    fn new(frame: Arc<DeferredFrame>, rows: Range<usize>) -> Arc<Self> {
        let read = OnceLock::new();
        Arc::new(Self { frame, rows, read })
    }
}

impl Deferred {
    pub fn frame(&self) -> &DeferredFrame {
        &self.of.frame
    }

    pub fn rows(&self) -> Range<usize> {
        self.of.rows.clone()
    }

    pub fn shares_rows_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.of.frame, &other.of.frame) && self.of.rows == other.of.rows
    }

    #[cold]
    pub(super) fn read(&self) -> &Values {
        let all = self.of.read.get().unwrap_or_else(|| {
            let kept = self.frame().values(self.rows().end, true);
            let own = kept.iter().map(|values| values.slice(self.rows()));
            self.of.read.get_or_init(|| own.collect())
        });
        &all[self.column]
    }
}

impl Slicer {
    pub fn new(rows: Range<usize>) -> Self {
        Self { rows, last: None }
    }

    pub fn slice(&mut self, values: &Values) -> Values {
        let Range { start, end } = self.rows;
        let Some(Deferred { of, column }) = values.deferred() else {
            return values.slice(start..end);
        };
        assert!(start <= end && end <= of.rows.len());
        if start == end {
            return Vec::new().into();
        }
        if end - start == of.rows.len() {
            return values.clone();
        }
        self.last.take_if(|[whole, _]| !Arc::ptr_eq(whole, of));
        let [_, part] = self.last.get_or_insert_with(|| {
            let rows = of.rows.start + start..of.rows.start + end;
            [of.clone(), DeferredRows::new(of.frame.clone(), rows)]
        });
        Values::Deferred(Deferred {
            of: part.clone(),
            column: *column,
        })
    }
}

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "rows {:?} of deferred column {}",
            self.rows(),
            self.column
        )
    }
}
