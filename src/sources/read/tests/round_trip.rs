//! Any bars come back from any format with the same bits.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::sources::bars::COLUMNS;
use crate::sources::export::write_parquet;
use crate::table::time::{DAY, SECOND};
use crate::table::{Clock, Column, Index};

fn panels() -> impl Strategy<Value = Panel> {
    let value = prop_oneof![8 => 0.01..1e6, 1 => prop::num::f64::NORMAL, 1 => Just(f64::NAN)];
    let rows = prop::collection::vec((1..400_i64, prop::array::uniform5(value)), 1..30);
    let symbols = prop::sample::subsequence(&["0700", "=A", "B, \"C\"", "^Ü"], 1..=3);
    let clocks = prop::sample::select(&[Clock::Date, Clock::Naive, Clock::Zoned]);
    let frames = prop::collection::vec(rows, 3);
    (symbols, frames, clocks, -9000..20_000_i64, -2..3_i32).prop_map(
        |(symbols, frames, clock, start, zone)| {
            let unit = if clock == Clock::Date { DAY } else { SECOND };
            let frame = |(symbol, rows): (&str, Vec<(i64, [f64; 5])>)| {
                let times = rows.iter().scan(start * DAY, |time, row| {
                    *time += row.0 * unit;
                    Some(*time)
                });
                let mut index = Index::new(clock, times.collect(), 0);
                if clock == Clock::Zoned && zone != 0 {
                    index.offsets = Some(vec![zone * 19_800; rows.len()].into());
                }
                let column = |(field, name): (usize, &str)| {
                    Column::new(name, Vec::from_iter(rows.iter().map(|row| row.1[field])))
                };
                Frame::new(
                    symbol,
                    index,
                    COLUMNS.into_iter().enumerate().map(column).collect(),
                )
            };
            symbols.into_iter().zip(frames).map(frame).collect()
        },
    )
}

fn in_every_format(panel: &Panel) -> Vec<(&'static str, Vec<u8>)> {
    let text = printed(panel);
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(text.as_bytes());
    let rows: Vec<csv::StringRecord> = reader.records().map(Result::unwrap).collect();
    let number = |column: usize, cell: &str| cell.parse::<f64>().ok().filter(|_| column > 1);
    let object = |row: &csv::StringRecord| {
        let value = |(column, cell): (usize, &str)| match number(column, cell) {
            Some(number) => serde_json::Value::from(number),
            None => Some(cell).filter(|cell| !cell.is_empty()).into(),
        };
        let pairs = rows[0].iter().zip(row.iter().enumerate().map(value));
        serde_json::Value::from_iter(pairs).to_string()
    };
    let objects: Vec<String> = rows[1..].iter().rev().map(object).collect();
    let sheet_row = |row: &csv::StringRecord| {
        let cell = |(column, cell): (usize, &str)| match number(column, cell) {
            Some(_) => format!("<c><v>{cell}</v></c>"),
            None => format!(r#"<c t="inlineStr"><is><t>{cell}</t></is></c>"#),
        };
        format!(
            "<row>{}</row>",
            String::from_iter(row.iter().enumerate().map(cell))
        )
    };
    let parquet = tempfile::NamedTempFile::new().unwrap();
    write_parquet(panel, parquet.reopen().unwrap()).unwrap();
    vec![
        ("gzip", gzipped(text.as_bytes())),
        ("zip", zipped(&[("A.csv", text.as_bytes())])),
        ("JSON", format!("[{}]", objects.join(",")).into()),
        ("JSON Lines", objects.join("\n").into()),
        (
            "xlsx",
            workbook(&String::from_iter(rows.iter().map(sheet_row))),
        ),
        ("Parquet", std::fs::read(parquet).unwrap()),
        ("CSV", text.into()),
    ]
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn bars_survive_every_format(panel in panels()) {
        for (format, bytes) in in_every_format(&panel) {
            prop_assert_eq!(shown(bytes), printed(&panel), "{}", format);
        }
    }
}
