//! quantdag's side of the kernel rows of `benches/run.py`.

mod job;
mod learners;
mod series;

use std::path::Path;

use anyhow::{Result, bail};
use quantdag::learn::classic::{Knn, Linear, Logistic, NaiveBayes, Svc};
use quantdag::learn::net::{Cnn, Lstm, Mlp};
use quantdag::learn::trees::{Boosting, Forest};

use job::Job;
use learners::{classify, regress};

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "Usage: kernels FOLDER
Times the job that benches/run.py wrote to FOLDER. To run them all: python benches/run.py kernels";

fn main() -> Result<()> {
    let Some(folder) = std::env::args().skip(1).find(|a| !a.starts_with('-')) else {
        println!("{USAGE}");
        return Ok(());
    };
    let job = Job::read(Path::new(&folder))?;
    // On a worker, as a task is.
    rayon::scope(|_| run(&job))
}

fn run(job: &Job) -> Result<()> {
    match job.kernel.as_str() {
        "naive_bayes" => classify::<NaiveBayes>(job),
        "logistic" => classify::<Logistic>(job),
        "linear" => regress::<Linear>(job),
        "svm" => classify::<Svc>(job),
        "knn" => classify::<Knn>(job),
        "random_forest" => classify::<Forest>(job),
        "boosted_trees" => classify::<Boosting>(job),
        "mlp" => classify::<Mlp>(job),
        "cnn" => classify::<Cnn>(job),
        "lstm" => classify::<Lstm>(job),
        "autoencoder" => learners::autoencoder(job),
        "gmm" => learners::gmm(job),
        "pca" => learners::pca(job),
        "dwt" => series::dwt(job),
        "indicators" => series::indicators(job),
        "backtest" => series::backtest(job),
        other => bail!("there is no kernel `{other}`"),
    }
}
