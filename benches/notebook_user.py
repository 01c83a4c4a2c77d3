"""Use the Python package as a researcher would, and print JSON with the seconds that calls took.

Usage: python notebook_user.py JOB ARGUMENT...
Each job imports for itself, so that its process holds no more than it needs.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

JOBS = 2


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def importing() -> dict[str, Any]:
    return {"seconds": seconds(lambda: __import__("quantdag"))}


def run(pipeline: str, changes: str) -> dict[str, Any]:
    import quantdag as qd

    return {"record": qd.run(pipeline, set=json.loads(changes), jobs=JOBS, out="report").record}


def lightgbm(pipeline: str, changes: str, *costs: str) -> dict[str, Any]:
    """One run, and then one for each cost."""
    import quantdag as qd

    from peers.boosters import booster

    model = {"kind": "classifier", "input": "smooth", "labels": "target"}
    settings = {**json.loads(changes), "model": {**model, "model": booster("lightgbm")}}
    result = qd.run(pipeline, set=settings, jobs=JOBS)
    symbols = result.configurations[0].metrics_by_symbol["model"].values()
    changed = [{**settings, "trade.cost_bps": float(cost)} for cost in costs]
    return {
        "accuracy": statistics.mean(metrics["accuracy"] for metrics in symbols),
        "fits": result.nodes["model"]["fits"],
        "again": [seconds(partial(qd.run, pipeline, set=own, jobs=JOBS)) for own in changed],
    }


def frames(library: str, symbols: str, bars: str) -> dict[str, Any]:
    """Prices go through a `fetch` and come back, with an empty cache each time."""
    import numpy as np
    import pandas as pd
    import quantdag as qd

    from suite import generate

    names = [f"S{number:04}" for number in range(int(symbols))]
    stamps = pd.date_range("2000-01-03", periods=int(bars), freq="min" if len(names) == 1 else "B")
    values = np.vstack([generate.bars(int(bars), seed) for seed in range(len(names))])
    index = pd.MultiIndex.from_product([names, stamps], names=["symbol", "time"])
    frame: Any = pd.DataFrame(values, index, ["open", "high", "low", "close", "volume"])
    if len(names) == 1:
        frame = frame.droplevel("symbol")
    if library == "polars":
        import polars as pl

        frame = pl.from_pandas(frame.reset_index())

    def there_and_back(cache: str) -> None:
        pipeline = {"nodes": {"prices": {"kind": "fetch"}}}
        options: dict[str, Any] = {"cache": cache, "jobs": JOBS, "library": library}
        assert len(qd.show(pipeline, "prices", data={"prices": frame}, **options)) == len(frame)

    times = [seconds(partial(there_and_back, f"cache{n}")) for n in range(5)]
    return {"seconds": statistics.median(times)}


if __name__ == "__main__":
    jobs: dict[str, Callable[..., dict[str, Any]]] = {
        "import": importing, "run": run, "lightgbm": lightgbm, "frames": frames,
    }  # fmt: skip
    print(json.dumps(jobs[sys.argv[1]](*sys.argv[2:])))
