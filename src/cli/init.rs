//! `quantdag init`.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::console;
use crate::spec::{SpecError, schema};

/// The file that commands take when they are given none.
pub const PIPELINE: &str = "pipeline.yaml";
const SCHEMA: &str = "quantdag.schema.json";
const STARTER: &str = include_str!("../../pipelines/quickstart.yaml");

/// Overwrites nothing.
pub fn init(folder: &Path) -> Result<()> {
    let pipeline = folder.join(PIPELINE);
    if pipeline.exists() {
        let error = SpecError::new(format!("{} exists already", pipeline.display()));
        return Err(error
            .help("name another folder: `quantdag init FOLDER`".to_owned())
            .into());
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let files = [
        (
            PIPELINE,
            format!("# yaml-language-server: $schema={SCHEMA}\n{STARTER}"),
        ),
        (
            SCHEMA,
            serde_json::to_string_pretty(&schema::of_file())? + "\n",
        ),
        (".gitignore", "/cache\n/reports\n".to_owned()),
    ];
    for (name, text) in files.iter().filter(|(name, _)| !folder.join(name).exists()) {
        let path = folder.join(name);
        let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let shown = pipeline.strip_prefix(".").unwrap_or(&pipeline).display();
    console::print(&format!("Wrote {shown}. Next: quantdag run {shown}\n"))
}
