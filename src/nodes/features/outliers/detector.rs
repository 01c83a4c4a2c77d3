//! What counts as an outlier, and the picture of those found.

use serde::{Deserialize, Serialize};

use crate::signal::fences::{Fences, distances};
use crate::table::{Axis, Findings, Plot, ResultTable, Series};

#[derive(Serialize, Deserialize)]
pub enum Detector {
    /// A value outside its column's fences.
    EachColumn(Vec<Fences>),
    /// Every value of a row whose distance to the centre is outside the fences.
    Distance { centre: Vec<f64>, fences: Fences },
}

/// For each column and row, whether the value is an outlier.
pub struct Hits(Vec<Vec<bool>>);

impl Hits {
    pub fn of_column(&self, column: usize) -> &[bool] {
        // One list serves all columns if whole rows are hit.
        &self.0[column.min(self.0.len() - 1)]
    }

    /// For each row, whether any of its values is hit.
    pub fn rows(&self) -> Vec<bool> {
        let mut rows = self.0[0].clone();
        for column in &self.0[1..] {
            rows.iter_mut()
                .zip(column)
                .for_each(|(row, hit)| *row |= hit);
        }
        rows
    }
}

impl Detector {
    /// There is at least one column.
    pub fn hits(&self, columns: &[&[f64]]) -> Hits {
        let outside = |(values, fences): (&&[f64], &Fences)| {
            values.iter().map(|&v| fences.excludes(v)).collect()
        };
        Hits(match self {
            Self::EachColumn(fences) => columns.iter().zip(fences).map(outside).collect(),
            Self::Distance { centre, fences } => {
                vec![outside((&&distances(columns, centre)[..], fences))]
            }
        })
    }

    /// Each column, with a value held at its fence or a far row pulled in toward the centre.
    pub fn clip(&self, columns: &[&[f64]]) -> Vec<Vec<f64>> {
        match self {
            Self::EachColumn(fences) => {
                let clip = |(values, fences): (&&[f64], &Fences)| {
                    values.iter().map(|&v| fences.clip(v)).collect()
                };
                columns.iter().zip(fences).map(clip).collect()
            }
            Self::Distance { centre, fences } => {
                let distances = distances(columns, centre);
                let pull = |(values, &centre): (&&[f64], &f64)| {
                    let pulled = |(&value, &distance): (&f64, &f64)| {
                        let nearer = centre + (value - centre) * (fences.high / distance);
                        if distance > fences.high {
                            nearer
                        } else {
                            value
                        }
                    };
                    values.iter().zip(&distances).map(pulled).collect()
                };
                columns.iter().zip(centre).map(pull).collect()
            }
        }
    }

    /// Adds the table `fences` and a figure.
    pub fn describe(
        &self,
        names: &[&str],
        columns: &[&[f64]],
        hits: &Hits,
        findings: &mut Findings,
    ) {
        let (names, fences) = match self {
            Self::EachColumn(fences) => (names, &fences[..]),
            Self::Distance { fences, .. } => (&["distance"][..], std::slice::from_ref(fences)),
        };
        let shares: Vec<f64> = hits.0.iter().map(|hits| share(hits)).collect();
        let mut table = ResultTable::new("fences", ["column", "low", "high", "share"]);
        for ((&name, fences), &share) in names.iter().zip(fences).zip(&shares) {
            let [low, high] = [fences.low, fences.high].map(crate::signal::series::finite);
            table
                .rows
                .push(vec![name.into(), low.into(), high.into(), share.into()]);
        }
        findings.table(table);
        match self {
            Self::Distance { centre, fences } => {
                findings.figure(
                    "Distances and fences",
                    scatter(&distances(columns, centre), *fences),
                );
            }
            Self::EachColumn(_) => {
                let plot = Plot::Bars {
                    categories: names.iter().map(|&name| name.to_owned()).collect(),
                    y: "share of rows".into(),
                    series: vec![("outliers".into(), shares)],
                };
                findings.figure("Values outside the fences", plot);
            }
        }
    }
}

pub fn share(hits: &[bool]) -> f64 {
    hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64
}

/// The two groups are thinned apart, so that rare outliers all show.
fn scatter(distances: &[f64], fences: Fences) -> Plot {
    let series = |(name, outside): (&str, bool)| {
        let belongs =
            |&row: &usize| distances[row].is_finite() && fences.excludes(distances[row]) == outside;
        let rows: Vec<usize> = (0..distances.len()).filter(belongs).collect();
        let point = |place: usize| [rows[place] as f64, distances[rows[place]]];
        Series::new(name, Plot::thinned(rows.len()).map(point))
    };
    let levels = [("lower fence", fences.low), ("upper fence", fences.high)];
    let levels = levels.into_iter().filter(|level| level.1 > 0.0);
    Plot::Scatter {
        x: Axis::Number("training row".into()),
        y: "distance to the centre".into(),
        series: [("inside", false), ("outliers", true)].map(series).into(),
        levels: levels
            .map(|(name, level)| (name.to_owned(), level))
            .collect(),
    }
}
