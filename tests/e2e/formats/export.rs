//! `show --to` writes times as times, in every table.

use std::fs::File;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::{project, show};
use crate::support::Project;

fn written(project: &Project, what: &[&str]) -> RecordBatch {
    project.ok(&[&["show", "p.yaml"], what, &["--to", "out.parquet"]].concat());
    let file = File::open(project.path("out.parquet")).unwrap();
    let mut batches = ParquetRecordBatchReaderBuilder::try_new(file)
        .unwrap()
        .build()
        .unwrap();
    batches.next().unwrap().unwrap()
}

fn zoned(zone: &str) -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some(zone.into()))
}

#[test]
fn times_with_offsets_are_timestamps_in_a_zone_that_has_them() {
    for (offsets, zone) in [
        (["-05:00", "-04:00"], "America/New_York"),
        (["+09:00", "+09:00"], "Asia/Tokyo"),
        (["+05:45", "+05:45"], "+05:45"),
        (["-03:30", "-02:30"], "America/St_Johns"),
        (["Z", "Z"], "UTC"),
    ] {
        let times = [
            format!("2024-03-08T09:30{}", offsets[0]),
            format!("2024-03-11T09:30{}", offsets[1]),
        ];
        let project = project("kind: fetch, path: A.csv");
        project.write(
            "A.csv",
            format!("time,close\n{},1\n{},1.1\n", times[0], times[1]),
        );
        let batch = written(&project, &["data"]);
        assert_eq!(
            (batch.column(0).data_type(), batch.column(1).data_type()),
            (&zoned(zone), &DataType::Utf8)
        );
        let instants = times.map(|time| time.parse::<jiff::Timestamp>().unwrap().as_microsecond());
        assert_eq!(
            batch
                .column(0)
                .as_primitive::<TimestampMicrosecondType>()
                .values()[..],
            instants
        );
        assert_eq!(
            project.ok(&["show", "p.yaml", "data", "--set", "data.path=out.parquet"]),
            show(&project).stdout
        );
    }
}

#[test]
fn result_tables_have_real_times() {
    let project = Project::new(
        "nodes:\n  prices: {kind: fetch, path: prices.csv}\n  rule: {kind: rule, input: prices, long: close > 10}\n  trade: {kind: backtest, input: rule, fill: close}\n",
    );
    for (hour, expected) in [
        ("", DataType::Date32),
        ("T09:30-05:00", zoned("America/New_York")),
    ] {
        let rows =
            (10..20).map(|day| format!("2024-01-{day}{hour},{},{}\n", 10 + day % 3, 10 + day % 2));
        project.write(
            "prices.csv",
            format!("time,A,B\n{}", String::from_iter(rows)),
        );
        let trades = written(&project, &["trade", "--table", "trades"]);
        for name in ["entry_time", "exit_time"] {
            assert_eq!(trades.column_by_name(name).unwrap().data_type(), &expected);
        }
        assert_eq!(
            written(&project, &["trade"]).column(0).data_type(),
            &expected
        );
    }
}

#[test]
fn an_empty_table_claims_no_numbers() {
    let project = Project::new(
        "nodes:\n  prices: {kind: fetch, source: synthetic, bars: 30}\n  rule: {kind: rule, input: prices, long: close < 0}\n  trade: {kind: backtest, input: rule}\n",
    );
    project.ok(&[
        "show",
        "p.yaml",
        "trade",
        "--table",
        "trades",
        "--to",
        "out.parquet",
    ]);
    let file = File::open(project.path("out.parquet")).unwrap();
    let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
    let type_of = |name| reader.schema().field_with_name(name).unwrap().data_type();
    assert_eq!(type_of("symbol"), &DataType::Utf8);
    assert_eq!(type_of("entry_time"), &DataType::Null);
}
