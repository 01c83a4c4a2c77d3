//! `run --watch`: which changes start a run, and what it says of them.

use std::fs::{self, File};
use std::ops::ControlFlow;
use std::process::Child;

use quantdag::{Engine, Error, Options};
use serde_json::{Value, json};

use crate::fixtures::{bars, total};
use crate::support::{Project, metric, wait_for};

const RULE: &str = "\
nodes:
  prices: {kind: fetch, path: data/*/*.csv}
  signal: {kind: rule, input: prices, long: 'close > sma(close, 3)'}
  trade:  {kind: backtest, input: signal, cost_bps: 1}
";

/// It prints into the folder that it watches, which must start no run.
struct Watching {
    process: Child,
    project: Project,
    rounds: usize,
}

impl Watching {
    fn start(project: Project, more: &[&str]) -> Self {
        project.write("data/x/A.csv", bars(1, 60));
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| File::create(project.path(name)).unwrap());
        let mut command = project.command(&[&["run", "p.yaml", "--watch"], more].concat());
        let process = command.stdout(stdout).stderr(stderr).spawn().unwrap();
        Self {
            process,
            project,
            rounds: 0,
        }
    }

    /// Waits for one more round, and returns its stderr.
    #[track_caller]
    fn next(&mut self) -> String {
        let ends = || {
            Vec::from_iter(
                self.project
                    .read("stderr")
                    .split("watching for changes")
                    .map(String::from),
            )
        };
        wait_for(|| ends().len() > self.rounds + 1);
        let said = ends().swap_remove(self.rounds);
        self.rounds += 1;
        said
    }

    #[track_caller]
    fn next_run(&mut self) -> Value {
        self.next();
        let printed = self.project.read("stdout");
        serde_json::Deserializer::from_str(&printed)
            .into_iter()
            .last()
            .unwrap()
            .unwrap()
    }

    /// As many editors do.
    fn save(&self, name: &str, text: &str) {
        self.project.write(".saving", text);
        fs::rename(self.project.path(".saving"), self.project.path(name)).unwrap();
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

#[test]
fn saves_mistakes_and_new_files_each_start_one_run() {
    let project = Project::new("extends: base/rule.yaml");
    let rule = RULE.replace("data/", "../data/");
    project.write("base/rule.yaml", &rule);
    let mut watching = Watching::start(project, &["--json"]);
    let first = watching.next_run();
    assert_eq!(
        (&first["difference"], &first["changed_files"]),
        (&Value::Null, &json!([]))
    );

    watching.save("base/rule.yaml", "nodes: [");
    assert!(watching.next().contains("error"));
    watching.save(
        "base/rule.yaml",
        &rule.replace("cost_bps: 1", "cost_bps: 30"),
    );
    let dearer = watching.next_run();
    assert_eq!(dearer["changed_files"], json!(["base/rule.yaml"]));
    assert_eq!(
        dearer["difference"]["parameters"][0]["path"],
        "trade.cost_bps"
    );
    let mut moved = dearer["difference"]["scores"].as_array().unwrap().iter();
    let sharpe = moved.find(|score| score["metric"] == "sharpe").unwrap();
    assert_eq!(sharpe["before"], metric(&first, "trade", "sharpe"));
    assert_eq!(dearer["nodes"]["signal"]["ran"], 0);

    watching
        .project
        .write("data/x/notes.txt", "matches nothing");
    fs::create_dir(watching.project.path("data/y")).unwrap();
    watching.save("data/y/B.csv", &bars(2, 60));
    assert_eq!(
        watching.next_run()["difference"]["added_symbols"],
        json!(["B"])
    );
    watching.save("data/x/A.csv", &bars(1, 61));
    assert_eq!(
        watching.next_run()["difference"]["changed_symbols"],
        json!(["A"])
    );

    fs::rename(watching.project.path("data"), watching.project.path("away")).unwrap();
    assert!(watching.next().contains("no file matches"));
    fs::rename(watching.project.path("away"), watching.project.path("data")).unwrap();
    assert_eq!(total(&watching.next_run(), "ran"), 0);
}

#[cfg(unix)]
#[test]
fn a_script_that_is_edited_during_a_run_starts_it_afresh() {
    let copy = r#"  copy: {kind: command, input: prices, run: [sh, copy.sh, "{input}", "{output}", log.txt]}"#;
    let project = Project::new(&format!("{RULE}{copy}\n"));
    project.write("copy.sh", r#"date >>"$3"; sleep 600"#);
    let mut watching = Watching::start(project, &["--allow-commands"]);
    wait_for(|| watching.project.path("log.txt").exists());
    watching.save("copy.sh", r#"date >>"$3"; cp "$1" "$2""#);
    let said = watching.next();
    assert!(
        said.contains("changed: copy.sh") && !said.contains("error"),
        "{said}"
    );

    watching.save(
        "p.yaml",
        &format!("{}{copy}\n", RULE.replace("close, 3", "close, 4")),
    );
    assert!(watching.next().contains("changed: p.yaml\n"));
    let printed = watching.project.read("stdout");
    let moves = printed
        .split_once("Since the last run:\n")
        .expect(&printed)
        .1;
    assert!(moves.starts_with("signal.long close > sma(close, 3) → close > sma(close, 4)\n"));
    assert!(moves.contains("trade.sharpe"), "{moves}");
}

#[test]
fn cancelling_ends_a_watch() {
    let project = Project::new(RULE);
    project.write("data/x/A.csv", bars(1, 60));
    let (cache, file) = (project.path("cache"), project.path("p.yaml"));
    let engine = Engine::new(Options {
        cache,
        ..Options::default()
    })
    .unwrap();
    let ended = engine.watch(
        &file,
        || engine.load(&file, &[]),
        |round| {
            assert!(round.run.unwrap().failures.is_empty());
            engine.cancel();
            ControlFlow::Continue(())
        },
    );
    assert!(matches!(ended, Err(Error::Cancelled)));
    assert!(
        project
            .fails(2, &["run", "absent.yaml", "--watch"])
            .contains("cannot read")
    );
}
