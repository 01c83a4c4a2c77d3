//! Rows and files that were not asked for are neither judged nor stored.

use super::{gives, project, read, show};
use crate::fixtures::{bars, date};
use crate::support::Project;

#[test]
fn a_fault_outside_the_selection_is_no_error() {
    let file = "symbol,date,close\nA,2024-01-02,1\nA,2024-01-02,2\nA,2024-01-03,oops\n,2024-01-03,1\nA,2024-01-04,3\nA,2024-01-05,4,5
B,2024-01-04,1\nB,2024-01-04,2\nB,someday,2\n";
    let chosen = "kind: fetch, start: 2024-01-04, end: 2024-01-04";
    for symbols in ["symbols: A", "exclude: B"] {
        gives(
            read(&format!("{chosen}, {symbols}"), file),
            "time,symbol,close\n2024-01-04,A,3\n",
            "",
        );
    }
    for (wider, fault) in [
        (chosen, "`someday` is not a date"),
        (
            "kind: fetch, symbols: A, start: 2024-01-03",
            "`oops` is not a number",
        ),
        (
            "kind: fetch, symbols: A, end: 2024-01-02",
            "lines 2 and 3 give different values",
        ),
        ("kind: fetch, symbols: AA", "did you mean `A`"),
    ] {
        let said = read(wider, file).stderr;
        assert!(said.contains(fault), "{wider}: {said}");
    }
    gives(
        read(
            "kind: fetch, symbols: A",
            "date,A,B\n2024-01-02,1,oops\n2024-01-03,,2\n",
        ),
        "time,symbol,close\n2024-01-02,A,1\n",
        "",
    );
}

#[test]
fn the_window_is_cut_on_the_clock_of_the_timezone() {
    let file = "time,close\n2024-03-07T14:00Z,oops\n2024-03-07T15:30Z,1\n2024-03-08T14:30Z,1.1\n2024-03-08T15:30Z,oops\n";
    let shown = read(
        "kind: fetch, timezone: Asia/Tokyo, start: 2024-03-08, end: 2024-03-08",
        file,
    );
    assert_eq!(
        shown.stdout,
        "time,symbol,close\n2024-03-08T00:30:00+09:00,A,1\n2024-03-08T23:30:00+09:00,A,1.1\n"
    );
}

#[test]
fn a_file_outside_the_selection_is_not_mentioned_unless_it_may_hold_a_chosen_symbol() {
    let table = "time,symbol,close\n2024-01-02,A,1\n";
    let by_symbol = project("kind: fetch, path: '*.csv', symbols: A");
    by_symbol.write("A.csv", "date,close\n2024-01-02,1\n");
    by_symbol.write("B.csv", "date,close\n2024-01-02,oops\nTotal,1\n");
    by_symbol.write("DEAD.csv", "date,close\n");
    gives(show(&by_symbol), table, "");
    let asked = by_symbol.call(&["show", "p.yaml", "data", "--set", "data.symbols=[A,DEAD]"]);
    gives(asked, table, "DEAD.csv");

    let by_year = project("kind: fetch, path: '*.csv', symbols: A");
    by_year.write("2024.csv", "symbol,date,close\nA,2024-01-02,1\n");
    by_year.write("2025.csv", "<html>Too many requests");
    gives(show(&by_year), table, "2025.csv");
}

#[test]
fn a_new_symbol_runs_only_its_own_tasks() {
    let project = project("kind: fetch, path: data/*.csv");
    for (seed, symbol) in (0..).zip(["A", "B", "C", "D"]) {
        let lines = bars(seed, 20).replace('\n', &format!(",{symbol}\n"));
        project.write(
            &format!("data/{symbol}.csv"),
            lines.replacen(&format!(",{symbol}"), ",symbol", 1),
        );
    }
    let ran = |symbols: &str| {
        project.run(&["--set", &format!("data.symbols={symbols}")])["nodes"]["data"]["ran"]
            .as_u64()
            .unwrap()
    };
    ran("[A]");
    let for_one = ran("[A,B]");
    assert!(for_one > 0);
    assert_eq!(
        (ran("[A,B,C]"), ran("[A,C]"), ran("null")),
        (for_one, 0, for_one)
    );
}

#[test]
fn rows_outside_the_selection_take_no_room_in_the_cache() {
    let row = |row: usize| {
        format!(
            "S{},{},{}\n",
            row % 50,
            date(row / 50),
            100.0 + (row as f64).sin()
        )
    };
    let file = format!(
        "symbol,date,close\n{}",
        String::from_iter((0..50_000).map(row))
    );
    let stored = |selection: &str| {
        let project: Project = project(&format!("kind: fetch, path: all.csv{selection}"));
        project.write("all.csv", &file);
        project.run(&[]);
        let files = glob::glob(project.path("cache/**/*").to_str().unwrap())
            .unwrap()
            .flatten();
        files
            .filter(|file| file.is_file())
            .map(|file| file.metadata().unwrap().len())
            .sum::<u64>()
    };
    let whole = stored("");
    for selection in [", symbols: S7", ", end: 2020-01-10"] {
        assert!(stored(selection) < whole / 5, "{selection}");
    }
}
