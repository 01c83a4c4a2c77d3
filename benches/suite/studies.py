"""Factor studies on the S&P 500's members by date: one factor beside alphalens, and Alpha158."""

import json
from functools import partial
from typing import Any

from suite import process
from suite.programs import BENCHES, Programs
from suite.scale import GIGABYTE
from suite.table import Row, Rows, Timing, duration, median

MOMENTUM = "lag(close, 21) / lag(close, 252) - 1"
ALPHA158_SECONDS = 30


def pipeline(programs: Programs, alpha: dict[str, Any]) -> dict[str, Any]:
    sp500 = programs.data / "sp500"
    files = {"path": str(sp500 / "prices/*.csv.gz"), "universe": str(sp500 / "members.csv")}
    study = {"kind": "factors", "input": "alpha", "horizons": [1, 5, 21], "groups": 10}
    alpha = {"kind": "indicators", "input": "prices", **alpha}
    return {"nodes": {"prices": {"kind": "fetch", **files}, "alpha": alpha, "study": study}}


def one_factor(programs: Programs) -> Row:
    """Both sides start from bars that have been read. Ours is a whole process with its report."""
    work = "One factor's study, on bars that were read before"
    if not (programs.data / "sp500").is_dir():
        return Row(work, notes=["it needs sp500/ under --data"])

    def alphalens() -> Timing:
        command = [programs.python("qlib"), "-m", "peers.study", programs.data / "sp500"]
        done = process.run([*map(str, command)], BENCHES)
        result = json.loads(done.stdout)
        return Timing("alphalens", result["seconds"], done.memory, f"{result['rank_ic']:.4f}")

    def run(name: str) -> Timing:
        """Under a new name, the factor and its study are computed anew."""
        content = pipeline(programs, {"columns": {name: MOMENTUM}})
        done = programs.run(folder, programs.write_pipeline("one_factor", content), {})
        return done.timing(f"{done.result['variants'][0]['factors']['study'][0]['rank_ic']:.4f}")

    with programs.folder() as folder:
        cold, ours = run("first"), median(run(name) for name in ["second", "third", "fourth"])
    other, notes = programs.against({"alphalens": alphalens})
    notes = ["rank IC", f"{duration(cold.seconds)} from the compressed files", *notes]
    return Row(work, ours, other, 20, notes=notes)


def alpha158(programs: Programs) -> Row:
    work = "A study of all of Alpha158, cold"
    if not (programs.data / "sp500").is_dir():
        return Row(work, notes=["it needs sp500/ under --data"])
    file = programs.write_pipeline("alpha158", pipeline(programs, {"set": "alpha158"}))
    ours = programs.repeated(lambda: programs.cold(file, {}).timing())
    limit = Timing("the limit", ALPHA158_SECONDS, 3 * GIGABYTE)
    return Row(work, ours, limit, at_most=1, size=(ours.memory, limit.memory))


def rows(programs: Programs) -> Rows:
    return {"one_factor": partial(one_factor, programs), "alpha158": partial(alpha158, programs)}
