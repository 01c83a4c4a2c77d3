//! Cells to numbers and times, under conventions that are decided for whole columns.

mod cell;
mod dates;
mod inference;
mod number;
mod short;
mod spelling;
mod stamp;

pub use cell::{Cell, Value, excerpt};
pub use dates::{Dates, TimesOfDay, looks_like_period, looks_like_stamp, looks_like_time_of_day};
pub use inference::{DateInference, NumberInference, TimeOfDayInference};
pub use number::{Decimal, is_missing, looks_like_number, number};
pub use short::{numbers, short_number};
pub use stamp::{Stamp, zone};

/// A symbol without the marks that keep a spreadsheet from retyping it: `'0700`, `="0700"`.
pub fn symbol(cell: Cell) -> String {
    if let Cell::Text(text @ [b'0'..=b'9' | b'A'..=b'z', .., b'!'..=b'~']) = cell {
        return String::from_utf8_lossy(text).into_owned();
    }
    let text = cell.to_string();
    let formula = text.strip_prefix("=\"").and_then(|t| t.strip_suffix('"'));
    let bare = formula.or(text.strip_prefix('\''));
    bare.unwrap_or(&text).to_owned()
}
