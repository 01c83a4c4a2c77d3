//! The pipeline file: its errors, its overrides and its limits.

use quantdag::Pipeline;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::json;

use crate::fixtures::{PIPELINE, project, scores};
use crate::support::Project;

#[track_caller]
fn assert_refused(pipeline: &str, expected: &[&str]) {
    let error = Project::new(pipeline).fails(2, &["check", "p.yaml"]);
    for words in expected {
        assert!(error.contains(words), "no `{words}` in:\n{error}");
    }
}

fn resolved(yaml: &str, overrides: &[&str]) -> Vec<indexmap::IndexMap<String, serde_json::Value>> {
    let pipeline = Pipeline::parse("p.yaml", yaml, overrides).unwrap();
    pipeline
        .distinct()
        .iter()
        .map(|configuration| configuration.resolved())
        .collect()
}

#[test]
fn errors_name_the_file_line_column_and_a_way_on() {
    let edits: [(&str, &str, &[&str]); 19] = [
        (
            "kind: classifier",
            "kind: regressor",
            &["p.yaml:9:53", "use `kind: classifier`"],
        ),
        (
            "method: direction",
            "method: return",
            &["p.yaml:9:54", "use `kind: regressor`"],
        ),
        (
            "horizon: 2",
            "horizon: [1, 5]",
            &["p.yaml:10:", "set `target` to one of label_1, label_5"],
        ),
        (
            "cost_bps: 5",
            "threshold: 55",
            &["p.yaml:10:", "between -1 and 1"],
        ),
        ("trees: 8", "n_estimators: 8", &["did you mean `trees`?"]),
        (
            "max_depth: 3",
            "max_dept: 3",
            &["p.yaml:9:72", "did you mean `max_depth`?"],
        ),
        (
            "kind: pca",
            "kind: pac",
            &["p.yaml:6:19", "no kind `pac`", "pca"],
        ),
        (
            "input: scaled",
            "input: scaeld",
            &["p.yaml:6:31", "did you mean `scaled`?"],
        ),
        (
            "variance: 0.95",
            "variance: 95",
            &["p.yaml:6:49", "must be a number above 0"],
        ),
        (
            "trees: 8",
            "trees: many",
            &["p.yaml:9:69", "whole number", "`many`"],
        ),
        (
            "trees: 8",
            "trees: 8, trees: 9",
            &["p.yaml:9:72", "`trees` is given twice"],
        ),
        (
            "trees: 8",
            "neighbors: 8",
            &["p.yaml:9:62", "it belongs to knn"],
        ),
        (
            "input: smooth",
            "input: [smooth, target]",
            &["p.yaml:9:47", "labels hold the future"],
        ),
        (
            "labels: target",
            "labels: ta",
            &["p.yaml:9:54", "these yield labels: target"],
        ),
        (
            "scale, input: ta",
            "scale, input: smooth",
            &["p.yaml:5:33", "cycle: scaled, reduced, smooth"],
        ),
        (
            "scale, input: ta",
            "scale, input: ta, method: rank",
            &["p.yaml:5:45", "needs `scope: pooled`"],
        ),
        ("test: 60", "test: 1M", &["p.yaml:1:27", "`test` must be"]),
        (
            "split:",
            "splits:",
            &["p.yaml:1:1", "did you mean `split`?"],
        ),
        (
            "'rsi(close, 5)'",
            "rsi(close, 5)",
            &["p.yaml:4:", "quote a formula"],
        ),
    ];
    for (old, new, expected) in edits {
        assert_refused(&PIPELINE.replace(old, new), expected);
    }
    assert_refused(
        &format!("{PIPELINE}variants:\n  deep: {{modle.max_depth: 9}}\n"),
        &["p.yaml:12:10", "did you mean `model`?"],
    );
    assert_refused(
        &format!("{PIPELINE}sweep: {{model.max_depth: [2, -1]}}\n"),
        &["p.yaml:11:30", "model.max_depth=-1"],
    );
    assert_refused(
        "nodes:\n\tprices: {}\n",
        &["p.yaml:2:1", "indent with spaces"],
    );
    assert_refused("", &["no `nodes`"]);
    assert_refused("extends: p.yaml\n", &["in a cycle"]);
}

#[test]
fn symbols_are_text_as_typed() {
    let yaml = "nodes: {prices: {kind: fetch, path: x.csv, symbols: [ON, NO, 0700, 600519, 1E3, TRUE, 7203.0]}}";
    assert_eq!(
        resolved(yaml, &[])[0]["prices.symbols"],
        json!(["ON", "NO", "0700", "600519", "1E3", "TRUE", "7203.0"])
    );
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let project = project(PIPELINE);
    let clean = project.run(&[]);
    let windows = format!("# Größe\n{PIPELINE}").replace('\n', "\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{windows}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        format!("\u{feff}{windows}").into_bytes(),
        utf16,
        format!("---\n{PIPELINE}...\n").into_bytes(),
    ] {
        project.write("p.yaml", saved);
        assert_eq!(project.run(&[])["variants"], clean["variants"]);
    }
    project.write("p.yaml", b"# Gr\xf6\xdfe\n");
    assert!(project.fails(2, &["check", "p.yaml"]).contains("not UTF-8"));
}

#[test]
fn overrides_apply_in_order_and_null_restores_the_default() {
    let yaml = format!(
        "{PIPELINE}variants:\n  a: {{model.trees: 1, seed: 7}}\n  b: {{model.trees: null, sweep: {{split.test: [30, 1mo]}}}}\nsweep: {{model.max_depth: [1, 2]}}\n"
    );
    let values = |overrides: &[&str], path: &str| {
        json!(Vec::from_iter(
            resolved(&yaml, overrides)
                .iter()
                .map(|values| values[path].clone())
        ))
    };
    assert_eq!(
        values(&[], "model.trees"),
        json!([1, 1, 100, 100, 100, 100])
    );
    assert_eq!(values(&[], "model.max_depth"), json!([1, 2, 1, 1, 2, 2]));
    assert_eq!(
        values(&[], "split.test"),
        json!([60, 60, 30, "1mo", 30, "1mo"])
    );
    assert_eq!(values(&["model.max_depth=5"], "seed"), json!([7, 0, 0]));
    assert_eq!(
        values(&["model.trees=3", "variants=null"], "model.trees"),
        json!([3, 3])
    );
    assert_eq!(
        values(
            &["sweep=null", "variants=null", "prices.path=*.csv"],
            "prices.path"
        ),
        json!(["*.csv"])
    );
}

#[test]
fn a_node_that_a_variant_leaves_unread_does_not_run() {
    let spare = "  other: {kind: classifier, input: scaled, labels: target, model: naive_bayes}\nvariants: {trees: {}, bayes: {trade.input: other}}\n";
    let run = project(&format!("{PIPELINE}{spare}")).run(&[]);
    let scored =
        |scores: &serde_json::Value| ["model", "other"].map(|node| scores.get(node).is_some());
    assert_eq!(
        Vec::from_iter(scores(&run).into_iter().map(scored)),
        [[true, false], [false, true]]
    );
}

#[test]
fn anchors_merge_and_paths_follow_the_file_that_names_them() {
    let project = project(PIPELINE);
    let child = "extends: ../p.yaml\nx-deep: &deep {max_depth: 5, trees: 2}\nsplit: {test: 100}\nnodes:\n  model: {<<: *deep, trees: 3}\n";
    project.write("sub [1]/child.yaml", child);
    let run = |more: &[&str]| {
        serde_json::from_str::<serde_json::Value>(
            &project.ok(&[&["run", "sub [1]/child.yaml", "--json"], more].concat()),
        )
        .unwrap()
    };
    let direct = project.run(&[
        "--set",
        "split.test=100",
        "--set",
        "model.max_depth=5",
        "--set",
        "model.trees=3",
    ]);
    assert_eq!(run(&[])["variants"], direct["variants"]);
    assert_eq!(
        run(&["--set", "prices.path=data/*.csv"])["variants"],
        direct["variants"]
    );
    assert!(project.path("reports/child/index.html").exists());
}

#[test]
fn extending_a_file_drops_only_what_no_longer_fits() {
    let stack = "  other: {kind: classifier, input: ta, labels: target}\n  both: {kind: ensemble, input: [model, other], method: stack, model: logistic}\n";
    let project = project(&format!("{PIPELINE}{stack}"));
    let child = "extends: p.yaml\nsplit: {scheme: holdout}\nnodes:\n  prices: {source: sample}\n  model: {model: knn}\n  both: {model: svm}\n";
    project.write("child.yaml", child);
    let values = Pipeline::load(project.path("child.yaml"), &[])
        .unwrap()
        .configurations[0]
        .resolved();
    let gone = ["split.train", "prices.path", "model.trees"];
    assert!(
        gone.iter().all(|path| !values.contains_key(*path)),
        "{values:?}"
    );
    assert_eq!(
        (&values["both.method"], &values["model.labels"]),
        (&json!("stack"), &json!("target"))
    );
}

/// Each refusal happens under a cap of 1 GB of memory.
#[cfg(target_os = "linux")]
#[test]
fn input_past_a_limit_is_refused() {
    let aliases = (1..40).map(|n| format!("x-{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1));
    let sweep = ["trees", "max_depth", "lambda", "alpha", "gamma"]
        .map(|key| format!("model.{key}: [1, 2, 3, 4, 5, 6, 7, 8]"));
    let chain = (1..400).map(|n| format!("  n{n}: {{kind: detrend, input: n{}}}\n", n - 1));
    for pipeline in [
        format!("{PIPELINE}#{}", "x".repeat(2 << 20)),
        format!("nodes: {}", "[".repeat(900_000)),
        format!("nodes: {}{}", "{a: ".repeat(100), "}".repeat(100)),
        format!("x-0: &a0 [1]\n{}", String::from_iter(aliases)),
        format!(
            "x-0: &a {}\nx-1: [{}]",
            "x".repeat(400_000),
            "*a, ".repeat(100_000)
        ),
        format!("{PIPELINE}sweep: {{{}}}", sweep.join(", ")),
        format!(
            "nodes:\n  n0: {{kind: fetch, source: sample}}\n{}",
            String::from_iter(chain)
        ),
        PIPELINE.replace(
            "(high - low) / close",
            &format!("{}close{}", "(".repeat(2000), ")".repeat(2000)),
        ),
        PIPELINE.replace("window: 16", "window: 1000000000"),
        PIPELINE.replace(
            "trees: 8, max_depth: 3, learning_rate: 0.1, subsample: 0.8",
            "model: mlp, layers: [1000000, 1000000]",
        ),
    ] {
        let project = Project::new(&pipeline);
        let output = crate::faults::limited(&project, "ulimit -v 1000000", &["run", "p.yaml"]);
        let names_the_limit = ["limit", "up to", "at most", "more than", "deeper"]
            .iter()
            .any(|words| output.stderr.contains(words));
        assert!(
            output.code == Some(2) && names_the_limit,
            "{:.200}\n{:.600}",
            pipeline,
            output.stderr
        );
    }
}

/// `QUANTDAG_FUZZ=1000000 cargo test --release mutated_pipelines` goes on for longer.
#[test]
fn mutated_pipelines_load_or_are_refused_without_a_panic() {
    let files = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/pipelines/*.yaml")).unwrap();
    let seeds: Vec<Vec<char>> = files
        .map(|file| {
            std::fs::read_to_string(file.unwrap())
                .unwrap()
                .chars()
                .collect()
        })
        .collect();
    let words: Vec<_> = "null [] {} -1 0 1e308 .nan 0.5 *a &a !x << : , ' \" [ ] { } # é . ~ 99999999999999999999 1mo 0d true model prices trade input kind split sweep".split(' ').chain(["\n", "\t", " "]).collect();
    let mut random = quantdag::numeric::rng(7, 0);
    let mut loaded = 0;
    for _ in 0..std::env::var("QUANTDAG_FUZZ").map_or(1500, |rounds| rounds.parse().unwrap()) {
        let mut text = seeds.choose(&mut random).unwrap().clone();
        for _ in 0..random.random_range(1..4) {
            let start = random.random_range(0..text.len());
            let in_word = |c: &char| c.is_alphanumeric() || "_.".contains(*c);
            let word = start
                - text[..start]
                    .iter()
                    .rev()
                    .take_while(|c| in_word(c))
                    .count()
                ..start + text[start..].iter().take_while(|c| in_word(c)).count();
            let other = random.random_range(0..text.len());
            let replacement: Vec<char> = match random.random_range(0..3) {
                0 => text[other..]
                    .iter()
                    .skip_while(|c| in_word(c))
                    .skip_while(|c| !in_word(c))
                    .take_while(|c| in_word(c))
                    .copied()
                    .collect(),
                _ => words.choose(&mut random).unwrap().chars().collect(),
            };
            text.splice(word, replacement);
        }
        match Pipeline::parse(
            concat!(env!("CARGO_MANIFEST_DIR"), "/pipelines/p.yaml"),
            &String::from_iter(text),
            &[],
        ) {
            Ok(pipeline) => loaded += usize::from(!pipeline.distinct()[0].targets().is_empty()),
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
    assert!(loaded > 0);
}

#[test]
fn a_formula_that_a_comma_cut_is_told_to_take_quotes() {
    let project = Project::new(
        "nodes:
  prices: {kind: fetch, source: sample}
  low:    {kind: rule, input: prices, long: rsi(close, 14) < 30}",
    );
    let error = project.fails(2, &["check", "p.yaml"]);
    assert!(error.contains("in quotes"), "{error}");
}
