//! Which vector instructions the kernels run on: the widest that the processor has, unless a run
//! pins them so that unlike machines can share its results.

use std::sync::OnceLock;

use pulp::Arch;

static PINNED: OnceLock<Arch> = OnceLock::new();

#[inline(always)]
pub fn arch() -> Arch {
    PINNED.get().copied().unwrap_or_else(Arch::new)
}

/// The name of the instructions that the kernels run on. Results may differ between sets.
pub fn instruction_set() -> &'static str {
    match arch() {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Arch::V4(_) => "avx512",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Arch::V3(_) => "avx2",
        Arch::Scalar => "baseline",
        _ => std::env::consts::ARCH,
    }
}

/// Whether vectors hold 256 bits or more. Some kernels lose to plain code on narrower ones.
pub fn has_wide_vectors() -> bool {
    matches!(instruction_set(), "avx2" | "avx512")
}

/// faer chooses its own instructions whatever is pinned, so pinned results are keyed apart.
pub fn is_pinned() -> bool {
    PINNED.get().is_some()
}

/// Makes the whole process use a set, before any work. False if the processor lacks it.
pub fn pin(set: &str) -> bool {
    let found = match set {
        "baseline" => Some(Arch::Scalar),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        "avx2" => pulp::x86::V3::try_new().map(Arch::V3),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        "avx512" => pulp::x86::V4::try_new().map(Arch::V4),
        _ => None,
    };
    found.is_some_and(|found| PINNED.set(found).is_ok() || instruction_set() == set)
}
