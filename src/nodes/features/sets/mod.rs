//! The ready-made sets of formulas, which are the text files beside this one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::signal::formula::Precision;

const TYPICAL_PRICE: &str = "((high + low + close) / 3)";

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Set {
    /// The five raw columns and 26 common indicators, many of them price levels.
    Classic31,
    /// Fourteen oscillators and ratios to the close.
    Ratio14,
    /// Qlib's 158 factors of price and volume, over windows of 5 to 60 bars.
    Alpha158,
    /// Qlib's 360 columns: the prices and volumes of the last 60 bars, divided by the latest close
    /// or volume.
    Alpha360,
}

impl Set {
    /// Each column's name and formula, for bars that have a `vwap` column or lack one.
    pub fn formulas(self, has_vwap: bool) -> Vec<(String, String)> {
        let (file, windows) = match self {
            Set::Classic31 => (include_str!("classic31.txt"), Vec::new()),
            Set::Ratio14 => (include_str!("ratio14.txt"), Vec::new()),
            Set::Alpha158 => (include_str!("alpha158.txt"), vec![5, 10, 20, 30, 60]),
            Set::Alpha360 => (include_str!("alpha360.txt"), (0..60).rev().collect()),
        };
        // A bar without trades has no VWAP, which files write as a blank or as 0.
        let vwap = match has_vwap {
            true => &format!("if(fill(vwap, 0), vwap, {TYPICAL_PRICE})"),
            false => TYPICAL_PRICE,
        };
        let file = file.replace("{vwap}", vwap);
        let lines = file.lines().filter(|line| !line.starts_with('#'));
        let columns = |(name, formula): (&str, &str)| match name.contains("{n}") {
            true => Vec::from_iter(windows.iter().map(|n: &u8| {
                let n = n.to_string();
                (name.replace("{n}", &n), formula.replace("{n}", &n))
            })),
            false => vec![(name.to_owned(), formula.to_owned())],
        };
        let lines = lines.filter_map(|line| line.split_once(": "));
        lines.flat_map(columns).collect()
    }

    pub fn precision(self) -> Precision {
        match self {
            Set::Classic31 | Set::Ratio14 => Precision::Double,
            Set::Alpha158 | Set::Alpha360 => Precision::Single,
        }
    }

    /// Whether a column has no value for as long as the price or the volume stands still, which
    /// may be for good. Warm-up does not wait for it.
    pub fn is_optional(self, column: &str) -> bool {
        let family = column.trim_end_matches(|c: char| c.is_ascii_digit());
        matches!((self, family), (Set::Alpha158, "rsqr" | "corr" | "cord"))
    }
}
