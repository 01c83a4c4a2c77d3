//! A temporary project folder in which tests drive the real binary.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

pub struct Project(tempfile::TempDir);

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// What `show` printed.
#[derive(Debug, PartialEq)]
pub struct Shown {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Project {
    /// A folder that holds `pipeline` as `p.yaml`.
    pub fn new(pipeline: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("p.yaml", pipeline);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_quantdag"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    /// The most bytes that a successful call held, as far as looking every few milliseconds shows.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self, arguments: &[&str]) -> u64 {
        let mut command = self.command(arguments);
        let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
        let (path, mut peak) = (format!("/proc/{}/status", child.id()), 0);
        while child.try_wait().unwrap().is_none() {
            let status = std::fs::read_to_string(&path).unwrap_or_default();
            let line = status.lines().find(|line| line.starts_with("VmHWM"));
            let kilobytes = line.and_then(|line| line.split_whitespace().nth(1)?.parse().ok());
            peak = peak.max(1024 * kilobytes.unwrap_or(0_u64));
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        assert!(child.wait().unwrap().success() && peak > 0);
        peak
    }

    pub fn call(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap().into()
    }

    /// The stdout of a call that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let output = self.call(arguments);
        assert_eq!(output.code, Some(0), "{arguments:?}: {}", output.stderr);
        output.stdout
    }

    /// The stderr of a call that must exit with `code`.
    #[track_caller]
    pub fn fails(&self, code: i32, arguments: &[&str]) -> String {
        let output = self.call(arguments);
        assert_eq!(output.code, Some(code), "{arguments:?}: {}", output.stderr);
        output.stderr
    }

    /// `run p.yaml --json`, with further arguments.
    #[track_caller]
    pub fn run(&self, more: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[&["run", "p.yaml", "--json"], more].concat())).unwrap()
    }

    /// `show p.yaml NODE`, with further arguments.
    #[track_caller]
    pub fn show(&self, node: &str, more: &[&str]) -> Shown {
        let text = self.ok(&[&["show", "p.yaml", node], more].concat());
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let cells = |record: &csv::StringRecord| record.iter().map(String::from).collect();
        Shown {
            columns: cells(reader.headers().unwrap()),
            rows: reader.records().map(|row| cells(&row.unwrap())).collect(),
        }
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Shown {
    #[track_caller]
    pub fn texts(&self, name: &str) -> Vec<&str> {
        let found = self.columns.iter().position(|column| column == name);
        let column = found.unwrap_or_else(|| panic!("no `{name}` in {:?}", self.columns));
        self.rows.iter().map(|row| row[column].as_str()).collect()
    }

    /// An empty cell is NaN.
    #[track_caller]
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        let number = |text: &str| {
            if text.is_empty() {
                f64::NAN
            } else {
                text.parse().unwrap()
            }
        };
        self.texts(name).into_iter().map(number).collect()
    }
}

/// Waits for what another process or thread is about to do.
#[track_caller]
pub fn wait_for(mut condition: impl FnMut() -> bool) {
    let mut tries = (0..6000).map(|_| std::thread::sleep(std::time::Duration::from_millis(20)));
    assert!(
        tries.any(|()| condition()),
        "it did not happen in two minutes"
    );
}

/// Sends a signal, such as `TERM`, to a process that the test has started.
pub fn signal(name: &str, process: &std::process::Child) {
    let arguments = ["-c", "kill -s $0 $1", name, &process.id().to_string()];
    assert!(
        Command::new("sh")
            .args(arguments)
            .status()
            .unwrap()
            .success()
    );
}

/// An overall metric of the first configuration in the output of `run --json`.
#[track_caller]
pub fn metric(run: &Value, node: &str, name: &str) -> f64 {
    let metrics = &run["variants"][0]["metrics"];
    let value = metrics[node]["overall"][name].as_f64();
    value.unwrap_or_else(|| panic!("no {node}.{name} in {metrics}"))
}
