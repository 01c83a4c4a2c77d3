//! Boosting on enough rows that features share histograms and the root's totals are carried.

use super::*;

const ROWS: usize = 70_000;

/// Features with gaps, two of them categories.
fn large(weights: Option<f64>) -> Problem {
    let data = Data {
        missing: 0.05,
        levels: Some(12.0),
        ..Data::default()
    };
    let mut problem = data.problem(0, ROWS);
    problem.train.samples.x += 6.0;
    problem.train.weights = weights.map(|each| vec![each; ROWS]);
    describe(&mut problem.train, 2);
    problem
}

/// With weights, every root is summed from its rows, as in the tests against XGBoost.
#[test]
fn carried_totals_give_the_trees_of_summed_ones() {
    for yaml in [
        "{trees: 20, max_depth: 3}",
        "{trees: 20, max_leaves: 7, colsample: 0.9, alpha: 50, min_child_weight: 300}",
    ] {
        let boosting: Boosting = settings(yaml);
        let [carried, summed] = [None, Some(1.0)]
            .map(large)
            .map(|problem| fit_predict(&boosting, &problem, &problem.train));
        let gap = (&carried - &summed).fold(0.0, |most: f64, gap| most.max(gap.abs()));
        assert!(gap > 0.0 && gap < 1e-4, "{gap} with {yaml}");
    }
}

/// Each tree halves every residual, so their unit has to shrink again and again.
#[test]
fn carried_residuals_stay_precise_as_they_shrink() {
    let x = Array2::from_shape_fn((ROWS, 3), |(row, feature)| {
        (4.0 * uniform(1, row * 3 + feature)).floor()
    });
    let y = x.outer_iter().map(|x| x[0] / 7.0 + x[1] + 9.0 * x[2]);
    let mut table = problem(0, x.clone(), y.collect());
    table.holdout = Some(problem(0, x, table.train.y.clone()).train);
    let boosting: Boosting = settings("{trees: 20, learning_rate: 0.5, lambda: 0}");
    let mut history = Vec::new();
    boosting.fit(&table, &mut history).unwrap();
    for pair in history[..12].windows(2) {
        assert!((pair[1].train / pair[0].train - 0.25).abs() < 1e-3);
        assert_eq!(Some(pair[1].train), pair[1].holdout);
    }
    assert!(history[19].train < 1e-9, "{history:?}");
}

/// The first two features are equal and share a histogram, which is searched after the third's.
#[test]
fn of_features_that_divide_the_rows_alike_the_first_is_chosen() {
    let mut x = Array2::from_shape_fn((ROWS, 3), |(row, feature)| {
        let size = 1.0 + (100.0 * uniform(1, 2 * row + feature / 2)).floor();
        if row % 2 == 0 { size } else { -size }
    });
    let y = Vec::from_iter(x.column(0).iter().map(|x| x.signum()));
    let table = problem(0, x.clone(), y.clone());
    x.slice_mut(ndarray::s![.., 1..]).fill(-1.0);
    let boosting: Boosting = settings("{trees: 20, max_depth: 1, learning_rate: 0.2}");
    let predicted = fit_predict(&boosting, &table, &problem(0, x, y.clone()).train);
    assert!(predicted.iter().zip(y).all(|(p, y)| (p - y).abs() < 0.02));
}

#[test]
fn a_large_regression_has_the_same_bits_on_any_number_of_threads() {
    let (boosting, large): (Boosting, _) = (settings("{trees: 20, colsample: 0.8}"), large(None));
    let on_threads = |threads| on_pool(threads, || stored(&boosting, &large));
    let alone = on_threads(1);
    assert!(alone == on_threads(2) && alone == on_threads(5));
}

/// The first 19 of 20 trees share histograms, and a fit of 19 is too short to. The rare values of
/// the last two features are more than a bundle holds, though a sample does not show it.
#[test]
fn shared_histograms_change_no_bit() {
    let x = Array2::from_shape_fn((4 * ROWS, 12), |(row, feature)| {
        let own = |feature: usize| uniform(2, row * 14 + feature);
        match feature {
            _ if own(12) < 0.01 && feature % 3 == 0 => f64::NAN,
            0..4 => (5.0 * own(feature)).floor(),
            4..8 => own(feature),
            8..10 => (feature as f64 - 8.5) * own(4),
            _ if own(13) < 0.04 => own(feature),
            _ => 0.0,
        }
    });
    let y = x.outer_iter().map(|x| {
        let terms = x.iter().zip(1..).map(|(x, k)| (x * f64::from(k)).sin());
        terms.filter(|term| !term.is_nan()).sum()
    });
    let mut problem = problem(0, x.clone(), y.collect());
    problem.holdout = Some(super::problem(0, x, problem.train.y.clone()).train);
    for more in ["", "colsample: 0.5", "subsample: 0.7"] {
        let losses = |trees: usize| {
            let boosting: Boosting = settings(&format!("{{trees: {trees}, {more}}}"));
            let mut history = Vec::new();
            boosting.fit(&problem, &mut history).unwrap();
            history
        };
        assert_eq!(losses(20)[..19], losses(19), "{more}");
    }
}
