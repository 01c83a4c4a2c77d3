//! Summary statistics of each column.

use super::finite_values;
use crate::numeric::stats::{deviation, extremes, mean, quantile};
use crate::table::{Cell, Findings, Frame, Plot, ResultTable};

const STATISTICS: [&str; 10] = [
    "column", "count", "missing", "mean", "std", "min", "q1", "median", "q3", "max",
];
/// The columns that the report lists; the table `summary` has them all.
pub const MOST_LISTED: usize = 100;
/// Whiskers reach the last value within this many interquartile ranges of the box.
const WHISKER: f64 = 1.5;

pub struct Summary {
    pub name: String,
    pub count: usize,
    pub missing: usize,
    pub mean: f64,
    pub deviation: f64,
    pub extremes: [f64; 2],
    pub quartiles: [f64; 3],
    pub whiskers: [f64; 2],
}

impl Summary {
    pub fn of(name: &str, frames: &[Frame]) -> Self {
        let mut values = finite_values(frames, name);
        let (mean, deviation) = (mean(&values), deviation(&values, 1));
        let quartiles = [0.25, 0.5, 0.75].map(|share| quantile(&mut values, share));
        let reach = WHISKER * (quartiles[2] - quartiles[0]);
        let fences = quartiles[0] - reach..=quartiles[2] + reach;
        Self {
            name: name.to_owned(),
            count: values.len(),
            missing: frames.iter().map(Frame::len).sum::<usize>() - values.len(),
            mean,
            deviation,
            extremes: extremes(&values),
            quartiles,
            whiskers: extremes(&Vec::from_iter(
                values
                    .iter()
                    .copied()
                    .filter(|value| fences.contains(value)),
            )),
        }
    }

    fn row(&self) -> Vec<Cell> {
        let ([min, max], [q1, median, q3]) = (self.extremes, self.quartiles);
        let mut row = vec![
            self.name.as_str().into(),
            self.count.into(),
            self.missing.into(),
        ];
        row.extend([self.mean, self.deviation, min, q1, median, q3, max].map(Cell::from));
        row
    }
}

pub fn by_symbol(symbols: Vec<(String, Vec<Summary>)>) -> ResultTable {
    let mut table = ResultTable::new("symbols", ["symbol"].into_iter().chain(STATISTICS));
    for (symbol, summaries) in symbols {
        let row = |summary: &Summary| [vec![symbol.as_str().into()], summary.row()].concat();
        table.rows.extend(summaries.iter().map(row));
    }
    table
}

pub fn report(summaries: &[Summary], findings: &mut Findings) {
    let table = |most: usize| ResultTable {
        rows: summaries.iter().take(most).map(Summary::row).collect(),
        ..ResultTable::new("summary", STATISTICS)
    };
    findings.table(table(usize::MAX));
    findings.figure("Summary statistics", Plot::Table(table(MOST_LISTED)));

    let mut gappy: Vec<&Summary> = summaries.iter().filter(|s| s.missing > 0).collect();
    gappy.sort_by_key(|summary| std::cmp::Reverse(summary.missing));
    gappy.truncate(MOST_LISTED);
    if !gappy.is_empty() {
        let counts = gappy.iter().map(|s| s.missing as f64).collect();
        let plot = Plot::Bars {
            categories: gappy.iter().map(|summary| summary.name.clone()).collect(),
            y: "rows".to_owned(),
            series: vec![("missing".to_owned(), counts)],
        };
        findings.figure("Missing values", plot);
    }
}
