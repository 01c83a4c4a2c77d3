//! Recent bars that overlap, revise, rescale or miss the stored ones: the right answer, or a refusal.

use super::equality::BASE;
use super::{
    EXPORTED, FROM_MODEL, RECENT, assert_same, exported, from_model, json, rows, sets, write_bars,
};
use crate::fixtures::{BARS, bars, bars_forking, date, warns};
use crate::support::Project;

#[track_caller]
fn refusal(project: &Project, code: i32, more: &[&str]) -> String {
    project.fails(
        code,
        &[&FROM_MODEL[..], &sets(&["prices.path=recent/*.csv"]), more].concat(),
    )
}

fn full(project: &Project, settings: &[&str]) -> serde_json::Value {
    json(project, &[&["predict", "p.yaml"], &sets(settings)])
}

#[test]
fn a_model_without_recent_bars_says_that_it_repeats_its_export() {
    let project = exported(Project::new(BASE), 2, &[]);
    let said = json(&project, &[&FROM_MODEL]);
    assert!(warns(&said, "no recent bars were given"), "{said}");
    assert_eq!(said["predictions"][0]["time"], date(EXPORTED - 1));
}

#[test]
fn any_overlap_or_none_gives_the_same_but_a_gap_is_refused() {
    let project = exported(Project::new(BASE), 2, &[]);
    let full = full(&project, &[]);
    for first in [0, EXPORTED - 1, EXPORTED] {
        write_bars(&project, "recent", 2, first..BARS);
        let said = from_model(&project, &[]);
        assert_same(&said, &full, 0.0);
        assert!(said["warnings"] == full["warnings"], "{said}");
    }
    // A market may close for a while, so a hole after the common bars is no error.
    write_bars(&project, "recent", 2, RECENT.start..EXPORTED);
    write_bars(&project, "recent/later", 2, BARS - 2..BARS);
    let said = from_model(&project, &["--set", "prices.path=recent/**/*.csv"]);
    assert!(warns(&said, "if bars are missing there: A, B"));
    write_bars(&project, "recent", 2, EXPORTED + 1..BARS);
    let error = refusal(&project, 1, &[]);
    assert!(
        error.contains(&format!("give the bars from {} on", date(EXPORTED - 1))),
        "{error}"
    );
}

#[test]
fn revised_bars_take_the_place_of_the_stored_ones() {
    let project = exported(Project::new(BASE), 1, &[]);
    // Within the short window, and before it.
    for fork in [EXPORTED - 1, EXPORTED - 40] {
        let revised = bars_forking(1, BARS, fork);
        project.write("data/A.csv", &revised);
        project.write("recent/A.csv", rows(&revised, fork - 25..BARS));
        let said = from_model(&project, &[]);
        assert_same(&said, &full(&project, &[]), 0.0);
        assert!(warns(&said, "revise some"));
    }
}

/// How a vendor writes a split of two for one on bar 396 and a dividend on bar 397.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Vendor {
    /// Closes are rescaled for splits, and adjusted closes for both.
    Yahoo,
    /// Closes stay as they were quoted.
    Quoted,
    /// There is no adjusted close, and closes are rescaled for splits.
    Rescaled,
}

/// The file as it is downloaded after `count` bars.
fn download(vendor: Vendor, count: usize) -> String {
    let has_adjusted = vendor != Vendor::Rescaled;
    let mut text = format!(
        "date,open,high,low,close,volume{}\n",
        if has_adjusted { ",adj close" } else { "" }
    );
    for (line, bar) in bars(1, count).lines().skip(1).zip(0..) {
        let cells = Vec::from_iter(line.split(','));
        let number = |column: usize| cells[column].parse::<f64>().unwrap();
        let split = if count > 396 { 0.5 } else { 1.0 };
        let quoted = if vendor == Vendor::Quoted && bar < 396 {
            1.0
        } else {
            split
        };
        let paid = if count > 397 && bar < 397 { 0.97 } else { 1.0 };
        let [open, high, low, close] = [1, 2, 3, 4].map(|column| number(column) * quoted);
        text += &format!(
            "{},{open},{high},{low},{close},{}",
            cells[0],
            number(5) / quoted
        );
        text += &match has_adjusted {
            true => format!(",{}\n", number(4) * split * paid),
            false => "\n".to_owned(),
        };
    }
    text
}

#[test]
fn a_split_and_a_dividend_within_the_recent_bars() {
    // A full run starts from other prices after a split, so its features must not depend on their level.
    let ratios =
        ["ta.columns={trend: 'close / ema(close, 150)', busy: 'volume / ema(volume, 20)'}"];
    for vendor in [Vendor::Yahoo, Vendor::Quoted, Vendor::Rescaled] {
        let project = Project::new(BASE);
        project.write("data/A.csv", download(vendor, EXPORTED));
        project.ok(&[&["export", "p.yaml"], &sets(&ratios)[..]].concat());
        let now = download(vendor, BARS);
        project.write("data/A.csv", &now);
        let full = full(&project, &ratios);
        for first in [0, EXPORTED - 1] {
            project.write("recent/A.csv", rows(&now, first..BARS));
            let said = from_model(&project, &[]);
            assert_same(&said, &full, 1e-6);
            assert!(!warns(&said, "revise"), "{vendor:?}: {said}");
        }
        if vendor != Vendor::Rescaled {
            project.write("recent/A.csv", rows(&now, EXPORTED..BARS));
            assert!(refusal(&project, 1, &[]).contains("a split or a dividend shows only"));
        }
    }
}

#[test]
fn after_a_split_a_model_sees_the_levels_that_it_was_trained_on() {
    let project = exported(Project::new(BASE), 1, &["model.input=prices"]);
    let before = from_model(&project, &[]);
    project.write(
        "recent/A.csv",
        rows(&download(Vendor::Rescaled, BARS), RECENT),
    );
    let after = from_model(&project, &[]);
    assert!(warns(&after, "keeps their old level"));
    let figure =
        |said: &serde_json::Value, key: &str| said["predictions"][0][key].as_f64().unwrap();
    assert_eq!(figure(&before, "score"), figure(&after, "score"));
    assert_eq!(figure(&before, "close"), 2.0 * figure(&after, "close"));

    let project = exported(Project::new(BASE), 1, &["prices.adjust=false"]);
    project.write(
        "recent/A.csv",
        rows(&download(Vendor::Rescaled, BARS), RECENT),
    );
    assert!(refusal(&project, 1, &[]).contains("rescaled by 0.5000"));
}

#[test]
fn other_bars_than_the_models_are_refused() {
    let project = exported(Project::new(BASE), 1, &[]);
    let recent = rows(&bars(1, BARS), RECENT);
    let without_volume = recent
        .lines()
        .map(|line| line.rsplit_once(',').unwrap().0.to_owned() + "\n");
    let hourly = recent
        .lines()
        .skip(1)
        .map(|line| line.replacen(',', "T10:00,", 1) + "\n");
    for (file, cause) in [
        (rows(&bars(7, BARS), RECENT), "no split explains it"),
        (String::from_iter(without_volume), "lack `volume`"),
        (
            rows(&recent, 0..0) + &String::from_iter(hourly),
            "dates alone",
        ),
    ] {
        project.write("recent/A.csv", file);
        let error = refusal(&project, 1, &[]);
        assert!(error.contains(cause), "{error}");
    }
    for setting in ["model.c=2", "prices.adjust=false", "seed=1"] {
        assert!(refusal(&project, 2, &["--set", setting]).contains("is fixed in a model"));
    }
    assert!(!project.path("empty/predictions").exists());
}

#[test]
fn a_file_of_one_symbol_may_have_any_name_if_its_bars_agree() {
    let project = exported(Project::new(BASE), 1, &[]);
    let arguments = [&FROM_MODEL[..], &sets(&["prices.path=recent.csv"])].concat();
    project.write("recent.csv", rows(&bars(1, BARS), RECENT));
    assert_same(&json(&project, &[&arguments]), &full(&project, &[]), 0.0);
    project.write("recent.csv", rows(&bars(2, BARS), RECENT));
    assert!(
        project
            .fails(1, &arguments)
            .contains("--set prices.symbol=A")
    );
}

#[test]
fn new_and_missing_symbols() {
    let listed = rows(&bars(9, BARS), BARS - 4..BARS);
    let ranked = [
        "scope=pooled",
        "ta.columns={move: cs_rank(pct_change(close))}",
        "trade={kind: backtest, input: model, positions: top, top: 2}",
    ];
    let project = exported(Project::new(BASE), 3, &ranked);
    project.write("data/N.csv", &listed);
    project.write("recent/N.csv", &listed);
    let said = from_model(&project, &[]);
    assert_same(&said, &full(&project, &ranked), 0.0);
    assert!(warns(&said, "no history of these") && said["predictions"][3]["score"].is_number());
    std::fs::remove_file(project.path("recent/B.csv")).unwrap();
    assert!(refusal(&project, 1, &[]).contains("the recent bars lack B"));

    // Each symbol has its own model, so a new one has none, and none depends on another.
    let project = exported(Project::new(BASE), 2, &[]);
    project.write("recent/N.csv", bars(9, BARS));
    std::fs::remove_file(project.path("recent/B.csv")).unwrap();
    let said = from_model(&project, &[]);
    let entries = said["predictions"].as_array().unwrap();
    assert_eq!(
        entries[0]["score"],
        full(&project, &[])["predictions"][0]["score"]
    );
    assert!(entries.len() == 2 && entries[1]["symbol"] == "N" && entries[1]["score"].is_null());
    assert!(
        warns(&said, "are left out: B") && warns(&said, "no score"),
        "{said}"
    );
}

#[test]
fn a_model_says_when_the_pipeline_would_have_refitted() {
    let project = exported(Project::new(BASE), 1, &[]);
    for (count, is_due) in [(460, false), (461, true)] {
        write_bars(&project, "recent", 1, RECENT.start..count);
        let said = from_model(&project, &[]);
        assert_eq!(said["predictions"][0]["training_end"], date(329));
        assert_eq!(warns(&said, "would have refitted"), is_due);
    }
}
