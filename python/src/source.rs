//! A pipeline as Python names it, and loading it.

use std::path::PathBuf;

use pyo3::prelude::*;
use quantdag::{Engine, Model, Pipeline, Result, SpecError, Subject};

/// `quantdag._source.Source`.
#[derive(FromPyObject)]
pub struct Source {
    /// A pipeline file or a model. Without one, `json` holds the pipeline.
    path: Option<PathBuf>,
    json: String,
    overrides: Vec<String>,
    variant: Option<String>,
    only: Vec<String>,
}

#[derive(FromPyObject)]
pub enum Named {
    /// The tag or id of a record.
    Record(String),
    Pipeline(Source),
}

impl Named {
    /// With the name that it goes by.
    pub fn load(self, engine: &Engine) -> Result<(String, Subject)> {
        Ok(match self {
            Named::Record(name) => {
                let record = engine.record(&name)?;
                (name, Subject::Record(record.into()))
            }
            Named::Pipeline(source) => {
                let pipeline = source.load(engine)?;
                (pipeline.name.clone(), Subject::Pipeline(pipeline))
            }
        })
    }
}

pub fn pipeline_of(subject: &Subject) -> Option<&Pipeline> {
    match subject {
        Subject::Pipeline(pipeline) => Some(pipeline),
        Subject::Record(_) => None,
    }
}

impl Source {
    fn overrides(&self) -> Vec<&str> {
        self.overrides.iter().map(String::as_str).collect()
    }

    pub fn load_model(&self, engine: &Engine) -> Result<Model> {
        engine.load_model(self.path.clone().unwrap_or_default(), &self.overrides())
    }

    pub fn load(&self, engine: &Engine) -> Result<Pipeline> {
        let overrides = self.overrides();
        let mut pipeline = match &self.path {
            Some(path) => engine.load(path, &overrides)?,
            None => {
                let value: serde_json::Value = serde_json::from_str(&self.json)
                    .map_err(|cause| SpecError::new(format!("it is not a pipeline: {cause}")))?;
                engine.build(&value, &overrides)?
            }
        };
        if let Some(variant) = &self.variant {
            pipeline.keep_variant(variant)?;
        }
        if !self.only.is_empty() {
            pipeline.keep_nodes(&Vec::from_iter(self.only.iter().map(String::as_str)))?;
        }
        Ok(pipeline)
    }
}

/// A table under a misspelt name would otherwise leave the node to read its files.
pub fn ensure_read<'a>(
    tables: &[String],
    pipelines: impl IntoIterator<Item = &'a Pipeline>,
) -> Result<()> {
    let configurations = pipelines.into_iter().flat_map(|one| &one.configurations);
    let nodes = configurations.flat_map(|one| one.blueprint.nodes.values());
    let mut sources = Vec::from_iter(nodes.filter(|node| node.ports.is_empty()).map(|n| &*n.name));
    sources.sort_unstable();
    sources.dedup();
    match tables.iter().find(|name| !sources.contains(&name.as_str())) {
        None => Ok(()),
        Some(name) => {
            let message =
                format!("`data` has `{name}`, but no `fetch` or `table` node is called so");
            Err(SpecError::new(message).among(name, sources).into())
        }
    }
}
