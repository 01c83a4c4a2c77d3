//! What the engine must know of a source's rows without loading them.

use serde::{Deserialize, Serialize};

use super::{Clock, Frame, Role, Time};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shape {
    /// If the rows of all symbols are in one frame, that frame without its rows.
    pub stack: Option<Frame>,
    /// Why a symbol's rows were left out, which is an error in a file that is named on its own.
    pub clash: Option<String>,
    pub is_undated: bool,
    /// Of one symbol, the stamp of its last row in the universe.
    pub last_member: Option<Time>,
    /// The columns that hold a number.
    pub numbers: Vec<String>,
    /// The columns of text, each with one of its texts.
    pub texts: Vec<(String, String)>,
}

impl Shape {
    /// `frames` have the same columns.
    pub fn of(frames: &[Frame]) -> Self {
        let mut shape = Self {
            is_undated: frames.iter().any(|f| f.index.clock == Clock::Undated),
            ..Self::default()
        };
        for like in frames.iter().take(1).flat_map(Frame::shown) {
            let mut columns = frames.iter().filter_map(|frame| frame.get(&like.name));
            let first = columns.find_map(|column| Some((column, column.values.first_present()?)));
            let name = like.name.clone();
            match first.map(|(column, row)| (&column.role, column.text(row))) {
                Some((Role::Category(_), Some(text))) => shape.texts.push((name, text.to_owned())),
                Some(_) => shape.numbers.push(name),
                None => {}
            }
        }
        shape
    }
}
