//! One record as a zip file: `summary.json`, `results.json`, `pipeline.json` and the curves' `arrays/`. Any tool can
//! open it, and its checksums reveal damage.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::curves::Arrays;
use super::late_error::LateError;
use super::results::Results;
use super::{Written, check_format, now};
use crate::table::Outcome;

/// Format 2 added roles, price levels, omissions, the evidence of curves and the landmarks of series.
const FORMAT: u64 = 2;
const SUMMARY: &str = "summary.json";
const RESULTS: &str = "results.json";
const PIPELINE: &str = "pipeline.json";
const ARRAYS: &str = "arrays/";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const DAMAGED: &str = "it is damaged, or is not a run record";

/// What a list of runs shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub format: u64,
    pub id: String,
    pub pipeline: String,
    /// When these results were first found.
    pub created: String,
    /// Of quantdag.
    pub version: String,
    pub configurations: usize,
    pub best_sharpe: Option<f64>,
    pub best_accuracy: Option<f64>,
    pub leaky: bool,
    pub unverified: bool,
    pub failures: usize,
}

/// A record that is ready to be written.
pub struct Draft<'a> {
    outcome: &'a Outcome,
    results: Vec<u8>,
    arrays: Arrays<'a>,
}

impl<'a> Draft<'a> {
    pub fn new(outcome: &'a Outcome) -> Result<Self> {
        let (results, arrays) = Results::new(outcome);
        let results = serde_json::to_vec(&results)?;
        Ok(Self {
            outcome,
            results,
            arrays,
        })
    }

    /// Equal results have equal hashes: times and cache hits do not enter it.
    pub fn hash(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(VERSION.as_bytes())
            .update(&self.results)
            .finalize()
    }

    pub fn write(&self, id: &str, written: &Written, file: &File) -> Result<()> {
        let options = SimpleFileOptions::default();
        let stored = options.compression_method(CompressionMethod::Stored);
        let mut zip = ZipWriter::new(LateError::new(file));
        zip.start_file(SUMMARY, stored)?;
        zip.write_all(&serde_json::to_vec(&self.summary(id))?)?;
        let deflated = options.compression_method(CompressionMethod::Deflated);
        zip.start_file(RESULTS, deflated.compression_level(Some(1)))?;
        zip.write_all(&self.results)?;
        zip.start_file(PIPELINE, deflated.compression_level(Some(1)))?;
        zip.write_all(&serde_json::to_vec(written)?)?;
        for (name, bytes) in &self.arrays {
            zip.start_file(format!("{ARRAYS}{name}"), stored)?;
            zip.write_all(bytes)?;
        }
        zip.finish()?.finish()?;
        Ok(file.sync_all()?)
    }

    fn summary(&self, id: &str) -> Summary {
        let configurations = &self.outcome.configurations;
        let nodes = || configurations.iter().flat_map(|c| c.nodes.values());
        let best = |metric: &str| {
            let values = nodes().filter_map(|node| node.scores.overall.get(metric));
            values
                .copied()
                .filter(|value| value.is_finite())
                .reduce(f64::max)
        };
        Summary {
            format: FORMAT,
            id: id.to_owned(),
            pipeline: self.outcome.pipeline.clone(),
            created: now(),
            version: VERSION.to_owned(),
            configurations: configurations.len(),
            best_sharpe: best("sharpe"),
            best_accuracy: best("accuracy"),
            leaky: configurations.iter().any(|c| c.leaky),
            unverified: nodes().any(|node| node.unverified),
            failures: self.outcome.failures.len(),
        }
    }
}

pub struct Archive {
    pub summary: Summary,
    zip: ZipArchive<BufReader<File>>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let mut zip = ZipArchive::new(BufReader::new(File::open(path)?)).context(DAMAGED)?;
        let text = member(&mut zip, SUMMARY).context(DAMAGED)?;
        check_format(
            serde_json::from_slice::<Versioned>(&text)
                .context(DAMAGED)?
                .format,
            FORMAT,
        )?;
        let summary = serde_json::from_slice(&text).context(DAMAGED)?;
        Ok(Self { summary, zip })
    }

    pub fn is_intact(&mut self) -> bool {
        (0..self.zip.len()).all(|position| {
            let member = self.zip.by_index(position);
            member.is_ok_and(|mut member| io::copy(&mut member, &mut io::sink()).is_ok())
        })
    }

    /// Absent from the records of the first release.
    pub fn written(&mut self) -> Result<Option<Written>> {
        let is_kept = self.zip.index_for_name(PIPELINE).is_some();
        let read = || anyhow::Ok(serde_json::from_slice(&member(&mut self.zip, PIPELINE)?)?);
        is_kept.then(read).transpose().context(DAMAGED)
    }

    pub fn outcome(&mut self, with_curves: bool) -> Result<Outcome> {
        let mut read = || {
            let mut results: Results = serde_json::from_slice(&member(&mut self.zip, RESULTS)?)?;
            if !with_curves {
                results.drop_curves();
            }
            let mut arrays = BTreeMap::new();
            for name in results.array_names() {
                let bytes = member(&mut self.zip, &format!("{ARRAYS}{name}"))?;
                arrays.insert(name.to_owned(), bytes);
            }
            let arrays = arrays
                .iter()
                .map(|(name, bytes)| (name.clone(), &bytes[..]));
            results.into_outcome(&arrays.collect())
        };
        read().context(DAMAGED)
    }
}

fn member(zip: &mut ZipArchive<BufReader<File>>, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    zip.by_name(name)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
