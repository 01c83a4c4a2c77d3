//! The layout of a record's `pipeline.json`: each configuration as its pipeline spelled it. It is no
//! part of the record's id, so the same results from another folder are the same record.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// Values as YAML text, by their override paths. Defaults are left out, and params are not filled in.
pub type Spelled = IndexMap<String, String>;

#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    /// In the order of the record's.
    pub configurations: Vec<WrittenConfiguration>,
    /// The folders that the paths of data are relative to.
    pub data_folders: BTreeSet<String>,
    /// The folders in which the user's programs start.
    pub program_folders: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct WrittenConfiguration {
    pub values: Spelled,
    /// Those of `values` that name data, with absolute paths.
    pub absolute: Spelled,
}
