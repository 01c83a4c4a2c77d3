//! The model file as stored data: those of earlier versions, damaged ones, and those that hold code.

use std::collections::HashSet;

use quantdag::nodes::models::{ClassifierModel, RegressorModel};
use quantdag::nodes::{kinds, schema_of};
use quantdag::{Engine, Options, Pipeline};
use rand::RngExt;
use serde_json::Value;

use super::equality::BASE;
use super::{FROM_MODEL, assert_same, exported, from_model, json, sets, write_bars};
use crate::fixtures::warns;
use crate::support::Project;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/models");

/// If this fails, the layout of a fitted state has changed. Raise the format and migrate the old one;
/// never write the fixture again. The expected figures are those of the full run on all bars.
#[test]
fn a_model_of_format_1_gives_the_figures_of_the_run_that_it_came_from() {
    let project = Project::new("");
    let [model, recent] = ["format1.qd", "recent.csv"].map(|name| format!("{FIXTURES}/{name}"));
    let recent = format!("prices.path={recent}");
    let call = ["predict", "--model", &model, "--set", &recent];
    let said = json(&project, &[&call]);
    let expected = std::fs::read_to_string(format!("{FIXTURES}/format1.json")).unwrap();
    let expected: Value = serde_json::from_str(&expected).unwrap();
    // Networks are in single precision, whose last bits depend on the instruction set.
    assert_same(&said, &expected, 1e-5);
    let plain = json(&project, &[&call, &["--instructions", "baseline"]]);
    assert_same(&plain, &expected, 1e-5);
    assert!((said["predictions"].as_array().unwrap().iter()).all(|own| own["score"].is_number()));
}

/// A new kind or learner with a state needs a fixture of its own beside the others.
#[test]
fn the_fixtures_hold_every_kind_of_fitted_state() {
    let stateless = "resample detrend dwt rule portfolio attribution factors explore importance";
    let mut covered = HashSet::<String>::from_iter(stateless.split(' ').map(String::from));
    for file in glob::glob(&format!("{}/*.yaml", glob::Pattern::escape(FIXTURES))).unwrap() {
        let pipeline = Pipeline::load(file.unwrap(), &[]).unwrap();
        for node in pipeline.configurations[0]
            .needed()
            .iter()
            .map(|step| &step.declared)
        {
            covered.extend([
                node.kind.to_owned(),
                format!("{} {}", node.kind, node.parameters["model"]),
            ]);
        }
    }
    let mut all = Vec::from_iter(kinds().map(|kind| kind.name.to_owned()));
    for (kind, schema) in [
        ("classifier", schema_of::<ClassifierModel>()),
        ("regressor", schema_of::<RegressorModel>()),
    ] {
        let learners = schema.as_value()["oneOf"].as_array().unwrap().iter();
        all.extend(learners.map(|own| format!("{kind} {}", own["properties"]["model"]["const"])));
    }
    all.retain(|own| !covered.contains(own));
    assert_eq!(all, [""; 0]);
}

#[test]
fn the_same_run_writes_the_same_file_with_its_defaults_in_it() {
    let project = exported(Project::new(BASE), 3, &[]);
    let files = [("one", "1"), ("other", "2")].map(|(name, jobs)| {
        project.ok(&[
            "export", "p.yaml", "--to", "again.qd", "--cache", name, "--jobs", jobs,
        ]);
        std::fs::read(project.path("again.qd")).unwrap()
    });
    assert!(files[0] == files[1]);
    assert!(String::from_utf8_lossy(&files[0]).contains(r#""cost_bps":5.0"#));
}

#[test]
fn a_damaged_or_newer_file_is_refused() {
    let project = exported(Project::new(BASE), 1, &[]);
    let whole = std::fs::read(project.path("model.qd")).unwrap();
    let changed =
        |at: usize, bytes: &[u8]| [&whole[..at], bytes, &whole[at + bytes.len()..]].concat();
    for (file, cause) in [
        (Vec::new(), "not a model"),
        (BASE.into(), "not a model"),
        (whole[..20].to_vec(), "damaged"),
        (whole[..whole.len() - 1].to_vec(), "bytes in place of"),
        (changed(16, &[2]), "upgrade quantdag"),
        (changed(24, &[0xf8; 16]), "damaged"),
        (changed(whole.len() - 9, b"x"), "damaged"),
    ] {
        project.write("model.qd", file);
        let error = project.fails(1, &FROM_MODEL);
        assert!(
            error.contains("model.qd") && error.contains(cause),
            "{error}"
        );
    }
    let (engine, mut random) = (
        Engine::new(Options::default()).unwrap(),
        quantdag::numeric::rng(0, 0),
    );
    for at in (0..64).chain((0..100).map(|_| random.random_range(0..whole.len()))) {
        project.write("model.qd", changed(at, &[whole[at] ^ 1 << (at % 8)]));
        assert!(
            engine.load_model(project.path("model.qd"), &[]).is_err(),
            "{at}"
        );
    }
}

#[test]
fn a_failed_export_leaves_the_earlier_model() {
    let project = exported(Project::new(BASE), 1, &[]);
    let before = std::fs::read(project.path("model.qd")).unwrap();
    let error = project.fails(2, &["export", "p.yaml", "--set", "sweep={model.c: [1, 2]}"]);
    assert!(error.contains("one configuration"), "{error}");
    project.fails(1, &["export", "p.yaml", "--set", "split.train=5000"]);
    assert!(std::fs::read(project.path("model.qd")).unwrap() == before);
}

#[test]
fn a_model_carries_its_programs_and_needs_leave_to_run_them() {
    let project = Project::new(BASE);
    for name in ["streak.py", "frequency.py"] {
        let script = format!("{}/examples/command/{name}", env!("CARGO_MANIFEST_DIR"));
        project.write(&format!("code/{name}"), std::fs::read(script).unwrap());
    }
    // The second is fitted, and the third learns anew in each call, from the labels of the fold's window.
    let settings = sets(&[
        r#"own={kind: command, input: prices, run: [python3, code/streak.py, "{input}", "{output}"]}"#,
        r#"fitted={kind: command, input: own, labels: target, output: predictions, fit: [python3, code/frequency.py, fit, "{input}", "{model}", 1], predict: [python3, code/frequency.py, predict, "{input}", "{model}", "{output}"]}"#,
        r#"anew={kind: command, input: own, labels: target, output: predictions, run: [sh, -c, 'python3 code/frequency.py fit $0 $1.json 5 && python3 code/frequency.py predict $0 $1.json $1', "{input}", "{output}"]}"#,
        "model={kind: ensemble, input: [fitted, anew]}",
    ]);
    let allowed = ["--allow-commands"];
    write_bars(&project, "data", 1, 0..super::EXPORTED);
    assert_eq!(
        json(&project, &[&["export", "p.yaml"], &settings, &allowed])["holds_code"],
        true
    );
    write_bars(&project, "data", 1, 0..super::BARS);
    write_bars(&project, "recent", 1, super::RECENT);
    let full = json(&project, &[&["predict", "p.yaml"], &settings, &allowed]);
    std::fs::remove_dir_all(project.path("code")).unwrap();

    assert!(project.fails(2, &FROM_MODEL).contains("--allow-commands"));
    let said = from_model(&project, &allowed);
    assert_same(&said, &full, 0.0);
    for said in [said, full] {
        assert!(said["unverified"][0] == "own" && warns(&said, "unverified code"));
    }
    assert!(
        project
            .ok(&[&FROM_MODEL[..], &allowed].concat())
            .contains("unverified code: own")
    );
}
