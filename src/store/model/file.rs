//! The layout of a model file: sixteen bytes that name it, then four little-endian 64-bit numbers
//! (the format, the lengths of the manifest and of the data, and the XXH3 hash of both), then the
//! manifest as JSON, then the data.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow_buffer::{Buffer, MutableBuffer};
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::{Data, DataWriter, Manifest};
use crate::store::records::check_format;

const NAME: &[u8; 16] = b"quantdag model\n\0";
const FORMAT: u64 = 1;
const HEADER: usize = NAME.len() + 4 * size_of::<u64>();
/// Threads read pieces of this size side by side.
const PIECE: usize = 1 << 22;
const DAMAGED: &str = "it is damaged; copy it again, or export the model again";

pub fn encode(manifest: &Manifest, data: &DataWriter) -> Result<Buffer> {
    let mut text = serde_json::to_vec(manifest)?;
    text.resize(text.len().next_multiple_of(8), b' ');
    let mut file = MutableBuffer::new(HEADER + text.len() + data.bytes.len());
    file.extend_from_slice(&[0_u8; HEADER]);
    file.extend_from_slice(&text);
    file.extend_from_slice(&data.bytes);
    let hash = XxHash3_64::oneshot(&file[HEADER..]);
    let numbers = [FORMAT, text.len() as u64, data.bytes.len() as u64, hash];
    file[..NAME.len()].copy_from_slice(NAME);
    file[NAME.len()..HEADER].copy_from_slice(numbers.map(u64::to_le_bytes).as_flattened());
    Ok(file.into())
}

/// No more is allocated than the file's size, and only once its header agrees with that.
pub fn read(path: &Path) -> Result<(Manifest, Data)> {
    let file = File::open(path)?;
    let (size, mut header) = (file.metadata()?.len(), Vec::new());
    file.take(HEADER as u64).read_to_end(&mut header)?;
    check_header(&header, size)?;
    let mut bytes = MutableBuffer::from_len_zeroed(size.try_into()?);
    let fill = |(number, piece): (usize, &mut [u8])| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((number * PIECE) as u64))?;
        file.read_exact(piece)
    };
    bytes.par_chunks_mut(PIECE).enumerate().try_for_each(fill)?;
    decode(&bytes.into())
}

pub fn decode(file: &Buffer) -> Result<(Manifest, Data)> {
    let (length, hash) = check_header(file, file.len() as u64)?;
    ensure!(XxHash3_64::oneshot(&file[HEADER..]) == hash, DAMAGED);
    let manifest = serde_json::from_slice(&file[HEADER..][..length]).context(DAMAGED)?;
    Ok((manifest, Data(file.slice(HEADER + length))))
}

/// Gives the manifest's length and the hash.
fn check_header(start: &[u8], size: u64) -> Result<(usize, u64)> {
    let numbers = start.strip_prefix(NAME);
    let numbers = numbers.context("it is not a model that `quantdag export` wrote")?;
    let number = |position: usize| {
        let bytes = numbers.as_chunks().0.get(position).context(DAMAGED)?;
        anyhow::Ok(u64::from_le_bytes(*bytes))
    };
    check_format(number(0)?, FORMAT)?;
    let (manifest, data, hash) = (number(1)?, number(2)?, number(3)?);
    let stated = manifest.saturating_add(data).saturating_add(HEADER as u64);
    ensure!(
        number(0)? > 0 && manifest.is_multiple_of(8) && stated <= u64::MAX / 2,
        DAMAGED
    );
    ensure!(
        size == stated,
        "it has {size} bytes in place of {stated}, so {DAMAGED}"
    );
    Ok((manifest as usize, hash))
}
