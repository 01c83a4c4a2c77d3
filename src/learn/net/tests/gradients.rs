//! The arithmetic of the layers and of Adam.

use super::super::descent::{Descent, Shard};
use super::super::examples::{Examples, Inputs};
use super::super::loss::Criterion;
use super::super::network::{Network, Stack};
use super::super::training::Training;
use super::{noise, reference, samples};
use crate::learn::{Samples, Task};

/// Each with its name, window and task.
fn networks(dropout: f64) -> [(&'static str, usize, Task, Network); 3] {
    let cnn = Stack::new(13, 3).convolution(5, 3).pool().convolution(4, 3);
    let lstm = Stack::new(5, 3)
        .recurrent(9, 2, true)
        .dropout(dropout)
        .recurrent(4, 2, false);
    [
        (
            "mlp",
            1,
            Task::Classes(2),
            Stack::new(1, 3).hidden([70, 66], dropout),
        ),
        ("cnn", 13, Task::Classes(3), cnn.hidden([6], dropout)),
        ("lstm", 5, Task::Regression, lstm.hidden([12], dropout)),
    ]
    .map(|(name, window, task, hidden)| {
        let stack = hidden.linear(Criterion::of(task).1);
        (name, window, task, with_weights(stack))
    })
}

fn with_weights(stack: Stack) -> Network {
    let weights = noise(stack.weights(), 1)
        .iter()
        .map(|value| 0.35 * *value as f32)
        .collect();
    Network { stack, weights }
}

fn descent<'a>(settings: &'a Training, task: Task, samples: &'a Samples) -> Descent<'a> {
    let count = samples.len();
    let targets = match task {
        Task::Classes(classes) => (0..count).map(|row| (row % classes) as f32).collect(),
        Task::Regression => noise(count, 3).iter().map(|&value| value as f32).collect(),
    };
    let weights = noise(count, 4)
        .iter()
        .map(|&value| 1.0 + 0.5 * value as f32)
        .collect();
    let train = Examples {
        inputs: Inputs::of(samples),
        targets: Some(targets),
        weights: Some(weights),
    };
    Descent {
        settings,
        criterion: Criterion::of(task).0,
        train,
        holdout: None,
        seed: 0,
        cancel: Default::default(),
    }
}

fn differentiate(descent: &Descent, network: &Network, rows: std::ops::Range<usize>) -> Shard {
    let mut shard = Shard::new(network);
    shard.gradient.fill(f32::NAN);
    descent.differentiate(network, &Vec::from_iter(rows), 1.0, 9, &mut shard);
    shard
}

#[test]
fn each_step_of_training_matches_pytorch() {
    let settings = Training {
        epochs: 6,
        learning_rate: 0.01,
        ..Training::default()
    };
    for (name, window, task, network) in networks(0.0) {
        let (samples, mut history) = (samples(11, window, 3, 2), Vec::new());
        descent(&settings, task, &samples)
            .improve(network, &mut history)
            .unwrap();
        for (epoch, expected) in reference("trajectories", name).into_iter().enumerate() {
            assert!(
                (history[epoch].train - expected).abs() < 1e-5,
                "{name}: {history:?}"
            );
        }
    }
}

#[test]
fn gradients_match_finite_differences_under_dropout() {
    let settings = Training::default();
    // From 32 weights for each gate, the sums over rows are on 16-bit integers.
    let stack = Stack::new(5, 3)
        .recurrent(29, 2, true)
        .recurrent(4, 1, false);
    let wide = with_weights(stack.linear(1));
    let wide = ("wide lstm", 5, Task::Regression, wide);
    for (name, window, task, network) in networks(0.2).into_iter().chain([wide]) {
        let samples = samples(5, window, 3, 2);
        let descent = descent(&settings, task, &samples);
        let Shard { gradient, loss, .. } = differentiate(&descent, &network, 0..5);
        let mut moving = 0;
        for weight in (0..gradient.len()).rev().step_by(gradient.len() / 80) {
            let [left, right] = [-2e-3, 2e-3].map(|step| {
                let mut moved = network.clone();
                moved.weights[weight] += step;
                (differentiate(&descent, &moved, 0..5).loss - loss) / f64::from(step)
            });
            // Between the slopes on each side, which differ at a rectifier's kink.
            let found = f64::from(gradient[weight]);
            let allowed = left.min(right) - 5e-4..left.max(right) + 5e-4;
            assert!(
                allowed.contains(&found),
                "{name} {weight}: {found} {allowed:?}"
            );
            moving += usize::from(found.abs() > 2e-3);
        }
        assert!(moving > 10, "{name}: {moving}");
    }
}

#[test]
fn a_batch_in_pieces_has_the_sum_of_their_gradients() {
    let settings = Training::default();
    for (name, window, task, network) in networks(0.0) {
        let samples = samples(261, window, 3, 2);
        let descent = descent(&settings, task, &samples);
        assert!(network.stack.piece() < 261);
        let [whole, a, b] =
            [0..261, 0..100, 100..261].map(|rows| differentiate(&descent, &network, rows).gradient);
        assert!(
            (0..whole.len()).all(|i| (whole[i] - a[i] - b[i]).abs() < 1e-3),
            "{name}"
        );
    }
}

/// Its products are on 16-bit integers, and 60 rows at a time take the plain ones.
#[test]
fn a_last_layer_with_many_inputs_has_the_gradient_to_a_few_thousandths() {
    let (settings, samples) = (Training::default(), samples(300, 1, 140, 2));
    let descent = descent(&settings, Task::Regression, &samples);
    for widths in [&[70][..], &[130, 300]] {
        let stack = Stack::new(1, 140).hidden(widths.iter().copied(), 0.0);
        let network = Network::new(stack.linear(1), 0).unwrap();
        let whole = differentiate(&descent, &network, 0..300).gradient;
        let parts = [0, 60, 120, 180, 240]
            .map(|first| differentiate(&descent, &network, first..first + 60));
        let plain = |at: usize| parts.iter().map(|part| part.gradient[at]).sum::<f32>();
        for first in (0..whole.len()).step_by(100) {
            let own = first..whole.len().min(first + 100);
            let size: f32 = own.clone().map(|at| plain(at).powi(2)).sum();
            let error: f32 = own.map(|at| (whole[at] - plain(at)).powi(2)).sum();
            assert!(
                error.sqrt() <= 3e-3 * size.sqrt(),
                "{first}: {error} {size}"
            );
        }
    }
}
