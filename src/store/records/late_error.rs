//! A new file that keeps its first error for the end. A `ZipWriter` that meets an error itself tries
//! again when it is dropped, and prints what went wrong on stderr.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};

pub struct LateError<'a> {
    file: io::Result<BufWriter<&'a File>>,
    position: u64,
    end: u64,
}

impl<'a> LateError<'a> {
    pub fn new(file: &'a File) -> Self {
        Self {
            file: Ok(BufWriter::new(file)),
            position: 0,
            end: 0,
        }
    }

    pub fn finish(self) -> io::Result<()> {
        self.file?.flush()
    }

    fn attempt<T>(&mut self, action: impl FnOnce(&mut BufWriter<&'a File>) -> io::Result<T>) {
        if let Ok(Err(error)) = self.file.as_mut().map(action) {
            self.file = Err(error);
        }
    }
}

impl Write for LateError<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|file| file.write_all(bytes));
        self.position += bytes.len() as u64;
        self.end = self.end.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for LateError<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.attempt(|file| file.seek(to));
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => self.end.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}
