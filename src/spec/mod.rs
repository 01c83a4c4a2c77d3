//! From a pipeline file to checked graphs of nodes, one for each configuration.

mod blueprint;
mod configuration;
mod declared;
mod document;
mod error;
mod factor_returns;
mod file;
mod keys;
mod loader;
mod open_ports;
mod overrides;
mod params;
mod pipeline;
mod python;
pub mod reference;
pub mod schema;
mod settings;
mod step;
mod tuning;
mod validate;
mod variants;
mod weights;
mod wiring;
mod yaml;

pub use blueprint::Blueprint;
pub use configuration::Configuration;
pub use declared::Declared;
pub use error::SpecError;
pub use keys::{DataKey, DesignKey, NodeKey, StepKey};
pub use loader::Loader;
pub use params::Params;
pub use pipeline::Pipeline;
pub use python::PythonAccess;
pub use settings::{Scope, Settings, Split, TestPeriod, Window};
pub use step::{Input, Step};
pub use wiring::scoring;
