//! The `quantdag` binary.

use std::io::Write;

/// Tasks allocate and free large columns on different threads, where the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    // A write past `ulimit -f` then fails like one to a full disk, where it would end the process.
    // SAFETY: it sets no handler, and no other thread has started.
    #[cfg(unix)]
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN)
    };
    let code = quantdag::hosted_command_line(Default::default(), None, std::env::args_os());
    std::io::stdout().flush().ok();
    exit(code.into());
}

/// At an ordinary exit, the allocator hands its memory back in hundreds of system calls.
#[cfg(unix)]
fn exit(code: i32) -> ! {
    // SAFETY: it only ends the process, and all output has been written.
    unsafe { libc::_exit(code) }
}

#[cfg(not(unix))]
use std::process::exit;
