//! The `fetch` node.

use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nodes::params::{Many, Relative};
use crate::nodes::{Context, Edge, Environment, Node, Part, Port, Source, Traits, Work};
use crate::sources::{bars, read, sample, synthetic};
use crate::table::{Findings, Frame, Span, time};

/// Bars from files, from the built-in sample, or made up.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Fetch {
    /// A file, a glob, or a list of them.
    path: Option<Many<Relative>>,
    /// Where the bars come from, if not from files.
    source: Option<Origin>,
    /// The symbols to keep; for `synthetic`, how many to make.
    symbols: Option<Many<String>>,
    /// The length of a bar.
    interval: Option<Span>,
    /// The first date to keep.
    start: Option<String>,
    /// The last date to keep.
    end: Option<String>,
    /// Scale prices by adjusted close ÷ close.
    adjust: Option<bool>,
    /// How many bars to make.
    #[schemars(range(min = 1, max = 20_000_000))]
    bars: Option<usize>,
    /// The lag-one autocorrelation of returns.
    #[schemars(range(min = -0.99, max = 0.99))]
    signal: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Origin {
    Sample,
    Synthetic,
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

    fn traits(&self) -> Traits {
        Traits {
            seeded: self.source == Some(Origin::Synthetic),
            unkeyed: &["path", "symbols"],
            ..Traits::default()
        }
    }
}

impl Source for Fetch {
    fn parts(&self, _: &Environment, _: &mut Findings) -> Result<Vec<Part>> {
        let made = |name| Part { name, file: None };
        let mut parts = Vec::new();
        match self.source {
            Some(Origin::Sample) => parts.push(made(sample::NAME.to_owned())),
            Some(Origin::Synthetic) => {
                let count: usize = self.symbols.as_ref().map_or(Ok(1), |s| s[0].parse())?;
                parts.extend((1..=count).map(|number| made(format!("SYN{number:03}"))));
            }
            None => {
                for path in self.path.iter().flat_map(|paths| paths.iter()) {
                    for file in glob::glob(&path.path().to_string_lossy())? {
                        let file = file?;
                        let name = file.file_name().unwrap_or_default().display().to_string();
                        let file = Some(file);
                        parts.push(Part { name, file });
                    }
                }
            }
        }
        ensure!(!parts.is_empty(), "no file matches `path`");
        Ok(parts)
    }

    fn read(&self, part: &Part, context: &mut Context) -> Result<Vec<Frame>> {
        if let Some(file) = &part.file {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            return read::plain_csv(std::fs::File::open(file)?, &stem);
        }
        if self.source == Some(Origin::Sample) {
            return read::plain_csv(flate2::read::GzDecoder::new(sample::BYTES), "");
        }
        let market = synthetic::Market {
            bars: self.bars.unwrap_or(2500),
            interval: self.interval.unwrap_or(Span::Fixed(time::DAY)),
            signal: self.signal.unwrap_or(0.0),
            drift: 0.0,
            volatility: 0.2,
        };
        let mut rng = crate::learn::rng(context.seed, 0);
        Ok(vec![market.generate(&part.name, &mut rng)])
    }

    fn choose(&self, mut found: Vec<String>) -> Result<Vec<String>> {
        let wanted = self.symbols.as_ref();
        if let Some(wanted) = wanted.filter(|_| self.source != Some(Origin::Synthetic)) {
            found.retain(|symbol| wanted.contains(symbol));
        }
        Ok(found)
    }

    fn assemble(&self, pieces: Vec<(String, Frame)>, _: &mut Context) -> Result<Frame> {
        let (_, frame) = pieces.first().context("no rows")?;
        let row = |date: &Option<String>, days: i64, or: usize| -> Result<usize> {
            let Some(date) = date else { return Ok(or) };
            let edge = time::from_date(date.parse()?) + days * time::DAY;
            Ok(frame.index.time.partition_point(|&time| time < edge))
        };
        let (first, end) = (row(&self.start, 0, 0)?, row(&self.end, 1, frame.len())?);
        let kept = frame.slice(first..end.max(first));
        Ok(bars::finish(&kept, self.adjust.unwrap_or(true)))
    }
}
