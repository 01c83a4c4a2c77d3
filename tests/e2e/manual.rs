//! The manual and the shipped pipelines: they run, and the generated pages are current.

use std::path::{Path, PathBuf};

use quantdag::Pipeline;

use crate::fixtures::scores;
use crate::support::{Output, Project, metric};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn matching(pattern: &str) -> Vec<PathBuf> {
    glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(ROOT)))
        .unwrap()
        .flatten()
        .collect()
}

/// The path and the text of each page that a pattern matches.
fn pages(patterns: &[&str]) -> Vec<(PathBuf, String)> {
    (patterns.iter().flat_map(|pattern| matching(pattern)))
        .map(|page| (page.clone(), std::fs::read_to_string(page).unwrap()))
        .collect()
}

/// Whether a page has a heading that a link can name as `#anchor`.
fn has_heading(page: &str, anchor: &str) -> bool {
    let is_kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    let headings = page.lines().filter(|line| line.starts_with('#'));
    headings.map(str::to_lowercase).any(|heading| {
        let words: String = heading.chars().filter(is_kept).collect();
        words.trim().replace(' ', "-") == anchor
    })
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
}

#[test]
fn the_node_reference_is_current() {
    let written = std::fs::read_to_string(Path::new(ROOT).join("docs/nodes.md")).unwrap();
    assert!(
        written == Project::new("").ok(&["nodes", "--markdown"]),
        "run `quantdag nodes --markdown > docs/nodes.md`"
    );
}

#[test]
fn every_command_is_documented() {
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/commands.md")).unwrap();
    let project = Project::new("");
    let help = project.ok(&["--help"]);
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for command in listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|command| *command != "help")
    {
        assert!(page.contains(&format!("`{command}")), "{command}");
        let help = project.ok(&[command, "--help"]);
        let options = help
            .lines()
            .filter(|line| line.trim_start().starts_with('-'))
            .filter_map(|line| line.split([' ', '.']).find(|word| word.starts_with("--")));
        for option in options.filter(|option| *option != "--help") {
            assert!(page.contains(option), "{command} {option}");
        }
    }
    assert!(
        project
            .ok(&["completions", "bash"])
            .contains("--allow-commands")
    );
}

#[test]
fn every_pipeline_in_the_manual_is_valid_and_every_link_leads_somewhere() {
    for (page, text) in pages(&["*.md", "docs/**/*.md"]) {
        let whole = |yaml: &&str| {
            yaml.lines().any(|line| line.starts_with("nodes:")) && !yaml.contains("extends:")
        };
        for yaml in blocks(&text)
            .filter(|(language, _)| *language == "yaml")
            .map(|(_, yaml)| yaml)
            .filter(whole)
        {
            Pipeline::parse(&page, yaml, &[]).unwrap_or_else(|error| panic!("{error}\n{yaml}"));
        }
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name(file),
            };
            assert!(target.exists(), "{page:?}: {link}");
            assert!(
                anchor.is_empty() || has_heading(&std::fs::read_to_string(target).unwrap(), anchor),
                "{page:?}: {link}"
            );
        }
    }
}

/// Runs a page's `sh` blocks in turn in the project's folder, and counts them. A `yaml` block that starts with a comment
/// naming a file is saved there first. Commands that need more than the folder holds are in `bash` blocks.
#[cfg(unix)]
fn follow(page: &Path, text: &str, project: &Project) -> usize {
    let binaries = Path::new(env!("CARGO_BIN_EXE_quantdag"))
        .parent()
        .unwrap()
        .display();
    let mut ran = 0;
    for (language, block) in blocks(text) {
        let file = block
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("# "))
            .filter(|name| name.ends_with(".yaml"));
        if let Some(file) = file.filter(|_| language == "yaml") {
            project.write(file, block);
        } else if language == "sh" {
            let mut shell = std::process::Command::new("sh");
            shell
                .args(["-ec", block])
                .current_dir(project.path(""))
                .env("PATH", format!("{binaries}:{}", env!("PATH")));
            let output = Output::from(shell.output().unwrap());
            assert_eq!(
                output.code,
                Some(0),
                "{page:?}:\n{block}\n{}",
                output.stderr
            );
            ran += 1;
        }
    }
    ran
}

#[cfg(unix)]
#[test]
fn the_commands_in_the_manual_work_as_written() {
    let mut ran = 0;
    for (page, text) in pages(&["README.md", "docs/*.md"]) {
        let project = Project::new("");
        for shipped in [
            matching("pipelines/*.yaml"),
            matching("examples/command/*.*"),
        ]
        .concat()
        {
            let name = shipped.strip_prefix(ROOT).unwrap().to_str().unwrap();
            project.write(name, std::fs::read(&shipped).unwrap());
        }
        ran += follow(&page, &text, &project);
    }
    assert!(ran > 5);
}

#[cfg(unix)]
#[test]
fn each_guide_works_as_written_in_an_empty_folder() {
    let guides = pages(&["docs/guides/*.md"]);
    assert!(guides.len() >= 5);
    for (page, text) in guides {
        assert!(follow(&page, &text, &Project::new("")) > 0, "{page:?}");
    }
}

#[test]
fn init_writes_a_project_that_runs_and_overwrites_nothing() {
    let project = Project::new("");
    project.write(".gitignore", "mine");
    project.ok(&["init"]);
    assert!(
        project
            .read("pipeline.yaml")
            .starts_with("# yaml-language-server: $schema=quantdag.schema.json\n")
    );
    assert_eq!(
        project.read("quantdag.schema.json"),
        project.ok(&["schema"])
    );
    assert!(project.ok(&["run"]).contains("buy and hold"));
    assert!(project.read("reports/pipeline/index.html").contains("AAPL"));
    assert!(
        project.ok(&["graph"]).contains("flowchart")
            && project
                .ok(&["graph", "--format", "dot"])
                .contains("digraph")
    );
    project.fails(2, &["init"]);
    assert_eq!(project.read(".gitignore"), "mine");
}

/// What cuts each pipeline of the repository down to a moment.
fn cut_down(name: &str, is_shipped: bool) -> Vec<&'static str> {
    let one_stock = ["prices={kind: fetch, source: sample, symbols: IBM, start: 2006-01-01}"];
    let more: &[&str] = match name {
        "study1_wavelets" => &[
            "model.trees=3",
            "tuned.population=4",
            "tuned.generations=2",
            "tuned.trials=3",
        ],
        "study2_regimes" => &[
            "forest.trees=30",
            "regimes.clusters.max=4",
            "dense.epochs=1",
            "cnn.epochs=1",
            "lstm.epochs=1",
            "lstm.units=[4]",
        ],
        "study3_ensembles" => {
            return vec!["prices.start=2005-01-01", "split.test=1y", "net.layers=[8]"];
        }
        "meta_label" => &["meta.trees=5", "split.train=500"],
        "walk_forward_rule" => &["split.train=2y"],
        "study5_crossover" => &["net.epochs=2"],
        "ensemble" => {
            return vec![
                "prices={kind: fetch, source: sample, start: 2006-01-01}",
                "net.layers=[8]",
                "trade.top=2",
            ];
        }
        "neutral_portfolio" => return vec!["prices.symbols=12", "prices.bars=600"],
        "tune" => &["model.trees=2"],
        "factors" if is_shipped => return vec!["prices.symbols=8", "prices.bars=400"],
        "factors" | "market" => {
            return vec![
                "prices={kind: fetch, source: synthetic, symbols: 8, bars: 400}",
                "split.test=0.35",
                "model.trees=2",
                "model.alpha=0",
                "trade.top=3",
                "trade.replace=1",
            ];
        }
        _ => &[],
    };
    [&one_stock, more].concat()
}

#[test]
fn every_pipeline_in_the_repository_runs_and_passes_the_audit_unless_it_shuffles() {
    let files = [
        matching("pipelines/*.yaml"),
        matching("benches/workloads/*.yaml"),
    ]
    .concat();
    assert!(files.len() >= 6);
    for file in files {
        let (project, name) = (
            Project::new(""),
            file.file_stem().unwrap().to_str().unwrap(),
        );
        let settings: Vec<_> = cut_down(name, file.parent().unwrap().ends_with("pipelines"))
            .into_iter()
            .flat_map(|setting| ["--set", setting])
            .collect();
        let call = |command: &[&str]| {
            project.call(&[command, &[file.to_str().unwrap(), "--json"], &settings].concat())
        };
        let run = call(&["run"]);
        assert_eq!(run.code, Some(0), "{name}: {}", run.stderr);
        let run: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        let audit = call(&["audit", "--cuts", "1"]);
        if name == "study2_regimes" {
            let shuffled = scores(&run)[1]["forest"]["overall"]["accuracy"]
                .as_f64()
                .unwrap();
            assert!(
                shuffled > metric(&run, "forest", "accuracy") + 0.2,
                "{shuffled}"
            );
            assert!(audit.code == Some(1) && audit.stdout.contains("\"variant\": \"shuffled\""));
            assert_eq!(
                call(&["audit", "--cuts", "1", "--variant", "time_ordered"]).code,
                Some(0)
            );
        } else {
            assert_eq!(
                audit.code,
                Some(0),
                "{name}: {}{}",
                audit.stdout,
                audit.stderr
            );
        }
    }
}
