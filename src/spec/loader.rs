//! The three ways in which a pipeline is given: a file, YAML text, or a value.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::{Pipeline, PythonAccess, SpecError, file};
use crate::nodes::Registry;

/// What a pipeline may name beside its own nodes.
#[derive(Clone, Default)]
pub struct Loader {
    pub registry: Arc<Registry>,
    /// The nodes whose rows come from memory.
    pub tables: BTreeSet<String>,
    pub python: PythonAccess,
}

impl Loader {
    /// The loader of one pipeline, which sees Python code as it is now.
    pub(super) fn for_one_pipeline(&self) -> Self {
        let mut loader = self.clone();
        loader.python.session = self.registry.python.as_ref().map(|own| own.session());
        loader
    }

    pub fn load(&self, path: &Path, overrides: &[&str]) -> Result<Pipeline, SpecError> {
        Pipeline::check(self, path, file::read(path)?, overrides)
    }

    pub fn parse(
        &self,
        path: &Path,
        yaml: &str,
        overrides: &[&str],
    ) -> Result<Pipeline, SpecError> {
        Pipeline::check(self, path, file::from_text(path, yaml)?, overrides)
    }

    /// The value is written as YAML first, so that it meets the same limits as a file and an error
    /// can quote the place.
    pub fn build(&self, value: &impl Serialize, overrides: &[&str]) -> Result<Pipeline, SpecError> {
        let yaml = serde_json::to_value(value).map_err(|cause| cause.to_string());
        let yaml =
            yaml.and_then(|value| serde_yaml::to_string(&value).map_err(|cause| cause.to_string()));
        let yaml =
            yaml.map_err(|cause| SpecError::new(format!("the value is not a pipeline: {cause}")))?;
        self.parse(Path::new("pipeline"), &yaml, overrides)
    }
}
