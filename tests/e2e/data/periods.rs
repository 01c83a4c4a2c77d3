//! Periods that are easily misread. Each row's value is the day on which its period has ended.

use jiff::ToSpan;
use jiff::civil::{Date, date};

use crate::support::Project;

const FIRST: Date = date(2020, 1, 1);

fn number(day: Date) -> i32 {
    (day - FIRST).get_days()
}

/// The most days by which any of the `own` bars sees past its own end.
fn lead(own: &str, other: &str, rows: impl IntoIterator<Item = (String, Date)>) -> f64 {
    let project = Project::new(&format!(
        "nodes:
  own: {{kind: fetch, path: own.csv, stamped: end}}
  other: {{path: other.csv, {other}}}
  lead: {{kind: indicators, input: [own, other], columns: {{days: other.close - close}}}}"
    ));
    project.write("own.csv", format!("date,close\n{own}"));
    let line = |(stamp, end)| format!("{stamp},{}\n", number(end));
    let rows = String::from_iter(rows.into_iter().map(line));
    project.write("other.csv", format!("date,close\n{rows}"));
    let leads = project.show("lead", &[]).numbers("days");
    leads.into_iter().fold(f64::NAN, f64::max)
}

fn daily() -> String {
    let days = FIRST.series(1.day()).take(1500);
    days.map(|day| format!("{day},{}\n", number(day) + 1))
        .collect()
}

/// Each period is stamped at its start and runs until the next.
fn periods(starts: impl Iterator<Item = Date>) -> Vec<(String, Date)> {
    let starts = Vec::from_iter(starts);
    Vec::from_iter(starts.windows(2).map(|pair| (pair[0].to_string(), pair[1])))
}

#[test]
fn bars_that_keep_no_calendar_are_not_seen_early() {
    let days = || FIRST.series(1.day()).take(1400);
    let weekdays = || days().filter(|day| day.weekday().to_monday_one_offset() < 6);
    for rows in [
        periods(days().step_by(10)),
        periods(days().step_by(30)),
        periods(days().filter(|day| matches!(day.day(), 1 | 15))),
        periods(weekdays().step_by(2)),
        periods(weekdays().step_by(21)),
    ] {
        let lead = lead(&daily(), "kind: fetch", rows.clone());
        assert!((-7.0..=0.0).contains(&lead), "{lead} for {:?}", &rows[..3]);
    }
}

#[test]
fn a_delay_inside_the_day_shows_no_hour_that_days_close() {
    let hour = |(day, hour): (Date, i32)| {
        let end = f64::from(number(day)) + f64::from(hour) / 24.0;
        format!("{day} {hour:02}:00:00,{end}\n")
    };
    let days = || FIRST.series(1.day()).take(30);
    let hours = String::from_iter(
        days()
            .flat_map(|day| (0..24).map(move |h| (day, h)))
            .map(hour),
    );
    for kind in ["fetch", "table"] {
        let other = format!("kind: {kind}, delay: 1h");
        assert_eq!(lead(&hours, &other, periods(days())), 0.0);
    }
}

#[test]
fn a_label_stands_for_its_whole_period() {
    let months = FIRST.series(1.month()).take(30);
    let rows = months.map(|first| (first.strftime("%Y-%m").to_string(), first + 1.month()));
    assert_eq!(lead(&daily(), "kind: fetch, stamped: end", rows), -1.0);
    // It ends with September, and is published by the end of the year.
    let lone = [("2020Q3".to_owned(), date(2020, 10, 1))];
    assert_eq!(lead(&daily(), "kind: table", lone), -93.0);
}

#[test]
fn a_table_that_slows_down_is_held_back_from_its_third_slow_row() {
    let days = FIRST.series(1.day()).take(182);
    let months = date(2020, 7, 1).series(1.month()).take(30);
    let mut rows = periods(days.chain(months));
    // Nothing shows yet that the first two months are not days.
    rows[182].1 = FIRST;
    rows[183].1 = FIRST;
    assert!(lead(&daily(), "kind: table", rows) <= 0.0);
}
