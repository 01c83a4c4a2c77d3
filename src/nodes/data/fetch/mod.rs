//! The `fetch` node: bars from files, a provider, the built-in sample, or made up.

mod checks;
mod screen;
mod universe;

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Choice, files};
use crate::nodes::params::{Many, Relative};
use crate::nodes::{
    Context, Edge, Environment, Invalid, Node, Part, Port, Screen, Source, Traits, Work,
};
use crate::sources::providers::{Download, Provider};
use crate::sources::read::{Options, Wanted};
use crate::sources::synthetic::Market;
use crate::sources::timing::{Stamped, Timing};
use crate::sources::window::Window;
use crate::sources::{bars, currency, sample};
use crate::table::time::DAY;
use crate::table::{Clock, Findings, Frame, Span};
use universe::Universe;

/// Loads bars (`open`, `high`, `low`, `close`, `volume`) from files or from a `source`. A file of
/// closes alone is enough if no other node needs more.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Fetch {
    /// A file, a glob, or a list of them: CSV (also gzipped or zipped), Parquet, Feather, xlsx
    /// or JSON. A folder stands for the Parquet or Feather data set in it.
    path: Option<Many<Relative>>,
    /// Where the bars come from, if not from `path`.
    source: Option<Origin>,
    /// The symbols to keep or to download. For `synthetic`, how many to make (1 by default).
    symbols: Option<Many<String>>,
    /// Names or globs of symbols or files to leave out.
    exclude: Option<Many<String>>,
    /// The length of a bar. By default `1d`, or for files the commonest gap between their rows.
    interval: Option<Span>,
    /// The first date to keep.
    start: Option<String>,
    /// The last date to keep.
    end: Option<String>,
    /// Which symbols may be held at each time: a file with the columns `symbol`, `from` and `to`,
    /// or a map of rules. Other symbols are not trained on, ranked or bought. The table `universe`
    /// lists the periods of membership.
    universe: Option<Universe>,
    #[serde(skip)]
    spells: crate::sources::universe::Cache,
    /// Scale all four prices by adjusted close ÷ close, where the source has it, and divide the
    /// volume by the same factor. The first bar kept has its quoted prices.
    #[serde(default = "yes")]
    adjust: bool,
    /// Further columns of numbers or text to keep from the files.
    extra: Option<Many<String>>,
    /// How long after its timestamp a bar becomes known. By default it is known when its period
    /// ends.
    delay: Option<Span>,
    /// Whether a timestamp marks the start or the end of its period. By default quantdag allows for
    /// both, which can delay a join by up to one period.
    stamped: Option<Stamped>,
    /// How long a join carries a row forward after it becomes known. The default is three periods
    /// or two weeks, whichever is longer.
    max_age: Option<Span>,
    #[serde(flatten)]
    options: Options,
    /// For `synthetic`: how many bars each symbol has (2500 by default). Asking for more leaves the
    /// earlier bars unchanged.
    #[schemars(range(min = 1, max = 20_000_000))]
    bars: Option<usize>,
    /// For `synthetic`: the lag-one autocorrelation of returns (0 by default).
    #[schemars(range(min = -0.99, max = 0.99))]
    signal: Option<f64>,
    /// For `synthetic`: the mean return in a year (0 by default).
    #[schemars(range(min = -1.0, max = 1.0))]
    drift: Option<f64>,
    /// For `synthetic`: the annual volatility (0.2 by default).
    #[schemars(range(min = 0.0, max = 2.0))]
    volatility: Option<f64>,
}

fn yes() -> bool {
    true
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Origin {
    Sample,
    Synthetic,
    Yahoo,
    Binance,
    Tiingo,
}

impl Fetch {
    fn provider(&self) -> Option<Provider> {
        match self.source? {
            Origin::Yahoo => Some(Provider::Yahoo),
            Origin::Binance => Some(Provider::Binance),
            Origin::Tiingo => Some(Provider::Tiingo),
            Origin::Sample | Origin::Synthetic => None,
        }
    }

    fn is_synthetic(&self) -> bool {
        self.source == Some(Origin::Synthetic)
    }

    fn interval(&self) -> Span {
        self.interval.unwrap_or(Span::Fixed(DAY))
    }

    fn window(&self) -> Result<Window> {
        files::checked_window(&self.start, &self.end)
    }

    fn wanted(&self) -> Wanted<'_> {
        Wanted::Bars {
            extra: self.extra.as_deref().unwrap_or_default(),
        }
    }

    fn download<'a>(
        &self,
        provider: Provider,
        symbol: &'a str,
        environment: &Environment,
    ) -> Result<Download<'a>> {
        Ok(Download {
            provider,
            symbol,
            interval: self.interval(),
            window: self.window()?,
            refresh: environment.refresh,
            offline: environment.offline,
        })
    }

    fn market(&self) -> Market {
        Market {
            bars: self.bars.unwrap_or(2500),
            interval: self.interval(),
            signal: self.signal.unwrap_or(0.0),
            drift: self.drift.unwrap_or(0.0),
            volatility: self.volatility.unwrap_or(0.2),
        }
    }

    /// 0 if `symbols` is not a count.
    fn synthetic_symbols(&self) -> usize {
        match self.symbols.as_deref() {
            None => 1,
            Some([count]) => count.parse().unwrap_or(0),
            Some(_) => 0,
        }
    }
}

impl Node for Fetch {
    fn ports(&self) -> Vec<Port> {
        Vec::new()
    }

    fn output(&self) -> Edge {
        Edge::Bars
    }

    fn work(&self) -> Work<'_> {
        Work::Source(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        self.check_relevance()?;
        files::window(&self.start, &self.end)?;
        files::check_options(&self.options)?;
        files::check_max_age(self.max_age)?;
        let taken = [
            &bars::COLUMNS[..],
            &["time", "symbol", bars::ADJUSTED_CLOSE],
        ]
        .concat();
        files::check_names("extra", self.extra.as_deref().unwrap_or_default(), &taken)?;
        self.check_universe()?;
        let wrong_interval = |message: &str| Invalid::new("interval", message);
        if self.interval().is_zero() {
            return Err(wrong_interval("a bar cannot have no length"));
        }
        if let Some(provider) = self.provider() {
            let offered = provider.interval_code(self.interval());
            offered.map_err(|fault| wrong_interval(&fault.to_string()))?;
            let is_symbol = |symbol: &String| (1..=64).contains(&symbol.len());
            if !self
                .symbols
                .as_ref()
                .is_some_and(|s| s.iter().all(is_symbol))
            {
                return Err(Invalid::new("symbols", "name the `symbols` to download"));
            }
        }
        match self.source {
            Some(Origin::Synthetic) => self.check_synthetic(),
            Some(Origin::Sample) if self.interval() != Span::Fixed(DAY) => {
                Err(wrong_interval("the sample is daily").help("make longer bars with `resample`"))
            }
            _ => Ok(()),
        }
    }

    fn traits(&self) -> Traits {
        Traits {
            seeded: self.is_synthetic(),
            unkeyed: &["path", "symbols", "exclude"],
            ..Traits::default()
        }
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        Ok(Vec::from_iter(self.universe_file()))
    }
}

impl Source for Fetch {
    fn check_origin(&self, has_table: bool) -> Result<(), Invalid> {
        let (message, help) = match (has_table || self.path.is_some(), self.source.is_some()) {
            (true, false) | (false, true) => return Ok(()),
            _ if has_table => (
                "its rows are a table in memory, so it takes no `source`",
                "remove it, or set it to null",
            ),
            _ => (
                "give either `path` or `source`",
                "try `path: prices/*.csv` or `source: sample`",
            ),
        };
        Err(Invalid::new("source", message).help(help))
    }

    fn parts(&self, environment: &Environment, findings: &mut Findings) -> Result<Vec<Part>> {
        let built_in = |name| Part {
            name,
            ..Part::default()
        };
        if let Some(paths) = &self.path {
            return files::parts(paths);
        }
        let Some(provider) = self.provider() else {
            let numbers = 1..=self.synthetic_symbols();
            return Ok(match self.is_synthetic() {
                true => numbers
                    .map(|number| built_in(format!("SYN{number:03}")))
                    .collect(),
                false => vec![built_in(sample::NAME.to_owned())],
            });
        };
        let mut symbols = self.symbols.as_deref().unwrap_or_default().to_vec();
        symbols.sort();
        symbols.dedup();
        let symbols = Choice::new(None, self.exclude.as_ref()).symbols(symbols, findings)?;
        let part = |name: String| {
            let download = self.download(provider, &name, environment)?;
            let file = Some(download.ensure(&environment.downloads, findings)?);
            Ok(Part {
                name,
                file,
                is_optional: true,
                table: None,
            })
        };
        symbols.into_iter().map(part).collect()
    }

    fn choice(&self) -> Choice<'_> {
        let symbols = self.symbols.as_ref().filter(|_| !self.is_synthetic());
        match self.provider() {
            // It is made before downloading.
            Some(_) => Choice::default(),
            None => Choice::new(symbols, self.exclude.as_ref()),
        }
    }

    fn symbols(&self, part: &Part) -> Result<Vec<String>> {
        match self.is_synthetic() {
            true => Ok(vec![part.name.clone()]),
            false => files::symbols(part, &self.options, self.wanted()),
        }
    }

    fn read(
        &self,
        part: &Part,
        symbols: Option<&[String]>,
        context: &mut Context,
    ) -> Result<Vec<Frame>> {
        let findings = &mut context.findings;
        if let Some((provider, file)) = self.provider().zip(part.file.as_ref()) {
            let download = self.download(provider, &part.name, &Environment::default())?;
            return Ok(vec![download.read(file, self.adjust, findings)?]);
        }
        if self.is_synthetic() {
            let mut rng = crate::numeric::rng(context.seed, 0);
            return Ok(vec![self.market().generate(&part.name, &mut rng)]);
        }
        files::read(
            part,
            &self.options,
            self.wanted(),
            symbols,
            self.window()?,
            findings,
        )
    }

    fn review(&self, found: &[String], findings: &mut Findings) -> Result<()> {
        if let Some(file) = self.universe_file() {
            let symbols = self.symbols.as_ref().filter(|_| !self.is_synthetic());
            let choice = Choice::new(symbols, self.exclude.as_ref());
            let spells = self.spells.reload(&file)?;
            spells.report(found, |symbol| choice.takes(symbol), findings);
        }
        Ok(())
    }

    fn screen(&self) -> Option<&dyn Screen> {
        self.rules().map(|_| self as &dyn Screen)
    }

    fn assemble(&self, pieces: Vec<(String, Frame)>, context: &mut Context) -> Result<Frame> {
        let timing = Timing {
            interval: self.interval.or(self.source.map(|_| self.interval())),
            delay: self.delay,
            stamped: self.stamped.or(self.source.map(|_| Stamped::Start)),
            max_age: self.max_age,
            is_table: false,
        };
        let findings = &mut context.findings;
        let mut frame = files::assemble(pieces, timing, self.window()?, findings)?;
        if frame.index.clock == Clock::Date {
            frame = currency::repair_if_faulty(frame, findings);
        }
        if let Some(file) = self.universe_file() {
            frame.index.member = Some(self.spells.get(&file)?.members(&frame, findings)?);
        }
        Ok(bars::finish(&frame, self.adjust, findings))
    }
}
