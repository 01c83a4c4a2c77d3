//! The `dwt` node.

use std::collections::HashSet;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::columns::{each_column, picked, with_warmup_at_most};
use crate::nodes::params::Many;
use crate::nodes::{Context, Edge, Inputs, Invalid, Node, Port, Traits, Transform, Width, Work};
use crate::signal::series::all_finite;
use crate::signal::wavelet::{self, Mode, Threshold, TrailingTransform, Wavelet};
use crate::table::{Axis, Column, Findings, Frame, Panel, Plot, Series};

const WIDEST: usize = 16_384;
const PICTURED_ROWS: usize = 120;

/// Denoises columns with a discrete wavelet transform, or splits them into wavelet bands. Each row
/// is computed from its own trailing window, in training as in testing, so nothing looks ahead. A
/// row whose window holds a gap is missing.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Dwt {
    /// Bars or features; a list is joined on the first one's rows.
    input: Many<String>,
    /// Haar, Daubechies (`db`) or Symlet (`sym`), named as in PyWavelets.
    #[serde(default = "default_wavelet")]
    wavelet: Wavelet,
    /// The number of detail levels. Level j holds swings of about 2^j to 2^(j+1) rows.
    #[serde(default = "default_level")]
    #[schemars(range(min = 1, max = 12))]
    level: usize,
    /// The trailing rows that each row uses. Unless given it is 256, or the next power of two from
    /// (taps - 1) × 2^level if that is more; `dbN` and `symN` have 2N taps.
    #[schemars(range(min = 2, max = WIDEST))]
    window: Option<usize>,
    /// For `denoised`: how to set the threshold that each detail coefficient's absolute value is
    /// compared with. The noise level is estimated from the median absolute value of the finest
    /// details.
    #[serde(default)]
    threshold: Threshold,
    /// For `denoised`: what the threshold does.
    #[serde(default)]
    mode: Mode,
    /// What to give for each column.
    #[serde(default)]
    output: Output,
    /// Names or globs of the columns to treat; all unless given. The others pass through.
    columns: Option<Many<String>>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Output {
    /// The column without its noise, under the same name.
    #[default]
    Denoised,
    /// The approximation and each detail level, which sum to the column: at level 2, `close` gives
    /// `close_a2`, `close_d2` and `close_d1`.
    Bands,
}

fn default_wavelet() -> Wavelet {
    Wavelet::Haar
}

fn default_level() -> usize {
    2
}

impl Dwt {
    fn window(&self) -> usize {
        let needed = || self.wavelet.window_needed(self.level).next_power_of_two();
        self.window.unwrap_or_else(|| needed().max(256))
    }

    fn names(&self, column: &str) -> Vec<String> {
        let details = (1..=self.level)
            .rev()
            .map(|level| format!("{column}_d{level}"));
        match self.output {
            Output::Denoised => vec![column.to_owned()],
            Output::Bands => [format!("{column}_a{}", self.level)]
                .into_iter()
                .chain(details)
                .collect(),
        }
    }

    fn transform(&self, frame: &Frame, picked: &[usize], transform: &TrailingTransform) -> Frame {
        // A value costs about as much here as twenty do in a simple pass.
        let columns = each_column(frame.columns.len(), 20 * frame.len(), |position| {
            let column = &frame.columns[position];
            if !picked.contains(&position) {
                return vec![column.clone()];
            }
            let named = self
                .names(&column.name)
                .into_iter()
                .zip(transform.apply(&column.values));
            named
                .map(|(name, values)| Column {
                    is_optional: column.is_optional,
                    ..Column::new(name, values)
                })
                .collect()
        });
        let transformed = frame.with_columns(columns.concat());
        with_warmup_at_most(frame.warmup + self.window() - 1, &transformed)
    }

    fn warn(&self, input: &Panel, have_gaps: &[bool], findings: &mut Findings) {
        let window = self.window();
        let needed = self.wavelet.window_needed(self.level);
        if window < needed {
            findings.warn(format!(
                "the window is under {needed} rows, so the coarsest level rests mostly on mirrored values"
            ));
        }
        for (frame, _) in input.frames.iter().zip(have_gaps).filter(|own| *own.1) {
            let text = format!(
                "each gap in the input leaves {window} rows missing; an `impute` node before this one fills gaps"
            );
            findings.about(&frame.symbol, 1, text);
        }
        if input.rows() > 0
            && input
                .frames
                .iter()
                .all(|frame| frame.len() - frame.warmup < window)
        {
            findings.warn(format!("there are too few rows to fill a window of {window}; shorten `window` or lower `level`"));
        }
    }

    /// The last rows of one column, raw and smoothed.
    fn draw(&self, raw: &Frame, smooth: &Frame, column: usize, findings: &mut Findings) {
        let rows = smooth.warmup.max(raw.len().saturating_sub(PICTURED_ROWS))..raw.len();
        let series = |name: &str, frame: &Frame| {
            let point = |row| {
                [
                    raw.index.time[row] as f64,
                    frame.columns[column].values[row],
                ]
            };
            Series::new(name, rows.clone().map(point))
        };
        let smoothed = match self.output {
            Output::Denoised => "denoised",
            Output::Bands => "approximation",
        };
        if !rows.is_empty() {
            let plot = Plot::Lines {
                x: Axis::Time(raw.index.clock),
                y: raw.columns[column].name.clone(),
                series: vec![series("raw", raw), series(smoothed, smooth)],
            };
            findings.figure(format!("Raw and {smoothed}"), plot);
        }
    }
}

impl Node for Dwt {
    fn ports(&self) -> Vec<Port> {
        vec![Port::features(&self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        Work::Transform(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        let (window, needed) = (self.window(), self.wavelet.window_needed(self.level));
        if window > WIDEST {
            let message = format!(
                "this wavelet and level need a window of {needed} rows, and the most is {WIDEST}"
            );
            return Err(
                Invalid::new("level", message).help("lower the level, or choose a shorter wavelet")
            );
        }
        if window < self.wavelet.low_pass().len().max(1 << self.level) {
            let message =
                format!("a window of {window} rows is too short for this wavelet and level");
            return Err(Invalid::new("window", message).help(format!("they need {needed} rows")));
        }
        Ok(())
    }

    fn width(&self, input: Width) -> Width {
        Width::doubles(input.columns * self.names("").len())
    }

    fn traits(&self) -> Traits {
        Traits {
            lookback: self.window() - 1,
            cheap: true,
            streams: true,
            ..Traits::default()
        }
    }
}

impl Transform for Dwt {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let (input, findings, window) = (inputs.input(), &mut context.findings, self.window());
        let picked = picked(input, self.columns.as_ref())?;
        let output = match self.output {
            Output::Denoised => wavelet::Output::Denoised(self.threshold, self.mode),
            Output::Bands => wavelet::Output::Bands,
        };
        let transform = TrailingTransform::new(self.wavelet, self.level, window, output);
        let (panel, have_gaps) = input.map_noting(|frame| {
            let has_gap =
                |&column: &usize| !all_finite(&frame.columns[column].values[frame.warmup..]);
            (
                self.transform(frame, &picked, &transform),
                picked.iter().any(has_gap),
            )
        });

        let mut names = HashSet::new();
        if let Some(name) = panel.names().into_iter().find(|&name| !names.insert(name)) {
            bail!("the input already has a column `{name}`; leave it out with a `select` node");
        }
        self.warn(input, &have_gaps, findings);
        if let (Some(raw), Some(&column)) = (input.frames.first(), picked.first()) {
            self.draw(&raw.loaded(), &panel.frames[0], column, findings);
        }
        Ok(panel)
    }
}
