//! Parquet, Feather and workbooks from several writers, and the formats that are not read.

use super::{BARS, fixture, gives, project, read, show};

#[test]
fn every_writer_gives_the_same_bars() {
    for name in [
        "lz4.feather",
        "zstd.arrow",
        "stream.arrows",
        "tokyo.parquet",
        "seconds.parquet",
        "days.parquet",
    ] {
        let project = project("kind: fetch, path: 'A.*'");
        project.write(
            &format!("A.{}", name.split_once('.').unwrap().1),
            fixture(name),
        );
        gives(show(&project), BARS, "");
    }
}

#[test]
fn half_floats_are_numbers() {
    let table = "time,symbol,close\n2024-03-08,A,1.5\n2024-03-11,A,2.25\n2024-03-13,A,1024\n";
    assert_eq!(read("kind: fetch", fixture("half.parquet")).stdout, table);
}

/// The expected times are pandas' `Period.start_time`.
#[test]
fn a_period_is_stamped_at_its_start() {
    for (frequency, starts) in [
        ("min", ["1969-11-05T09:30:00", "2024-03-08T09:30:00"]),
        ("h", ["1969-11-05T09:00:00", "2024-03-08T09:00:00"]),
        ("W-SUN", ["1969-11-03", "2024-03-04"]),
        ("W-FRI", ["1969-11-01", "2024-03-02"]),
        ("M", ["1969-11-01", "2024-03-01"]),
        ("Q-DEC", ["1969-10-01", "2024-01-01"]),
        ("Q-JAN", ["1969-11-01", "2024-02-01"]),
        ("Y-DEC", ["1969-01-01", "2024-01-01"]),
        ("Y-JUN", ["1969-07-01", "2023-07-01"]),
    ] {
        let project = project(&format!(
            "kind: table, path: A.parquet, keep: close, columns: {{time: {frequency}}}"
        ));
        project.write("A.parquet", fixture("periods.parquet"));
        assert_eq!(
            project.show("data", &[]).texts("time"),
            starts,
            "{frequency}"
        );
    }
}

#[test]
fn a_merged_symbol_holds_for_each_of_its_rows() {
    let shown = read("kind: fetch", fixture("merged.xlsx")).stdout;
    assert!(shown.starts_with(BARS), "{shown}");
    assert!(
        shown.ends_with("2024-03-13,B,2380.5,2430,2360,2410,64000\n") && shown.lines().count() == 7
    );
}

#[test]
fn partition_folders_give_the_symbols() {
    let both = format!(
        "{BARS}{}",
        BARS.split_once('\n').unwrap().1.replace(",A,", ",^B,")
    );
    for (first, second) in [
        ("d/Ticker=A/part-0.parquet", "d/Ticker=%5EB/part-0.parquet"),
        (
            "d/symbol=A/year=2024/data_0.parquet",
            "d/symbol=%5EB/year=2024/data_0.parquet",
        ),
        (
            "d/year=2024/isin=A/00000000.parquet",
            "d/year=2024/isin=^B/00000000.parquet",
        ),
        ("d/exchange=X/A.parquet", "d/exchange=Y/^B.parquet"),
    ] {
        for path in ["d", "d/", "'d/*'", "'d/**/*.parquet'"] {
            let project = project(&format!("kind: fetch, path: {path}"));
            project.write(first, fixture("days.parquet"));
            project.write(second, fixture("days.parquet"));
            project.write("d/year=2024/_SUCCESS", "");
            gives(show(&project), &both, "");
        }
    }
}

#[test]
fn a_data_set_split_by_time_alone_is_named_for_its_folder() {
    let project = project("kind: fetch, path: A");
    project.write("A/year=2023/part-0.csv", "date,close\n2023-12-29,1\n");
    project.write("A/year=2024/part-1.csv", "date,close\n2024-01-02,1.1\n");
    gives(
        show(&project),
        "time,symbol,close\n2023-12-29,A,1\n2024-01-02,A,1.1\n",
        "",
    );
}

#[test]
fn a_format_that_is_not_read_is_named() {
    let sas = [&[0; 12][..], b"\xc2\xea\x81\x60\xb3\x14"].concat();
    for (start, name) in [
        (&b"\xd0\xcf\x11\xe0\xa1\xb1"[..], "an xls"),
        (b"\x89HDF\r\n\x1a\n", "an HDF5 file"),
        (b"\x80\x05\x95\x10", "a Python pickle"),
        (b"<stata_dta><header>", "a Stata file"),
        (b"\x72\x02\x01\x00", "a Stata file"),
        (&sas, "a SAS file"),
        (b"\x28\xb5\x2f\xfd\x04", "a zstd archive"),
        (b"\xfd7zXZ\0\0", "an xz archive"),
        (b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
        (b"BZh91AY&SY", "a bzip2 archive"),
        (b"\x01\0\0\0\0\xff", "binary data"),
        (b"ORC\x11\0\0", "an ORC file"),
    ] {
        let said = read("kind: fetch", start).stderr;
        assert!(
            said.contains(name) && said.contains("not supported"),
            "{said}"
        );
    }
    gives(
        read("kind: fetch", "ORCL,2024-03-08,1\n"),
        "time,symbol,close\n2024-03-08,ORCL,1\n",
        "",
    );
    for name in ["lz4.feather", "tokyo.parquet"] {
        let said = read("kind: fetch", &fixture(name)[..900]).stderr;
        assert!(said.contains("damaged or cut short"), "{said}");
    }
}
