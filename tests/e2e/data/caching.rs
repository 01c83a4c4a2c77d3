//! Changes to the data rerun only what they must.

use crate::support::Project;

const PIPELINE: &str = "split: {train: 100, test: 50}
nodes:
  prices: {kind: fetch, path: data/*.csv}
  ta: {kind: indicators, input: prices, columns: {move: 'pct_change(close, 1)'}}
  target: {kind: label, input: prices, method: direction}
  model: {kind: classifier, input: ta, labels: target, model: naive_bayes}
";

fn file(rows: usize, step: usize) -> String {
    let row = |row: usize| format!("{},{}\n", 1_700_000_000 + 3600 * row, 100 + row * step % 11);
    format!("time,close\n{}", String::from_iter((0..rows).map(row)))
}

#[test]
fn a_new_bar_a_moved_file_or_a_new_symbol_refits_nothing_else() {
    let project = Project::new(PIPELINE);
    let fits = |more: &[&str]| {
        project.run(more)["nodes"]["model"]["fits"]
            .as_u64()
            .unwrap()
    };
    project.write("data/A.csv", file(180, 3));
    assert_eq!(fits(&[]), 2);
    project.write("data/A.csv", file(181, 3));
    assert_eq!(fits(&[]), 0);
    project.write("moved/A.csv", file(181, 3));
    let moved = project.run(&["--set", "prices.path=moved/A.csv"]);
    assert_eq!(moved["nodes"]["prices"]["ran"], 0);
    project.write("data/B.csv", file(180, 4));
    assert_eq!(fits(&[]), 2);

    project.write("data/A.csv", file(181, 5));
    assert_eq!(
        project.show("model", &[]),
        project.show("model", &["--cache", "cold"])
    );
}
