//! Times hessboost on a `boosted_trees` job, in the form that `../job.py` describes.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs};

use hessboost::prelude::*;
use serde_json::Value;

type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome<()> {
    let folder = PathBuf::from(env::args().nth(1).ok_or("usage: hessboost-peer FOLDER")?);
    let job: Value = serde_json::from_slice(&fs::read(folder.join("job.json"))?)?;
    let number = |path: &str| {
        let value = job.pointer(path).and_then(Value::as_f64);
        value.ok_or(format!("job.json has no number at {path}"))
    };
    let count = |path| number(path).map(|value| value as usize);
    let (rows, columns, fitted) = (count("/rows")?, count("/columns")?, count("/train")?);
    let (trees, budget) = (count("/settings/trees")?, number("/budget")?);
    let parameters = TrainingParams::builder()
        .objective(Objective::BinaryLogistic(RegLoss::default()))
        .tree_method(TreeMethod::Hist)
        .max_depth(count("/settings/max_depth")?)
        .eta(number("/settings/learning_rate")?)
        .build()?;
    let (x, y) = (read(&folder.join("x.f64"))?, read(&folder.join("y.f64"))?);
    let (training, test) = x.split_at(fitted * columns);

    let began = Instant::now();
    let predictions = loop {
        let start = Instant::now();
        let training = DMatrix::from_dense(training, fitted, columns)?.with_labels(&y[..fitted])?;
        let test = DMatrix::from_dense(test, rows - fitted, columns)?;
        let predictions = train(&parameters, &training, trees)?.predict(&test, Iterations::Best)?;
        println!("{}", start.elapsed().as_secs_f64());
        if began.elapsed().as_secs_f64() >= budget {
            break predictions;
        }
    };
    let answer = (0..rows - fitted).filter_map(|row| predictions.get(row, 0));
    let bytes: Vec<u8> = answer.flat_map(|&p| f64::from(p).to_ne_bytes()).collect();
    fs::write(folder.join("answer.f64"), bytes)?;
    Ok(())
}

fn read(path: &Path) -> Outcome<Vec<f32>> {
    let bytes = fs::read(path)?;
    let numbers = bytes.as_chunks().0.iter();
    Ok(numbers.map(|&n| f64::from_ne_bytes(n) as f32).collect())
}
