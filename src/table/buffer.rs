//! A shared array of plain numbers in Arrow's memory layout. It is sliced without copying, and
//! serialised as raw bytes.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A type of number that a [`Buffer`] can hold.
pub trait Element: ArrowNativeType + Pod {}

impl<T: ArrowNativeType + Pod> Element for T {}

#[derive(Clone)]
pub struct Buffer<T: Element>(ScalarBuffer<T>);

impl<T: Element> Buffer<T> {
    pub fn slice(&self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end);
        Self(self.0.slice(rows.start, rows.len()))
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        let values: &[T] = self;
        rows.iter().map(|&row| values[row]).collect()
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}

impl<T: Element> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Element> Default for Buffer<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Element> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self(values.into())
    }
}

impl<T: Element> From<ScalarBuffer<T>> for Buffer<T> {
    fn from(values: ScalarBuffer<T>) -> Self {
        Self(values)
    }
}

impl<T: Element> From<Buffer<T>> for ScalarBuffer<T> {
    fn from(buffer: Buffer<T>) -> Self {
        buffer.0
    }
}

impl<T: Element> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

/// Bit for bit, so that a missing value equals itself.
impl<T: Element> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.bytes(), other.bytes()) || self.bytes() == other.bytes()
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: Element> Serialize for Buffer<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.bytes())
    }
}

impl<'de, T: Element> Deserialize<'de> for Buffer<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(RawBytes(PhantomData))
    }
}

struct RawBytes<T>(PhantomData<T>);

impl<T: Element> de::Visitor<'_> for RawBytes<T> {
    type Value = Buffer<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the bytes of an array of numbers")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Buffer<T>, E> {
        Ok(bytemuck::pod_collect_to_vec(bytes).into())
    }
}
