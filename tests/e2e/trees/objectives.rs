//! Ranking and Huber's loss against LightGBM, and the limit on leaves.

use quantdag::numeric::stats::{mean, rank_correlation, ranks};

use super::*;

/// The mean over seeds of `measure`, which is given the seed and the held-out predictions.
fn held_out<const N: usize>(
    data: Data,
    learner: &Boosting,
    case: &Value,
    measure: impl Fn(u64, &[f64]) -> [f64; N],
) -> [f64; N] {
    let each = |seed| {
        let mut problem = data.problem(seed, 3000);
        describe(&mut problem.train, 0);
        let predicted = fit_predict(learner, &problem, &data.rows(seed, 3000..7000));
        measure(seed, predicted.as_slice().unwrap())
    };
    let each = Vec::from_iter((0..case["seeds"].as_u64().unwrap()).map(each));
    std::array::from_fn(|at| mean(&Vec::from_iter(each.iter().map(|own| own[at]))))
}

/// The discounted gain of the ten highest scores, over the best possible. A row gains its rank.
fn ndcg(scores: &[f64], labels: &[f64]) -> f64 {
    let gains = ranks(labels);
    let gained = |by: &[f64]| {
        let mut order = Vec::from_iter(0..by.len());
        order.sort_by(|&a, &b| by[b].total_cmp(&by[a]));
        (0..10)
            .map(|at| (gains[order[at]] - 1.0) / (at as f64 + 2.0).log2())
            .sum::<f64>()
    };
    gained(scores) / gained(labels)
}

/// Each side has its best of a grid of settings.
#[test]
fn ranking_is_as_good_as_lightgbm() {
    for (data, learner, case) in cases::<Boosting>("ranking") {
        let qualities = |(learning_rate, lambda)| {
            let learner = Boosting {
                learning_rate,
                lambda,
                ..learner.clone()
            };
            held_out(data, &learner, &case, |seed, scores| {
                let labels = data.rows(seed, 3000..7000).y;
                let dates = || scores.chunks(SYMBOLS).zip(labels.chunks(SYMBOLS));
                [rank_correlation, ndcg]
                    .map(|quality| mean(&Vec::from_iter(dates().map(|(x, y)| quality(x, y)))))
            })
        };
        let each = [(0.1, 30.0), (0.1, 300.0), (0.2, 30.0), (0.2, 300.0)].map(qualities);
        for (at, name) in ["rank_ic", "ndcg"].into_iter().enumerate() {
            let ours = each.iter().map(|own| own[at]).fold(0.0, f64::max);
            println!("{name} {ours} in {case}");
            assert!(
                ours > 0.99 * case[name].as_f64().unwrap(),
                "{name} {ours} in {case}"
            );
        }
    }
}

#[test]
fn ranking_ignores_what_a_date_has_in_common_and_can_stop_early() {
    let fit = |shift: f64| {
        let mut problem = Data::default().problem(0, 1000);
        problem.holdout = Some(Data::default().rows(0, 1000..1500));
        for (row, y) in problem.train.y.iter_mut().enumerate() {
            *y += shift * (row / SYMBOLS) as f64;
        }
        describe(&mut problem.train, 0);
        describe(problem.holdout.as_mut().unwrap(), 0);
        let learner: Boosting =
            settings("{objective: rank, trees: 300, learning_rate: 0.5, early_stopping: 3}");
        let mut history = Vec::new();
        let model = learner.fit(&problem, &mut history).unwrap();
        assert!(history.len() < 60 && history[history.len() - 4].holdout < history[0].holdout);
        learner
            .predict(&model, &problem.train.samples)
            .column(0)
            .to_vec()
    };
    assert!(rank_correlation(&fit(0.0), &fit(100.0)) > 0.999);
}

#[test]
fn huber_is_as_good_as_lightgbm_and_beats_squares_on_heavy_tails() {
    for (data, learner, case) in cases::<Boosting>("huber") {
        let error = |learner: &Boosting| {
            held_out(data, learner, &case, |seed, predicted| {
                let clean = Data::default().rows(seed, 3000..7000).y;
                [mean(&Vec::from_iter(
                    predicted.iter().zip(clean).map(|(p, y)| (p - y).abs()),
                ))]
            })[0]
        };
        let ours = error(&learner);
        assert!(
            (ours / case["error"].as_f64().unwrap() - 1.0).abs() < 0.01,
            "{ours} in {case}"
        );
        assert!(ours < 0.97 * error(&settings("{max_leaves: 8}")));
    }
}

#[test]
fn a_tree_has_as_many_leaves_as_it_may() {
    let problem = Data::default().problem(0, 2000);
    for (limits, expected) in [
        ("max_leaves: 2", 2),
        ("max_leaves: 100", 100),
        ("max_leaves: 100, max_depth: 3", 8),
    ] {
        let learner: Boosting = settings(&format!("{{trees: 1, {limits}}}"));
        let values = fit_predict(&learner, &problem, &problem.train).mapv(f64::to_bits);
        assert_eq!(
            std::collections::BTreeSet::from_iter(values).len(),
            expected
        );
    }
}
