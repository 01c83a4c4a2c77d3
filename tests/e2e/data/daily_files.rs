//! Many files that each hold many symbols.

use super::{fetching, warnings};
use crate::fixtures::date;
use crate::support::Project;

const HEADER: &str = "date,symbol,close,adj close,state\n";

/// A symbol is absent on some days, and the order of symbols changes.
fn day(day: usize, time: &str) -> String {
    let symbols = (0..12)
        .map(|n| (n * 5 + day / 3) % 12)
        .filter(|n| !(n + day).is_multiple_of(7));
    let row = |n: usize| {
        let state = ["calm", "wild", ""][if day == 4 { 2 } else { (n + day) % 3 }];
        let close = 50 + n * day % 5;
        format!(
            "{}{time},S{n},{close},{},{state}\n",
            date(day),
            close - usize::from(day < 5)
        )
    };
    symbols.map(row).collect()
}

/// The same days in `d/` and in `all.csv`. The files' names are not in the order of time.
fn days(count: usize, time: &str) -> Project {
    let project = fetching("path: 'd/*.csv', extra: state");
    for number in 0..count {
        project.write(
            &format!("d/{number}.csv"),
            format!("{HEADER}{}", day(number, time)),
        );
    }
    let all = String::from_iter((0..count).map(|number| day(number, time)));
    project.write("all.csv", format!("{HEADER}{all}"));
    project
}

#[test]
fn they_give_what_one_file_gives() {
    for (count, time, setting) in [
        (300, "", "start=null"),
        (20, "", "start=2020-01-08"),
        (20, "", "exclude=[S3]"),
        (20, "", "symbols=[S1,S2]"),
        (80, " 16:00", "timezone=America/New_York"),
        (20, "T00:00+01:00", "start=null"),
    ] {
        let (project, setting) = (days(count, time), format!("prices.{setting}"));
        assert_eq!(
            project.show("prices", &["--set", &setting]),
            project.show(
                "prices",
                &["--set", &setting, "--set", "prices.path=all.csv"]
            )
        );
    }
}

#[test]
fn a_new_day_reads_one_file_and_leaves_absent_symbols_alone() {
    let project = days(20, "");
    project.run(&[]);
    project.write("d/20.csv", format!("{HEADER}{}", day(20, "")));
    let symbols = day(20, "").lines().count();
    assert_eq!(project.run(&[])["nodes"]["prices"]["ran"], 2 + symbols);
    assert_eq!(project.run(&[])["nodes"]["prices"]["ran"], 0);
}

#[test]
fn files_may_overlap_where_they_agree() {
    let project = days(10, "");
    let clean = project.show("prices", &[]);
    project.write("d/again.csv", project.read("d/3.csv"));
    assert_eq!(project.show("prices", &[]), clean);
    assert!(warnings(&project).contains("exact duplicate rows are merged"));
    project.write(
        "d/again.csv",
        project.read("d/3.csv").replace("S5,50", "S5,51"),
    );
    let said = project.fails(1, &["show", "p.yaml", "prices"]);
    assert!(
        said.contains("3.csv and again.csv give different values for S5"),
        "{said}"
    );
}

#[test]
fn one_symbols_clash_costs_no_other_its_rows() {
    let project = days(10, "");
    let mut clean = project.show("prices", &[]);
    project.write(
        "d/3.csv",
        format!("{}{},S5,9,9,calm\n", project.read("d/3.csv"), date(3)),
    );
    clean.rows.retain(|row| row[0] != date(3) || row[1] != "S5");
    assert_eq!(
        project.show("prices", &[]).texts("close"),
        clean.texts("close")
    );
    let said = warnings(&project);
    assert!(
        said.contains("3.csv from lines") && said.contains("values for S5"),
        "{said}"
    );
    let said = project.fails(
        1,
        &["show", "p.yaml", "prices", "--set", "prices.path=d/3.csv"],
    );
    assert!(said.contains("`exclude` the symbol"), "{said}");
}

#[test]
fn a_column_is_text_in_all_files_or_in_none() {
    let project = Project::new(
        "nodes:
  t: {kind: table, path: 'd/*.csv'}
  f: {kind: indicators, input: t, columns: {is_buy: 'rating == \"buy\"', n: n}}",
    );
    for (symbol, row) in [("A", "buy,1"), ("B", ",2"), ("C", "sell,oops")] {
        project.write(
            &format!("d/{symbol}.csv"),
            format!("date,rating,n\n2024-01-02,{row}\n"),
        );
    }
    let shown = project.call(&["show", "p.yaml", "f"]);
    assert_eq!(
        shown.stdout, "time,symbol,is_buy,n\n2024-01-02,A,1,1\n2024-01-02,B,,2\n",
        "{}",
        shown.stderr
    );
    assert!(
        shown
            .stderr
            .contains("C.csv, column `n`: `oops` is not a number"),
        "{}",
        shown.stderr
    );
}

#[test]
fn an_entry_of_exclude_that_matches_nothing_is_named() {
    let project = days(3, "");
    let said = |entries: &str| {
        project.run(&["--set", &format!("prices.exclude={entries}")])["warnings"].to_string()
    };
    assert!(!said("[S1, 'S1*', 2.csv, d/1.csv]").contains("exclude"));
    assert!(said("[S1, s2, 'old/*']").contains("no symbol or file matches `s2`, `old/*`"));
}
