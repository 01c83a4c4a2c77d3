"""One kernel's job, as a folder that quantdag and every peer read alike.

`job.json` names the kernel, its settings, the shape of `x.f64` (row after row), how many leading
rows to `train` on, a `seed`, and a `budget` of seconds within which runs are repeated. `y.f64` holds
each row's label. A contender writes its `answer.f64` and prints the seconds of each run.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
WARM_UP_ROWS = 200


@dataclass(frozen=True)
class Job:
    kernel: str
    settings: dict[str, Any]
    x: Array
    y: Array
    train: int
    seed: int = 0

    def write(self, folder: Path, budget: float) -> None:
        rows, columns = self.x.shape
        header = {"kernel": self.kernel, "settings": self.settings, "train": self.train}
        sizes = {"rows": rows, "columns": columns, "budget": budget, "seed": self.seed}
        (folder / "job.json").write_text(json.dumps(header | sizes))

    def write_data(self, folder: Path) -> None:
        np.ascontiguousarray(self.x, float).tofile(folder / "x.f64")
        self.y.astype(float).tofile(folder / "y.f64")

    def split(self) -> tuple[Array, Array, Array]:
        """The training rows, their labels, and the held-out rows."""
        return self.x[: self.train], self.y[: self.train], self.x[self.train :]


Work = Callable[[], Any]
Kernel = Callable[[Job], Work]
"""Puts a job's data in the form that the library likes, and returns the work to time."""


def serve(kernels: Mapping[str, Kernel]) -> None:
    """Do the job in the folder that is the last argument, after a small run to warm up."""
    warnings.simplefilter("ignore")  # a few epochs do not converge, by design
    folder = Path(sys.argv[-1])
    header = json.loads((folder / "job.json").read_text())
    x = np.fromfile(folder / "x.f64").reshape(header["rows"], header["columns"])
    y = np.fromfile(folder / "y.f64")
    job = Job(header["kernel"], header["settings"], x, y, header["train"], header["seed"])
    prepare, few = kernels[job.kernel], 2 * WARM_UP_ROWS
    prepare(replace(job, x=job.x[:few], y=job.y[:few], train=WARM_UP_ROWS))()

    work = prepare(job)
    began, times = time.perf_counter(), []
    while True:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
        if time.perf_counter() - began >= header["budget"]:
            break
        del answer
    np.asarray(answer, float).tofile(folder / "answer.f64")
    print(*times)
