//! A job array, as Slurm's own commands see it.

use std::collections::BTreeMap;
use std::fmt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The states of a task that Slurm ended, or lost, before its script could finish.
const CUT_SHORT: [&str; 7] = [
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];

pub struct Job {
    id: String,
    /// Where `--clusters` sent it. An id means another job on another cluster.
    cluster: Option<String>,
}

impl Job {
    /// Runs an `sbatch --parsable`, which answers `id` or `id;cluster`.
    pub fn submit(sbatch: &mut Command) -> Result<Self> {
        let answer = call(sbatch)?;
        // A site's wrapper may print notices first.
        let line = answer.trim().lines().last().unwrap_or_default();
        let mut fields = line.split(';').map(|field| field.trim().to_owned());
        let id = fields.next().filter(|id| id.parse::<u64>().is_ok());
        Ok(Self {
            id: id.with_context(|| format!("`sbatch` gave no job id, but `{}`", answer.trim()))?,
            cluster: fields.next().filter(|name| !name.is_empty()),
        })
    }

    pub fn is_active(&self) -> Result<bool> {
        Ok(!self.listed(&["--format=%i"])?.is_empty())
    }

    /// The state of each task that was cut short, as far as Slurm still knows.
    pub fn cut_short(&self) -> BTreeMap<usize, String> {
        let lines = self.listed(&["--array", "--states=all", "--format=%K %T"]);
        let parse = |line: &String| {
            let (task, state) = line
                .split_once(' ')
                .filter(|own| CUT_SHORT.contains(&own.1))?;
            Some((task.parse().ok()?, state.to_owned()))
        };
        lines.unwrap_or_default().iter().filter_map(parse).collect()
    }

    pub fn cancel(&self) -> Result<()> {
        call(self.command("scancel").arg(&self.id)).map(drop)
    }

    fn listed(&self, options: &[&str]) -> Result<Vec<String>> {
        let mut squeue = self.command("squeue");
        squeue
            .arg("--noheader")
            .args(options)
            .args(["--jobs", &self.id]);
        let text = match call(&mut squeue) {
            // Slurm forgets a job some minutes after its end.
            Err(error) if error.to_string().contains("Invalid job id") => String::new(),
            text => text?,
        };
        // With `--clusters` it may name the cluster, even under `--noheader`.
        let is_task = |line: &&str| !line.is_empty() && !line.starts_with("CLUSTER:");
        Ok(text
            .lines()
            .map(str::trim)
            .filter(is_task)
            .map(String::from)
            .collect())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(self.cluster.iter().map(|name| format!("--clusters={name}")));
        command
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "job {}", self.id)?;
        self.cluster
            .iter()
            .try_for_each(|name| write!(f, " on {name}"))
    }
}

fn call(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start `{program}`; is Slurm installed here?"))?;
    ensure!(
        output.status.success(),
        "`{program}` failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
