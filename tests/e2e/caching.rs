//! Nothing is computed twice, and nothing is stale.

use crate::fixtures::{BARS, PIPELINE, bars, bars_forking, project, ran, scores, total};
use crate::support::Project;

fn warm() -> Project {
    let project = project(PIPELINE);
    assert_eq!(total(&project.run(&[]), "fits"), 2 * 4 * 3);
    project
}

#[track_caller]
fn assert_equals_a_cold_run(project: &Project) {
    let cold = tempfile::tempdir().unwrap();
    let cold = ["--cache", cold.path().to_str().unwrap()];
    assert_eq!(scores(&project.run(&[])), scores(&project.run(&cold)));
    for node in ["smooth", "model", "trade"] {
        assert_eq!(project.show(node, &[]), project.show(node, &cold));
    }
}

#[test]
fn a_second_run_executes_nothing_and_says_the_same() {
    let project = project(PIPELINE);
    project.write("data/SHORT.csv", bars(3, 50));
    let (first, second) = (project.run(&[]), project.run(&[]));
    assert_eq!(total(&second, "ran") + total(&second, "fits"), 0);
    assert_eq!(total(&second, "cached"), total(&first, "ran"));
    assert_eq!(first["variants"], second["variants"]);
    assert_eq!(first["warnings"], second["warnings"]);
    assert!(crate::fixtures::warns(&second, "(SHORT): too few bars"));
    assert_equals_a_cold_run(&project);
}

#[test]
fn spelling_order_names_and_places_do_not_matter() {
    let project = warm();
    let mut lines: Vec<_> = PIPELINE.lines().skip(2).collect();
    lines.reverse();
    let edited = format!(
        "# A comment.\nnodes:\n{}\nsplit: {{test: 60, train: 2e2, embargo: 0}}\n",
        lines.join("\n")
    )
    .replace(
        "trees: 8, max_depth: 3, learning_rate: 0.1",
        "learning_rate: 1.0e-1, max_depth: 3, model: boosted_trees, trees: 8",
    )
    .replace("smooth", "denoised")
    .replace("prices", "bars")
    .replace("data/", "moved/");
    std::fs::rename(project.path("data"), project.path("moved")).unwrap();
    project.write("p.yaml", edited);
    assert_eq!(ran(&project.run(&[])), [""; 0]);
}

#[test]
fn an_edit_reruns_only_what_it_affects() {
    let project = warm();
    let costlier = project.run(&["--set", "trade.cost_bps=20"]);
    assert_eq!(
        (ran(&costlier), total(&costlier, "fits")),
        (vec!["trade"], 0)
    );
    assert_eq!(
        ran(&project.run(&["--set", "model.max_depth=2"])),
        ["model", "trade"]
    );
    assert_eq!(ran(&project.run(&["--set", "seed=1"])), ["model", "trade"]);
    // The same numbers from another formula stop the rerun there.
    assert_eq!(
        ran(&project.run(&["--set", "ta.columns.range=1 * (high - low) / close"])),
        ["ta"]
    );
}

#[test]
fn a_new_bar_refits_nothing_unless_it_opens_a_fold() {
    for settings in [
        &[][..],
        &["--set", "split.window=rolling"],
        &["--set", "scope=pooled"],
    ] {
        let project = project(PIPELINE);
        project.run(settings);
        project.write("data/A.csv", bars(1, BARS + 1));
        let run = project.run(settings);
        assert_eq!(total(&run, "fits"), 0, "{settings:?}");
        assert!(ran(&run).contains(&"trade"));
        project.write("data/A.csv", bars(1, 441));
        assert_eq!(project.run(settings)["nodes"]["model"]["fits"], 1);
        assert_equals_a_cold_run(&project);
    }
}

#[test]
fn a_new_symbol_runs_only_its_own_tasks() {
    let project = warm();
    project.write("data/AA.csv", bars(3, BARS));
    let alone = project.run(&["--set", "prices.path=data/AA.csv", "--cache", "other"]);
    let added = project.run(&[]);
    for count in ["ran", "fits"] {
        assert_eq!(total(&added, count), total(&alone, count));
    }
}

#[test]
fn a_file_edited_in_place_is_noticed_whatever_its_size_and_time() {
    let project = warm();
    let path = project.path("data/A.csv");
    let (modified, before) = (
        path.metadata().unwrap().modified().unwrap(),
        project.read("data/A.csv"),
    );
    let mut lines: Vec<_> = before.lines().map(String::from).collect();
    let (date, values) = (lines[300][..10].to_owned(), lines[299][10..].to_owned());
    lines[299] = format!("{}{}", &lines[299][..10], &lines[300][10..]);
    lines[300] = date + &values;
    project.write("data/A.csv", lines.join("\n") + "\n");
    assert_eq!(project.read("data/A.csv").len(), before.len());
    std::fs::File::options()
        .append(true)
        .open(&path)
        .unwrap()
        .set_modified(modified)
        .unwrap();

    // The two folds whose training windows hold the edit.
    assert_eq!(project.run(&[])["nodes"]["model"]["fits"], 2);
    assert_equals_a_cold_run(&project);
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    for scope in ["scope=symbol", "scope=pooled"] {
        let project = project(PIPELINE);
        let with = |jobs| ["--jobs", jobs, "--cache", jobs, "--set", scope];
        for jobs in ["2", "5"] {
            let (one, many) = (project.run(&with("1")), project.run(&with(jobs)));
            assert_eq!(
                (&one["variants"], &one["warnings"]),
                (&many["variants"], &many["warnings"])
            );
            assert_eq!(
                project.show("model", &with("1")),
                project.show("model", &with(jobs))
            );
        }
    }
}

#[test]
fn configurations_share_what_they_have_in_common() {
    let variants = "variants: {plain: {model.input: scaled}, full: {}}\nsweep: {smooth.level: [1, 2], trade.cost_bps: [0, 5]}\n";
    let run = project(&format!("{PIPELINE}{variants}")).run(&[]);
    // `plain` does not read `smooth`, so its two levels are one configuration.
    assert_eq!(scores(&run).len(), 2 + 4);
    let fits =
        ["scaled", "reduced", "model"].map(|node| run["nodes"][node]["fits"].as_u64().unwrap());
    assert_eq!(fits, [8, 8, 3 * 8]);
}

#[test]
fn a_plan_says_what_would_run_and_why_and_writes_nothing() {
    let project = project(PIPELINE);
    let plan = |more: &[&str]| project.ok(&[&["plan", "p.yaml"], more].concat());
    let line = |plan: &str, node: &str| {
        plan.lines()
            .find(|line| line.starts_with(node))
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        line(&plan(&[]), "prices"),
        "prices will run prices: no earlier run"
    );
    assert!(!project.path("cache").exists());

    project.run(&[]);
    assert!(
        plan(&[])
            .lines()
            .take_while(|line| !line.is_empty())
            .all(|line| line.trim_end().ends_with("cached"))
    );
    let edited = plan(&["--set", "model.max_depth=4"]);
    assert_eq!(line(&edited, "smooth"), "smooth cached");
    assert_eq!(
        line(&edited, "model"),
        "model will run model: max_depth 3 → 4"
    );
    assert_eq!(line(&edited, "trade"), "trade may run trade: after `model`");
    assert!(
        line(&plan(&["--set", "split.train=210"]), "scaled").ends_with("split.train 200 → 210")
    );

    project.write("data/A.csv", bars(1, BARS + 2));
    project.write("data/B.csv", bars_forking(2, BARS, 390));
    project.write("data/C.csv", bars(3, BARS));
    assert_eq!(
        line(&plan(&[]), "prices"),
        "prices will run prices: history revised (B); new bars (A); new symbol (C)"
    );
}
