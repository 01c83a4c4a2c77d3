#!/usr/bin/env bash
# Installs the last commit in each supported way, and runs the starter project outside the checkout.
# Needs maturin on PATH. The three builds share their dependencies.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target/install}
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
  "$scratch/$1/bin/quantdag" run >scores.txt
  grep -q "buy and hold" scores.txt
  test -s reports/pipeline/index.html
  echo "installing from $1 works"
  forget_last_build
}

git clone --quiet "$checkout" "$scratch/source"
forget_last_build
cd "$scratch"
cargo install --quiet --locked --root git --git "file://$scratch/source" quantdag
try git

cd "$scratch/source"
cargo package --quiet --locked --no-verify
tar -xzf "$CARGO_TARGET_DIR"/package/quantdag-*.crate -C "$scratch"
cargo install --quiet --locked --root "$scratch/crate" --path "$scratch"/quantdag-*/
try crate

cd "$scratch/source"
maturin build --quiet --release --out "$scratch/wheels"
python3 -m venv "$scratch/wheel"
"$scratch/wheel/bin/pip" install --quiet --no-index "$scratch"/wheels/*.whl
try wheel
