//! Every pairing of interval, weekday and convention, with bars whose close is the hour at which
//! they end: no bar may see one that ends later than it does.

use jiff::ToSpan;
use jiff::civil::{DateTime, date};
use quantdag::sources::timing::{Stamped, Timing};
use quantdag::table::time::{DAY, HOUR};
use quantdag::table::{Clock, Column, Findings, Frame, Index, Span};
use rand::{RngExt, SeedableRng};

use crate::support::Project;

const ORIGIN: DateTime = date(2023, 1, 1).at(0, 0, 0, 0);
const DAYS: i64 = 460;

struct Bars {
    name: String,
    stamped: &'static str,
    hours: i64,
    file: String,
}

fn hour_of(time: DateTime) -> i64 {
    time.duration_since(ORIGIN).as_hours()
}

/// Bars that open at `first` and every `step` after. A date stands for the first or the last day.
/// With `weekdays`, a bar that ends on a weekend has its last trade on Friday.
fn both_ways(name: &str, first: DateTime, step: jiff::Span, weekdays: bool) -> [Bars; 2] {
    let edges = Vec::from_iter(first.series(step).take_while(|&at| hour_of(at) < DAYS * 24));
    let is_dated = edges.iter().all(|edge| edge.hour() == 0);
    ["start", "end"].map(|stamped| {
        let row = |pair: &[DateTime]| {
            let last_day = pair[1] - 1.day();
            let idle = i64::from(last_day.weekday().to_monday_zero_offset() - 4).max(0);
            let close = hour_of(pair[1]) - if weekdays { 24 * idle } else { 0 };
            match (stamped, is_dated) {
                ("start", _) => format!("{},{close}\n", pair[0]),
                (_, true) => format!("{},{close}\n", last_day.date()),
                _ => format!("{},{close}\n", pair[1]),
            }
        };
        Bars {
            name: format!("{name}_{stamped}"),
            stamped,
            hours: hour_of(edges[1]) - hour_of(edges[0]),
            file: format!(
                "time,close\n{}",
                String::from_iter(edges.windows(2).map(row))
            ),
        }
    })
}

fn every_kind() -> Vec<Bars> {
    let at = |days: i64, hours: i64| ORIGIN + days.days() + hours.hours();
    let mut kinds = vec![
        both_ways("h4", at(0, 0), 4.hours(), false),
        both_ways("h12", at(0, 1), 12.hours(), false),
        both_ways("day", at(0, 0), 1.day(), false),
        both_ways("morning", at(0, 8), 1.day(), false),
        both_ways("evening", at(0, 22), 1.day(), false),
        both_ways("stock_week", at(1, 0), 1.week(), true),
        both_ways("month", at(0, 0), 1.month(), false),
        both_ways("mid_month", at(14, 0), 1.month(), false),
        both_ways("quarter", at(0, 0), 3.months(), false),
    ];
    let week = |day| both_ways(&format!("week{day}"), at(day, 0), 1.week(), false);
    kinds.extend((0..7).map(week));
    kinds.into_iter().flatten().collect()
}

#[test]
fn no_bar_sees_one_that_ends_later_whatever_the_interval_weekday_and_convention() {
    let (kinds, project) = (every_kind(), Project::new(""));
    let (mut nodes, mut sources) = (String::from("nodes:\n"), Vec::new());
    for kind in &kinds {
        let Bars { name, stamped, .. } = kind;
        project.write(&format!("{name}.csv"), &kind.file);
        nodes += &format!("  {name}: {{kind: fetch, path: {name}.csv}}\n");
        nodes += &format!("  {name}_said: {{kind: fetch, path: {name}.csv, stamped: {stamped}}}\n");
        sources.extend([(name.clone(), kind), (format!("{name}_said"), kind)]);
    }
    for (own, own_kind) in &sources {
        let others = || sources.iter().filter(|(other, _)| other != own);
        let inputs = Vec::from_iter(others().map(|(name, _)| &**name)).join(", ");
        let node = format!("  joined: {{kind: select, input: [{own}, {inputs}]}}\n");
        project.write("p.yaml", nodes.clone() + &node);
        let shown = project.show("joined", &[]);
        let ends = shown.numbers("close");
        for (other, other_kind) in others() {
            let seen = shown.numbers(&format!("{other}.close"));
            // The most that a bar may lose: a period for each open convention, one as the other's
            // bar grows old, and the weekend and the day that dates leave open.
            let open = |name: &str, kind: &Bars| {
                if name.ends_with("_said") {
                    0
                } else {
                    kind.hours
                }
            };
            let dated = if own_kind.hours < 24 && other_kind.hours < 24 {
                0
            } else {
                6 * 24
            };
            let lost = open(own, own_kind) + open(other, other_kind) + other_kind.hours + dated;
            for (&end, &seen) in ends.iter().zip(&seen) {
                assert!(
                    seen <= end || seen.is_nan(),
                    "{own} at {end} sees {other} at {seen}"
                );
                if end > (lost + 15 * 24) as f64 && end < ((DAYS - 3) * 24) as f64 {
                    assert!(
                        seen > end - lost as f64,
                        "{own} at {end} has {other} at {seen}"
                    );
                }
            }
        }
    }
}

/// Eight bars of 15 minutes from 10:00, stamped at their close.
fn quarters_of_an_hour(fetch: &str) -> Project {
    let project = Project::new(&format!(
        "nodes:\n  prices: {{kind: fetch, path: a.csv, {fetch}}}\n  hourly: {{kind: resample, input: prices, every: 1h}}"
    ));
    let row = |bar: i64| {
        let stamp = date(2024, 1, 2).at(10, 0, 0, 0) + (15 * bar).minutes();
        format!("{stamp},{},{}\n", 99 + bar, 100 + bar)
    };
    project.write(
        "a.csv",
        format!("time,open,close\n{}", String::from_iter((1..=8).map(row))),
    );
    project
}

#[test]
fn bars_stamped_at_their_close_are_resampled_into_the_period_that_they_close() {
    for fetch in ["stamped: end", "delay: 0s"] {
        let hourly = quarters_of_an_hour(fetch).show("hourly", &[]);
        assert_eq!(
            hourly.texts("time"),
            ["2024-01-02T10:00:00", "2024-01-02T11:00:00"]
        );
        assert_eq!(hourly.numbers("open"), [100.0, 104.0]);
        assert_eq!(hourly.numbers("close"), [104.0, 108.0]);
    }
    let said =
        quarters_of_an_hour("stamped: start, delay: 5m").fails(1, &["show", "p.yaml", "hourly"]);
    assert!(
        said.contains("ends inside the row's period of 15m"),
        "{said}"
    );
}

#[test]
fn a_day_that_opens_the_evening_before_falls_in_the_right_day_and_week() {
    let project = Project::new(
        "nodes:\n  prices: {kind: fetch, path: a.csv}\n  long: {kind: resample, input: prices, every: 1w}",
    );
    let sunday = date(2024, 1, 7).at(22, 0, 0, 0);
    let write = |stamps: Vec<DateTime>| {
        let rows = stamps
            .iter()
            .zip(100..)
            .map(|(at, n)| format!("{at}Z,{n},{n}\n"));
        project.write(
            "a.csv",
            format!("time,open,close\n{}", String::from_iter(rows)),
        );
    };
    let days = [0, 1, 2, 3, 4, 7, 8, 9, 10, 11].map(|day| sunday + day.days());
    write(days.to_vec());
    for more in [&[][..], &["--set", "long.day_start=22:00"]] {
        let weeks = project.show("long", more);
        assert_eq!(weeks.texts("time"), ["2024-01-08", "2024-01-15"]);
        assert_eq!(weeks.numbers("open"), [100.0, 105.0]);
        assert_eq!(weeks.numbers("close"), [104.0, 109.0]);
    }

    write(sunday.series(1.hour()).take(48).collect());
    let every = |span| ["--set", "long.day_start=22:00", "--set", span];
    let days = project.show("long", &every("long.every=1d"));
    assert_eq!(days.texts("time"), ["2024-01-08", "2024-01-09"]);
    assert_eq!(days.numbers("close"), [123.0, 147.0]);
    let fours = project.show("long", &every("long.every=4h"));
    assert_eq!(
        fours.rows[1][..3],
        ["2024-01-08T02:00:00+00:00", "a", "104"]
    );
    let said = project.fails(2, &["check", "p.yaml", "--set", "long.day_start=evening"]);
    assert!(said.contains("not a time of day"), "{said}");
}

#[test]
fn minutes_on_daily_bars_suggest_months() {
    let project = Project::new(
        "nodes:\n  prices: {kind: fetch, source: synthetic, bars: 50}\n  long: {kind: resample, input: prices, every: 1m}",
    );
    let said = project.fails(1, &["show", "p.yaml", "long"]);
    assert!(said.contains("did you mean `1mo`?"), "{said}");
}

#[test]
fn a_resampled_week_never_sees_the_next_monday() {
    let project = Project::new(
        "nodes:
  prices: {kind: fetch, path: a.csv, delay: 0d}
  weeks: {kind: resample, input: prices, every: 1w}
  both: {kind: select, input: [weeks, prices]}",
    );
    project.write(
        "a.csv",
        "date,close\n2024-01-04,4\n2024-01-05,5\n2024-01-08,8\n",
    );
    assert_eq!(
        project.show("both", &[]).numbers("prices.close"),
        [5.0, 8.0]
    );
}

/// Intraday bars with no `max_age` are timed by a shorter loop than other rows.
#[test]
fn an_age_changes_only_when_intraday_bars_expire() {
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(2);
    for round in 0..40 {
        let mut stamps = vec![9 * HOUR];
        for row in 1..300 {
            let unit = [HOUR / 60, HOUR / 12, HOUR][(round + row / 100) % 3];
            let gap = match rng.random_range(0..30) {
                0 => DAY,
                1 => unit / 2,
                2 | 3 => 3 * unit,
                _ => unit,
            };
            stamps.push(stamps[row - 1] + gap);
        }
        let index = Index::new(Clock::Naive, stamps, 0);
        let frame = Frame::new("A", index, vec![Column::new("x", vec![1.0; 300])]);
        let timed = |max_age| {
            let timing = Timing {
                stamped: [None, Some(Stamped::Start)][round % 2],
                max_age,
                ..Timing::default()
            };
            let index = timing
                .apply(&frame, &mut Findings::default())
                .unwrap()
                .index;
            (index.known, index.decides)
        };
        assert_eq!(timed(None), timed(Some(Span::Months(1))), "round {round}");
    }
}

#[test]
fn appending_rows_changes_no_earlier_rows_times() {
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    for round in 0..60 {
        let units = [HOUR, DAY, DAY, 7 * DAY, 30 * DAY];
        let (mut stamps, mut unit) = (vec![0], DAY);
        let mut values = vec![0.5];
        for row in 1..120 {
            if row % 40 == 1 {
                unit = units[rng.random_range(usize::from(round % 2 == 0)..5)];
            }
            stamps
                .push(stamps[row - 1] + unit * rng.random_range(0..8i64).saturating_sub(5).max(1));
            values.push(values[row - 1] + f64::from(rng.random_ratio(1, 25)));
        }
        // The clock is one for the whole series, so its first row settles it.
        stamps[0] -= HOUR * (round % 2);
        let timing = Timing {
            stamped: [None, Some(Stamped::Start), Some(Stamped::End)][round as usize % 3],
            is_table: round % 4 > 1,
            ..Timing::default()
        };
        let frame = Frame::new(
            "A",
            Index::new(Clock::Naive, stamps, 0),
            vec![Column::new("x", values)],
        );
        let timed = |rows| {
            timing
                .apply(&frame.slice(0..rows), &mut Findings::default())
                .unwrap()
        };
        for rows in (16..120).step_by(7) {
            let (short, long) = (timed(rows), timed(120).slice(0..rows));
            assert_eq!(
                (short.index, short.columns),
                (long.index, long.columns),
                "round {round}"
            );
        }
    }
}
