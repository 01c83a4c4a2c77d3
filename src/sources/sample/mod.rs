//! Real daily prices built into the binary: AAPL, GOOG, IBM and MSFT up to 2013-03-01.
//!
//! They are Quandl's public-domain WIKI prices, as the PyPI package bokeh_sampledata 2026.3 ships
//! them; `recipe.py` rebuilds the file. The prices are as quoted, and `Adj Close` carries the
//! splits and dividends.

pub const NAME: &str = "stocks.csv.gz";
pub const BYTES: &[u8] = include_bytes!("stocks.csv.gz");
