//! Damaged files give an error or a well-formed table, and never a panic.
//! `QUANTDAG_FUZZ_ROUNDS` runs more rounds than the quick default.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use super::*;
use crate::sources::{bars, resample};
use crate::table::Span;

const PIECES: [&str; 24] = [
    ",",
    ";",
    "\t",
    "\"",
    "\n",
    "\r",
    "-",
    ".",
    " ",
    "0",
    "99999999999999999999",
    "9223372036854775807",
    "e308",
    "é",
    "Z",
    "+18:59",
    "Q0",
    "{",
    "]",
    "null",
    "\nTicker,A,B\n",
    "Close",
    "Date",
    "T23:59:59",
];

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.random_range(0..=bytes.len());
    let end = bytes.len().min(at + rng.random_range(0..24));
    match rng.random_range(0..8) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..end)),
        2 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
        3 | 4 => bytes[at..end]
            .iter_mut()
            .take(1)
            .for_each(|byte| *byte ^= 1 << rng.random_range(0..8)),
        _ => drop(bytes.splice(at..at, PIECES.choose(rng).unwrap().bytes())),
    }
}

#[test]
fn damaged_files_never_panic() {
    let rounds = std::env::var("QUANTDAG_FUZZ_ROUNDS").map_or(3000, |text| text.parse().unwrap());
    let mut seeds: Vec<Vec<u8>> = forms::TEXTS.map(Vec::from).into();
    seeds.extend(forms::FILES.map(fixture));
    seeds.extend([
        gzipped(BARS.as_bytes()),
        zipped(&[("A.csv", BARS.as_bytes())]),
    ]);
    let sheet = r#"<row r="1"><c r="A1" t="str"><v>date</v></c><c r="B1" t="str"><v>close</v></c></row><row r="2"><c r="A2"><v>45359</v></c><c r="B2" t="n"><v>1.5</v></c></row>"#;
    seeds.push(sheet.into());
    let mut read = 0;
    for round in 0..rounds {
        let mut rng = Rng::seed_from_u64(round);
        let mut bytes = seeds.choose(&mut rng).unwrap().clone();
        let is_sheet = bytes.starts_with(b"<row");
        for _ in 0..rng.random_range(1..4) {
            damage(&mut bytes, &mut rng);
        }
        if is_sheet {
            bytes = workbook(&String::from_utf8_lossy(&bytes));
        }
        let options = Options {
            timezone: (round % 4 == 0).then(|| "America/New_York".to_owned()),
            ..Options::default()
        };
        let findings = &mut Findings::default();
        let Ok(panel) = read_with(&bytes, &options, findings) else {
            continue;
        };
        read += 1;
        for frame in &panel.frames {
            let bars = bars::finish(frame, true, findings);
            let monthly = resample::by_calendar(&bars, Span::Months(1));
            for index in monthly.iter().chain([&bars]).map(|frame| &frame.index) {
                assert!(index.time.is_sorted_by(|a, b| a < b), "round {round}");
                assert!(index.known.is_sorted(), "round {round}");
            }
        }
    }
    assert!(
        read > rounds / 10 && read < rounds,
        "{read} of {rounds} were read"
    );
}

/// A row of one quoted, empty cell holds nothing, but has its whole block read row by row.
#[test]
fn text_reads_the_same_by_column_as_by_row() {
    let minutes = (0..150).map(|row| {
        let (day, minute, symbol) = (8 + row / 100, row / 2 % 50, ["A", "B"][row % 2]);
        format!(
            "2024-03-{day:02} 09:{minute:02}:00,{symbol},{}.5,{}\n",
            9 + row,
            row.pow(6)
        )
    });
    let minutes = format!("time,symbol,close,volume\n{}", String::from_iter(minutes));
    let mut seeds = [BARS, &minutes]
        .map(|text| [text.into(), text.replace('\n', "\r\n")])
        .concat();
    seeds.extend(forms::TEXTS.map(String::from));
    let mut read = 0;
    for round in 0..3000 {
        let mut rng = Rng::seed_from_u64(round);
        let most = if round % 2 == 0 { 4 } else { seeds.len() };
        let mut bytes = seeds[..most].choose(&mut rng).unwrap().clone().into_bytes();
        damage(&mut bytes, &mut rng);
        let is_json = matches!(bytes.trim_ascii_start().first(), Some(b'{' | b'['));
        if is_json || bytes.contains(&b'"') || !bytes.ends_with(b"\n") {
            continue;
        }
        let by_row = shown([&bytes[..], b"\"\"\n"].concat());
        assert_eq!(shown(&bytes), by_row, "round {round}");
        read += usize::from(by_row.starts_with("time,"));
    }
    assert!(read > 300, "{read}");
}
