//! Tests of reading, through the one entry that every format shares.

mod faults;
mod forms;
mod fuzz;
mod round_trip;

use std::io::{Cursor, Write};

use super::*;
use crate::sources::export::write_csv;
use crate::sources::timing::Timing;
use crate::table::Panel;

/// Three bars of `A`, as `show` prints them.
const BARS: &str = "time,symbol,open,high,low,close,volume
2024-03-08,A,1200.5,1220,1195,1210.25,1500
2024-03-11,A,1210,1230.5,1185.5,1190.5,2500000
2024-03-13,A,1190.25,1215,1180,1205,32000
";

fn read_with(bytes: &[u8], options: &Options, findings: &mut Findings) -> Result<Panel> {
    let mut saved = tempfile::NamedTempFile::new()?;
    saved.write_all(bytes)?;
    let (input, wanted) = (Input::File(saved.path()), Wanted::Bars { extra: &[] });
    let timed = |frame: Frame| {
        Timing::default()
            .apply(&frame, &mut Findings::default())
            .unwrap()
    };
    let frames = file(
        input,
        "A.csv",
        options,
        wanted,
        Selection::default(),
        findings,
    )?;
    Ok(frames.into_iter().map(timed).collect())
}

fn printed(panel: &Panel) -> String {
    let mut text = Vec::new();
    write_csv(panel, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// The table as `show` prints it, or the error. `options` is YAML.
fn shown_with(bytes: impl AsRef<[u8]>, options: &str) -> String {
    let options = serde_yaml::from_str(options).unwrap();
    match read_with(bytes.as_ref(), &options, &mut Findings::default()) {
        Ok(panel) => printed(&panel),
        Err(fault) => format!("{fault:#}"),
    }
}

fn shown(bytes: impl AsRef<[u8]>) -> String {
    shown_with(bytes, "{}")
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn zipped(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        let options = zip::write::SimpleFileOptions::default();
        archive.start_file(*name, options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A workbook whose one sheet holds these `<row>` elements.
fn workbook(rows: &str) -> Vec<u8> {
    let schemas = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="a" Type="{schemas}/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let book = format!(
        r#"<workbook xmlns:r="{schemas}"><sheets><sheet name="S" sheetId="1" r:id="a"/></sheets></workbook>"#
    );
    let sheet = format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
    zipped(&[
        (
            "_rels/.rels",
            link("officeDocument", "xl/workbook.xml").as_bytes(),
        ),
        ("xl/workbook.xml", book.as_bytes()),
        (
            "xl/_rels/workbook.xml.rels",
            link("worksheet", "worksheets/sheet1.xml").as_bytes(),
        ),
        ("xl/worksheets/sheet1.xml", sheet.as_bytes()),
    ])
}

fn fixture(name: &str) -> Vec<u8> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/files");
    std::fs::read(format!("{folder}/{name}")).unwrap()
}
