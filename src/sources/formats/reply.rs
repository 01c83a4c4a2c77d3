//! A bar as a service's JSON reply gives it.

use anyhow::{Context, Result};
use serde_json::Value as Json;

use crate::sources::cells::Stamp;

/// Open, high, low, close, volume and adjusted close; NaN where the service has none.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    pub stamp: Stamp,
    pub values: [f64; 6],
}

/// A number in a reply, which may come as text or be null.
pub fn number(json: &Json) -> Result<f64> {
    let number = match json {
        Json::Null => return Ok(f64::NAN),
        Json::String(text) => text.parse().ok(),
        other => other.as_f64(),
    };
    let number = number.filter(|number: &f64| number.is_finite());
    number.context("the reply has something other than a number for a price or volume")
}
