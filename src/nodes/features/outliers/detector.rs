//! What counts as an outlier, and the picture of those found.

use serde::{Deserialize, Serialize};

use crate::numeric::stats::present;
use crate::signal::fences::{Fences, distances};
use crate::table::{Axis, Findings, Plot, ResultTable, Series};

#[derive(Clone, Serialize, Deserialize)]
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

/// How many of some rows are hit.
pub struct Counts {
    rows: usize,
    in_any_column: usize,
    by_column: Vec<usize>,
}

impl Counts {
    pub fn of(hits: &Hits) -> Self {
        let count = |hits: &Vec<bool>| hits.iter().filter(|&&hit| hit).count();
        Self {
            rows: hits.0[0].len(),
            in_any_column: count(&hits.rows()),
            by_column: hits.0.iter().map(count).collect(),
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.rows += other.rows;
        self.in_any_column += other.in_any_column;
        (self.by_column.iter_mut().zip(other.by_column)).for_each(|(own, more)| *own += more);
        self
    }

    pub fn share_of_rows(&self) -> f64 {
        self.in_any_column as f64 / self.rows as f64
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

    /// The values of the column at `place` that are neither missing nor outliers.
    pub fn inside(&self, place: usize, values: &[f64], distances: &[f64]) -> Vec<f64> {
        let (fences, measured) = match self {
            Self::EachColumn(fences) => (fences[place], values),
            Self::Distance { fences, .. } => (*fences, distances),
        };
        let inside = values
            .iter()
            .zip(measured)
            .filter(|own| !fences.excludes(*own.1));
        present(inside.map(|own| *own.0))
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

    /// Adds the table `fences` and a figure. `distances` are those of the training rows.
    pub fn describe(
        &self,
        names: &[&str],
        distances: &[f64],
        counts: &Counts,
        findings: &mut Findings,
    ) {
        let (names, fences) = match self {
            Self::EachColumn(fences) => (names, &fences[..]),
            Self::Distance { fences, .. } => (&["distance"][..], std::slice::from_ref(fences)),
        };
        let share = |&count: &usize| count as f64 / counts.rows as f64;
        let shares = Vec::from_iter(counts.by_column.iter().map(share));
        let mut table = ResultTable::new("fences", ["column", "low", "high", "share"]);
        for ((&name, fences), &share) in names.iter().zip(fences).zip(&shares) {
            let [low, high] = [fences.low, fences.high].map(crate::signal::series::finite);
            table
                .rows
                .push(vec![name.into(), low.into(), high.into(), share.into()]);
        }
        findings.table(table);
        match self {
            Self::Distance { fences, .. } => {
                findings.figure("Distances and fences", scatter(distances, *fences));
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
