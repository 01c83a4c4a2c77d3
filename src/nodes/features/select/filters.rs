//! The tests that columns face in turn, with a record of how each fared.

use anyhow::{Result, ensure};

use super::narrowed;
use super::permutation::importances;
use crate::learn::TooFewRows;
use crate::nodes::Context;
use crate::nodes::features::columns::{Training, each_column, picked};
use crate::numeric::stats::moments;
use crate::signal::correlations::Correlation;
use crate::table::{Findings, Panel, Plot, ResultTable, Role, Target};

/// The sums behind a square matrix of this side take 360 MB.
const MOST_CORRELATED: usize = 3000;

pub struct Filters<'a> {
    features: &'a Panel,
    training: Training<'a>,
    /// The positions of the columns of numbers that are still in, rising.
    kept: Vec<usize>,
    /// For each column, why it is out.
    reasons: Vec<String>,
    /// Each test's name, and every column's score in it.
    scores: Vec<(&'static str, Vec<f64>)>,
}

impl<'a> Filters<'a> {
    pub fn new(features: &'a Panel) -> Result<Self> {
        let count = features.names().len();
        Ok(Self {
            features,
            training: Training::new(features)?,
            kept: picked(features, None)?,
            reasons: vec![String::new(); count],
            scores: Vec::new(),
        })
    }

    pub fn require_variance(&mut self, least: f64, findings: &mut Findings) -> Result<()> {
        let variances = self
            .training
            .summarise(&self.kept, |values| moments(&values).1);
        self.judge("min_variance", "variance", &variances, |place| {
            variances[place] > least
        });
        self.ensure_some_pass("min_variance", findings)
    }

    /// Classes count as -1, 0 or 1 by their side. Of several targets, the closest counts.
    pub fn require_correlation(
        &mut self,
        least: f64,
        labels: &Panel,
        kind: Correlation,
        findings: &mut Findings,
    ) -> Result<()> {
        let by_frame: Vec<Vec<Target>> = labels.frames.iter().map(Target::all).collect();
        let target = |target: usize| {
            let series: Vec<&[f64]> = by_frame.iter().map(|all| &all[target].label[..]).collect();
            let mut values = self.training.gather(&series).into_owned();
            if let Role::Class(classes) = &by_frame[0][target].role {
                for value in values.iter_mut().filter(|value| !value.is_nan()) {
                    *value = classes[*value as usize].side.into();
                }
            }
            values
        };
        let targets: Vec<Vec<f64>> = (0..by_frame[0].len()).map(target).collect();
        let closeness = each_column(self.kept.len(), self.training.rows(), |place| {
            let column = self.training.column(self.kept[place]);
            let sizes = targets
                .iter()
                .map(|target| kind.between(&column, target).abs());
            sizes.fold(f64::NAN, f64::max)
        });
        self.judge("min_correlation", "correlation", &closeness, |place| {
            closeness[place] >= least
        });
        self.ensure_some_pass("min_correlation", findings)
    }

    /// Of two columns that are too alike, the earlier stays.
    pub fn limit_correlation(&mut self, most: f64, kind: Correlation) -> Result<()> {
        let count = self.kept.len();
        if count == 0 {
            return Ok(());
        }
        ensure!(
            count <= MOST_CORRELATED,
            "`max_correlation` takes at most {MOST_CORRELATED} columns, not {count}; narrow them with `keep`"
        );
        let matrix = (self.training).with_columns(&self.kept, |columns| kind.matrix(columns));
        let (names, mut places) = (self.features.names(), Vec::<usize>::new());
        for (place, &column) in self.kept.iter().enumerate() {
            match places
                .iter()
                .find(|&&earlier| matrix[[place, earlier]].abs() > most)
            {
                Some(&twin) => {
                    self.reasons[column] =
                        format!("max_correlation with {}", names[self.kept[twin]])
                }
                None => places.push(place),
            }
        }
        self.kept = places.into_iter().map(|place| self.kept[place]).collect();
        Ok(())
    }

    /// Importances are summed over the targets. Ties go to the earlier column.
    pub fn keep_top(&mut self, count: usize, labels: &Panel, context: &mut Context) -> Result<()> {
        if self.kept.is_empty() {
            return Ok(());
        }
        let features = narrowed(self.features, self.kept.clone())?;
        let mut totals = vec![0.0; self.kept.len()];
        for target in 0..Target::all(&labels.frames[0]).len() {
            let importances = importances(&features, labels, target, context)?;
            totals
                .iter_mut()
                .zip(importances)
                .for_each(|(total, part)| *total += part);
        }
        let mut order: Vec<usize> = (0..totals.len()).collect();
        order.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
        let (names, shown) = (features.names(), order.iter().take(Plot::MOST_POINTS));
        let plot = Plot::Bars {
            categories: shown
                .clone()
                .map(|&place| names[place].to_owned())
                .collect(),
            y: "rise of the loss when shuffled".into(),
            series: vec![(
                "importance".into(),
                shown.map(|&place| totals[place]).collect(),
            )],
        };
        context
            .findings
            .figure("Importance in the training window", plot);
        order.truncate(count);
        self.judge("top", "importance", &totals, |place| order.contains(&place));
        Ok(())
    }

    /// With no column left, the fold is skipped.
    fn ensure_some_pass(&self, parameter: &str, findings: &mut Findings) -> Result<()> {
        if self.finish().is_empty() {
            findings.warn(format!(
                "folds skipped because no column passes `{parameter}`: {{n}}"
            ));
            return Err(TooFewRows.into());
        }
        Ok(())
    }

    /// `scores` and `passes` go by place in `kept`.
    fn judge(
        &mut self,
        parameter: &str,
        score: &'static str,
        scores: &[f64],
        passes: impl Fn(usize) -> bool,
    ) {
        let mut all = vec![f64::NAN; self.reasons.len()];
        for (place, column) in std::mem::take(&mut self.kept).into_iter().enumerate() {
            all[column] = scores[place];
            if passes(place) {
                self.kept.push(column);
            } else {
                self.reasons[column] = parameter.to_owned();
            }
        }
        self.scores.push((score, all));
    }

    /// Adds the metric `columns` and the table `selection`.
    pub fn report(&self, findings: &mut Findings) {
        let titles = self.scores.iter().map(|test| test.0);
        let mut table = ResultTable::new(
            "selection",
            ["column", "dropped_by"].into_iter().chain(titles),
        );
        for (column, name) in self.features.names().into_iter().enumerate() {
            let mut row = vec![name.into(), self.reasons[column].as_str().into()];
            row.extend(
                self.scores
                    .iter()
                    .map(|test| crate::table::Cell::from(test.1[column])),
            );
            table.rows.push(row);
        }
        findings.table(table);
        findings.metric("columns", self.finish().len() as f64);
    }

    /// The positions of the columns that no test has dropped.
    pub fn finish(&self) -> Vec<usize> {
        let columns = 0..self.reasons.len();
        columns.filter(|&at| self.reasons[at].is_empty()).collect()
    }
}
