//! One symbol's junk never sinks the rest, and what is left out is counted and named.

use serde_json::{Value, json};

use crate::fixtures::{BARS, PIPELINE, bars, date, project, warns};
use crate::support::Project;

fn warnings(run: &Value) -> Vec<&str> {
    run["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(Value::as_str)
        .collect()
}

fn with_junk() -> Project {
    let project = project(PIPELINE);
    project.write("data/EMPTY.csv", "");
    project.write("data/HEADER.csv", "date,open,high,low,close,volume\n");
    project.write("data/BINARY.csv", [0xff, 0x00, 0x13, 0x80, 0x00]);
    project.write("data/ONE.csv", bars(3, 1));
    project
}

#[test]
fn junk_among_many_files_is_left_out_and_named() {
    let (project, clean) = (with_junk(), project(PIPELINE).run(&[]));
    for run in [project.run(&[]), project.run(&[])] {
        assert_eq!(
            run["variants"][0]["metrics"],
            clean["variants"][0]["metrics"]
        );
        let left_out = run["left_out"].as_array().unwrap().iter();
        assert_eq!(
            Value::from_iter(left_out.map(|one| json!([one["name"], one["reason"]]))),
            json!([
                ["BINARY.csv", "unreadable"],
                ["EMPTY.csv", "unreadable"],
                ["HEADER.csv", "unreadable"],
                ["ONE", "too_short"]
            ])
        );
        assert!(warns(
            &run,
            "(BINARY.csv, EMPTY.csv, HEADER.csv): cannot be read, so 3 files are left out"
        ));
        assert_eq!(
            (warnings(&run).len(), &run["nodes"]["prices"]["failed"]),
            (2, &json!(0))
        );
    }
    let pooled = project.run(&["--set", "scope=pooled"]);
    assert!(pooled["variants"][0]["metrics"]["trade"]["overall"]["sharpe"].is_f64());
}

#[test]
fn a_file_that_is_named_or_the_only_one_still_fails() {
    let project = with_junk();
    for path in [
        "[data/A.csv, data/HEADER.csv]",
        "[data/*.csv, data/HEADER.csv]",
        "data/HEAD*.csv",
    ] {
        let error = project.fails(
            1,
            &["run", "p.yaml", "--set", &format!("prices.path={path}")],
        );
        assert!(
            error.contains("error: prices") && error.contains("HEADER.csv"),
            "{error}"
        );
    }
}

#[test]
fn a_symbol_that_a_joined_input_lacks_keeps_its_rows_and_is_predicted() {
    let project = project(PIPELINE);
    project.write("data/GONE.csv", bars(3, BARS));
    let row = |bar: usize| format!("{0},A,{1}\n{0},B,{2}\n", date(bar), bar % 7, bar % 5);
    project.write(
        "books.csv",
        format!(
            "date,symbol,ratio\n{}",
            String::from_iter((0..BARS).map(row))
        ),
    );
    for scope in ["scope=symbol", "scope=pooled"] {
        let changes = [
            scope,
            "books={kind: table, path: books.csv}",
            "ta.input=[prices, books]",
            "ta.columns.twice=2 * ratio",
            "model.input=ta",
        ];
        let changes = Vec::from_iter(changes.into_iter().flat_map(|change| ["--set", change]));
        let of_gone = |node, column| {
            let shown = project.show(node, &changes);
            let rows = shown.texts("symbol").into_iter().zip(shown.numbers(column));
            Vec::from_iter(
                rows.filter(|(symbol, _)| *symbol == "GONE")
                    .map(|(_, value)| value),
            )
        };
        let (joined, scores) = (of_gone("ta", "twice"), of_gone("model", "score"));
        assert!(joined.len() == BARS && joined.iter().all(|value| value.is_nan()));
        assert!(scores.len() == 200 && scores.iter().all(|score| score.is_finite()));
        assert!(warns(
            &project.run(&changes),
            "(GONE): 400 rows have no values from `books`"
        ));
    }
}

#[test]
fn a_gap_counts_once_over_folds_and_only_inside_the_universe() {
    let project = project(PIPELINE);
    let lines = bars(1, BARS);
    let blank_volume = |(bar, line): (usize, &str)| match bar {
        101..=103 | 351..=355 | 391.. => format!("{},\n", line.rsplit_once(',').unwrap().0),
        _ => format!("{line}\n"),
    };
    project.write(
        "data/A.csv",
        String::from_iter(lines.lines().enumerate().map(blank_volume)),
    );
    project.write(
        "members.csv",
        format!("symbol,from,to\nA,,{}\nB,,\n", date(389)),
    );
    let model = "model={kind: classifier, input: ta, labels: target, model: logistic}";
    for window in [
        "split.window=expanding",
        "split.window=rolling",
        "scope=pooled",
    ] {
        let changes = [
            window,
            model,
            "ta.columns.size=volume / 9000",
            "prices.universe=members.csv",
        ];
        let run = project.run(&Vec::from_iter(
            changes.into_iter().flat_map(|change| ["--set", change]),
        ));
        assert!(
            warns(&run, "model (A): 8 training rows were skipped"),
            "{:?}",
            warnings(&run)
        );
        assert!(
            warns(&run, "model (A): 5 rows have no prediction"),
            "{:?}",
            warnings(&run)
        );
    }
}

#[test]
fn a_split_or_a_sample_shorter_than_a_bar_is_refused() {
    let project = project(PIPELINE);
    for change in [
        "split.test=1m",
        "split.train=6m",
        "split.embargo=1m",
        "model.sample=1m",
    ] {
        let error = project.fails(1, &["run", "p.yaml", "--set", change]);
        assert!(
            error.contains("shorter than a bar") && error.contains("mo`"),
            "{error}"
        );
    }
}

fn joining(other: &str, formula: &str) -> Project {
    project(&format!(
        "nodes:
  prices: {{kind: fetch, path: data/*.csv}}
  other: {other}
  ta: {{kind: indicators, input: [prices, other], columns: {{x: '{formula}'}}}}"
    ))
}

#[test]
fn the_last_symbol_left_of_a_table_serves_no_other() {
    let figures = format!("date,eps\n{},7\n", date(0));
    for (second, exclude) in [("", ""), (&*figures, ", exclude: B")] {
        let table = format!("{{kind: table, path: books/*.csv, delay: 1d{exclude}}}");
        let project = joining(&table, "eps");
        project.write("books/A.csv", &figures);
        project.write("books/B.csv", second);
        let shown = project.show("ta", &[]);
        let mut given = Vec::from_iter(shown.texts("symbol").into_iter().zip(shown.texts("x")));
        given.retain(|(_, x)| !x.is_empty());
        given.dedup();
        assert_eq!(given, [("A", "7")]);
    }
}

#[test]
fn a_symbol_without_volume_does_not_get_that_of_the_index() {
    let project = joining("{kind: fetch, path: index.csv}", "volume / other.volume");
    project.write("index.csv", bars(5, BARS));
    let closes = String::from_iter((0..BARS).map(|bar| format!("{},10\n", date(bar))));
    project.write("data/J.csv", format!("date,close\n{closes}"));
    assert!(warns(
        &project.run(&[]),
        "(J): skipped, since a formula reads `volume`"
    ));
    assert!(!project.show("ta", &[]).texts("symbol").contains(&"J"));
}

#[test]
fn a_listing_with_a_bar_a_month_does_not_refuse_a_weekly_horizon() {
    let project = project(PIPELINE);
    let months = String::from_iter([0, 30, 60, 90].map(|bar| format!("{},9,9,9,9,1\n", date(bar))));
    project.write(
        "data/THIN.csv",
        format!("date,open,high,low,close,volume\n{months}"),
    );
    let run = project.run(&["--set", "target.horizon=1w", "--set", "scope=pooled"]);
    assert!(warns(
        &run,
        "(THIN): left out, since `horizon: 1w` is shorter than a bar"
    ));
    let error = project.fails(1, &["run", "p.yaml", "--set", "target.horizon=1m"]);
    assert!(error.contains("did you mean `1mo`"), "{error}");
}
