//! Every table agrees with alphalens, and t with statsmodels (`tests/reference/factors.py`).

use std::collections::HashMap;

use serde_json::Value;

use super::{assert_close, only};
use crate::support::Project;

const PIPELINE: &str = "\
nodes:
  prices: {kind: fetch, path: bars.csv}
  alpha:  {kind: indicators, input: prices, columns: {momentum: 'close / lag(close, 5) - 1', size: volume, sector: volume > 5000}}
  study:  {kind: factors, input: alpha, horizons: [1, 5], groups: 4, by: sector}
";

#[test]
fn tables_agree_with_alphalens() {
    let reference: Value =
        serde_json::from_str(include_str!("../../reference/factors.json")).unwrap();
    let project = Project::new(PIPELINE);
    project.write("bars.csv", reference["bars"].as_str().unwrap());
    let mut shown = HashMap::new();
    for case in reference["cases"].as_array().unwrap() {
        let [from, factor] = ["from", "factor"].map(|key| case[key].as_str().unwrap());
        let (horizon, set) = (case["horizon"].to_string(), format!("study.from={from}"));
        for (name, columns) in case["tables"].as_object().unwrap() {
            let show = || project.show("study", &["--table", name, "--set", &set]);
            let table = shown.entry((from, name)).or_insert_with(show);
            let own = only(table, &[("factor", factor), ("horizon", &horizon)]);
            for (column, expected) in columns.as_object().unwrap() {
                let expected: Vec<f64> = serde_json::from_value(expected.clone()).unwrap();
                // Earlier ranks are kept in single precision.
                let tolerance = if column == "autocorrelation" {
                    1e-5
                } else {
                    1e-9
                };
                let what = format!("{name}.{column} of {factor} at {horizon} from {from}");
                assert_close(&own.numbers(column), &expected, tolerance, &what);
            }
        }
    }
    assert_eq!(shown.len(), 10);
}
