//! Record batches that are in memory already are read by the same rules as files.

use std::sync::Arc;

use arrow_array::{ArrayRef, Date32Array, Float64Array, RecordBatch, StringArray};
use quantdag::sources::formats::Input;
use quantdag::sources::read::{self, Options, Selection, Wanted};
use quantdag::table::{Findings, Frame};

fn batch(symbols: &[&str], days: &[i32], closes: Float64Array) -> RecordBatch {
    let columns: [(&str, ArrayRef); 3] = [
        ("Ticker", Arc::new(StringArray::from(symbols.to_vec()))),
        ("Date", Arc::new(Date32Array::from(days.to_vec()))),
        ("Close", Arc::new(closes)),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn frames(batches: &[RecordBatch]) -> anyhow::Result<Vec<Frame>> {
    let (wanted, findings) = (Wanted::Bars { extra: &[] }, &mut Findings::default());
    read::file(
        Input::Batches(batches),
        "prices",
        &Options::default(),
        wanted,
        Selection::default(),
        findings,
    )
}

#[test]
fn a_clean_column_reaches_the_frame_without_a_copy() {
    let closes = Float64Array::from(vec![1.0, 2.0, 3.0, 4.0]);
    let read = frames(&[batch(&["A", "A", "B", "B"], &[1, 2, 1, 2], closes.clone())]).unwrap();
    assert!(std::ptr::eq(
        &read[1].columns[0].values[..],
        &closes.values()[2..]
    ));
}

#[test]
fn rows_in_any_order_and_any_batches_are_sorted_by_symbol() {
    let first = batch(&["B", "A", "B"], &[3, 3, 2], vec![30.0, 3.0, 20.0].into());
    for last in [Some(1.0), None] {
        let second = batch(&["A", "A"], &[2, 1], vec![Some(2.0), last].into());
        let read = frames(&[first.slice(0, 0), first.clone(), second]).unwrap();
        let closes = read[0].columns[0]
            .values
            .iter()
            .map(|close| (!close.is_nan()).then_some(*close));
        assert_eq!(Vec::from_iter(closes), [last, Some(2.0), Some(3.0)]);
        assert_eq!(read[1].columns[0].values[..], [20.0, 30.0]);
    }
    let fault = frames(&[batch(&["A"], &[1], vec![f64::INFINITY].into())]).unwrap_err();
    assert!(format!("{fault:#}").contains("row 1, column `Close`: `inf` is not a number"));
}
