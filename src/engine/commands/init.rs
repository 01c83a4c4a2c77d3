//! A starter project.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::disk;
use crate::engine::Result;
use crate::nodes::Registry;
use crate::spec::{SpecError, schema};

const PIPELINE: &str = "pipeline.yaml";
const SCHEMA: &str = "quantdag.schema.json";
const STARTER: &str = include_str!("../../../pipelines/quickstart.yaml");

/// Writes a starter pipeline and its schema, and returns the pipeline's path. It overwrites nothing.
pub fn init(folder: &Path, registry: &Registry) -> Result<PathBuf> {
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
        (SCHEMA, format!("{:#}\n", schema::of_file(registry))),
        (".gitignore", "/cache\n/reports\n".to_owned()),
    ];
    for (name, text) in files.iter().filter(|(name, _)| !folder.join(name).exists()) {
        disk::replace(&folder.join(name), |mut file| {
            Ok(file.write_all(text.as_bytes())?)
        })?;
    }
    Ok(pipeline)
}
