//! The tables and pictures of a Gaussian mixture.

use ndarray::Array2;

use crate::learn::latent::{Candidate, Mixture};
use crate::table::{Axis, Cell, Findings, Plot, ResultTable, Series};

pub fn report_criteria(candidates: &[Candidate], findings: &mut Findings) {
    let names = ["clusters", "bic", "aic", "silhouette"];
    let row = |c: &Candidate| [c.mixture.gaussians.len() as f64, c.bic, c.aic, c.silhouette];
    let rows: Vec<[f64; 4]> = candidates.iter().map(row).collect();
    let mut table = ResultTable::new("criteria", names);
    table.rows = rows.iter().map(|row| row.map(Cell::from).into()).collect();
    findings.table(table);
    if rows.len() < 2 {
        return;
    }
    let series = |&column: &usize| {
        let points = rows.iter().map(|row| [row[0], row[column]]);
        Series::new(names[column], points.filter(|point| point[1].is_finite()))
    };
    let lines = |y: &str, columns: &[usize]| Plot::Lines {
        x: Axis::Number("clusters".into()),
        y: y.to_owned(),
        series: columns.iter().map(series).collect(),
    };
    findings.figure("BIC and AIC", lines("lower is better", &[1, 2]));
    findings.figure("Silhouette", lines("higher is better", &[3]));
}

/// `x` holds the training rows, whose columns are `names`.
pub fn report_clusters(
    mixture: &Mixture,
    x: &Array2<f64>,
    names: &[&str],
    findings: &mut Findings,
) {
    let mut table = ResultTable::new(
        "centroids",
        ["cluster", "weight"].iter().chain(names).copied(),
    );
    for (number, gaussian) in mixture.gaussians.iter().enumerate() {
        let lead = [number as f64, gaussian.weight];
        let values = lead.iter().chain(&gaussian.mean);
        table.rows.push(values.map(|&value| value.into()).collect());
    }
    findings.figure("Centroids", Plot::Table(table.clone()));
    findings.table(table);

    let shown: Vec<usize> = Plot::thinned(x.nrows()).collect();
    let x = x.select(ndarray::Axis(0), &shown);
    let mut groups = vec![Vec::new(); mixture.gaussians.len()];
    for (row, cluster) in Mixture::likeliest(&mixture.probabilities(&x))
        .into_iter()
        .enumerate()
    {
        // With one feature, the second axis is the cluster.
        let coordinate = |axis| x.get((row, axis)).copied().unwrap_or(cluster as f64);
        groups[cluster].push([0, 1, 2].map(coordinate));
    }
    let groups = (0..).map(|number| format!("cluster {number}")).zip(groups);
    let axes = [0, 1, 2].map(|axis| (*names.get(axis).unwrap_or(&"cluster")).to_owned());
    let plot = if names.len() >= 3 {
        let groups = groups.collect();
        Plot::Scatter3d { axes, groups }
    } else {
        let flat = |(name, points): (_, Vec<[f64; 3]>)| {
            Series::new(name, points.into_iter().map(|[x, y, _]| [x, y]))
        };
        let [x, y, _] = axes;
        Plot::Scatter {
            x: Axis::Number(x),
            y,
            series: groups.map(flat).collect(),
            levels: Vec::new(),
        }
    };
    findings.figure("Clusters", plot);
}
