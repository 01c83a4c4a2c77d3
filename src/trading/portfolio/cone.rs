//! A cone program, built a row at a time and solved by Clarabel.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultSettings, DefaultSolution, DefaultSolver, IPSolver, SolverStatus, SupportedConeT,
};

/// The first is tighter than usual, so that a weight at a bound can be told from one near it. The
/// second serves if the solver stalls on the way there.
const TOLERANCES: [f64; 2] = [1e-10, 1e-7];

/// Variables, each with its coefficient.
pub type Terms = Vec<(usize, f64)>;

/// Minimises `½ xᵀPx + costᵀx`.
#[derive(Default)]
pub struct Cone {
    pub cost: Vec<f64>,
    /// The upper triangle of `P`.
    quadratic: Triplets,
    rows: Triplets,
    bounds: Vec<f64>,
    cones: Vec<SupportedConeT<f64>>,
}

#[derive(Default)]
struct Triplets(Vec<usize>, Vec<usize>, Vec<f64>);

impl Triplets {
    fn push(&mut self, row: usize, column: usize, value: f64) {
        if value != 0.0 {
            self.0.push(row);
            self.1.push(column);
            self.2.push(value);
        }
    }

    fn matrix(self, rows: usize, columns: usize) -> CscMatrix<f64> {
        CscMatrix::new_from_triplets(rows, columns, self.0, self.1, self.2)
    }
}

impl Cone {
    pub fn variable(&mut self, cost: f64) -> usize {
        self.cost.push(cost);
        self.cost.len() - 1
    }

    /// Adds to an entry of `P`, with `row <= column`.
    pub fn curve(&mut self, row: usize, column: usize, value: f64) {
        self.quadratic.push(row, column, value);
    }

    /// Like the two below, it returns the position of its multiplier.
    pub fn at_most(&mut self, terms: &[(usize, f64)], bound: f64) -> usize {
        self.cones.push(SupportedConeT::NonnegativeConeT(1));
        self.row(terms, bound)
    }

    pub fn equal(&mut self, terms: &[(usize, f64)], value: f64) -> usize {
        self.cones.push(SupportedConeT::ZeroConeT(1));
        self.row(terms, value)
    }

    /// Limits the length of a vector, each of whose entries is some terms and a constant.
    pub fn norm_at_most(&mut self, entries: &[(Terms, f64)], bound: f64) -> usize {
        (self.cones).push(SupportedConeT::SecondOrderConeT(entries.len() + 1));
        let first = self.row(&[], bound);
        for (terms, constant) in entries {
            self.row(terms, -constant);
        }
        first
    }

    fn row(&mut self, terms: &[(usize, f64)], bound: f64) -> usize {
        let row = self.bounds.len();
        for &(variable, coefficient) in terms {
            self.rows.push(row, variable, coefficient);
        }
        self.bounds.push(bound);
        row
    }

    /// Nothing if the rows cannot all hold.
    pub fn solve(self) -> Option<DefaultSolution<f64>> {
        let variables = self.cost.len();
        let quadratic = self.quadratic.matrix(variables, variables);
        let rows = self.rows.matrix(self.bounds.len(), variables);
        for tolerance in TOLERANCES {
            let settings = DefaultSettings {
                verbose: false,
                // The problem comes scaled, and more of either would only cost time.
                equilibrate_max_iter: 2,
                iterative_refinement_reltol: 1e-11,
                iterative_refinement_abstol: 1e-11,
                tol_gap_abs: tolerance / 10.0,
                tol_gap_rel: tolerance / 10.0,
                tol_feas: tolerance,
                reduced_tol_gap_abs: 1e-6,
                reduced_tol_gap_rel: 1e-6,
                reduced_tol_feas: 1e-7,
                ..DefaultSettings::default()
            };
            let (cost, bounds, cones) = (&self.cost, &self.bounds, &self.cones);
            let mut solver =
                DefaultSolver::new(&quadratic, cost, &rows, bounds, cones, settings).ok()?;
            solver.solve();
            match solver.solution.status {
                SolverStatus::Solved | SolverStatus::AlmostSolved => return Some(solver.solution),
                SolverStatus::PrimalInfeasible => return None,
                _ => {}
            }
        }
        None
    }
}
