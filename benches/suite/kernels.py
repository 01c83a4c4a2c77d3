"""Each kernel against its fastest peer, on the same data and threads."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from peers.job import Job
from suite import arithmetic, process
from suite.catalogue import CASES, Case
from suite.programs import BENCHES, Programs
from suite.table import Row, Rows, Timing, fastest_peer, median

REPEAT_SECONDS = 0.7
# The name of each peer's interpreter option, and the module that it runs.
PYTHON_PEERS = {
    "scikit-learn": ("", ["peers.scikit"]),
    "XGBoost": ("", ["peers.boosters", "xgboost"]),
    "LightGBM": ("", ["peers.boosters", "lightgbm"]),
    "PyWavelets": ("", ["peers.series"]),
    "TA-Lib": ("", ["peers.series"]),
    "KunQuant": ("kunquant", ["peers.factors"]),
    "polars": ("", ["peers.polars_factors"]),
    "PyTorch": ("torch", ["peers.networks"]),
    "vectorbt": ("vectorbt", ["peers.portfolios"]),
}


def command(programs: Programs, contender: str) -> list[str | Path]:
    if contender in PYTHON_PEERS:
        interpreter, module = PYTHON_PEERS[contender]
        return [programs.python(interpreter), "-m", *module]
    return [programs.hessboost() if contender == "hessboost" else programs.kernels()]


@contextmanager
def contest(programs: Programs, case: Case) -> Iterator[tuple[Job, Callable[[str, int], Timing]]]:
    """The case's job, and a function that times a contender at it on some threads."""
    job = case.job(programs.quick)
    with programs.folder() as folder:
        job.write_data(folder)

        def measure(contender: str, threads: int) -> Timing:
            timings, scores = [], []
            for seed in range(programs.sized(case.seeds, 1)):
                replace(job, seed=seed).write(folder, 0 if programs.quick else REPEAT_SECONDS)
                line = [*command(programs, contender), folder]
                done = process.run(line, BENCHES, process.threads(threads))
                seconds = statistics.median(map(float, done.stdout.split()))
                timings.append(Timing(contender, seconds, done.memory))
                scores.append(case.score(job, np.fromfile(folder / "answer.f64")))
                (folder / "answer.f64").unlink()
            spread = f" ± {np.std(scores, ddof=1):.4f}" if len(set(scores)) > 1 else ""
            return replace(median(timings), score=f"{np.mean(scores):.4f}{spread}")

        yield job, measure


def describe(job: Job) -> str:
    size = f"{job.train:,} × {job.x.shape[1]}"
    if job.kernel == "backtest":
        size = f"{job.x.shape[1] - 5:,} backtests of {job.train:,} bars"
    if job.kernel in ("alpha158", "nested"):
        size = f"{job.x.shape[1] // 5:,} symbols of {job.train:,} bars"
    if job.kernel == "nested":
        return f"{size}, {len(job.settings['columns'])} formulas across symbols and time"
    return ", ".join([size, *(f"{name} {value}" for name, value in job.settings.items())])


def compare(programs: Programs, case: Case) -> Row:
    with contest(programs, case) as (job, measure):
        ours = measure("quantdag", case.threads)
        peers = {peer: partial(measure, peer, case.threads) for peer in case.peers}
        other, notes = fastest_peer(peers)
    notes = [case.score.__name__.replace("_", " "), *arithmetic.notes(job, ours.seconds), *notes]
    work = describe(job) + (f", {case.threads} threads" if case.threads > 1 else "")
    return Row(work, ours, other, 2, notes=notes)


def rows(programs: Programs) -> Rows:
    return {name: partial(compare, programs, case) for name, case in CASES.items()}
