//! The trials of one search: their front, their winner, and their tables and pictures.

use serde_json::Value;

use super::objectives::Objective;
use crate::learn::search::{nearest_ideal, pareto_front};
use crate::nodes::params::spelled;
use crate::table::{Axis, Cell, Findings, Plot, ResultTable, Series};

pub struct Trial {
    pub generation: usize,
    pub overrides: Vec<(String, Value)>,
    /// One for each objective; NaN if the trial failed.
    pub values: Vec<f64>,
}

pub struct Trials {
    pub objectives: Vec<Objective>,
    pub all: Vec<Trial>,
}

impl Trials {
    /// The objectives to minimise, of the trials from `first` on.
    pub fn costs(&self, first: usize) -> Vec<Vec<f64>> {
        let costs = |trial: &Trial| {
            self.objectives
                .iter()
                .zip(&trial.values)
                .map(|(objective, &value)| objective.cost(value))
                .collect()
        };
        self.all[first..].iter().map(costs).collect()
    }

    /// Ties go to the earlier trial.
    pub fn winner(&self, pick: Option<usize>) -> Option<usize> {
        let costs = self.costs(0);
        let winner = match pick {
            // `min` turns NaN into the worst cost.
            Some(pick) => pareto_front(&costs).into_iter().min_by(|&a, &b| {
                costs[a][pick]
                    .min(f64::MAX)
                    .total_cmp(&costs[b][pick].min(f64::MAX))
            }),
            None => nearest_ideal(&costs),
        };
        winner.filter(|&winner| costs[winner].iter().any(|cost| !cost.is_nan()))
    }

    pub fn report(&self, winner: usize, findings: &mut Findings) {
        let front = pareto_front(&self.costs(0));
        findings.metric("trials", self.all.len() as f64);
        findings.table(self.table("trials", 0..self.all.len(), winner));
        findings.table(self.table("front", front.iter().copied(), winner));
        findings.figure(
            "The chosen trial",
            Plot::Table(self.table("chosen", [winner], winner)),
        );
        findings.figure("Pareto front", self.front_plot(&front, winner));
        if self.all.last().is_some_and(|trial| trial.generation > 0) {
            for position in 0..self.objectives.len() {
                findings.figure(
                    format!("{} by generation", self.objectives[position].name),
                    self.progress_plot(position),
                );
            }
        }
    }

    fn table(
        &self,
        name: &str,
        trials: impl IntoIterator<Item = usize>,
        winner: usize,
    ) -> ResultTable {
        let paths = self.all[winner]
            .overrides
            .iter()
            .map(|(path, _)| path.as_str());
        let objectives = self
            .objectives
            .iter()
            .map(|objective| objective.name.as_str());
        let mut table = ResultTable::new(
            name,
            ["trial", "generation"]
                .into_iter()
                .chain(paths)
                .chain(objectives)
                .chain(["picked"]),
        );
        for position in trials {
            let trial = &self.all[position];
            let mut row = vec![position.into(), trial.generation.into()];
            row.extend(trial.overrides.iter().map(|(_, value)| {
                value
                    .as_f64()
                    .map_or_else(|| Cell::Text(spelled(value)), Cell::Number)
            }));
            row.extend(trial.values.iter().map(|&value| Cell::Number(value)));
            row.push(usize::from(position == winner).into());
            table.rows.push(row);
        }
        table
    }

    /// The first two objectives against each other; a single one against the trial's number.
    fn front_plot(&self, front: &[usize], winner: usize) -> Plot {
        let point = |position: usize| match self.all[position].values[..] {
            [x, y, ..] => [x, y],
            _ => [position as f64, self.all[position].values[0]],
        };
        let (x, y) = match &self.objectives[..] {
            [x, y, ..] => (x.name.clone(), y.name.clone()),
            _ => ("trial".to_owned(), self.objectives[0].name.clone()),
        };
        // Each trial is in one series only, so that none covers another's colour.
        let (mut best, others): (Vec<_>, Vec<_>) =
            (0..self.all.len()).partition(|trial| front.contains(trial));
        best.retain(|&trial| trial != winner);
        let series = [
            ("other trials", others),
            ("front", best),
            ("picked", vec![winner]),
        ];
        let series = series
            .map(|(name, trials)| {
                Series::new(
                    name,
                    Plot::thinned(trials.len()).map(|kept| point(trials[kept])),
                )
            })
            .to_vec();
        Plot::Scatter {
            x: Axis::Number(x),
            y,
            series,
            levels: Vec::new(),
        }
    }

    fn progress_plot(&self, position: usize) -> Plot {
        let objective = &self.objectives[position];
        let (mut best_so_far, mut means, mut best) = (Vec::new(), Vec::new(), f64::NAN);
        for generation in self.all.chunk_by(|a, b| a.generation == b.generation) {
            let values = crate::numeric::stats::present(
                generation.iter().map(|trial| trial.values[position]),
            );
            best = values.iter().copied().fold(
                best,
                if objective.higher_is_better {
                    f64::max
                } else {
                    f64::min
                },
            );
            let number = generation[0].generation as f64;
            best_so_far.push([number, best]);
            means.push([number, crate::numeric::stats::mean(&values)]);
        }
        let series = vec![
            Series::new("best so far", best_so_far),
            Series::new("mean of new trials", means),
        ];
        Plot::Lines {
            x: Axis::Number("generation".to_owned()),
            y: objective.name.clone(),
            series,
        }
    }
}
