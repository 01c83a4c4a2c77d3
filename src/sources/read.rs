//! Reads plain CSV of daily bars.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Context, Result};

use super::bars::{ADJUSTED_CLOSE, COLUMNS};
use crate::table::{Clock, Column, Frame, Index, Time, time};

pub fn plain_csv(input: impl Read, stem: &str) -> Result<Vec<Frame>> {
    let mut reader = csv::Reader::from_reader(input);
    let names = reader.headers()?.iter();
    let names: Vec<_> = names.map(|n| n.to_lowercase().replace(' ', "_")).collect();
    let find = |name: &str| names.iter().position(|found| found == name);
    let date = find("date").or(find("time")).context("no date column")?;
    let symbol = find("symbol").or(find("ticker"));
    let wanted = COLUMNS.into_iter().chain([ADJUSTED_CLOSE]);
    let kept: Vec<_> = wanted.filter_map(|n| Some((n, find(n)?))).collect();
    let mut symbols = BTreeMap::<String, BTreeMap<Time, Vec<f64>>>::new();
    for record in reader.records() {
        let record = record?;
        let number = |&(_, column): &(&str, usize)| match &record[column] {
            "" | "null" => Ok(f64::NAN),
            text => text.parse(),
        };
        let values = kept.iter().map(number).collect::<Result<_, _>>()?;
        let rows = symbols.entry(symbol.map_or(stem, |c| &record[c]).to_owned());
        let stamp = time::from_date(record[date].parse()?);
        rows.or_default().insert(stamp, values);
    }
    let frame = |(symbol, rows): (String, BTreeMap<Time, Vec<f64>>)| {
        let index = Index::new(Clock::Date, rows.keys().copied().collect(), time::DAY);
        let columns = kept.iter().enumerate().map(|(position, &(name, _))| {
            let values: Vec<f64> = rows.values().map(|row| row[position]).collect();
            match name {
                ADJUSTED_CLOSE => Column::internal(name, values),
                _ => Column::new(name, values),
            }
        });
        Frame::new(symbol, index, columns.collect())
    };
    Ok(symbols.into_iter().map(frame).collect())
}
