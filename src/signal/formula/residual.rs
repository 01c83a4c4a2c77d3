//! What a least-squares fit across the symbols of one time leaves unexplained.
//!
//! The category with most values is taken out by subtracting its groups' means, so a hundred
//! industries cost no more than an intercept. The other regressors are then projected out one by
//! one (modified Gram–Schmidt), and one that adds nothing is passed over.
//!
//! A column holds the members' values first and then the outsiders'. Sums run over the members
//! alone, and every step is applied to all.

use super::section::Section;
use crate::numeric::Order;
use crate::numeric::stats::sum_by;
use crate::signal::series::finite;

/// A column that has shrunk to this share of its length is only rounding.
const NEGLIGIBLE: f64 = 1e-10;

/// `are_categories` has a 1 for each regressor that is one.
pub fn residual(out: &mut [f64], section: &mut Section, are_categories: &[f64]) {
    out.fill(f64::NAN);
    let (inputs, is_member) = (section.inputs, section.is_member);
    let complete = (0..out.len()).filter(|&cell| inputs.iter().all(|input| !input[cell].is_nan()));
    let (mut cells, outsiders): (Vec<_>, Vec<_>) = complete.partition(|&cell| is_member[cell]);
    let members = cells.len();
    cells.extend(outsiders);
    let column = |input: &[f64]| Vec::from_iter(cells.iter().map(|&cell| input[cell]));

    let (mut numbers, mut categories) = (Vec::new(), Vec::new());
    for (position, input) in inputs[1..].iter().enumerate() {
        match are_categories.get(position) == Some(&1.0) {
            true => categories.push(Groups::of(&column(input), members, section.order())),
            false => numbers.push(column(input)),
        }
    }
    categories.sort_by_key(Groups::with_members);
    let largest = categories.pop();
    let largest = largest.unwrap_or_else(|| Groups::one(cells.len(), members));
    let indicators = categories.iter().flat_map(Groups::indicators);

    let mut fit = Fit {
        members,
        groups: &largest,
        basis: Vec::new(),
    };
    for regressor in numbers.into_iter().chain(indicators) {
        fit.add(regressor);
    }
    let (residuals, _) = fit.unexplained(column(inputs[0]));
    for (row, (&cell, residual)) in cells.iter().zip(residuals).enumerate() {
        let is_unseen = categories.iter().any(|groups| groups.size(row) == 0.0);
        if !is_unseen && !fit.is_exact_by_force(row) {
            out[cell] = finite(residual);
        }
    }
}

struct Groups {
    /// For each row.
    group: Vec<usize>,
    /// For each group, how many members it has.
    sizes: Vec<f64>,
}

impl Groups {
    fn one(rows: usize, members: usize) -> Self {
        let (group, sizes) = (vec![0; rows], vec![members as f64]);
        Self { group, sizes }
    }

    fn of(codes: &[f64], members: usize, order: &mut Order) -> Self {
        let (mut group, mut sizes) = (vec![0; codes.len()], Vec::new());
        order.ties(codes, |rows| {
            rows.iter()
                .for_each(|&row| group[row as usize] = sizes.len());
            sizes.push(rows.partition_point(|&row| row < members as u64) as f64);
        });
        Self { group, sizes }
    }

    fn size(&self, row: usize) -> f64 {
        self.sizes[self.group[row]]
    }

    fn with_members(&self) -> usize {
        self.sizes.iter().filter(|&&size| size > 0.0).count()
    }

    fn indicators(&self) -> impl Iterator<Item = Vec<f64>> {
        let indicator = |own| self.group.iter().map(|&g| f64::from(g == own)).collect();
        (0..self.sizes.len()).map(indicator)
    }
}

struct Fit<'a> {
    members: usize,
    groups: &'a Groups,
    /// Of length 1, and at right angles to one another and to the groups.
    basis: Vec<Vec<f64>>,
}

impl Fit<'_> {
    fn add(&mut self, regressor: Vec<f64>) {
        let (mut rest, length) = self.unexplained(regressor);
        if length != 0.0 {
            rest.iter_mut().for_each(|value| *value /= length);
            self.basis.push(rest);
        }
    }

    /// What is left of a column, and its length. Mere rounding is made 0.
    fn unexplained(&self, mut column: Vec<f64>) -> (Vec<f64>, f64) {
        let length = |column: &[f64]| finite(sum_by(&column[..self.members], |x| x * x).sqrt());
        let (before, Groups { group, sizes }) = (length(&column), self.groups);
        let mut means = vec![0.0; sizes.len()];
        for (value, &group) in column[..self.members].iter().zip(group) {
            means[group] += value;
        }
        means
            .iter_mut()
            .zip(sizes)
            .for_each(|(sum, size)| *sum /= size);
        for (value, &group) in column.iter_mut().zip(group) {
            *value -= means[group];
        }
        for unit in &self.basis {
            let products = column[..self.members].iter().zip(unit);
            let along: f64 = products.map(|(value, unit)| value * unit).sum();
            for (value, unit) in column.iter_mut().zip(unit) {
                *value -= along * unit;
            }
        }
        let after = length(&column);
        if after <= NEGLIGIBLE * before {
            column[..self.members].fill(0.0);
            return (column, 0.0);
        }
        (column, after)
    }

    /// Whether the fit would pass through a member whatever its value: it is alone in its category,
    /// or there are no more members than regressors.
    fn is_exact_by_force(&self, row: usize) -> bool {
        let squares: f64 = self.basis.iter().map(|unit| unit[row] * unit[row]).sum();
        row < self.members && 1.0 / self.groups.size(row) + squares > 1.0 - NEGLIGIBLE
    }
}
