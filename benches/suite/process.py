"""Runs a program, and measures its wall time and peak memory."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.25
# Each of these would slow a peer down.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


class Failed(Exception):
    """A program is missing or did not succeed."""


# Output that is missing or cannot be parsed also costs only its own row.
FAILURES = (Failed, OSError, ValueError, KeyError)


@dataclass(frozen=True)
class Finished:
    seconds: float
    memory: int
    stdout: str


def threads(count: int) -> dict[str, str]:
    pools = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")
    return {f"{pool}_NUM_THREADS": str(count) for pool in pools}


def run(
    command: Sequence[str | Path], folder: Path, variables: Mapping[str, str] | None = None
) -> Finished:
    """Peak memory is the largest process's, or the sampled sum over workers if that is more."""
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    with tempfile.NamedTemporaryFile("r") as usage:
        # A direct child would be charged this process's own peak, so GNU time stands between.
        timed = ["time", "--quiet", "--format=%M", f"--output={usage.name}", *command]
        sums, done = [0], threading.Event()
        start = time.perf_counter()
        with subprocess.Popen(
            timed, cwd=folder, env={**environment, **(variables or {})}, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE,
        ) as child:  # fmt: skip
            threading.Thread(target=sample, args=(child.pid, sums, done), daemon=True).start()
            stdout, stderr = child.communicate()
        seconds = time.perf_counter() - start
        done.set()
        if child.returncode:
            print(stderr[-2000:], file=sys.stderr)
            last_line = stderr.strip().rpartition("\n")[2].strip()
            raise Failed(f"exit {child.returncode}: {last_line[:200]}")
        return Finished(seconds, max(1024 * int(usage.read()), *sums), stdout)


def sample(pid: int, sums: list[int], done: threading.Event) -> None:
    while not done.wait(SAMPLE_SECONDS):
        with contextlib.suppress(psutil.Error):
            descendants = psutil.Process(pid).children(recursive=True)
            sums.append(sum(process.memory_info().rss for process in descendants))
