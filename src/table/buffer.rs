//! A shared array of plain numbers that is sliced without copying and serialised as raw bytes.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Clone)]
pub struct Buffer<T> {
    values: Arc<Vec<T>>,
    range: Range<usize>,
}

impl<T> Buffer<T> {
    pub fn slice(&self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.range.len());
        Self {
            values: self.values.clone(),
            range: self.range.start + rows.start..self.range.start + rows.end,
        }
    }
}

impl<T: Copy> Buffer<T> {
    pub fn take(&self, rows: &[usize]) -> Self {
        let values: &[T] = self;
        rows.iter().map(|&row| values[row]).collect()
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.values[self.range.clone()]
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self {
            range: 0..values.len(),
            values: Arc::new(values),
        }
    }
}

impl<T> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

/// Bit for bit, so that a missing value equals itself.
impl<T: Pod> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<[T]>(&**self, &**other)
            || bytemuck::cast_slice::<T, u8>(self) == bytemuck::cast_slice::<T, u8>(other)
    }
}

impl<T: fmt::Debug> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: Pod> Serialize for Buffer<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(self))
    }
}

impl<'de, T: Pod> Deserialize<'de> for Buffer<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(RawBytes(PhantomData))
    }
}

struct RawBytes<T>(PhantomData<T>);

impl<T: Pod> de::Visitor<'_> for RawBytes<T> {
    type Value = Buffer<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the bytes of an array of numbers")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Buffer<T>, E> {
        Ok(bytemuck::pod_collect_to_vec(bytes).into())
    }
}
