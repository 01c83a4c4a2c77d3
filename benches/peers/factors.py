"""Alpha158 on KunQuant, which compiles formulas to C++. Usage: python -m peers.factors FOLDER"""

import os
from functools import cache
from typing import Any

import numpy as np
from KunQuant.Driver import KunCompilerConfig
from KunQuant.jit import cfake
from KunQuant.Op import Builder, Input, Output
from KunQuant.predefined.Alpha158 import AllData
from KunQuant.runner import KunRunner
from KunQuant.Stage import Function

from peers.job import Array, Job, Work, serve

BARS = ["open", "high", "low", "close", "volume"]


@cache
def library() -> Any:
    builder = Builder()
    with builder:
        bars = AllData(**{name: Input(name) for name in [*BARS, "amount"]})
        prices = [(name.upper(), getattr(bars, name)) for name in ["open", "high", "low", "vwap"]]
        config = {
            "kbar": {},
            "price": {"windows": [0], "feature": prices},
            "rolling": {"windows": [5, 10, 20, 30, 60]},
        }
        for value, name in zip(*bars.build(config), strict=True):
            Output(value, name)
    layout = KunCompilerConfig(input_layout="TS", output_layout="TS")
    module = ("alpha158", Function(builder.ops), layout)
    return cfake.compileit([module], "factors", cfake.CppCompilerConfig())


def alpha158(job: Job) -> Work:
    inputs = {name: job.x[:, place :: len(BARS)] for place, name in enumerate(BARS)}
    inputs["amount"] = (inputs["high"] + inputs["low"] + inputs["close"]) / 3 * inputs["volume"]
    inputs = {name: np.ascontiguousarray(table, np.float32) for name, table in inputs.items()}
    threads = KunRunner.createMultiThreadExecutor(int(os.environ["OMP_NUM_THREADS"]))
    arguments = threads, library().getModule("alpha158"), inputs, 0, len(job.x)
    outputs = KunRunner.runGraph(*arguments, {})

    def last_rows() -> list[Array]:
        return [table[-1] for table in KunRunner.runGraph(*arguments, outputs).values()]

    return last_rows


if __name__ == "__main__":
    serve({"alpha158": alpha158})
