//! Bad, ambiguous and oversized input, and what is said about it.

use super::*;

#[track_caller]
fn refused(bytes: impl AsRef<[u8]>, words: &str) {
    let said = shown(bytes);
    assert!(
        said.starts_with("A.csv: ") && said.contains(words),
        "{said}"
    );
}

#[test]
fn a_fault_is_named_with_its_place() {
    for (rows, words) in [
        (
            "2024-03-08,1\r\n\r\n2024-03-11,about 2",
            "line 4, column `Close`: `about 2` is not a number",
        ),
        (
            "2024-03-08,1\n2024-03-11,inf",
            "line 3, column `Close`: `inf` is not",
        ),
        (
            "2024-03-08,1\n2024-02-30,2",
            "line 3, column `Date`: `2024-02-30` is not a date",
        ),
        (
            "2024-03-08,1\n,2",
            "line 3, column `Date`: an empty cell is not a date",
        ),
        (
            "13/01/2024,1\n14/01/2024,1\n01/15/2024,2",
            "line 4, column `Date`: `01/15/2024`",
        ),
        (
            "2024-03-08,1.5\n2024-03-09,2.5\n2024-03-11,\"2,5\"",
            "`2,5` is not a number with a decimal point",
        ),
        ("2024-03-08,1,200.5", "line 2 has 3 cells, not 2"),
        ("2024-03-08,1\n2024-03-11", "line 3 has 1 cells, not 2"),
        (
            "2024-03-08,1\n2024-03-11,\"2\n2024-03-12,3",
            "line 3: a quote is opened and never closed",
        ),
        (
            "2024-03-08,1\n2024-03-11,2\n2024-03-08,3",
            "lines 2 and 4 give different values for A at 2024-03-08",
        ),
        (
            "2024-03-08T10:00Z,1\n2024-03-08T11:00,2",
            "line 2 has an offset from UTC and line 3 has none",
        ),
        ("1,1\n2,2", "`1` is not a date"),
        ("30-Dec-49,1\n3-Jan-50,2", "four-digit years"),
        ("", "no rows"),
    ] {
        refused(format!("Date,Close\n{rows}\n"), words);
    }
    refused("", "empty");
    refused("<!DOCTYPE html><p>Too many requests", "web page");
    refused(
        "Date,Open,High\n2024-03-08,1,2",
        "no column of closing prices",
    );
    refused("Close,Volume\n1,2", "no column of dates");
    refused(
        "Date,Close,Close\n2024-03-08,1,2",
        "columns 2 and 3 are both named",
    );
    refused("1709856000,1,4,2,3", "number them from 1");
    refused(
        "[{\"date\": \"2024-03-08\",\n\"close\": }]",
        "line 2 column 10",
    );
    refused(&gzipped(BARS.as_bytes())[..60], "line 1");
}

#[test]
fn what_is_ambiguous_names_the_parameter_that_settles_it() {
    for (text, parameter, setting, row) in [
        (
            "date,close\n01/02/2024,1",
            "date_format",
            "day_first",
            "2024-02-01,A,1",
        ),
        (
            "date,close\n24/03/08,1\n24/03/11,1",
            "date_format",
            "'%y/%m/%d'",
            "2024-03-08,A,1",
        ),
        (
            "date;close\n2024-03-08;1.234",
            "decimal",
            "comma",
            "2024-03-08,A,1234",
        ),
        (
            "date,close\n2024-03-08,\"1,234\"",
            "decimal",
            "comma",
            "2024-03-08,A,1.234",
        ),
        (
            "1709856000,1,4,2,3",
            "columns",
            "{close: '5'}",
            "2024-03-08,A,3",
        ),
    ] {
        refused(text, &format!("`{parameter}"));
        let table = shown_with(text, &format!("{parameter}: {setting}"));
        assert_eq!(table.lines().nth(1), Some(row), "{table}");
    }
}

#[test]
fn lines_are_counted_across_blocks() {
    let row = |row| format!("{},1,\"a\n\"\"b\"\n", 1_700_000_000 + row);
    let rows: String = (0..30_000).map(row).collect();
    refused(
        format!("time,close,note\n{rows}1800000000,x,"),
        "line 60002, column `close`",
    );
}

#[test]
fn files_built_to_exhaust_memory_are_refused() {
    let megabyte = gzipped(format!("2024-03-08,1,{}\n", "x".repeat(1 << 20)).as_bytes());
    let bomb = [
        gzipped(b"date,close,note\n2024-03-08,1,x\n"),
        megabyte.repeat(10_000),
    ]
    .concat();
    refused(bomb, "over 100 times its size");
    refused(
        zipped(&[("A.csv", &vec![b'\n'; 33 << 20])]),
        "over 100 times its size",
    );
    refused(vec![b'x'; 17 << 20], "over 8 MB long");
    refused(",".repeat(200_000), "over 100000 cells");
    refused("[".repeat(100_000), "recursion limit");
    let far = |row| format!(r#"<row r="{row}"><c r="XFD{row}"><v>1</v></c></row>"#);
    refused(
        workbook(&(1..2000).map(far).collect::<String>()),
        "nearly all empty",
    );
}
