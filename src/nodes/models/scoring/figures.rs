//! The confusion table, its heat map and the ROC curves.

use super::evaluation::Evaluation;
use crate::nodes::models::history::titled;
use crate::table::{Axis, Cell, Figure, Plot, ResultTable, Series};

/// One row for each true class, and one column of counts for each predicted class.
pub fn table(evaluation: &Evaluation, symbol: &str) -> Option<ResultTable> {
    let (confusion, names) = (evaluation.confusion()?, class_names(evaluation));
    let predicted = names.iter().map(|name| format!("predicted_{name}"));
    let headers = ["symbol".into(), "label".into()].into_iter();
    let mut table = ResultTable::new(
        &format!("confusion{}", evaluation.suffix),
        headers.chain(predicted),
    );
    for (name, counts) in names.into_iter().zip(confusion.counts) {
        let (lead, counts) = ([symbol.into(), name.into()], counts.into_iter());
        let row = lead.into_iter().chain(counts.map(Cell::from));
        table.rows.push(row.collect());
    }
    Some(table)
}

pub fn figures(evaluation: &Evaluation) -> Vec<Figure> {
    let Some(confusion) = evaluation.confusion() else {
        return Vec::new();
    };
    let names = class_names(evaluation);
    let figure = |title, plot| Figure {
        title: titled(title, &evaluation.suffix),
        plot,
    };
    let heat_map = Plot::Heatmap {
        x: "predicted".into(),
        y: "label".into(),
        columns: names.clone(),
        rows: names.clone(),
        values: confusion.counts,
    };
    let mut figures = vec![figure("Confusion", heat_map)];
    let mut series = Vec::new();
    for (class, roc) in evaluation.curves() {
        let points = Plot::thinned(roc.points.len()).map(|point| roc.points[point]);
        series.push(Series::new(&names[*class], points));
    }
    if !series.is_empty() {
        series.push(Series::new("chance", [[0.0, 0.0], [1.0, 1.0]]));
        let curves = Plot::Lines {
            x: Axis::Number("false positive rate".into()),
            y: "true positive rate".into(),
            series,
        };
        figures.push(figure("ROC", curves));
    }
    figures
}

fn class_names(evaluation: &Evaluation) -> Vec<String> {
    let classes = evaluation.classes.as_deref().unwrap_or_default();
    classes.iter().map(|class| class.name.clone()).collect()
}
