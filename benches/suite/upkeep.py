"""What a daily user pays: a file for each day, a new bar, and a cache that others have filled."""

import json
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suite import generate, process
from suite.experiments import DIRECTION
from suite.programs import JOBS, REPEATS, Programs
from suite.table import Row, Rows, Timing, duration, median

MEGABYTE = 10**6
START_LIMIT_SECONDS = 0.05


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def write_days(folder: Path, days: int, symbols: int) -> list[Path]:
    """The same bars as `all.csv` and as a file for each day."""
    values = np.stack([generate.bars(days, seed) for seed in range(symbols)], axis=1)
    dates = pd.bdate_range("2010-01-04", periods=days).strftime("%Y-%m-%d")
    names = [f"S{number}" for number in range(symbols)]
    index = pd.MultiIndex.from_product([dates, names], names=["date", "symbol"])
    columns = ["open", "high", "low", "close", "volume"]
    table = pd.DataFrame(values.reshape(-1, 5), index, columns).round(2).astype({"volume": int})
    header, *lines = table.to_csv().splitlines(keepends=True)
    (folder / "all.csv").write_text(header + "".join(lines))
    (folder / "days").mkdir()
    paths = [folder / "days" / f"{date}.csv" for date in dates]
    for day, path in enumerate(paths):
        path.write_text(header + "".join(lines[day * symbols : (day + 1) * symbols]))
    return paths


def daily_files(programs: Programs) -> tuple[Row, Row]:
    days, symbols = programs.sized(500, 20), programs.sized(2_000, 20)
    with programs.folder() as folder:
        latest = write_days(folder, days, symbols)[-REPEATS:]
        nodes = {"prices": {"kind": "fetch", "path": str(folder / "days/*.csv")}}
        pipeline = programs.write_pipeline("daily", {"nodes": nodes})
        in_one = {"prices.path": str(folder / "all.csv")}
        one = programs.repeated(lambda: programs.cold(pipeline, in_one).timing(name="one file"))
        cold = programs.repeated(lambda: programs.cold(pipeline, {}).timing())
        aside = [path.rename(folder / path.name) for path in latest]
        programs.run(folder, pipeline, {})
        before = size_of(folder / "cache/results")
        again = []
        for path in aside:
            path.rename(folder / "days" / path.name)
            again.append(programs.run(folder, pipeline, {}).timing())
        added = (size_of(folder / "cache/results") - before) / REPEATS
    work = f"{days} files, each one day of {symbols:,} symbols"
    notes = [f"the cache grows by {added / 1e3:,.0f} KB, from {before / 1e3:,.0f} KB"]
    return (
        Row(work, cold, one, at_most=3),
        Row(
            "the same after a new day",
            median(again),
            Timing("cold", cold.seconds, cold.memory),
            notes=notes,
        ),
    )


def new_bar(programs: Programs) -> Row:
    count, repeats = programs.sized(4_820, 1_320), 3
    with programs.folder() as folder:
        path = folder / "A.csv"
        generate.write_bars(path, count, seed=0)
        lines = path.read_bytes().splitlines(keepends=True)
        command: list[str | Path] = [programs.binary(), "predict", DIRECTION, f"--jobs={JOBS}"]
        sizes, timings = [], []
        for missing in range(repeats, -1, -1):
            path.write_bytes(b"".join(lines[: len(lines) - missing]))
            done = process.run([*command, f"--set=prices.path={path}"], folder)
            sizes.append(size_of(folder / "cache"))
            timings.append(Timing("quantdag", done.seconds, done.memory))
    added = (sizes[-1] - sizes[0]) // repeats
    work = f"direction.yaml on one stock of {count:,} bars: a new bar, then `predict`"
    notes = [f"the cache grows by {added / 1e3:.0f} KB a bar"]
    return Row(work, median(timings[1:]), size=(added, 100_000), notes=notes)


def modelled(symbols: int, bars: int, split: dict[str, Any]) -> dict[str, Any]:
    nodes = {
        "prices": {"kind": "fetch", "source": "synthetic", "symbols": symbols, "bars": bars},
        "ta": {"kind": "indicators", "input": "prices", "columns": {"a": "roc(close, 2)"}},
        "scaled": {"kind": "scale", "input": "ta"},
        "target": {"kind": "label", "input": "prices", "method": "direction"},
        "model": {
            "kind": "classifier", "input": "scaled", "labels": "target", "model": "naive_bayes",
        },
    }  # fmt: skip
    return {"split": split, "nodes": nodes}


def crowded(programs: Programs) -> Row:
    """Other results come from a pipeline that is refitted on every bar."""
    small = programs.write_pipeline("small", modelled(1, 1_300, {"scheme": "holdout"}))
    daily = {"train": 200, "test": 1, "window": "rolling"}
    sizes = programs.sized(20, 1), programs.sized(2_600, 300)
    filler = programs.write_pipeline("filler", modelled(*sizes, daily))
    with programs.folder() as folder:

        def rerun(name: str) -> Timing:
            programs.run(folder, small, {})
            return median(programs.run(folder, small, {}).timing(name=name) for _ in range(5))

        alone, records, seed = rerun("alone in the cache"), 0, 0
        while records < programs.sized(2_000_000, 500):
            seed += 1
            programs.run(folder, filler, {"seed": seed})
            stats = process.run([programs.binary(), "cache", "stats", "--json"], folder)
            records = json.loads(stats.stdout)["results"]["records"]
        ours = rerun("quantdag")
    delay, memory = ours.seconds - alone.seconds, max(ours.memory - alone.memory, 0)
    return Row(
        f"a run with nothing to do, beside {records:,} other results",
        ours,
        alone,
        size=(memory, 20 * MEGABYTE),
        seconds=(delay, START_LIMIT_SECONDS),
        notes=[f"{duration(max(delay, 0))} and {memory / MEGABYTE:.1f} MB more"],
    )


def rows(programs: Programs) -> Rows:
    daily = cache(partial(daily_files, programs))
    return {
        "daily_files": lambda: daily()[0],
        "new_day": lambda: daily()[1],
        "new_bar": partial(new_bar, programs),
        "crowded": partial(crowded, programs),
    }
