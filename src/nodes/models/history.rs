//! The table and the picture of a model's loss as it learns.

use crate::learn::Loss;
use crate::table::{Axis, Findings, Plot, ResultTable, Series};

/// Adds the table `history` and a figure, unless the model does not learn in steps. `step` is
/// `epoch` or `round`.
pub fn report_history(history: &[Loss], step: &str, suffix: &str, findings: &mut Findings) {
    let Some(first) = history.first() else {
        return;
    };
    let losses = |loss: &Loss| [loss.train, loss.holdout.unwrap_or(f64::NAN)];
    let mut table = ResultTable::new(&format!("history{suffix}"), [step, "loss", "holdout_loss"]);
    for (position, [train, holdout]) in history.iter().map(losses).enumerate() {
        let row = vec![(position + 1).into(), train.into(), holdout.into()];
        table.rows.push(row);
    }
    findings.table(table);

    let names = &["training", "holdout"][..1 + usize::from(first.holdout.is_some())];
    let series = |(part, &name): (usize, &&str)| {
        let point = |at: usize| [at as f64 + 1.0, losses(&history[at])[part]];
        Series::new(name, Plot::thinned(history.len()).map(point))
    };
    let plot = Plot::Lines {
        x: Axis::Number(step.to_owned()),
        y: "loss".into(),
        series: names.iter().enumerate().map(series).collect(),
    };
    findings.figure(titled(&format!("Loss by {step}"), suffix), plot);
}

/// A figure's title, with the target's name if there are several.
pub(super) fn titled(title: &str, suffix: &str) -> String {
    match suffix {
        "" => title.to_owned(),
        _ => format!("{title}, label{suffix}"),
    }
}
