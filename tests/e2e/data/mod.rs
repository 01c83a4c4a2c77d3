//! `fetch`, `table` and `resample`.

mod bars;
mod caching;
mod categories;
mod daily_files;
mod junk;
mod periods;
mod stamps;
mod tables;
mod timing;
mod universe;

use crate::support::Project;

/// A project whose one node, `prices`, is a `fetch` with these parameters.
fn fetching(parameters: &str) -> Project {
    Project::new(&format!(
        "nodes:\n  prices: {{kind: fetch, {parameters}}}\n"
    ))
}

fn warnings(project: &Project) -> String {
    project.run(&[])["warnings"].to_string()
}
