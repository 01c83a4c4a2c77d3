//! `quantdag export`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::arguments::{Common, File};
use super::console;
use crate::report::text::{self, printable};

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    file: File,
    /// The model file to write
    #[arg(long, value_name = "FILE", default_value = "model.qd")]
    to: PathBuf,
}

pub fn export(common: &Common, arguments: &Export) -> Result<()> {
    let (engine, bar) = common.engine()?;
    let exported = engine.export(&arguments.file.load(&engine)?, &arguments.to)?;
    drop(bar);
    if common.json {
        return console::print_json(&exported);
    }
    console::warnings(&exported.warnings);
    let path = exported.path.display();
    let trained = exported
        .training_end
        .map(|end| format!(", trained to {end}"));
    let sources = exported
        .sources
        .iter()
        .map(|name| format!(" --set {name}.path=FILE"));
    let lines = [
        format!(
            "Wrote {path} ({} MB): {} with bars to {}{}.",
            text::fixed((exported.bytes as f64 / 1e6).max(0.1), 1),
            text::count(exported.symbols, "symbol"),
            exported.last_bar,
            trained.unwrap_or_default()
        ),
        format!(
            "To predict, give it bars that start on or before {}: quantdag predict --model {path}{}{}",
            exported.last_bar,
            String::from_iter(sources),
            if exported.holds_code {
                " --allow-commands"
            } else {
                ""
            }
        ),
    ];
    console::print(&String::from_iter(
        lines.map(|line| printable(&line) + "\n"),
    ))
}
