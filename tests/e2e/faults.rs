//! Kills, damage, crowds and full disks end in the right answer or a clear error, and lose nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use rand::RngExt;
use serde_json::Value;

use crate::fixtures::{PIPELINE, project, total};
use crate::support::{Output, Project};

const SWEEP: &str =
    "sweep: {model.max_depth: [1, 2, 3, 4], model.trees: [5, 10, 20], smooth.level: [1, 2]}\n";

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let found = glob::glob(&format!("{}/**/*", folder.display()))
        .unwrap()
        .flatten();
    found
        .filter(|path| path.is_file())
        .map(|path| (path.clone(), std::fs::read(path).unwrap()))
        .collect()
}

fn packed_bytes(project: &Project) -> u64 {
    let packs = std::fs::read_dir(project.path("cache/results"))
        .into_iter()
        .flatten()
        .flatten();
    packs
        .filter(|pack| pack.path().extension().is_some_and(|e| e == "qdpack"))
        .filter_map(|pack| Some(pack.metadata().ok()?.len()))
        .sum()
}

/// Runs the binary from a shell that has first run `limit`.
#[cfg(unix)]
pub fn limited(project: &Project, limit: &str, arguments: &[&str]) -> Output {
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        &format!("{limit}; exec \"$@\""),
        "sh",
        env!("CARGO_BIN_EXE_quantdag"),
    ]);
    shell
        .args(arguments)
        .current_dir(project.path(""))
        .output()
        .unwrap()
        .into()
}

#[test]
fn fifty_kills_lose_no_finished_work() {
    let project = project(&format!("{PIPELINE}{SWEEP}"));
    let cold = project.run(&["--cache", "cold"]);
    let mut random = quantdag::numeric::rng(5, 0);
    let mut interrupted = 0;
    for kill in 0..50 {
        let before = packed_bytes(&project);
        let mut run = project
            .command(&["run", "p.yaml"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // Some die as they start, in the index; the others once they have stored something.
        while kill % 3 != 0 && packed_bytes(&project) == before && run.try_wait().unwrap().is_none()
        {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(Duration::from_micros(
            random.random_range(0..if kill % 3 == 0 { 20_000 } else { 3000 }),
        ));
        run.kill().unwrap();
        interrupted += usize::from(!run.wait().unwrap().success());
    }
    let resumed = project.run(&[]);
    assert!(interrupted > 0 && total(&resumed, "ran") < total(&cold, "ran"));
    assert_eq!(resumed["variants"], cold["variants"]);
    assert_eq!(
        project.show("model", &[]),
        project.show("model", &["--cache", "cold"])
    );
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_ends_a_run_in_the_middle_of_a_fit() {
    use std::os::unix::process::ExitStatusExt;
    let endless = "model={kind: classifier, input: scaled, labels: target, model: mlp, layers: [1024, 1024], epochs: 10000, batch: 1}";
    let project = project(PIPELINE);
    // A test runner in the background passes on that it ignores interrupts.
    let mut run = std::process::Command::new("env");
    run.args([
        "--default-signal=INT",
        env!("CARGO_BIN_EXE_quantdag"),
        "run",
        "p.yaml",
        "--set",
        endless,
    ]);
    let mut run = run.current_dir(project.path("")).spawn().unwrap();
    while packed_bytes(&project) == 0 && run.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
    std::thread::sleep(Duration::from_millis(100));
    std::process::Command::new("sh")
        .args(["-c", "kill -INT $0", &run.id().to_string()])
        .status()
        .unwrap();
    assert_eq!(run.wait().unwrap().signal(), Some(2));
    assert!(total(&project.run(&[]), "cached") > 0);
}

#[test]
fn four_runs_and_a_clean_up_share_one_cache() {
    let project = project(&format!("{PIPELINE}{SWEEP}"));
    let cold = project.run(&["--cache", "cold"]);
    std::thread::scope(|scope| {
        let runs = [(); 4].map(|()| scope.spawn(|| [project.run(&[]), project.run(&[])]));
        while !runs.iter().all(|run| run.is_finished()) {
            project.ok(&["cache", "gc", "--max-size", "0"]);
            std::thread::sleep(Duration::from_millis(30));
        }
        for run in runs.into_iter().flat_map(|run| run.join().unwrap()) {
            assert_eq!(
                (&run["variants"], &run["warnings"]),
                (&cold["variants"], &cold["warnings"])
            );
        }
    });
}

#[test]
fn damaged_results_are_recomputed_and_records_survive() {
    let project = project(PIPELINE);
    let cold = project.run(&["--tag", "first"]);
    project.ok(&["predict", "p.yaml"]);
    let (shown, pristine) = (
        project.show("model", &[]),
        files(&project.path("cache/results")),
    );
    let log = files(&project.path("cache/predictions"));
    assert!(pristine.keys().any(|path| path.ends_with("index.sled/db")));

    let mut random = quantdag::numeric::rng(3, 0);
    for (damaged, bytes) in pristine.iter().filter(|(_, bytes)| !bytes.is_empty()) {
        for harm in ["truncate", "alter", "alter", "zero", "delete"] {
            std::fs::remove_dir_all(project.path("cache/results")).unwrap();
            for (path, bytes) in &pristine {
                project.write(path.to_str().unwrap(), bytes);
            }
            let (mut bytes, at) = (bytes.clone(), random.random_range(0..bytes.len()));
            match harm {
                "truncate" => bytes.truncate(at),
                "alter" => bytes[at..]
                    .iter_mut()
                    .step_by(4001)
                    .for_each(|byte| *byte ^= 0x10),
                _ => bytes[at..].fill(0),
            }
            std::fs::write(damaged, bytes).unwrap();
            if harm == "delete" {
                std::fs::remove_file(damaged).unwrap();
            }
            assert_eq!(
                project.run(&[])["variants"],
                cold["variants"],
                "{harm} {damaged:?}"
            );
            assert_eq!(project.show("model", &[]), shown, "{harm} {damaged:?}");
            assert_eq!(total(&project.run(&[]), "ran"), 0);
        }
    }
    assert_eq!(files(&project.path("cache/predictions")), log);
    assert!(project.ok(&["runs"]).contains("first"));
}

#[test]
fn verify_finds_damage_and_repair_removes_it() {
    let project = project(PIPELINE);
    project.run(&[]);
    assert!(project.ok(&["cache", "verify"]).contains("0 damaged"));
    let (pack, mut bytes) = files(&project.path("cache/results"))
        .into_iter()
        .max_by_key(|(_, bytes)| bytes.len())
        .unwrap();
    bytes[1000] ^= 1;
    std::fs::write(&pack, bytes).unwrap();
    assert_eq!(project.call(&["cache", "verify"]).code, Some(1));
    assert!(pack.exists());
    project.ok(&["cache", "verify", "--repair"]);
    assert!(!pack.exists());
}

#[test]
fn clean_up_takes_the_least_recently_used_results_and_nothing_else() {
    let project = project(PIPELINE);
    let other = [
        "--set",
        "prices={kind: fetch, source: synthetic, bars: 400}",
        "--set",
        "name=other",
    ];
    project.run(&other);
    project.run(&[]);
    project.ok(&["predict", "p.yaml"]);
    for foreign in [
        "notes.txt",
        "downloads/kept.csv",
        "results/mine.qdpack",
        "results/index.sled/mine",
    ] {
        project.write(&format!("cache/{foreign}"), "mine");
    }
    let last_year = SystemTime::now() - Duration::from_secs(365 * 86_400);
    for path in files(&project.path("cache")).keys() {
        std::fs::File::options()
            .append(true)
            .open(path)
            .unwrap()
            .set_modified(last_year)
            .unwrap();
    }
    project.run(&[]);

    let gc = |more: &[&str]| {
        serde_json::from_str::<Value>(&project.ok(&[&["cache", "gc", "--json"], more].concat()))
            .unwrap()
    };
    let before = files(&project.path("cache"));
    assert!(gc(&["--max-age", "30d", "--dry-run"])["removed_bytes"].as_u64() > Some(0));
    assert_eq!(files(&project.path("cache")), before);
    assert_eq!(gc(&["--max-size", "1GB"])["removed_packs"], 0);
    gc(&["--max-age", "30d"]);
    assert_eq!(total(&project.run(&[]), "ran"), 0);
    assert_eq!(total(&project.run(&other), "cached"), 0);

    let before = files(&project.path("cache"));
    assert_eq!(gc(&["--max-size", "0"])["kept_bytes"], 0);
    let after = files(&project.path("cache"));
    for (path, bytes) in before.iter().filter(|(path, bytes)| {
        *bytes == b"mine" || !path.starts_with(project.path("cache/results"))
    }) {
        assert_eq!(after.get(path), Some(bytes), "{path:?}");
    }
    let stats: Value = serde_json::from_str(&project.ok(&["cache", "stats", "--json"])).unwrap();
    assert!(stats["results"]["packs"] == 0 && stats["runs"]["bytes"] != 0);
    project.fails(2, &["cache", "gc"]);
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_one_clear_error_and_the_next_run_recovers() {
    let project = project(PIPELINE);
    let full = limited(&project, "trap '' XFSZ; ulimit -f 150", &["run", "p.yaml"]);
    assert_eq!(full.code, Some(1));
    assert_eq!(
        full.stderr.matches("cannot write to the cache").count(),
        1,
        "{}",
        full.stderr
    );
    let resumed = project.run(&[]);
    assert!(total(&resumed, "cached") > 0);
    assert_eq!(
        resumed["variants"],
        project.run(&["--cache", "cold"])["variants"]
    );
}

#[test]
fn a_mistake_is_told_once_and_leaves_the_last_report() {
    let project = project(PIPELINE);
    project.run(&[]);
    let report = project.read("reports/p/index.html");
    for (mistake, cause) in [
        ("prices.path=nope.csv", "nope.csv"),
        ("prices.start=2030-01-01", "check `start`"),
        ("ta.columns={a: Close}", "Close"),
        ("split.train=900", "only 400"),
    ] {
        let error = project.fails(1, &["run", "p.yaml", "--set", mistake]);
        assert!(
            error.matches("error:").count() == 1 && error.contains(cause),
            "{error}"
        );
        assert!(project.read("reports/p/index.html") == report);
    }
}

#[test]
fn shards_cover_a_run_once_and_never_open_the_index() {
    for (scope, count) in [("symbol", 2), ("symbol", 5), ("pooled", 3), ("pooled", 9)] {
        let project = project(&format!(
            "scope: {scope}\n{PIPELINE}sweep: {{model.max_depth: [1, 2, 3]}}\n"
        ));
        let cold = project.run(&["--cache", "cold"]);
        let model_fits = |run: &Value| run["nodes"]["model"]["fits"].as_u64().unwrap();
        let pieces: Vec<_> = (1..=count)
            .map(|piece| model_fits(&project.run(&["--shard", &format!("{piece}/{count}")])))
            .collect();
        assert!(
            !pieces.contains(&0) && pieces.iter().sum::<u64>() == model_fits(&cold),
            "{pieces:?}"
        );
        assert!(!project.path("cache/results/index.sled").exists());
        let merged = project.run(&[]);
        assert_eq!(
            (total(&merged, "fits"), &merged["variants"]),
            (0, &cold["variants"])
        );
    }
}

#[test]
fn shards_share_out_factor_studies() {
    for scope in ["symbol", "pooled"] {
        let project = Project::new(&format!(
            "scope: {scope}
nodes:
  prices: {{kind: fetch, source: synthetic, symbols: 12, bars: 120}}
  ta:     {{kind: indicators, input: prices, columns: {{move: 'pct_change(close, 3)'}}}}
  study:  {{kind: factors, input: ta}}
sweep: {{study.horizons: [1, 2, 3, 4]}}"
        ));
        let studies = |run: &Value| run["nodes"]["study"]["ran"].as_u64().unwrap();
        // Each has a cache of its own, so that none finds the other's work.
        let alone = |piece| studies(&project.run(&["--shard", piece, "--cache", piece]));
        assert_eq!(["1/3", "2/3", "3/3"].map(alone), [2, 1, 1], "{scope}");
        for piece in ["1/2", "2/2"] {
            project.run(&["--shard", piece]);
        }
        let (merged, cold) = (project.run(&[]), project.run(&["--cache", "cold"]));
        // Only the conclusions are left.
        assert_eq!(studies(&merged) + 4, studies(&cold), "{scope}");
        assert_eq!(merged["variants"], cold["variants"]);
    }
}
