//! The `command` node: a program of the user's, in any language, as a cached step.

mod answer;
mod predictions;
mod program;

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::{Many, Relative};
use super::{Context, Edge, Inputs, Invalid, Kind, Node, Port, Traits, Transform, Work, data};
use crate::sources::export;
use crate::table::{Frame, Panel};
use answer::Answer;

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
    run: Vec<Relative>,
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

impl Command {
    fn mentions(&self, placeholder: &str) -> bool {
        self.run.iter().any(|word| word.text.contains(placeholder))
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
        Work::Transform(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        match [program::INPUT, program::OUTPUT]
            .into_iter()
            .find(|word| !self.mentions(word))
        {
            None => Ok(()),
            Some(word) => Err(Invalid::new("run", format!("no argument holds `{word}`"))
                .help(r#"write it as in `[python3, mine.py, "{input}", "{output}"]`"#)),
        }
    }

    fn traits(&self) -> Traits {
        Traits {
            lookback: Traits::ALL_HISTORY,
            across_symbols: self.across_symbols,
            seeded: self.mentions(program::SEED),
            runs_command: true,
            ..Traits::default()
        }
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = program::scripts(&self.run);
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
        let folder = tempfile::Builder::new().prefix("quantdag-").tempdir();
        let folder = folder.context("cannot make a temporary folder")?;
        let [input, output] = ["input", "output"].map(|stem| match self.format {
            Format::Csv => folder.path().join(format!("{stem}.csv")),
            Format::Parquet => folder.path().join(format!("{stem}.parquet")),
        });
        let file = File::create(&input)?;
        match self.format {
            Format::Csv => export::write_csv(&handed, BufWriter::new(file))?,
            Format::Parquet => export::write_parquet(&handed, file)?,
        }
        program::run(&self.run, &input, &output, context.seed)?;
        let is_prediction = self.output == Output::Predictions;
        let label_names = labels.map(Panel::names).unwrap_or_default();
        let wanted = |name: &str| match is_prediction {
            true => predictions::is_column(name),
            false => !label_names.contains(&name),
        };
        let answer = Answer::read(&output, rows, &wanted).context("the program's output")?;
        if is_prediction
            && labels.is_some_and(|l| predictions::takes_probability_for_score(&answer, l))
        {
            context.findings.warn(
                "every `score` lies between 0 and 1, so the long class is always predicted; write a \
                 probability as `p_CLASS`, such as `p_up`",
            );
        }
        match is_prediction {
            true => predictions::from(&answer, rows, labels).context("the program's output"),
            false => answer.features(rows).context("the program's output"),
        }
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
