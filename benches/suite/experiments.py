"""Whole experiments against the Python stack: cold, and again after an edit."""

import json
import statistics
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path

from suite import process
from suite.programs import BENCHES, JOBS, WORKLOADS, Programs, Run
from suite.table import Row, Rows, Timing, median, megabytes

TARGETS = {"direction": 6, "tune": 5, "policy": 5, "ensemble": 3, "mean": 12}
AVX512_TARGETS = {"direction": 21.8, "tune": 16.3, "policy": 15.6, "ensemble": 5, "mean": 15}
# The node whose accuracy is shown, and the peer's name for that figure.
SCORED = {
    "direction": ("model", "accuracy"),
    "tune": ("tuned", "accuracy"),
    "policy": ("forest", "forest"),
    "ensemble": ("vote", "accuracy"),
}
DIRECTION = WORKLOADS / "direction.yaml"
CACHE_LIMIT = 150_000_000


def targets() -> Mapping[str, float]:
    return AVX512_TARGETS if "avx512f" in Path("/proc/cpuinfo").read_text() else TARGETS


def prices(data: Path, workload: str) -> dict[str, str]:
    files = "markets/XOM.csv" if workload == "tune" else "stocks/*.csv"
    return {"prices.path": str(data / files)}


def scored(run: Run, workload: str) -> Timing:
    """As the peer does, `ensemble` pools its rows and the others average over symbols."""
    metrics = run.metrics(SCORED[workload][0])
    parts = [metrics["overall"]] if workload == "ensemble" else metrics["symbols"].values()
    return run.timing(f"{statistics.mean(part['accuracy'] for part in parts):.4f}")


def python_stack(programs: Programs, workload: str, name: str, booster: str) -> Timing:
    arguments = [workload, str(programs.data), f"--booster={booster}", f"--jobs={JOBS}"]
    done = process.run([programs.python(), "-m", "peers.run", *arguments], BENCHES)
    accuracy = json.loads(done.stdout)[SCORED[workload][1]]
    return Timing(name, done.seconds, done.memory, f"{accuracy:.4f}")


def after_new_bars(programs: Programs, folder: Path, count: int) -> list[Run]:
    """Runs direction without each stock's last bars, then after each bar is put back."""
    (folder / "stocks").mkdir()
    runs = []
    for missing in range(count, -1, -1):
        for path in (programs.data / "stocks").glob("*.csv"):
            lines = path.read_bytes().splitlines(keepends=True)
            (folder / "stocks" / path.name).write_bytes(b"".join(lines[: len(lines) - missing]))
        runs.append(programs.run(folder, DIRECTION, prices(folder, "direction")))
    return runs[1:]


def rows(programs: Programs) -> Rows:
    repeats = programs.sized(3, 1)

    @cache
    def peer(workload: str) -> tuple[Timing | None, list[str]]:
        boosters = {"Python, XGBoost": "xgboost", "Python, LightGBM": "lightgbm"}
        if workload == "policy":  # it boosts nothing
            boosters = {"Python": "xgboost"}
        measure = partial(python_stack, programs, workload)
        return programs.against({name: partial(measure, name, b) for name, b in boosters.items()})

    @cache
    def cold(workload: str) -> Row:
        pipeline, changes = WORKLOADS / f"{workload}.yaml", prices(programs.data, workload)
        ours = programs.repeated(lambda: scored(programs.cold(pipeline, changes), workload))
        other, notes = peer(workload)
        notes = [f"accuracy of `{SCORED[workload][0]}`", *notes]
        return Row(f"{workload}.yaml, cold", ours, other, targets()[workload], notes=notes)

    def mean() -> Row:
        ratios = [cold(workload).ratio for workload in SCORED]
        known = [ratio for ratio in ratios if ratio]
        ratio = statistics.geometric_mean(known) if known == ratios else None
        return Row("geometric mean of the four workloads", at_least=targets()["mean"], ratio=ratio)

    def run_direction(folder: Path, cost: int = 5) -> Run:
        changes = {**prices(programs.data, "direction"), "trade.cost_bps": cost}
        return programs.run(folder, DIRECTION, changes)

    def after_costs(costs: list[int], folder: Path) -> list[Run]:
        run_direction(folder)
        return [run_direction(folder, cost) for cost in costs]

    def again(edit: str, target: int, reruns: Callable[[Path], list[Run]]) -> Row:
        with programs.folder() as folder:
            runs = reruns(folder)
        ours = median(scored(run, "direction") for run in runs)
        tasks, fits = (min(run.count(what) for run in runs) for what in ("ran", "fits"))
        other, notes = peer("direction")
        notes = [f"{tasks} tasks and {fits} fits ran", *([] if other else notes)]
        return Row(f"direction.yaml again, {edit}", ours, other, target, notes=notes)

    def cache_size() -> Row:
        with programs.folder() as folder:
            run_direction(folder)
            size = sum(path.stat().st_size for path in (folder / "cache").rglob("*"))
        notes = [f"{megabytes(size)} on disk"]
        return Row("the cache of direction.yaml", size=(size, CACHE_LIMIT), notes=notes)

    unchanged = partial(after_costs, [5] * repeats)
    costlier = partial(after_costs, list(range(6, 6 + repeats)))
    longer = partial(after_new_bars, programs, count=repeats)
    return {
        **{f"cold.{workload}": partial(cold, workload) for workload in SCORED},
        "cold.mean": mean,
        "again.unchanged": partial(again, "no change", 100, unchanged),
        "again.cost": partial(again, "a new cost", 30, costlier),
        "again.bar": partial(again, "a new bar on every symbol", 30, longer),
        "cache": cache_size,
    }
