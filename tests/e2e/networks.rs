//! Neural networks.

use std::fmt::Write;

use rand::RngExt;

use crate::support::{Project, metric};

const PIPELINE: &str = "
split: {scheme: holdout, test: 0.3}
nodes:
  prices: {kind: fetch, path: planted.csv}
  moves:  {kind: indicators, input: prices, columns: {change: 'pct_change(close, 1)'}}
  scaled: {kind: scale, input: moves}
  target: {kind: label, input: prices, method: direction}
  mlp:    &net {kind: classifier, input: scaled, labels: target, model: mlp, layers: [16],
                epochs: 10, learning_rate: 0.02}
  cnn:    {<<: *net, model: cnn, window: 5, kernel: 2, filters: [8, 16]}
  lstm:   {<<: *net, model: lstm, window: 3, units: [8]}
";

/// Nine times in ten, the next bar rises if the two bars before this one moved the same way. This
/// bar's own move says nothing about it.
fn planted() -> Project {
    let mut rng = quantdag::numeric::rng(3, 0);
    let (mut csv, mut close, mut rose) = (String::from("date,close\n"), 100.0, [true; 3]);
    for day in jiff::civil::date(2010, 1, 1)
        .series(jiff::Span::new().days(1))
        .take(1200)
    {
        rose = [
            rose[1],
            rose[2],
            (rose[0] == rose[1]) == rng.random_bool(0.9),
        ];
        close *= 1.0 + rng.random_range(0.005..0.015) * if rose[2] { 1.0 } else { -1.0 };
        writeln!(csv, "{day},{close}").unwrap();
    }
    let project = Project::new(PIPELINE);
    project.write("planted.csv", csv);
    project
}

#[test]
fn windows_reveal_a_pattern_that_one_bar_hides() {
    let run = planted().run(&[]);
    let [mlp, cnn, lstm] = ["mlp", "cnn", "lstm"].map(|node| metric(&run, node, "accuracy"));
    assert!(
        mlp < 0.62 && cnn > 0.82 && lstm > 0.82,
        "{mlp} {cnn} {lstm}"
    );
}

#[test]
fn any_number_of_jobs_gives_the_same_predictions_and_history() {
    let [one, three] = ["1", "3"].map(|jobs| {
        let project = planted();
        let settings = "mlp={kind: classifier, input: scaled, labels: target, model: mlp, \
            layers: [64, 64], batch: 256, epochs: 2, dropout: 0.1, early_stopping: 5}";
        let arguments = ["--jobs", jobs, "--set", settings];
        let history = project.show("mlp", &[&arguments[..], &["--table", "history"]].concat());
        (project.show("mlp", &arguments), history)
    });
    assert_eq!(one, three);
    assert_eq!(one.1.numbers("epoch"), [1.0, 2.0]);
    assert!(
        one.1
            .numbers("holdout_loss")
            .iter()
            .all(|loss| (0.6..0.8).contains(loss))
    );
}

#[test]
fn what_cannot_be_trained_is_refused_with_a_way_on() {
    let project = planted();
    let unscaled = [
        "--set",
        "moves.columns={large: close * 1e9}",
        "--set",
        "mlp.input=moves",
    ];
    let error = project.fails(1, &[&["show", "p.yaml", "mlp"], &unscaled[..]].concat());
    assert!(
        error.contains("diverged") && error.contains("`scale`"),
        "{error}"
    );
    for (setting, hint) in [
        ("mlp.layers=[8192, 8192]", "weights"),
        ("mlp.layers=[0]", "layers"),
        ("mlp.dropout=1", "dropout"),
        ("cnn.kernel=3", "`window`"),
        ("cnn.filters=[8, 8, 8]", "filters"),
        ("cnn.filters=0", "filters"),
        ("lstm.units=[]", "units"),
    ] {
        let error = project.fails(2, &["check", "p.yaml", "--set", setting]);
        assert!(error.contains(hint), "{setting}: {error}");
    }
}
