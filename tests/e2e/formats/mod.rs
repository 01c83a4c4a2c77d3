//! Files as their writers and vendors make them.

mod columnar;
mod export;
mod in_memory;
mod research;
mod selection;
mod universe;

use crate::support::{Output, Project};

/// The three bars of the fixtures, as `show` prints them.
const BARS: &str = "time,symbol,open,high,low,close,volume
2024-03-08,A,1200.5,1220,1195,1210.25,1500
2024-03-11,A,1210,1230.5,1185.5,1190.5,2500000
2024-03-13,A,1190.25,1215,1180,1205,32000
";

fn fixture(name: &str) -> Vec<u8> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/files");
    std::fs::read(format!("{folder}/{name}")).unwrap()
}

/// A project whose one node, `data`, has these parameters.
fn project(parameters: &str) -> Project {
    Project::new(&format!("nodes:\n  data: {{{parameters}}}\n"))
}

fn show(project: &Project) -> Output {
    project.call(&["show", "p.yaml", "data"])
}

/// What `show` says of `content` in the file `A.csv`.
fn read(parameters: &str, content: impl AsRef<[u8]>) -> Output {
    let project = project(&format!("path: A.csv, {parameters}"));
    project.write("A.csv", content);
    show(&project)
}

/// Checks the table, and that stderr holds `words`, or nothing if there are none.
#[track_caller]
fn gives(output: Output, table: &str, words: &str) {
    let said = output.stderr;
    assert_eq!(output.stdout, table, "{said}");
    assert!(
        said.contains(words) && said.is_empty() == words.is_empty(),
        "{said}"
    );
}
