//! quantdag's side of the kernel rows of `benches/run.py`.

mod job;
mod learners;
mod series;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use quantdag::learn::classic::{Knn, Linear, Logistic, NaiveBayes, Svc};
use quantdag::learn::net::{Cnn, Lstm, Mlp};
use quantdag::learn::trees::{Boosting, Forest};
use quantdag::sources::formats::Input;
use quantdag::sources::read::{self, Options, Wanted};
use quantdag::table::Findings;

use job::Job;
use learners::{classify, regress};

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "Usage: kernels FOLDER | kernels FILE
Times the job that benches/run.py wrote to FOLDER, or the reading of FILE.
To run them all: python benches/run.py kernels";

fn main() -> Result<()> {
    let Some(folder) = std::env::args().skip(1).find(|a| !a.starts_with('-')) else {
        println!("{USAGE}");
        return Ok(());
    };
    if Path::new(&folder).is_file() {
        return rayon::scope(|_| read(Path::new(&folder)));
    }
    let job = Job::read(Path::new(&folder))?;
    // On a worker, as a task is.
    rayon::scope(|_| run(&job))
}

fn read(file: &Path) -> Result<()> {
    let (start, wanted) = (Instant::now(), Wanted::Bars { extra: &[] });
    let frames = read::file(
        Input::File(file),
        "bars.csv",
        &Options::default(),
        wanted,
        read::Selection::default(),
        &mut Findings::default(),
    )?;
    println!("{}", start.elapsed().as_secs_f64());
    ensure!(frames.len() == 1, "the file must hold one symbol");
    Ok(())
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
        "alpha158" | "nested" => series::market(job),
        "backtest" => series::backtest(job),
        other => bail!("there is no kernel `{other}`"),
    }
}
