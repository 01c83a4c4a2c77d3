//! The column that a study is divided `by`: text, classes, or whole numbers such as industry codes.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use indexmap::IndexSet;
use rayon::prelude::*;

use crate::nodes::params::suggest;
use crate::table::{Categories, Frame, Panel, Role};

const MOST_NUMBERS: usize = 1000;
const MOST_SUGGESTED: usize = 12;

pub struct CategoryColumn {
    /// Frames with that column alone.
    panel: Panel,
    /// Each category's name and value, in the order of display.
    pub listed: Vec<(String, f64)>,
}

impl CategoryColumn {
    /// From the first of `panels` that has it.
    pub fn find(name: &str, panels: &[&Panel]) -> Result<Self> {
        let has = |panel: &&&Panel| panel.frames.iter().any(|frame| frame.get(name).is_some());
        let Some(panel) = panels.iter().find(has) else {
            bail!("`by`: there is no column `{name}`; {}", hint(name, panels));
        };
        let alone = |frame: &Frame| {
            let mut frame = frame.clone();
            frame.columns.retain(|column| column.name == name);
            frame.loaded()
        };
        let frames = panel.frames.par_iter().map(alone).collect();
        let panel = Panel { frames };
        let listed = listed(name, &panel)?;
        Ok(Self { panel, listed })
    }

    /// The column on the rows of `frame`. A symbol that it lacks gets no column.
    pub fn on_rows_of(&self, frame: &Frame) -> Frame {
        match self.panel.get(&frame.symbol) {
            Some(own) => own.on_rows(&frame.index),
            None => frame.with_columns(Vec::new()),
        }
    }
}

fn listed(name: &str, panel: &Panel) -> Result<Vec<(String, f64)>> {
    let (mut texts, mut numbers) = (BTreeSet::new(), BTreeSet::new());
    for column in panel.frames.iter().filter_map(|frame| frame.get(name)) {
        match &column.role {
            Role::Category(categories) => texts.extend(categories.names()),
            Role::Class(classes) => {
                let names = classes.iter().map(|class| class.name.clone());
                return Ok(names.zip((0..).map(f64::from)).collect());
            }
            _ => {
                let changes = column.values.chunk_by(|a, b| a == b).map(|run| run[0]);
                for value in changes.filter(|value| value.is_finite()) {
                    numbers.insert(value as i64);
                    ensure!(
                        value.fract() == 0.0 && numbers.len() <= MOST_NUMBERS,
                        "`by`: `{name}` is a quantity, not a category; name a column of text, or \
                         of at most {MOST_NUMBERS} different whole numbers"
                    );
                }
            }
        }
    }
    let texts = texts.into_iter();
    let texts = texts.map(|text| (text.to_owned(), Categories::code(text)));
    let numbers = numbers.into_iter().map(|n| (n.to_string(), n as f64));
    Ok(texts.chain(numbers).collect())
}

fn hint(name: &str, panels: &[&Panel]) -> String {
    let frames = panels.iter().filter_map(|panel| panel.frames.first());
    let columns = frames.flat_map(Frame::shown);
    let texts = columns.clone().filter(|c| c.categories().is_some());
    let texts = IndexSet::<&str>::from_iter(texts.map(|c| &*c.name).take(MOST_SUGGESTED));
    suggest(name, columns.map(|column| &*column.name)).unwrap_or_else(|| match texts.is_empty() {
        true => "list the `table` that holds it among the inputs of a node before this".to_owned(),
        false => format!("the categories are {}", Vec::from_iter(texts).join(", ")),
    })
}
