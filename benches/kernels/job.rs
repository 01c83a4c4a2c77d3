//! Reads and times a job, in the form that `benches/peers/job.py` describes.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use ndarray::{Array2, ArrayView2};
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
pub struct Job {
    pub kernel: String,
    pub settings: serde_json::Value,
    /// The leading rows to fit on. The rest are held out.
    pub train: usize,
    pub seed: u64,
    rows: usize,
    columns: usize,
    /// Runs are repeated until they have taken this many seconds.
    budget: f64,
    #[serde(skip)]
    folder: PathBuf,
}

impl Job {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("job.json");
        let text = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            folder: folder.to_owned(),
            ..serde_json::from_slice(&text)?
        })
    }

    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(T::deserialize(&self.settings)?)
    }

    /// The training rows, and the held-out rows led by the last `overlap` of those.
    pub fn split(&self, overlap: usize) -> Result<(Array2<f64>, Array2<f64>)> {
        let rows = |start: usize, end: usize| -> Result<_> {
            let values = self.numbers("x.f64", start * self.columns..end * self.columns)?;
            Ok(Array2::from_shape_vec((end - start, self.columns), values)?)
        };
        Ok((rows(0, self.train)?, rows(self.train - overlap, self.rows)?))
    }

    pub fn training_labels(&self) -> Result<Vec<f64>> {
        self.numbers("y.f64", 0..self.train)
    }

    fn numbers(&self, name: &str, range: Range<usize>) -> Result<Vec<f64>> {
        let mut file = File::open(self.folder.join(name))?;
        file.seek(SeekFrom::Start((range.start * size_of::<f64>()) as u64))?;
        let mut values = vec![0.0; range.len()];
        file.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Prints the seconds of each run, and returns the result of the last.
    pub fn time<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let began = Instant::now();
        loop {
            let start = Instant::now();
            let result = std::hint::black_box(work()?);
            println!("{}", start.elapsed().as_secs_f64());
            if began.elapsed().as_secs_f64() >= self.budget {
                return Ok(result);
            }
        }
    }

    pub fn answer(&self, values: impl IntoIterator<Item = f64>) -> Result<()> {
        let values: Vec<f64> = values.into_iter().collect();
        let bytes: &[u8] = bytemuck::cast_slice(&values);
        Ok(fs::write(self.folder.join("answer.f64"), bytes)?)
    }
}

/// Each column apart, as a frame holds them.
pub fn columns(x: ArrayView2<f64>) -> Vec<Vec<f64>> {
    x.columns().into_iter().map(|c| c.to_vec()).collect()
}
