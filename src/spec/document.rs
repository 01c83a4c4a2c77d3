//! The texts that a pipeline is written in, and places within them.

use std::path::PathBuf;
use std::sync::Arc;

use super::SpecError;

#[derive(Debug)]
pub struct Document {
    /// A file's path, or the option that gave the text.
    pub name: String,
    pub text: String,
    /// What paths in the text are relative to.
    pub folder: PathBuf,
}

/// A key or a value. Its line and column are looked up only if it turns out to be wrong.
#[derive(Clone, Debug)]
pub struct Place {
    pub document: Arc<Document>,
    /// Counts keys and values in the order of the text.
    pub number: usize,
}

impl Place {
    pub fn error(&self, message: impl Into<String>) -> SpecError {
        SpecError::at(self.clone(), message)
    }
}
