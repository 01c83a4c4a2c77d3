"""A sweep of a rule's two windows, as whole processes, against vectorbt."""

import json
from functools import partial
from statistics import median

from suite import process
from suite.programs import BENCHES, JOBS, WORKLOADS, Programs
from suite.table import Row, Rows, Timing, duration


def windows(programs: Programs) -> Row:
    count, path = programs.sized(50, 3), programs.data / "markets" / "XOM.csv"
    fast, slow = list(range(2, 2 + count)), list(range(55, 55 + 5 * count, 5))
    changes = {"prices.path": str(path), "sweep": {"params.fast": fast, "params.slow": slow}}
    calls: list[float] = []

    def on_quantdag() -> Timing:
        run = programs.cold(WORKLOADS / "windows.yaml", changes)
        scores = (own["metrics"]["trade"]["overall"] for own in run.result["variants"])
        return run.timing(f"{max(own['total_return'] for own in scores):.3f}")

    def on_vectorbt() -> Timing:
        arguments = ["-m", "peers.windows", str(path), json.dumps(fast), json.dumps(slow)]
        done = process.run(
            [programs.python("vectorbt"), *arguments], BENCHES, process.threads(JOBS)
        )
        result = json.loads(done.stdout)
        calls.append(result["seconds"])
        return Timing("vectorbt", done.seconds, done.memory, f"{result['total_return']:.3f}")

    ours = programs.repeated(on_quantdag)
    other, notes = programs.against({"vectorbt": on_vectorbt})
    notes += [f"vectorbt takes {duration(median(calls))} after its imports"] if calls else []
    work = f"windows.yaml, {count * count:,} pairs of windows, cold"
    return Row(work, ours, other, 2, notes=["the highest total return", *notes])


def rows(programs: Programs) -> Rows:
    return {"windows": partial(windows, programs)}
