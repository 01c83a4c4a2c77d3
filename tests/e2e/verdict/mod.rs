//! The verdict: its tests for skill, its count of trials, and how often it is right.

mod calibration;
mod curves;
#[path = "../../../benches/calibration/kinds/mod.rs"]
mod kinds;
mod trials;
