//! The tables and pictures of `explore`.

use quantdag::nodes::Inputs;
use quantdag::table::{Class, Column, Frame, Index, Panel, Plot, Role, Target};

use super::harness::*;

fn plot<'a>(result: &'a Evaluated, title: &str) -> &'a Plot {
    let figures = &result.findings.details.figures;
    &figures.iter().find(|f| f.title == title).unwrap().plot
}

fn pair_groups(result: &Evaluated) -> Vec<(&str, usize)> {
    let Plot::Pairs { groups, .. } = plot(result, "Pairs") else {
        panic!("not a pair plot");
    };
    groups.iter().map(|g| (g.0.as_str(), g.1.len())).collect()
}

fn features() -> Frame {
    let (x, y) = ([1.0, 2.0, 3.0, 4.0, 100.0], [NAN, 1.0, 0.0, 1.0, 5.0]);
    Frame::daily(
        "A",
        &[
            ("x", &x),
            ("y", &y),
            ("cluster", &[1.0, 0.0, 0.0, 0.0, 1.0]),
        ],
    )
}

#[test]
fn labels_are_counted_and_colour_the_plots() {
    let target = Target {
        suffix: String::new(),
        role: Role::Class(Class::list(&[("up", 1), ("down", -1)])),
        label: vec![0.0, 0.0, 1.0, 0.0, NAN].into(),
        resolved: vec![0.0; 5].into(),
        forward_return: vec![0.0; 5].into(),
        tradable: None,
    };
    let labels = features().with_columns(target.into_columns().to_vec());
    let inputs = Inputs::new(features()).with("labels", labels);
    let result = evaluate("explore", "labels: target", &inputs).unwrap();
    assert_near(&result.numbers("classes", "share"), &[0.75, 0.25]);
    assert_near(&result.numbers("summary", "missing"), &[0.0, 1.0, 0.0]);
    assert_near(&result.numbers("correlation", "label")[1..2], &[1.0]);
    assert_eq!(pair_groups(&result), [("up", 2), ("down", 1)]);
    let Plot::Histogram { edges, series } = plot(&result, "Histogram of x") else {
        panic!("not a histogram");
    };
    assert_near(&[edges[0], edges[edges.len() - 1]], &[1.0, 100.0]);
    let totals: Vec<f64> = series.iter().map(|s| s.1.iter().sum()).collect();
    assert_near(&totals, &[3.0, 1.0, 1.0]);
}

#[test]
fn a_column_can_colour_the_others() {
    let inputs = Inputs::new(features());
    let result = evaluate("explore", "color: cluster, columns: [x, y]", &inputs).unwrap();
    assert_eq!(result.texts("summary", "column"), ["x", "y"]);
    assert_eq!(pair_groups(&result), [("cluster 0", 3), ("cluster 1", 1)]);
    let error = evaluate("explore", "color: regime", &inputs).err().unwrap();
    assert!(error.to_string().contains("it has x, y, cluster"));
}

#[test]
fn symbols_may_differ_in_their_columns() {
    let other = Frame::daily("B", &[("x", &[f64::INFINITY, 7.0]), ("z", &[2.0, 2.0])]);
    let inputs = Inputs::new(Panel::from_iter([
        features(),
        other,
        Frame::daily("C", &[]),
    ]));
    let result = evaluate("explore", "", &inputs).unwrap();
    assert_near(&result.numbers("summary", "count"), &[6.0, 4.0, 5.0, 2.0]);
    assert_eq!(result.texts("symbols", "symbol"), ["A", "A", "A", "B", "B"]);
}

#[test]
fn the_pictures_do_not_grow_with_the_data() {
    let size = |symbols: usize, rows: usize, columns: usize| {
        let column = |n: usize| {
            let values = (0..rows).map(|row| ((row * (n + 1)) as f64).sin());
            Column::new(format!("c{n:03}"), values.collect::<Vec<_>>())
        };
        let frame = |n| {
            Frame::new(
                format!("S{n}"),
                Index::days(rows),
                (0..columns).map(column).collect(),
            )
        };
        let inputs = Inputs::new(Panel::from_iter((0..symbols).map(frame)));
        let figures = evaluate("explore", "color: c000", &inputs)
            .unwrap()
            .findings
            .details
            .figures;
        postcard::to_stdvec(&figures).unwrap().len()
    };
    assert_eq!(size(4, 600, 2), size(8, 2000, 2));
    assert_eq!(size(1, 30, 100), size(1, 30, 150));
}
