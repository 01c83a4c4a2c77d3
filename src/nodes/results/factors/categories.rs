//! Divides each date's symbols by the column that `by` names.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use super::columns::Batch;
use super::sections::{Market, Section};
use crate::nodes::Inputs;
use crate::nodes::results::category::CategoryColumn;
use crate::table::Panel;

/// Each category that ever has enough symbols on one date, by name, with its sections.
pub fn divide(by: &str, inputs: &Inputs, market: &Market) -> Result<Vec<(String, Vec<Section>)>> {
    let column = CategoryColumn::find(by, &[inputs.input(), inputs.port("upstream")])?;
    let frames = inputs.input().frames.par_iter();
    let frames = frames.map(|frame| column.on_rows_of(frame)).collect();
    let batch = Batch::read(&Panel { frames }, market, &[by]);
    let reader = batch.reader(0);
    let parts = |section: &Section| {
        let mut positions: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
        for (at, &place) in section.places.iter().enumerate() {
            let code = reader.at(place) + 0.0;
            if !code.is_nan() {
                positions.entry(code.to_bits()).or_default().push(at);
            }
        }
        let part = |(code, positions): (u64, Vec<usize>)| Some((code, section.part(&positions)?));
        Vec::from_iter(positions.into_iter().filter_map(part))
    };
    let parts: Vec<_> = market.sections.par_iter().map(parts).collect();
    let mut divided: BTreeMap<u64, Vec<Section>> = BTreeMap::new();
    for (code, section) in parts.into_iter().flatten() {
        divided.entry(code).or_default().push(section);
    }
    let listed = column.listed.into_iter();
    let named = |(name, code): (String, f64)| Some((name, divided.remove(&code.to_bits())?));
    Ok(listed.filter_map(named).collect())
}
