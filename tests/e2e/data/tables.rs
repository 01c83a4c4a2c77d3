//! When a table's figures are first and last seen.

use jiff::ToSpan;
use jiff::civil::{Date, date};

use super::warnings;
use crate::support::Project;

fn days() -> impl Iterator<Item = Date> {
    date(2020, 1, 1).series(1.day()).take(1500)
}

/// A bar on every day from 2020, joined to the column `x` of `other`.
fn joined(other: &str, file: &str) -> Project {
    let project = Project::new(&format!(
        "nodes:
  prices: {{kind: fetch, path: prices.csv}}
  other: {{path: other.csv, {other}}}
  both: {{kind: select, input: [prices, other]}}"
    ));
    let bars = String::from_iter(days().map(|day| format!("{day},10\n")));
    project.write("prices.csv", format!("date,close\n{bars}"));
    project.write("other.csv", file);
    project
}

/// Rows on these dates that count from 1.
fn counting(dates: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let rows = dates
        .into_iter()
        .zip(1..)
        .map(|(day, n)| format!("{day},{n}\n"));
    format!("date,x\n{}", String::from_iter(rows))
}

/// Each date on which the joined value changes, with the new value.
fn changes(project: &Project, settings: &[&str]) -> Vec<String> {
    let settings = Vec::from_iter(settings.iter().flat_map(|setting| ["--set", setting]));
    let mut rows = project.show("both", &settings).rows;
    rows.dedup_by(|a, b| a[3] == b[3]);
    let rows = rows.iter().skip_while(|row| row[3].is_empty());
    rows.map(|row| format!("{} {}", row[0], row[3])).collect()
}

#[test]
fn a_slow_figure_is_known_one_further_period_after_its_own() {
    for (dates, first_seen) in [
        (
            &["2020-01-01", "2020-02-01", "2020-03-01"][..],
            "2020-03-01",
        ),
        (&["2020-01-31", "2020-02-28", "2020-03-31"], "2020-03-01"),
        (&["2020-01-01", "2020-04-01", "2020-07-01"], "2020-07-01"),
        (&["2020-03-31", "2020-06-30", "2020-09-30"], "2020-07-01"),
        (&["2020-03-28", "2020-07-04", "2020-10-03"], "2020-07-01"),
        (&["2020-01-06", "2020-01-13", "2020-01-20"], "2020-01-20"),
        (&["2020-01-01", "2021-01-01", "2022-01-01"], "2021-07-01"),
        (&["2019-12-31", "2020-12-31", "2021-12-31"], "2020-07-01"),
        (&["2020-03-31"], "2020-10-01"),
        (&["2020-01-01", "2023-01-01"], "2020-07-02"),
        (&["2020-01-06", "2020-01-07", "2020-01-08"], "2020-01-07"),
    ] {
        let project = joined("kind: table", &counting(dates));
        assert_eq!(
            changes(&project, &[])[0],
            format!("{first_seen} 1"),
            "{dates:?}"
        );
    }
}

#[test]
fn a_delay_inside_the_period_is_refused_and_the_advice_works() {
    let months = counting(date(2020, 1, 1).series(1.month()).take(6));
    let project = joined("kind: table", &months);
    assert!(warnings(&project).contains("one further period"));
    let said = project.fails(1, &["run", "p.yaml", "--set", "other.delay=15d"]);
    assert!(
        said.contains("`delay: 15d` ends inside the row's period of 1mo"),
        "{said}"
    );
    assert_eq!(changes(&project, &["other.delay=1mo"])[0], "2020-02-01 1");
    assert_eq!(changes(&project, &["other.delay=45d"])[0], "2020-02-15 1");
    assert_eq!(
        changes(&project, &["other.delay=15d", "other.stamped=end"])[0],
        "2020-01-16 1"
    );

    let quarters = counting(["2020-03-31", "2020-06-30", "2020-09-30"]);
    assert_eq!(
        changes(&joined("kind: table, delay: 45d", &quarters), &[])[0],
        "2020-05-15 1"
    );
    for (parameter, words) in [
        ("delay: 0d", "use at least 1d"),
        ("delay: 2m", "did you mean `2mo`?"),
        ("max_age: 6m", "did you mean `6mo`?"),
    ] {
        let project = joined(&format!("kind: table, {parameter}"), &quarters);
        let said = project.fails(1, &["run", "p.yaml"]);
        assert!(said.contains(words), "{said}");
    }
    let releases = counting(["2020-01-28", "2020-04-23", "2020-07-21", "2020-10-27"]);
    assert_eq!(
        changes(&joined("kind: table, delay: 1d", &releases), &[])[0],
        "2020-01-29 1"
    );
    let fridays = counting(date(2020, 1, 3).series(1.week()).take(6)).replace(",x", ",close");
    let said = joined("kind: fetch, delay: 0d", &fridays).fails(1, &["run", "p.yaml"]);
    assert!(said.contains("`stamped: end`"), "{said}");
}

#[test]
fn quarterly_figures_copied_onto_every_day_are_held_back_like_quarterly_rows() {
    let row = |day: Date| {
        let next = day + 1.day();
        let quarter = (next.year() - 2020) * 4 + i16::from(next.month() - 1) / 3;
        format!("{day},{quarter}.5,{}\n", day.day_of_year())
    };
    let rows = String::from_iter(days().skip(90).take(500).map(row));
    let project = joined("kind: table", &format!("date,x,daily\n{rows}"));
    let seen = changes(&project, &[]);
    assert_eq!(
        seen[..3],
        ["2020-07-01 1.5", "2020-10-01 2.5", "2021-01-01 3.5"]
    );
    assert_eq!(project.show("both", &[]).numbers("daily")[100], 100.0);
    assert!(warnings(&project).contains("held back"));
    assert_eq!(changes(&project, &["other.delay=1d"])[1], "2020-07-01 2.5");

    // A rate that is changed now and then keeps to no calendar.
    let rate = |(row, day): (usize, Date)| format!("{day},{}\n", (row + 30) / 45);
    let rows = String::from_iter(days().enumerate().take(100).map(rate));
    let project = joined("kind: table", &format!("date,x\n{rows}"));
    assert_eq!(
        changes(&project, &[])[..2],
        ["2020-01-02 0", "2020-01-17 1"]
    );
    let run = project.run(&[]);
    let said = run["warnings"].as_array().unwrap();
    assert!(said.len() == 1 && said[0].to_string().contains("joins one bar late"));
}

#[test]
fn a_late_filing_holds_up_nothing_and_a_restatement_applies_from_its_date() {
    let file = "date,filed,x,y
2019-12-31,2020-09-01,0.4,9
2020-03-31,2020-04-20,1,7
2020-03-31,2020-06-01,1.1,
2020-06-30,2020-08-01,2,8
2020-03-31,2020-09-10,1.2,6
";
    let project = joined("kind: table, known_at: filed", file);
    let seen = changes(&project, &[]);
    assert_eq!(
        seen,
        [
            "2020-04-21 1",
            "2020-06-02 1.1",
            "2020-08-02 2",
            "2021-05-02 "
        ]
    );
    let table = project.show("other", &[]);
    assert_eq!(
        table.texts("time"),
        ["2020-03-31", "2020-03-31", "2020-06-30"]
    );
    assert_eq!(table.numbers("y"), [7.0, 7.0, 8.0]);
    assert!(warnings(&project).contains("are left out: 2"));
}

#[test]
fn a_regular_series_is_carried_for_three_periods_or_two_weeks() {
    let daily = counting(days().take(5));
    let index = joined("kind: fetch", &daily.replace(",x", ",close"));
    assert_eq!(changes(&index, &[])[4..], ["2020-01-06 5", "2020-01-20 "]);
    assert_eq!(changes(&index, &["other.max_age=2d"])[5], "2020-01-08 ");
    assert_eq!(changes(&index, &["other.max_age=100y"]).len(), 5);

    let months = counting(["2020-01-01", "2020-02-01", "2020-03-01"]);
    let seen = changes(&joined("kind: table, delay: 45d", &months), &[]);
    assert_eq!(seen[2..], ["2020-04-15 3", "2020-07-15 "]);

    for dates in [
        &["1990-01-01"][..],
        &["2020-01-09", "2020-03-03", "2020-03-16"],
    ] {
        let seen = changes(&joined("kind: table, delay: 1d", &counting(dates)), &[]);
        assert_eq!(seen.len(), dates.len(), "{seen:?}");
    }
}
