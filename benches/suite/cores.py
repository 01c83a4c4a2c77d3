"""Two cores against one."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from suite import kernels
from suite.catalogue import CASES
from suite.experiments import DIRECTION, prices
from suite.programs import Programs
from suite.table import Row, Rows, Timing

TARGET = 1.8


def by_jobs(programs: Programs, work: str, pipeline: Path, changes: Mapping[str, str]) -> Row:
    def cold(jobs: int) -> Timing:
        return programs.cold(pipeline, changes, jobs).timing(name="--jobs 1")

    two, one = programs.in_turn(partial(cold, 2), partial(cold, 1))
    return Row(f"{work}, --jobs 2", two, one, TARGET)


def small_fits(programs: Programs) -> Row:
    changes = prices(programs.data, "direction")
    return by_jobs(programs, "direction.yaml, cold", DIRECTION, changes)


def large_fit(programs: Programs) -> Row:
    rows = programs.sized(200_000, 1_000)
    source = {"source": "synthetic", "interval": "1m", "signal": 0.2, "bars": rows * 5 // 4}
    nodes = {
        "prices": {"kind": "fetch", **source},
        "ta": {"kind": "indicators", "input": "prices", "set": "classic31"},
        "x": {"kind": "select", "input": "ta", "drop": ["open"]},
        "y": {"kind": "label", "input": "prices", "method": "direction"},
        "model": {"kind": "classifier", "input": "x", "labels": "y", "model": "boosted_trees"},
    }
    content = {"split": {"scheme": "holdout", "test": 0.2}, "nodes": nodes}
    work = f"a whole run with one fit of 100 boosted trees on {rows:,} × 30"
    return by_jobs(programs, work, programs.write_pipeline("fit", content), {})


def large_kernel(programs: Programs) -> Row:
    with kernels.contest(programs, CASES["boosted_trees.large"]) as (job, measure):
        two, one = programs.in_turn(*(partial(measure, "quantdag", count) for count in (2, 1)))
    work = f"boosted trees alone, {kernels.describe(job)}, 2 threads"
    return Row(work, two, replace(one, name="1 thread"), TARGET, notes=["log loss"])


def rows(programs: Programs) -> Rows:
    return {row.__name__: partial(row, programs) for row in (small_fits, large_fit, large_kernel)}
