//! Finds the first value before a cut that differs between two versions of an output.

use crate::engine::splits::LaterRows;
use crate::numeric::stats::{mean, present};
use crate::store::records::{Change, Leak};
use crate::table::{Column, Frame, Panel};

/// With fewer rows, a library may sum in another order. This share of a column's usual size is
/// about a hundred roundings in single precision.
const ROUNDING: f64 = 1e-5;

/// The leak has no `variant`, `node` or `cut` yet.
pub fn first_move(before: &Panel, after: &Panel, future: LaterRows) -> Option<Leak> {
    before.frames.iter().find_map(|frame| {
        let frame = &with_membership(frame);
        let after = after.get(&frame.symbol);
        let after = after.map(|own| with_membership(own).on_rows(&frame.index));
        let moved = |column| moved(frame, column, after.as_ref(), future);
        frame.shown().find_map(moved)
    })
}

/// Whether a row is in the universe decides what is learnt and held, so it is compared as a column.
fn with_membership(frame: &Frame) -> Frame {
    let members = (0..frame.len()).map(|row| f64::from(frame.index.is_member(row)));
    // Loaded, so that only the symbols being compared are held.
    let mut all = frame.loaded();
    (all.columns).push(Column::new("(in the universe)", Vec::from_iter(members)));
    all
}

fn moved(frame: &Frame, column: &Column, after: Option<&Frame>, future: LaterRows) -> Option<Leak> {
    let before = &column.values[..frame.index.known_by(future.after)];
    let after = after.and_then(|after| after.get(&column.name));
    let after = |row: usize| after.map_or(f64::NAN, |column| column.values[row]);
    let allowed = match future.change {
        Change::Rewritten => 0.0,
        Change::Removed => {
            let sizes = before.iter().map(|value| value.abs());
            ROUNDING * mean(&present(sizes.filter(|size| size.is_finite())))
        }
    };
    let same = |a: f64, b: f64| a == b || (a - b).abs() <= allowed || a.is_nan() && b.is_nan();
    let row = (0..before.len()).find(|&row| !same(before[row], after(row)))?;
    let number = |value: f64| Some(value).filter(|value| !value.is_nan());
    Some(Leak {
        variant: String::new(),
        node: String::new(),
        cut: String::new(),
        column: column.name.clone(),
        symbol: frame.symbol.clone(),
        time: frame.index.format(row),
        change: future.change,
        before: number(before[row]),
        after: number(after(row)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_change_of_the_universe_is_a_leak() {
        let with = |member: [u8; 3]| {
            let mut frame = Frame::daily("A", &[("close", &[1.0, 2.0, 3.0])]);
            frame.index.member = Some(member.to_vec().into());
            Panel::from(frame)
        };
        let before = with([1, 1, 1]);
        let future = LaterRows {
            after: before.frames[0].index.known[1],
            change: Change::Rewritten,
        };
        assert!(first_move(&before, &with([1, 1, 0]), future).is_none());
        let leak = first_move(&before, &with([1, 0, 0]), future).unwrap();
        assert_eq!(
            (&*leak.column, &*leak.time),
            ("(in the universe)", "1970-01-02")
        );
    }
}
