//! The log against what then happened, and the drift of features.

use serde_json::Value;

use super::equality::BASE;
use super::{EXPORTED, FROM_MODEL, RECENT, exported, from_model, json, rows, sets, write_bars};
use crate::fixtures::{BARS, bars, date, warns};
use crate::support::Project;

const REVIEW: [&str; 3] = ["predict", "p.yaml", "--review"];

fn measure<'a>(review: &'a Value, name: &str) -> &'a Value {
    let mut measures = review["reviews"][0]["measures"].as_array().unwrap().iter();
    measures.find(|own| own["name"] == name).unwrap()
}

#[test]
fn the_log_is_scored_against_the_bars_that_followed() {
    let project = exported(Project::new(BASE), 1, &[]);
    let mut said = Vec::new();
    for count in EXPORTED..=BARS {
        write_bars(&project, "recent", 1, RECENT.start..count);
        said.push(from_model(&project, &[])["predictions"][0].clone());
    }
    // A decision at a close is filled at the next open, and holds until the one after.
    let opens = project.show("prices", &[]).numbers("open");
    let change = |bar: usize| opens[bar + 2] / opens[bar + 1] - 1.0;
    let known = said[..6].iter().zip(EXPORTED - 1..);
    let earned = Vec::from_iter(
        known.map(|(own, bar)| own["target_weight"].as_f64().unwrap() * change(bar)),
    );
    let compounded = |returns: &[f64]| returns.iter().map(|own| 1.0 + own).product::<f64>() - 1.0;
    let positions = project.show("trade", &[]).numbers("position");
    let tested = Vec::from_iter((200..EXPORTED - 1).map(|bar| positions[bar - 200] * change(bar)));
    let mut periods = Vec::from_iter(tested.windows(6).map(compounded));
    periods.sort_by(f64::total_cmp);

    let of_model = from_model(&project, &["--review"]);
    for review in [of_model, json(&project, &[&REVIEW, &["--cache", "empty"]])] {
        let own = &review["reviews"][0];
        assert!(
            own["bars"] == 6 && own["pending"] == 2 && own["differing"] == 0,
            "{own}"
        );
        assert_eq!(own["period"][0], date(EXPORTED - 1));
        let is_near =
            |figure: &Value, expected: f64| (figure.as_f64().unwrap() - expected).abs() < 1e-12;
        let hits = earned.iter().filter(|&&own| own > 0.0).count() as f64;
        assert!(is_near(&measure(&review, "hit_rate")["logged"], hits / 6.0));
        let returns = measure(&review, "return");
        assert!(
            is_near(&returns["logged"], compounded(&earned)),
            "{returns}"
        );
        assert!(
            is_near(&returns["backtest"][1], periods[periods.len() / 2]),
            "{returns}"
        );
    }
    let printed = project.ok(&[
        &FROM_MODEL[..],
        &sets(&["prices.path=recent/*.csv"]),
        &["--review"],
    ]
    .concat());
    assert!(
        printed.contains("6 logged bars") && printed.contains("backtest's range"),
        "{printed}"
    );
    let other = json(
        &project,
        &[&REVIEW, &["--cache", "empty", "--set", "model.c=2"]],
    );
    assert!(
        other["reviews"][0]["bars"] == 0 && warns(&other, "8 entries of the log are not scored")
    );
}

#[test]
fn a_feature_that_has_drifted_or_gone_missing_is_named_and_no_other() {
    let settings = [
        "scope=pooled",
        "ta.columns={move: pct_change(close), rsi: 'rsi(close, 14)', size: log(volume)}",
        "model={kind: classifier, input: ta, labels: target, trees: 3}",
    ];
    let project = exported(Project::new(BASE), 1, &settings);
    let drifts = |review: Value| {
        let all = review["reviews"][0]["drift"].as_array().unwrap().iter();
        Vec::from_iter(all.map(|own| format!("{} {}", own["feature"], own["of"]).replace('"', "")))
    };
    assert_eq!(
        drifts(json(&project, &[&REVIEW, &sets(&settings)])),
        [""; 0]
    );
    let (all, later) = (bars(1, BARS + 20), EXPORTED..BARS + 20);
    let with_volume = |volume: &str| {
        let later = rows(&all, later.clone());
        let lines = later
            .lines()
            .skip(1)
            .map(|line| format!("{},{volume}\n", line.rsplit_once(',').unwrap().0));
        rows(&all, 0..EXPORTED) + &String::from_iter(lines)
    };
    for (volume, expected) in [("900000", "size mean"), ("", "size missing")] {
        project.write("data/A.csv", with_volume(volume));
        project.write("recent/A.csv", with_volume(volume));
        assert_eq!(
            drifts(json(&project, &[&REVIEW, &sets(&settings)])),
            [expected]
        );
        assert_eq!(drifts(from_model(&project, &["--review"])), [expected]);
    }
}

#[test]
fn a_log_of_the_first_release_is_read_and_added_to() {
    let folder = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/format1/predictions"
    );
    let file = std::fs::read_dir(folder)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let (project, old) = (
        crate::fixtures::project(BASE),
        std::fs::read_to_string(file).unwrap(),
    );
    project.write("cache/predictions/p.jsonl", &old);
    let entries = old.lines().count() - 1;
    assert!(warns(
        &json(&project, &[&REVIEW]),
        &format!("{entries} entries of the log")
    ));
    project.ok(&["predict", "p.yaml"]);
    assert_eq!(
        project
            .read("cache/predictions/p.jsonl")
            .strip_prefix(&old)
            .unwrap()
            .lines()
            .count(),
        2
    );
}
