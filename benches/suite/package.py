"""The Python package: its cost over the command line, and an estimator against a plain script."""

import json
import statistics
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from suite import experiments, process
from suite.programs import BENCHES, REPEATS, WORKLOADS, Programs
from suite.table import Row, Rows, Timing, duration, median

# The library, and how many symbols share five million rows.
SHAPES = {"pandas.one": ("pandas", 1), "pandas.many": ("pandas", 1000), "polars": ("polars", 1000)}


def use(programs: Programs, folder: Path, *arguments: object) -> tuple[Timing, dict[str, Any]]:
    command = [programs.python(), BENCHES / "notebook_user.py", *arguments]
    done = process.run(list(map(str, command)), folder)
    return Timing("quantdag", done.seconds, done.memory), json.loads(done.stdout)


def call(programs: Programs, *arguments: object) -> Timing:
    """The time that the job itself measures."""
    with programs.folder() as folder:
        whole, found = use(programs, folder, *arguments)
    return Timing("quantdag", found["seconds"], whole.memory)


def importing(programs: Programs) -> Row:
    ours = programs.repeated(partial(call, programs, "import"))
    return Row("import quantdag", ours, seconds=(ours.seconds, 0.1))


def workload(programs: Programs, name: str) -> Row:
    pipeline, changes = WORKLOADS / f"{name}.yaml", experiments.prices(programs.data, name)
    ours, others, records = [], [], set()
    for _ in range(programs.sized(REPEATS, 1)):
        with programs.folder() as folder:
            timing, found = use(programs, folder, "run", pipeline, json.dumps(changes))
        other = programs.cold(pipeline, changes)
        ours.append(timing)
        others.append(other.timing(name="the command line"))
        records |= {found["record"], other.result["record"]}
    notes = ["whole processes", "equal results" if len(records) == 1 else "**the results differ**"]
    return Row(f"{name}.yaml, cold", median(ours), median(others), at_most=1.1, notes=notes)


def frames(programs: Programs, library: str, symbols: int) -> Row:
    count = programs.sized(5_000_000, 20_000)
    ours = call(programs, "frames", library, symbols, count // symbols)
    whose = "one symbol" if symbols == 1 else f"{symbols:,} symbols"
    work = f"{count:,} rows of {whose}, from {library} through `fetch` and back"
    return Row(work, ours, seconds=(ours.seconds, 0.3))


def rows(programs: Programs) -> Rows:
    @cache
    def script() -> tuple[Timing | None, list[str]]:
        name = "Python, LightGBM"
        measure = partial(experiments.python_stack, programs, "direction", name, "lightgbm")
        return programs.against({name: measure})

    @cache
    def with_lightgbm() -> tuple[Timing, Timing, list[str]]:
        """Cold, after a new cost, and a note on the latter."""

        def job(folder: Path, cost: int, *later: int) -> tuple[Timing, dict[str, Any]]:
            changes = {**experiments.prices(programs.data, "direction"), "trade.cost_bps": cost}
            arguments = "lightgbm", experiments.DIRECTION, json.dumps(changes), *later
            return use(programs, folder, *arguments)

        def first() -> Timing:
            with programs.folder() as folder:
                cold, found = job(folder, 5)
            return replace(cold, score=f"{found['accuracy']:.4f}")

        with programs.folder() as folder:
            job(folder, 5)
            restarted, after = job(folder, 6)
            again, times = job(folder, 6, 7, 8, 9)
        note = f"{duration(restarted.seconds)} as a new process, with {after['fits']} fits"
        return (
            programs.repeated(first),
            Timing("quantdag", statistics.median(times["again"]), again.memory),
            ["the call alone", note],
        )

    def cold() -> Row:
        other, notes = script()
        work = "direction.yaml with LightGBM, cold"
        return Row(work, with_lightgbm()[0], other, 1, notes=["whole processes", *notes])

    def costlier() -> Row:
        (_, ours, own_notes), (other, notes) = with_lightgbm(), script()
        work = "direction.yaml with LightGBM, a new cost"
        return Row(work, ours, other, 30, notes=[*own_notes, *notes])

    return {
        "import": partial(importing, programs),
        **{f"workload.{name}": partial(workload, programs, name) for name in experiments.SCORED},
        **{f"frames.{name}": partial(frames, programs, *shape) for name, shape in SHAPES.items()},
        "lightgbm.cold": cold,
        "lightgbm.cost": costlier,
    }
