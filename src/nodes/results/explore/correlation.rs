//! Pearson's correlation between every two columns, over the rows on which both have a value.
//!
//! With X the centred values (0 where missing) and M the mask of those present, the sums for all
//! pairs are four matrix products: MᵀM, XᵀM, (X∘X)ᵀM and XᵀX.

use ndarray::{Array2, s};

use super::summary::MOST_LISTED;
use super::title;
use crate::numeric::simd::{Start, product};
use crate::table::{Cell, Column, Findings, Frame, Plot, ResultTable};

const BLOCK: usize = 512;
const MOST_DRAWN: usize = 40;

/// Labels come last. A class counts as its side: 1 for long, -1 for short.
pub fn report(frames: &[Frame], features: &[&str], labels: &[&str], findings: &mut Findings) {
    let features = &features[..features.len().min(MOST_LISTED)];
    let names = [features, &labels[..labels.len().min(MOST_DRAWN / 2)]].concat();
    if names.len() < 2 {
        return;
    }
    let matrix = correlations(frames, &names);
    let titles: Vec<&str> = names.iter().map(|name| title(name)).collect();

    let mut table = ResultTable::new("correlation", [&["column"], &titles[..]].concat());
    for (&name, values) in titles.iter().zip(matrix.rows()) {
        let values = values.iter().map(|&value| Cell::from(value));
        let row = [name.into()].into_iter().chain(values);
        table.rows.push(row.collect());
    }
    findings.table(table);

    let drawn = (0..features.len().min(MOST_DRAWN)).chain(features.len()..names.len());
    let titles: Vec<String> = drawn.clone().map(|n| titles[n].to_owned()).collect();
    let row = |row: usize| drawn.clone().map(|n| matrix[[row, n]]).collect();
    let plot = Plot::Heatmap {
        x: String::new(),
        y: String::new(),
        columns: titles.clone(),
        rows: titles,
        values: drawn.clone().map(row).collect(),
    };
    findings.figure("Correlation", plot);
}

fn correlations(frames: &[Frame], names: &[&str]) -> Array2<f64> {
    let width = names.len();
    // Measured from its first value, a constant column has exactly no spread.
    let origin = |name: &&str| {
        let columns = frames.iter().filter_map(|frame| frame.get(name));
        let mut values = columns.flat_map(|c| (0..c.values.len()).map(|row| number(c, row)));
        values.find(|value| value.is_finite()).unwrap_or(0.0)
    };
    let origins: Vec<f64> = names.iter().map(origin).collect();
    let mut totals = [(); 4].map(|()| Array2::zeros((width, width)));
    let [mut values, mut squares, mut mask] = [(); 3].map(|()| Array2::zeros((width, BLOCK)));
    for frame in frames {
        let columns: Vec<_> = names.iter().map(|name| frame.get(name)).collect();
        for start in (0..frame.len()).step_by(BLOCK) {
            let rows = BLOCK.min(frame.len() - start);
            for (n, column) in columns.iter().enumerate() {
                for row in 0..rows {
                    let value = column.map_or(f64::NAN, |c| number(c, start + row)) - origins[n];
                    let present = value.is_finite();
                    let value = if present { value } else { 0.0 };
                    (values[[n, row]], squares[[n, row]]) = (value, value * value);
                    mask[[n, row]] = f64::from(present);
                }
            }
            let [x, xx, m] = [&values, &squares, &mask].map(|all| all.slice(s![.., ..rows]));
            for (total, (a, b)) in totals.iter_mut().zip([(m, m), (x, m), (xx, m), (x, x)]) {
                product(total.view_mut(), Start::Out, a, b.t());
            }
        }
    }
    let [count, sum, square, cross] = totals;
    Array2::from_shape_fn((width, width), |(a, b)| {
        let n = count[[a, b]];
        let spread = |a, b| (square[[a, b]] - sum[[a, b]] * sum[[a, b]] / n).sqrt();
        match spread(a, b) * spread(b, a) {
            scale if scale > 0.0 && n > 1.0 => {
                ((cross[[a, b]] - sum[[a, b]] * sum[[b, a]] / n) / scale).clamp(-1.0, 1.0)
            }
            _ => f64::NAN,
        }
    })
}

#[inline]
fn number(column: &Column, row: usize) -> f64 {
    let value = column.values[row];
    match column.classes() {
        Some(classes) if column.name.starts_with(super::LABEL) && !value.is_nan() => {
            f64::from(classes[value as usize].side)
        }
        _ => value,
    }
}
