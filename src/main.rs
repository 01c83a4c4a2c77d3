//! The `quantdag` binary.

/// Tasks allocate and free large columns on different threads, where the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    quantdag::command_line(Default::default(), std::env::args_os())
}
