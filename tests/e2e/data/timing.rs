//! Rows from other clocks join only once they are known.

use crate::fixtures::warns;
use crate::support::Project;

/// `nodes`, and a node `both` that shows the column `name` of `other` on the rows of `prices`.
fn joining(nodes: &str, name: &str) -> Project {
    Project::new(&format!(
        "nodes:\n{nodes}\n  both: {{kind: indicators, input: [prices, other], columns: {{seen: {name}}}}}\n"
    ))
}

/// A close of `day` on each weekday of January 2024.
fn january() -> String {
    let days = (1..=31).filter(|day| !matches!(day % 7, 6 | 0));
    let rows = days.map(|day| format!("2024-01-{day:02},{day}\n"));
    format!("date,close\n{}", String::from_iter(rows))
}

fn seen_on(project: &Project, days: &[u32]) -> Vec<String> {
    let shown = project.show("both", &[]);
    let seen = |day: &u32| {
        let row = shown
            .rows
            .iter()
            .find(|row| row[0] == format!("2024-01-{day:02}"));
        row.unwrap()[2].clone()
    };
    days.iter().map(seen).collect()
}

#[test]
fn a_daily_series_joins_late_with_a_warning_until_its_delay_is_stated() {
    for kind in ["fetch", "table"] {
        let nodes = format!(
            "  prices: {{kind: fetch, path: A.csv}}\n  other: {{kind: {kind}, path: B.csv}}"
        );
        let project = joining(&nodes, "other.close");
        project.write("A.csv", january());
        project.write("B.csv", january());
        for (delay, monday, is_warned) in
            [("null", 5.0, true), ("1d", 5.0, false), ("0d", 8.0, false)]
        {
            let more = ["--set", &format!("other.delay={delay}")];
            assert_eq!(
                project.show("both", &more).numbers("seen")[5],
                monday,
                "{kind} {delay}"
            );
            assert_eq!(
                warns(&project.run(&more), "`other` joins one bar late"),
                is_warned,
                "{kind} {delay}"
            );
        }
    }
}

#[test]
fn a_weekly_bar_appears_after_its_week() {
    let project = joining(
        "  prices: {kind: fetch, path: A.csv}\n  other: {kind: resample, input: prices, every: 1w}",
        "other.close",
    );
    project.write("A.csv", january());
    assert_eq!(
        seen_on(&project, &[5, 8, 12, 15, 31]),
        ["", "5", "5", "12", "26"]
    );
}

#[test]
fn a_bar_of_four_bars_appears_with_the_fourth() {
    let project = joining(
        "  prices: {kind: fetch, path: A.csv}\n  other: {kind: resample, input: prices, every: 4}",
        "other.close",
    );
    project.write("A.csv", january());
    assert_eq!(
        seen_on(&project, &[3, 4, 9, 10, 31]),
        ["", "4", "4", "10", "26"]
    );
}

#[test]
fn a_four_hour_bar_appears_with_its_last_hour() {
    let project = joining(
        "  prices: {kind: fetch, path: A.csv}\n  other: {kind: resample, input: prices, every: 4h}",
        "other.close",
    );
    let row =
        |hour| format!("2024-03-08T{hour:02}:00+05:30,1{hour}.5,2{hour},0.{hour}1,1{hour},1\n");
    let rows = String::from_iter((0..10).map(row));
    project.write("A.csv", format!("time,open,high,low,close,volume\n{rows}"));
    let slow = project.show("other", &[]);
    assert_eq!(
        slow.rows[1],
        [
            "2024-03-08T04:00:00+05:30",
            "A",
            "14.5",
            "27",
            "0.41",
            "17",
            "4"
        ]
    );
    assert_eq!(
        project.show("both", &[]).texts("seen"),
        ["", "", "", "13", "13", "13", "13", "17", "17", "17"]
    );
    let said = project.fails(1, &["show", "p.yaml", "other", "--set", "other.every=15m"]);
    assert!(said.contains("shorter than a bar (1h)"), "{said}");
}

#[test]
fn a_file_of_weeks_stamped_on_mondays_is_not_seen_during_the_week() {
    let project = joining(
        "  prices: {kind: fetch, path: A.csv}\n  other: {kind: fetch, path: W.csv}",
        "other.close",
    );
    project.write("A.csv", january());
    project.write(
        "W.csv",
        "date,close\n2024-01-01,5\n2024-01-08,7\n2024-01-15,9\n",
    );
    assert_eq!(
        seen_on(&project, &[1, 5, 8, 12, 15]),
        ["", "", "5", "5", "7"]
    );
}

#[test]
fn an_index_reaches_every_stock_a_bar_late_unless_its_delay_is_stated() {
    let project = joining(
        "  prices: {kind: fetch, path: [A.csv, B.csv]}\n  other: {kind: fetch, path: I.csv}",
        "other.close",
    );
    for name in ["A.csv", "B.csv", "I.csv"] {
        project.write(name, january());
    }
    let late = project.show("both", &[]);
    assert_eq!(late.texts("seen")[..3], ["", "1", "2"]);
    assert_eq!(late.texts("seen")[..23], late.texts("seen")[23..]);
    let prompt = project.show("both", &["--set", "other.delay=0d"]);
    assert_eq!(prompt.texts("seen")[..3], ["1", "2", "3"]);
}

#[test]
fn a_table_joins_after_its_delay_or_its_publication() {
    let project = joining(
        "  prices: {kind: fetch, path: A.csv}\n  other: {kind: table, path: cpi.csv, delay: 40d}",
        "rate",
    );
    project.write("A.csv", january());
    project.write(
        "cpi.csv",
        "month,rate,note\n2023-11,3.1%,final\n2023-12,-0.2%,first\n",
    );
    assert_eq!(
        project.show("other", &[]).columns,
        ["time", "symbol", "rate", "note"]
    );
    assert_eq!(seen_on(&project, &[9, 10]), ["0.031", "-0.002"]);

    let project = joining(
        "  prices: {kind: fetch, path: A.csv}\n  other: {kind: table, path: eps.csv, known_at: filed}",
        "eps",
    );
    project.write("A.csv", january());
    project.write(
        "eps.csv",
        "ticker,period,filed,eps\nA,2023-09-30,2023-10-20,1\nA,2023-12-31,2024-01-17,2\nB,2023-12-31,2024-01-03,9\n",
    );
    assert_eq!(seen_on(&project, &[4, 17, 18]), ["1", "1", "2"]);
}
