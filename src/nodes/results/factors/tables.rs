//! The tables of a study.

use super::study::{Factor, SERIES, Study};
use super::summary::Summed;
use crate::nodes::Context;
use crate::table::{Cell, Findings, Panel, ResultTable};

/// How the rows of a pair of tables are divided, beside by factor and horizon.
#[derive(Clone, Copy)]
pub enum Division {
    Whole,
    Years,
    Categories,
}

/// The summary and the groups.
pub fn add(study: &Study, division: Division, findings: &mut Findings) {
    let (names, key) = match division {
        Division::Whole => (["summary", "groups"], None),
        Division::Years => (["by_year", "groups_by_year"], Some("year")),
        Division::Categories => (["by_category", "groups_by_category"], Some("category")),
    };
    let keys = ["factor", "horizon"].into_iter().chain(key);
    let figures = study.factors[0].whole[0].summary.named();
    let mut summary = ResultTable::new(names[0], keys.clone().chain(figures.map(|f| f.0)));
    let of_groups = ["group", "return", "excess_return", "turnover"];
    let mut groups = ResultTable::new(names[1], keys.chain(of_groups));
    for factor in &study.factors {
        let parts = parts(study, factor, division);
        for (position, horizon) in study.horizons.iter().enumerate() {
            for (part, summed) in parts.iter().map(|(part, all)| (part, &all[position])) {
                if part.is_some() && summed.summary.dates == 0.0 {
                    continue;
                }
                let row = |values: &[f64]| {
                    let keys = [factor.name.as_str().into(), number_or_text(horizon)];
                    let values = values.iter().map(|&value| Cell::from(value));
                    Vec::from_iter(keys.into_iter().chain(part.clone()).chain(values))
                };
                summary.rows.push(row(&summed.summary.named().map(|f| f.1)));
                for (group, number) in summed.groups.iter().zip(1..) {
                    let values = [
                        f64::from(number),
                        group.earned,
                        group.excess,
                        group.turnover,
                    ];
                    groups.rows.push(row(&values));
                }
            }
        }
    }
    findings.table(summary);
    findings.table(groups);
}

fn parts<'a>(
    study: &Study,
    factor: &'a Factor,
    division: Division,
) -> Vec<(Option<Cell>, &'a Vec<Summed>)> {
    let years = study.years.iter().map(|year| Some(number_or_text(&year.0)));
    let categories = study.categories.iter().map(|c| Some(c.0.as_str().into()));
    match division {
        Division::Whole => vec![(None, &factor.whole)],
        Division::Years => years.zip(&factor.years).collect(),
        Division::Categories => categories.zip(&factor.categories).collect(),
    }
}

/// A year, or a horizon in bars, is a number, so that it sorts and filters as one.
fn number_or_text(text: &str) -> Cell {
    text.parse().map_or_else(|_| text.into(), Cell::Number)
}

/// A row for each factor, horizon and date that has an IC, from [`Study::frames`].
pub fn by_date(frames: &Panel, horizons: &[String], context: &mut Context) {
    let width = frames.frames.first().map_or(0, |frame| frame.columns.len());
    let rows = (0..width).step_by(SERIES.len()).flat_map(|start| {
        let each = frames.frames.iter().zip(horizons);
        each.flat_map(move |(frame, horizon)| {
            let columns = &frame.columns[start..start + SERIES.len()];
            let factor = columns[0].name.split_once(' ').unwrap_or_default().1;
            let horizon = number_or_text(horizon);
            let values = |row: usize| columns.iter().map(move |column| column.values[row]);
            let dated = (0..frame.len()).filter(move |&row| values(row).any(f64::is_finite));
            dated.map(move |row| {
                let keys = [
                    Cell::time(&frame.index, row),
                    factor.into(),
                    horizon.clone(),
                ];
                Vec::from_iter(keys.into_iter().chain(values(row).map(Cell::from)))
            })
        })
    });
    let keys = ["time", "factor", "horizon"].into_iter();
    context.table("ic", keys.chain(SERIES.map(|series| series.0)), rows);
}
