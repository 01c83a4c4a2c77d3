//! Sorts rows into the few groups that colour a plot.

use super::{categories, finite_values, role, title};
use crate::numeric::stats::quantile;
use crate::table::{Categories, Frame, Role};

const MOST_VALUES: usize = 20;

pub struct Colors<'a> {
    column: Option<&'a str>,
    pub names: Vec<String>,
    /// The highest value in each group, or a category's code.
    ceilings: Vec<f64>,
}

impl<'a> Colors<'a> {
    pub fn new(frames: &[Frame], column: Option<&'a str>) -> Self {
        let groups = match column {
            None => vec![("all".to_owned(), 0.0)],
            Some(name) => match role(frames, name) {
                Some(Role::Class(classes)) => {
                    let names = classes.iter().map(|class| class.name.clone());
                    names.zip((0..).map(f64::from)).collect()
                }
                Some(Role::Category(_)) => {
                    let commonest = categories::counts(frames, name)
                        .into_iter()
                        .take(MOST_VALUES);
                    let group = |name: &str| (name.to_owned(), Categories::code(name));
                    commonest.map(|count| group(count.name)).collect()
                }
                _ => by_value(title(name), finite_values(frames, name)),
            },
        };
        let (names, ceilings) = groups.into_iter().unzip();
        Self {
            column,
            names,
            ceilings,
        }
    }

    /// The group of each of a frame's rows. A row whose colour is missing has none.
    pub fn of(&self, frame: &Frame) -> Vec<Option<u8>> {
        let Some(name) = self.column else {
            return vec![Some(0); frame.len()];
        };
        let Some(column) = frame.get(name) else {
            return vec![None; frame.len()];
        };
        let group = |value: &f64| {
            let holds = |ceiling| value == ceiling || value < ceiling && !column.is_category();
            self.ceilings.iter().position(holds)?.try_into().ok()
        };
        column.values.iter().map(group).collect()
    }
}

/// A group for each value if there are few, else for each quartile.
fn by_value(name: &str, mut values: Vec<f64>) -> Vec<(String, f64)> {
    let mut distinct: Vec<f64> = Vec::new();
    for value in &values {
        if !distinct.contains(value) {
            distinct.push(*value);
        }
        if distinct.len() > MOST_VALUES {
            let quartile = |n: u8| {
                let ceiling = quantile(&mut values, f64::from(n) / 4.0);
                (format!("{name} quartile {n}"), ceiling)
            };
            return (1..=4).map(quartile).collect();
        }
    }
    distinct.sort_by(f64::total_cmp);
    let group = |value: f64| (format!("{name} {value}"), value);
    distinct.into_iter().map(group).collect()
}
