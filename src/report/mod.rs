//! Views of results: terminal, HTML, CSV and JSON.

pub mod graph;
pub mod json;
pub mod terminal;
mod text;
