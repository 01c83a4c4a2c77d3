#!/usr/bin/env bash
# Type-checks the library and the binary for Windows and Arm macOS, or for the targets given.
# Nothing is linked or run, and the C code of dependencies is not compiled.
# Needs micromamba, which brings Rust and the targets' standard libraries from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/../.."

targets=("$@")
[ $# -gt 0 ] || targets=(x86_64-pc-windows-msvc aarch64-apple-darwin)
export CARGO_TARGET_DIR=$PWD/target/cross
toolchain=$CARGO_TARGET_DIR/toolchain
[ -x "$toolchain/bin/cargo" ] || micromamba create --quiet --yes --prefix "$toolchain" --channel conda-forge \
  rust=1.96 rust-std-x86_64-pc-windows-msvc=1.96 rust-std-aarch64-apple-darwin=1.96

# Build scripts ask for compilers, an assembler and an archiver. A check reads nothing that they make.
tool=$CARGO_TARGET_DIR/empty-output
cat >"$tool" <<'TOOL'
#!/bin/sh
for word; do
  case $word in
    -Fo*) touch "${word#-Fo}" ;;
    -out:*) touch "${word#-out:}" ;;
    -*) ;;
    *.o | *.a) [ -e "$word" ] || touch "$word" ;;
  esac
done
TOOL
chmod +x "$tool"
ln -sf "$tool" "$toolchain/bin/ml64.exe"

for target in "${targets[@]}"; do
  env PATH="$toolchain/bin:$PATH" "CC_$target=$tool" "CXX_$target=$tool" "AR_$target=$tool" \
    cargo check --locked --keep-going --target "$target" --config 'profile.dev.package."*".opt-level=0' --config profile.dev.opt-level=0
done
