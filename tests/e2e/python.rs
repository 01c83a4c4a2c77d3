//! A pipeline that names Python code, in a binary that has no interpreter. The Python package's own
//! tests run such code.

use crate::fixtures::bars;
use crate::support::Project;

const PIPELINE: &str = "\
split: {train: 100, test: 50}
nodes:
  prices: {kind: fetch, path: A.csv}
  target: {kind: label, input: prices}
  model:  {kind: classifier, input: prices, labels: target, model: naive_bayes}
variants:
  ours: {}
  estimator: {model.model: lightgbm.LGBMClassifier, model.num_leaves: 4}
  function: {mine: {kind: python, input: prices, function: features.momentum}, model.input: mine}
";

fn project() -> Project {
    let project = Project::new(PIPELINE);
    project.write("A.csv", bars(1, 200));
    project
}

#[test]
fn it_says_which_command_to_use_and_runs_the_other_variants() {
    let project = project();
    for (variant, code) in [
        ("estimator", "lightgbm.LGBMClassifier"),
        ("function", "features.momentum"),
    ] {
        for command in ["run", "plan", "check"] {
            let arguments = [command, "p.yaml", "--variant", variant, "--allow-commands"];
            let said = project.fails(2, &arguments);
            assert!(said.contains(code) && said.contains("pip"), "{said}");
        }
    }
    assert!(project.ok(&["graph", "p.yaml"]).contains("mine"));
    project.run(&["--variant", "ours"]);
}

#[test]
fn a_python_node_is_checked_without_an_interpreter() {
    for (parameters, words) in [
        ("params: {a: 1}", "needs `function` or `transformer`"),
        ("function: a.b, transformer: c.d", "not both"),
        ("function: a.b, labels: target", "labels hold the future"),
        ("function: a.b, window: 3", "has no parameter `window`"),
        ("function: a.b, params: [1]", "must be a map"),
    ] {
        let node = format!("mine={{kind: python, input: prices, {parameters}}}");
        let said = project().fails(2, &["graph", "p.yaml", "--set", &node]);
        assert!(said.contains(words), "{said}");
    }
}
