"""Formulas on KunQuant, which compiles them to C++. Usage: python -m peers.factors FOLDER"""

import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from KunQuant import ops
from KunQuant.Driver import KunCompilerConfig
from KunQuant.jit import cfake
from KunQuant.Op import Builder, Input, Output, Rank, Scale
from KunQuant.predefined.Alpha158 import AllData
from KunQuant.runner import KunRunner
from KunQuant.Stage import Function

from peers.job import Array, Job, Work, serve

BARS = ["open", "high", "low", "close", "volume"]


def alpha158() -> dict[str, Any]:
    bars = AllData(**{name: Input(name) for name in [*BARS, "amount"]})
    prices = [(name.upper(), getattr(bars, name)) for name in ["open", "high", "low", "vwap"]]
    config = {
        "kbar": {},
        "price": {"windows": [0], "feature": prices},
        "rolling": {"windows": [5, 10, 20, 30, 60]},
    }
    return {name: value for value, name in zip(*bars.build(config), strict=True)}


def nested() -> dict[str, Any]:
    opens, high, low, close, volume = map(Input, BARS)
    flow = ops.Log(volume) - ops.BackRef(ops.Log(volume), 2)
    usual = ops.WindowedCorrelation(ops.WindowedAvg(volume, 20), 5, low)
    return {
        "momentum": Rank(ops.BackRef(close, 21) / ops.BackRef(close, 252) - 1),
        "alpha2": 0 - ops.WindowedCorrelation(Rank(flow), 6, Rank((close - opens) / opens)),
        "alpha3": 0 - ops.WindowedCorrelation(Rank(opens), 10, Rank(volume)),
        "alpha4": ops.TsRank(Rank(low), 9) / -9,
        "alpha13": 0 - Rank(ops.WindowedCovariance(Rank(close), 5, Rank(volume))),
        "alpha28": Scale(ops.SetInfOrNanToValue(usual, np.nan) + (high + low) / 2 - close),
    }


@cache
def library(formulas: Callable[[], dict[str, Any]]) -> Any:
    builder = Builder()
    with builder:
        for name, value in formulas().items():
            Output(value, name)
    layout = KunCompilerConfig(input_layout="TS", output_layout="TS")
    module = ("factors", Function(builder.ops), layout)
    return cfake.compileit([module], "factors", cfake.CppCompilerConfig())


def prepare(formulas: Callable[[], dict[str, Any]], job: Job) -> Work:
    inputs = {name: job.x[:, place :: len(BARS)] for place, name in enumerate(BARS)}
    if formulas is alpha158:
        inputs["amount"] = (inputs["high"] + inputs["low"] + inputs["close"]) / 3 * inputs["volume"]
    inputs = {name: np.ascontiguousarray(table, np.float32) for name, table in inputs.items()}
    threads = KunRunner.createMultiThreadExecutor(int(os.environ["OMP_NUM_THREADS"]))
    arguments = threads, library(formulas).getModule("factors"), inputs, 0, len(job.x)
    outputs = KunRunner.runGraph(*arguments, {})

    def last_rows() -> list[Array]:
        tables = KunRunner.runGraph(*arguments, outputs).values()
        return [np.where(np.isfinite(table[-1]), table[-1], np.nan) for table in tables]

    return last_rows


if __name__ == "__main__":
    serve({"alpha158": partial(prepare, alpha158), "nested": partial(prepare, nested)})
