//! No look-ahead: folds, purging, joins, and the audit.

use crate::fixtures::{BARS, PIPELINE, bars, bars_forking, date, project, warns};
use crate::support::{Project, Shown};

fn before(shown: Shown, bar: usize) -> Vec<Vec<String>> {
    shown
        .rows
        .into_iter()
        .filter(|row| row[0] < date(bar))
        .collect()
}

#[test]
fn rewriting_the_bars_after_any_date_changes_nothing_up_to_it() {
    let splits = [
        "split={train: 200, test: 60}",
        "split={train: 5mo, test: 6w, window: rolling, embargo: 3}",
        "split={scheme: holdout, test: 0.5}",
    ];
    for (split, scope) in splits
        .into_iter()
        .zip(["scope=symbol", "scope=pooled", "scope=symbol"])
    {
        let (project, settings) = (project(PIPELINE), ["--set", split, "--set", scope]);
        let outputs = || ["model", "trade"].map(|node| project.show(node, &settings));
        // On, just after and just before the start of a fold, and within one.
        for fork in [260, 261, 319, 355] {
            project.write("data/A.csv", bars(1, BARS));
            project.write("data/B.csv", bars(2, BARS));
            let original = outputs();
            project.write("data/A.csv", bars_forking(1, BARS, fork));
            project.write("data/B.csv", bars_forking(2, BARS, fork));
            for (original, rewritten) in original.into_iter().zip(outputs()) {
                assert_ne!(original, rewritten);
                let kept = before(original, fork);
                assert!(kept.len() >= 2 * 50);
                assert_eq!(kept, before(rewritten, fork), "{split} at {fork}");
            }
        }
    }
}

/// One neighbour repeats its training labels, and the only feature is the row's number.
const MEMORY: &str = "\
split: {scheme: holdout, test: 2020-01-09}
nodes:
  prices: {kind: fetch, path: A.csv}
  number: {kind: indicators, input: prices, columns: {row: volume}}
  target: {kind: label, input: prices, method: return, horizon: 2}
  model:  {kind: regressor, input: number, labels: target, model: knn, neighbors: 1}
";

fn twelve_rows() -> Project {
    let project = Project::new(MEMORY);
    let rows = (0..12).map(|row| format!("{},{},{row}\n", date(row), 100 + row * row));
    project.write(
        "A.csv",
        format!("date,close,volume\n{}", String::from_iter(rows)),
    );
    project
}

#[test]
fn labels_that_resolve_after_the_window_are_purged() {
    let project = twelve_rows();
    let labels = project.show("target", &[]).numbers("label");
    for (embargo, last) in [("0", 5), ("1", 4), ("2d", 3)] {
        let embargo = ["--set", &format!("split.embargo={embargo}")];
        let predicted = project.show("model", &embargo).numbers("score");
        assert_eq!(predicted.len(), 4);
        assert!(
            predicted
                .iter()
                .all(|score| (score - labels[last]).abs() < 1e-6),
            "{embargo:?}: {predicted:?}"
        );

        let seen = project.show("target", &[&embargo[..], &["--fold", "0"]].concat());
        assert_eq!(
            seen.texts("part"),
            [&["train"; 8][..], &["test"; 4]].concat()
        );
        assert_eq!(
            seen.numbers("label")[..8]
                .iter()
                .rposition(|label| !label.is_nan()),
            Some(last)
        );
    }
}

#[test]
fn a_rolling_window_reads_earlier_rows_for_its_look_back() {
    let project = project(PIPELINE);
    let seen = project.show(
        "smooth",
        &[
            "--fold",
            "2",
            "--set",
            "split.window=rolling",
            "--set",
            "prices.symbols=A",
        ],
    );
    assert_eq!((seen.rows.len(), &seen.rows[0][0]), (260, &date(120)));
    assert!(seen.numbers("pc1").iter().all(|value| value.is_finite()));
    assert!(
        project
            .fails(2, &["show", "p.yaml", "smooth", "--fold", "9"])
            .contains("from 0 to 3")
    );
}

#[test]
fn a_shuffled_split_is_marked_and_cannot_be_traded() {
    let project = project(PIPELINE);
    let shuffled = ["--set", "split={scheme: shuffled, test: 0.25}"];
    assert!(
        project
            .fails(2, &[&["run", "p.yaml"][..], &shuffled].concat())
            .contains("cannot be backtested")
    );
    let untraded = [&shuffled[..], &["--set", "trade=null"]].concat();
    let run = project.run(&untraded);
    assert!(run["variants"][0]["leaky"] == true && warns(&run, "leaky"));
    assert_eq!(project.show("model", &untraded).rows.len(), 2 * BARS / 4);

    let audit = project.call(&[&["audit", "p.yaml"][..], &untraded].concat());
    assert_eq!(audit.code, Some(1));
    assert!(
        audit.stdout.starts_with("Look-ahead in node `scaled`"),
        "{}",
        audit.stdout
    );
}

#[test]
fn too_few_bars_everywhere_is_an_error() {
    let error = project(PIPELINE).fails(1, &["run", "p.yaml", "--set", "split.train=1000"]);
    assert!(
        error.contains("no symbol has enough usable rows"),
        "{error}"
    );
}

const JOINED: &str = "\
nodes:
  prices: {kind: fetch, path: data/*.csv}
  index:  {kind: fetch, path: index.csv}
  both:   {kind: indicators, input: [prices, index], columns: {own: close, other: index.close}}
";

#[test]
fn a_daily_series_from_elsewhere_joins_one_bar_late_unless_its_delay_is_given() {
    let project = project(JOINED);
    let rows = (0..BARS).map(|row| format!("{},{}\n", date(row), row + 1000));
    project.write(
        "index.csv",
        format!("date,close\n{}", String::from_iter(rows)),
    );
    for scope in ["scope=symbol", "scope=pooled"] {
        for (delay, lag) in [("null", 1), ("0", 0), ("16h", 0), ("1d", 1), ("3d", 3)] {
            let other = project
                .show(
                    "both",
                    &["--set", scope, "--set", &format!("index.delay={delay}")],
                )
                .numbers("other");
            assert_eq!(other.len(), 2 * BARS);
            for symbol in other.chunks(BARS) {
                assert!(symbol[..lag].iter().all(|value| value.is_nan()));
                assert_eq!(
                    symbol[lag..],
                    Vec::from_iter((0..BARS - lag).map(|row| row as f64 + 1000.0)),
                    "delay {delay}"
                );
            }
        }
    }
}

#[test]
fn a_fitted_series_from_elsewhere_joins_within_each_fold() {
    let extra =
        "  index:   {kind: fetch, path: index.csv}\n  level:   {kind: scale, input: index}\n";
    let project = project(&format!(
        "{}{extra}",
        PIPELINE.replace("input: smooth", "input: [smooth, level]")
    ));
    project.write("index.csv", bars(9, BARS));
    for window in ["split.window=expanding", "split.window=rolling"] {
        assert!(
            project
                .show("model", &["--set", window])
                .numbers("score")
                .iter()
                .all(|score| score.is_finite())
        );
        assert!(
            project
                .ok(&["audit", "p.yaml", "--set", window])
                .starts_with("No look-ahead")
        );
    }
}

/// The values of `other`, where the index's close on each date is that date's day of the month.
fn joined_days(stamps: impl Iterator<Item = String>, settings: &[&str]) -> Vec<f64> {
    let project = Project::new(JOINED);
    project.write(
        "data/A.csv",
        format!(
            "date,close\n{}",
            String::from_iter(stamps.map(|stamp| stamp + ",5\n"))
        ),
    );
    project.write(
        "index.csv",
        format!(
            "date,close\n{}",
            String::from_iter((0..20).map(|day| format!("{},{}\n", date(day), day + 1)))
        ),
    );
    project
        .show(
            "both",
            &Vec::from_iter(settings.iter().flat_map(|setting| ["--set", setting])),
        )
        .numbers("other")
}

#[test]
fn no_kind_of_daily_bar_sees_another_markets_close_of_the_same_day_unasked() {
    let days = |time: &'static str| (2..5).map(move |day| date(day) + time);
    let hours = |offset: &'static str| {
        (2..5).flat_map(move |day| {
            (10..16).map(move |hour| format!("{}T{hour}:00:00{offset}", date(day)))
        })
    };
    let resampled = [
        "daily={kind: resample, input: prices, every: 1d}",
        "both.input=[daily, index]",
    ];
    for (delay, seen) in [
        ("index.delay=null", [2.0, 3.0, 4.0]),
        ("index.delay=0", [3.0, 4.0, 5.0]),
    ] {
        for time in ["", "T16:30:00+00:00", " 15:00:00", "T09:30:00-05:00"] {
            assert_eq!(joined_days(days(time), &[delay]), seen, "{time} {delay}");
        }
        for own_delay in ["prices.delay=0", "prices.delay=1d", "prices.delay=3d"] {
            assert_eq!(
                joined_days(days(""), &[delay, own_delay]),
                seen,
                "{own_delay} {delay}"
            );
        }
        for offset in ["-05:00", "+09:00", ""] {
            assert_eq!(
                joined_days(hours(offset), &[&[delay][..], &resampled].concat()),
                seen,
                "{offset} {delay}"
            );
        }
        assert_eq!(
            joined_days(hours("-05:00"), &[delay]),
            [[2.0; 6], [3.0; 6], [4.0; 6]].concat(),
            "{delay}"
        );
    }
}

#[test]
fn sparse_minute_bars_see_nothing_after_their_own_minute() {
    let project = Project::new(JOINED);
    let file = |minutes: Vec<usize>| {
        let rows = minutes.iter().map(|minute| {
            format!(
                "2020-01-01T{:02}:{:02}:00,{}\n",
                minute / 60,
                minute % 60,
                minute + 1
            )
        });
        format!("date,close\n{}", String::from_iter(rows))
    };
    // Mostly every third minute.
    project.write(
        "data/A.csv",
        file(
            (0..900)
                .filter(|minute| minute % 3 == 0 || minute % 60 == 1)
                .collect(),
        ),
    );
    project.write("index.csv", file((0..900).collect()));
    let starts = [
        "--set",
        "prices.stamped=start",
        "--set",
        "index.stamped=start",
    ];
    let both = project.show("both", &starts);
    assert_eq!(both.numbers("other"), both.numbers("own"));
    let before = Vec::from_iter(both.numbers("own").iter().map(|minute| minute - 1.0));
    assert_eq!(project.show("both", &[]).numbers("other")[1..], before[1..]);
}

#[test]
fn a_fitted_index_says_the_same_whatever_the_order_of_work() {
    let extra = "  index: {kind: fetch, path: index.csv}\n  tamed: {kind: outliers, input: index, factor: 0.2, action: clip}\n";
    let project = project(&format!(
        "{}{extra}",
        PIPELINE.replace("input: smooth", "input: [smooth, tamed]")
    ));
    project.write("index.csv", bars(9, BARS));
    let late = bars(2, BARS);
    project.write(
        "data/B.csv",
        Vec::from_iter(late.lines().take(1).chain(late.lines().skip(40))).join("\n"),
    );
    let cold = project.run(&["--jobs", "4"]);
    let symbols = &cold["variants"][0]["metrics"]["tamed"]["symbols"];
    assert!(symbols["A"].is_object() && symbols["A"] != symbols["B"]);
    assert_eq!(project.run(&["--jobs", "1"])["variants"], cold["variants"]);
}

const PROGRAM: &str = r#"
import csv, sys
how, source, target = sys.argv[1:]
rows = list(csv.DictReader(open(source)))
close = [float(row["close"]) for row in rows]
def value(t):
    if how == "next":
        return int(close[min(t + 1, len(close) - 1)] > close[t])
    if how == "scaled":
        return close[t] / (sum(close) / len(close))
    window = close[max(t - 2, 0) : t + (3 if how == "centred" else 1)]
    return close[t] / (sum(window) / len(window))
with open(target, "w") as out:
    out.write("time,symbol,ratio\n")
    out.writelines(f"{row['time']},{row['symbol']},{value(t)}\n" for t, row in enumerate(rows))
"#;

#[test]
fn the_audit_catches_programs_that_read_the_future_and_clears_one_that_does_not() {
    let pipeline = |how: &str| {
        let node = format!(
            "  own:     {{kind: command, input: prices, run: [python3, own.py, {how}, '{{input}}', '{{output}}'], files: [own.py]}}\n"
        );
        PIPELINE.replace("input: smooth", "input: [smooth, own]") + &node
    };
    let project = project(&pipeline("trailing"));
    project.write("own.py", PROGRAM);
    let audit = [
        "audit",
        "p.yaml",
        "--allow-commands",
        "--cuts",
        "2",
        "--json",
    ];
    let unverified = || project.run(&["--allow-commands"])["variants"][0]["unverified"].clone();
    assert!(
        project
            .fails(2, &["audit", "p.yaml"])
            .contains("--allow-commands")
    );
    assert_eq!(unverified(), true);
    project.ok(&audit);
    assert_eq!(unverified(), false);
    project.write("own.py", format!("{PROGRAM}# edited"));
    assert_eq!(unverified(), true);

    for how in ["centred", "scaled", "next"] {
        project.write("p.yaml", pipeline(how));
        let found = project.call(&audit);
        assert_eq!(found.code, Some(1), "{}", found.stderr);
        let leak = &serde_json::from_str::<serde_json::Value>(&found.stdout).unwrap()["leak"];
        assert_eq!(
            (&leak["node"], &leak["column"]),
            (&"own".into(), &"ratio".into())
        );
        assert_eq!(unverified(), true);
    }
}
