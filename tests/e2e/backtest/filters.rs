//! A `filter` on other bars than those that are traded, through the binary.

use crate::support::Project;

/// Weekdays from Monday 2024-01-01, by their day of the month.
const DAYS: [u32; 20] = [
    1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 15, 16, 17, 18, 19, 22, 23, 24, 25, 26,
];

/// A bar at each of `times` on each day. Its close is 2 from the stamp `turn` on, and 1 before.
fn bars(times: &[&str], turn: &str) -> String {
    let stamps = DAYS.iter().flat_map(|day| {
        times
            .iter()
            .map(move |time| format!("2024-01-{day:02}{time}"))
    });
    let row = |stamp: String| format!("{stamp},1.5,{}\n", 1 + u8::from(stamp.as_str() >= turn));
    format!("date,open,close\n{}", String::from_iter(stamps.map(row)))
}

/// The first bar that decides to buy, when the filter is long once `other` closes at 2.
fn first_entry(other: &str, files: &[(&str, String)]) -> String {
    let project = Project::new(&format!(
        "
nodes:
  prices: {{kind: fetch, path: A.csv}}
  other:  {other}
  always: {{kind: rule, input: prices, long: close > 0}}
  turned: {{kind: rule, input: other, long: close > 1.5}}
  trade:  {{kind: backtest, input: always, filter: turned}}
"
    ));
    files
        .iter()
        .for_each(|(name, text)| project.write(name, text));
    let shown = project.show("trade", &[]);
    let row = shown
        .numbers("position")
        .iter()
        .position(|&weight| weight == 1.0);
    shown.texts("time")[row.unwrap()].to_owned()
}

#[test]
fn a_weekly_filter_counts_once_its_week_is_over() {
    let own = [("A.csv", bars(&[""], "2024-01-09"))];
    let entry = first_entry("{kind: resample, input: prices, every: 1w}", &own);
    assert!(
        ["2024-01-12", "2024-01-15"].contains(&entry.as_str()),
        "{entry}"
    );
}

#[test]
fn a_daily_filter_on_another_symbol_is_a_bar_late() {
    let files = [
        ("A.csv", bars(&[""], "")),
        ("B.csv", bars(&[""], "2024-01-09")),
    ];
    assert_eq!(
        first_entry("{kind: fetch, path: B.csv}", &files),
        "2024-01-10"
    );
}

#[test]
fn a_daily_bar_stamped_with_a_time_sees_no_later_hour() {
    let hours = ["T14:00", "T15:00", "T16:00", "T17:00", "T18:00"];
    let files = [
        ("A.csv", bars(&["T16:00"], "")),
        ("hours/A.csv", bars(&hours, "2024-01-09T17")),
    ];
    assert_eq!(
        first_entry("{kind: fetch, path: hours/A.csv}", &files),
        "2024-01-10T16:00:00"
    );
}

#[test]
fn sparse_intraday_bars_see_only_what_had_ended() {
    let quarters = [
        "T10:00", "T10:15", "T10:30", "T10:45", "T11:00", "T11:15", "T11:30",
    ];
    let own = bars(&["T10:00", "T10:15", "T11:30"], "");
    let files = [
        ("A.csv", own),
        ("B.csv", bars(&quarters, "2024-01-09T10:30")),
    ];
    assert_eq!(
        first_entry("{kind: fetch, path: B.csv}", &files),
        "2024-01-09T11:30:00"
    );
}

#[test]
fn intraday_bars_see_a_daily_filter_on_the_next_day() {
    let own = [(
        "A.csv",
        bars(&["T10:00", "T11:00", "T12:00"], "2024-01-09T12"),
    )];
    let entry = first_entry("{kind: resample, input: prices, every: 1d}", &own);
    assert_eq!(entry, "2024-01-10T10:00:00");
}
