//! The `command` node: a program of the user's, in any language, as a cached step.

mod answer;
mod arguments;
mod predictions;
mod program;
mod watchdog;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

use super::params::{Many, Relative, spelled};
use super::{Context, Edge, Fit, Inputs, Invalid, Kind, Node, Port, Traits, Transform, Work, data};
use crate::learn::TooFewRows;
use crate::sources::export;
use crate::table::{Frame, Panel, Span};
use answer::Answer;
use arguments::{INPUT, MODEL, OUTPUT, PARAMS, RESERVED, SEED, mentions};
use predictions::Horizon;

pub const KINDS: &[Kind] = &[Kind::of::<Command>(
    "command",
    &[r#"{input: prices, run: [python3, streak.py, "{input}", "{output}"]}"#],
)];

/// Your own program. It reads the file named by `{input}` and writes `{output}`, both laid out as
/// `show` prints: `time`, `symbol`, then columns. It runs only with `--allow-commands`, and what
/// depends on it is marked unverified until `audit` passes.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Command {
    /// The bars or features that the program reads.
    input: Many<String>,
    /// Labels to learn from. The program then runs for each fold, and its input has their columns,
    /// empty on every row that it may not learn from.
    labels: Option<String>,
    /// The program and its arguments, with no shell. It runs in the folder of the pipeline file.
    /// `{input}`, `{output}` and `{seed}` are filled in.
    #[schemars(length(min = 1, max = 1000))]
    run: Option<Vec<Relative>>,
    /// With `predict`, in place of `run`: a program that learns from one fold's training rows in
    /// `{input}`, and saves what it has learnt as the file `{model}`.
    #[schemars(length(min = 1, max = 1000))]
    fit: Option<Vec<Relative>>,
    /// A program that loads `{model}`, reads rows without labels from `{input}`, and writes `{output}`.
    #[schemars(length(min = 1, max = 1000))]
    predict: Option<Vec<Relative>>,
    /// How many earlier rows `fit` and `predict` need before each row, as for a sequence model.
    /// The default is none.
    #[schemars(range(max = 1_000_000))]
    lookback: Option<usize>,
    /// Values for the program, which can be set, swept and tuned as `NODE.params.NAME`. In its
    /// arguments, `{NAME}` becomes one value, and `{params}` a JSON file that holds them all.
    params: Option<BTreeMap<String, Value>>,
    /// How long one call of a program may take before it is stopped: seconds, or a span such as `10m`.
    timeout: Option<Timeout>,
    /// Further files, or globs, whose change makes the program run again. Arguments that name a
    /// script (`.py`, `.R`, `.sh`, `.jl`, `.js` and the like) and a program given by its path count
    /// without being listed.
    files: Option<Many<Relative>>,
    /// What the program writes. Predictions need a column `score`, or one `p_CLASS` for each class.
    #[serde(default)]
    output: Output,
    /// The format of the input file. The output may be in either.
    #[serde(default)]
    format: Format,
    /// Whether the program compares symbols, and so needs `scope: pooled`.
    #[serde(default)]
    across_symbols: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Output {
    #[default]
    Features,
    Predictions,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Csv,
    Parquet,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Timeout {
    #[schemars(extend("exclusiveMinimum" = 0, "maximum" = 1_000_000_000))]
    Seconds(f64),
    Span(Span),
}

impl Timeout {
    fn duration(self) -> Duration {
        match self {
            Timeout::Seconds(seconds) => Duration::from_secs_f64(seconds),
            Timeout::Span(span) => Duration::from_micros(span.longest() as u64),
        }
    }
}

/// What reading a program's output needs to know of the labels that it learnt from.
#[derive(Default, Serialize, Deserialize)]
struct Learnt {
    names: Vec<String>,
    horizons: Vec<Horizon>,
}

impl Learnt {
    fn from(labels: Option<&Panel>) -> Self {
        labels.map_or_else(Self::default, |labels| Self {
            names: labels.names().into_iter().map(String::from).collect(),
            horizons: predictions::horizons(labels),
        })
    }
}

impl Command {
    /// Each program that is given: its parameter, its words, and the placeholders that it needs.
    fn programs(&self) -> impl Iterator<Item = (&str, &[Relative], &[&str])> {
        let all: [(_, _, &[&str]); 3] = [
            ("run", &self.run, &[INPUT, OUTPUT]),
            ("fit", &self.fit, &[INPUT, MODEL]),
            ("predict", &self.predict, &[MODEL, INPUT, OUTPUT]),
        ];
        all.into_iter()
            .filter_map(|(parameter, words, needs)| Some((parameter, words.as_deref()?, needs)))
    }

    fn mentions(&self, name: &str) -> bool {
        self.programs().any(|(_, words, _)| mentions(words, name))
    }

    fn param(&self, name: &str) -> Option<String> {
        self.params.as_ref()?.get(name).map(spelled)
    }

    fn check_programs(&self) -> Result<(), Invalid> {
        let (parameter, message) = match (&self.run, &self.fit, &self.predict) {
            (Some(_), None, None) if self.lookback.is_some() => (
                "lookback",
                "`run` is given every earlier row, so it takes no `lookback`",
            ),
            (Some(_), None, None) | (None, Some(_), Some(_)) => return Ok(()),
            (Some(_), ..) => ("run", "give either `run`, or `fit` and `predict`"),
            (None, None, None) => ("kind", "`command` needs `run`, or `fit` and `predict`"),
            (None, Some(_), None) => ("fit", "`fit` needs a `predict` beside it"),
            (None, None, Some(_)) => ("predict", "`predict` needs a `fit` beside it"),
        };
        Err(Invalid::new(parameter, message))
    }

    /// A param that reaches no program would make a sweep of it compare equal results.
    fn check_param(&self, name: &str) -> Result<(), Invalid> {
        let invalid = |message: String| Invalid::new(PARAMS, message).inside(name);
        if RESERVED.contains(&name) {
            let invalid = invalid(format!("a param cannot be called `{name}`"));
            return Err(invalid.help(format!("quantdag fills in `{{{name}}}` itself")));
        }
        match self.mentions(name) || self.mentions(PARAMS) {
            true => Ok(()),
            false => Err(invalid(format!("no argument holds `{{{name}}}`")).help(format!(
                r#"add the argument "{{{name}}}", or "{{params}}" for a JSON file of all params"#
            ))),
        }
    }

    /// The file in `folder` that a placeholder stands for.
    fn file(&self, folder: &TempDir, name: &str) -> Option<PathBuf> {
        let ending = match (name, self.format) {
            (INPUT | OUTPUT, Format::Csv) => "csv",
            (INPUT | OUTPUT, Format::Parquet) => "parquet",
            (PARAMS, _) if self.params.is_some() => "json",
            (MODEL, _) if self.fit.is_some() => "bin",
            _ => return None,
        };
        Some(folder.path().join(name).with_extension(ending))
    }

    /// Hands a program `rows` and any `model`, and returns the file that it wrote for the placeholder
    /// `answer`. The file lasts as long as the folder.
    fn call(
        &self,
        words: Option<&[Relative]>,
        (rows, model): (&Panel, Option<&[u8]>),
        answer: &str,
        context: &Context,
    ) -> Result<(PathBuf, TempDir)> {
        let folder = tempfile::Builder::new().prefix("quantdag-").tempdir();
        let folder = folder.context("cannot make a temporary folder")?;
        let path = |name| self.file(&folder, name).expect("it stands for a file");
        let write = || {
            let input = File::create(path(INPUT))?;
            match self.format {
                Format::Csv => export::write_csv(rows, input)?,
                Format::Parquet => export::write_parquet(rows, input)?,
            }
            if let Some(params) = &self.params {
                fs::write(path(PARAMS), serde_json::to_vec(params)?)?;
            }
            if let Some(model) = model {
                fs::write(path(MODEL), model)?;
            }
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write in {}", folder.path().display()))?;
        let value = |name: &str| match self.file(&folder, name) {
            Some(file) => Some(file.display().to_string()),
            // Most libraries take a seed of 31 bits.
            None if name == SEED => Some((context.seed >> 33).to_string()),
            None => self.param(name),
        };
        let (words, answer) = (
            arguments::filled(words.unwrap_or_default(), value),
            path(answer),
        );
        program::run(
            &words,
            &answer,
            self.timeout.map(Timeout::duration),
            context,
        )?;
        Ok((answer, folder))
    }

    fn read(
        &self,
        (output, _folder): (PathBuf, TempDir),
        rows: &Panel,
        learnt: &Learnt,
        context: &mut Context,
    ) -> Result<Panel> {
        let wanted = |name: &str| match self.output {
            Output::Predictions => predictions::is_column(name),
            Output::Features => learnt.names.iter().all(|label| label != name),
        };
        let mut read = || {
            let answer = Answer::read(&output, rows, &wanted)?;
            if self.output == Output::Features {
                return answer.features(rows);
            }
            if predictions::takes_probability_for_score(&answer, &learnt.horizons) {
                context.findings.warn(
                    "every `score` lies between 0 and 1, so the long class is always predicted; write a \
                     probability as `p_CLASS`, such as `p_up`",
                );
            }
            predictions::from(&answer, rows, &learnt.horizons)
        };
        read().context("the program's output")
    }
}

impl Node for Command {
    fn ports(&self) -> Vec<Port> {
        [Port::features(&self.input)]
            .into_iter()
            .chain(Port::labels(self.labels.as_deref()))
            .collect()
    }

    fn output(&self) -> Edge {
        match self.output {
            Output::Features => Edge::Features,
            Output::Predictions => Edge::Predictions,
        }
    }

    fn work(&self) -> Work<'_> {
        match self.fit {
            Some(_) => Work::Fitted(self),
            None => Work::Transform(self),
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        self.check_programs()?;
        for (parameter, words, needs) in self.programs() {
            if let Some(name) = needs.iter().find(|name| !mentions(words, name)) {
                let example = Vec::from_iter(needs.iter().map(|name| format!(r#""{{{name}}}""#)));
                let help = format!(
                    "write it as in `[python3, mine.py, {}]`",
                    example.join(", ")
                );
                return Err(
                    Invalid::new(parameter, format!("no argument holds `{{{name}}}`")).help(help),
                );
            }
        }
        if self.timeout.is_some_and(|own| own.duration().is_zero()) {
            return Err(Invalid::new("timeout", "`timeout` cannot be zero"));
        }
        let mut names = self.params.iter().flat_map(BTreeMap::keys);
        names.try_for_each(|name| self.check_param(name))
    }

    fn traits(&self) -> Traits {
        Traits {
            lookback: match self.fit {
                Some(_) => self.lookback.unwrap_or(0),
                None => Traits::ALL_HISTORY,
            },
            across_symbols: self.across_symbols,
            seeded: self.mentions(SEED),
            runs_command: true,
            unkeyed: &["timeout"],
            ..Traits::default()
        }
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let scripts =
            |(_, words, _)| arguments::scripts(&arguments::filled(words, |name| self.param(name)));
        let mut files = Vec::from_iter(self.programs().flat_map(scripts));
        for written in self.files.iter().flat_map(|files| files.iter()) {
            files.extend(data::matching(written)?);
        }
        Ok(files)
    }
}

impl Transform for Command {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let (rows, labels) = (inputs.input(), inputs.optional("labels"));
        let handed = rows.map(|frame| with_labels(frame, labels))?;
        let output = self.call(self.run.as_deref(), (&handed, None), OUTPUT, context)?;
        self.read(output, rows, &Learnt::from(labels), context)
    }
}

impl Fit for Command {
    /// With the file that `fit` saved.
    type State = (Learnt, Vec<u8>);

    fn fit(&self, training: &Inputs, context: &mut Context) -> Result<Self::State> {
        let (rows, labels) = (training.input(), training.optional("labels"));
        // Without labels, nothing would tell the program which rows it may learn from.
        let handed = rows.map(|frame| match labels {
            Some(_) => with_labels(frame, labels),
            None => Ok(frame.take(&frame.trainable_rows())),
        })?;
        let learnt = Learnt::from(labels);
        let has_labels = |frame: &Frame| {
            let columns = learnt.names.iter().filter_map(|name| frame.get(name));
            columns
                .flat_map(|column| column.values.iter())
                .any(|label| !label.is_nan())
        };
        if handed.rows() == 0 || labels.is_some() && !handed.frames.iter().any(has_labels) {
            bail!(TooFewRows);
        }
        let (model, _folder) = self.call(self.fit.as_deref(), (&handed, None), MODEL, context)?;
        Ok((
            learnt,
            fs::read(model).context("cannot read the model that `fit` saved")?,
        ))
    }

    fn apply(
        &self,
        (learnt, model): &Self::State,
        rows: &Inputs,
        context: &mut Context,
    ) -> Result<Panel> {
        let rows = rows.input();
        let output = self.call(
            self.predict.as_deref(),
            (rows, Some(model)),
            OUTPUT,
            context,
        )?;
        self.read(output, rows, learnt, context)
    }
}

/// A label stays only on the rows that a model of our own would learn from.
fn with_labels(frame: &Frame, labels: Option<&Panel>) -> Result<Frame> {
    let mut handed = frame.clone();
    let mut learnable = vec![None; frame.len()];
    for row in frame.trainable_rows() {
        learnable[row] = Some(row);
    }
    let own = labels.and_then(|labels| labels.get(&frame.symbol));
    for column in own.into_iter().flat_map(Frame::shown) {
        if frame.get(&column.name).is_some() {
            bail!("a feature is named `{}`, as the labels are", column.name);
        }
        handed.columns.push(column.gather(&learnable));
    }
    Ok(handed)
}
