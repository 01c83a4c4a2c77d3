//! The trailing wavelet transform and the `dwt` node.

use quantdag::signal::wavelet::{Mode, Output, Threshold, TrailingTransform, Wavelet};
use serde::de::DeserializeOwned;

use super::reference::{
    MISSING, assert_digest, assert_values, bars, bits, generated, project, section,
};

fn named<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_value(name.into()).unwrap()
}

fn moves(rows: usize) -> Vec<f64> {
    let bars = bars(rows + 1, 1);
    bars.values("close")
        .unwrap()
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .collect()
}

#[test]
fn every_wavelet_agrees_with_pywavelets() {
    let moves = moves(8299);
    for (setting, expected) in section("wavelets") {
        let words: Vec<&str> = setting.split(' ').collect();
        let (level, window): (usize, usize) =
            (words[1].parse().unwrap(), words[2].parse().unwrap());
        let output = match words[3..] {
            [threshold, mode] => Output::Denoised(named(threshold), named(mode)),
            _ => Output::Bands,
        };
        let results = TrailingTransform::new(named(words[0]), level, window, output)
            .apply(&moves[..window + 39]);
        assert_eq!(results.len(), expected.as_array().unwrap().len());
        for (band, result) in results.iter().enumerate() {
            assert_digest(&result[window - 1..], &expected[band], setting);
        }
    }
}

#[test]
fn a_row_has_the_bits_of_its_own_window_in_any_slice() {
    // Rounded moves tie, which tests the sorted lists; the long series spans several batches.
    let mut series: Vec<f64> = moves(9000).into_iter().map(f64::round).collect();
    (series[700], series[4110], series[5000], series[6000]) =
        (MISSING, MISSING, f64::INFINITY, 1e300);
    let denoised = Output::Denoised(Threshold::Bayes, Mode::Soft);
    for (wavelet, window, output) in [
        (Wavelet::Db3, 33, denoised),
        (Wavelet::Haar, 16, denoised),
        (Wavelet::Sym4, 20, Output::Bands),
    ] {
        let transform = TrailingTransform::new(wavelet, 2, window, output);
        let whole = transform.apply(&series).remove(0);
        for start in (0..8800).step_by(337) {
            let length = window + start % 150;
            let part = transform.apply(&series[start..start + length]).remove(0);
            assert_eq!(
                bits(&part[window - 1..]),
                bits(&whole[start + window - 1..start + length])
            );
        }
        assert_eq!(
            whole.iter().filter(|value| value.is_nan()).count(),
            5 * window - 1
        );
    }
}

#[test]
fn a_later_jump_does_not_move_an_earlier_row() {
    let third = |closes: &[f64]| {
        let node = "smooth: {kind: dwt, input: prices, wavelet: haar, level: 1, window: 2}";
        project("", node, &[("close", closes)])
            .show("smooth", &[])
            .numbers("close")[2]
    };
    assert_eq!(third(&[1.0, 1.0, 1.0, 1.0]), third(&[1.0, 1.0, 1.0, 9.0]));
    assert_values(&[third(&[1.0, 1.0, 1.0, 9.0])], &[1.0]);
}

#[test]
fn bands_sum_to_their_column() {
    let project =
        generated("bands: {kind: dwt, input: prices, wavelet: db3, output: bands, columns: close}");
    let shown = project.show("bands", &[]);
    assert_eq!(
        shown.columns[4..],
        ["low", "close_a2", "close_d2", "close_d1", "volume"]
    );
    let bands = ["close_a2", "close_d2", "close_d1"].map(|name| shown.numbers(name));
    for (row, close) in project
        .show("prices", &[])
        .numbers("close")
        .into_iter()
        .enumerate()
    {
        let share = bands.iter().map(|band| band[row]).sum::<f64>() / close;
        assert_values(&[share], &[if row < 255 { MISSING } else { 1.0 }]);
    }
}

#[test]
fn windows_that_cannot_work_are_refused() {
    for (parameters, message) in [
        ("wavelet: db20, level: 7, window: 64", "they need 4992 rows"),
        ("wavelet: db20, level: 12", "the most is 16384"),
        ("wavelet: db21", "db2"),
    ] {
        let project = generated(&format!(
            "smooth: {{kind: dwt, input: prices, {parameters}}}"
        ));
        let error = project.fails(2, &["check", "p.yaml"]);
        assert!(error.contains(message), "{error}");
    }
}
