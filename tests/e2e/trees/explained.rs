//! SHAP values and splits on categories.

use super::*;

#[test]
fn shap_values_are_those_of_xgboost() {
    for (data, learner, case) in cases::<Boosting>("explained") {
        let mut problem = data.problem(0, 1000);
        problem
            .train
            .samples
            .x
            .slice_mut(s![.., ..2])
            .mapv_inplace(|value| value + 20.0);
        describe(
            &mut problem.train,
            if case["categories"] == true { 2 } else { 0 },
        );
        let model = learner.fit(&problem, &mut Vec::new()).unwrap();
        let sides = [&[1.0][..], &[], &[-1.0, 1.0], &[-1.0, 0.0, 1.0]][data.classes];
        let ours = learner
            .explain(&model, &problem.train.samples, sides)
            .unwrap();
        let theirs = Vec::<f64>::deserialize(&case["values"]).unwrap();
        let close = ours
            .iter()
            .zip(theirs)
            .all(|(ours, theirs)| (ours - theirs).abs() < 1e-5);
        assert!(close, "{} in {case}", ours.slice(s![..4, ..]));
    }
}

#[test]
fn shap_values_of_deep_trees_sum_to_the_score() {
    fn check(learner: impl Learner, sides: &[f64]) {
        let data = Data {
            levels: Some(12.0),
            weighted: true,
            ..Data::classes(if sides.len() == 1 { 0 } else { sides.len() })
        };
        let mut problem = data.problem(0, 500);
        problem.train.samples.x += 6.0;
        describe(&mut problem.train, 3);
        let (model, test) = (
            learner.fit(&problem, &mut Vec::new()).unwrap(),
            &problem.train.samples,
        );
        let scores = learner.predict(&model, test).dot(&ndarray::aview1(sides));
        let values = learner.explain(&model, test, sides).unwrap();
        for (values, score) in values.outer_iter().zip(scores) {
            assert!((values.sum() - score).abs() < 1e-6, "{values} {score}");
        }
    }
    check(
        settings::<Boosting>("{trees: 2, max_depth: 30, subsample: 0.8}"),
        &[1.0],
    );
    for sides in [&[1.0][..], &[1.0, -1.0], &[1.0, 0.0, -1.0]] {
        check(settings::<Forest>("{trees: 2}"), sides);
    }
}

#[test]
fn one_split_parts_any_two_sets_of_categories() {
    fn check(learner: impl Learner, classes: usize) {
        let is_high = |category: f64| f64::from(uniform(3, category as usize) < 0.3);
        let x = Array2::from_shape_fn((4000, 1), |(row, _)| (row % 200) as f64);
        let mut table = problem(classes, x.clone(), x.iter().copied().map(is_high).collect());
        describe(&mut table.train, 1);
        let model = learner.fit(&table, &mut Vec::new()).unwrap();
        let predicted = learner.predict(&model, &table.train.samples);
        assert!(loss(&predicted, &table.train.y, 0.0) < 1e-6);
        // An unknown category goes with the majority.
        let unknown = learner.predict(&model, &Array2::from_elem((1, 1), f64::NAN).into());
        assert!(unknown[[0, unknown.ncols() - 1]].abs() < 1e-3);
    }
    check(
        settings::<Boosting>("{trees: 1, max_depth: 1, learning_rate: 1, lambda: 0}"),
        0,
    );
    for classes in [0, 2] {
        check(settings::<Forest>("{trees: 2, max_depth: 1}"), classes);
    }
}
