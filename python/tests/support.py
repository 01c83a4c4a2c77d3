"""Seeded bars, a small pipeline, and ways to start other processes."""

import itertools
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

PACKAGED = [sys.executable, "-m", "quantdag"]
# A binary that cargo built from the same commit, if there is one.
BINARY = [os.environ["QUANTDAG_BINARY"]] if "QUANTDAG_BINARY" in os.environ else PACKAGED
FETCH = {"nodes": {"prices": {"kind": "fetch"}}}
# It runs for minutes, in rounds that can be cancelled.
ENDLESS = {
    "model.trees": 100_000,
    "model.max_depth": 8,
    # Without it the seeds would share one fit, which an optimised build ends in seconds.
    "model.subsample": 0.9,
    "sweep": {"seed": list(range(40))},
}


def bars(symbols=("AAA", "BBB"), rows=260):
    """A long table, with the columns `date`, `symbol` and the prices."""
    frames = []
    for seed, symbol in enumerate(symbols):
        random = np.random.default_rng(seed)
        close = 100 * np.exp(0.01 * random.normal(size=rows).cumsum())
        opens = close * np.exp(0.003 * random.normal(size=rows))
        columns = {
            "date": pd.bdate_range("2020-01-01", periods=rows),
            "symbol": symbol,
            "open": opens,
            "high": np.maximum(opens, close) * 1.004,
            "low": np.minimum(opens, close) / 1.004,
            "close": close,
            "volume": random.integers(1_000_000, 2_000_000, rows),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def experiment(**prices):
    formulas = {"change": "close / open - 1", "range": "high / low - 1"}
    model = {"model": "boosted_trees", "trees": 5, "max_depth": 2}
    return {
        "split": {"train": 120, "test": 70},
        "nodes": {
            "prices": {"kind": "fetch", **prices},
            "ta": {"kind": "indicators", "input": "prices", "columns": formulas},
            "target": {"kind": "label", "input": "prices"},
            "model": {"kind": "classifier", "input": "ta", "labels": "target", **model},
            "trade": {"kind": "backtest", "input": "model"},
        },
    }


def write_project(**more):
    """Writes `pipeline.yaml`, and the CSV file that it reads."""
    bars().to_csv("bars.csv", index=False)
    Path("pipeline.yaml").write_text(json.dumps({**experiment(path="bars.csv"), **more}))


def command(*arguments, program=BINARY, check=True):
    done = subprocess.run([*program, *arguments], capture_output=True, text=True, check=False)
    assert not check or done.returncode == 0, done.stderr
    return done


def printed(*arguments):
    return json.loads(command(*arguments, "--json").stdout)


def start(code, **options):
    """Starts a script that has `qd` and the names of this module."""
    folder = str(Path(__file__).parent)
    opening = (
        f"import sys; sys.path.append({folder!r})\nimport quantdag as qd\nfrom support import *\n"
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([sys.executable, "-c", opening + textwrap.dedent(code)], **options)


def finish(process):
    """Its output. A process that hangs is ended, and fails the test."""
    try:
        return process.communicate(timeout=120)
    finally:
        process.kill()


def once_under_way(action):
    """A listener that acts once, when a run has had time to start its fits."""
    calls = itertools.count()
    return lambda *_: next(calls) == 10 and action()


def tasks_run(nodes):
    return sum(node["ran"] for node in nodes.values())
