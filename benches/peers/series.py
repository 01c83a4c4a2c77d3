"""Wavelets on PyWavelets and indicators on TA-Lib. Usage: python -m peers.series FOLDER"""

import numpy as np

from peers import steps
from peers.job import Job, Work, serve


def dwt(job: Job) -> Work:
    columns = np.ascontiguousarray(job.x.T)
    return lambda: [steps.denoise(column, **job.settings) for column in columns]


def indicators(job: Job) -> Work:
    columns = np.ascontiguousarray(job.x.T)
    return lambda: list(steps.classic31_columns(*columns).values())


if __name__ == "__main__":
    serve({"dwt": dwt, "indicators": indicators})
