//! The `table` node: figures other than prices, and attributes of symbols.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Choice, files};
use crate::nodes::params::{Many, Relative};
use crate::nodes::{Context, Edge, Environment, Invalid, Node, Part, Port, Source, Traits, Work};
use crate::sources::read::{Options, Wanted};
use crate::sources::timing::{Stamped, Timing};
use crate::sources::window::Window;
use crate::table::{Findings, Frame, Span};

/// Loads other data from files, such as fundamentals, macro series or sectors. List it after the
/// bars in an `input` to join it: each row counts from when it became known, for its own symbol, or
/// for every symbol if the table holds just one series. A table with no dates holds attributes of
/// symbols, which join to all of their bars. Text columns are categories.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Table {
    /// A file, a glob, or a list of them. It is needed unless the rows are a table in memory.
    path: Option<Many<Relative>>,
    /// The columns to keep. By default, all but identifiers and further dates.
    keep: Option<Many<String>>,
    /// Columns to read as text although they hold numbers, such as industry codes.
    categories: Option<Many<String>>,
    /// `false` reads the file as attributes, with one row for each symbol, even if a column holds
    /// dates. By default this is detected from the file.
    dated: Option<bool>,
    /// The publication lag: how long after its timestamp a row becomes known. By default a daily
    /// row is known when its day ends. A weekly or slower row is known one whole period after its
    /// own period ends, but at most six months after.
    delay: Option<Span>,
    /// The column that says when each row was published. A date without a time counts from the end
    /// of that day.
    known_at: Option<String>,
    /// Whether a timestamp marks the start or the end of its period. By default quantdag allows for
    /// both, which can delay a join by up to one period.
    stamped: Option<Stamped>,
    /// How long a join carries a row forward after it becomes known. The default is three periods
    /// or two weeks, whichever is longer. A row of an irregular table is carried until the next
    /// row.
    max_age: Option<Span>,
    /// The symbols to keep.
    symbols: Option<Many<String>>,
    /// Names or globs of symbols or files to leave out.
    exclude: Option<Many<String>>,
    /// The first date to keep.
    start: Option<String>,
    /// The last date to keep.
    end: Option<String>,
    #[serde(flatten)]
    options: Options,
}

impl Table {
    fn window(&self) -> Result<Window> {
        files::checked_window(&self.start, &self.end)
    }

    fn wanted(&self) -> Wanted<'_> {
        Wanted::Table {
            keep: self.keep.as_deref().unwrap_or_default(),
            categories: self.categories.as_deref().unwrap_or_default(),
            known_at: self.known_at.as_deref(),
            dated: self.dated.or(self.about_dates().map(|_| true)),
        }
    }

    /// A parameter that is given, and means nothing without dates.
    fn about_dates(&self) -> Option<&'static str> {
        let columns = &self.options.columns;
        let given = [
            ("delay", self.delay.is_some()),
            ("known_at", self.known_at.is_some()),
            ("stamped", self.stamped.is_some()),
            ("max_age", self.max_age.is_some()),
            ("date_format", self.options.date_format.is_some()),
            ("columns", columns.date.is_some() || columns.time.is_some()),
        ];
        given.into_iter().find_map(|(name, is)| is.then_some(name))
    }
}

impl Node for Table {
    fn ports(&self) -> Vec<Port> {
        Vec::new()
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        Work::Source(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        if self.delay.is_some() && self.known_at.is_some() {
            return Err(Invalid::new(
                "known_at",
                "give `delay` or `known_at`, not both",
            ));
        }
        if self
            .options
            .columns
            .prices()
            .into_iter()
            .any(Option::is_some)
        {
            let invalid = Invalid::new("columns", "a table has no prices to name");
            return Err(invalid.help("choose its columns with `keep`"));
        }
        if let Some(name) = self.about_dates().filter(|_| self.dated == Some(false)) {
            let message =
                format!("`{name}` is about dates, and `dated: false` says that there are none");
            return Err(Invalid::new(name, message));
        }
        files::window(&self.start, &self.end)?;
        files::check_options(&self.options)?;
        files::check_max_age(self.max_age)?;
        for (parameter, names) in [("keep", &self.keep), ("categories", &self.categories)] {
            let names = names.as_deref().unwrap_or_default();
            files::check_names(parameter, names, &["time", "symbol"])?;
        }
        Ok(())
    }

    fn traits(&self) -> Traits {
        Traits {
            unkeyed: &["path", "symbols", "exclude"],
            ..Traits::default()
        }
    }
}

impl Source for Table {
    fn check_origin(&self, has_table: bool) -> Result<(), Invalid> {
        match has_table || self.path.is_some() {
            true => Ok(()),
            false => Err(Invalid::new("path", "`table` needs `path`")),
        }
    }

    fn parts(&self, _: &Environment, _: &mut Findings) -> Result<Vec<Part>> {
        files::parts(self.path.as_deref().unwrap_or_default())
    }

    fn choice(&self) -> Choice<'_> {
        Choice::new(self.symbols.as_ref(), self.exclude.as_ref())
    }

    fn symbols(&self, part: &Part) -> Result<Vec<String>> {
        files::symbols(part, &self.options, self.wanted())
    }

    fn read(
        &self,
        part: &Part,
        symbols: Option<&[String]>,
        context: &mut Context,
    ) -> Result<Vec<Frame>> {
        let (window, findings) = (self.window()?, &mut context.findings);
        files::read(
            part,
            &self.options,
            self.wanted(),
            symbols,
            window,
            findings,
        )
    }

    fn assemble(&self, pieces: Vec<(String, Frame)>, context: &mut Context) -> Result<Frame> {
        let timing = Timing {
            interval: None,
            delay: self.delay,
            stamped: self.stamped,
            max_age: self.max_age,
            is_table: true,
        };
        files::assemble(pieces, timing, self.window()?, &mut context.findings)
    }
}
