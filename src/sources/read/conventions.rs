//! How a table writes its dates and numbers: as the user says, or as its first rows show.

use anyhow::{Context, Result};

use crate::sources::cells::{
    Cell, DateInference, Dates, Decimal, NumberInference, TimeOfDayInference, TimesOfDay, Value,
};
use crate::sources::formats::Table;
use crate::sources::layout::{HEAD, Layout};
use crate::sources::options::Options;

/// How many of the first cells that may be dates are kept, to see what period a date names.
const FIRST_TIMES: usize = 8;

pub struct Conventions {
    pub dates: Dates,
    /// See [`Index::named_months`](crate::table::Index::named_months).
    pub named_months: i64,
    /// Tried in order.
    pub known_dates: [Dates; 2],
    pub times_of_day: TimesOfDay,
    pub decimal: Decimal,
}

impl Conventions {
    /// Every row has a say, chosen or not, so that a row reads the same under any selection.
    pub fn of(table: &mut dyn Table, layout: &Layout, options: &Options) -> Result<Self> {
        let stated = options.dates()?;
        // As a number, October is `1990.1`, which this pattern would take for January.
        let may_be_decimal_months = stated == Dates::named("%Y.%m");
        let (mut dates, mut known) = (DateInference::default(), DateInference::default());
        let (mut numbers, mut times) = (NumberInference::default(), TimeOfDayInference::default());
        let (has_typed_columns, mut has_text) = (table.has_typed_columns(), false);
        let (unit, separator) = (table.unit(), table.separator());
        let fields = (layout.groups.iter()).flat_map(|g| g.columns.iter().zip(&layout.fields));
        let numeric = fields.filter_map(|(column, field)| column.filter(|_| !field.is_category()));
        let (numeric, mut first_times) = (Vec::from_iter(numeric), Vec::new());
        table.rows(&mut |row| {
            if !layout.lines.contains(&row.line) {
                return Ok(row.line < layout.lines.end);
            }
            if let Some(time) = layout.time.map(|time| row.get(time)) {
                dates.see(time, row.line);
                if first_times.len() < FIRST_TIMES && time.to_string().contains(char::is_numeric) {
                    first_times.push(time.to_value());
                }
            }
            layout
                .known_at
                .inspect(|&at| known.see(row.get(at), row.line));
            layout.time_of_day.inspect(|&at| times.see(row.get(at)));
            if !numbers.is_settled() {
                for &column in &numeric {
                    has_text |= matches!(row.get(column), Cell::Text(_));
                    numbers.see(row.get(column), row.line);
                }
            }
            let all_typed = has_typed_columns && !has_text && row.line > HEAD;
            let is_stated = stated.is_some() && !may_be_decimal_months && !first_times.is_empty();
            let settled = (is_stated || layout.time.is_none() || dates.is_settled())
                && (options.decimal.is_some()
                    || numeric.is_empty()
                    || numbers.is_settled()
                    || all_typed)
                && (layout.known_at.is_none() || known.is_settled())
                && (layout.time_of_day.is_none() || times.is_settled());
            Ok(!settled)
        })?;
        let in_column = || format!("column {}", layout.label(layout.time.unwrap_or_default()));
        let dates = match stated.clone() {
            Some(_) if may_be_decimal_months && dates.are_decimal_months() => Dates::DecimalMonths,
            Some(dates) => dates,
            None => dates.decide(unit).with_context(in_column)?,
        };
        let known_dates = match known.decide(unit) {
            Ok(own) if stated.is_some() => [dates.clone(), own],
            Ok(own) => [own.clone(), own],
            // What its own column leaves open, the other column of dates may settle.
            Err(_) if stated.is_some() || dates == (Dates::Spelled { day_first: true }) => {
                [dates.clone(), dates.clone()]
            }
            Err(fault) => return Err(fault.context("`known_at`")),
        };
        let mut first_times = first_times.iter().map(Value::cell);
        let named_months = (layout.time.and_then(|time| table.named_months(time)))
            .or_else(|| dates.named_months(first_times.find(|&cell| dates.read(cell).is_some())?));
        Ok(Self {
            named_months: named_months.unwrap_or(0),
            dates,
            known_dates,
            times_of_day: times.decide(),
            decimal: options
                .decimal
                .map_or_else(|| numbers.decide(separator, unit), Ok)?,
        })
    }
}
