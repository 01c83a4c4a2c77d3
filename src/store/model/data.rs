//! The bulk of a model file: arrays of little-endian numbers, each at a multiple of eight bytes, so
//! that columns are used where they lie. Equal arrays are stored once.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_buffer::ScalarBuffer;
use serde::{Deserialize, Serialize};

use crate::store::Hash;
use crate::table::{Buffer, Class, Clock, Column, Element, Frame, Index, Panel, Role, Values};

/// The start and the length of some bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Blob(usize, usize);

/// One symbol's rows. It is apart from [`Frame`], which is free to change.
#[derive(Serialize, Deserialize)]
pub struct Rows {
    symbol: String,
    pub(super) clock: Clock,
    time: Blob,
    known: Blob,
    offsets: Option<Blob>,
    delay_stated: bool,
    named_months: i64,
    columns: Vec<StoredColumn>,
}

#[derive(Serialize, Deserialize)]
struct StoredColumn {
    name: String,
    holds: Holds,
    is_optional: bool,
    is_single: bool,
    values: Blob,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Holds {
    Numbers,
    Internal,
    /// Each with its side.
    Classes(Vec<(String, i8)>),
    Categories(Vec<String>),
}

#[derive(Default)]
pub struct DataWriter {
    pub(super) bytes: Vec<u8>,
    known: HashMap<Hash, Blob>,
}

impl DataWriter {
    pub fn bytes(&mut self, bytes: &[u8]) -> Blob {
        *self.known.entry(Hash::of_bytes(bytes)).or_insert_with(|| {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(bytes);
            self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
            Blob(start, bytes.len())
        })
    }

    /// Of each index, it keeps what rows have when they are read.
    pub fn panel(&mut self, panel: &Panel) -> Vec<Rows> {
        let frames = panel.frames.iter();
        frames.map(|frame| self.frame(&frame.loaded())).collect()
    }

    fn frame(&mut self, frame: &Frame) -> Rows {
        let index = &frame.index;
        Rows {
            symbol: frame.symbol.clone(),
            clock: index.clock,
            time: self.bytes(index.time.bytes()),
            known: self.bytes(index.known.bytes()),
            offsets: index.offsets.as_ref().map(|own| self.bytes(own.bytes())),
            delay_stated: index.delay_stated,
            named_months: index.named_months,
            columns: frame.columns.iter().map(|own| self.column(own)).collect(),
        }
    }

    fn column(&mut self, column: &Column) -> StoredColumn {
        let class = |class: &Class| (class.name.clone(), class.side);
        StoredColumn {
            name: column.name.clone(),
            holds: match &column.role {
                Role::Value => Holds::Numbers,
                Role::Internal => Holds::Internal,
                Role::Class(classes) => Holds::Classes(classes.iter().map(class).collect()),
                Role::Category(all) => Holds::Categories(all.names().map(String::from).collect()),
            },
            is_optional: column.is_optional,
            is_single: column.values.as_single().is_some(),
            values: self.bytes(column.values.bytes()),
        }
    }
}

/// It starts at a multiple of eight bytes.
pub struct Data(pub(super) arrow_buffer::Buffer);

impl Data {
    pub fn array<T: Element>(&self, Blob(start, length): Blob) -> Result<Buffer<T>> {
        let is_inside = (start.checked_add(length)).is_some_and(|end| end <= self.0.len());
        ensure!(
            is_inside && start.is_multiple_of(8) && length.is_multiple_of(size_of::<T>()),
            "an array lies outside it"
        );
        Ok(ScalarBuffer::from(self.0.slice_with_length(start, length)).into())
    }

    pub fn panel(&self, all: &[Rows]) -> Result<Panel> {
        let frame = |rows: &Rows| self.frame(rows).with_context(|| rows.symbol.clone());
        all.iter().map(frame).collect()
    }

    fn frame(&self, rows: &Rows) -> Result<Frame> {
        let mut index =
            Index::known_at(rows.clock, self.array(rows.time)?, self.array(rows.known)?);
        index.offsets = rows.offsets.map(|blob| self.array(blob)).transpose()?;
        (index.delay_stated, index.named_months) = (rows.delay_stated, rows.named_months);
        let columns = rows.columns.iter().map(|column| self.column(column));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let mut lengths = (columns.iter().map(|column| column.values.len()))
            .chain([index.known.len()])
            .chain(index.offsets.as_ref().map(|offsets| offsets.len()));
        ensure!(
            lengths.all(|length| length == index.len()) && index.time.is_sorted(),
            "its rows do not line up"
        );
        Ok(Frame::new(rows.symbol.clone(), index, columns))
    }

    fn column(&self, stored: &StoredColumn) -> Result<Column> {
        let values = match stored.is_single {
            true => Values::single(self.array::<f32>(stored.values)?),
            false => self.array::<f64>(stored.values)?.into(),
        };
        let class = |(name, side): &(String, i8)| Class {
            name: name.clone(),
            side: *side,
        };
        let mut column = Column::new(&stored.name, values).with_role(match &stored.holds {
            Holds::Numbers => Role::Value,
            Holds::Internal => Role::Internal,
            Holds::Classes(classes) => Role::Class(classes.iter().map(class).collect()),
            Holds::Categories(names) => Role::Category(Arc::new(names.iter().collect())),
        });
        column.is_optional = stored.is_optional;
        Ok(column)
    }
}
