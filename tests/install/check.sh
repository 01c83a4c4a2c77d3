#!/usr/bin/env bash
# Installs the last commit in each supported way, and runs the starter project outside the checkout.
# Then it runs the Python tests on the wheel, in a fresh environment.
# The `python3` on PATH needs the package `ziglang`, whose linker makes the wheel fit older systems.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target/install}
# What is checked here is the packing, and optimised builds would take several times as long.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Cargo would take one copy of the sources for another, and reuse its binary.
forget_last_build() {
  (cd "$scratch/source" && cargo clean --quiet --release --package quantdag)
}

try() {
  mkdir "$scratch/$1-project"
  cd "$scratch/$1-project"
  "$scratch/$1/bin/quantdag" init
  "$scratch/$1/bin/quantdag" run --set prices.end=2005-01-01 >scores.txt
  grep -q "buy and hold" scores.txt
  test -s reports/pipeline/index.html
  echo "installing from $1 works, after $SECONDS s"
}

# With no interpreter to be found, a dependency on Python would fail these builds.
install_crate() {
  forget_last_build
  PYO3_PYTHON=false cargo install --quiet --locked "$@"
}

git clone --quiet "$checkout" "$scratch/source"
cd "$scratch"
install_crate --root git --git "file://$scratch/source" quantdag
try git

cd "$scratch/source"
cargo package --quiet --locked --no-verify
tar -xzf "$CARGO_TARGET_DIR"/package/quantdag-*.crate -C "$scratch"
install_crate --root "$scratch/crate" --path "$scratch"/quantdag-*/
try crate

# `pip install` of a git URL builds this same wheel.
cd "$scratch"
python3 -m venv wheel
CARGO_ZIGBUILD_ZIG_PATH=$(python3 -c 'import ziglang; print(ziglang.__path__[0])')/zig \
  MATURIN_PEP517_ARGS="--zig --compatibility manylinux2014" \
  wheel/bin/pip wheel --quiet --no-deps --wheel-dir wheels "git+file://$scratch/source"
wheel/bin/pip install --quiet --no-compile wheels/quantdag-*-cp310-abi3-*manylinux_2_17_*.whl \
  --requirement source/python/tests/requirements.txt
try wheel
QUANTDAG_BINARY=$scratch/git/bin/quantdag "$scratch/wheel/bin/pytest" --quiet "$scratch/source/python/tests"
