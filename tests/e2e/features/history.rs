//! In a rolling window, a node after a fitted one gives what it would give on all earlier rows.

use crate::support::Project;

const FOLDS: usize = 14;

/// `x` has one gap where a window starts, one just before another starts, and one inside others.
/// `scaled` leaves it as it is, so `fitted` and `plain` differ only in having folds.
fn project(scope: &str, node: &str) -> Project {
    Project::new(&format!(
        "
scope: {scope}
split: {{train: 100, test: 50, window: rolling}}
nodes:
  prices: {{kind: fetch, source: synthetic, bars: 800, symbols: 2}}
  holed:
    kind: indicators
    input: prices
    columns:
      bar: bars_since(is_missing(lag(close)))
      x: close / ((bar < 395 or bar > 404) and (bar < 490 or bar > 496) and bar != 620)
  scaled: {{kind: scale, input: holed, columns: bar}}
  fitted: {{input: scaled, {node}}}
  plain:  {{input: holed, {node}}}
"
    ))
}

#[test]
fn every_fold_has_the_values_of_the_whole_history() {
    for (node, column) in [
        ("kind: impute", "x"),
        ("kind: indicators, columns: {y: x * 2}", "y"),
        (
            "kind: indicators, columns: {y: 'slope(max(x, 5), 8) / lag(x, 3)'}",
            "y",
        ),
        ("kind: indicators, columns: {y: 'ema(x, 10)'}", "y"),
        ("kind: rule, score: 'x / max(x, 12)'", "score"),
        (
            "kind: rule, enter_long: 'x >= max(x, 12)', exit_long: 'x < 0'",
            "score",
        ),
    ] {
        for scope in ["symbol", "pooled"] {
            let project = project(scope, node);
            let values = |node: &str, more: &[&str]| {
                let shown = project.show(node, more);
                let places = shown.texts("symbol").into_iter().zip(shown.texts("time"));
                let rows = places.zip(shown.texts(column));
                Vec::from_iter(rows.map(|row| format!("{row:?}")))
            };
            let whole = values("plain", &[]);
            for fold in 5..FOLDS {
                let own = values("fitted", &["--fold", &fold.to_string()]);
                assert!(own.len() >= 100, "{node} in fold {fold}");
                let odd = own.iter().find(|row| !whole.contains(row));
                assert_eq!(odd, None, "{node} in fold {fold} of scope {scope}");
            }
        }
    }
}
