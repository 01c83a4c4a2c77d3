//! The `resample` node.

use anyhow::{Context as _, Result};
use jiff::civil;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files;
use crate::nodes::{Context, Edge, Inputs, Invalid, Node, Port, Reads, Traits, Transform, Work};
use crate::sources::resample;
use crate::table::{Clock, Length, Panel, Span, Time};

/// Combines bars into longer ones, such as days into weeks. Each has the first open, highest high,
/// lowest low, last close and total volume of its calendar period, and the last value of any other
/// column. Its timestamp is the period's start, and it becomes known when the period ends.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Resample {
    /// The bars to combine.
    input: String,
    /// The period, such as `4h`, `1w` or `1mo`. Weeks start on Monday. A plain number is so many
    /// bars, counted from the first.
    every: Length,
    /// The time at which a trading day starts, such as `"17:00"`, in the bars' own time zone. A
    /// time from noon on starts the next day's session. The default is midnight.
    day_start: Option<String>,
    /// How long a join carries a bar forward after it becomes known. The default is three periods
    /// or two weeks, whichever is longer.
    max_age: Option<Span>,
}

impl Resample {
    fn day_start(&self) -> Result<Option<Time>> {
        let parse = |text: &String| {
            let time = text.parse::<civil::Time>().ok();
            let time =
                time.with_context(|| format!("`{text}` is not a time of day such as 17:00"))?;
            Ok(time.duration_since(civil::Time::midnight()).as_micros() as Time)
        };
        self.day_start.as_ref().map(parse).transpose()
    }
}

impl Node for Resample {
    fn ports(&self) -> Vec<Port> {
        vec![Port::new("input", Reads::Bars, &self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Bars
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        if self.every.is_zero() {
            return Err(Invalid::new("every", "a period cannot have no length"));
        }
        let wrong = |message| Invalid::new("day_start", message);
        let day_start = self.day_start().map_err(|fault| wrong(fault.to_string()))?;
        if day_start.is_some() && matches!(self.every, Length::Bars(_)) {
            return Err(wrong(
                "`day_start` needs a span in `every`, such as 1d".to_owned(),
            ));
        }
        files::check_max_age(self.max_age)
    }

    fn traits(&self) -> Traits {
        Traits {
            lookback: Traits::ALL_HISTORY,
            ..Traits::default()
        }
    }
}

impl Transform for Resample {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let (input, day_start) = (inputs.input(), self.day_start()?);
        if day_start.is_some() && input.frames.iter().all(|f| f.index.clock == Clock::Date) {
            let warning = "`day_start` has no effect on bars that have dates and no times";
            context.findings.warn(warning);
        }
        input.map(|frame| {
            let mut bars = match (self.every, day_start) {
                (Length::Bars(count), _) => resample::by_count(frame, count),
                (Length::Span(span), None) => resample::by_calendar(frame, span)?,
                (Length::Span(span), Some(start)) => resample::by_trading_days(frame, span, start)?,
            };
            if let Some(age) = self.max_age {
                age.ensure_covers_a_bar("max_age", &frame.index)?;
                let expires = bars.index.known.iter().map(|&known| age.shift(known, 1));
                bars.index.expires = Some(expires.collect());
            }
            Ok(bars)
        })
    }
}
