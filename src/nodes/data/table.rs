//! The `table` node: dated numbers other than prices.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::exclude::Exclude;
use super::files;
use crate::nodes::params::{Many, Relative};
use crate::nodes::{Context, Edge, Environment, Invalid, Node, Part, Port, Source, Traits, Work};
use crate::sources::read::{self, Options, Selection, Wanted};
use crate::sources::timing::{Stamped, Timing};
use crate::table::{Findings, Frame, Span};

/// Features from files of dated numbers, such as fundamentals or macro series, read as `fetch`
/// reads. Listed after bars in an `input`, each row joins from when it became known: by symbol, or
/// to every symbol if the table has just one.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Table {
    /// A file, a glob, or a list of them. It is needed unless the rows are a table in memory.
    path: Option<Many<Relative>>,
    /// The columns to keep. By default, every column of numbers.
    keep: Option<Many<String>>,
    /// How long after its stamp a row becomes known. By default a daily row is known when its day
    /// ends, and a slower one a further period after its own, at most six months.
    delay: Option<Span>,
    /// The column that says when each row became known. A date alone counts from its end.
    known_at: Option<String>,
    /// Whether a stamp is its period's `start` or its `end`. If that is left open, a row decides at
    /// its earliest possible end and is seen from its latest.
    stamped: Option<Stamped>,
    /// How long a row is carried in a join once it is known. By default three periods or two weeks,
    /// whichever is longer; a row of an irregular table, until the next.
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
    fn wanted(&self) -> Wanted<'_> {
        Wanted::Table {
            keep: self.keep.as_deref().unwrap_or_default(),
            known_at: self.known_at.as_deref(),
        }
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
        files::window(&self.start, &self.end)?;
        files::check_options(&self.options)?;
        files::check_max_age(self.max_age)?;
        let keep = self.keep.as_deref().unwrap_or_default();
        files::check_names("keep", keep, &["time", "symbol"])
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
        Exclude::new(&self.exclude).parts(files::parts(self.path.as_deref().unwrap_or_default())?)
    }

    fn excludes(&self) -> bool {
        self.exclude.is_some() && self.symbols.is_none()
    }

    fn selects(&self) -> bool {
        self.symbols.is_some() || self.exclude.is_some()
    }

    fn symbols(&self, part: &Part) -> Result<Vec<String>> {
        read::symbols(files::input(part), &part.name, &self.options, self.wanted())
    }

    fn read(
        &self,
        part: &Part,
        symbols: Option<&[String]>,
        context: &mut Context,
    ) -> Result<Vec<Frame>> {
        let window = files::checked_window(&self.start, &self.end)?;
        let (selection, findings) = (Selection { symbols, window }, &mut context.findings);
        read::file(
            files::input(part),
            &part.name,
            &self.options,
            self.wanted(),
            selection,
            findings,
        )
    }

    fn choose(&self, found: Vec<String>, _: &mut Findings) -> Result<Vec<String>> {
        files::choose(self.symbols.as_ref(), &Exclude::new(&self.exclude), found)
    }

    fn assemble(&self, pieces: Vec<(String, Frame)>, context: &mut Context) -> Result<Frame> {
        let timing = Timing {
            interval: None,
            delay: self.delay,
            stamped: self.stamped,
            max_age: self.max_age,
            is_table: true,
        };
        let window = files::checked_window(&self.start, &self.end)?;
        files::assemble(pieces, timing, window, &mut context.findings)
    }
}
