//! A few seeds of each kind in `benches/calibration`, which runs 200.

use quantdag::{Pipeline, Verdict};
use rayon::prelude::*;

use super::kinds::{self, Kind};

fn judged(kind: &Kind, seeds: u64) -> Vec<(Verdict, String)> {
    let seeds = (0..seeds).into_par_iter();
    seeds.map(|seed| kind.judge(seed).unwrap()).collect()
}

fn skilled(kind: &Kind, seeds: u64) -> usize {
    let judged = judged(kind, seeds).into_iter();
    judged.filter(|seed| seed.0 == kind.claim()).count()
}

#[test]
fn noise_shows_skill_at_most_once_in_twenty_runs() {
    let noise = kinds::all().filter(|kind| kind.least_found.is_none());
    let counts = Vec::from_iter(noise.map(|kind| (kind.name, skilled(kind, 3))));
    let total: usize = counts.iter().map(|(_, count)| count).sum();
    assert!(20 * total <= 3 * counts.len(), "{counts:#?}");
    assert!(counts.iter().all(|(_, count)| *count < 2), "{counts:#?}");
}

#[test]
fn a_neutral_edge_is_mostly_found() {
    let edges = kinds::all().filter(|kind| kind.least_found.is_some());
    let counts = Vec::from_iter(edges.map(|kind| skilled(kind, 8)));
    let total: usize = counts.iter().sum();
    assert!(10 * total >= 7 * 8 * counts.len(), "{counts:?}");
    assert!(counts.iter().all(|&count| count >= 4), "{counts:?}");
}

#[test]
fn each_artefact_is_named() {
    for (name, cause) in [
        ("cash", "net exposure financed"),
        ("open_bounce", "the measured spread paid"),
        ("time_zones", "fills on the next bar"),
        ("tight_stop", "stops filled at their bar's close"),
        ("shorted_splits", "likely splits"),
        ("adjusted_levels", "ta.level"),
    ] {
        let kind = kinds::all().find(|kind| kind.name == name).unwrap();
        let judged = judged(kind, 3);
        let is_named = |(verdict, sentence): &(Verdict, String)| {
            *verdict == Verdict::Fragile && sentence.contains(cause)
        };
        assert!(judged.iter().any(is_named), "{name}: {judged:#?}");
    }
}

#[test]
fn every_feature_passes_the_audit() {
    let audit = |kind: &Kind| {
        let (_folder, file, engine) = kind.prepare(0)?;
        let audit = engine.audit(&Pipeline::load(file, &[])?, 2)?;
        anyhow::ensure!(audit.leak.is_none() && !audit.cuts.is_empty(), "{audit:?}");
        Ok(())
    };
    let kinds = Vec::from_iter(kinds::of_features()).into_par_iter();
    let failed = kinds.filter_map(|kind| Some(format!("{}: {:#}", kind.name, audit(kind).err()?)));
    assert_eq!(failed.collect::<Vec<_>>(), [""; 0]);
}
