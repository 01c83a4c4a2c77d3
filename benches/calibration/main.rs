//! How often each verdict is given on data whose truth is known. Prints a Markdown table, and
//! fails if a kind misses its target.
//!
//! ```sh
//! cargo bench --bench calibration -- --seeds 200 tight_stop neutral
//! ```

mod kinds;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use quantdag::Verdict;
use rayon::prelude::*;

#[derive(Parser)]
struct Arguments {
    /// The kinds to run, by any part of their names [default: all]
    kinds: Vec<String>,
    /// How many seeds to run of each kind
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The first seed. Develop on others than the published ones, which start at 0.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Print each seed's sentence to stderr
    #[arg(long)]
    sentences: bool,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

/// The percentage of runs on noise that may show skill.
const MOST_FALSE: f64 = 5.0;

const SHOWN: [Verdict; 4] = [
    Verdict::Skill,
    Verdict::Fragile,
    Verdict::Inconclusive,
    Verdict::NoSkill,
];

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let mut kinds = Vec::from_iter(kinds::all());
    for name in &arguments.kinds {
        let is_known = kinds.iter().any(|kind| kind.name.contains(name));
        ensure!(is_known, "no kind has `{name}` in its name");
    }
    if !arguments.kinds.is_empty() {
        kinds.retain(|kind| arguments.kinds.iter().any(|name| kind.name.contains(name)));
    }

    println!("| Kind | Data and strategy | Target | Skill | Fragile | Inconclusive | No skill |");
    println!("|---|---|---|--:|--:|--:|--:|");
    let mut code = ExitCode::SUCCESS;
    for kind in kinds {
        let seeds = arguments.first..arguments.first + arguments.seeds;
        let judged = seeds.into_par_iter().map(|seed| kind.judge(seed));
        let judged = judged.collect::<Result<Vec<_>>>()?;
        if arguments.sentences {
            judged.iter().for_each(|(_, text)| eprintln!("{text}"));
        }
        let share = |verdict: Verdict| {
            let given = judged.iter().filter(|(given, _)| *given == verdict);
            100.0 * given.count() as f64 / judged.len() as f64
        };
        let claimed = share(kind.claim());
        let (target, is_met) = match kind.least_found {
            Some(least) => (format!("≥ {least}%"), claimed >= least),
            None => (format!("≤ {MOST_FALSE}%"), claimed <= MOST_FALSE),
        };
        let shares = SHOWN
            .map(|verdict| format!("{:.1}%", share(verdict)))
            .join(" | ");
        let missed = if is_met { "" } else { ", MISSED" };
        let (name, about) = (kind.name, kind.about);
        println!("| `{name}` | {about} | {target}{missed} | {shares} |");
        if !is_met {
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
