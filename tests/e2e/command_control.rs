//! A `command`'s params and timeout, separate `fit` and `predict` programs, and how programs end.

use quantdag::{Engine, Error, Options};

use crate::fixtures::{BARS, bars, project};
use crate::support::{Project, metric, signal, wait_for};

const ALLOW: &str = "--allow-commands";

/// The example's model, on the sign of the last move.
fn fitted() -> Project {
    let project = project(
        r#"split: {train: 200, test: 120}
nodes:
  prices: {kind: fetch, path: data/A.csv}
  ta:     {kind: indicators, input: prices, columns: {streak: 'close > lag(close, 1)'}}
  target: {kind: label, input: prices, method: direction, horizon: 2}
  model:
    kind: command
    input: ta
    labels: target
    output: predictions
    params: {prior: 1}
    fit: [python3, frequency.py, fit, "{input}", "{model}", "{prior}"]
    predict: [python3, frequency.py, predict, "{input}", "{model}", "{output}"]
"#,
    );
    project.write(
        "frequency.py",
        include_str!("../../examples/command/frequency.py"),
    );
    project
}

#[test]
fn fit_learns_from_the_purged_training_rows_and_a_new_bar_refits_nothing() {
    let project = fitted();
    let fits = || project.run(&[ALLOW])["nodes"]["model"]["fits"].clone();
    assert_eq!(fits(), 2);

    // The first row has no move, and the last two training labels end in the test period.
    let (moves, target) = (
        project.show("ta", &[]).numbers("streak"),
        project.show("target", &[]),
    );
    let labels = target.texts("label");
    let share_up = |kind: f64| {
        let alike = Vec::from_iter((1..198).filter(|&row| moves[row] == kind));
        let up = alike.iter().filter(|&&row| labels[row] == "up").count();
        (up + 1) as f64 / (alike.len() + 2) as f64
    };
    let predicted = project.show("model", &[ALLOW]).numbers("p_up");
    assert_eq!(
        predicted[..120],
        Vec::from_iter(moves[200..320].iter().copied().map(share_up))
    );

    project.write("data/A.csv", bars(1, BARS + 1));
    assert_eq!(fits(), 0);
    let longer = project.show("model", &[ALLOW]).numbers("p_up");
    assert_eq!((longer.len(), &longer[..200]), (201, &predicted[..]));
    assert!(
        project
            .fails(2, &["run", "p.yaml"])
            .contains("frequency.py")
    );
}

#[test]
fn fit_and_predict_see_their_own_rows_and_the_lookback() {
    let project = Project::new(
        r#"split: {train: 8, test: 4, window: rolling}
nodes:
  prices: {kind: fetch, source: synthetic, bars: 16}
  mine:
    kind: command
    input: prices
    fit: [sh, -c, 'grep -c SYN "$0" >"$1"', "{input}", "{model}"]
    predict: [sh, count.sh, "{input}", "{model}", "{output}"]"#,
    );
    let count = r#"{ echo time,symbol,fitted,given
grep SYN "$1" | cut -d, -f1,2 | sed "s/$/,$(cat "$2"),$(grep -c SYN "$1")/"; } >"$3""#;
    project.write("count.sh", count);
    for (lookback, earlier) in [("mine.lookback=null", 0.0), ("mine.lookback=3", 3.0)] {
        let fold = project.show("mine", &[ALLOW, "--fold", "1", "--set", lookback]);
        assert_eq!(fold.numbers("fitted"), [8.0 + earlier; 12]);
        assert_eq!(fold.numbers("given"), [12.0 + earlier; 12]);
    }
}

#[test]
fn params_are_set_swept_and_tuned() {
    let project = fitted();
    let sweep = "sweep={model.params.prior: [1, 1000]}";
    let run = project.run(&[ALLOW, "--set", sweep, "--set", "split.test=200"]);
    let loss = |at: usize| {
        run["variants"][at]["metrics"]["model"]["overall"]["log_loss"]
            .as_f64()
            .unwrap()
    };
    // So strong a prior makes every probability a half.
    assert!(loss(0) != loss(1) && (loss(1) - 2_f64.ln()).abs() < 0.005);
    let set = project.run(&[
        ALLOW,
        "--set",
        "model.params.prior=1000",
        "--set",
        "split.test=200",
    ]);
    assert_eq!(metric(&set, "model", "log_loss"), loss(1));
    assert_eq!(set["nodes"]["model"]["ran"], 0);

    let tuner =
        "tuned={kind: tune, input: model, method: grid, space: {model.params.prior: [1, 1000]}}";
    let more = [ALLOW, "--set", tuner, "--set", "split.test=200"];
    let trials = project.show("tuned", &[&more[..], &["--table", "trials"]].concat());
    assert_eq!(trials.numbers("model.params.prior"), [1.0, 1000.0]);
    let plain = |prior| project.show("model", &[ALLOW, "--set", prior, "--set", "split.test=200"]);
    let plain = ["model.params.prior=1", "model.params.prior=1000"].map(plain);
    assert!(plain.contains(&project.show("tuned", &more)));
}

#[test]
fn a_tuner_keeps_a_whole_param_whole() {
    let project = fitted();
    let tuner = "tuned={kind: tune, input: model, method: random, trials: 2, space: {model.params.prior: {min: 1, max: 900}}}";
    for (stated, is_whole) in [
        ("model.params.prior=1", true),
        ("model.params.prior=1.0", false),
    ] {
        let more = [
            ALLOW,
            "--table=trials",
            "--set=split.test=200",
            "--set",
            tuner,
            "--set",
            stated,
        ];
        let tried = project.show("tuned", &more).numbers("model.params.prior");
        assert!(
            tried.len() == 2 && tried.iter().all(|prior| (prior.fract() == 0.0) == is_whole),
            "{tried:?}"
        );
    }
}

#[test]
fn params_reach_the_program_as_text_and_as_a_json_file() {
    let project = Project::new(
        r#"nodes:
  prices: {kind: fetch, source: synthetic, bars: 5}
  mine:
    kind: command
    input: prices
    params: {text: "{input} $(a)", layers: [8, 4], script: mine.sh}
    run: [sh, "{script}", "{input}", "{output}", "{params}", "--text={text}", "{other}"]"#,
    );
    let script = r#"cp "$1" "$2"; { cat "$3"; echo " $4 $5"; } >>said"#;
    project.write("mine.sh", script);
    project.show("mine", &[ALLOW]);
    let said =
        r#"{"layers":[8,4],"script":"mine.sh","text":"{input} $(a)"} --text={input} $(a) {other}"#;
    assert_eq!(project.read("said").trim(), said);
    let calls = |more: &[&str]| {
        project.show("mine", &[&[ALLOW], more].concat());
        project.read("said").lines().count()
    };
    assert_eq!(calls(&["--set", "mine.timeout=10m"]), 1);
    project.write("mine.sh", format!("{script}\n"));
    assert_eq!(calls(&[]), 2);
}

#[test]
fn a_wrong_declaration_is_refused_before_anything_runs() {
    let project = fitted();
    for (change, words) in [
        ("model.params.pior=2", "no argument holds `{pior}`"),
        ("model.params.seed=2", "cannot be called `seed`"),
        ("model.predict=null", "needs a `predict`"),
        ("model.fit=[a, '{input}']", "no argument holds `{model}`"),
        ("model.run=[a, '{input}', '{output}']", "either `run`"),
        ("model={kind: command, input: ta}", "needs `run`"),
        ("model.timeout=0", "`timeout`"),
        ("model.timeout=0s", "`timeout`"),
        ("model.timeout=1e30", "`timeout`"),
    ] {
        let said = project.fails(2, &["check", "p.yaml", "--set", change]);
        assert!(said.contains(words), "{change}: {said}");
    }
}

/// A program that never ends, with a child that ignores SIGTERM. They note their ids in `started`.
fn endless(parameters: &str) -> Project {
    let project = Project::new(&format!(
        r#"nodes:
  prices: {{kind: fetch, source: synthetic, bars: 5}}
  mine: {{kind: command, input: prices, run: [sh, mine.sh, "{{input}}", "{{output}}"], {parameters}}}"#
    ));
    let script = "echo so far; (trap '' TERM; exec sleep 600) & echo $$ $! \"$1\" >ids; mv ids started; wait";
    project.write("mine.sh", script);
    project
}

#[cfg(target_os = "linux")]
fn wait_until_all_is_gone(project: &Project) {
    let started = project.read("started");
    let words = Vec::from_iter(started.trim().splitn(3, ' '));
    let is_alive = |id: &&str| {
        std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    };
    wait_for(|| !words[..2].iter().any(is_alive) && !std::path::Path::new(words[2]).exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_timeout_stops_the_program_and_its_children() {
    let project = endless("timeout: 1s");
    let said = project.fails(1, &["run", "p.yaml", ALLOW]);
    assert!(
        said.contains("`timeout` of 1 s") && said.contains("so far"),
        "{said}"
    );
    wait_until_all_is_gone(&project);
}

#[cfg(target_os = "linux")]
#[test]
fn the_program_and_its_children_end_however_quantdag_does() {
    for name in ["INT", "TERM", "KILL"] {
        let project = endless("");
        let mut command = project.command(&["run", "p.yaml", ALLOW]);
        // SAFETY: `signal` may be called after a fork. A shell's background jobs ignore SIGINT.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut run = command.spawn().unwrap();
        wait_for(|| project.path("started").exists());
        signal(name, &run);
        assert!(!run.wait().unwrap().success());
        wait_until_all_is_gone(&project);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn cancelling_ends_the_program_while_the_engine_lives_on() {
    let project = endless("");
    let options = Options {
        cache: project.path("cache"),
        allow_commands: true,
        ..Options::default()
    };
    let engine = Engine::new(options).unwrap();
    let pipeline = engine.load(project.path("p.yaml"), &[]).unwrap();
    std::thread::scope(|scope| {
        let run = scope.spawn(|| engine.run(&pipeline).err());
        wait_for(|| project.path("started").exists());
        engine.cancel();
        assert!(matches!(run.join().unwrap(), Some(Error::Cancelled)));
    });
    wait_until_all_is_gone(&project);
}
