//! A curve in a record: its arrays are members of the archive, named by their hashes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::results::Number;
use crate::table::{Buffer, Clock, Curve, Element, Evidence, Harshness, NamedBenchmark, Replay};

/// The bytes of each array of a curve, by their hash. Most curves share their times and baselines.
pub type Arrays<'a> = BTreeMap<String, &'a [u8]>;

/// Format 1 has nothing after `risk_free`.
#[derive(Serialize, Deserialize)]
pub struct StoredCurve {
    clock: Clock,
    time: String,
    equity: String,
    benchmark: String,
    periods_per_year: Number,
    risk_free: Number,
    traded_suffix: Option<String>,
    named_benchmark: Option<StoredBenchmark>,
    equal_weights: Option<String>,
    replay: Option<StoredReplay>,
    risk_free_rates: Option<String>,
    #[serde(default)]
    survivors: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredBenchmark {
    symbol: Option<String>,
    shared: String,
    buy_and_hold: String,
}

#[derive(Serialize, Deserialize)]
struct StoredReplay {
    equity: String,
    financing_rate: Number,
    losses: Vec<(Harshness, Number)>,
}

impl StoredCurve {
    pub fn new<'a>(curve: &'a Curve, arrays: &mut Arrays<'a>) -> Self {
        let evidence = &curve.evidence;
        let named = evidence.named_benchmark.as_ref();
        Self {
            clock: curve.clock,
            time: keep(arrays, &curve.time),
            equity: keep(arrays, &curve.equity),
            benchmark: keep(arrays, &curve.benchmark),
            periods_per_year: Number::new(curve.periods_per_year),
            risk_free: Number::new(curve.risk_free),
            traded_suffix: evidence.traded_suffix.clone(),
            named_benchmark: named.map(|named| StoredBenchmark {
                symbol: named.symbol.clone(),
                shared: keep(arrays, &named.shared),
                buy_and_hold: keep(arrays, &named.buy_and_hold),
            }),
            equal_weights: evidence.equal_weights.as_ref().map(|e| keep(arrays, e)),
            replay: evidence.replay.as_ref().map(|replay| StoredReplay {
                equity: keep(arrays, &replay.equity),
                financing_rate: Number::new(replay.financing_rate),
                losses: (replay.losses.iter())
                    .map(|&(term, loss)| (term, Number::new(loss)))
                    .collect(),
            }),
            risk_free_rates: evidence.risk_free.as_ref().map(|rates| keep(arrays, rates)),
            survivors: evidence.survivors,
        }
    }

    pub fn array_names(&self) -> impl Iterator<Item = &str> {
        let named = self.named_benchmark.iter();
        [&self.time, &self.equity, &self.benchmark]
            .into_iter()
            .chain(named.flat_map(|named| [&named.shared, &named.buy_and_hold]))
            .chain(&self.equal_weights)
            .chain(&self.risk_free_rates)
            .chain(self.replay.iter().map(|replay| &replay.equity))
            .map(String::as_str)
    }

    pub fn restore(self, arrays: &Arrays) -> Result<Curve> {
        let bars = arrays.get(&self.time).map_or(0, |bytes| bytes.len() / 8);
        let values = |name: String| array::<f64>(arrays, &name, bars);
        let named = |stored: StoredBenchmark| {
            anyhow::Ok(NamedBenchmark {
                symbol: stored.symbol,
                shared: array(arrays, &stored.shared, bars)?,
                buy_and_hold: values(stored.buy_and_hold)?,
            })
        };
        let replay = |stored: StoredReplay| {
            let losses = stored.losses.into_iter();
            anyhow::Ok(Replay {
                equity: values(stored.equity)?,
                financing_rate: stored.financing_rate.value(),
                losses: losses.map(|(term, loss)| (term, loss.value())).collect(),
            })
        };
        Ok(Curve {
            clock: self.clock,
            time: array(arrays, &self.time, bars)?,
            equity: values(self.equity)?,
            benchmark: values(self.benchmark)?,
            periods_per_year: self.periods_per_year.value(),
            risk_free: self.risk_free.value(),
            evidence: Evidence {
                traded_suffix: self.traded_suffix,
                named_benchmark: self.named_benchmark.map(named).transpose()?,
                equal_weights: self.equal_weights.map(values).transpose()?,
                replay: self.replay.map(replay).transpose()?,
                risk_free: self.risk_free_rates.map(values).transpose()?,
                survivors: self.survivors,
            },
        })
    }
}

fn keep<'a, T: Element>(arrays: &mut Arrays<'a>, values: &'a [T]) -> String {
    let bytes = bytemuck::cast_slice(values);
    let name = blake3::hash(bytes).to_hex()[..32].to_owned();
    arrays.insert(name.clone(), bytes);
    name
}

fn array<T: Element>(arrays: &Arrays, name: &str, bars: usize) -> Result<Buffer<T>> {
    let bytes = arrays.get(name).context("an array of a curve is missing")?;
    ensure!(
        bytes.len() == bars * size_of::<T>(),
        "the arrays of a curve differ in length"
    );
    Ok(bytemuck::pod_collect_to_vec(bytes).into())
}
