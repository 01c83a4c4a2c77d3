//! Hands a function its rows, and puts its answer back on them.

use std::sync::Arc;

use anyhow::{Result, bail};
use indexmap::IndexSet;

use super::Python;
use crate::nodes::interpreter::{Cells, Rows};
use crate::nodes::{Context, Inputs, Transform};
use crate::signal::series::finite;
use crate::store::Hash;
use crate::table::{Categories, Column, Frame, Panel, Role};

/// The frame and the row behind each row that the function sees.
type Places = [(usize, usize)];

impl Transform for Python {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let input = inputs.input();
        if self.across_symbols {
            // A symbol that joins the universe later must not be compared with before it does.
            let mut places = input.cross_sections().concat();
            places.retain(|&(frame, row)| input.frames[frame].index.is_member(row));
            return self.call(input, &places, context.seed);
        }
        let mut frames = Vec::<Frame>::new();
        for frame in &input.frames {
            context.cancel.check()?;
            let places = Vec::from_iter((0..frame.len()).map(|row| (0, row)));
            let seed = Hash::of(&(context.seed, &frame.symbol)).to_seed();
            frames.extend(self.call(&frame.clone().into(), &places, seed)?.frames);
        }
        if let Some([one, other]) = frames
            .windows(2)
            .find(|two| two[0].names() != two[1].names())
        {
            let [one, other] =
                [one, other].map(|own| format!("{} for {}", own.names().join(", "), own.symbol));
            bail!(
                "the function must return the same columns for every symbol, but gave {one} and {other}"
            );
        }
        Ok(Panel { frames })
    }
}

impl Python {
    fn call(&self, input: &Panel, places: &Places, seed: u64) -> Result<Panel> {
        let frames = &input.frames;
        let column = |name: &str| (name.to_owned(), gather(frames, name, places));
        let rows = Rows {
            time: (places.iter().map(|&(f, row)| frames[f].index.time[row])).collect(),
            zone: input.zone(),
            symbols: frames.iter().map(|frame| frame.symbol.clone()).collect(),
            symbol: (self.across_symbols).then(|| places.iter().map(|at| at.0 as i32).collect()),
            columns: input.names().into_iter().map(column).collect(),
        };
        let mut columns = vec![Vec::new(); frames.len()];
        for (name, cells) in self.code.loaded()?.call(rows, seed)? {
            let scattered = scatter(&name, cells, frames, places);
            (columns.iter_mut().zip(scattered)).for_each(|(all, own)| all.push(own));
        }
        let frame = |(frame, columns): (&Frame, _)| frame.with_columns(columns);
        Ok(frames.iter().zip(columns).map(frame).collect())
    }
}

fn gather(frames: &[Frame], name: &str, places: &Places) -> Cells {
    let columns = Vec::from_iter(frames.iter().map(|frame| frame.get(name)));
    if columns.iter().flatten().all(|own| own.role == Role::Value) {
        let values = Vec::from_iter(columns.iter().map(|own| own.map(|own| &*own.values)));
        let value = |&(f, row): &(usize, usize)| values[f].map_or(f64::NAN, |values| values[row]);
        return Cells::Numbers(places.iter().map(value).collect());
    }
    // In order of appearance, so that a row's code tells nothing of later rows.
    let mut names = IndexSet::new();
    let code = |&(f, row): &(usize, usize)| {
        let text = columns[f].and_then(|column| column.text(row));
        text.map_or(-1, |text| names.insert_full(text).0 as i32)
    };
    let codes = places.iter().map(code).collect();
    Cells::Texts(codes, names.into_iter().map(String::from).collect())
}

/// A column for each frame.
fn scatter(name: &str, cells: Cells, frames: &[Frame], places: &Places) -> Vec<Column> {
    let (values, role) = match cells {
        Cells::Numbers(values) => (values, Role::Value),
        Cells::Texts(codes, names) => {
            let hashes = Vec::from_iter(names.iter().map(|name| Categories::code(name)));
            let hash = |code: i32| hashes.get(code as usize).copied().unwrap_or(f64::NAN);
            let role = Role::Category(Arc::new(names.into_iter().collect()));
            (codes.into_iter().map(hash).collect(), role)
        }
    };
    let mut own = Vec::from_iter(frames.iter().map(|frame| vec![f64::NAN; frame.len()]));
    for (&(frame, row), value) in places.iter().zip(values) {
        own[frame][row] = finite(value);
    }
    let template = Column::new(name, Vec::new()).with_role(role);
    own.into_iter()
        .map(|own| template.with_values(own))
        .collect()
}
