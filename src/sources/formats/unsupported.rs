//! Formats that are not read, told by their first bytes so that the error can name them.

use anyhow::{Result, bail};

/// Enough of a file's start for every signature.
pub const START: usize = 264;

const SAVE: &str = "save it as CSV or Parquet";
const SAVE_SHEET: &str = "save it as xlsx or CSV";
const UNPACK: &str = "unpack it first";

/// Where the bytes stand, the bytes, the format, and what to do.
const SIGNATURES: [(usize, &[u8], &str, &str); 27] = [
    (
        0,
        b"\xd0\xcf\x11\xe0",
        "an xls or encrypted workbook",
        SAVE_SHEET,
    ),
    (0, b"\x89HDF\r\n", "an HDF5 file", SAVE),
    (0, b"<stata_dta>", "a Stata file", SAVE),
    (12, b"\xc2\xea\x81\x60", "a SAS file", SAVE),
    (0, b"HEADER RECORD*******", "a SAS transport file", SAVE),
    (0, b"$FL2@", "an SPSS file", SAVE),
    (0, b"MATLAB 5.0 MAT", "a MATLAB file", SAVE),
    (0, b"MATLAB 7.3 MAT", "a MATLAB file", SAVE),
    (0, b"\x93NUMPY", "a NumPy array", SAVE),
    (0, b"X\n\0\0\0", "an R data file", SAVE),
    (4, b"\nX\n\0\0\0", "an R data file", SAVE),
    (0, b"SQLite format 3\0", "a SQLite database", SAVE),
    (8, b"DUCK", "a DuckDB database", SAVE),
    (0, b"Obj\x01", "an Avro file", SAVE),
    (
        0,
        b"FEA1\0",
        "a Feather file of version 1",
        "save it again with version 2",
    ),
    (
        0,
        b"PARE",
        "an encrypted Parquet file",
        "save it without encryption",
    ),
    (
        0,
        b"%PDF-",
        "a PDF document",
        "copy its table into a CSV file",
    ),
    (0, b"\x28\xb5\x2f\xfd", "a zstd archive", UNPACK),
    (0, b"\xfd7zXZ\0", "an xz archive", UNPACK),
    (0, b"7z\xbc\xaf", "a 7z archive", UNPACK),
    (0, b"Rar!\x1a", "a RAR archive", UNPACK),
    (0, b"\x04\x22\x4d\x18", "an LZ4 archive", UNPACK),
    (4, b"1AY&SY", "a bzip2 archive", UNPACK),
    (257, b"ustar", "a tar archive", UNPACK),
    // These are read, but only as files of their own.
    (0, b"PAR1\x15", "Parquet inside an archive", UNPACK),
    (0, b"ARROW1\0", "Arrow inside an archive", UNPACK),
    (
        0,
        b"PK\x03\x04",
        "a zip or xlsx file inside an archive",
        UNPACK,
    ),
];

/// Members that only one kind of zip file has.
const MEMBERS: [(&str, &str); 3] = [
    ("xl/workbook.bin", "an xlsb workbook"),
    ("content.xml", "an OpenDocument workbook"),
    ("Index/Document.iwa", "a Numbers workbook"),
];

/// Fails if `start` opens a file of a known format that is not read.
pub fn check(start: &[u8]) -> Result<()> {
    let is_text = !start.iter().any(|&byte| byte < b'\t');
    let stands =
        |at: usize, bytes: &[u8]| start.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    let found = SIGNATURES.iter().find(|known| stands(known.0, known.1));
    let (format, advice) = match (start, found) {
        // Text, such as a ticker, may start with the letters of these.
        ([b'O', b'R', b'C', ..], _) if is_text => return Ok(()),
        _ if is_text && found.is_some_and(|known| known.1.iter().all(u8::is_ascii_alphabetic)) => {
            return Ok(());
        }
        (_, Some(&(.., format, advice))) => (format, advice),
        ([b'O', b'R', b'C', ..], _) => ("an ORC file", SAVE),
        ([0x80, 2..=5, ..], _) => ("a Python pickle", SAVE),
        ([102..=115, 1 | 2, 1, 0, ..], _) => ("a Stata file", SAVE),
        _ if is_binary(start) => ("binary data of an unknown format", SAVE),
        _ => return Ok(()),
    };
    refuse(format, advice)
}

/// Fails if a zip file, which `has` these members, is a workbook that is not read.
pub fn check_members(has: impl Fn(&str) -> bool) -> Result<()> {
    let found = MEMBERS.iter().find(|known| has(known.0));
    found.map_or(Ok(()), |known| refuse(known.1, SAVE_SHEET))
}

/// UTF-16 has zeros too, but not so many in a row.
fn is_binary(start: &[u8]) -> bool {
    start.windows(4).any(|bytes| bytes == [0; 4])
}

fn refuse(format: &str, advice: &str) -> Result<()> {
    bail!("it is {format}, which is not supported; {advice}")
}
