//! Fingerprints the sources and the compiler, so that no build reads another's cached results.

use std::{env, fs, path::PathBuf, process::Command};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut hasher = blake3::Hasher::new();
    let mut files = glob::glob("src/**/*")?.collect::<Result<Vec<_>, _>>()?;
    files.extend(["Cargo.toml", "Cargo.lock"].map(PathBuf::from));
    for file in files.iter().filter(|file| file.is_file()) {
        hasher.update(blake3::hash(&fs::read(file)?).as_bytes());
    }
    hasher.update(&Command::new(env::var("RUSTC")?).arg("-V").output()?.stdout);
    hasher.update(env::var("TARGET")?.as_bytes());
    hasher.update(env::var("CARGO_ENCODED_RUSTFLAGS")?.as_bytes());
    println!("cargo:rustc-env=QUANTDAG_BUILD={}", hasher.finalize());
    for watched in ["src", "Cargo.toml", "Cargo.lock"] {
        println!("cargo:rerun-if-changed={watched}");
    }
    Ok(())
}
