"""Where the programs and the data are, and how to start each program."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from suite import generate, process
from suite.process import Failed, Finished
from suite.table import Timing, fastest_peer, median

BENCHES = Path(__file__).resolve().parent.parent
WORKLOADS = BENCHES / "workloads"
JOBS = 2
REPEATS = 3
MOST_REPEATS = 15
SHORT_SECONDS = 15
LONG_SECONDS = 90


@dataclass(frozen=True)
class Run:
    """A finished `quantdag run`."""

    process: Finished
    result: dict[str, Any]

    def timing(self, score: str = "", name: str = "quantdag") -> Timing:
        return Timing(name, self.process.seconds, self.process.memory, score)

    def count(self, what: str) -> int:
        """The `fits`, or the tasks that `ran`."""
        return sum(node[what] for node in self.result["nodes"].values())

    def metrics(self, node: str) -> Any:
        return self.result["variants"][0]["metrics"][node]


@dataclass
class Programs:
    scratch: Path
    quick: bool
    given: Mapping[str, Path | None]
    """The paths from the command line. What is not given is built or generated on first use."""

    def sized(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def repeated(self, measure: Callable[[], Timing]) -> Timing:
        return self.in_turn(measure)[0]

    def in_turn(self, *measures: Callable[[], Timing]) -> list[Timing]:
        """The median of several runs of each, taken in turn so that a slow spell hits all alike.

        A long run averages the noise out by itself, and a short one needs many repeats.
        """
        runs = [[measure()] for measure in measures]
        longest = max(own[0].seconds for own in runs)
        count = min(max(int(SHORT_SECONDS / longest) | 1, REPEATS), MOST_REPEATS)
        for _ in range(0 if self.quick or longest > LONG_SECONDS else count - 1):
            for own, measure in zip(runs, measures, strict=True):
                own.append(measure())
        return [median(own) for own in runs]

    def against(self, peers: Mapping[str, Callable[[], Timing]]) -> tuple[Timing | None, list[str]]:
        """The fastest peer by its median, and notes on the others."""
        return fastest_peer({name: partial(self.repeated, own) for name, own in peers.items()})

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            yield Path(folder)

    @cached_property
    def data(self) -> Path:
        return self.given["data"] or generate.market(self.scratch / "data", self.quick)

    def binary(self) -> Path:
        return self.given["binary"] or build("quantdag", "build", "--release")

    def kernels(self) -> Path:
        return self.given["kernels"] or build("kernels", "bench", "--no-run", "--bench=kernels")

    def hessboost(self) -> Path:
        places = "--manifest-path=benches/peers/hessboost/Cargo.toml", "--target-dir=target/peers"
        return self.given["hessboost"] or build("hessboost-peer", "build", "--release", *places)

    def python(self, peer: str = "") -> Path:
        return self.given.get(f"{peer}_python") or Path(sys.executable)

    def run(
        self, folder: Path, pipeline: Path, changes: Mapping[str, Any], jobs: int = JOBS
    ) -> Run:
        """Run a pipeline with its cache and its report in `folder`."""
        sets = [f"--set={key}={json.dumps(value)}" for key, value in changes.items()]
        command = [self.binary(), "run", pipeline, "--json", f"--jobs={jobs}"]
        finished = process.run([*map(str, command), *sets], folder)
        return Run(finished, json.loads(finished.stdout))

    def cold(self, pipeline: Path, changes: Mapping[str, Any], jobs: int = JOBS) -> Run:
        with self.folder() as folder:
            return self.run(folder, pipeline, changes, jobs)

    def write_pipeline(self, name: str, content: Mapping[str, Any]) -> Path:
        path = self.scratch / f"{name}.yaml"
        path.write_text(json.dumps(content, indent=1))  # JSON is YAML
        return path


@cache
def build(target: str, *arguments: str) -> Path:
    command = ["cargo", *arguments, "--message-format=json-render-diagnostics"]
    built = subprocess.run(command, cwd=BENCHES.parent, stdout=subprocess.PIPE, check=False)
    for message in map(json.loads, built.stdout.splitlines()):
        if message.get("executable") and message["target"]["name"] == target:
            return Path(message["executable"])
    raise Failed(f"cargo could not build {target}")
