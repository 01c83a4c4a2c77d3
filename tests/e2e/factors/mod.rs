//! The `factors` and `attribution` nodes, through the binary.

mod attribution;
mod junk;
mod pipelines;
mod reference;

use crate::support::Shown;

/// The rows whose columns hold these texts.
fn only(table: &Shown, wanted: &[(&str, &str)]) -> Shown {
    let columns = Vec::from_iter(wanted.iter().map(|(name, text)| (table.texts(name), *text)));
    let fits = |row: &usize| columns.iter().all(|(texts, text)| texts[*row] == *text);
    let rows = (0..table.rows.len()).filter(fits);
    Shown {
        columns: table.columns.clone(),
        rows: rows.map(|row| table.rows[row].clone()).collect(),
    }
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1e-2);
    let agree = found.len() == expected.len() && found.iter().zip(expected).all(is_close);
    assert!(agree, "{what}: {found:?} is not {expected:?}");
}
