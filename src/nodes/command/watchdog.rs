//! Ends a program, and all that it has started, when quantdag no longer waits for it.
//!
//! A process that is killed can run no clean-up, so the work is left to something that outlives it.

pub use system::Watchdog;

/// The program leads a process group. A shell outside that group waits on a pipe, which the system
/// closes however quantdag ends.
#[cfg(unix)]
mod system {
    use std::io::{self, Write};
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::{Child, Command, Stdio};

    /// Reads the group, and then a word unless quantdag has died. SIGTERM comes first, so that a
    /// program such as `docker` or `srun` can pass it on.
    const SCRIPT: &str = r#"read group || exit
read word
if kill -s TERM -- "-$group"; then sleep 1; kill -s KILL -- "-$group"; fi
[ -n "$word" ] || rm -rf -- "$0"
"#;

    /// Dropping it ends whatever is left of the program.
    pub struct Watchdog(Child);

    impl Watchdog {
        /// Starts the program. If quantdag dies, the temporary folder `scratch` is removed too.
        pub fn spawn(program: &mut Command, scratch: &Path) -> io::Result<(Child, Self)> {
            let shell = Command::new("/bin/sh")
                .args(["-c", SCRIPT])
                .arg(scratch)
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn();
            let mut watchdog = Self(shell?);
            let child = program.process_group(0).spawn();
            match &child {
                Ok(child) => watchdog.tell(&format!("{}\n", child.id()))?,
                Err(_) => drop(watchdog.0.stdin.take()),
            }
            Ok((child?, watchdog))
        }

        fn tell(&mut self, line: &str) -> io::Result<()> {
            let pipe = self.0.stdin.as_mut();
            pipe.map_or(Ok(()), |pipe| pipe.write_all(line.as_bytes()))
        }
    }

    impl Drop for Watchdog {
        fn drop(&mut self) {
            self.tell("stop\n").ok();
            self.0.wait().ok();
        }
    }
}

/// The program is in a job object, whose processes the system ends when its handle is closed.
#[cfg(windows)]
mod system {
    use std::io;
    use std::os::windows::io::AsRawHandle;
    use std::path::Path;
    use std::process::{Child, Command};

    use win32job::{ExtendedLimitInfo, Job};

    /// Dropping it ends whatever is left of the program.
    pub struct Watchdog {
        _job: Job,
    }

    impl Watchdog {
        pub fn spawn(program: &mut Command, _scratch: &Path) -> io::Result<(Child, Self)> {
            let job =
                Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
            let child = program.spawn()?;
            job.assign_process(child.as_raw_handle() as isize)?;
            Ok((child, Self { _job: job }))
        }
    }
}
