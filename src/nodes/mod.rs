//! The kinds of node: the contract that each meets, the registry, and one file for each kind.

pub mod command;
mod contract;
pub mod data;
pub mod features;
pub mod formulas;
pub mod inner;
mod inputs;
pub mod interpreter;
pub mod labels;
pub mod latent;
pub mod models;
pub mod nested;
pub mod params;
mod ports;
pub mod python;
mod registry;
pub mod results;

pub use crate::tasks::{Context, Tables};
pub use contract::{
    Environment, Evaluator, Fit, Fitted, Invalid, Node, Part, Screen, Source, Spells, Targets,
    Traits, Transform, Width, Work,
};
pub use inputs::Inputs;
pub use ports::{Edge, Port, Reads};
pub use registry::{Kind, Registered, Registry, kinds, schema_of};
use registry::{Parsed, parsed};
