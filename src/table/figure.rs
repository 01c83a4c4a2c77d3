//! Pictures as data. Nodes describe them and the report draws them.

use serde::{Deserialize, Serialize};

use super::{Clock, FactorStudy, ResultTable};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    pub title: String,
    pub plot: Plot,
}

/// Whoever makes a plot thins it to about [`Plot::MOST_POINTS`] points a series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Plot {
    Lines {
        x: Axis,
        y: String,
        series: Vec<Series>,
    },
    Scatter {
        x: Axis,
        y: String,
        series: Vec<Series>,
        /// Named horizontal lines, such as fences.
        levels: Vec<(String, f64)>,
    },
    /// Named groups of points in three dimensions.
    Scatter3d {
        axes: [String; 3],
        groups: Vec<(String, Vec<[f64; 3]>)>,
    },
    /// Named series with one value for each category.
    Bars {
        categories: Vec<String>,
        y: String,
        series: Vec<(String, Vec<f64>)>,
    },
    /// `edges` has one more entry than each named series of counts.
    Histogram {
        edges: Vec<f64>,
        series: Vec<(String, Vec<f64>)>,
    },
    /// Lower whisker, the three quartiles and upper whisker of each named box.
    Boxes(Vec<(String, [f64; 5])>),
    /// `values` holds one list for each of `rows`.
    Heatmap {
        x: String,
        y: String,
        columns: Vec<String>,
        rows: Vec<String>,
        values: Vec<Vec<f64>>,
    },
    /// Every column against every other; each named group holds rows of one value for each column.
    Pairs {
        columns: Vec<String>,
        groups: Vec<(String, Vec<Vec<f64>>)>,
    },
    Table(ResultTable),
    Factors(Box<FactorStudy>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Axis {
    /// Numbers, under this name.
    Number(String),
    /// Positive numbers, spaced by their ratios.
    Logarithmic(String),
    /// Each value is a [`Time`](super::Time).
    Time(Clock),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    pub points: Vec<[f64; 2]>,
}

impl Plot {
    pub const MOST_POINTS: usize = 600;

    /// At most [`Self::MOST_POINTS`] evenly spaced positions below `count`, with the first and last.
    pub fn thinned(count: usize) -> impl Iterator<Item = usize> + Clone {
        let kept = count.min(Self::MOST_POINTS);
        (0..kept).map(move |point| point * (count - 1) / (kept - 1).max(1))
    }
}

impl Series {
    pub fn new(name: impl Into<String>, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self {
            name: name.into(),
            points: points.into_iter().collect(),
        }
    }
}
