//! The text of a file or of an archive's member: unpacked within limits, and decoded to UTF-8.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, ensure};
use encoding_rs::{Decoder, DecoderResult, Encoding};
use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

/// Prices pack about fivefold. Past this ratio, a file is built to exhaust memory.
const MOST_RATIO: u64 = 100;
const ALWAYS_ALLOWED: u64 = 32 << 20;
const BUFFER: usize = 64 << 10;
pub const TOO_PACKED: &str = "it unpacks to over 32 MB and over 100 times its size; if it is \
                              real data, unpack it or save it as CSV";

pub fn is_too_packed(packed: u64, unpacked: u64) -> bool {
    unpacked > ALWAYS_ALLOWED && unpacked > packed.saturating_mul(MOST_RATIO)
}

/// Refuses an archive that says that it unpacks to too much.
pub fn check_sizes(archive: &mut ZipArchive<File>, packed: u64) -> Result<()> {
    let mut unpacked = 0_u64;
    for member in 0..archive.len() {
        unpacked = unpacked.saturating_add(archive.by_index_raw(member)?.size());
    }
    ensure!(!is_too_packed(packed, unpacked), TOO_PACKED);
    Ok(())
}

pub enum Bytes<'a> {
    File(&'a Path),
    Memory(&'a [u8]),
    Member(&'a mut ZipArchive<File>, usize),
}

impl Bytes<'_> {
    pub fn unpacked(&mut self) -> Result<Box<dyn BufRead + '_>> {
        let raw: Box<dyn Read> = match self {
            Bytes::File(path) => Box::new(File::open(path)?),
            Bytes::Memory(bytes) => Box::new(*bytes),
            Bytes::Member(archive, member) => {
                let member = archive.by_index(*member)?;
                let stated = member.size();
                Box::new(Limited::new(member, move |read| read <= stated))
            }
        };
        let mut raw = BufReader::with_capacity(BUFFER, raw);
        if !raw.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            return Ok(Box::new(raw));
        }
        let packed = Rc::new(Cell::new(0));
        let taken = packed.clone();
        let raw = Limited::new(raw, move |read| {
            taken.set(read);
            true
        });
        let allowed = move |read| !is_too_packed(packed.get(), read);
        let unpacked = Limited::new(MultiGzDecoder::new(raw), allowed);
        Ok(Box::new(BufReader::with_capacity(BUFFER, unpacked)))
    }

    /// A byte-order mark overrules `encoding`.
    pub fn text(&mut self, encoding: &'static Encoding) -> Result<Decoded<'_>> {
        Ok(Decoded {
            bytes: self.unpacked()?,
            decoder: encoding.new_decoder(),
            ended: false,
        })
    }
}

/// A reader that fails once `allowed` refuses the count of bytes read.
struct Limited<R, F> {
    inner: R,
    read: u64,
    allowed: F,
}

impl<R, F: Fn(u64) -> bool> Limited<R, F> {
    fn new(inner: R, allowed: F) -> Self {
        Self {
            inner,
            read: 0,
            allowed,
        }
    }
}

impl<R: Read, F: Fn(u64) -> bool> Read for Limited<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.read += count as u64;
        match (self.allowed)(self.read) {
            true => Ok(count),
            false => Err(io::Error::other(TOO_PACKED)),
        }
    }
}

pub struct Decoded<'a> {
    bytes: Box<dyn BufRead + 'a>,
    decoder: Decoder,
    ended: bool,
}

impl Decoded<'_> {
    /// Appends until `text` has `length` bytes, and says whether more may follow. After an error,
    /// `text` ends where the fault is.
    pub fn fill(&mut self, text: &mut Vec<u8>, length: usize) -> Result<bool> {
        while text.len() < length && !self.ended {
            let bytes = self.bytes.fill_buf()?;
            self.ended = bytes.is_empty();
            let decoder = &mut self.decoder;
            let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
            let start = text.len();
            text.resize(start + room.unwrap_or_default(), 0);
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut text[start..], self.ended);
            text.truncate(start + written);
            self.bytes.consume(read);
            ensure!(
                result == DecoderResult::InputEmpty,
                "the text is not {}; name its `encoding`, such as windows-1252, gbk or shift_jis",
                decoder.encoding().name()
            );
        }
        Ok(!self.ended)
    }
}
